"""Puts columns on a common robust scale, and finds how coarsely each is recorded."""

from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.families.outliers.evaluators.records import ArrayRecord


@dataclass(frozen=True)
class RobustScale(ArrayRecord):
    """A robust origin and unit for each column. Every field is shaped (samples, columns)."""

    origin: Floats  # the median
    unit: Floats  # the median absolute deviation, or the resolution if that is larger
    resolution: Floats  # the step between neighbouring values where many are tied, in units; 0 if none are

    @property
    def rounding(self) -> Floats:
        """The spread, in units, that storing the data as floats could have made."""
        rounding: Floats = 8 * np.finfo(float).eps * np.abs(self.origin) / self.unit
        return rounding

    def apply(self, values: Floats) -> None:
        """Puts values shaped (samples, columns, rows) on this scale, in place."""
        values -= self.origin[..., None]
        values /= self.unit[..., None]


def scale_of(values: Floats) -> RobustScale:
    """The median, MAD and resolution of each column of values shaped (samples, columns, rows), NaN aside."""
    shape, rows = values.shape[:2], values.shape[2]
    ordered = np.sort(values.reshape(-1, rows), axis=1)
    if (gappy := np.isnan(ordered[:, -1])).any():
        ordered[gappy] = np.nan_to_num(quantiles(ordered[gappy], rows))
    origin, deviation = median_and_deviation(ordered)
    resolution = _resolution(ordered - origin)
    unit = np.maximum(deviation[:, 0], resolution)
    unit[unit == 0] = 1
    return RobustScale(origin.reshape(shape), unit.reshape(shape), (resolution / unit).reshape(shape))


def quantiles(ordered: Floats, length: int) -> Floats:
    """`length` evenly spaced quantiles of each sorted row of `ordered`, in which any NaN come last."""
    count = np.count_nonzero(ordered == ordered, axis=1, keepdims=True)
    twice = (2 * np.arange(length) + 1) * count  # a place between two values gives their mean
    lower, upper = (np.take_along_axis(ordered, at // (2 * length), axis=1) for at in (twice - 1, twice))
    return lower / 2 + upper / 2


def median_and_deviation(ordered: Floats) -> tuple[Floats, Floats]:
    """The median and the MAD of values that are already sorted along the last axis, without sorting again."""
    count = ordered.shape[-1]
    median = ordered[..., (count - 1) // 2, None] / 2 + ordered[..., count // 2, None] / 2
    # The nearest half of the values is a run of the ordered ones.
    reach = np.maximum(median - ordered[..., : count - count // 2], ordered[..., count // 2 :] - median)
    return median, reach.min(axis=-1, keepdims=True)


def _resolution(ordered: Floats) -> Floats:
    """For ratings and counts, the usual gap between values. Where one value holds much of a column (zeros,
    a detection limit), twice the distance to the nearer values. Both fade out as the ties get fewer.
    """
    rows = ordered.shape[1]
    middle = ordered[:, rows // 4 : rows - rows // 4]
    tied = (middle[:, 1:] == middle[:, :-1]).sum(axis=1) / max(middle.shape[1] - 1, 1)
    resolution = np.zeros(len(ordered))
    if not (coarse := tied > 0).any():
        return resolution
    ordered = ordered[coarse]
    gaps = np.diff(ordered, axis=1)
    distinct, place = gaps > 0, np.arange(1, rows)
    heap = (place - np.maximum.accumulate(distinct * place, axis=1)).max(axis=1) + 1
    # One deviation for each distinct value but the median: the side of each gap that is further from it.
    deviations = np.maximum(-ordered[:, :-1], ordered[:, 1:])
    resolution[coarse] = np.maximum(
        _beyond_a_cluster(tied[coarse]) * _lower_quantile(gaps, distinct, 2),
        _beyond_a_cluster(2 * heap / rows) * 2 * _lower_quantile(deviations, distinct, 4),
    )
    return resolution


def _beyond_a_cluster(share: Floats) -> Floats:
    """A weight that rises from 0 to 1 with the share of ties. A few ties could be identical outliers."""
    return np.clip((share - 0.4) / 0.6, 0, 1)


def _lower_quantile(values: Floats, counted: Bools, parts: int) -> Floats:
    """The value 1 / `parts` of the way up each row's counted ones; 0 if none is counted."""
    count: Ints = counted.sum(axis=1)
    ordered = np.sort(np.where(counted, values, np.inf), axis=1)
    return np.where(count > 0, ordered[np.arange(len(values)), (count - 1) // parts], 0)
