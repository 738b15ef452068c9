"""Columns that are not measurements on a continuous scale: ratings, yes/no columns, and heaped values."""

from dataclasses import dataclass, replace

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.families.outliers.evaluators.samples import Variables, batches, subsample

_GLANCE = 200  # rows that show whether a column has many ties
_MOST_LEVELS = 11  # of a rating, as from 0 to 10
_FEWEST_EACH = 3  # rows for each level of a rating, on average
_LONGEST_JUMP = 3  # steps from one level of a rating to the next that occurs
_USUAL_RANGE = 6  # steps, as from 1 to 7, within which any jump is possible
_RAREST = 2  # standard deviations, at most, from a rating's mean to any of its levels
_HEAP, _SMALLEST_HEAP = 0.25, 8  # the share and the number of rows that one value must exceed


@dataclass(frozen=True)
class Recording:
    """Which columns of each sample are ratings or have a heaped value. Fields are (samples, columns)."""

    added_sd: Floats  # for a rating, the standard deviation that is added to it; 0 for any other column
    heap: Floats  # a value of a measurement that over a quarter of the rows share, or NaN

    def without_heaps(self, variables: Variables, sample: Ints) -> Variables:
        """The variables with each heaped value, such as 0 or a detection limit, treated as missing.

        Such a value is no outlier, but says nothing about the spread of the others.
        """
        columns = [
            column if np.isnan(heap).all() else np.where(column == heap[sample], np.nan, column)
            for column, heap in zip(variables.columns, self.heap.T, strict=True)
        ]
        return replace(variables, columns=columns)


def recording(variables: Variables, rows: Ints, sample: Ints, samples: int, heaps: bool) -> Recording:
    """How each column is recorded in these `rows`, each of its `sample`. Predictors are taken as they are."""
    columns = len(variables.columns)
    found = Recording(np.zeros((samples, columns)), np.full((samples, columns), np.nan))
    for batch, places in batches(sample, columns):
        ordered = np.sort(variables.at(rows[subsample(places, _GLANCE)]), axis=2)
        repeats = (ordered[..., 1:] == ordered[..., :-1]).sum(axis=2)
        tied = repeats > _HEAP / 2 * (ordered == ordered).sum(axis=2)
        tied[:, : columns - variables.dimensions] = False
        for own, column in np.argwhere(tied):
            values = variables.columns[column][rows[places[own]]]
            levels, counts = np.unique(values[values == values], return_counts=True)
            found.added_sd[batch[own], column] = added_sd = _rating_sd(levels, counts)
            heaped = len(levels) > 1 and counts.max() > max(_HEAP * counts.sum(), _SMALLEST_HEAP)
            if heaps and heaped and not added_sd:
                found.heap[batch[own], column] = levels[counts.argmax()]
    return found


def _rating_sd(levels: Floats, counts: Ints) -> float:
    """The SD to add to a rating scale so that no level is outlying for being rare; 0 for other columns.

    A rating has a few evenly spaced levels. A value far off their scale, such as a code, is not one of them.
    """
    if len(levels) < 2 or np.abs(levels).max() > 1e150:
        return 0
    gaps = np.diff(levels)
    _, first, times = np.unique(np.log(gaps).round(6), return_index=True, return_counts=True)
    step = gaps[first[times.argmax()]]
    jumps = (gaps / step).round(3)
    commonest = counts.argmax()
    run = np.append(0, np.cumsum(jumps > _LONGEST_JUMP))
    on = run == run[commonest]
    near = np.abs(levels - levels[commonest]) < (_USUAL_RANGE + 0.5) * step
    if np.ptp(levels[on | near]) < (_USUAL_RANGE + 0.5) * step:
        on |= near
    if counts[~on].sum() > _HEAP * counts.sum():
        return 0
    levels, counts, jumps = levels[on], counts[on], jumps[on[1:] & on[:-1]]
    if not 2 <= len(levels) <= min(_MOST_LEVELS, counts.sum() / _FEWEST_EACH) or np.mean(jumps == 1) < 0.5:
        return 0
    if len(levels) == 2:
        return float(step)
    deviations = (levels - np.average(levels, weights=counts)) / step
    lacking = (np.abs(deviations).max() / _RAREST) ** 2 - np.average(deviations**2, weights=counts)
    return float(step * np.sqrt(max(lacking, 0.25)))
