"""Puts columns on a common robust scale, and finds how coarsely each is recorded."""

from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.numerics.batches import slices

_SORTED = 100_000  # values at once, so that their copy stays small


@dataclass(frozen=True)
class Scaled:
    """`values`, shaped (samples, columns, rows), are (data - origin) / unit. The rest have no rows."""

    values: Floats
    origin: Floats
    unit: Floats
    reach: Floats  # of the furthest value, in units
    grain: Floats  # the step between neighbouring values where many are tied, in units; 0 if none are

    @property
    def rounding(self) -> Floats:
        """The spread, in units, that storing the data as floats could have made."""
        rounding: Floats = 8 * np.finfo(float).eps * np.abs(self.origin) / self.unit
        return rounding


def scaled(values: Floats) -> Scaled:
    """Centre on the median and divide by the median absolute deviation, or by the grain. Works in place."""
    origin, unit, reach, grain = np.empty((4, *values.shape[:2]))
    rows = values.shape[2]
    for columns in slices(values.shape[1], _SORTED // values[:, 0].size):
        some = np.s_[:, columns]
        ordered = np.sort(values[some], axis=2)
        origin[some] = ordered[..., (rows - 1) // 2] / 2 + ordered[..., rows // 2] / 2
        ordered -= origin[some][..., None]
        reach[some] = np.maximum(-ordered[..., 0], ordered[..., -1])
        grain[some] = _grain(ordered.reshape(-1, rows)).reshape(ordered.shape[:2])
        # The nearest half of the values is a run of the ordered ones.
        unit[some] = np.maximum(-ordered[..., : rows - rows // 2], ordered[..., rows // 2 :]).min(axis=2)
    unit = np.maximum(unit, grain)
    unit[unit == 0] = 1
    values -= origin[..., None]
    values /= unit[..., None]
    return Scaled(values, origin, unit, reach / unit, grain / unit)


def _grain(ordered: Floats) -> Floats:
    """For ratings and counts, the usual gap between values. Where one value holds much of a column (zeros,
    a detection limit), twice the distance to the nearer values. Both fade out as the ties get fewer.
    """
    rows = ordered.shape[1]
    middle = ordered[:, rows // 4 : rows - rows // 4]
    tied = (middle[:, 1:] == middle[:, :-1]).sum(axis=1) / max(middle.shape[1] - 1, 1)
    grain = np.zeros(len(ordered))
    if not (coarse := tied > 0).any():
        return grain
    ordered = ordered[coarse]
    gaps = np.diff(ordered, axis=1)
    distinct, place = gaps > 0, np.arange(1, rows)
    heap = (place - np.maximum.accumulate(distinct * place, axis=1)).max(axis=1) + 1
    # One deviation for each distinct value but the median: the side of each gap that is further from it.
    deviations = np.maximum(-ordered[:, :-1], ordered[:, 1:])
    grain[coarse] = np.maximum(
        _beyond_a_cluster(tied[coarse]) * _lower_quantile(gaps, distinct, 2),
        _beyond_a_cluster(2 * heap / rows) * 2 * _lower_quantile(deviations, distinct, 4),
    )
    return grain


def _beyond_a_cluster(share: Floats) -> Floats:
    """From 0 to 1 as ties fill half the rows. A fifth of all rows could just be identical outliers."""
    return np.clip((share - 0.4) / 0.6, 0, 1)


def _lower_quantile(values: Floats, counted: Bools, parts: int) -> Floats:
    """The value 1 / `parts` of the way up each row's counted ones; 0 if none is counted."""
    count: Ints = counted.sum(axis=1)
    ordered = np.sort(np.where(counted, values, np.inf), axis=1)
    return np.where(count > 0, ordered[np.arange(len(values)), (count - 1) // parts], 0)
