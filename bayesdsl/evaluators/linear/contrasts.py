"""A contrast of a model's fixed effects, as the likelihood of one parameter.

The g's keep their priors, and given them the effects keep their normal prior, conditioned on the contrast.
Given the g's, that leaves the likelihood of a t test. The whole is a mixture of those, which is held as one
of them times a smooth correction.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.evaluators.linear.classical import Classical
from bayesdsl.evaluators.linear.conditional import Model
from bayesdsl.evaluators.linear.contrast_sampling import sampled_sums
from bayesdsl.evaluators.linear.contrast_sums import Null, Sum, t_values
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.normal_mean import StudentMean
from bayesdsl.evaluators.parameter.t_test import TTest
from bayesdsl.evaluators.progress import Advance
from bayesdsl.numerics.quadrature import Mark

_KNOTS, _EVEN = 41, 3.0  # of the correction's spline; they are evenly spaced within this many SEs of the peak
# From values at the knots to coefficients of cubic B-splines, with straight ends.
_SPLINE = np.linalg.inv(np.eye(_KNOTS) + np.pad(np.diff(np.eye(_KNOTS), 2, axis=0), ((1, 1), (0, 0))) / 6)
_TAIL = 3.0  # in log density
_RULES, _SPLINE_ERROR = 3e-4, 0.02  # errors of the nodes in g, and of the spline times the df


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
        return StudentMean(estimate, se, df).classical(null, side)

    def take(self, rows: Ints | slice) -> Self:
        return replace(super().take(rows), reference=self.reference.take(rows))


def _on_a_grid(model: Model, weights: Floats, origin: Floats) -> tuple[list[Sum], Floats]:
    """The null model's tail in g is longer, and lies as far down as its Bayes factor is large."""
    extremes = np.full((2, len(model.mixed.owners)), 1e4)
    extremes[0, : model.mixed.leading] = 1e-4
    t, df = t_values(model, extremes, weights, origin)[1].max(), model.mixed.df
    depth = _TAIL + df / 2 * np.log1p(t**2 / df)
    return [Sum.over(model, model.points(depth), weights, origin)], np.zeros(len(weights))


def contrast_likelihood(
    model: Model, tests: Classical, weights: Floats, origin: Floats, standardised: bool, advance: Advance
) -> Contrasts:
    """A row for each row of `weights`."""
    df, unit = model.mixed.df, None if standardised else model.unit
    null_values = origin / model.unit
    sums, error = (
        sampled_sums(model, weights, null_values, advance)
        if model.sampled
        else _on_a_grid(model, weights, null_values)
    )

    # The reference is the component of middling information.
    null, _, shares, _ = sums[0]
    order, each = np.argsort(null.information, axis=0), np.arange(len(weights))
    middle = order[(shares[order, each].cumsum(axis=0) > 0.5).argmax(axis=0), each]
    central = Null(*(part[None, middle, each] for part in null))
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
    if isinstance(reference, StudentMean):
        reference = replace(reference, estimate=reference.estimate + origin)
    return Contrasts(start, spacing, spline, error, weights @ model.basis.T, origin, reference, tests)
