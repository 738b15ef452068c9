"""Studies that count successes in two groups, by their exact likelihood (Stijnen, Hamza and Özdemir 2010).

Given a study's total of successes, its first count has a noncentral hypergeometric distribution, which
depends on the log odds ratio alone. So a count of 0 needs no correction, and baseline risks need no prior.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # which loads `interpolate` only if it is used
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.families.meta.evaluators.studies import Estimates
from bayesdsl.numerics.logs import log_sum
from bayesdsl.numerics.quadrature import Mark, integrate
from bayesdsl.numerics.trapezoid import Trapezoid

KNOTS, FARTHEST = 481, 1e8  # of the spline that stands for a study's log likelihood
_V = np.linspace(-2.75, 2.75, 33)
_RULE = Trapezoid(2 * np.sinh(_V), 2 * np.cosh(_V) * (_V[1] - _V[0]))


@dataclass(frozen=True)
class Counts:
    """The likelihood of mu and tau from 2 x 2 tables, each of which has a success and a failure."""

    successes1: Floats
    n1: Floats
    successes2: Floats
    n2: Floats

    def __call__(self, mu: Floats, tau: Floats) -> tuple[Floats, Floats | float]:
        if not tau.any():
            return np.sum([_conditional(cells, mu)[0] for cells in self.cells.T], axis=0)[:, None], 0.0
        logs, errors = np.sum([study.averaged(mu, tau) for study in self._splines], axis=0)
        return logs, errors

    def estimates(self) -> Estimates:
        """The log odds ratios. Where a count is 0, Peto's estimate stands in."""
        cells, n = self.cells, self.n1 + self.n2
        total, (a, b, c, d) = self.successes1 + self.successes2, np.maximum(cells, 1)
        variance = self.n1 * self.n2 * total * (n - total) / (n**2 * (n - 1))
        peto = (self.successes1 - self.n1 * total / n) / variance, 1 / np.sqrt(variance)
        plain = np.log(a * d / (b * c)), np.sqrt(1 / a + 1 / b + 1 / c + 1 / d)
        return Estimates(*np.where(cells.all(axis=0), plain, peto))

    @property
    def cells(self) -> Floats:
        return np.array(
            [self.successes1, self.n1 - self.successes1, self.successes2, self.n2 - self.successes2]
        )

    @cached_property
    def _splines(self) -> list["_Study"]:
        rough, splines = self.estimates(), []
        for cells, centre, width in zip(self.cells.T, rough.y, np.minimum(rough.se, 1), strict=True):
            knots = centre + width * np.sinh(np.linspace(-1, 1, KNOTS) * np.arcsinh(FARTHEST / width))
            logs, slopes, curvatures = _conditional(cells, knots)
            spline = scipy.interpolate.CubicHermiteSpline(knots, logs, slopes)
            splines.append(_Study(spline, slopes, curvatures, centre))
        return splines


@dataclass(frozen=True)
class _Study:
    """One study's log likelihood, with its slopes and curvatures at the knots."""

    spline: "scipy.interpolate.CubicHermiteSpline"
    slopes: Floats
    curvatures: Floats
    centre: float

    def averaged(self, mu: Floats, tau: Floats) -> Floats:
        """The log likelihood integrated over the study's own effect, and its error, each shaped (mu, tau)."""
        knots = self.spline.x
        # The mode of that effect is where mu = effect - tau^2 slope.
        mode = np.array([np.interp(mu, knots - one**2 * self.slopes, knots) for one in tau]).T.ravel()
        mean, sd = mu.repeat(len(tau)), np.tile(tau, len(mu))
        width = 1 / np.sqrt(np.interp(mode, knots, self.curvatures) + sd**-2)

        def log_f(cells: Ints | slice, effect: Floats) -> Floats:
            return np.asarray(self.spline(effect) - ((effect - mean[cells]) / sd[cells]) ** 2 / 2)

        value, error = _RULE(log_f(slice(None), mode + width * _RULE.nodes))
        value += np.log(width)
        # A count of 0 makes the likelihood a step, which is too sharp for that rule beside a large tau.
        if (hard := np.flatnonzero(error > 1e-5)).size:
            marks = [Mark(mode[hard], width[hard]), Mark(np.full(1, self.centre), np.ones(1))]
            low, high = mode[hard] - 8 * sd[hard], mode[hard] + 8 * sd[hard]
            found = integrate(lambda cells, effect: log_f(hard[cells], effect), low, high, marks)
            value[hard], error[hard] = found.log_value, found.error
        return np.reshape([value - np.log(sd * np.sqrt(2 * np.pi)), error], (2, len(mu), len(tau)))


def _conditional(cells: Floats, logor: Floats) -> tuple[Floats, Floats, Floats]:
    """One table's log likelihood, its slope and its curvature.

    The other tables with its margins differ from it by a shift along the diagonal. The sum runs over those
    near the most likely shift; among thousands, every few of them give the same sum.
    """
    signs = np.array([1.0, -1.0, -1.0, 1.0])[:, None]
    least, most = -min(cells[0], cells[3]), min(cells[1], cells[2])
    low, high = np.full(len(logor), least), np.full(len(logor), most)
    for _ in range(int(np.log2(most - least)) + 2):
        middle = (low + high) / 2
        rising = (signs * np.log(cells[:, None] + signs * middle + 0.5)).sum(axis=0) < logor
        low, high = np.where(rising, middle, low), np.where(rising, high, middle)
    # A small count is nearly Poisson, for which every second term errs by exp(-2 variance).
    stride = np.ceil((1 / (cells[:, None] + signs * low + 0.5)).sum(axis=0) ** -0.5 / 3.5)
    shift = np.round(low) + stride * np.arange(-30, 31)[:, None]
    shifted = cells + 1 + signs.T * shift[..., None]
    ways = special.gammaln(cells + 1).sum() - special.gammaln(shifted).sum(axis=-1)
    terms = np.where((least <= shift) & (shift <= most), ways + shift * logor, -np.inf)
    total = log_sum(terms, axis=0)
    chances = np.exp(terms - total)
    mean = (chances * shift).sum(axis=0)
    return -total - np.log(stride), -mean, (chances * (shift - mean) ** 2).sum(axis=0)
