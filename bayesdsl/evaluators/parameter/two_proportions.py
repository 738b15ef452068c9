"""Two proportions, by their log odds ratio (Kass and Vaidyanathan 1992; Gronau, Raj and Wagenmakers 2021)."""

from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Bools, Columns, Floats, Ints
from bayesdsl.evaluators.parameter.blocks import pick
from bayesdsl.evaluators.parameter.classical import z_columns
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.intercept_rules import RULES
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.priors import DISTRIBUTIONS
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.quadrature import Mark, integrate
from bayesdsl.numerics.roots import newton
from bayesdsl.numerics.special import log_beta_kernel
from bayesdsl.numerics.trapezoid import Trapezoid, stretched

UNIFORM_PROPORTION = Prior("logistic", (np.zeros(1), np.ones(1)))
INTERCEPT_PRIORS = ("logistic", "normal")

_HALVES = np.array([0.5, -0.5])[:, None]  # of logor, in each group's log odds
_WIDE_RULE = Trapezoid(*stretched(0.34, 32, 4))
_SETTLED = 1e-9
_CACHED = 12_000


@dataclass(frozen=True)
class TwoProportions(Likelihood):
    """logit p1 = m + logor / 2 and logit p2 = m - logor / 2, with m ~ `intercept` integrated out."""

    successes1: Floats
    n1: Floats
    successes2: Floats
    n2: Floats
    intercept: Prior = UNIFORM_PROPORTION

    @property
    def estimate(self) -> Floats:
        """The sample log odds ratio; if a cell is empty, a half is added to each."""
        hits, misses = self._cells()
        extra = 0.5 * (hits * misses == 0).any(axis=0)
        logits = np.log((hits + extra) / (misses + extra))
        return np.asarray(logits[0] - logits[1])

    def log_likelihood(self, position: Floats) -> Floats:
        every = self.take(np.tile(np.arange(len(self)), len(position)))
        return every._over_intercept(np.clip(position, -1e6, 1e6).ravel()).reshape(position.shape)

    def log_joint(self, mean: Floats, logor: Floats) -> Floats:
        """The log of the likelihood times the prior of m, up to the constant of `log_likelihood`."""
        hits, misses = self._cells()
        first = log_beta_kernel(hits[0], misses[0], mean + logor / 2)
        return first + log_beta_kernel(hits[1], misses[1], mean - logor / 2) + self._log_prior(mean)

    def logits(self) -> Mark:
        """Roughly each group's log odds and its standard error, shaped (2, rows)."""
        hits, misses = (cells + 0.5 for cells in self._cells())
        return Mark(np.log(hits / misses), np.sqrt(1 / hits + 1 / misses))

    def peak(self) -> Mark:
        """The mode and width, from a normal approximation to each log odds and the prior on their mean."""
        logits, errors = self.logits()
        total, gap = (errors**2).sum(axis=0), errors[0] ** 2 - errors[1] ** 2
        slope, curvature = self._prior_derivatives(logits.mean(axis=0))
        gain = gap / 2 / (1 + curvature * total / 4)
        return Mark(logits[0] - logits[1] + gain * slope, np.sqrt(total - gain * curvature * gap / 2))

    def classical(self, null: Floats, side: int) -> Columns:
        """The pooled z test, whose square is Pearson's chi-squared; Wald's test of a logor other than 0."""
        p1, p2 = self.successes1 / self.n1, self.successes2 / self.n2
        pooled = (self.successes1 + self.successes2) / (self.n1 + self.n2)
        with np.errstate(all="ignore"):
            score = (p1 - p2) / np.sqrt(pooled * (1 - pooled) * (1 / self.n1 + 1 / self.n2))
            variance = (1 / np.maximum(self._cells(), 0.5)).sum(axis=(0, 1))
            z = np.where(null == 0, score, (self.estimate - null) / np.sqrt(variance))
            return z_columns(z, side)

    def _cells(self) -> tuple[Floats, Floats]:
        """Successes and failures, shaped (2, rows)."""
        hits = np.array([self.successes1, self.successes2])
        return hits, np.array([self.n1, self.n2]) - hits

    def _log_prior(self, mean: Floats) -> Floats:
        return DISTRIBUTIONS[self.intercept.name].log_kernel(mean, *self.intercept.arguments)

    def _prior_derivatives(self, mean: Floats) -> tuple[Floats, Floats]:
        """The slope of the log prior of m, and minus its second derivative."""
        location, scale = self.intercept.arguments
        if self.intercept.name == "normal":
            return (location - mean) / scale**2, 1 / scale**2
        unit_slope = np.tanh((location - mean) / (2 * scale))
        return unit_slope / scale, (1 - unit_slope**2) / (2 * scale**2)

    def _over_intercept(self, logor: Floats) -> Floats:
        """The log likelihood of one log odds ratio in each row."""
        hits, misses = self._cells()
        size, mode = hits + misses, self._mode(logor)
        sign, rare, chance = _rarer_outcome(hits, misses, mode + _HALVES * logor)
        curvature = self._prior_derivatives(mode)[1] + (size * chance * (1 - chance)).sum(axis=0)
        width, slope = 1 / np.sqrt(np.maximum(curvature, 0.25)), (sign * rare).sum(axis=0)
        log_prior, (location, scale) = DISTRIBUTIONS[self.intercept.name].log_kernel, self.intercept.arguments
        prior_at_mode = log_prior(mode, location, scale)

        def log_f(rows: Ints, step: Floats) -> Floats:
            """The log integrand at a step from the mode, over that at the mode."""
            logs = log_prior(mode[rows] + step, pick(location, rows), pick(scale, rows))
            logs += step * slope[rows] - prior_at_mode[rows]
            for side, n, p in zip(sign, size, chance, strict=True):
                logs -= n[rows] * np.log1p(p[rows] * np.expm1(side[rows] * step))
            return logs

        log_area, error = np.empty(len(self)), np.zeros(len(self))
        tier = np.searchsorted([widest for widest, _ in RULES], width / np.minimum(scale, 1))
        for index, (_, (nodes, weights)) in enumerate(RULES):
            for rows in _chunks(tier == index, len(nodes)):
                log_area[rows] = np.log(weights @ np.exp(log_f(rows, nodes[:, None] * width[rows])))
        for rows in _chunks(tier == len(RULES), len(_WIDE_RULE.nodes)):
            log_area[rows], error[rows] = _WIDE_RULE(log_f(rows, _WIDE_RULE.nodes * width[rows]))
        value: Floats = self.log_joint(mode, logor) + log_area + np.log(width)

        # With a count of 0 or 1, the integrand can be level from the prior's centre to a group's own bend.
        if (rows := np.flatnonzero(~(error < _SETTLED))).size:
            bends = (self.logits().centre - _HALVES * logor)[:, rows]
            marks = [
                Mark(centre, width[rows]) for centre in (mode[rows], (location + 0 * mode)[rows], *bends)
            ]
            hard, ends = self.take(rows), np.array([[-np.inf], [np.inf]])
            value[rows] = integrate(
                lambda at, mean: hard.take(at).log_joint(mean, logor[rows[at]]), ends[0], ends[1], marks
            ).log_value
        return value

    def _mode(self, logor: Floats) -> Floats:
        """The most probable mean log odds. The log posterior is concave, so there is only one."""
        hits, misses = self._cells()
        size, shift = hits + misses, _HALVES * logor

        def descent(mean: Floats) -> tuple[Floats, Floats]:
            sign, rare, chance = _rarer_outcome(hits, misses, mean + shift)
            expected, (slope, curvature) = size * chance, self._prior_derivatives(mean)
            curvature = curvature + (expected * (1 - chance)).sum(axis=0)
            return (sign * (expected - rare)).sum(axis=0) - slope, curvature

        location = self.intercept.arguments[0]
        reach = np.abs(shift[0]) + np.abs(location) + 60
        logits, errors = self.logits()
        start = (location + ((logits - shift) / errors**2).sum(axis=0)) / (1 + (errors**-2).sum(axis=0))
        return newton(descent, -reach, reach, start, 0.05 / np.sqrt(1 + size.sum(axis=0)))


def _chunks(chosen: Bools, nodes: int) -> list[Ints]:
    """The chosen rows, so few at a time that their values at the nodes stay in the cache."""
    rows = np.flatnonzero(chosen)
    return [rows[some] for some in slices(len(rows), _CACHED // nodes)]


def _rarer_outcome(hits: Floats, misses: Floats, logit: Floats) -> tuple[Floats, Floats, Floats]:
    """Which outcome is the less probable (1 for success, else -1), its count and its probability.

    Working with that one keeps the digits of a probability near 1.
    """
    odds = np.exp(-np.minimum(np.abs(logit), 600))
    return np.where(logit < 0, 1.0, -1.0), np.where(logit < 0, hits, misses), odds / (1 + odds)
