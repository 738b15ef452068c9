"""One proportion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from bayesdsl.arrays import Columns, Floats
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Region
from bayesdsl.evaluators.parameter.likelihood import FAR, Likelihood
from bayesdsl.numerics.axes import LOGIT, Axis
from bayesdsl.numerics.lazy import special
from bayesdsl.numerics.normalisers import log_beta_peak
from bayesdsl.numerics.quadrature import Mark
from bayesdsl.numerics.special import log_beta_kernel, log_beta_ratio


@dataclass(frozen=True)
class Binomial(Likelihood):
    """successes ~ binomial(n, p)."""

    successes: Floats
    n: Floats
    anchor: Floats | None = None

    axis: ClassVar[Axis] = LOGIT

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
        return {"p_value": binomial_p_value(self.successes, self.n, null, side)}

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


def binomial_p_value(successes: Floats, n: Floats, p: Floats, side: int) -> Floats:
    """The exact test. Two-sided, it adds up the outcomes no more probable than the one seen, as R does."""

    def at_most(k: Floats) -> Floats:
        return np.where(k < 0, 0, np.where(k >= n, 1, special.betaincc(k + 1, n - k, p)))

    def at_least(k: Floats) -> Floats:
        return np.where(k > n, 0, np.where(k <= 0, 1, special.betainc(k, n - k + 1, p)))

    def log_probability(k: Floats) -> Floats:
        """Up to a constant: the beta(k + 1, n - k + 1) density at p is proportional to it."""
        return log_beta_kernel(k + 1, n - k + 1, logit) + log_beta_peak(k + 1, n - k + 1)

    with np.errstate(all="ignore"):
        if side:
            return at_least(successes) if side > 0 else at_most(successes)
        logit, mean = np.clip(LOGIT.position(p), -FAR, FAR), n * p
        few = successes < mean
        seen = log_probability(successes) + 1e-7
        # Bisect the other side of the mean for the first outcome that is as improbable.
        likelier, rarer = np.where(few, np.ceil(mean) - 1, np.floor(mean) + 1), np.where(few, n + 1, -1)
        while (unsettled := np.abs(rarer - likelier) > 1).any():
            middle = np.floor((likelier + rarer) / 2)
            rare = log_probability(middle) <= seen
            rarer = np.where(unsettled & rare, middle, rarer)
            likelier = np.where(unsettled & ~rare, middle, likelier)
        tails = at_most(np.where(few, successes, rarer)) + at_least(np.where(few, rarer, successes))
        certain = (p == 0) | (p == 1)
        return np.where(successes == mean, 1, np.where(certain, 0, np.minimum(tails, 1)))
