"""A contrast of a model's fixed effects, as the likelihood of one parameter.

The g's keep their priors, and given them the effects keep their normal prior, conditioned on the contrast.
Given the g's, that leaves the likelihood of a t test. The whole is a mixture of those, which is held as one
of them times a smooth correction.
"""

from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.evaluators.linear.approximation import Orthogonal, joined, probes, tempered
from bayesdsl.evaluators.linear.classical import Classical
from bayesdsl.evaluators.linear.conditional import Model
from bayesdsl.evaluators.linear.likelihood import log_likelihood
from bayesdsl.evaluators.linear.modes import find_modes
from bayesdsl.evaluators.linear.rounds import REPLICATES, SIZES, WORST, sampling_error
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
_TAIL = 3.0  # in log density
_RULES, _SPLINE_ERROR = 3e-4, 0.02  # errors of the nodes in g, and of the spline times the df
_COSTLY = 3e5  # nanoseconds for a point, above which the first rule is smaller
_NANOSECONDS = 3e9  # at most, for one rule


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
    def at(cls, model: Model, g: Floats, weights: Floats, origin: Floats, cheaply: bool = False) -> "_Null":
        """The quadratic in psi at each point g, with psi measured from the origin."""
        mean, variance, left, log_det = model.moments(g, weights, cheaply)
        prior = g[:, model.mixed.leading + model.selection.owner[0]] @ np.square(weights[:, 1:].T)
        information = np.maximum(1 / variance - 1 / prior, 1e-12 / variance)
        unexplained = np.maximum(left + np.square(mean - origin) / variance - origin**2 / prior, 1e-12 * left)
        score = mean / variance - origin * information
        return cls(log_det + np.log(variance / prior), unexplained, score, information)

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
        """The likelihood of delta, or of psi in this unit, at a single point."""
        _, unexplained, score, information = (each.ravel() for each in self)
        freedom = np.full(len(score), max(df - 1, 1))
        rest = np.maximum(unexplained - score**2 / information, 1e-300)
        if unit is None:
            return TTest(score / np.sqrt(information * rest / freedom), information, freedom)
        return StudentMean(score / information * unit, np.sqrt(rest / information / freedom) * unit, freedom)


class _Sum(NamedTuple):
    """The likelihood as a sum over points in the g's."""

    null: _Null
    at_zero: Floats  # the log of each point's term at psi = 0
    shares: Floats  # each point's in the integral over delta
    log_bf: Floats  # roughly

    @classmethod
    def over(
        cls,
        model: Model,
        points: tuple[Floats, Floats],
        weights: Floats,
        origin: Floats,
        cheaply: bool = False,
    ) -> "_Sum":
        (g, logs), df = points, model.mixed.df
        null = _Null.at(model, g, weights, origin, cheaply)
        at_zero = logs[:, None] + log_likelihood(null.log_det, null.unexplained, df)
        best = np.maximum(null.unexplained - null.score**2 / null.information, 1e-12 * null.unexplained)
        logs = at_zero + df / 2 * np.log(null.unexplained / best) - np.log(null.information) / 2
        total = log_sum(logs, axis=0)
        return cls(null, at_zero, np.exp(logs - total), total - log_sum(at_zero, axis=0))

    def deviations(self) -> Floats:
        """The error of a Bayes factor is about that of the likelihood at 0 against its integral."""
        shares = special.softmax(self.at_zero, axis=0) - self.shares
        return np.asarray(shares.reshape(REPLICATES, -1, shares.shape[1]).sum(axis=1).T * REPLICATES, float)

    def log_likelihood(self, positions: Floats, df: float, unit: float | None) -> Floats:
        logs = np.empty(positions.shape)
        for run in slices(positions.shape[1], 2**11 // len(self.at_zero)):
            ratios = _Null(*(part[:, run] for part in self.null)).log_ratio(positions[:, None, run], df, unit)
            logs[:, run] = log_sum(ratios + self.at_zero[:, run], axis=1)
        return logs


def _sampled(model: Model, weights: Floats, origin: Floats, relative: bool) -> tuple[list[_Sum], Floats]:
    """Sums over sampled points, and their error. If `relative`, a huge Bayes factor gets fewer decimals.

    Where the likelihood has an emulator, the first sum is of that, over many points. The others are of the
    likelihood and of the emulator, over the same few, and their ratio corrects the first.
    """
    landscape = model.landscape
    mean, t = _estimates(model, landscape.start[None], weights, origin, cheaply=True)
    some = np.argsort(-t, kind="stable")[:_FOLLOWED]
    far = some[t[some] > _FAR]
    values = np.concatenate([origin[some], mean[some], (origin + mean)[far] / 2])
    others = _modes(model, weights[np.concatenate([some, some, far])], values)
    # For each stage, the place of its rule in SIZES and the nanoseconds for a point.
    levels = np.array([2, 1] if landscape.emulated else [2 if landscape.exact_cost < _COSTLY else 1])
    costs = np.array([landscape.cost, landscape.exact_cost])[: len(levels)] + 1e3 * len(weights)
    sums, stage = [_Sum.over(model, model.points(0, SIZES[levels[0]], others), weights, origin, True)], 1
    for turn in count():
        if stage and landscape.emulated:
            points = model.points(0, SIZES[levels[1]], others)
            sums[1:] = [_Sum.over(model, points, weights, origin, cheaply) for cheaply in (False, True)]
        first, *rest = (each.deviations() for each in sums)
        errors = sampling_error(np.array([first, *([rest[0] - rest[1]] if rest else [])]))
        error = np.linalg.norm(errors, axis=0)
        slack = np.maximum(sums[0].log_bf - 2, 0) / 400 * relative
        excess, stage = (error - slack).max(), int(errors[:, (error - slack).argmax()].argmax())
        levels[stage] += 1
        time = _NANOSECONDS * (excess > 0.8 * WORST)
        if levels[stage] == len(SIZES) or REPLICATES * SIZES[levels[stage]] * costs[stage] > time:
            break
        if not turn:
            others = joined(others, others, tempered(others, 0.3))
        if not stage:
            sums[0] = _Sum.over(model, model.points(0, SIZES[levels[0]], others), weights, origin, True)
    return sums, error


def _estimates(
    model: Model, g: Floats, weights: Floats, origin: Floats, cheaply: bool = False
) -> tuple[Floats, Floats]:
    """The contrasts at the first of these points, and the largest t that each has at any."""
    mean, variance, unexplained, _ = model.moments(g, weights, cheaply)
    t = (mean - origin) * np.sqrt(model.mixed.df / variance / unexplained)
    return mean[0], np.abs(t).max(axis=0)


def _on_a_grid(model: Model, weights: Floats, origin: Floats) -> tuple[list[_Sum], Floats]:
    """The null model's tail in g is longer, and lies as far down as its Bayes factor is large."""
    extremes = np.full((2, len(model.mixed.owners)), 1e4)
    extremes[0, : model.mixed.leading] = 1e-4
    t, df = _estimates(model, extremes, weights, origin)[1].max(), model.mixed.df
    depth = _TAIL + df / 2 * np.log1p(t**2 / df)
    return [_Sum.over(model, model.points(depth), weights, origin)], np.zeros(len(weights))


def contrast_likelihood(
    model: Model, tests: Classical, weights: Floats, origin: Floats, standardised: bool
) -> Contrasts:
    """A row for each row of `weights`."""
    df, unit = model.mixed.df, None if standardised else model.unit
    shifted = origin / model.unit
    sums, error = (
        _sampled(model, weights, shifted, standardised)
        if model.sampled
        else _on_a_grid(model, weights, shifted)
    )

    # The reference is the component of middling information.
    null, _, shares, _ = sums[0]
    order, each = np.argsort(null.information, axis=0), np.arange(len(weights))
    middle = order[(shares[order, each].cumsum(axis=0) > 0.5).argmax(axis=0), each]
    central = _Null(*(part[None, middle, each] for part in null))
    reference = central.likelihood(df, unit)
    centre, se = reference.peak()
    zero = np.arcsinh(-centre / se / _EVEN)  # where there is to be a knot
    spacing = np.maximum(np.abs(zero) + 1, 3) / (_KNOTS // 2)
    start = zero % spacing - spacing * (_KNOTS // 2)
    s = _EVEN * np.sinh(start + spacing * np.arange(_KNOTS)[:, None])
    logs = [each.log_likelihood(centre + s * se, df, unit) for each in sums]
    correction = np.tensordot([1, 1, -1][: len(logs)], logs, 1)
    correction -= central.log_ratio((centre + s * se)[:, None], df, unit)[:, 0]
    spline = ((correction - correction[_KNOTS // 2]) / (1 + s * s)).T @ _SPLINE.T
    error += _RULES + _SPLINE_ERROR / max(df, 5)
    return Contrasts(start, spacing, spline, error, weights @ model.basis.T, origin, reference, tests)


def _modes(model: Model, weights: Floats, values: Floats) -> Orthogonal:
    """Approximations to the model with each contrast at its value."""

    def probe(chosen: Ints, g: Floats) -> tuple[Floats, Floats]:
        null = _Null.at(model, probes(g).reshape(-1, g.shape[1]), weights[chosen], values[chosen], True)
        log_det, unexplained = (np.einsum("cpc->cp", each.reshape(len(g), -1, len(g))) for each in null[:2])
        return model.mixed.monotone(probes(g), log_det, unexplained)

    start = np.tile(model.landscape.start, (len(values), 1))
    return find_modes(probe, start, model.landscape.priors, model.mixed, np.zeros(start.shape, bool))[0]
