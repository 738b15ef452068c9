"""The sum over the nodes of many g's, by quasi-Monte Carlo importance sampling with fixed shifts.

The proposal is the posterior of a model with orthogonal terms that agrees with the true one along every axis
through one point. It is exact for orthogonal designs and close for nearly balanced ones. Where it is poor, more
such proposals are added at the points that it underrates most (Raftery and Bao 2010).
"""

import math
from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.lattice import (
    AXIS_ERROR,
    Axis,
    Integral,
    Likelihood,
    Nodes,
    Peak,
    Precision,
    climb,
    indices,
    precision_window,
    widened,
    windows,
)
from bayesdsl.numerics.lattice_rules import SIZES, lattice_points
from bayesdsl.numerics.logs import log_sum

TOLERANCE = 6e-4  # so that the errors of a model and of its baseline stay below 1e-3 together
_REPLICATES = 12
_STANDARD_ERRORS = 4.0  # in the reported error: Student's t with 11 df exceeds this twice in a thousand
_PROPOSALS = 16
_UNEVEN = 0.15  # the coefficient of variation of the weights, above which another proposal pays
_BLOCK = 2**13


class _Target:
    """The integrand, at nodes given by their indices, shaped (points, g's)."""

    def __init__(self, likelihood: Likelihood, axes: Sequence[Axis]) -> None:
        self.likelihood, self.axes = likelihood, axes
        self.squares, self.steps = np.array([(axis.scale**2, axis.step) for axis in axes]).T
        self._constant = sum(float(axis.log_weight(np.zeros(1, np.intp))[0]) + 0.5 for axis in axes)

    def g(self, index: Ints) -> Floats:
        g: Floats = self.squares * np.exp(self.steps * index)
        return g

    def nearest(self, g: Floats) -> Ints:
        index: Ints = np.rint(np.log(g / self.squares) / self.steps).astype(np.intp)
        return index

    def parts(self, index: Ints) -> tuple[Floats, Floats]:
        """The log of the integrand but for its factor Q^(-df/2), and Q."""
        g = self.g(index)
        log_det, unexplained = self.likelihood.at(g)
        return self._constant - (index @ self.steps + (1 / g) @ self.squares + log_det) / 2, unexplained

    def log_value(self, index: Ints) -> Floats:
        base, unexplained = self.parts(index)
        return base - self.likelihood.df / 2 * np.log(unexplained)


class _Proposal:
    """Given the precision, the g's are independent; tables are shaped (precisions, g's, nodes)."""

    def __init__(self, target: _Target, anchor: Ints, nodes: list[range]) -> None:
        self.nodes, precision = nodes, Precision.of(target.likelihood.df)
        self.low, self.lengths = np.array([(each.start, len(each)) for each in nodes[:-1]]).T
        axis, offset = np.nonzero(np.arange(self.lengths.max()) < self.lengths[:, None])
        scan = np.tile(anchor, (len(axis) + 2, 1))
        scan[np.arange(len(axis)), axis], scan[-1] = self.low[axis] + offset, self.low + self.lengths - 1
        base, unexplained = target.parts(scan)

        shape = (len(anchor), self.lengths.max())
        self.base, self.excess = np.full(shape, -1e300), np.zeros(shape)
        least = unexplained[self.lengths.cumsum() - 1]  # with one g at its largest
        self.base[axis, offset], self.excess[axis, offset] = (
            base[:-2] - base[-2],
            unexplained[:-2] - least[axis],
        )
        # Terms that overlap would each claim the same part of Q, and together more than there is.
        residual = max(unexplained[-2] - (unexplained[-2] - least).sum(), unexplained[-1])

        self.tau = precision.tau(indices(nodes[-1]))
        table = self.base - self.excess * self.tau[:, None, None]
        sums = log_sum(table, axis=2, keepdims=True)
        self.conditional = np.exp(np.maximum(table - sums, -300))
        self.log_weight = precision.log_weight(indices(nodes[-1])) - residual * self.tau
        self.log_weight -= log_sum(self.log_weight + sums.sum(axis=(1, 2)))
        self.chance = np.exp(self.log_weight + sums.sum(axis=(1, 2)))

    @classmethod
    def around(cls, target: _Target, anchor: Ints, first: list[range]) -> "_Proposal":
        def build(nodes: list[range]) -> tuple[_Proposal, list[Floats]]:
            proposal = cls(target, anchor, nodes)
            padded = np.tensordot(proposal.chance, proposal.conditional, 1)
            marginals = [row[:length] for row, length in zip(padded, proposal.lengths, strict=True)]
            return proposal, [*marginals, proposal.chance]

        return widened([*target.axes, Precision.of(target.likelihood.df)], first, build)

    def draw(self, uniform: Floats) -> Ints:
        """Invert the distribution functions: the first column picks the precision."""
        precisions, count, longest = self.conditional.shape
        level = np.searchsorted(self.chance.cumsum()[:-1], uniform[:, 0])
        row = level[:, None] * count + np.arange(count)
        # One search serves every table, once each is lifted above the one before.
        ladder = (
            self.conditional.cumsum(axis=2).reshape(-1, longest) + 2 * np.arange(precisions * count)[:, None]
        )
        offset = np.searchsorted(ladder.ravel(), uniform[:, 1:] + 2 * row) - row * longest
        index: Ints = self.low + np.minimum(offset, self.lengths - 1)
        return index

    def log_chance(self, index: Ints) -> Floats:
        offset = np.clip(index - self.low, 0, self.lengths - 1)
        flat = offset + self.base.shape[1] * np.arange(len(self.low))
        excess = self.excess.take(flat).sum(axis=1)
        logs = self.base.take(flat).sum(axis=1) + log_sum(
            self.log_weight[:, None] - self.tau[:, None] * excess, 0
        )
        return np.where((offset + self.low == index).all(axis=1), logs, -1e300)


class Sampler:
    def __init__(self, likelihood: Likelihood, axes: Sequence[Axis], peak: Peak) -> None:
        self._target = target = _Target(likelihood, axes)
        precision = Precision.of(likelihood.df)
        self._proposals = [
            _Proposal.around(
                target, target.nearest(each.g), [*windows(axes, each), precision_window(precision, each)]
            )
            for each in self._peaks(peak)
        ]
        self._shares = np.full(len(self._proposals), 1 / len(self._proposals))

    def _peaks(self, first: Peak) -> list[Peak]:
        """Overlapping terms make a mode for each that can take up a large effect, with deep valleys between."""
        target, peaks = self._target, [first]
        height = target.log_value(target.nearest(first.g)[None])[0]
        for large in np.flatnonzero(first.g > 100 * np.maximum(target.squares, 0.1)):
            start = np.full(len(first.g), first.g.max())
            start[large] = target.squares[large]
            peak = climb(target.likelihood, target.axes, start)
            new = all(np.abs(np.log(peak.g / other.g)).max() > 2 for other in peaks)
            if new and target.log_value(target.nearest(peak.g)[None])[0] > height - 20:
                peaks.append(peak)
        return peaks

    def _draw(self, uniform: Floats) -> tuple[Ints, Floats, Floats]:
        """Nodes, the log integrand at each, and its log probability under each proposal."""
        edges = self._shares.cumsum()
        source, index = np.searchsorted(edges[:-1], uniform[:, 0]), np.empty(uniform[:, 1:].shape, np.intp)
        for number, proposal in enumerate(self._proposals):
            own = uniform[source == number]
            own[:, 0] = 1 + (own[:, 0] - edges[number]) / self._shares[number]
            index[source == number] = proposal.draw(own)
        chances = np.array([proposal.log_chance(index) for proposal in self._proposals])
        return index, self._target.log_value(index), chances

    def _mixed(self, chances: Floats) -> Floats:
        return log_sum(chances + np.log(self._shares)[:, None], axis=0)

    def _sample(self, size: int, replicates: range) -> tuple[Ints, Floats]:
        """Nodes and their log importance weights."""
        dimensions = len(self._target.axes) + 1
        uniform = np.concatenate([lattice_points(size, dimensions, replicate) for replicate in replicates])
        nodes, weights = [], []
        for start in range(0, len(uniform), _BLOCK):
            index, values, chances = self._draw(uniform[start : start + _BLOCK])
            nodes.append(index)
            weights.append(values - self._mixed(chances))
        return np.concatenate(nodes), np.concatenate(weights)

    def _adapt(self, index: Ints, log_weights: Floats) -> None:
        """Add proposals while the weights are uneven, and fit their shares by expectation-maximisation."""
        while len(self._proposals) < _PROPOSALS:
            weights = np.exp(log_weights - log_sum(log_weights))
            if len(weights) * (weights @ weights) - 1 < _UNEVEN**2 * len(self._proposals):
                return
            anchor = index[weights.argmax()]
            self._proposals.append(_Proposal.around(self._target, anchor, self._proposals[0].nodes))
            chances = np.array([proposal.log_chance(index) for proposal in self._proposals])
            self._shares = np.full(len(chances), 1 / len(chances))
            chances = np.exp(chances - chances.max(axis=0))
            for _ in range(20):
                self._shares *= chances @ (weights / (self._shares @ chances))
            self._shares = 0.8 * self._shares + 0.2 / len(chances)  # a small sample misses the tails
            index, log_weights = self._sample(
                1009, range(_REPLICATES + len(chances), _REPLICATES + len(chances) + 1)
            )

    def integrate(self, tolerance: float = TOLERANCE) -> Integral:
        """Take larger rules until the error is within `tolerance`, or the rules run out."""
        level, adapted = 1, False
        while True:
            index, log_weights = self._sample(SIZES[level], range(_REPLICATES))
            total = float(log_sum(log_weights)) - math.log(len(log_weights))
            estimates = np.exp(log_weights - total).reshape(_REPLICATES, -1).mean(axis=1)
            error = _STANDARD_ERRORS * float(estimates.std(ddof=1)) / math.sqrt(_REPLICATES)
            if error <= tolerance or level == len(SIZES) - 1:
                return Integral(total, error + index.shape[1] * AXIS_ERROR)
            if not adapted:
                self._adapt(index, log_weights)
            adapted = True
            level = min(level + min(3, math.ceil(1.2 * math.log2(error / tolerance))), len(SIZES) - 1)

    def nodes(self, size: int) -> Nodes:
        """A weighted sample of the posterior, of at most `size` distinct points."""
        self._adapt(*self._sample(1009, range(1)))
        index, log_weights = self._sample(max(each for each in SIZES if each <= size), range(1))
        distinct, merged = np.unique(index, axis=0, return_inverse=True)
        weights = np.bincount(merged.ravel(), np.exp(log_weights - log_sum(log_weights)))
        return Nodes(self._target.g(distinct), weights)
