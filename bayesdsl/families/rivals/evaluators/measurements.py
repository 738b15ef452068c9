"""Distributions of measurements, each under its reference prior.

That is flat in a location, in the log of a scale and in the log of the Weibull shape; for the gamma
shape a it is sqrt(trigamma(a) - 1 / a). Densities are per `Samples.unit`, which all rivals share.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.families.rivals.evaluators.rival import Rival, WithShape
from bayesdsl.families.rivals.evaluators.sample import Frequencies, Samples
from bayesdsl.numerics.stirling import gamma_excess, log1p_gap


def _normal_marginal(sd: Floats, n_eff: Floats) -> Floats:
    half = (n_eff - 1) / 2
    return np.asarray(
        gamma_excess(half)
        - half * (1 + np.log(2 * np.pi * sd**2) - np.log1p(-1 / n_eff))
        - np.log(4 * n_eff) / 2
    )


def _normal_quantiles(mean: Floats, sd: Floats, n: Floats, p: Floats) -> tuple[Floats, Floats]:
    """Posterior quantiles of a normal mean and SD. `sd` is the maximum likelihood estimate."""
    means = mean + sd * (special.stdtrit(n - 1, p) / np.sqrt(n - 1))
    return means, sd * np.sqrt(n / special.chdtri(n - 1, p))


class Normal(Rival):
    def check(self) -> None:
        self.samples.require_spread("normal")

    def log_marginal(self, n_eff: Floats) -> tuple[Floats, Floats]:
        return _normal_marginal(self.samples.spread, n_eff), np.zeros_like(n_eff)

    def fit(self) -> Columns:
        return {"mean": self.samples.mean, "sd": self.samples.spread * self.samples.unit}

    def quantiles(self, p: Floats) -> Columns:
        fit = self.fit()
        mean, sd = _normal_quantiles(fit["mean"], fit["sd"], self.samples.n, p)
        return {"mean": mean, "sd": sd}

    def cdf(self, x: Floats) -> Floats:
        return special.ndtr((x - self.samples.mean) / self.samples.unit / self.samples.spread)


class Exponential(Rival):
    def check(self) -> None:
        if not self.samples.most.all():
            raise SpecError(
                "every value is 0, which no exponential distribution fits",
                row=int(self.samples.most.argmin()),
            )

    def log_marginal(self, n_eff: Floats) -> tuple[Floats, Floats]:
        log_mean = np.log(self.samples.mean / self.samples.unit)
        return gamma_excess(n_eff) - n_eff * (1 + log_mean), np.zeros_like(n_eff)

    def fit(self) -> Columns:
        return {"rate": 1 / self.samples.mean}

    def quantiles(self, p: Floats) -> Columns:
        """The rate times the sum is gamma(n)."""
        return {"rate": special.gammaincinv(self.samples.n, p) / self.samples.n / self.samples.mean}

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(-np.expm1(-x / self.samples.mean))


class _Logged(Rival):
    """A distribution of positive values, fitted through ln(x / mean) to keep small differences."""

    def __init__(self, samples: Samples) -> None:
        super().__init__(samples)
        mean = samples.mean[samples.group]
        self.relative = (samples.values - mean) / mean
        self.near = self.relative > -0.5
        self.logs = np.where(
            self.near, np.log1p(np.maximum(self.relative, -0.5)), np.log(samples.values) - np.log(mean)
        )
        self.log_centre = samples.average(self.logs)
        self.log_sd = np.sqrt(samples.variance(self.logs))
        self.log_jacobian = -self.log_centre - np.log(samples.mean / samples.unit)

    def check(self) -> None:
        self.samples.require_spread(type(self).__name__.lower())


class Lognormal(_Logged):
    def log_marginal(self, n_eff: Floats) -> tuple[Floats, Floats]:
        return _normal_marginal(self.log_sd, n_eff) + n_eff * self.log_jacobian, np.zeros_like(n_eff)

    def fit(self) -> Columns:
        return {"meanlog": np.log(self.samples.mean) + self.log_centre, "sdlog": self.log_sd}

    def quantiles(self, p: Floats) -> Columns:
        meanlog, sdlog = _normal_quantiles(self.fit()["meanlog"], self.log_sd, self.samples.n, p)
        return {"meanlog": meanlog, "sdlog": sdlog}

    def cdf(self, x: Floats) -> Floats:
        return special.ndtr((np.log(x / self.samples.mean) - self.log_centre) / self.log_sd)


class Gamma(_Logged, WithShape):
    @cached_property
    def _gap(self) -> Floats:
        """ln(arithmetic mean / geometric mean), the sufficient statistic for the shape."""
        gaps = np.where(self.near, log1p_gap(np.maximum(self.relative, -0.5)), self.relative - self.logs)
        return self.samples.average(gaps) - log1p_gap(self.samples.average(self.relative))

    def log_marginal(self, n_eff: Floats) -> tuple[Floats, Floats]:
        value, error = self.over_shape(n_eff)
        return value + n_eff * self.log_jacobian, error

    def profile(self, rows: Ints, shape: Floats) -> Floats:
        return np.asarray(-gamma_excess(shape) - shape * self._gap[rows])

    def log_remainder(self, rows: Ints, shape: Floats, n_eff: Floats) -> Floats:
        small, inverse = np.minimum(shape, 100), 1 / np.maximum(shape, 100)
        series = 1 / 2 + inverse * (1 / 6 - inverse**2 * (1 / 30 - inverse**2 / 42))
        information = np.where(shape < 100, small**2 * special.zeta(2, small) - small, series)
        return np.asarray(gamma_excess(n_eff * shape) + np.log(information) / 2)

    def guess(self) -> tuple[Floats, float]:
        """The best shape lies between 1 / (2 gap) and 1 / gap."""
        return np.log(0.7 / self._gap), 0.5

    def fit(self) -> Columns:
        return {"shape": self.shape, "rate": self.shape / self.samples.mean}

    def quantiles(self, p: Floats) -> Columns:
        """Given the shape a, the rate times the sum is gamma(n a)."""
        n = self.samples.n

        def given(shape: Floats) -> Callable[[Floats], Floats]:
            return lambda log_ratio: special.gammainc(n * shape, n * self.shape * np.exp(log_ratio))

        # A large shape all but fixes the rate, so the rule must resolve a step.
        nodes = int(min(200 * np.sqrt(1 + self.shape[0]), 10_000))
        ratio = self.ratio_quantiles(p, given, np.sqrt((2 + 1 / self.shape) / n), nodes)
        return {"shape": self.shape_quantiles(p), "rate": ratio * self.fit()["rate"]}

    def cdf(self, x: Floats) -> Floats:
        return special.gammainc(self.shape, x / self.samples.mean * self.shape)


class Weibull(_Logged, WithShape):
    @cached_property
    def _highest(self) -> Floats:
        return np.asarray(np.maximum.reduceat(self.logs, self.samples.starts))

    def _log_moment(self, rows: Ints, shape: Floats) -> Floats:
        """ln of the mean of (x / the largest x)^shape."""
        below = self._below
        return np.log(
            below.average_at(rows, shape, lambda at, k: np.exp(np.maximum(k * below.values[at], -600)))
        )

    @cached_property
    def _below(self) -> Frequencies:
        return self.samples.condensed(self.logs - self._highest[self.samples.group])

    def log_marginal(self, n_eff: Floats) -> tuple[Floats, Floats]:
        value, error = self.over_shape(n_eff)
        return value + n_eff * (self.log_jacobian - 1) + gamma_excess(n_eff), error

    def profile(self, rows: Ints, shape: Floats) -> Floats:
        tilt = shape * (self.log_centre - self._highest)[rows]
        return np.asarray(np.log(shape) + tilt - self._log_moment(rows, shape))

    def log_remainder(self, rows: Ints, shape: Floats, n_eff: Floats) -> Floats:
        return -np.log(shape)

    def guess(self) -> tuple[Floats, float]:
        """ln x has a Gumbel distribution, with sd pi / (shape sqrt(6))."""
        return np.log(np.pi / np.sqrt(6) / self.log_sd), 20.0

    def fit(self) -> Columns:
        return {"shape": self.shape, "scale": self.samples.most * np.exp(self._log_scale)}

    def quantiles(self, p: Floats) -> Columns:
        """Given the shape k, the sum of (x / scale)^k is gamma(n)."""
        n = self.samples.n

        def given(shape: Floats) -> Callable[[Floats], Floats]:
            at_estimate = self._log_moment(np.zeros(1, np.intp), shape) - shape * self._log_scale
            return lambda log_ratio: special.gammaincc(n, n * np.exp(at_estimate - shape * log_ratio))

        ratio = self.ratio_quantiles(p, given, 1 / (self.shape * np.sqrt(n)))
        return {"shape": self.shape_quantiles(p), "scale": ratio * self.fit()["scale"]}

    @cached_property
    def _log_scale(self) -> Floats:
        """ln of the fitted scale over the largest x."""
        return np.asarray(self._log_moment(np.arange(len(self.shape)), self.shape[None])[0] / self.shape)

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(-np.expm1(-((x / self.fit()["scale"]) ** self.shape)))
