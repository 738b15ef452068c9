"""Distributions of measurements, each under its reference prior.

That is flat in a location, in the log of a scale and in the log of the Weibull shape; for the gamma
shape a it is sqrt(trigamma(a) - 1 / a). Densities are per `Samples.unit`, which all rivals share.
"""

from functools import cached_property

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.rivals.sample import Rival, Samples, Shaped, Tally
from bayesdsl.numerics.lazy import special
from bayesdsl.numerics.stirling import gamma_excess, log1p_gap


def _normal_marginal(sd: Floats, worth: Floats) -> Floats:
    half = (worth - 1) / 2
    return np.asarray(
        gamma_excess(half)
        - half * (1 + np.log(2 * np.pi * sd**2) - np.log1p(-1 / worth))
        - np.log(4 * worth) / 2
    )


class Normal(Rival):
    def check(self) -> None:
        self.samples.require_spread("normal")

    def log_marginal(self, worth: Floats) -> tuple[Floats, Floats]:
        return _normal_marginal(self.samples.spread, worth), np.zeros_like(worth)

    def fit(self) -> Columns:
        return {"mean": self.samples.mean, "sd": self.samples.spread * self.samples.unit}

    def cdf(self, x: Floats) -> Floats:
        return special.ndtr((x - self.samples.mean) / self.samples.unit / self.samples.spread)


class Exponential(Rival):
    def check(self) -> None:
        if not self.samples.most.all():
            raise SpecError(
                "every value is 0, which no exponential distribution fits",
                row=int(self.samples.most.argmin()),
            )

    def log_marginal(self, worth: Floats) -> tuple[Floats, Floats]:
        log_mean = np.log(self.samples.mean / self.samples.unit)
        return gamma_excess(worth) - worth * (1 + log_mean), np.zeros_like(worth)

    def fit(self) -> Columns:
        return {"rate": 1 / self.samples.mean}

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(-np.expm1(-x / self.samples.mean))


class _Logged(Rival):
    """Works with ln(x / mean), taken so that values close together keep their differences."""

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
    def log_marginal(self, worth: Floats) -> tuple[Floats, Floats]:
        return _normal_marginal(self.log_sd, worth) + worth * self.log_jacobian, np.zeros_like(worth)

    def fit(self) -> Columns:
        return {"meanlog": np.log(self.samples.mean) + self.log_centre, "sdlog": self.log_sd}

    def cdf(self, x: Floats) -> Floats:
        return special.ndtr((np.log(x / self.samples.mean) - self.log_centre) / self.log_sd)


class Gamma(_Logged, Shaped):
    @cached_property
    def _gap(self) -> Floats:
        """ln(arithmetic mean / geometric mean), which is all that the shape sees of the data."""
        gaps = np.where(self.near, log1p_gap(np.maximum(self.relative, -0.5)), self.relative - self.logs)
        return self.samples.average(gaps) - log1p_gap(self.samples.average(self.relative))

    def log_marginal(self, worth: Floats) -> tuple[Floats, Floats]:
        value, error = self.over_shape(worth)
        return value + worth * self.log_jacobian, error

    def profile(self, rows: Ints, shape: Floats) -> Floats:
        return np.asarray(-gamma_excess(shape) - shape * self._gap[rows])

    def log_rest(self, rows: Ints, shape: Floats, worth: Floats) -> Floats:
        small, inverse = np.minimum(shape, 100), 1 / np.maximum(shape, 100)
        series = 1 / 2 + inverse * (1 / 6 - inverse**2 * (1 / 30 - inverse**2 / 42))
        information = np.where(shape < 100, small**2 * special.zeta(2, small) - small, series)
        return np.asarray(gamma_excess(worth * shape) + np.log(information) / 2)

    def guess(self) -> tuple[Floats, float]:
        """The best shape lies between 1 / (2 gap) and 1 / gap."""
        return np.log(0.7 / self._gap), 0.5

    def fit(self) -> Columns:
        return {"shape": self.shape, "rate": self.shape / self.samples.mean}

    def cdf(self, x: Floats) -> Floats:
        return special.gammainc(self.shape, x / self.samples.mean * self.shape)


class Weibull(_Logged, Shaped):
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
    def _below(self) -> Tally:
        return self.samples.condensed(self.logs - self._highest[self.samples.group])

    def log_marginal(self, worth: Floats) -> tuple[Floats, Floats]:
        value, error = self.over_shape(worth)
        return value + worth * (self.log_jacobian - 1) + gamma_excess(worth), error

    def profile(self, rows: Ints, shape: Floats) -> Floats:
        tilt = shape * (self.log_centre - self._highest)[rows]
        return np.asarray(np.log(shape) + tilt - self._log_moment(rows, shape))

    def log_rest(self, rows: Ints, shape: Floats, worth: Floats) -> Floats:
        return -np.log(shape)

    def guess(self) -> tuple[Floats, float]:
        """ln x has a Gumbel distribution, with sd pi / (shape sqrt(6))."""
        return np.log(np.pi / np.sqrt(6) / self.log_sd), 20.0

    def fit(self) -> Columns:
        moment = self._log_moment(np.arange(len(self.shape)), self.shape[None])[0]
        return {"shape": self.shape, "scale": self.samples.most * np.exp(moment / self.shape)}

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(-np.expm1(-((x / self.fit()["scale"]) ** self.shape)))
