"""A mixture of proposals that covers the posterior of the g's.

Where terms overlap, either can take up an effect: a random slope can stand in for its fixed effect. The
posterior then has an arm for each choice, which no one table covers, so each arm gets a proposal of its own.
"""

import math
from itertools import count

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.lattice import Peak
from bayesdsl.evaluators.linear.modes import climb, height
from bayesdsl.evaluators.linear.proposal import NEVER, Proposal
from bayesdsl.evaluators.linear.surrogate import Surrogate, Target
from bayesdsl.numerics.lattice_rules import SIZES, lattice_points
from bayesdsl.numerics.logs import log_sum

BLOCK = 2**13  # points weighed at once
_ARMS, _ATTEMPTS = 24, 100  # at most: arms kept, and arms looked at
_LOG_SLIGHT = math.log(1e-5)  # a share of the integral that needs no proposal
_DUE = math.log(1.3)  # a mode that is underrated by less needs no arm
_ADDED = 12  # proposals, at most, where the weights are still uneven
_UNEVEN = 0.4  # the coefficient of variation of such weights
_PILOT = 8101
_SHIFTS = 1000  # set aside for each proposal: the first half for estimates, the rest for pilot runs


class Mixture:
    def __init__(self, target: Target, peak: Peak) -> None:
        self._target, self._pilots = target, count(_SHIFTS // 2)
        free = np.zeros(len(peak.g), bool)
        self._main = Surrogate.about(target, peak, free)
        self._proposals, self._shares = [self._main.proposal], np.ones(1)
        self._log_masses = [self._main.log_mass]
        self.overlaps = bool(self._overlapping(peak, free).any())
        if self.overlaps:
            self._add_arms(peak, free)
            self._add_tails()
            # Small parts are the worst fitted, so they get more than their mass.
            self._share(np.exp((np.array(self._log_masses) - max(self._log_masses)) * 0.7))

    def _overlapping(self, peak: Peak, held: Bools) -> Bools:
        """The terms whose g matters much less to det(V) once all the others that are free are large."""
        others = np.array([peak.g, np.where(held, peak.g, 100 * peak.g.max())])[:, None, None]
        points = np.where(np.eye(len(held), dtype=bool), np.array([peak.g, peak.g / 20])[:, None], others)
        log_det = self._target.likelihood.at(points.reshape(-1, len(held)))[0].reshape(2, 2, -1)
        as_it_is, crowded = log_det[:, 0] - log_det[:, 1]
        overlapping: Bools = ~held & (as_it_is - crowded > np.minimum(as_it_is, 3) / 2)
        return overlapping

    def _add_arms(self, first: Peak, free: Bools) -> None:
        """Hold each large, overlapping g at its prior mode and see where the others go; then hold more."""
        target, waiting, seen = self._target, [(self._main, first, free)], set[bytes]()
        least = height(target.likelihood, target.axes, first.g) + _LOG_SLIGHT - 5
        for parent, start, before in waiting:
            choices = parent.kept_large() & self._overlapping(start, before)
            for held in np.eye(len(free), dtype=bool)[choices] | before:
                if held.tobytes() in seen or len(seen) >= _ATTEMPTS or len(waiting) >= _ARMS:
                    continue
                seen.add(held.tobytes())
                peak = climb(
                    target.likelihood, target.axes, np.where(held, target.squares, start.g.max()), held=held
                )
                if height(target.likelihood, target.axes, peak.g) > least and self._underrated(peak):
                    arm = Surrogate.about(target, peak, held)
                    if self._add_if_needed(arm.proposal, 257) is not None:
                        waiting.append((arm, peak, held))

    def _underrated(self, peak: Peak) -> bool:
        """Whether the proposals so far give this mode clearly less than its due."""
        point = self._target.nearest(peak)[None]
        return bool(self._target.log_value(point)[0] > self._covered(point)[0] + _DUE)

    def _covered(self, points: Ints) -> Floats:
        return log_sum(self._log_chances(points) + np.array(self._log_masses)[:, None], axis=0)

    def _add_tails(self) -> None:
        """Search the tails of each proposal, and follow any mass that is found far out in them."""
        waiting, most = list(self._proposals), len(self._proposals) + _ADDED
        for proposal in waiting:
            if len(self._proposals) >= most:
                return
            worst = self._add_if_needed(proposal.flattened(), 1009)
            if worst is not None and self._add_if_needed(self._main.through(worst), 257, 10) is not None:
                waiting.append(self._proposals[-1])

    def _add_if_needed(self, proposal: Proposal, size: int, factor: float = 3) -> Ints | None:
        """Add it if it finds mass that is underrated by this factor, and give the point with most."""
        points = proposal.draw(lattice_points(size, len(self._target.axes) + 1, next(self._pilots)))
        values = self._target.log_value(points)
        covered = self._covered(points)
        missed = np.where(values > covered + math.log(factor), values - proposal.log_chance(points), NEVER)
        log_mass = float(log_sum(missed)) - math.log(size)
        if log_mass < max(self._log_masses) + _LOG_SLIGHT:
            return None
        self._proposals.append(proposal)
        self._log_masses.append(log_mass)
        worst: Ints = points[missed.argmax()]
        return worst

    def _share(self, shares: Floats) -> None:
        self._shares = 0.9 * shares / shares.sum() + 0.1 / len(shares)

    def _log_chances(self, points: Ints) -> Floats:
        return np.array([proposal.log_chance(points) for proposal in self._proposals])

    def sample(self, size: int, replicates: range) -> tuple[Ints, Floats]:
        """About `size` points for each replicate, and their log weights, which sum to its estimate.

        Each proposal gets a whole rule of its own. Sharing out one rule would make its count a matter of
        chance, with a spread too lopsided for a few replicates to show.
        """
        sizes = [min(SIZES, key=lambda each: abs(math.log(each / size / share))) for share in self._shares]
        dimensions, drawn = len(self._target.axes) + 1, []
        for number, (proposal, length) in enumerate(zip(self._proposals, sizes, strict=True)):
            rules = [lattice_points(length, dimensions, _SHIFTS * number + each) for each in replicates]
            drawn.append(proposal.draw(np.vstack(rules)).reshape(len(rules), length, dimensions))
        points = np.hstack(drawn).reshape(-1, dimensions)
        log_weights = [
            self._target.log_value(block) - log_sum(self._log_chances(block) + np.log(sizes)[:, None], axis=0)
            for block in np.split(points, range(BLOCK, len(points), BLOCK))
        ]
        return points, np.concatenate(log_weights)

    def _pilot(self, size: int) -> tuple[Ints, Floats]:
        replicate = next(self._pilots)
        points, log_weights = self.sample(size, range(replicate, replicate + 1))
        return points, np.exp(log_weights - log_sum(log_weights))

    def improve(self) -> None:
        """Add proposals where the weights are largest (Raftery and Bao 2010), then fit all by EM."""
        for _ in range(_ADDED):
            points, weights = self._pilot(_PILOT)
            if len(weights) * (weights @ weights) - 1 < _UNEVEN**2:
                break
            self._proposals.append(self._main.through(points[weights.argmax()]))
            self._shares = np.append(self._shares, 0.2)
            self._share(self._owned(points, weights).sum(axis=1))
        self._add_flattened(self._main.proposal)
        for _ in range(4):
            points, weights = self._pilot(2 * _PILOT)
            owned = self._owned(points, weights)
            self._proposals = [
                each.matched(points, own) for each, own in zip(self._proposals, owned, strict=True)
            ]
            self._share(owned.sum(axis=1))
        self._add_flattened(self._proposals[0])  # a fit to a sample has lighter tails than its source

    def _add_flattened(self, proposal: Proposal) -> None:
        self._proposals.append(proposal.flattened())
        self._share(np.append(self._shares, 0.1))

    def _owned(self, points: Ints, weights: Floats) -> Floats:
        """Each point's weight, divided among the proposals that could have drawn it."""
        logs = self._log_chances(points) + np.log(self._shares)[:, None]
        owned: Floats = np.exp(np.maximum(logs - log_sum(logs, axis=0), -300)) * weights
        return owned
