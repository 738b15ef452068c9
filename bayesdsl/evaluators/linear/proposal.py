"""A distribution over the nodes of the precision and the g's that is close to their posterior and easy to draw from.

At each precision it is the posterior of a model with orthogonal terms, fitted to the true likelihood about the
centre of the g's there. So it is exact for orthogonal designs, and it follows the ridge along which every g grows
as the error shrinks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.lattice import (
    Axis,
    Likelihood,
    Peak,
    Precision,
    indices,
    precision_window,
    widened,
    windows,
)
from bayesdsl.numerics.logs import log_sum

NEVER = -1e300  # the log of a probability of 0
_FITS = 32  # at most; precisions between them use the nearest
_TINY = 1e-12


class Target:
    """The integrand. A point is a row of node indices: one for each g, and last for the precision."""

    def __init__(self, likelihood: Likelihood, axes: Sequence[Axis]) -> None:
        self.likelihood, self.axes, self.precision = likelihood, axes, Precision.of(likelihood.df)
        self.squares, self.steps = np.array([(axis.scale**2, axis.step) for axis in axes]).T
        self._constants = np.log(self.steps / np.sqrt(2 * np.pi))

    def g(self, index: Ints) -> Floats:
        g: Floats = self.squares * np.exp(self.steps * index)
        return g

    def log_priors(self, g: Floats) -> Floats:
        """`Axis.log_weight`, for every axis at once."""
        ratio = self.squares / g
        logs: Floats = self._constants + (np.log(ratio) - ratio) / 2
        return logs

    def log_value(self, points: Ints) -> Floats:
        g, level = self.g(points[:, :-1]), points[:, -1]
        log_det, unexplained = self.likelihood.at(g)
        given = self.precision.log_weight(level) - self.precision.tau(level) * unexplained - log_det / 2
        logs: Floats = given + self.log_priors(g).sum(axis=1)
        return logs


class Fit(NamedTuple):
    """At each of some precisions: the likelihood at an anchor, and how it changes with each g alone.

    Multiplying a g by 1 + x adds rank ln(1 + weight x) to ln det(V) and takes pull x / (1 + bend x) from Q,
    exactly so if the term's eigenvalues are equal. Arrays after `unexplained` are shaped (levels, g's).
    """

    levels: Ints
    log_det: Floats
    unexplained: Floats
    anchor: Floats
    rank: Floats
    weight: Floats
    pull: Floats
    bend: Floats

    @classmethod
    def through(cls, likelihood: Likelihood, levels: Ints, anchor: Floats, reach: Floats) -> "Fit":
        """Match the likelihood at the anchors and `reach` to either side of them in each ln g."""
        count = anchor.shape[1]
        moves = np.vstack([np.zeros(count), np.eye(count), -np.eye(count)])
        points = (anchor[:, None] * np.exp(moves * reach[:, None])).reshape(-1, count)
        log_det, unexplained = (each.reshape(len(anchor), -1) for each in likelihood.at(points))
        above, below = np.expm1(reach), -np.expm1(-reach)

        up, down = np.split(
            np.maximum((log_det[:, 1:] - log_det[:, :1]) * moves[1:].sum(axis=1), _TINY), 2, axis=1
        )
        weight = np.ones(anchor.shape)
        for _ in range(8):  # Newton's method, which falls steadily to the root of a concave function
            value = down * np.log1p(weight * above) + up * np.log1p(-weight * below)
            slope = down * above / (1 + weight * above) - up * below / (1 - weight * below)
            weight = np.clip(weight - value / np.minimum(slope, -(_TINY**2)), weight / 2, 1 - _TINY)
        rank = up / np.log1p(weight * above)

        falls = (1 - unexplained[:, 1:] / unexplained[:, :1]) * moves[1:].sum(axis=1)
        up, down = np.split(np.maximum(falls, _TINY**2), 2, axis=1)
        pull = up * down * (above + below) / (above * below * (up + down))
        bend = np.minimum(
            np.maximum((above * down - below * up) / (above * below * (up + down)), pull), 1 - _TINY
        )
        return cls(
            levels, log_det[:, 0], unexplained[:, 0], anchor, rank, weight, pull * unexplained[:, :1], bend
        )


class Proposal:
    """Tables of probabilities, shaped (precisions, g's, nodes), over windows of `nodes`."""

    def __init__(self, target: Target, fit: Fit, nodes: list[range]) -> None:
        self.target, self.fit, self.nodes = target, fit, nodes
        self.low, self.lengths = np.array([(each.start, len(each)) for each in nodes]).T
        self.levels = indices(nodes[-1])
        near = np.abs(self.levels[:, None] - fit.levels).argmin(axis=1)
        self._near = Fit._make(each[near] for each in fit)
        anchor, rank, weight, pull, bend = (each[:, :, None] for each in self._near[3:])
        offsets = np.arange(self.lengths[:-1].max())[:, None]
        g = target.g(self.low[:-1] + np.minimum(offsets, self.lengths[:-1] - 1))
        self._g, prior = g.T, np.where(offsets < self.lengths[:-1], target.log_priors(g), NEVER).T

        tau, ratio = target.precision.tau(self.levels), self._g / anchor
        self._growth = 1 - weight + weight * ratio
        table = prior - rank / 2 * np.log(self._growth)
        table += tau[:, None, None] * pull * (ratio - 1) / (1 - bend + bend * ratio)
        sums = log_sum(table, axis=2, keepdims=True)
        self._log_given = table - sums
        self._given = np.exp(np.maximum(self._log_given, -300))
        logs = (
            target.precision.log_weight(self.levels) - tau * self._near.unexplained - self._near.log_det / 2
        )
        logs += sums.sum(axis=(1, 2))
        self.log_mass = float(log_sum(logs))
        self._log_level = logs - self.log_mass
        self._level = np.exp(self._log_level)

    @classmethod
    def about(cls, target: Target, peak: Peak) -> "Proposal":
        """Starting from a mode, move the anchors to the centres that they imply until they stay there."""
        fit = Fit.through(target.likelihood, np.zeros(1, np.intp), peak.g[None], 3 * target.steps[None])

        def build(nodes: list[range]) -> tuple[Proposal, list[Floats]]:
            nonlocal fit
            count = min(_FITS, len(nodes[-1]))
            rows = np.arange(count) * (len(nodes[-1]) - 1) // (count - 1)
            proposal = cls(target, fit, nodes)
            for attempt in range(12):
                centre, spread = (each[rows] for each in proposal._centres())
                anchor, chance = proposal._near.anchor[rows], proposal._level[rows] + _TINY
                moves = np.log(centre / anchor)
                if np.array_equal(fit.levels, proposal.levels[rows]) and (
                    chance @ np.abs(moves / spread).max(axis=1) < 0.15 * chance.sum()
                ):
                    break
                # Overlapping terms all answer the same shortfall, and overshoot together.
                anchor = anchor * np.exp(moves * (1 if attempt < 2 else 0.5))
                fit = Fit.through(target.likelihood, proposal.levels[rows], anchor, 1.7 * spread)
                proposal = cls(target, fit, nodes)
            return proposal, proposal._marginals()

        first = [*windows(target.axes, peak), precision_window(target.precision, peak)]
        return widened([*target.axes, target.precision], first, build)

    def moved(self, point: Ints) -> "Proposal":
        """The same, with its anchors shifted to pass through this point."""
        level = np.clip(point[-1] - self.low[-1], 0, len(self.levels) - 1)
        anchor = self.fit.anchor * self.target.g(point[:-1]) / self._near.anchor[level]
        reach = np.broadcast_to(3 * self.target.steps, anchor.shape)
        moved = Proposal(
            self.target, Fit.through(self.target.likelihood, self.fit.levels, anchor, reach), self.nodes
        )
        # Away from the centre, the fit says little about the precision: keep it about that of the point.
        spread = 1 + self._level @ np.square(self.levels - self._level @ self.levels)
        logs = self._log_level - np.square(self.levels - point[-1]) / (2 * spread)
        moved._log_level = logs - log_sum(logs)
        moved._level = np.exp(moved._log_level)
        return moved

    def _centres(self) -> tuple[Floats, Floats]:
        """At each precision: the g's whose shrinkage is the average, and the spread of their logs."""
        shrunk, logs = self._given / self._growth, np.log(self._g)
        centre = np.vecdot(shrunk, self._g) / shrunk.sum(axis=2)
        variance = np.vecdot(self._given, logs * logs) - np.square(np.vecdot(self._given, logs))
        return centre, np.sqrt(np.clip(variance, np.square(self.target.steps), 4))

    def _marginals(self) -> list[Floats]:
        padded = np.tensordot(self._level, self._given, 1)
        return [*(row[:length] for row, length in zip(padded, self.lengths, strict=False)), self._level]

    def draw(self, uniform: Floats) -> Ints:
        """Invert the distribution functions: the first column picks the precision."""
        levels, count, longest = self._given.shape
        level = np.searchsorted(self._level.cumsum()[:-1], uniform[:, 0])
        row = level[:, None] * count + np.arange(count)
        # One search serves every table, once each is lifted above the one before.
        ladder = self._given.cumsum(axis=2).reshape(-1, longest) + 2 * np.arange(levels * count)[:, None]
        offset = np.searchsorted(ladder.ravel(), uniform[:, 1:] + 2 * row) - row * longest
        points: Ints = self.low + np.minimum(np.column_stack([offset, level]), self.lengths - 1)
        return points

    def log_chance(self, points: Ints) -> Floats:
        _, count, longest = self._given.shape
        offset = np.clip(points - self.low, 0, self.lengths - 1)
        flat = (offset[:, -1:] * count + np.arange(count)) * longest + offset[:, :-1]
        logs = self._log_level[offset[:, -1]] + self._log_given.take(flat).sum(axis=1)
        return np.where((offset + self.low == points).all(axis=1), logs, NEVER)
