"""Named scales that put a Bayes factor into words."""

from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Array, Floats

TIE = 1e-12
"""Log odds closer to zero than this are rounding error, and count as even."""


@dataclass(frozen=True)
class Scale:
    """`grades[0]` runs from a Bayes factor of 1 to `bounds[0]`, inclusive, and is inconclusive."""

    name: str
    bounds: tuple[float, ...]
    grades: tuple[str, ...]

    def grade(self, log_bf: Floats) -> Array:
        """The grade of each Bayes factor in whichever direction it points; "none" when it is 1."""
        steps = np.searchsorted(np.log([1, *self.bounds]) + TIE, np.abs(log_bf))
        return np.array(["none", *self.grades], dtype=object)[steps]


SCALES = {
    scale.name: scale
    for scale in (
        Scale("jeffreys", (10**0.5, 10, 100), ("slight", "substantial", "strong", "decisive")),
        Scale("kass_raftery", (3, 20, 150), ("bare_mention", "positive", "strong", "very_strong")),
        Scale(
            "lee_wagenmakers", (3, 10, 30, 100), ("anecdotal", "moderate", "strong", "very_strong", "extreme")
        ),
    )
}
DEFAULT_SCALE = SCALES["jeffreys"]  # Table 1 of the Bayes-factor paper
