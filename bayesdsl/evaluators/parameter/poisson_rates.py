"""One Poisson rate, and the ratio of two."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats
from bayesdsl.evaluators.parameter.binomial import Binomial
from bayesdsl.evaluators.parameter.classical import Counts, exact_columns
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.numerics.axes import LOG, Transform
from bayesdsl.numerics.quadrature import Mark
from bayesdsl.numerics.stirling import deviance, gamma_excess


def rate_prior(null: Floats) -> Prior:
    """After Jeffreys's (1961) prior for comparing two Poisson counts: x / (x + null) is uniform.

    x is the rate or the ratio. The prior's median is the null value, and it knows no unit of exposure.
    """
    return Prior("logistic", (np.log(null), np.ones_like(null)), "log")


def _at_least(count: Floats, mean: Floats) -> Floats:
    """A Poisson's upper tail, as the limit of a binomial's.

    SciPy's `gammainc` cuts its series short past 4.5 standard deviations: by 3% at a mean of 1e7.
    """
    trials = 1e16 * count
    return np.asarray(special.betainc(count, trials, 1 / (1 + trials / mean)))


@dataclass(frozen=True)
class OneRate(Likelihood):
    """count ~ Poisson(lambda exposure)."""

    count: Floats
    exposure: Floats

    axis: ClassVar[Transform] = LOG

    @property
    def estimate(self) -> Floats:
        return self.count / self.exposure

    def log_likelihood(self, position: Floats) -> Floats:
        near = np.maximum(self.count, 0.5)
        distance = position - np.log(near / self.exposure)
        return np.asarray(self.count * np.minimum(distance, 1e3) - near * np.expm1(distance))

    def peak(self) -> Mark:
        return Mark(np.log((self.count + 0.5) / self.exposure), 1 / np.sqrt(self.count + 0.5))

    def classical(self, null: Floats, side: int) -> Columns:
        """The exact test, as R's poisson.test."""
        mean = null * self.exposure
        counts = Counts(
            mean,
            np.ceil(np.exp(1) * mean),
            lambda k: -deviance(k, mean) - gamma_excess(k, 1),
            lambda k: special.gammaincc(k + 1, mean),
            lambda k: _at_least(k, mean),
        )
        return exact_columns(self.count, counts, side)


@dataclass(frozen=True)
class TwoRates(Likelihood):
    """The ratio lambda1 / lambda2. Given the total, count1 is binomial with odds ratio exposure1 / exposure2.

    Integrating the overall rate out under the prior 1 / lambda gives the same likelihood.
    """

    count1: Floats
    exposure1: Floats
    count2: Floats
    exposure2: Floats

    axis: ClassVar[Transform] = LOG

    @property
    def estimate(self) -> Floats:
        """NaN when the second count is 0."""
        return (
            self.count1 / np.where(self.count2 > 0, self.count2, np.nan) * (self.exposure2 / self.exposure1)
        )

    @property
    def _split(self) -> Binomial:
        return Binomial(self.count1, self.count1 + self.count2)

    @property
    def _offset(self) -> Floats:
        return np.log(self.exposure1 / self.exposure2)

    def log_likelihood(self, position: Floats) -> Floats:
        return self._split.log_likelihood(position + self._offset)

    def peak(self) -> Mark:
        centre, width = self._split.peak()
        return Mark(centre - self._offset, width)

    def classical(self, null: Floats, side: int) -> Columns:
        """The exact conditional test, as R's poisson.test."""
        first = null * self.exposure1
        return self._split.classical(first / (first + self.exposure2), side)
