"""Two proportions on the scales that people read: each proportion, their difference and their ratio.

The model stays that of `TwoProportions`, with independent priors on the mean log odds m and on logor.
For any m, each of these quantities is monotone in logor, so (m, quantity) is another pair of coordinates.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.parameter.blocks import narrowed, pick
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point, Prior, Region
from bayesdsl.evaluators.parameter.marginal import CutPrior
from bayesdsl.evaluators.parameter.posterior import USABLE
from bayesdsl.evaluators.parameter.two_proportions import TwoProportions
from bayesdsl.numerics.axes import ATANH, IDENTITY, LOG, LOGIT, Transform
from bayesdsl.numerics.quadrature import Integral, LogIntegrand, Mark, integrate
from bayesdsl.numerics.quantiles import invert
from bayesdsl.results.evidence import Evidence

_ENDLESS = np.full(1, np.inf)
_FARTHEST = 150.0  # in log odds: nothing lies beyond, and squares of its exponential stay finite
_NEAR = np.array([[-15.0], [15]])  # widths from a mark, which the quadrature's first panel covers
_NEGLIGIBLE = 23.0  # a fall in the log density


@dataclass(frozen=True)
class Scale:
    """A function of two proportions, as a position on `axis`."""

    axis: Transform
    position: Callable[[Floats, Floats], Floats]  # from the two log odds
    logor: Callable[[Floats, Floats], tuple[Floats, Floats]]  # from m and the position; and its slope in that


def _from_difference(mean: Floats, position: Floats) -> tuple[Floats, Floats]:
    """p1 - p2 = sinh(logor / 2) / (cosh(m) + cosh(logor / 2)), solved for logor."""
    term = np.sinh(position) * np.cosh(mean)
    return 2 * (position + np.arcsinh(term)), 2 + 2 * np.cosh(position) * np.cosh(mean) / np.hypot(1, term)


def _from_ratio(mean: Floats, position: Floats) -> tuple[Floats, Floats]:
    """p1 / p2 = (exp(m) + exp(logor / 2)) / (exp(m) + exp(-logor / 2)), solved for logor."""
    term = np.sinh(position / 2) * np.exp(mean)
    return position + 2 * np.arcsinh(term), 1 + np.cosh(position / 2) * np.exp(mean) / np.hypot(1, term)


SCALES = {
    "p1": Scale(
        LOGIT, lambda first, second: first, lambda mean, first: (2 * (first - mean), np.full(1, 2.0))
    ),
    "p2": Scale(
        LOGIT, lambda first, second: second, lambda mean, second: (2 * (mean - second), np.full(1, 2.0))
    ),
    "difference": Scale(
        ATANH,
        lambda first, second: np.arctanh(special.expit(first) - special.expit(second)),
        _from_difference,
    ),
    "ratio": Scale(
        LOG, lambda first, second: special.log_expit(first) - special.log_expit(second), _from_ratio
    ),
}


def evaluate(counts: TwoProportions, scale: Scale, hypotheses: Sequence[Hypothesis]) -> Evidence:
    """For hypotheses about values of `scale`. A region's prior is on logor; at a point, m keeps its own."""
    columns, error = [], np.zeros(len(counts))
    with np.errstate(all="ignore"):
        for hypothesis in hypotheses:
            log_marginal, doubt = _log_mass(counts, scale, hypothesis)
            log_prior, prior_doubt = _log_prior_mass(counts, scale, hypothesis)
            columns.append(log_marginal - log_prior)
            error += np.where(np.isfinite(columns[-1]), doubt + prior_doubt, np.inf)
    return Evidence(np.column_stack(columns), error, "quadrature")


def quantiles(counts: TwoProportions, scale: Scale, prior: Prior, probabilities: Sequence[float]) -> Floats:
    """Posterior quantiles on `scale`, shaped (rows, probabilities), under this prior on logor."""
    with np.errstate(all="ignore"):
        whole = _Joint(counts, scale, prior).between(-_ENDLESS, _ENDLESS)
        log_total = np.where(whole.error < USABLE, whole.log_value, np.nan)
        return scale.axis.value(invert(whole.pieces, log_total, probabilities))


def _log_mass(counts: TwoProportions, scale: Scale, hypothesis: Hypothesis) -> tuple[Floats, Floats]:
    """The log integral of the likelihood times the priors' kernels, and its error."""
    if isinstance(hypothesis, Point):
        position = scale.axis.place(hypothesis.value) + np.zeros(len(counts))
        parts = [_Joint(counts, scale, None).at(np.arange(len(counts)), position)]
    else:
        joint = _Joint(counts, scale, hypothesis.prior)
        parts = [joint.between(*map(scale.axis.place, ends)) for ends in hypothesis.intervals]
    return reduce(np.logaddexp, [part.log_value for part in parts]), reduce(
        np.add, [part.error for part in parts]
    )


def _log_prior_mass(counts: TwoProportions, scale: Scale, hypothesis: Hypothesis) -> tuple[Floats, Floats]:
    """The same with no observations, computed once for the rows that share their hypothesis and priors."""
    numbers = [np.zeros(len(counts)), *counts.intercept.arguments]
    if isinstance(hypothesis, Region):
        numbers += [*hypothesis.prior.arguments, *(end for ends in hypothesis.intervals for end in ends)]
    _, rows, kind = np.unique(np.broadcast_arrays(*numbers), True, True, axis=1)
    none = np.zeros(len(rows))
    empty = TwoProportions(none, none, none, none, counts.take(rows).intercept)
    log_mass, error = _log_mass(empty, scale, narrowed(hypothesis, rows))
    return log_mass[kind], error[kind]


class _Joint:
    """The unnormalised posterior of m and a position on the scale. With no `prior`, that of m alone."""

    def __init__(self, counts: TwoProportions, scale: Scale, prior: Prior | None) -> None:
        self._counts, self._scale = counts, scale
        self._prior = CutPrior(Region(((-_ENDLESS, _ENDLESS),), prior), IDENTITY) if prior else None
        self._concave = prior is None or prior.name in ("normal", "logistic")  # and with a log kernel below 0
        # A normal approximation in the two log odds tells the quadrature where to look.
        centre, errors = counts.logits()
        covariance = errors[:, None] ** 2 * np.eye(2)[..., None]
        if self._prior and (known := self._prior_bulk(self._prior)):
            gain = covariance[:, 0] - covariance[:, 1]
            spread = gain[0] - gain[1] + known.width**2
            centre = centre + gain * (known.centre - (centre[0] - centre[1])) / spread
            covariance = covariance - gain[:, None] * gain / spread
        middle = scale.position(*centre)
        steps = 1e-3 * np.eye(2)[..., None]
        gradient = np.array([scale.position(*(centre + step)) - middle for step in steps]) / 1e-3
        with_logits = (covariance * gradient).sum(axis=1)
        variance, with_mean = (with_logits * gradient).sum(axis=0), with_logits.mean(axis=0)
        self._position, self._slope = Mark(middle, np.sqrt(variance)), with_mean / variance
        self._mean = Mark(
            centre.mean(axis=0), np.sqrt(covariance.mean(axis=(0, 1)) - with_mean * self._slope)
        )

    @staticmethod
    def _prior_bulk(prior: CutPrior) -> Mark | None:
        """Roughly the centre and spread of logor; None for a flat prior."""
        ((low, high),) = prior.intervals
        if prior.peak:
            low, high = prior.peak.centre - prior.peak.width, prior.peak.centre + prior.peak.width
        low, high = prior.value(low), prior.value(high)
        return Mark((low + high) / 2, (high - low) / 2) if np.isfinite(high - low).all() else None

    def between(self, low: Floats, high: Floats) -> Integral:
        """The integral over the mean log odds m, and over the positions from `low` to `high`."""
        doubt = np.full(len(self._counts), -np.inf)

        def log_density(rows: Ints, position: Floats) -> Floats:
            every = np.tile(rows, len(position))
            found = self.at(every, position.ravel())
            np.fmax.at(doubt, every, found.log_value + np.log(found.error))
            return found.log_value.reshape(position.shape)

        low, high = np.maximum(low, -_FARTHEST), np.minimum(high, _FARTHEST)
        mark = self._position.confined(low, high)
        whole = self._integrate(log_density, log_density, low, high, mark)
        return replace(whole, error=whole.error + np.nan_to_num(mark.width * np.exp(doubt - whole.log_value)))

    def at(self, rows: Ints, position: Floats) -> Integral:
        """The integral over the mean log odds m, at one position for each of these rows."""

        def log_f(index: Ints, mean: Floats, level_prior: bool = False) -> Floats:
            logor, slope = self._scale.logor(mean, position[index])
            log_joint = self._counts.take(rows[index]).log_joint(mean, logor)
            if (prior := self._prior) is None:
                return log_joint
            if level_prior:
                return log_joint + np.log(slope)
            ((low, high),), own = prior.intervals, prior.position(logor)
            log_prior = prior.log_kernel(rows[index], own) - prior.distribution.axis.log_slope(own)
            inside = (pick(low, rows[index]) < own) & (own < pick(high, rows[index]))
            return np.where(inside, log_joint + log_prior + np.log(slope), -np.inf)

        away = self._slope[rows] * (position - self._position.centre[rows])
        mark = Mark(self._mean.centre[rows] + np.clip(away, -5, 5), self._mean.width[rows])
        # One position is a straight line in (p1, p2). Along it the likelihood has one mode, but the prior of
        # logor can have two.
        bound = partial(log_f, level_prior=True)
        return self._integrate(log_f, bound, np.full(1, -_FARTHEST), np.full(1, _FARTHEST), mark)

    def _integrate(
        self, log_f: LogIntegrand, log_bound: LogIntegrand, low: Floats, high: Floats, mark: Mark
    ) -> Integral:
        """The tails are left out from where an upper bound, which has one mode, has become negligible."""
        if self._concave:
            rows, ends = np.arange(len(mark.centre)), np.clip(mark.centre + _NEAR * mark.width, low, high)
            negligible = log_bound(rows, ends) < log_f(rows, mark.centre[None]) - _NEGLIGIBLE
            low, high = np.where(negligible[0], ends[0], low), np.where(negligible[1], ends[1], high)
        return integrate(log_f, low, high, [mark])
