"""One proportion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats
from bayesdsl.evaluators.parameter.classical import Counts, exact_columns
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Region
from bayesdsl.evaluators.parameter.likelihood import FAR, Likelihood
from bayesdsl.numerics.axes import LOGIT, Transform
from bayesdsl.numerics.quadrature import Mark
from bayesdsl.numerics.special import log_beta_kernel, log_beta_ratio
from bayesdsl.numerics.stirling import log_beta_peak


@dataclass(frozen=True)
class Binomial(Likelihood):
    """successes ~ binomial(n, p)."""

    successes: Floats
    n: Floats
    anchor: Floats | None = None

    axis: ClassVar[Transform] = LOGIT

    @property
    def estimate(self) -> Floats:
        return self.successes / self.n

    def log_likelihood(self, position: Floats) -> Floats:
        anchor = self.peak().centre if self.anchor is None else self.anchor
        return log_beta_ratio(self.successes, self.n - self.successes, anchor, position - anchor)

    def anchored(self, hypotheses: Sequence[Hypothesis]) -> Self:
        return replace(self, anchor=self.nearest_allowed(hypotheses))

    def peak(self) -> Mark:
        hits, misses = self.successes + 0.5, self.n - self.successes + 0.5
        return Mark(np.log(hits / misses), np.sqrt(1 / hits + 1 / misses))

    def classical(self, null: Floats, side: int) -> Columns:
        n = self.n

        def at_most(k: Floats) -> Floats:
            return np.where(k >= n, 1, special.betaincc(k + 1, n - k, null))

        def at_least(k: Floats) -> Floats:
            return np.where(k > n, 0, special.betainc(k, n - k + 1, null))

        def log_probability(k: Floats) -> Floats:
            """The beta(k + 1, n - k + 1) density at the null value is proportional to it."""
            logit = np.clip(LOGIT.position(null), -FAR, FAR)
            return log_beta_kernel(k + 1, n - k + 1, logit) + log_beta_peak(k + 1, n - k + 1)

        return exact_columns(self.successes, Counts(n * null, n, log_probability, at_most, at_least), side)

    def shortcut(self, region: Region) -> tuple[Floats, Floats] | None:
        """Under a beta prior: likelihood times prior over posterior, at the posterior's peak.

        The usual ratio of beta functions loses a digit for each digit of n.
        """
        (low, high), prior = region.intervals[0], region.prior
        if prior.name != "beta" or prior.link or not ((low == 0) & (high == 1)).all():
            return None
        a, b = prior.arguments
        hits, misses = a + self.successes, b + (self.n - self.successes)
        mode = np.log(hits / misses)
        log_prior = log_beta_kernel(a, b, mode) + log_beta_peak(a, b)
        return self.log_likelihood(mode) + log_prior - log_beta_peak(hits, misses), np.zeros(1)
