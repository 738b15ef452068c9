"""The log likelihood of delta, given an order of any length."""

import math

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.ranks import laplace, recursion
from bayesdsl.evaluators.ranks.order import Order
from bayesdsl.numerics.log_curves import LogCurve

EXACT_ROWS = 1_000
LARGEST_DELTA = 14.0  # by here the two kinds never overlap, in a sample of any size


def log_curve(order: Order, share: float) -> LogCurve:
    """The log likelihood ratio to delta = 0, given Wilcoxon's statistic as a `share` of its range."""
    first, second = order.counts.sum(axis=1)
    estimate = special.ndtri(share) * (0.5 if order.signed else 2) ** 0.5
    se = np.sqrt(1 / (first + second) if order.signed else 1 / first + 1 / second)
    # Values of one kind that follow one another may as well be tied.
    kind = np.sign(order.counts[0]) - np.sign(order.counts[1])
    order = order.merged(np.flatnonzero(np.append(True, (kind[1:] != kind[:-1]) | (kind[1:] == 0))))
    margin = 8 * se + abs(estimate) / 10
    tolerance = 1e-6 if order.sizes.sum() <= EXACT_ROWS else 5e-5
    low, high = min(estimate - margin, -8 * se), max(estimate + margin, 8 * se)
    return LogCurve(_Ratio(order), low, high, tolerance, LARGEST_DELTA)


class _Ratio:
    """Where cuts are crowded, Laplace's method is accurate and quadrature slow, and the reverse elsewhere.

    So quadrature is applied to a coarser order, in which crowded blocks are merged, and Laplace's method
    supplies the difference. Up to `EXACT_ROWS` values, only a delta far from the data makes any merge.
    """

    def __init__(self, order: Order) -> None:
        self.order, self.log_null = order, order.log_null()
        self.crowded = 400 if order.sizes.sum() <= EXACT_ROWS else 100

    def __call__(self, deltas: Floats) -> tuple[Floats, Floats]:
        order = self.order
        if len(order.sizes) == 1:
            chances = special.log_ndtr(order.means(1.0) * deltas - order.floor)
            return order.counts[:, 0] @ chances - self.log_null, np.zeros(len(deltas))
        values, errors = np.empty(len(deltas)), np.full(len(deltas), recursion.ACCURACY)
        solved, whole = dict[float, Floats](), dict[int, laplace.Mode]()
        for index, delta in enumerate(deltas):
            mode = laplace.find_mode(order, delta, _foreseen(solved, delta, order.floor))
            solved = dict([*solved.items(), (delta, mode.cuts)][-3:])
            cuts, starts = mode.cuts, self._starts(mode)
            if len(starts) == len(order.sizes):
                whole[index] = mode
                continue
            coarse = order.merged(starts)
            rough = laplace.find_mode(coarse, delta, cuts[starts[1:] - 1])
            detail = laplace.log_probability(order, mode) - laplace.log_probability(coarse, rough)
            values[index] = recursion.log_probabilities(coarse, deltas[[index]], [rough])[0] + detail
            errors[index] = 2e-4
        if whole:
            values[[*whole]] = recursion.log_probabilities(order, deltas[[*whole]], [*whole.values()])
        return values - self.log_null, errors

    def _starts(self, mode: laplace.Mode) -> Ints:
        """Of the merged blocks. A cut's crowding is the squared number of values within an SD of it."""
        crowding, ends = (mode.rates * mode.sd()) ** 2, np.cumsum(self.order.sizes)
        if crowding.max() <= self.crowded:
            return np.arange(len(ends))
        starts = [0, 1]
        while True:
            cut = starts[-1] - 1
            size = crowding[cut] / 2 if crowding[cut] > self.crowded else 1
            if (start := int(np.searchsorted(ends, ends[cut] + size)) + 1) >= len(ends):
                return np.array(starts)
            starts.append(start)


def _foreseen(solved: dict[float, Floats], delta: float, floor: float) -> Floats | None:
    """The cuts at `delta`, by a polynomial through those at other values. It saves steps of the search."""
    if not solved:
        return None
    cuts = sum(
        math.prod((delta - b) / (a - b) for b in solved if b != a) * solved[a] for a in solved
    ) + np.zeros(1)
    return (
        cuts if (np.diff(cuts, prepend=floor) > 0).all() and np.abs(cuts).max() < 20 else solved[max(solved)]
    )
