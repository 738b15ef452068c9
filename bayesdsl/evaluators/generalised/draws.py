"""A round's weighted points, and what they say of the integral and of its error.

Points are spread wider than the approximation that they come from, since it errs most in its tails. Their
weights would then be uneven even if it were exact. Those "ideal" weights are a control variate: only the
excess over them is left to chance.
"""

from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised.points import REPLICATES, log_mean
from bayesdsl.numerics.logs import log_sum


class Draws(NamedTuple):
    """The first three parts are by fit. The others are by fit and point, for the points that were kept."""

    positions: Floats
    log_density: Floats  # of the positions, before widening
    log_means: Floats  # shaped (fits, 2, 2): the weights' and ideal weights', over each half of the points
    standard: Floats  # the coefficients, standardised by their fit
    coefficients: Floats
    log_weights: Floats
    log_ideals: Floats

    @property
    def weights(self) -> Floats:
        return _shares(self.log_weights)

    @property
    def excess(self) -> Floats:
        return self.weights - _shares(self.log_ideals)

    @property
    def log_posterior(self) -> Floats:
        """At each fit's position."""
        logs, ideals = log_mean(self.log_means).T
        return np.asarray(self.log_density + logs - ideals)

    def estimates(self, halves: int = 2) -> Floats:
        """The log of each replicate's. Subjects count relative to what they give at the centre."""
        logs, ideals = log_mean(self.log_means[..., :halves]).T
        excess = (_shares(logs) - _shares(ideals)).reshape(REPLICATES, -1).sum(axis=1)
        return np.asarray(log_sum(logs) - log_sum(ideals) + np.log(np.maximum(1 + REPLICATES * excess, 1e-9)))

    @property
    def between(self) -> float:
        """The variance that a fit adds to weights of mean 1. Mirrored neighbours count together."""
        logs, ideals = log_mean(self.log_means).T
        pairs = (_shares(logs) - _shares(ideals)).reshape(-1, 2).sum(axis=1)
        return float(2 * pairs.var() * len(pairs) ** 2)

    @property
    def within(self) -> float:
        """The variance that a mirrored pair of points adds within its fit."""
        weights, ideals = self.weights, np.exp(self.log_ideals - log_sum(self.log_ideals, 1, keepdims=True))
        excess = weights - ideals * weights.sum(axis=1, keepdims=True)
        pairs = excess[:, ::2] + excess[:, 1::2]
        return float(pairs.var(axis=1, ddof=1).mean() * pairs.size**2)


def _shares(logs: Floats) -> Floats:
    return np.exp(logs - log_sum(logs))
