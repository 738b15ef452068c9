"""What evaluators return."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Bools, Floats

# The largest tolerable error in ln BF.
QUADRATURE = 1e-6  # where one parameter is integrated out, which is usually good to 1e-10
ANY_METHOD = 0.01
LARGEST = 1e300  # of a log, so that differences are finite too


@dataclass(frozen=True)
class Evidence:
    """Log marginal likelihoods, shaped (rows, hypotheses). A constant shared by a row is free.

    `error`, one per row, estimates the largest numerical error in that row's log Bayes factors.
    `method` names how they were computed, as a key of the wording catalogue.
    """

    log_marginal: Floats
    error: Floats
    method: str
    # Where the hypotheses are only the leading ones of many: ln of prior x marginal, summed over them all.
    log_total: Floats | None = None

    @classmethod
    def stacked(cls, parts: Sequence["Evidence"]) -> "Evidence":
        """The rows of all the parts in turn. If their methods differ, the least exact is named."""
        marginal, error = (
            np.vstack([part.log_marginal for part in parts]),
            np.hstack([part.error for part in parts]),
        )
        return cls(marginal, error, max(parts, key=lambda part: part.error.max()).method)

    def accurate(self, tolerance: float) -> Bools:
        """The rows that are finite, with an error within `tolerance` or a millionth of their ln BF."""
        with np.errstate(all="ignore"):
            size: Floats = np.ptp(self.log_marginal, axis=1)
            return (size < LARGEST) & (self.error <= np.maximum(tolerance, min(tolerance, QUADRATURE) * size))


@dataclass(frozen=True)
class Chances:
    """For a planned study: the chance of compelling evidence for each hypothesis, and last of neither.

    `probability` is shaped (rows, hypotheses + 1); `error` and `method` are as in `Evidence`.
    """

    probability: Floats
    error: Floats
    method: str
