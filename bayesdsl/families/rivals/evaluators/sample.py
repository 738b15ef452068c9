"""The samples to which rival distributions are fitted, as distinct values with their frequencies."""

from collections.abc import Callable

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.numerics import chebyshev
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.rescaling import unit_of

_TERMS = 200_000  # evaluated at a time
_NODES = chebyshev.points(7)


class Frequencies:
    """A frequency table for each group: `values` that occur so many `times`, sorted by group."""

    def __init__(self, values: Floats, times: Floats, group: Ints) -> None:
        self.values, self.times, self.group = values, times, group
        self.distinct = np.bincount(group)
        self.starts = np.cumsum(self.distinct) - self.distinct
        self.n: Floats = np.add.reduceat(times, self.starts)

    def average(self, terms: Floats) -> Floats:
        """Each group's mean of one term per distinct value."""
        return np.asarray(np.add.reduceat(terms * self.times, self.starts) / self.n)

    def variance(self, terms: Floats) -> Floats:
        return self.average((terms - self.average(terms)[self.group]) ** 2)

    def average_at(self, rows: Ints, points: Floats, term: Callable[[Ints, Floats], Floats]) -> Floats:
        """Each group's mean of `term(value indices, parameter)`, at `points` shaped (nodes, rows)."""
        sizes = self.distinct[rows]
        starts = np.cumsum(sizes) - sizes
        index = np.arange(sizes.sum()) + np.repeat(self.starts[rows] - starts, sizes)
        times = self.times[index]
        sums = [
            np.add.reduceat(term(index, np.repeat(points[some], sizes, axis=1)) * times, starts, axis=1)
            for some in slices(len(points), _TERMS // len(index))
        ]
        return np.asarray(np.concatenate(sums) / self.n[rows])

    def condensed(self, terms: Floats) -> "Frequencies":
        """A short weighted sample with the same mean of exp(k term) as the sorted `terms`, for any k > 0.

        The terms rise to 0. Those within a 128th of an octave give way to a polynomial rule with their
        first moments, whose error in that mean is about the rounding.
        """
        band = terms.view(np.int64) >> 45  # the exponent and seven bits
        firsts = _changes(band, self.group)
        if len(firsts) * len(_NODES) * 4 > len(terms):
            return Frequencies(terms, self.times, self.group)
        sizes = np.diff(firsts, append=len(terms))
        low, width = terms[firsts], terms[firsts + sizes - 1] - terms[firsts]
        inside = (terms - low.repeat(sizes)) * (2 / np.where(width == 0, np.inf, width)).repeat(sizes) - 1
        power, moments = self.times.copy(), []
        for _ in _NODES:
            moments.append(np.add.reduceat(power, firsts))
            power *= inside
        weights = np.linalg.solve(np.vander(_NODES, increasing=True).T, moments).T
        nodes = low[:, None] + width[:, None] * (_NODES + 1) / 2
        return Frequencies(
            nodes.ravel(), weights.astype(float).ravel(), self.group[firsts].repeat(len(_NODES))
        )


def _changes(values: Floats | Ints, group: Ints) -> Ints:
    return np.flatnonzero(np.append(True, (values[1:] != values[:-1]) | (group[1:] != group[:-1])))


class Samples(Frequencies):
    """The data of each group, as a frequency table, with its mean, SD and range."""

    def __init__(self, x: Floats, group: Ints, groups: int, weights: Floats | None = None) -> None:
        if groups == 1 and weights is None:
            x = np.sort(x)
        else:
            order = np.lexsort((x, group))
            x, group = x[order], group[order]
            weights = None if weights is None else weights[order]
        firsts = _changes(x, group)
        times = np.diff(firsts, append=len(x)) if weights is None else np.add.reduceat(weights, firsts)
        super().__init__(x[firsts], times.astype(float), group[firsts])
        self.least, self.most = self.values[self.starts], self.values[self.starts + self.distinct - 1]
        self.unit = unit_of(np.maximum(-self.least, self.most))
        scaled = self.values / self.unit[self.group]
        centre = self.average(scaled)
        apart = scaled - centre[self.group]
        self.mean: Floats = centre * self.unit
        self.spread: Floats = np.sqrt(self.variance(apart))  # the sd, over n, in `unit`s

    def require_spread(self, name: str) -> None:
        if self.distinct.min() == 1:
            row = int(self.distinct.argmin())
            cause = f"every value is {self.least[row]:.15g}, which a {name} distribution fits infinitely well"
            raise SpecError(cause, hint="this comparison needs values that differ", row=row)
