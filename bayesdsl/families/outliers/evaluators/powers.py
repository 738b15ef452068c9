"""Box and Cox's power transformations of columns, and the way back to their own units."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats
from bayesdsl.families.outliers.evaluators.records import ArrayRecord
from bayesdsl.numerics.batches import slices

_CELLS = 50_000  # transformed at once, to stay in cache


@dataclass(frozen=True)
class Powers(ArrayRecord):
    """x becomes side * BoxCox((x - origin) / span), where `span` reaches from the origin to the median and
    is negative if the long tail is the lower one. Below `knot` spans, the tangent replaces the curve.
    A `floor`, such as zero or a detection limit, is ordinary but has no place on the curve: it becomes a gap.

    Each field is shaped (samples, columns). A power of 1 leaves the column as it is.
    """

    power: Floats
    origin: Floats
    span: Floats
    knot: Floats
    floor: Floats

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.ones(shape), np.zeros(shape), np.ones(shape), np.ones(shape), np.full(shape, np.nan))

    @property
    def used(self) -> Bools:
        used: Bools = self.power != 1
        return used

    def apply(self, values: Floats) -> None:
        """Transforms values shaped (samples, columns, rows), in place."""
        for column in np.flatnonzero(self.used.any(axis=0)).tolist():
            samples = np.flatnonzero(self.used[:, column])
            one = self[samples[:, None], column]
            for some in slices(values.shape[2], _CELLS):
                raw = values[samples, column, some]
                ratio = np.where(raw == one.floor, np.nan, raw - one.origin) / one.span
                values[samples, column, some] = np.sign(one.span) * box_cox(ratio, one.power, one.knot)[0]

    def log_jacobian(self, values: Floats) -> Floats:
        """The log Jacobian of the transformation for each row of untransformed values."""
        one = self[np.s_[:, :, None]]
        log_slope = (one.power - 1) * np.log(np.maximum((values - one.origin) / one.span, one.knot))
        total: Floats = np.nansum(log_slope - np.log(np.abs(one.span)), axis=1, where=values != one.floor)
        return total

    def undo(self, values: Floats) -> Floats:
        """The inverse transformation. `values` has one element for each of these powers."""
        curve, at_knot = np.sign(self.span) * values, special.boxcox(self.knot, self.power)
        ratio = special.inv_boxcox(np.maximum(curve, at_knot), self.power)
        ratio += np.minimum(curve - at_knot, 0) * self.knot ** (1 - self.power)
        return np.where(self.used, self.origin + self.span * ratio, values)


def box_cox(ratio: Floats, power: Floats, knot: Floats) -> tuple[Floats, Floats]:
    """The Box-Cox transform, continued by its tangent below the knot, and the log of its derivative."""
    log = np.log(np.maximum(ratio, knot))
    curve = np.divide(np.expm1(power * log), power, out=log.copy(), where=power != 0) if power.any() else log
    return curve + np.minimum(ratio - knot, 0) * knot ** (power - 1), (power - 1) * log
