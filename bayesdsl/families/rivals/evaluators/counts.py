"""Distributions of counts. All are negative binomial: the geometric has size 1, the Poisson size infinity.

The prior on the mean is the root of its Fisher information, (mean (1 + mean / size))^(-1/2), and for an
unknown size, 1 / (1 + size) is uniform. Likelihoods are written as deviances, to keep their digits.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.families.rivals.evaluators.rival import Rival, WithShape
from bayesdsl.numerics.stirling import deviance, gamma_excess


def _log_probability(x: Floats, mean: Floats, size: Floats) -> Floats:
    """The negative binomial log probability, less a term -gamma_excess(x, 1) that all three rivals share."""
    scale, gap = (x + size) / (mean + size), size * (mean - x) / (mean + size)
    fit = deviance(x, mean * scale, gap) + deviance(size, size * scale, -gap)
    return gamma_excess(x + size) - gamma_excess(size) - fit


def _over_mean(mean: Floats, size: Floats, n_eff: Floats) -> Floats:
    """ln of the likelihood integrated over the mean, less the log likelihood at the sample mean."""
    beta = (
        gamma_excess(n_eff * size)
        + gamma_excess(n_eff * mean, 0.5)
        - gamma_excess(n_eff * (size + mean), 0.5)
    )
    return np.asarray(np.log(size) / 2 + beta)


def _cdf(x: Floats, mean: Floats, size: Floats) -> Floats:
    return np.where(x < 0, 0, special.betaincc(np.floor(x) + 1, size, mean / (mean + size)))


def _log_f_cdf(x: Floats, a: Floats, b: Floats) -> Floats:
    """The distribution function of ln F, for F on 2a and 2b degrees of freedom; normal if both are huge."""
    normal = np.minimum(a, b) > 1e6
    odds = np.where(normal, 0, a / b * np.exp(x))
    # The smaller of B and 1 - B keeps its digits.
    exact = np.where(
        odds < 1, special.betainc(a, b, odds / (1 + odds)), special.betaincc(b, a, 1 / (1 + odds))
    )
    return np.where(normal, special.ndtr(x / np.sqrt(1 / a + 1 / b)), exact)


class Poisson(Rival):
    def log_marginal(self, n_eff: Floats) -> tuple[Floats, Floats]:
        samples = self.samples
        fit = samples.average(deviance(samples.values, samples.mean[samples.group]))
        return gamma_excess(n_eff * samples.mean, 0.5) - np.log(n_eff) / 2 - n_eff * fit, np.zeros_like(n_eff)

    def fit(self) -> Columns:
        return {"lambda": self.samples.mean}

    def quantiles(self, p: Floats) -> Columns:
        """n lambda is gamma(sum + 1/2)."""
        n = self.samples.n
        return {"lambda": special.gammaincinv(n * self.samples.mean + 0.5, p) / n}

    def cdf(self, x: Floats) -> Floats:
        return np.where(x < 0, 0, special.gammaincc(np.floor(x) + 1, self.samples.mean))


class Geometric(Rival):
    """The number of failures before the first success."""

    def log_marginal(self, n_eff: Floats) -> tuple[Floats, Floats]:
        samples, size = self.samples, np.ones(1)
        fit = samples.average(_log_probability(samples.values, samples.mean[samples.group], size))
        return n_eff * fit + _over_mean(samples.mean, size, n_eff), np.zeros_like(n_eff)

    def fit(self) -> Columns:
        return {"prob": 1 / (1 + self.samples.mean)}

    def quantiles(self, p: Floats) -> Columns:
        """prob is beta(n, sum + 1/2)."""
        n = self.samples.n
        return {"prob": special.betaincinv(n, n * self.samples.mean + 0.5, p)}

    def cdf(self, x: Floats) -> Floats:
        return _cdf(x, self.samples.mean, np.ones(1))


class NegativeBinomial(WithShape):
    def log_marginal(self, n_eff: Floats) -> tuple[Floats, Floats]:
        return self.over_shape(n_eff)

    def profile(self, rows: Ints, shape: Floats) -> Floats:
        samples = self.samples
        return samples.average_at(
            rows,
            shape,
            lambda at, size: _log_probability(samples.values[at], samples.mean[samples.group[at]], size),
        )

    def log_remainder(self, rows: Ints, shape: Floats, n_eff: Floats) -> Floats:
        return np.asarray(
            _over_mean(self.samples.mean[rows], shape, n_eff) + np.log(shape / (1 + shape) ** 2)
        )

    def guess(self) -> tuple[Floats, Floats]:
        """The moment estimate of the log size.

        Without overdispersion the likelihood has no maximum to seek.
        """
        mean, excess = self.samples.mean + 1 / self.samples.n, self._excess()
        noise = mean * np.sqrt(2 / self.samples.n)
        return np.log(mean**2 / np.where(excess > 0, excess, noise)), np.where(excess > 0, 45.0, 0)

    def fit(self) -> Columns:
        return {"mu": self.samples.mean, "size": np.where(self._excess() > 0, self.shape, np.nan)}

    def quantiles(self, p: Floats) -> Columns:
        """Given the size r, mu / (mu + r) is beta(sum + 1/2, n r)."""
        n = self.samples.n
        total = n * self.samples.mean + 0.5
        mu = total / n

        def given(size: Floats) -> Callable[[Floats], Floats]:
            return lambda log_ratio: _log_f_cdf(log_ratio, total, n * size)

        width = np.sqrt((1 + np.maximum(self._excess(), 0) / mu) / total)
        return {"mu": mu * self.ratio_quantiles(p, given, width), "size": self.shape_quantiles(p)}

    def cdf(self, x: Floats) -> Floats:
        return _cdf(x, self.samples.mean, self.shape) if self._excess() > 0 else Poisson(self.samples).cdf(x)

    def _excess(self) -> Floats:
        """The overdispersion: the variance less the mean, after allowing for rounding error."""
        return (self.samples.spread * self.samples.unit) ** 2 - self.samples.mean * (1 + 1e-12)
