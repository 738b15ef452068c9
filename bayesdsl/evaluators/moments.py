"""Counts, means and sums of products: for every group at once, or after every observation.

Results are shaped (sides, rows), where a side is one of the two groups that a test compares.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bayesdsl.arrays import Array, Floats, Ints
from bayesdsl.numerics.batches import slices

Moments = tuple[list[Floats], list[list[Floats]]]
"""The means of some variables, and their sums of products about those means."""

_RUN, _RUNS = 8192, 4  # rows in one product, for which BLAS starts no threads; and runs that fit the cache
_MATRIX_BLOCK = 1 << 11


class Tally(Protocol):
    count: Floats

    def total(self, values: Floats) -> Floats: ...

    def moments(self, *variables: Floats) -> Moments: ...

    def fourth(self, x: Floats, y: Floats, means: Sequence[Floats]) -> Floats:
        """The sum of (x - its mean)^2 (y - its mean)^2, given those two `means`."""


class Whole:
    """All the rows of each side, in one pass.

    Deviations are taken from the mean of a sample, and then corrected for their own mean, which also removes
    the rounding of that centre (Chan, Golub and LeVeque 1983).
    """

    def __init__(self, length: int, side: Array | None, sides: int) -> None:
        self._side, self._sides = side, sides
        second = 0 if side is None else np.count_nonzero(side)
        self.count = np.array([[length - second], [second]][:sides], dtype=float)

    def total(self, values: Floats) -> Floats:
        sums = values.sum() if self._side is None else np.bincount(self._side, values, 2)
        return np.array(sums, dtype=float).reshape(-1, 1)

    def moments(self, *variables: Floats) -> Moments:
        centres = np.array([_centre(values) for values in variables])
        sums = self._products(variables, centres)
        whole = sums[0].diagonal().copy()
        sums[0] -= sums[1:].sum(axis=0)
        shift = sums[..., -1] / self.count
        means, products = centres + shift, sums[..., :-1] - shift[:, None] * sums[..., -1:]
        if self._side is not None:
            # A side that holds little of the variation has lost digits in those subtractions.
            for side in np.flatnonzero((products.diagonal(0, 1, 2) < whole / 256).any(axis=1)):
                own = [values[self._side == side] for values in variables]
                exact = Whole(len(own[0]), None, 1).moments(*own)
                means[side], products[side].flat = np.ravel(exact[0]), np.ravel(exact[1])
        return list(means.T[..., None]), [list(row) for row in products.T[..., None]]

    def fourth(self, x: Floats, y: Floats, means: Sequence[Floats]) -> Floats:
        sums = np.zeros((self._sides, 1))
        for block in slices(len(x), _RUN):
            side = 0 if self._side is None else self._side[block].astype(np.intp)
            across = x[block] - means[0].take(side)
            product = across * (across if y is x else y[block] - means[1].take(side))
            second = product * side
            product -= second
            sums[:, 0] += (product @ product, second @ second)[: self._sides]
        return sums

    def _products(self, variables: Sequence[Floats], centres: Floats) -> Floats:
        """Each deviation times the others and times 1, summed over all rows and over the second side's."""
        length, size = len(variables[0]), len(variables)
        shape = (_RUNS, _RUN) if length > _RUN else (1, length)
        rows, member = np.ones((size + 1, *shape)), np.zeros(shape)
        flat, sums = rows.reshape(size + 1, -1), np.zeros((self._sides, size, size + 1, shape[0]))
        for block in slices(length, member.size):
            count = min(member.size, length - block.start)
            flat[:, count:] = 0
            for index, values in enumerate(variables):
                np.subtract(values[block], centres[index], out=flat[index, :count])
            sums[0] += np.vecdot(rows[:-1, None], rows)
            if self._side is not None:  # weighting rows by 0 or 1 is quicker than picking them out
                member.ravel()[:count] = self._side[block]
                rows[:-1] *= member
                sums[1] += np.vecdot(rows[:-1, None], rows)
        return np.asarray(sums.sum(axis=-1))


def _centre(values: Floats) -> np.float64:
    """The mean of some of the values, taken from all over them."""
    sample = values[:: len(values) // _RUN | 1]
    return np.float64(sample.sum()) / len(sample)


def pairwise(xs: Sequence[Floats], ys: Sequence[Floats], i: Ints, j: Ints) -> tuple[Floats, Moments, Floats]:
    """The count, moments and `fourth` of each pair xs[i], ys[j], over the rows that have both."""
    centres = [np.array([_centre(values[values == values]) for values in side]) for side in (xs, ys)]
    sums = np.zeros((3, 3, len(i)))  # of x^a y^b
    for block in slices(len(xs[0]), _MATRIX_BLOCK):
        x, y = (
            np.array([values[block] for values in side]) - centre[:, None]
            for side, centre in zip((xs, ys), centres, strict=True)
        )
        has_x, has_y = (x == x).astype(float), (y == y).astype(float)
        x[has_x == 0] = y[has_y == 0] = 0
        rights = has_y, y, y * y
        sums += [[(left @ right.T)[i, j] for right in rights] for left in (has_x, x, x * x)]
    n, dx, dy = sums[0, 0], sums[1, 0], sums[0, 1]
    means = np.array([centres[0][i] + dx / n, centres[1][j] + dy / n])
    xx, yy, xy = sums[2, 0] - dx * dx / n, sums[0, 2] - dy * dy / n, sums[1, 1] - dx * dy / n
    fourth = _central_fourth(sums)
    # Where the rows of a pair lie far from a column's centre, that subtraction has cancelled digits.
    for pair in np.flatnonzero((xx < sums[2, 0] / 16) | (yy < sums[0, 2] / 16)):
        x, y = xs[i[pair]], ys[j[pair]]
        both = (x == x) & (y == y)
        tally = Whole(int(n[pair]), None, 1)
        exact, products = tally.moments(x[both], y[both])
        fourth[pair] = tally.fourth(x[both], y[both], exact).item()
        means[:, pair] = np.ravel(exact)
        xx[pair], xy[pair], _, yy[pair] = np.ravel(products)
    return n[None], (list(means[:, None]), [[xx[None], xy[None]], [xy[None], yy[None]]]), fourth[None]


def _central_fourth(sums: Floats) -> Floats:
    """The sum of (x - its mean)^2 (y - its mean)^2, from `sums[a, b]` of x^a y^b for powers 0 to 2."""
    x, y = sums[1, 0] / sums[0, 0], sums[0, 1] / sums[0, 0]
    squared = sums[2] - 2 * x * sums[1] + x * x * sums[0]
    return np.asarray(squared[2] - 2 * y * squared[1] + y * y * squared[0])


class Grouped:
    """The rows of each side in each group. A row counts as many times as its weight."""

    def __init__(
        self, side: Array | None, sides: int, group: Ints, groups: int, weights: Floats | None
    ) -> None:
        self._shape, self._weights = (sides, groups), weights
        self._cell = group if side is None else side.astype(np.intp) * groups + group
        self.count = self.total(None)

    def total(self, values: Floats | None) -> Floats:
        if self._weights is not None:
            values = self._weights if values is None else values * self._weights
        sums = np.bincount(self._cell, values, self._shape[0] * self._shape[1])
        return sums.astype(float, copy=False).reshape(self._shape)

    def moments(self, *variables: Floats) -> Moments:
        """Two passes, the second corrected for the rounding of the first."""
        means, centred, drifts = [], [], []
        for values in variables:
            centre = self.total(values) / self.count
            centred.append(values - centre.ravel()[self._cell])
            drifts.append(self.total(centred[-1]))
            means.append(centre + drifts[-1] / self.count)
        pairs = list(zip(centred, drifts, strict=True))
        return means, [[self.total(x * y) - dx * dy / self.count for y, dy in pairs] for x, dx in pairs]

    def fourth(self, x: Floats, y: Floats, means: Sequence[Floats]) -> Floats:
        return self.total(((x - means[0].take(self._cell)) * (y - means[1].take(self._cell))) ** 2)


class Running:
    """The rows of each side so far, after every row. A row counts as many times as its weight."""

    def __init__(self, length: int, side: Array | None, sides: int, weights: Floats | None) -> None:
        member = np.ones((1, length), dtype=bool) if side is None else side == np.arange(sides)[:, None]
        self._first = member.argmax(axis=1)[:, None]
        self._member = member if weights is None else member * weights
        self.count = np.cumsum(self._member, axis=1, dtype=float)

    def total(self, values: Floats) -> Floats:
        return np.cumsum(values * self._member, axis=1)

    def moments(self, *variables: Floats) -> Moments:
        """Welford's updates as cumulative sums: each observation adds (x - old mean)(y - new mean)."""
        means, before, after = [], [], []
        for values in variables:
            first = values[self._first]
            shifted = values - first
            mean = np.cumsum(shifted * self._member, axis=1) / np.maximum(self.count, 1)
            means.append(mean + first)
            before.append(shifted - np.pad(mean[:, :-1], ((0, 0), (1, 0))))
            after.append(shifted - mean)
        return means, [[np.cumsum(old * new * self._member, axis=1) for new in after] for old in before]

    def fourth(self, x: Floats, y: Floats, means: Sequence[Floats]) -> Floats:
        x, y = x - x[self._first], y - y[self._first]
        return _central_fourth(np.array([[self.total(x**a * y**b) for b in range(3)] for a in range(3)]))
