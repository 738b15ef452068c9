"""The log of an integral over variables that are weakly linked given an outer one, by a sparse grid.

An index gives each variable the level of its rule, and names the product of those rules. The result sums
mixed differences between neighbouring indices, refined where they are largest (Gerstner and Griebel 2003).
They are differences of the *logs* of the inner sums, as polynomials in the outer variable. Variables that
are not linked then have no joint difference, so only connected clusters cost anything.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesdsl.arrays import Floats
from bayesdsl.numerics.logs import log_sum

ORDERS = (1, 2, 3, 4, 6, 8, 11, 15, 21, 30)  # the nodes in the rule of each level
_SIZES = np.array(ORDERS)
_FIRST = _SIZES.cumsum() - _SIZES
_BLOCK = 2**14  # points in one call
_SHARE = 0.8  # of the error, refined at each stage

Small = NDArray[np.int8]  # there can be millions of levels and nodes
# From nodes shaped (points, variables), numbered through all the levels: each point's term in its inner sum.
LogTerms = Callable[[Small], Floats]


class Stage(NamedTuple):
    log_value: float
    error: float  # that further stages can remove
    lasting: float  # the error that they cannot, because the highest rules are too low
    points: int  # so far

    def forecast(self, points: float) -> float:
        """The error after this many points, if all goes well."""
        fall = math.pow(self.points / points, 1.5) * _beyond(points) / _beyond(self.points)
        return self.error * fall + self.lasting


def stages(log_terms: LogTerms, count: int, x: Floats, log_weights: Floats) -> Iterator[Stage]:
    """Ever better results. The first of `count` variables is the outer one, with nodes `x` at all
    its levels, and `log_weights` at the highest.
    """
    unit, lift, tops = np.eye(count, dtype=np.int8), _interpolation(x), np.full(count, len(ORDERS) - 1)
    tops[0] = ORDERS.index(len(log_weights))
    code = np.random.default_rng(0).integers(2**54, size=count)  # an index's key is its product with this
    index, keys, logs, refined = unit[:0], code[:0], lift[:0], np.zeros(0, bool)
    new = np.add(*unit[np.array(np.triu_indices(count, 1))])
    while not (len(index) and refined.all()):
        known = len(index)
        while len(new):  # a difference needs every index below it
            fresh, first = np.unique(new @ code, return_index=True)
            unseen = ~np.isin(fresh, keys, assume_unique=True)
            new = new[first[unseen]]
            index, keys = np.vstack([index, new]), np.append(keys, fresh[unseen])
            rows, variables = np.nonzero(new)
            new = new[rows] - unit[variables]
        costs = _SIZES[index].prod(axis=1)
        runs = np.split(index[known:], np.flatnonzero(np.diff(costs[known:].cumsum() // _BLOCK)) + 1)
        logs = np.vstack([logs, *(_inner_sums(log_terms, run, lift) for run in runs if len(run))])
        refined = np.append(refined, keys[known:] == 0)

        differences, order = logs.copy(), np.argsort(keys)
        ordered = keys[order]
        for levels, step in zip(index.T, code, strict=True):
            rows = order[levels[order] > 0]
            differences[rows] -= differences[order[np.searchsorted(ordered, keys[rows] - step)]]
        outer = log_weights + differences.sum(axis=0)
        total = float(log_sum(outer))
        sizes, highest = np.abs(differences @ np.exp(outer - total)), index == tops
        points = int(costs.sum())
        error = _beyond(points) * float(sizes[~refined].sum())
        yield Stage(total, error, 2 * float(sizes[highest.any(axis=1)].sum()), points)

        waiting = np.flatnonzero(~refined)
        waiting = waiting[np.argsort(-sizes[waiting] / costs[waiting], kind="stable")]
        running = sizes[waiting].cumsum()
        chosen = waiting[: np.searchsorted(running, _SHARE * sizes[waiting].sum()) + 1]
        refined[chosen] = True
        # A cluster stays connected without either of two members: it is tried once both of those matter.
        children, parents = np.unique((keys[refined, None] + code)[index[refined] == 0], return_counts=True)
        raised = (
            (index[chosen] > 0) | (unit[0] > 0) | np.isin(keys[chosen, None] + code, children[parents > 1])
        )
        rows, variables = np.nonzero(raised & ~highest[chosen])
        new = index[chosen[rows]] + unit[variables]


def _beyond(points: float) -> float:
    """What is left out, at most, over the sizes of the unrefined differences. Typically it is a twentieth.

    While those are few, one may be small by chance and hide larger ones behind it.
    """
    return min(max(2 * math.pow(15_000 / points, 0.8), 0.15), 2)


def _interpolation(x: Floats) -> Floats:
    """Each node's Lagrange polynomial within its own rule, at the nodes of the highest rule.

    It is held constant beyond the span of the rule two levels up, where it would run wild.
    """
    level = np.repeat(np.arange(len(ORDERS)), ORDERS)[: len(x)]
    wider = np.minimum(level + 2, level[-1])
    at = np.clip(x[level == level[-1]], x[_FIRST[wider], None], x[_FIRST[wider] + _SIZES[wider] - 1, None])
    others = (level[:, None] == level) & ~np.eye(len(x), dtype=bool)
    above = np.where(others[:, :, None], at[:, None] - x[:, None], 1).prod(axis=1)
    values: Floats = above / np.where(others, x[:, None] - x, 1).prod(axis=1, keepdims=True)
    return values


def _inner_sums(log_terms: LogTerms, index: Small, lift: Floats) -> Floats:
    """For each index, the logs of its inner sums, carried by `lift` to the highest outer rule."""
    lengths = _SIZES[index[:, 0]]
    firsts = lengths.cumsum() - lengths
    outer = np.arange(lengths.sum()) + np.repeat(_FIRST[index[:, 0]] - firsts, lengths)
    inner = np.repeat(index[:, 1:], lengths, axis=0)
    sizes = _SIZES[inner].prod(axis=1)
    starts, owner = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
    every, nodes = np.arange(len(owner)), np.zeros((len(owner), index.shape[1]), np.int8)
    nodes[:, 0], rest = outer[owner], every - starts[owner]
    for variable in np.argsort(-inner, axis=1).T[: np.count_nonzero(inner, axis=1).max()]:
        level = inner[np.arange(len(inner)), variable][owner]
        rest, digit = np.divmod(rest, _SIZES[level])
        nodes[every, 1 + variable[owner]] = _FIRST[level] + digit
    values = log_terms(nodes)
    top = np.maximum.reduceat(values, starts)
    logs = top + np.log(np.add.reduceat(np.exp(values - top[owner]), starts))
    lifted: Floats = np.add.reduceat(logs[:, None] * lift[outer], firsts)
    return lifted
