"""The integral over many g's, as the surrogate's integral times a correction from a sparse grid.

Each g has Gauss rules for its posterior under the surrogate, at each precision. What is left to integrate is
the true likelihood over the surrogate's, which is smooth and nearly constant unless the data are few.
"""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.lattice import AXIS_ERROR, Axis, Integral, Likelihood, Nodes, Peak
from bayesdsl.evaluators.linear.modes import height
from bayesdsl.evaluators.linear.surrogate import Surrogate
from bayesdsl.numerics import gauss
from bayesdsl.numerics.logs import log_sum
from bayesdsl.numerics.sparse_grids import ORDERS, Small, stages

EXACT = 7e-7  # the error aimed at in balanced designs: that of a ratio of two is then within 1e-6
_POINTS = 2_500.0  # times the g's squared, to spend on any other tolerance: sampling is then quicker
_MOST = 1.5e7  # points for an exact result, whose indices must fit in memory
_UNSEEN = 1e-7  # beyond the ends of the surrogate's tables
_TRIAL = 3_000  # points to spend before the end is forecast
_UNEVEN = 0.5  # the coefficient of variation of weights that make a poor sample


def _exact_points(likelihood: Likelihood) -> float:
    """The most to spend on an exact result: roughly 30 ms for each row of data, up to a minute."""
    nanoseconds = min(3e7 * (likelihood.df + 20), 6e10)
    return min(nanoseconds / (likelihood.cost + 15 * len(likelihood.widths)), _MOST)


def integrate(
    likelihood: Likelihood, axes: Sequence[Axis], peaks: Sequence[Peak], tolerance: float, exact: bool
) -> Integral:
    """Refine until the error is small enough or is forecast to stay too large, when it may be infinite."""
    goals = [(tolerance, _POINTS * len(axes) ** 2), (EXACT, _exact_points(likelihood))][: 1 + exact]
    best = Integral(0.0, math.inf)
    with suppress(np.linalg.LinAlgError, FloatingPointError), np.errstate(all="raise", under="ignore"):
        surrogate = Surrogate(likelihood, axes, peaks[0])
        rules, top = _Rules(surrogate), height(likelihood, axes, peaks[0].g)
        # No rule reaches another mode that the surrogate underrates. It may be a few times as broad.
        missed = [height(likelihood, axes, peak.g) for peak in peaks[1:] if surrogate.underrates(peak)]
        lasting = sum(5 * math.exp(min(each - top, 0)) for each in missed) + rules.error + _UNSEEN
        for stage in stages(rules.log_terms, len(axes) + 1, rules.outer, rules.log_weights):
            # A stage can be worse than the one before, until a stray tail has been refined.
            if stage.error + stage.lasting + lasting < best.error:
                kept, best = stage, Integral(stage.log_value, stage.error + stage.lasting + lasting)
            hopes = (
                goal
                for goal, most in goals
                if stage.points < _TRIAL or (stage.points < most and kept.forecast(most) + lasting < goal)
            )
            if best.error <= min(hopes, default=math.inf):
                break
    if exact and EXACT < best.error < tolerance:  # refinement has stalled, so more may be hidden
        return best._replace(error=min(4 * best.error, tolerance))
    return best


def nodes(likelihood: Likelihood, axes: Sequence[Axis], peaks: Sequence[Peak], size: int) -> Nodes | None:
    """A weighted sample of the posterior, by a lattice rule of this size; None if the surrogate is poor."""
    with suppress(np.linalg.LinAlgError, FloatingPointError), np.errstate(all="raise", under="ignore"):
        surrogate = Surrogate(likelihood, axes, peaks[0])
        if not any(map(surrogate.underrates, peaks[1:])):
            sample = surrogate.sample(size)
            if size * (sample.weights @ sample.weights) - 1 < _UNEVEN**2:
                return sample
    return None


class _Rules:
    """Gauss rules for the precision, and at each of its nodes for every g. High levels are made on demand."""

    def __init__(self, surrogate: Surrogate) -> None:
        self._surrogate = surrogate
        # The precision needs the highest rules only where it has a long tail, as in a saturated model.
        for orders in (ORDERS[:-2], ORDERS):
            self.outer, self._x, log_weights = surrogate.rules(orders)
            last = slice(-sum(orders[-2:]), None)
            lower, self.log_weights = np.split(
                log_weights[last] + surrogate.given(self._x[last]).log_mass, [orders[-2]]
            )
            self.error = 3 * abs(float(log_sum(self.log_weights) - log_sum(lower)))
            if self.error < AXIS_ERROR:
                break
        self._make(3, 3)

    def _make(self, outer: int, inner: int) -> None:
        """With this many levels for the precision and for the g's."""
        given, orders = self._surrogate.given(self._x[: sum(ORDERS[:outer])]), ORDERS[:inner]
        self._levels, self._given = np.array([outer, inner]), given
        # The rules are for a power of each term's shrinkage. The likelihood is nearly linear in that of a
        # single column. That of many is nearly a gamma variable, whose cube root is nearly normal.
        power = np.array([[1 / min(2 * axis.shape - 1, 3)] for axis in self._surrogate.axes])
        weight = given.fit.weight[..., None]
        shrunk = np.expm1(-power * np.log1p(weight * (given.ratio - 1)))
        nodes, log_weights = gauss.rules(shrunk, given.chances, orders)
        nodes = np.clip(nodes, np.maximum(shrunk[..., -1:], 1e-16 - 1), shrunk[..., :1])
        ratio = np.maximum(1 + np.expm1(-np.log1p(nodes) / power) / weight, given.ratio[..., :1])
        self._g, self._logs = ratio * given.fit.anchor[..., None], log_weights - given.log_likelihood(ratio)

    def log_terms(self, nodes: Small) -> Floats:
        needed = 1 + np.searchsorted(np.cumsum(ORDERS), [nodes[:, 0].max(), nodes[:, 1:].max()], "right")
        if (needed > self._levels).any():
            self._make(*np.maximum(self._levels, needed + 1))
        rows, (_, count, size) = nodes[:, 0].astype(np.intp), self._g.shape
        places = (rows * (count * size))[:, None] + (nodes[:, 1:] + size * np.arange(count))
        logs: Floats = self._logs.take(places) @ np.ones(count)
        return logs + self._given.log_gain(rows, self._g.take(places))
