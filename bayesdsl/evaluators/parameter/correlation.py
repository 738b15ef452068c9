"""Pearson's correlation in a bivariate normal sample (Ly, Verhagen and Wagenmakers 2016)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats
from bayesdsl.evaluators.parameter.classical import t_columns, z_columns
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.numerics import chebyshev
from bayesdsl.numerics.axes import ATANH, Transform
from bayesdsl.numerics.quadrature import Mark
from bayesdsl.numerics.special import log_beta_ratio, log_cosh
from bayesdsl.numerics.stirling import log_stretched_peak

TERMS = 19  # of the Chebyshev series, and of the power series
SMALL = 30  # from this n on, that many terms of the power series are enough


@dataclass(frozen=True)
class Correlation(Likelihood):
    """The exact likelihood of rho, given |r| < 1 from a whole number n >= 2 of pairs:

    (1 - rho^2)^((n - 1) / 2) (1 - r rho)^(3/2 - n) 2F1(1/2, 1/2; n - 1/2; (1 + r rho) / 2).
    """

    r: Floats
    n: Floats
    anchor: Floats | None = None

    axis: ClassVar[Transform] = ATANH

    @property
    def estimate(self) -> Floats:
        return self.r

    def log_likelihood(self, position: Floats) -> Floats:
        """With rho = tanh(u) and r = tanh(z), 1 - r rho is cosh(u - z) / (cosh(u) cosh(z)).

        A power of cosh(x) is a symmetric beta kernel in the logit 2 x.
        """
        z, power = np.arctanh(self.r), (self.n - 1.5) / 2
        anchor = z if self.anchor is None else self.anchor
        apart = log_beta_ratio(power, power, 2 * (anchor - z), 2 * (position - anchor))
        root = np.sqrt(1 - self.r * np.tanh(position))
        sizes, size = np.unique(self.n, return_inverse=True)
        series = chebyshev.trimmed(_hypergeometric(sizes), 1e-13)[:, size]
        factor = chebyshev.evaluate(series, np.minimum(np.sqrt(2) * root - 1, 1))
        return apart - 0.5 * log_cosh(position) + np.log(factor)

    def anchored(self, hypotheses: Sequence[Hypothesis]) -> Self:
        return replace(self, anchor=self.nearest_allowed(hypotheses))

    def peak(self) -> Mark:
        return Mark(np.arctanh(self.r), 1.1 / np.sqrt(self.n - 1))

    def classical(self, null: Floats, side: int) -> Columns:
        """The t test of rho = 0; Fisher's z test of any other value."""
        with np.errstate(all="ignore"):
            if not null.any():
                return t_columns(self.r * np.sqrt((self.n - 2) / (1 - self.r**2)), self.n - 2, side)
            z = (np.arctanh(self.r) - np.arctanh(null)) * np.sqrt(np.where(self.n > 3, self.n - 3, np.nan))
            return z_columns(z, side)

    def shortcut(self, region: Region) -> tuple[Floats, Floats] | None:
        """Under a stretched beta prior on the whole range, with a = 1 / kappa, the ratio to rho = 0 is

        B(a + (n - 1) / 2, 1/2) / B(a, 1/2) (1 - r^2)^(a + 1 - n/2) 2F1(a + 1/2, a + 1/2; a + n/2; r^2).
        """
        (low, high), prior = region.intervals[0], region.prior
        if prior.name != "stretched_beta" or prior.link or not ((low == -1) & (high == 1)).all():
            return None
        a, r, n = 1 / prior.arguments[0], self.r, self.n
        power = (n / 2 - a - 1) * 2 * log_cosh(np.arctanh(r))
        series = _power_series(a + np.full(len(n), 0.5), a + n / 2, r * r)
        ratio = log_stretched_peak(a) - log_stretched_peak(a + (n - 1) / 2) + power + np.log(series)
        value = ratio + self.log_likelihood(np.zeros((1, len(n))))[0]
        # A huge ratio would lose digits against a null other than 0.
        return np.where(np.abs(ratio) < 1e4, value, np.nan), np.zeros(1)


def _power_series(a: Floats, c: Floats, x: Floats) -> Floats:
    """2F1(a, a; c; x), whose terms are positive; NaN where some hundreds of them are too few."""
    total, rows, term = np.ones(len(x)), np.arange(len(x)), np.ones(len(x))
    for start, stop in pairwise((0, 12, 32, 96, 400)):
        k = np.arange(start, stop)[:, None]
        terms = term * np.cumprod((a[rows] + k) ** 2 * x[rows] / ((c[rows] + k) * (k + 1)), axis=0)
        total[rows] += terms.sum(axis=0)
        unfinished = terms[-1] > 1e-15 * (1 - x[rows]) * total[rows]
        rows, term = rows[unfinished], terms[-1, unfinished]
        if not rows.size:
            break
    total[rows] = np.nan
    return total


def _hypergeometric(n: Floats) -> Floats:
    """Chebyshev series of 2F1(1/2, 1/2; n - 1/2; x) in 2 sqrt(1 - x) - 1, in which it is analytic."""
    powers, small = _tables()
    k = np.arange(TERMS - 1)[:, None]
    coefficients = np.cumprod((k + 0.5) ** 2 / (k + 1) / (n - 0.5 + k), axis=0)
    series: Floats = powers[:, :1] + powers[:, 1:] @ coefficients
    few = n < SMALL
    series[:, few] = small[:, n[few].astype(int) - 2]
    return series


@cache
def _tables() -> tuple[Floats, Floats]:
    """The series of each power of x, and of the whole function for each small n."""
    x = 1 - ((chebyshev.points(TERMS)[:, None] + 1) / 2) ** 2
    transform = chebyshev.transform(TERMS)
    small = special.hyp2f1(0.5, 0.5, np.arange(2, SMALL) - 0.5, x)
    return transform @ x ** np.arange(TERMS), transform @ small
