"""Studies whose true effects are normal(mu, tau^2), as likelihoods of mu and tau."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.families.meta.evaluators.common_effect import CommonEffect
from bayesdsl.numerics.quadrature import Mark


class JointLikelihood(Protocol):
    def __call__(self, mu: Floats, tau: Floats) -> tuple[Floats, Floats | float]:
        """The log likelihood, shaped (len(mu), len(tau)), and its error."""


@dataclass(frozen=True)
class Estimates:
    """Each estimate is normal about its study's effect, with a known standard error."""

    y: Floats
    se: Floats

    def __call__(self, mu: Floats, tau: Floats) -> tuple[Floats, float]:
        weights = self.weights(tau)
        total = weights.sum(axis=1)
        mean = weights @ self.y / total
        scatter = (weights * (self.y - mean[:, None]) ** 2 - np.log(weights * self.se**2)).sum(axis=1)
        return -(scatter + total * (mu[:, None] - mean) ** 2) / 2, 0.0

    def estimates(self) -> "Estimates":
        return self

    def weights(self, tau: Floats) -> Floats:
        """The inverse-variance weights, shaped (len(tau), studies)."""
        return 1 / (self.se**2 + tau[:, None] ** 2)

    def pooled(self, tau: float) -> Mark:
        weights = self.weights(np.array([tau]))
        total = weights.sum(axis=1)
        return Mark(weights @ self.y / total, 1 / np.sqrt(total))

    def q(self) -> float:
        """Cochran's Q, the weighted sum of squares about the common effect."""
        return float((((self.y - self.pooled(0).centre) / self.se) ** 2).sum())

    def moment_tau(self) -> float:
        """The method-of-moments estimate of tau (DerSimonian and Laird 1986)."""
        weights, excess = self.se**-2, self.q() - (len(self.y) - 1)
        if len(weights) == 1 or excess <= 0:
            return 0.0
        return float(np.sqrt(excess / (2 * weights[1:] @ np.cumsum(weights)[:-1] / weights.sum())))


@dataclass(frozen=True)
class TStatistics:
    """With s^2 = 1 + n_eff tau^2, each t / s has a noncentral t distribution about mu sqrt(n_eff) / s."""

    t: Floats
    n_eff: Floats
    df: Floats

    def __call__(self, mu: Floats, tau: Floats) -> tuple[Floats, float]:
        spread = 1 + self.n_eff * tau[:, None] ** 2
        t, df = self.t / np.sqrt(spread), np.broadcast_to(self.df, spread.shape)
        central = -((df + 1) * np.log1p(t**2 / df) + np.log(spread)).sum(axis=1) / 2
        return central + CommonEffect(t, self.n_eff / spread, df).log_likelihood(mu[:, None] + 0 * tau), 0.0

    def estimates(self) -> Estimates:
        return Estimates(self.t / np.sqrt(self.n_eff), np.sqrt((1 + self.t**2 / (2 * self.df)) / self.n_eff))
