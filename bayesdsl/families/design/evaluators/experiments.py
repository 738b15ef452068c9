"""The studies that can be planned: each one's statistic, its likelihood and its sampling distribution."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.parameter.binomial import Binomial
from bayesdsl.evaluators.parameter.correlation import Correlation
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.likelihood import Likelihood, taken
from bayesdsl.evaluators.parameter.normal_mean import NormalMean
from bayesdsl.evaluators.parameter.t_test import TTest
from bayesdsl.evaluators.parameter.two_proportions import UNIFORM_PROPORTION, TwoProportions
from bayesdsl.families.design.evaluators.distributions import binomial_cdf, correlation_cdf, noncentral_t_cdf
from bayesdsl.numerics.axes import ATANH, IDENTITY, LOGIT, Transform
from bayesdsl.numerics.quadrature import Mark

LARGEST_Z = 13.0  # of Fisher's z: beyond it, a float holds few digits of 1 - |r|


@dataclass(frozen=True)
class Experiment(ABC):
    """Studies of `n` observations (in the first group, if there are two). Fields have one element per row."""

    n: Floats

    axis: ClassVar[Transform] = IDENTITY  # of the likelihood
    least: ClassVar[int] = 1  # the smallest `n` that can be analysed
    discrete: ClassVar[bool] = False

    @abstractmethod
    def likelihood(self, statistic: Floats) -> Likelihood: ...

    @abstractmethod
    def expected(self, effect: Floats) -> Mark:
        """Roughly the statistic's mean and standard deviation."""

    @abstractmethod
    def cdf(self, statistic: Floats, effect: Floats) -> Floats:
        """The distribution function of the statistic, given the true effect."""

    def transition(self, statistic: Floats) -> Mark:
        """The centre and width, on `axis`, of the range of effects over which `cdf` falls from 1 to 0."""
        return self.likelihood(statistic).peak()

    @property
    def ends(self) -> tuple[Floats | float, Floats | float]:
        """The least and the greatest value of the statistic."""
        return -np.inf, np.inf

    @property
    def sizes(self) -> tuple[Floats, ...]:
        """The size of each group."""
        return (self.n,)

    def take(self, rows: Ints) -> Self:
        return type(self)(*(taken(getattr(self, field.name), rows) for field in fields(self)))


@dataclass(frozen=True)
class TwoGroups(Experiment):
    """The second group has `ratio` times as many observations, rounded up."""

    ratio: Floats

    @property
    def sizes(self) -> tuple[Floats, ...]:
        return self.n, np.ceil(self.n * self.ratio * (1 - 1e-14))


@dataclass(frozen=True)
class KnownVariance(Experiment):
    """The statistic is the sample mean, and the effect is the true mean."""

    sigma: Floats

    def likelihood(self, statistic: Floats) -> Likelihood:
        return NormalMean(*self.expected(statistic))

    def expected(self, effect: Floats) -> Mark:
        return Mark(effect, self.sigma / np.sqrt(self.n))

    def cdf(self, statistic: Floats, effect: Floats) -> Floats:
        return special.ndtr((statistic - effect) / self.expected(effect).width)


@dataclass(frozen=True)
class Means(Experiment):
    """One sample or pairs. The statistic is t, and the effect is the standardised one, delta."""

    least: ClassVar[int] = 2

    @property
    def information(self) -> tuple[Floats, Floats]:
        """The effective sample size and the degrees of freedom."""
        sizes = np.array(self.sizes)
        return 1 / (1 / sizes).sum(axis=0), (sizes - 1).sum(axis=0)

    def likelihood(self, statistic: Floats) -> Likelihood:
        return TTest(statistic, *self.information)

    def expected(self, effect: Floats) -> Mark:
        n_eff, df = self.information
        shift = effect * np.sqrt(n_eff)
        return Mark(shift, np.hypot(1, shift / np.sqrt(2 * df)))

    def cdf(self, statistic: Floats, effect: Floats) -> Floats:
        n_eff, df = self.information
        return noncentral_t_cdf(statistic, df, effect * np.sqrt(n_eff))


@dataclass(frozen=True)
class TwoMeans(TwoGroups, Means):
    """Two samples with one variance."""


@dataclass(frozen=True)
class BivariateNormal(Experiment):
    """Bivariate normal pairs. The statistic is Fisher's z = atanh(r), and the effect is rho."""

    axis: ClassVar[Transform] = ATANH
    least: ClassVar[int] = 3

    def likelihood(self, statistic: Floats) -> Likelihood:
        return Correlation(np.tanh(statistic), self.n)

    def expected(self, effect: Floats) -> Mark:
        return Mark(np.clip(np.arctanh(effect), *self.ends), 1 / np.sqrt(self.n - 2))

    def cdf(self, statistic: Floats, effect: Floats) -> Floats:
        return correlation_cdf(statistic, self.n, np.tanh(self.expected(effect).centre))

    @property
    def ends(self) -> tuple[float, float]:
        return -LARGEST_Z, LARGEST_Z


@dataclass(frozen=True)
class Trials(Experiment):
    """The statistic is the number of successes, and the effect is the true proportion."""

    axis: ClassVar[Transform] = LOGIT
    discrete: ClassVar[bool] = True

    def chance(self, effect: Floats) -> Floats:
        """The probability of a success (in the first group), given the true effect."""
        return effect

    def likelihood(self, statistic: Floats) -> Likelihood:
        return Binomial(statistic, self.n)

    def expected(self, effect: Floats) -> Mark:
        p = self.chance(effect)
        return Mark(self.n * p, np.sqrt(self.n * p * (1 - p) + 0.25))

    def cdf(self, statistic: Floats, effect: Floats) -> Floats:
        return binomial_cdf(np.floor(statistic), self.n, self.chance(effect))

    @property
    def ends(self) -> tuple[float, Floats]:
        return 0.0, self.n


@dataclass(frozen=True)
class TwoTrials(TwoGroups, Trials):
    """The effect is the log odds ratio against `baseline`, the second group's true proportion.

    `likelihood` takes both groups' successes, stacked; the other methods are about the first group's.
    """

    baseline: Floats
    intercept: Prior = UNIFORM_PROPORTION  # the test's prior on the mean log odds

    axis: ClassVar[Transform] = IDENTITY

    def chance(self, effect: Floats) -> Floats:
        return LOGIT.value(LOGIT.position(self.baseline) + effect)

    def likelihood(self, statistic: Floats) -> Likelihood:
        n1, n2 = self.sizes
        return TwoProportions(statistic[0], n1, statistic[1], n2, self.intercept)

    def transition(self, statistic: Floats) -> Mark:
        centre, width = Binomial(statistic, self.n).peak()
        return Mark(centre - LOGIT.position(self.baseline), width)
