"""Many independent samples in one set of columns, and how they are laid out to be worked on together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdsl.arrays import Array, Bools, Floats, Ints
from bayesdsl.numerics.batches import slices

SEARCHED = 2_000  # rows, at least, of the subsample in which a large sample's structure is sought
_PILOT = 15  # times as many, at least, in the subsample to which that structure is fitted
_BATCH = 60_000  # cells of small samples that are worked on together
_REPEATED = 100_000  # observations, about, that stand for the rows of a sample with larger weights


@dataclass(frozen=True)
class Variables:
    """Columns of one length, with NaN for a gap. A regression has its response last, and marks the columns
    that are `numeric` and not a factor's."""

    names: Sequence[str]
    columns: Sequence[Floats]
    numeric: Bools | None = None

    @property
    def dimensions(self) -> int:
        """The dimension of a row's error: the number of columns, or 1 for a regression."""
        return len(self.columns) if self.numeric is None else 1

    @cached_property
    def present(self) -> Array:
        """How many values each row has."""
        present = np.zeros(len(self.columns[0]), dtype=np.int16)
        for column in self.columns:
            present += ~np.isnan(column)
        return present

    def at(self, rows: Ints) -> Floats:
        """The values of rows shaped (samples, rows), shaped (samples, columns, rows)."""
        values = np.empty((len(rows), len(self.columns), rows.shape[1]))
        for place, column in enumerate(self.columns):
            column.take(rows, out=values[:, place], mode="clip")  # the default mode makes a copy
        return values


def batches(sample: Ints, columns: int) -> Iterator[tuple[Ints, Ints]]:
    """Group the samples by size. Yields their indices, and their rows' positions shaped (samples, rows)."""
    if not len(sample):
        return
    if sample.min() == sample.max():
        yield sample[:1], np.arange(len(sample))[None]
        return
    sizes = np.bincount(sample)
    narrow = sample.astype(np.min_scalar_type(len(sizes)))  # which sorts in linear time
    order, first = np.argsort(narrow, kind="stable"), np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        for some in slices(len(alike), _BATCH // (size * columns)):
            batch = alike[some]
            yield batch, order[first[batch, None] + np.arange(size)]


def observations(variables: Variables, sample: Ints, weights: Floats | Bools) -> Ints:
    """The rows, repeated by their weights, and ordered so that a systematic `subsample` is representative.

    Large weights are scaled down. They only guide the search: the final fit has the true ones.
    """
    rows = np.flatnonzero(weights)
    if weights.dtype != bool:
        total = np.bincount(sample, weights)[sample[rows]]
        rows = rows.repeat(np.ceil(weights[rows] * np.minimum(1, _REPEATED / total)).astype(np.intp))
    if len(rows) < 2 * SEARCHED:
        return rows
    for _, places in batches(sample[rows], len(variables.columns)):
        if places.shape[1] >= 2 * SEARCHED:
            for own in places:
                rows[own] = _from_the_centre(variables, rows[own])
    return rows


def _from_the_centre(variables: Variables, rows: Ints) -> Ints:
    """Sort rows by distance from the centre, whatever the order, signs and units of the columns."""
    radius, deviation = np.zeros((2, len(rows)))
    with np.errstate(all="ignore"):
        for column in variables.columns:
            gaps = np.flatnonzero(np.isnan(column.take(rows, out=deviation, mode="clip")))
            deviation[gaps] = 0
            deviation -= deviation.sum() / (len(rows) - len(gaps))
            deviation[gaps] = 0
            np.abs(deviation, out=deviation)
            deviation /= deviation.mean() or 1
            radius += deviation
    return rows[np.argsort(radius)]


def searched(columns: int) -> int:
    """The least size of the subsample in which structure is sought among this many columns."""
    return max(SEARCHED, 20 * columns)


def subsample(values: Array, least: int) -> Array:
    """A systematic sample of the rows (the last axis): all, or between `least` and twice as many."""
    step = max(values.shape[-1] // least, 1)
    return values if step == 1 else np.ascontiguousarray(values[..., step // 2 :: step])


def in_order(rows: Ints) -> Ints:
    """The rows in the order of the data, in which they are three times as quick to fetch."""
    marked = np.zeros(rows.max() + 1, dtype=bool)
    marked[rows] = True
    distinct = np.flatnonzero(marked)
    # That sorts them in linear time, unless they are repeated or belong to several samples.
    return distinct[None] if (1, len(distinct)) == rows.shape else np.sort(rows)


def pilot_first(rows: Ints, columns: int) -> Ints:
    """Put first the pilot: the systematic sample to which a large sample's structure is fitted.

    The other rows follow `in_order`.
    """
    if (step := rows.shape[1] // (_PILOT * searched(columns))) < 2:
        return rows
    chosen = slice(step // 2, None, step)
    return np.hstack([rows[:, chosen], in_order(np.delete(rows, chosen, axis=1))])


def pilot_size(rows: int, columns: int) -> int:
    """How many of the rows `pilot_first` puts first: all, if they are few."""
    step = max(rows // (_PILOT * searched(columns)), 1)
    return len(range(step // 2, rows, step))
