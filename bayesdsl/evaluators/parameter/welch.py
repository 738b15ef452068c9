"""The t test with unequal variances, their ratio integrated out (after Maier et al. 2025).

delta is the difference in means over sqrt((var1 + var2) / 2). Given the variance ratio this is an
ordinary t test, so the likelihood is a mixture of those over the ratio's posterior. The ratio has
the prior of the variance test: the first group's share of var1 + var2 is beta(1/2, 1/2).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.evaluators.parameter.blocks import narrowed
from bayesdsl.evaluators.parameter.classical import t_columns, z_columns
from bayesdsl.evaluators.parameter.hypotheses import Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.t_test import TTest
from bayesdsl.evaluators.parameter.variances import TwoVariances
from bayesdsl.numerics.quadrature import Mark, integrate
from bayesdsl.numerics.special import log_cosh
from bayesdsl.numerics.trapezoid import Trapezoid, stretched

_RULE = Trapezoid(*stretched(0.36, 30, 4))  # out to 30 standard errors
_CHUNK = 512  # rows at a time, so that temporaries stay in the cache
_SETTLED = 1e-12  # below what is needed, because a faint second peak makes the rule underrate its error

_Conditional: TypeAlias = Callable[[Ints, TTest], Floats]
"""For some integrals, and their t tests shaped (nodes, rows): log likelihood ratios against delta = 0."""


@dataclass(frozen=True)
class Welch(Likelihood):
    """`difference` is the first mean minus the second. The sds are positive, the samples at least 2."""

    difference: Floats
    sd1: Floats
    n1: Floats
    sd2: Floats
    n2: Floats

    @property
    def estimate(self) -> Floats:
        return np.asarray(self.difference / np.hypot(self.sd1, self.sd2) * np.sqrt(2))

    def log_likelihood(self, position: Floats) -> Floats:
        delta = np.clip(position, -1e30, 1e30).ravel()
        value, _ = self._over_ratio(lambda at, tests: tests.log_likelihood(delta[None, at]), len(position))
        return value.reshape(position.shape)

    def peak(self) -> Mark:
        first, second = self._shares()
        of_scale = (first**2 / (self.n1 - 1) + second**2 / (self.n2 - 1)) / 2
        of_means = 2 * (first / self.n1 + second / self.n2)
        return Mark(self.estimate, np.sqrt(of_means + self.estimate**2 * of_scale))

    def classical(self, null: Floats, side: int) -> Columns:
        """Welch's test, with Satterthwaite's degrees of freedom; Wald's test of a delta other than 0."""
        if null.any():
            return z_columns((self.estimate - null) / self.peak().width, side)
        first, second = self._shares() / np.array([self.n1, self.n2])
        df = (first + second) ** 2 / (first**2 / (self.n1 - 1) + second**2 / (self.n2 - 1))
        return t_columns(self.estimate / np.sqrt(2 * (first + second)), df, side)

    def shortcut(self, region: Region) -> tuple[Floats, Floats] | None:
        """Where the t test has a quick way over delta, take that integral first."""
        if region.cauchy_side != 0:
            return None
        worst = np.zeros(len(self))

        def over_delta(rows: Ints, tests: TTest) -> Floats:
            t, n_eff, df = np.broadcast_arrays(tests.t, tests.n_eff, tests.df)
            every = np.tile(rows, len(t))
            found = TTest(t.ravel(), n_eff.ravel(), df.ravel()).shortcut(narrowed(region, every))
            assert found is not None
            np.maximum.at(worst, every, found[1])
            return found[0].reshape(t.shape)

        value, error = self._over_ratio(over_delta)
        return value, error + worst

    def _shares(self) -> Floats:
        """Each sample variance over their sum."""
        return np.asarray((np.array([self.sd1, self.sd2]) / np.hypot(self.sd1, self.sd2)) ** 2)

    def _given_ratio(self, log_ratio: Floats) -> tuple[Floats, Floats, TTest]:
        """The log posterior of the ratio from the sds, the log density of the difference at delta = 0,
        and the t test. The density is in units of sqrt((sd1^2 + sd2^2) / 2)."""
        first, second = self._shares()
        df = self.n1 + self.n2 - 2
        ratio = np.exp(np.clip(log_ratio, -200, 200))
        n_eff = (1 + ratio) / (2 * (ratio / self.n1 + 1 / self.n2))
        pooled = (1 + ratio) * (first * (self.n1 - 1) / ratio + second * (self.n2 - 1)) / df
        t = self.estimate * np.sqrt(n_eff / pooled)
        spread = TwoVariances(self.sd1, self.n1, self.sd2, self.n2).log_likelihood(log_ratio)
        density = np.log(n_eff / pooled) / 2 - (df + 1) / 2 * np.log1p(t * t / df)
        return spread - log_cosh(log_ratio / 2), density, TTest(t, n_eff, df)

    def _over_ratio(self, conditional: _Conditional, copies: int = 1) -> tuple[Floats, Floats]:
        """The log integrals over the log variance ratio and their errors, for all the rows `copies` times.

        A fixed rule about the sample ratio serves unless the data contradict delta. Then either group's
        variance may grow to explain the difference, which makes two peaks far from the sample ratio.
        """
        centre, width = TwoVariances(self.sd1, self.n1, self.sd2, self.n2).peak()
        weight, density, tests = self._given_ratio(centre + width * _RULE.nodes)
        # No density of the difference exceeds this, which bounds all that lies beyond the last nodes.
        beyond = weight[[0, -1]].max(axis=0) + np.log(2 * (self.n1 + self.n2))
        null = weight + density
        value, error = np.empty((2, copies * len(self)))
        for at in np.array_split(np.arange(len(value)), 1 + len(value) // _CHUNK):
            rows = at % len(self)
            t, n_eff, logs = (values.take(rows, axis=1) for values in (tests.t, tests.n_eff, null))
            logs += conditional(at, TTest(t, n_eff, tests.df[rows]))
            value[at], error[at] = _RULE(logs)
            value[at] += np.log(width[rows])
            error[at] += np.exp(beyond[rows] - value[at])

        if (hard := np.flatnonzero(~(error < _SETTLED))).size:
            rows = hard % len(self)

            def log_f(index: Ints, log_ratio: Floats) -> Floats:
                weight, density, tests = self.take(rows[index])._given_ratio(log_ratio)
                return weight + density + conditional(hard[index], tests)

            grown = np.log1p((self.difference[rows] / np.array([self.sd1[rows], self.sd2[rows]])) ** 2)
            marks = [Mark(centre[rows] + step, width[rows]) for step in (grown[0], -grown[1])]
            integral = integrate(log_f, np.array([-np.inf]), np.array([np.inf]), marks)
            value[hard], error[hard] = (
                np.where(integral.error < np.inf, integral.log_value, np.nan),
                integral.error,
            )
        return value, error
