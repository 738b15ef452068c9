"""What evaluators return."""

from dataclasses import dataclass

from bayesdsl.arrays import Floats


@dataclass(frozen=True)
class Evidence:
    """Log marginal likelihoods, shaped (rows, hypotheses). A constant shared by a row is free.

    `error`, one per row, estimates the largest numerical error in that row's log Bayes factors.
    `method` names how they were computed, as a key of the wording catalogue.
    """

    log_marginal: Floats
    error: Floats
    method: str


@dataclass(frozen=True)
class Forecast:
    """For a planned study: the chance of compelling evidence for each hypothesis, and last of neither.

    `probability` is shaped (rows, hypotheses + 1); `error` and `method` are as in `Evidence`.
    """

    probability: Floats
    error: Floats
    method: str
