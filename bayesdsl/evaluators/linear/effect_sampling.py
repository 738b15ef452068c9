"""Bayes factors with a variance for each cell, by importance sampling of the effects.

A model that leaves out an effect can put it into the variance of either of two cells, so the variances have
many modes. The effects have few. Given them the variances are about inverse gamma, and the g's integrate
to Cauchy densities. The effects are drawn from a mixture that is fitted to each round's points by EM.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.rounds import SIZES, mean_weight, uniform_points
from bayesdsl.evaluators.linear.variances import CellVariances
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

MOST_EFFECTS = 16  # a model with more leaves little out, and its variances are the easier to sample
_KNOTS = np.linspace(-7, 7, 1401)  # normal numbers, at which chi-square quantiles are tabulated
_PARTS, _FITTED = 8, 2**13  # at most: parts of a mixture, and points that it is fitted to


class _Part(NamedTuple):
    share: float
    centre: Floats
    covariance: Floats
    stretch: float  # normal numbers z become sinh(stretch z) / stretch, for heavier tails
    df: Floats  # given the effects, a variance is its residual sum of squares over a chi-square on this many

    def _root(self) -> Floats:
        values, vectors = np.linalg.eigh(self.covariance)
        return np.asarray(vectors * np.sqrt(values), float)

    def draw(self, first: Floats, second: Floats) -> tuple[Floats, Floats]:
        """The effects and the logs of the chi-squares, each from normal numbers."""
        tables = np.concatenate([_log_chi_square(df) for df in self.df])
        knot, past = np.divmod((second - _KNOTS[0]) * 100 + np.arange(len(self.df)) * len(_KNOTS), 1)
        chi = tables[knot.astype(np.intp)] * (1 - past) + tables[knot.astype(np.intp) + 1] * past
        return self.centre + np.sinh(self.stretch * first) / self.stretch @ self._root().T, chi

    def log_density(self, effects: Floats, chi: Floats) -> Floats:
        """But for exp(-chi-square / 2), which the likelihood has too."""
        root = self._root()
        x = self.stretch * (effects - self.centre) @ np.linalg.inv(root).T
        normal = np.square(np.arcsinh(x) / self.stretch) + np.log1p(x * x) + math.log(2 * math.pi)
        constant = special.gammaln(self.df / 2).sum() + np.linalg.slogdet(root)[1]
        return np.asarray(((chi - math.log(2)) @ self.df - normal.sum(axis=1)) / 2 - constant, float)

    def fitted(self, effects: Floats, chi: Floats, weights: Floats) -> "_Part":
        """To weighted points, as far as their effective number can be trusted."""
        own = weights / weights.sum()
        trust, gaps = 1 / (1 + len(self.centre) * own @ own), effects - own @ effects
        df = np.maximum(np.round(2 * (self.df + trust * (own @ np.exp(chi) - self.df))) / 2, 1)
        centre = self.centre + trust * (own @ effects - self.centre)
        covariance = self.covariance + trust * ((gaps.T * own) @ gaps - self.covariance)
        return _Part(weights.sum(), centre, covariance, self.stretch, df)


@lru_cache(maxsize=512)
def _log_chi_square(df: float) -> Floats:
    return np.asarray(np.log(2 * special.gammaincinv(df / 2, special.ndtr(_KNOTS))), float)


class _Case:
    """One model under one row of scales."""

    def __init__(self, mixed: CellVariances, model: Bools, scales: Floats) -> None:
        basis, (owner,), _ = mixed.select(model[None])
        self._x, self._sizes, self._shape = mixed.rows[:, :-1] @ basis[0], mixed.sizes, mixed.shape
        self._y = mixed.rows[:, -1] + mixed.rows[:, :-1] @ mixed.centre[:, 0]
        self._cells = np.eye(len(mixed.sizes))[mixed.group]
        self._terms = np.vstack([np.zeros(len(set(owner))), owner[:, None] == np.unique(owner)])
        self._column_counts, self._squares = (
            self._terms.sum(axis=0),
            scales[mixed.leading + np.unique(owner)] ** 2,
        )
        self._parts = self._modes()
        for _ in range(2):
            self.sample(SIZES[2])

    def _sums(self, effects: Floats) -> tuple[Floats, Floats]:
        """Of squares: the residuals' in each cell, and the effects' in each term over its prior's scale."""
        residuals = self._y - effects @ self._x.T
        return np.square(residuals) @ self._cells, np.square(effects) @ self._terms / self._squares

    def _modes(self) -> list[_Part]:
        """By reweighted least squares, from starts that each trust one cell most."""
        count, unit = len(self._sizes), np.eye(len(self._terms))
        variances, prior = (
            1 - 0.99 * np.eye(min(count + 1, 32), count),
            np.full((1, len(self._column_counts)), 1e-9),
        )
        for _ in range(15):
            weighted = self._x.T * ((1 / variances) @ self._cells.T)[:, None]
            precision = weighted @ self._x + (prior @ self._terms.T)[:, None] * unit
            effects = np.linalg.solve(precision, weighted @ self._y[:, None])[..., 0]
            residuals, sizes = self._sums(effects)
            variances = residuals / self._sizes
            prior = (
                (self._column_counts + 1) / (variances.mean(axis=1, keepdims=True) + sizes) / self._squares
            )
        parts, fits = list[_Part](), -np.log(residuals) @ self._sizes / 2
        for each in np.argsort(-fits, kind="stable"):
            gaps, share = [effects[each] - part.centre for part in parts], math.exp(fits[each] - fits.max())
            if share > 1e-5 and all(gap @ precision[each] @ gap > 4 for gap in gaps):
                parts.append(
                    _Part(share, effects[each], 2 * np.linalg.inv(precision[each]), 0.25, self._sizes)
                )
        return [
            *parts[: _PARTS - 1],
            parts[0]._replace(share=0.2, stretch=1.2),
        ]  # for small cells' long tails

    def _weighted(self, uniform: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The effects, the log of each variance's chi-square, the log weights, and each part's share."""
        shares = np.array([part.share for part in self._parts]) ** 0.8
        shares = 0.9 * shares / shares.sum() + 0.1 / len(shares)
        chosen = np.searchsorted(shares.cumsum()[:-1], uniform[:, 0])
        effects, chi = np.split(np.clip(special.ndtri(uniform[:, 1:]), -6.9, 6.9), [len(self._terms)], axis=1)
        for place, part in enumerate(self._parts):
            effects[chosen == place], chi[chosen == place] = part.draw(
                effects[chosen == place], chi[chosen == place]
            )
        densities = np.log(shares)[:, None] + [part.log_density(effects, chi) for part in self._parts]
        residuals, sizes = self._sums(effects)
        log_variances, half, total = (
            np.log(residuals) - chi,
            (self._column_counts + 1) / 2,
            log_sum(densities, axis=0),
        )
        mean = np.exp(log_variances).mean(axis=1, keepdims=True)
        cauchy = special.gammaln(half) - half * np.log(np.pi * (1 + sizes / mean))
        cauchy -= self._column_counts / 2 * np.log(self._squares * mean)
        logs = log_variances @ (self._shape - self._sizes / 2) - self._shape * len(self._sizes) * np.log(
            mean[:, 0]
        )
        return effects, chi, logs + cauchy.sum(axis=1) - total, np.exp(densities - total)

    def sample(self, size: int) -> tuple[Floats, Floats]:
        """As `rounds.mean_weight`. Improves the mixture."""
        uniform, logs = uniform_points(size, 1 + len(self._terms) + len(self._sizes)), []
        for run in reversed(slices(len(uniform), _FITTED)):
            effects, chi, each, owned = self._weighted(uniform[run])
            logs.append(each)
        weights = owned * special.softmax(np.minimum(each, np.sort(each)[-4])) + 1e-300
        self._parts = [part.fitted(effects, chi, own) for part, own in zip(self._parts, weights, strict=True)]
        if len(self._parts) < _PARTS and each.max() > log_sum(each) - math.log(
            len(each) / 12
        ):  # a heavy point
            nearest = self._parts[owned[:, each.argmax()].argmax()]
            self._parts.append(nearest._replace(share=0.1, centre=effects[each.argmax()]))
        return mean_weight(np.concatenate(logs[::-1]))


class EffectSampler:
    """A `rounds.Estimator`."""

    def __init__(self, mixed: CellVariances, models: Bools, scales: Scales) -> None:
        self._cases = [_Case(mixed, model, row) for row in mixed.scales(scales) for model in models]
        self.stages = [(self.sample, 200.0 + 60 * sum(mixed.rows.shape))]
        # The Dirichlet's constant, over the marginal likelihood of the intercept with one variance.
        count, df = len(mixed.sizes), mixed.df
        self._constant = mixed.log_constant - mixed.shape * count * math.log(count)
        self._constant -= math.lgamma(df / 2) + (df * math.log(2) + math.log(2 * math.pi)) / 2

    def sample(self, cases: Ints, size: int) -> Iterator[tuple[Ints, Floats, Floats]]:
        for case in cases.tolist():
            log_bf, deviations = self._cases[case].sample(size)
            yield np.array([case]), log_bf + self._constant, deviations
