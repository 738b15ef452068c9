"""No Bayes factor leaves the interpreter infinite, undefined or inexact."""

from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.errors import SpecError
from bayesdsl.results.evidence import Evidence

# The largest tolerable error in ln BF, as a share of max(1, |ln BF|).
QUADRATURE = 1e-6  # where one parameter is integrated out, which is usually good to 1e-10
ANY_METHOD = 0.01
_LARGEST = 1e300  # so that differences are finite too


def sound_rows(evidence: Evidence, tolerance: float) -> Bools:
    with np.errstate(all="ignore"):
        size: Floats = np.ptp(evidence.log_marginal, axis=1)
        return (size < _LARGEST) & (
            evidence.error <= np.maximum(tolerance, min(tolerance, QUADRATURE) * size)
        )


def require_sound(evidence: Evidence, names: Sequence[str], tolerance: float) -> None:
    marginal = evidence.log_marginal
    if not np.abs(marginal).max() < _LARGEST / 2:
        row, column = np.argwhere(~(np.abs(marginal) < _LARGEST / 2))[0]
        cause = f"the evidence for `{names[column]}` cannot be computed: these values are too extreme"
        raise SpecError(cause, row=int(row))
    # A simulation that the user asked for reports its standard error, however large.
    if evidence.method == "simulation" or evidence.error.max() <= tolerance:
        return
    if not (sound := sound_rows(evidence, tolerance)).all():
        raise SpecError(
            "the Bayes factor cannot be computed accurately for these values", row=int(sound.argmin())
        )
