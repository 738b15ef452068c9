"""A model with orthogonal terms that imitates the true one, and whose posterior is a table.

It is fitted afresh at each precision, about the centre of the g's there. So it is exact for orthogonal
designs, and it follows the ridge along which every g grows as the error shrinks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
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
from bayesdsl.evaluators.linear.proposal import NEVER, Proposal
from bayesdsl.numerics.logs import log_sum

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

    def nearest(self, peak: Peak) -> Ints:
        level = -np.log(peak.unexplained) / self.precision.step
        point: Ints = np.rint(np.append(np.log(peak.g / self.squares) / self.steps, level)).astype(np.intp)
        return point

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
        least = np.minimum(np.expm1(up / likelihood.widths) / above, 1 - _TINY)  # at the full rank
        weight = least
        for _ in range(4):  # Newton's method, with the root at 0 divided out
            value = down * np.log1p(weight * above) + up * np.log1p(-weight * below)
            slope = down * above / (1 + weight * above) - up * below / (1 - weight * below) - value / weight
            weight = np.clip(weight - value / np.minimum(slope, -(_TINY**3)), least, 1 - _TINY)
        rank = up / np.log1p(weight * above)

        falls = (1 - unexplained[:, 1:] / unexplained[:, :1]) * moves[1:].sum(axis=1)
        up, down = np.split(np.maximum(falls, _TINY**2), 2, axis=1)
        pull = up * down * (above + below) / (above * below * (up + down))
        bend = (above * down - below * up) / (above * below * (up + down))
        # A slight bend is lost in the rounding of Q. It is the weight, if the eigenvalues are equal.
        bend = np.minimum(np.maximum(np.where(weight < 0.01, weight, bend), pull), 1 - _TINY)
        return cls(
            levels, log_det[:, 0], unexplained[:, 0], anchor, rank, weight, pull * unexplained[:, :1], bend
        )


class Surrogate:
    """The posterior under a `Fit`, over windows of `nodes`. Tables are shaped (precisions, g's, nodes)."""

    def __init__(self, target: Target, fit: Fit, nodes: list[range]) -> None:
        self._target, self._fit, self._nodes = target, fit, nodes
        low, lengths = np.array([(each.start, len(each)) for each in nodes[:-1]]).T
        offsets = np.arange(lengths.max())[:, None]
        g = target.g(low + np.minimum(offsets, lengths - 1))
        self._g, prior = g.T, np.where(offsets < lengths, target.log_priors(g), NEVER).T

        self._levels = indices(nodes[-1])
        nearest = np.abs(self._levels[:, None] - fit.levels).argmin(axis=1)
        _, log_det, unexplained, self._anchor, *shape = (each[nearest] for each in fit)
        rank, weight, pull, bend = (each[:, :, None] for each in shape)
        tau, ratio = target.precision.tau(self._levels), self._g / self._anchor[:, :, None]
        self._growth = 1 - weight + weight * ratio
        table = prior - rank / 2 * np.log(self._growth)
        table += tau[:, None, None] * pull * (ratio - 1) / (1 - bend + bend * ratio)
        logs = target.precision.log_weight(self._levels) - tau * unexplained - log_det / 2
        logs += log_sum(table, axis=2).sum(axis=1)
        self._log_masses, self.proposal = logs, Proposal(nodes, logs, table)

    @property
    def log_mass(self) -> float:
        return float(log_sum(self._log_masses))

    @classmethod
    def about(cls, target: Target, peak: Peak, held: Bools) -> "Surrogate":
        """From a mode, move the anchors that are not `held` to the centres they imply, until they stay."""
        fit = Fit.through(target.likelihood, np.zeros(1, np.intp), peak.g[None], 3 * target.steps[None])

        def build(nodes: list[range]) -> tuple[Surrogate, list[Floats]]:
            nonlocal fit
            count = min(_FITS, len(nodes[-1]))
            rows = np.arange(count) * (len(nodes[-1]) - 1) // (count - 1)
            surrogate = cls(target, fit, nodes)
            for attempt in range(12):
                centre, spread = (each[rows] for each in surrogate._centres())
                anchor, chance = surrogate._anchor[rows], surrogate.proposal.level[rows] + _TINY
                moves = np.where(held, 0, np.log(centre / anchor))
                # A precision with poor anchors looks improbable, so even the improbable must come close.
                distance = np.abs(moves / spread).max(axis=1)
                settled = distance.max() < 1 and chance @ distance < 0.15 * chance.sum()
                if settled and np.array_equal(fit.levels, surrogate._levels[rows]):
                    break
                # Overlapping terms all answer the same shortfall, and overshoot together.
                anchor = anchor * np.exp(moves * (1 if attempt < 2 else 0.5))
                fit = Fit.through(target.likelihood, surrogate._levels[rows], anchor, 1.7 * spread)
                surrogate = cls(target, fit, nodes)
            surrogate._discount()
            return surrogate, surrogate.proposal.marginals()

        first = [*windows(target.axes, peak), precision_window(target.precision, peak)]
        return widened([*target.axes, target.precision], first, build)

    def through(self, point: Ints) -> Proposal:
        """The proposal with the anchors shifted to pass through this point, and precisions about its own."""
        target, levels, chance = self._target, self._levels, self.proposal.level
        anchor = self._fit.anchor * target.g(point[:-1]) / self._anchor[np.abs(levels - point[-1]).argmin()]
        fit = Fit.through(
            target.likelihood, self._fit.levels, anchor, np.tile(3 * target.steps, (len(anchor), 1))
        )
        variance = 1 + chance @ np.square(levels - chance @ levels)
        logs = self.proposal.log_level - np.square(levels - point[-1]) / (2 * variance)
        return Proposal(self._nodes, logs, Surrogate(target, fit, self._nodes).proposal.log_given)

    def kept_large(self) -> Bools:
        """The g's that, at precisions of any weight, almost never fall to where the prior would have them."""
        small = np.vecdot(self.proposal.given, self._g < 3 * self._target.squares[:, None])
        kept: Bools = self.proposal.level @ (small < 0.1) > 1e-4
        return kept

    def _discount(self) -> None:
        """Take mass from precisions whose best point is overrated, as when two terms claim one part of Q."""
        proposal, low = self.proposal, np.array([each.start for each in self._nodes[:-1]])
        best = np.column_stack([low + proposal.log_given.argmax(axis=2), self._levels])
        truth = self._target.log_value(best) - proposal.log_given.max(axis=2).sum(axis=1)
        logs = np.minimum(self._log_masses, truth + 2)
        self._log_masses, self.proposal = logs, Proposal(self._nodes, logs, proposal.log_given)

    def _centres(self) -> tuple[Floats, Floats]:
        """At each precision: the g's whose shrinkage is the average, and the spread of their logs."""
        given, logs = self.proposal.given, np.log(self._g)
        shrunk = given / self._growth
        centre = np.vecdot(shrunk, self._g) / shrunk.sum(axis=2)
        variance = np.vecdot(given, logs * logs) - np.square(np.vecdot(given, logs))
        return centre, np.sqrt(np.clip(variance, np.square(self._target.steps), 4))
