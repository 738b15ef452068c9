"""A contrast of a model's fixed effects, as the likelihood of one parameter.

The g's keep their priors, and given them the effects keep their normal prior, conditioned on the contrast.
Given the g's, that leaves the likelihood of a t test. The whole is a mixture of those, which is held as one
of them times a smooth correction.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.evaluators.linear.approximation import Orthogonal, joined, probes, tempered
from bayesdsl.evaluators.linear.classical import Classical
from bayesdsl.evaluators.linear.conditional import Conditional, Model
from bayesdsl.evaluators.linear.likelihood import log_likelihood
from bayesdsl.evaluators.linear.modes import find_modes
from bayesdsl.evaluators.linear.rounds import AIM, REPLICATES, SIZES, WORST, sampling_error
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.normal_mean import StudentMean
from bayesdsl.evaluators.parameter.t_test import TTest
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum
from bayesdsl.numerics.quadrature import Mark

_KNOTS, _EVEN = 41, 3.0  # of the correction's spline; they are evenly spaced within this many SEs of the peak
# From values at the knots to coefficients of cubic B-splines, with straight ends.
_SPLINE = np.linalg.inv(np.eye(_KNOTS) + np.pad(np.diff(np.eye(_KNOTS), 2, axis=0), ((1, 1), (0, 0))) / 6)
_FOLLOWED = 6  # so many contrasts, with the largest t, get sampled points for their origins and estimates
_FAR = 3.0  # and from this t on, for halfway between
_GRID_ERROR = 2e-4
_NANOSECONDS = 1e8  # to spend on getting near `AIM`, and thirty times as many on getting to `WORST`


@dataclass(frozen=True)
class Contrasts(Likelihood):
    """The log likelihood is that of the `reference`, plus (1 + s^2) times a cubic spline in asinh(s).

    Here s is the distance from the reference's peak in standard errors. It stops at the last knots but one.
    """

    start: Floats  # of the knots
    spacing: Floats
    spline: Floats  # shaped (rows, knots)
    doubt: Floats  # the error in a Bayes factor, beyond that of integrating this likelihood
    weights: Floats
    origin: Floats
    reference: TTest | StudentMean
    tests: Classical

    @property
    def estimate(self) -> Floats:
        return self.reference.estimate

    def error(self) -> Floats:
        return self.doubt

    def peak(self) -> Mark:
        return self.reference.peak()

    def log_likelihood(self, position: Floats) -> Floats:
        centre, se = self.peak()
        x = np.arcsinh((position - centre) / se / _EVEN)
        place = np.clip((x - self.start) / self.spacing, 1, _KNOTS - 2 - 1e-9)
        knot, past = place.astype(np.intp) + np.arange(len(self)) * _KNOTS, place % 1
        a, b, c, d = (self.spline.take(knot + each) for each in range(-1, 3))
        cubic = 3 * (c - a) + past * (3 * (a + c) - 6 * b + past * (d - a + 3 * (b - c)))
        s = _EVEN * np.sinh(self.start + place * self.spacing)
        return self.reference.log_likelihood(position) + (1 + s * s) * (a + 4 * b + c + past * cubic) / 6

    def classical(self, null: Floats, side: int) -> Columns:
        estimate, se, sd, df = self.tests.t_tests(self.weights)
        if isinstance(self.reference, TTest):
            return TTest((estimate - self.origin) / se, np.square(sd / se), df).classical(null, side)
        return StudentMean(estimate - self.origin, se, df).classical(null, side)

    def take(self, rows: Ints | slice) -> Self:
        return replace(super().take(rows), reference=self.reference.take(rows))


class _Null(NamedTuple):
    """With the contrast at psi, Q = unexplained - 2 psi score + psi^2 information; by (point, contrast)."""

    log_det: Floats
    unexplained: Floats
    score: Floats
    information: Floats

    @classmethod
    def at(cls, model: Model, g: Floats, weights: Floats, origin: Floats) -> "_Null":
        """With psi measured from the origin."""
        parts = []
        for given in model.conditionals(g):
            mean, variance = given.moments(weights)
            prior = given.g[:, model.mixed.leading + model.selection.owner[0]] @ np.square(weights[:, 1:].T)
            information = np.maximum(1 / variance - 1 / prior, 1e-12 / variance)
            unexplained = given.unexplained[:, None] + np.square(mean - origin) / variance - origin**2 / prior
            unexplained = np.maximum(unexplained, 1e-12 * given.unexplained[:, None])
            log_det = given.log_det[:, None] + np.log(variance / prior)
            parts.append((log_det, unexplained, mean / variance - origin * information, information))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def log_ratio(self, position: Floats, df: float, unit: float | None) -> Floats:
        """The log likelihood at these positions, shaped (positions, 1, contrasts), against that at 0.

        The residual SD is integrated out by Laplace's method, whose error cancels in the correction.
        """
        if unit is not None:
            change = position / unit * (position / unit * self.information - 2 * self.score)
            return -df / 2 * np.log(np.maximum(1 + change / self.unexplained, 1e-300))
        z = position * (self.score / np.sqrt(self.unexplained))
        mode = (z + np.sqrt(z * z + 4 * df)) / 2
        laplace = df * np.log(mode / df**0.5) + z * mode / 2 - np.log((mode * mode / df + 1) / 2) / 2
        return np.asarray(laplace - position**2 / 2 * self.information, float)

    def likelihood(self, df: float, unit: float | None) -> TTest | StudentMean:
        """Of delta, or of psi in this unit, at a single point."""
        _, unexplained, score, information = (each.ravel() for each in self)
        freedom = np.full(len(score), max(df - 1, 1))
        rest = np.maximum(unexplained - score**2 / information, 1e-300)
        if unit is None:
            return TTest(score / np.sqrt(information * rest / freedom), information, freedom)
        return StudentMean(score / information * unit, np.sqrt(rest / information / freedom) * unit, freedom)


def contrast_likelihood(
    model: Model, tests: Classical, typical: Conditional, weights: Floats, origin: Floats, standardised: bool
) -> Contrasts:
    """A row for each row of `weights`. `typical` is the posterior at its most probable g's."""
    df, unit, shifted = model.mixed.df, None if standardised else model.unit, origin / model.unit
    mean, variance = (each[0] for each in typical.moments(weights))
    t = np.abs(mean - shifted) * np.sqrt(df / variance / typical.unexplained)
    others, log_bf = None, df / 2 * np.log1p(t**2 / df)  # at most
    if model.sampled:
        some = np.argsort(-t, kind="stable")[:_FOLLOWED]
        far = some[t[some] > _FAR]
        values = np.concatenate([shifted[some], mean[some], (shifted + mean)[far] / 2])
        others = _modes(model, weights[np.concatenate([some, some, far])], values)
    for size, larger in pairwise([*SIZES[SIZES.index(model.size) if others else -1 :], 2**30]):
        # The null model's tail in g is longer, and lies as far down as its Bayes factor is large.
        g, logs = model.points(7 + log_bf.max(), size, others)
        null = _Null.at(model, g, weights, shifted)
        at_zero = logs[:, None] + log_likelihood(null.log_det, null.unexplained, df)
        at_peak = special.softmax(at_zero + null.log_ratio(mean - shifted, df, 1), axis=0)
        error = np.full(len(weights), _GRID_ERROR)
        if model.sampled:
            # The error of a Bayes factor is about that of the likelihood at 0 against that at the estimate.
            shares = special.softmax(at_zero, axis=0) - at_peak
            error += sampling_error(shares.reshape(REPLICATES, -1, len(weights)).sum(axis=1).T * REPLICATES)
        excess = (error - np.maximum(log_bf - 4, 0) / 400).max()  # a huge Bayes factor needs fewer decimals
        time = _NANOSECONDS * (30 if excess > 0.8 * WORST else excess > 2 * AIM)
        if not others or model.nanoseconds(larger) + 1e3 * larger * REPLICATES * len(weights) > time:
            break
        if size == model.size:
            others = joined(others, others, tempered(others, 0.3))

    # The reference is the component of middling information.
    order, each = np.argsort(null.information, axis=0, kind="stable"), np.arange(len(weights))
    middle = order[(at_peak[order, each].cumsum(axis=0) > 0.5).argmax(axis=0), each]
    central = _Null(*(part[None, middle, each] for part in null))
    reference = central.likelihood(df, unit)
    centre, se = reference.peak()
    zero = np.arcsinh(-centre / se / _EVEN)  # where there is to be a knot
    spacing = np.maximum(np.abs(zero) + 1, 3) / (_KNOTS // 2)
    start = zero % spacing - spacing * (_KNOTS // 2)
    s = _EVEN * np.sinh(start + spacing * np.arange(_KNOTS)[:, None])
    positions = (centre + s * se)[:, None]
    correction = -central.log_ratio(positions, df, unit)[:, 0]
    for run in slices(len(weights), 2**11 // len(g)):
        ratios = _Null(*(part[:, run] for part in null)).log_ratio(positions[..., run], df, unit)
        correction[:, run] += log_sum(ratios + at_zero[:, run], axis=1)
    spline = ((correction - correction[_KNOTS // 2]) / (1 + s * s)).T @ _SPLINE.T
    return Contrasts(start, spacing, spline, error, weights @ model.basis.T, origin, reference, tests)


def _modes(model: Model, weights: Floats, values: Floats) -> Orthogonal:
    """Approximations to the model with each contrast at its value."""

    def probe(chosen: Ints, g: Floats) -> tuple[Floats, Floats]:
        null = _Null.at(model, probes(g).reshape(-1, g.shape[1]), weights[chosen], values[chosen])
        log_det, unexplained = (np.einsum("cpc->cp", each.reshape(len(g), -1, len(g))) for each in null[:2])
        return model.mixed.monotone(probes(g), log_det, unexplained)

    start = np.tile(model.landscape.start, (len(values), 1))
    return find_modes(probe, start, model.landscape.priors, model.mixed, np.zeros(start.shape, bool))[0]
