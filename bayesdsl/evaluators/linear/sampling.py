"""The sum over the nodes of many g's, by quasi-Monte Carlo importance sampling with fixed shifts.

There is one proposal for each mode. Where they fit poorly, more are added at the points that they underrate most
(Raftery and Bao 2010).
"""

import math
from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.lattice import AXIS_ERROR, Axis, Integral, Likelihood, Nodes, Peak, climb
from bayesdsl.evaluators.linear.proposal import Proposal, Target
from bayesdsl.numerics.lattice_rules import SIZES, lattice_points
from bayesdsl.numerics.logs import log_sum

_REPLICATES, _MOST_REPLICATES = 12, 96
_STANDARD_ERRORS = 4.0  # in the reported error: Student's t with 11 df exceeds this twice in a thousand
_PROPOSALS = 16
_UNEVEN = 0.4  # the coefficient of variation of the weights, above which another proposal pays
_PILOT = 4001
_BLOCK = 2**13


class Sampler:
    def __init__(self, likelihood: Likelihood, axes: Sequence[Axis], peak: Peak) -> None:
        self._target = Target(likelihood, axes)
        self._proposals = [Proposal.about(self._target, each) for each in self._peaks(peak)]
        masses = np.array([proposal.log_mass for proposal in self._proposals])
        self._share(np.exp(masses - log_sum(masses)))

    def _share(self, shares: Floats) -> None:
        self._shares = 0.9 * shares + 0.1 / len(
            shares
        )  # estimates miss the tails, so none may get too little

    def _peaks(self, first: Peak) -> list[Peak]:
        """Overlapping terms make a mode for each that can take up a large effect, with deep valleys between."""
        target, peaks = self._target, [first]

        def height(peak: Peak) -> float:
            log_det, unexplained = target.likelihood.at(peak.g[None])
            return float(
                target.log_priors(peak.g).sum()
                - (log_det[0] + target.likelihood.df * np.log(unexplained[0])) / 2
            )

        for large in np.flatnonzero(first.g > 100 * np.maximum(target.squares, 0.1)):
            start = np.full(len(first.g), first.g.max())
            start[large] = target.squares[large]
            peak = climb(target.likelihood, target.axes, start)
            new = all(np.abs(np.log(peak.g / other.g)).max() > 2 for other in peaks)
            if new and height(peak) > height(first) - 20:
                peaks.append(peak)
        return peaks

    def _log_chances(self, points: Ints) -> Floats:
        return np.array([proposal.log_chance(points) for proposal in self._proposals])

    def _sample(self, size: int, replicates: range) -> tuple[Ints, Floats]:
        """About `size` points for each replicate, and their log weights, which sum to its estimate.

        Each proposal gets a whole rule of its own. Sharing out one rule would make its count a matter of
        chance, with a spread too lopsided for a few replicates to show.
        """
        sizes = [min(SIZES, key=lambda each: abs(math.log(each / size / share))) for share in self._shares]
        dimensions, drawn = len(self._target.axes) + 1, []
        for number, (proposal, count) in enumerate(zip(self._proposals, sizes, strict=True)):
            rules = [lattice_points(count, dimensions, 1000 * number + each) for each in replicates]
            drawn.append(proposal.draw(np.vstack(rules)).reshape(len(rules), count, dimensions))
        points = np.hstack(drawn).reshape(-1, dimensions)
        log_weights = [
            self._target.log_value(block) - log_sum(self._log_chances(block) + np.log(sizes)[:, None], axis=0)
            for block in np.split(points, range(_BLOCK, len(points), _BLOCK))
        ]
        return points, np.concatenate(log_weights)

    def _estimates(self, size: int, replicates: range) -> Floats:
        step = max(1, _BLOCK // size)
        batches = (replicates[start : start + step] for start in range(0, len(replicates), step))
        return np.concatenate(
            [log_sum(self._sample(size, each)[1].reshape(len(each), -1), axis=1) for each in batches]
        )

    def _adapt(self) -> None:
        """Add proposals while the weights are uneven, and fit their shares by expectation-maximisation."""
        while len(self._proposals) < _PROPOSALS:
            fresh = _MOST_REPLICATES + len(self._proposals)
            points, log_weights = self._sample(_PILOT, range(fresh, fresh + 1))
            weights = np.exp(log_weights - log_sum(log_weights))
            if len(weights) * (weights @ weights) - 1 < _UNEVEN**2:
                return
            self._proposals.append(self._proposals[0].moved(points[weights.argmax()]))
            chances = self._log_chances(points)
            chances, shares = np.exp(chances - chances.max(axis=0)), np.full(len(chances), 1 / len(chances))
            for _ in range(20):
                shares *= chances @ (weights / (shares @ chances))
            self._share(shares)

    def integrate(self, tolerance: float) -> Integral:
        """Take larger rules, and then more copies of the largest, until the error is within `tolerance`."""
        level, adapted = 1, False
        estimates = self._estimates(SIZES[level], range(_REPLICATES))
        while True:
            total = float(log_sum(estimates)) - math.log(len(estimates))
            error = (
                _STANDARD_ERRORS * float(np.exp(estimates - total).std(ddof=1)) / math.sqrt(len(estimates))
            )
            if error <= tolerance or len(estimates) >= _MOST_REPLICATES:
                return Integral(total, error + (len(self._target.axes) + 1) * AXIS_ERROR)
            if level == len(SIZES) - 1:
                more = range(len(estimates), len(estimates) + _REPLICATES)
                estimates = np.append(estimates, self._estimates(SIZES[level], more))
                continue
            if not adapted and SIZES[level] * error / tolerance > _PILOT:  # a long run is ahead
                self._adapt()
                adapted = True
            level = min(level + min(3, math.ceil(math.log2(error / tolerance))), len(SIZES) - 1)
            estimates = self._estimates(SIZES[level], range(_REPLICATES))

    def nodes(self, size: int) -> Nodes:
        """A weighted sample of the posterior, from about `size` points."""
        if size >= _PILOT:
            self._adapt()
        points, log_weights = self._sample(size, range(1))
        distinct, merged = np.unique(points[:, :-1], axis=0, return_inverse=True)
        weights = np.bincount(merged.ravel(), np.exp(log_weights - log_sum(log_weights)))
        return Nodes(self._target.g(distinct), weights)
