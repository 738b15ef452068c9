"""Counts, means and sums of products: for every group at once, or after every observation.

Results are shaped (sides, rows), where a side is one of the two groups that a test compares.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from bayesdsl.arrays import Floats, Ints

Moments = tuple[list[Floats], list[list[Floats]]]
"""The means of some variables, and their sums of products about those means."""

_BLOCK = 1 << 15  # rows at a time, so that temporaries stay in the cache


class Tally(Protocol):
    count: Floats

    def total(self, values: Floats) -> Floats: ...

    def moments(self, *variables: Floats) -> Moments: ...


class Grouped:
    def __init__(self, length: int, side: Ints | None, sides: int, group: Ints | None, groups: int) -> None:
        self._length, self._shape = length, (sides, groups)
        self._cell = side if group is None else group if side is None else side * groups + group
        self.count = self._sums(None, slice(None)).reshape(self._shape)

    def total(self, values: Floats) -> Floats:
        return self._sums(values, slice(None)).reshape(self._shape)

    def moments(self, *variables: Floats) -> Moments:
        """Two passes, the second corrected for the rounding of the first (Chan, Golub and LeVeque 1983)."""
        count, size = self.count.ravel(), len(variables)
        centres = [self._sums(values, slice(None)) / count for values in variables]
        drift, products = np.zeros((size, len(count))), np.zeros((size, size, len(count)))
        for block in self._blocks():
            cell = 0 if self._cell is None else self._cell[block]
            centred = [
                values[block] - centre[cell] for values, centre in zip(variables, centres, strict=True)
            ]
            for i, deviations in enumerate(centred):
                drift[i] += self._sums(deviations, block)
                for j in range(i + 1):
                    products[i, j] += self._sums(deviations * centred[j], block)
                    products[j, i] = products[i, j]
        products -= drift[:, None] * drift[None, :] / count
        means = [
            (centre + shift / count).reshape(self._shape)
            for centre, shift in zip(centres, drift, strict=True)
        ]
        return means, [list(row) for row in products.reshape(size, size, *self._shape)]

    def _blocks(self) -> Iterator[slice]:
        step = max(_BLOCK, 8 * self.count.size)
        return (slice(start, start + step) for start in range(0, self._length, step))

    def _sums(self, values: Floats | None, block: slice) -> Floats:
        if self._cell is None:
            return np.array([self._length if values is None else values.sum()], dtype=float)
        return np.bincount(self._cell[block], values, self._shape[0] * self._shape[1]).astype(
            float, copy=False
        )


class Running:
    def __init__(self, length: int, side: Ints | None, sides: int) -> None:
        self._member = np.ones((1, length), dtype=bool) if side is None else side == np.arange(sides)[:, None]
        self.count = np.cumsum(self._member, axis=1, dtype=float)

    def total(self, values: Floats) -> Floats:
        return np.cumsum(values * self._member, axis=1)

    def moments(self, *variables: Floats) -> Moments:
        """Welford's updates as cumulative sums: each observation adds (x - old mean)(y - new mean)."""
        means, before, after = [], [], []
        for values in variables:
            first = values[self._member.argmax(axis=1)][:, None]
            shifted = values - first
            mean = np.cumsum(shifted * self._member, axis=1) / np.maximum(self.count, 1)
            means.append(mean + first)
            before.append(shifted - np.pad(mean[:, :-1], ((0, 0), (1, 0))))
            after.append(shifted - mean)
        return means, [[np.cumsum(old * new * self._member, axis=1) for new in after] for old in before]
