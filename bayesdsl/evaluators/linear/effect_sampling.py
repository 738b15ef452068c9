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
from bayesdsl.evaluators.linear.groups import blocks
from bayesdsl.evaluators.linear.rounds import REPLICATES, SIZES, mean_weight, uniform_points
from bayesdsl.evaluators.linear.variances import CellVariances
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

MOST_EFFECTS = 16  # a model with more leaves little out, and its variances are the easier to sample
_KNOTS = np.linspace(-7, 7, 1401)  # normal numbers, at which chi-square quantiles are tabulated
_PARTS, _FITTED = 8, 2**13  # at most: parts of a mixture, and points that it is fitted to
_SMALL = 12  # rows, below which a cell gives the effects such long tails that they need a part of their own
_EVEN = 0.8  # the effective share of the points, above which a mixture needs no more fitting


class _Mixtures(NamedTuple):
    """Every field is led by (cases, parts). Points run along the last axis of what is drawn."""

    share: Floats  # 0 for a part that is not in use
    centre: Floats
    covariance: Floats
    stretch: Floats  # normal numbers z become sinh(stretch z) / stretch, for heavier tails
    df: Floats  # given the effects, a variance is its residual sum of squares over a chi-square on this many

    def draw(self, choice: Floats, normal: Floats) -> tuple[Floats, Floats, Floats]:
        """The effects, the logs of the chi-squares, and each part's log density at them, times its share.

        The densities lack exp(-chi-square / 2), which the likelihood has too.
        """
        shares = self.share**0.8
        shares = 0.9 * shares / shares.sum(axis=1, keepdims=True) + 0.1 / shares.shape[1]
        chosen = (choice > shares.cumsum(axis=1)[:, :-1, None]).sum(axis=1, keepdims=True)
        values, vectors = np.linalg.eigh(self.covariance)
        (first, second), sds = np.split(normal, [values.shape[-1]]), np.sqrt(values)[..., None, :]
        centre, stretch = self.centre[..., None], self.stretch[..., None, None]
        stretches, which = np.unique(self.stretch, return_inverse=True)
        stretched = np.array([np.sinh(each * first) / each for each in stretches])
        effects = np.take_along_axis(centre + vectors * sds @ stretched[which], chosen[:, None], 1)[:, 0]

        dfs, which = np.unique(self.df, return_inverse=True)
        tables, (knot, past) = (
            np.hstack([*map(_log_chi_square, dfs)]),
            np.divmod(100 * (second - _KNOTS[0]), 1),
        )
        knot = np.take_along_axis(which.mT, chosen, 2) * len(_KNOTS) + knot.astype(np.intp)
        chi = tables[knot] * (1 - past) + tables[knot + 1] * past

        x = stretch * (vectors / sds).mT @ (effects[:, None] - centre)
        squares = (np.square(np.arcsinh(x) / stretch) + np.log1p(x * x)).sum(axis=2)
        constant = (special.gammaln(self.df / 2) + self.df / 2 * math.log(2)).sum(axis=2)
        constant += np.log(2 * math.pi * values).sum(axis=2) / 2 - np.log(shares)
        return effects, chi, (self.df @ chi - squares) / 2 - constant[..., None]

    def fitted(self, effects: Floats, chi: Floats, weights: Floats) -> "_Mixtures":
        """To points with a weight for each part, as far as their effective number can be trusted."""
        own = weights / weights.sum(axis=2, keepdims=True)
        trust, mean = 1 / (1 + effects.shape[1] * np.square(own).sum(axis=2, keepdims=True)), own @ effects.mT
        gaps = effects[:, None] - mean[..., None]
        return _Mixtures(
            weights.sum(axis=2),
            self.centre + trust * (mean - self.centre),
            self.covariance + trust[..., None] * (gaps * own[:, :, None] @ gaps.mT - self.covariance),
            self.stretch,
            np.maximum(np.round(2 * (self.df + trust * (own @ np.exp(chi).mT - self.df))) / 2, 1),
        )


@lru_cache(maxsize=512)
def _log_chi_square(df: float) -> Floats:
    return np.asarray(np.log(2 * special.gammaincinv(df / 2, special.ndtr(_KNOTS))), float)


class _Model:
    """One model. Its cases are the responses, each under every row of scales."""

    def __init__(self, mixed: CellVariances, model: Bools, scales: Floats) -> None:
        (basis,), (owner,), _ = mixed.select(model[None])
        columns, responses = np.split(mixed.rows, [len(basis)], axis=1)
        self._x, self._sizes, self._shape = columns @ basis, mixed.sizes, mixed.shape
        self._y = (responses + columns @ mixed.centre).T.repeat(len(scales), axis=0)[..., None]
        self._cells = np.eye(len(mixed.sizes))[:, mixed.group]
        self._terms = np.pad(np.unique(owner)[:, None] == owner, ((0, 0), (1, 0))).astype(float)
        squares = np.square(scales[:, mixed.leading + np.unique(owner), None])
        self._squares = np.tile(squares, (responses.shape[1], 1, 1))
        self._half = (self._terms.sum(axis=1) + 1) / 2
        self._mixtures, self._even = self._at_modes(), np.zeros(len(self._y), bool)
        for size in (SIZES[1], SIZES[2], SIZES[2]):
            list(self.sample(np.flatnonzero(~self._even), size))

    def _sums(self, cases: Ints | slice, effects: Floats) -> tuple[Floats, Floats]:
        """Sums of squares: of each cell's residuals, and of each term's effects over its prior's scale."""
        residuals = self._y[cases] - self._x @ effects
        return self._cells @ np.square(residuals), self._terms @ np.square(effects) / self._squares[cases]

    def _modes(self) -> tuple[Floats, Floats, Floats]:
        """The posterior modes, by reweighted least squares from starts that each trust one cell most.

        The effects, their precision and the log likelihood are each led by (cases, starts).
        """
        count, unit = len(self._sizes), np.eye(self._x.shape[1])
        variances = 1 - 0.99 * np.eye(count, min(count + 1, 32))[None]
        prior = np.full((1, len(self._terms), 1), 1e-9)
        for _ in range(15):
            weighted = self._x.T * (1 / variances.mT @ self._cells)[:, :, None]
            precision = weighted @ self._x + (prior.mT @ self._terms)[..., None] * unit
            effects = np.linalg.solve(precision, weighted @ self._y[:, None])[..., 0]
            residuals, sizes = self._sums(slice(None), effects.mT)
            variances = residuals / self._sizes[:, None]
            prior = 2 * self._half[:, None] / (variances.mean(axis=1, keepdims=True) + sizes) / self._squares
        return effects, precision, -self._sizes @ np.log(residuals) / 2

    def _at_modes(self) -> _Mixtures:
        """A part at each distinct mode that matters, the highest first."""
        effects, precision, fits = self._modes()
        cases, shares = np.arange(len(fits))[:, None], np.exp(fits - fits.max(axis=1, keepdims=True))
        order = np.argsort(-fits, axis=1, kind="stable")
        effects, precision, shares = effects[cases, order], precision[cases, order], shares[cases, order]
        gaps = effects[:, :, None] - effects[:, None]
        near = np.tril((gaps @ precision * gaps).sum(axis=3) <= 4, -1)
        for start in range(fits.shape[1]):
            shares[:, start] *= (shares[:, start] > 1e-5) & ~(near[:, start] & (shares > 0)).any(axis=1)
        counts = np.minimum(np.count_nonzero(shares, axis=1), _PARTS - 1)[:, None]
        used = np.arange(_PARTS) < counts
        modes = np.argsort(shares == 0, axis=1, kind="stable")[cases, np.arange(_PARTS) * used]
        tails = (np.arange(_PARTS) == counts) & ((self._sizes.min() < _SMALL) | (counts > 1))
        return _Mixtures(
            shares[cases, modes] * used + 0.2 * tails,
            effects[cases, modes],
            np.linalg.inv(precision[cases, modes]) * np.where(tails.any(axis=1), 2, 1.2)[:, None, None, None],
            np.where(tails, 1.2, 0.25),
            np.tile(self._sizes, (*used.shape, 1)),
        )

    def _log_density(self, cases: Ints, effects: Floats, chi: Floats) -> Floats:
        """The joint log density of data, effects and log variances, less a constant and -chi-square / 2."""
        residuals, sizes = self._sums(cases, effects)
        log_variances = np.log(residuals) - chi
        mean = np.exp(log_variances).mean(axis=1, keepdims=True)
        cauchy = -self._half @ np.log(np.pi * (1 + sizes / mean)) + special.gammaln(self._half).sum()
        cauchy -= (self._half - 0.5) @ np.log(self._squares[cases])
        power = self._shape * len(self._sizes) + self._terms.sum() / 2
        return np.asarray(
            (self._shape - self._sizes / 2) @ log_variances - power * np.log(mean[:, 0]) + cauchy
        )

    def sample(self, cases: Ints, size: int) -> Iterator[tuple[Ints, Floats, Floats]]:
        """A `rounds.Stage`, which also improves the mixtures."""
        if not len(cases):
            return
        dimensions, counts = (
            self._x.shape[1] + len(self._sizes),
            np.count_nonzero(self._mixtures.share, axis=1),
        )
        uniform = uniform_points(size, 1 + dimensions).T
        normal = np.clip(special.ndtri(uniform[1:]), -6.9, 6.9)
        for count in np.unique(counts[cases]).tolist():
            alike = cases[counts[cases] == count]
            for batch in (alike[some] for some in blocks(len(alike), REPLICATES * size * count * dimensions)):
                mixtures, logs = _Mixtures(*(each[batch, :count] for each in self._mixtures)), []
                for run in reversed(slices(REPLICATES * size, _FITTED)):
                    effects, chi, densities = mixtures.draw(uniform[0, run], normal[:, run])
                    logs.append(self._log_density(batch, effects, chi) - log_sum(densities, axis=1))
                self._improve(batch, mixtures, effects, chi, logs[-1], special.softmax(densities, axis=1))
                yield batch, *mean_weight(np.hstack(logs[::-1]))

    def _improve(
        self, cases: Ints, mixtures: _Mixtures, effects: Floats, chi: Floats, logs: Floats, owned: Floats
    ) -> None:
        """A step of EM, and a new part at a heavy point. `owned` is each part's share of a point."""
        weights, count, points = special.softmax(logs, axis=1), *owned.shape[1:]
        self._even[cases] = np.square(weights).sum(axis=1) * points * _EVEN < 1
        capped = np.minimum(weights, np.partition(weights, -4, axis=1)[:, [-4]]) + 1e-300
        capped /= capped.sum(axis=1, keepdims=True)
        fitted = mixtures.fitted(effects, chi, owned * capped[:, None] + 1e-300)
        for field, values in zip(self._mixtures, fitted, strict=True):
            field[cases, :count] = values
        if count < _PARTS:
            heavy = np.flatnonzero(weights.max(axis=1) * points > 12)
            point = weights[heavy].argmax(axis=1)
            nearest = _Mixtures(*(each[heavy, owned[heavy, :, point].argmax(axis=1)] for each in fitted))
            added = nearest._replace(share=np.full(len(heavy), 0.1), centre=effects[heavy, :, point])
            for field, values in zip(self._mixtures, added, strict=True):
                field[cases[heavy], count] = values


class EffectSampler:
    """A `rounds.Estimator`, with a row for each response under each row of scales."""

    def __init__(self, mixed: CellVariances, models: Bools, scales: Scales) -> None:
        self._models = [_Model(mixed, model, mixed.scales(scales)) for model in models]
        self.stages = [(self.sample, 100.0 + 20 * (len(mixed.rows) + len(mixed.gram)))]
        # The Dirichlet's constant, over the marginal likelihood of the intercept with one variance.
        count, df = len(mixed.sizes), mixed.df
        self._constant = mixed.log_constant - mixed.shape * count * math.log(count)
        self._constant -= math.lgamma(df / 2) + (df * math.log(2) + math.log(2 * math.pi)) / 2

    def sample(self, cases: Ints, size: int) -> Iterator[tuple[Ints, Floats, Floats]]:
        rows, places = np.divmod(cases, len(self._models))
        for place, model in enumerate(self._models):
            for batch, log_bf, deviations in model.sample(rows[places == place], size):
                yield batch * len(self._models) + place, log_bf + self._constant, deviations
