"""Kendall's tau-b from raw pairs."""

from typing import NamedTuple

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Array, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.numerics.inversions import inversions, weighted_inversions

_FEW = 32  # distinct values, up to which it is quicker to tabulate the pairs than to sort them


class _Ties(NamedTuple):
    """Sets of equal values: the size of each, and its group."""

    size: Array
    group: Ints

    def tuples(self, groups: int) -> Floats:
        """How many ordered pairs, and how many triples, of equal values each group has."""
        tied = self.size > 1
        ways = _tuples(self.size[tied].astype(float))
        return np.array([np.bincount(self.group[tied], each, groups) for each in ways], float)


def tau_b(
    x: Floats, y: Floats, group: Ints, groups: int, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """Tau-b within each group, and its standard error under independence given the ties (Kendall 1970).

    Both are NaN where a variable is constant. A row stands for as many pairs as its weight.
    """
    lengths = np.bincount(group, minlength=groups) if groups > 1 else np.array([len(x)])
    sizes = lengths if weights is None else np.bincount(group, weights, groups)
    discordant, ties = _tabulated(x, y, group, groups, weights) or _sorted(x, y, group, lengths, weights)
    every, in_x, in_y, in_both = (one.tuples(groups) for one in (_Ties(sizes, np.arange(groups)), *ties))
    return _standardised((every - in_x - in_y + in_both)[0] - 4 * discordant, every, in_x, in_y)


def _standardised(score: Floats, every: Floats, in_x: Floats, in_y: Floats) -> tuple[Floats, Floats]:
    """Tau-b and its standard error, from the concordant ordered pairs less the discordant ones.

    The other arguments count the ordered pairs and triples: all of them, and those tied in x and in y.
    """
    pairs, triples = (every - in_x) * (every - in_y)
    pairs = np.where(pairs > 0, pairs, np.nan)
    variance = pairs / (2 * every[0]) + triples / (9 * np.maximum(every[1], 1))
    return np.clip(score / np.sqrt(pairs), -1, 1), 2 * np.sqrt(variance / pairs)


def _sorted(
    x: Floats, y: Floats, group: Ints, sizes: Ints, weights: Floats | None
) -> tuple[Floats, list[_Ties]]:
    """The discordant pairs, and the ties in x, in y and in both, in O(n log n) (Knight 1966)."""
    ends = np.cumsum(sizes)
    starts = (ends - sizes)[sizes > 0]

    def runs(ranks: Ints, order: Ints) -> _Ties:
        if weights is not None:
            first = np.flatnonzero(np.append(True, ranks[1:] != ranks[:-1]))
            return _Ties(np.add.reduceat(weights[order], first), group[order[first]])
        edges = np.diff(ranks[1:] == ranks[:-1], prepend=False, append=False)
        first, last = np.flatnonzero(edges).reshape(-1, 2).T
        return _Ties(last - first + 1, np.searchsorted(ends, first, side="right"))

    def ranked(values: Floats) -> tuple[Ints, Ints]:
        """The order, group by group, and the rank at each place in it, which ties share."""
        order = np.argsort(values)
        if len(sizes) > 1:
            order = order[np.sort(group[order] << 32 | np.arange(len(order))) & 0xFFFFFFFF]
        ordered = values[order]
        fresh = np.append(True, ordered[1:] != ordered[:-1])
        fresh[starts] = True
        return order, np.arange(len(order)) if fresh.all() else np.cumsum(fresh) - 1

    (x_order, x_rank), (y_order, y_rank) = ranked(x), ranked(y)
    x_by_row = np.empty(len(x), np.int32)
    x_by_row[x_order] = x_rank
    # Two numbers packed in one sort far faster than an indirect sort on both.
    both = y_rank << 32
    both |= x_by_row[y_order]
    counts: Array
    if weights is None:
        both.sort()
        order, counts = y_order, inversions(both.astype(np.int32))
    else:
        order, both = y_order[np.argsort(both)], np.sort(both)
        counts = weighted_inversions(x_by_row[order], weights[order])
    discordant = np.zeros(len(sizes))
    discordant[sizes > 0] = np.add.reduceat(counts, starts)
    return discordant, [runs(x_rank, x_order), runs(y_rank, y_order), runs(both, order)]


def _tabulated(
    x: Floats, y: Floats, group: Ints, groups: int, weights: Floats | None
) -> tuple[Floats, list[_Ties]] | None:
    """The same from each group's table of counts, if the values are few, as ratings are."""
    cell, shape = group, [groups]
    for values in (x, y):
        if len(np.unique(values[: 2 * _FEW])) > _FEW or len(levels := np.unique(values)) > _FEW:
            return None
        code = np.zeros(len(values), np.uint8)
        for level in levels[1:]:
            code += values >= level
        cell = cell * len(levels) + code
        shape.append(len(levels))
    if np.prod(shape) > len(x):
        return None
    table = np.bincount(cell, weights, minlength=np.prod(shape)).reshape(shape)
    at_most_x = table.cumsum(axis=1)
    above_y = at_most_x[:, :, :0:-1].cumsum(axis=2)[:, :, ::-1]
    discordant = (table[:, 1:, :-1] * above_y[:, :-1]).sum(axis=(1, 2), dtype=float)
    counts = table.sum(axis=2), table.sum(axis=1), table
    return discordant, [_Ties(one.ravel(), np.arange(groups).repeat(one[0].size)) for one in counts]


def running_tau_b(x: Floats, y: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """What `tau_b` gives, after each row.

    Ranks have no running statistic: each new point meets all the earlier ones, in quadratic time.
    """
    if len(x) > limits.RUNNING_RANKS:
        raise SpecError(f"a sequential Kendall test takes at most {limits.RUNNING_RANKS:,} observations")
    x_rank, y_rank = (np.unique(values, return_inverse=True)[1].astype(np.int32) for values in (x, y))
    weights = np.ones(len(x)) if weights is None else weights
    added = np.zeros(len(x))
    for new in range(1, len(x)):
        added[new] = np.sign(x_rank[:new] - x_rank[new]) * np.sign(y_rank[:new] - y_rank[new]) @ weights[:new]
    tied = [_running_tuples(ranks, weights) for ranks in (0 * x_rank, x_rank, y_rank)]
    return _standardised(2 * np.cumsum(added * weights), *tied)


def _running_tuples(ranks: Array, weights: Floats) -> Floats:
    """The ordered pairs, and the triples, of equal ranks after each row."""
    order = np.argsort(ranks, kind="stable")
    earlier, before = np.cumsum(weights[order]) - weights[order], np.empty(len(ranks))
    before[order] = earlier - earlier[np.searchsorted(ranks[order], ranks[order])]
    return np.cumsum(_tuples(before + weights) - _tuples(before), axis=1)


def _tuples(size: Floats) -> Floats:
    return np.array([size * (size - 1), size * (size - 1) * (size - 2)])
