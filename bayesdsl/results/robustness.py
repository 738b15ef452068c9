"""How a Bayes factor changes with the width of the priors."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Floats, Ints

FACTORS = 2 ** np.array([-2, -1, -0.5, 0, 0.5, 1, 2])


class PriorWidth(NamedTuple):
    """A width that can be varied, and the multiples of it to try."""

    name: str | None = None  # of the setting or argument; None where several widths vary together
    used: float = 1.0
    tabulated: Floats = FACTORS
    drawn: Floats | None = None  # if a figure needs other multiples than the table
    least: float = 0.0
    most: float = inf
    in_use: bool = True  # or else the result came from another prior, and there is a figure but no table
    followed: Ints | None = None  # the hypotheses that `Model.rescaled` gives, if not all; the baseline first


class Robustness(NamedTuple):
    width: PriorWidth
    factors: Floats
    log_bf: Floats  # against the baseline, shaped (factors, hypotheses followed)

    @property
    def widths(self) -> Floats:
        with np.errstate(over="ignore"):  # a width past the floats is shown as missing
            return self.width.used * self.factors

    @property
    def followed(self) -> list[int]:
        """The place among the hypotheses of each column of `log_bf`."""
        followed = self.width.followed
        return list(range(self.log_bf.shape[1])) if followed is None else followed.tolist()

    def table(self, hypotheses: Sequence[str]) -> dict[str, Array]:
        """As it is exported. A selection of hypotheses names its baseline too."""
        columns = {"factor": self.factors} | ({self.width.name: self.widths} if self.width.name else {})
        logs = [*zip(self.followed, self.log_bf.T, strict=True)][self.width.followed is None :]
        return columns | {f"log_bf:{hypotheses[place]}": column for place, column in logs}
