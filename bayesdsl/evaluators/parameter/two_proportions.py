"""Two proportions, by their log odds ratio (Kass and Vaidyanathan 1992; Gronau, Raj and Wagenmakers 2021)."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from bayesdsl.arrays import Columns, Floats
from bayesdsl.evaluators.parameter.classical import z_columns
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.numerics.quadrature import Mark
from bayesdsl.numerics.roots import newton
from bayesdsl.numerics.special import log_beta_kernel

_HALVES = np.array([0.5, -0.5])[:, None, None]  # of logor, in each group's log odds


def _hermite(count: int) -> tuple[Floats, Floats]:
    nodes, weights = hermegauss(count)
    return nodes, weights * np.exp(nodes**2 / 2)


_STEPS = 0.45 * np.arange(-20, 21)
# Rules for an integrand of unit width, each with the greatest width in log odds for which it is good to
# 1e-11. The width decides because no derivative of the log integrand much exceeds the second.
_RULES = (
    (0.03, _hermite(8)),
    (0.15, _hermite(16)),
    (0.3, _hermite(26)),
    (np.inf, (8 * np.sinh(_STEPS / 8), 0.45 * np.cosh(_STEPS / 8))),
)


@dataclass(frozen=True)
class TwoProportions(Likelihood):
    """logit p1 = m + logor / 2 and logit p2 = m - logor / 2, with m ~ normal(0, 1) integrated out."""

    successes1: Floats
    n1: Floats
    successes2: Floats
    n2: Floats

    @property
    def estimate(self) -> Floats:
        """The sample log odds ratio; if a cell is empty, a half is added to each."""
        hits, misses = self._cells()
        extra = 0.5 * (hits * misses == 0).any(axis=0)
        logits = np.log((hits + extra) / (misses + extra))
        return np.asarray(logits[0, 0] - logits[1, 0])

    def log_likelihood(self, position: Floats) -> Floats:
        hits, misses = self._cells()
        shift = _HALVES * np.clip(position, -1e100, 1e100)
        mode = _mode(hits, misses, shift)
        top = log_beta_kernel(hits, misses, mode + shift).sum(axis=0) - mode**2 / 2
        sign, rare, chance = _rarer_outcome(hits, misses, mode + shift)
        size = np.broadcast_to(hits + misses, chance.shape)
        width = 1 / np.sqrt(1 + (size * chance * (1 - chance)).sum(axis=0))
        slope = (sign * rare).sum(axis=0) - mode

        area = np.empty(position.shape)
        tier = np.searchsorted([widest for widest, _ in _RULES[:-1]], width)
        for index, (_, (nodes, weights)) in enumerate(_RULES):
            if (chosen := tier == index).any():
                step = nodes[:, None] * width[chosen]
                logs = step * (slope[chosen] - step / 2)
                for side, n, p in zip(sign, size, chance, strict=True):
                    logs -= n[chosen] * np.log1p(p[chosen] * np.expm1(side[chosen] * step))
                area[chosen] = weights @ np.exp(logs)
        return np.asarray(top + np.log(area * width))

    def peak(self) -> Mark:
        """Of a normal approximation to each group's log odds, which the prior on their mean pulls at."""
        hits, misses = self._cells()
        logits, variances = np.log((hits + 0.5) / (misses + 0.5)), 1 / (hits + 0.5) + 1 / (misses + 0.5)
        total, gap = variances.sum(axis=0), variances[0] - variances[1]
        gain = gap / 2 / (1 + total / 4)
        centre = logits[0] - logits[1] - gain * logits.mean(axis=0)
        return Mark(centre[0], np.sqrt(total - gain * gap / 2)[0])

    def classical(self, null: Floats, side: int) -> Columns:
        """The pooled z test, whose square is Pearson's chi-squared; Wald's test of a logor other than 0."""
        p1, p2 = self.successes1 / self.n1, self.successes2 / self.n2
        pooled = (self.successes1 + self.successes2) / (self.n1 + self.n2)
        with np.errstate(all="ignore"):
            score = (p1 - p2) / np.sqrt(pooled * (1 - pooled) * (1 / self.n1 + 1 / self.n2))
            variance = (1 / np.maximum(self._cells(), 0.5)).sum(axis=(0, 1, 2))
            z = np.where(null == 0, score, (self.estimate - null) / np.sqrt(variance))
            return z_columns(z, side)

    def _cells(self) -> tuple[Floats, Floats]:
        """Successes and failures, shaped (2, 1, rows)."""
        hits = np.array([self.successes1, self.successes2])[:, None]
        return hits, np.array([self.n1, self.n2])[:, None] - hits


def _rarer_outcome(hits: Floats, misses: Floats, logit: Floats) -> tuple[Floats, Floats, Floats]:
    """Which outcome is the less probable (1 for success, else -1), its count and its probability.

    Working with that one keeps the digits of a probability near 1.
    """
    odds = np.exp(-np.minimum(np.abs(logit), 600))
    return np.where(logit < 0, 1.0, -1.0), np.where(logit < 0, hits, misses), odds / (1 + odds)


def _mode(hits: Floats, misses: Floats, shift: Floats) -> Floats:
    """The most probable mean log odds. The log posterior is concave, so there is only one."""
    size = hits + misses

    def descent(mean: Floats) -> tuple[Floats, Floats]:
        sign, rare, chance = _rarer_outcome(hits, misses, mean + shift)
        expected = size * chance
        return mean + (sign * (expected - rare)).sum(axis=0), 1 + (expected * (1 - chance)).sum(axis=0)

    reach = np.abs(shift[0]) + 40
    low, high = np.maximum(-misses.sum(axis=0), -reach), np.minimum(hits.sum(axis=0), reach)
    precision = (hits + 0.5) * (misses + 0.5) / (size + 1)
    start = (precision * (np.log((hits + 0.5) / (misses + 0.5)) - shift)).sum(axis=0) / (
        1 + precision.sum(axis=0)
    )
    return newton(descent, low, high, np.clip(start, low, high), 0.05 / np.sqrt(1 + size.sum(axis=0)))
