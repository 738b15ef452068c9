"""Bayes factors with a variance for each cell, by importance sampling of the effects.

A model that leaves out an effect can put it into the variance of either of two cells, so the variances have
many modes. The effects have few. Given them the variances are about inverse gamma, and the g's integrate
to Cauchy densities. The effects are drawn from a mixture that is fitted to each round's points by EM.
Where that leaves the weights uneven, as with many small cells, each round's points seed the next one's too.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.effect_proposals import Kernels, Mixtures
from bayesdsl.evaluators.linear.groups import blocks
from bayesdsl.evaluators.linear.rounds import REPLICATES, SIZES, mean_weight, uniform_points
from bayesdsl.evaluators.linear.variances import CellVariances
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

MOST_EFFECTS = 16  # a model with more leaves little out, and its variances are the easier to sample
_PARTS, _FITTED = 8, 2**13  # at most: parts of a mixture, and points that it is fitted to
_SMALL = 12  # rows, below which a cell gives the effects such long tails that they need a part of their own
_UNEVEN = 0.5  # the effective share of the points, below which a long run gets kernels as well
_KERNELS, _WIDER = 256, 1.3  # how many, and their variance over that of the effects given the variances
_GUARD = 0.2  # the share of the draws that the mixture then keeps
_EVEN = 0.8  # the effective share of the points, above which a mixture needs no more fitting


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
        self._mixtures, self._effective = self._at_modes(), np.zeros(len(self._y))
        self._kernels: dict[int, Kernels] = {}
        for size in (SIZES[1], SIZES[2], SIZES[2]):
            list(self.sample(np.flatnonzero(self._effective < _EVEN), size))

    def _sums(self, cases: Ints | slice, effects: Floats) -> tuple[Floats, Floats]:
        """Sums of squares: of each cell's residuals, and of each term's effects over its prior's scale."""
        residuals = self._y[cases] - self._x @ effects
        return self._cells @ np.square(residuals), self._terms @ np.square(effects) / self._squares[cases]

    def _modes(self) -> tuple[Floats, Floats, Floats]:
        """The posterior modes, by reweighted least squares from starts that each trust one cell most.

        The effects, their precision and the log likelihood are each led by (cases, starts).
        """
        count = len(self._sizes)
        variances = 1 - 0.99 * np.eye(count, min(count + 1, 32))[None]
        prior = np.full((1, len(self._terms), 1), 1e-9)
        for _ in range(15):
            effects, precision = self._given(slice(None), variances, prior)
            residuals, sizes = self._sums(slice(None), effects.mT)
            variances = residuals / self._sizes[:, None]
            prior = self._prior(slice(None), variances, sizes)
        return effects, precision, -self._sizes @ np.log(residuals) / 2

    def _given(self, cases: Ints | slice, variances: Floats, prior: Floats) -> tuple[Floats, Floats]:
        """The mean and precision of the effects, given the variances and each term's prior precision."""
        weighted = self._x.T * (1 / variances.mT @ self._cells)[:, :, None]
        precision = weighted @ self._x + (prior.mT @ self._terms)[..., None] * np.eye(self._x.shape[1])
        return np.linalg.solve(precision, weighted @ self._y[cases, None])[..., 0], precision

    def _prior(self, cases: Ints | slice, variances: Floats, sizes: Floats) -> Floats:
        """Each term's expected prior precision, given its effects."""
        totals = variances.mean(axis=1, keepdims=True) + sizes
        return np.asarray(2 * self._half[:, None] / totals / self._squares[cases], float)

    def _at_modes(self) -> Mixtures:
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
        return Mixtures(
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
        dimensions = self._x.shape[1] + len(self._sizes)
        counts, uniform = (
            np.count_nonzero(self._mixtures.share, axis=1),
            uniform_points(size, 1 + dimensions).T,
        )
        normal, hard = np.clip(special.ndtri(uniform[1:]), -6.9, 6.9), np.isin(cases, list(self._kernels))
        for case in cases[hard, None]:
            yield case, *mean_weight(self._with_kernels(case, counts[case[0]], uniform[0], normal))
        for count in np.unique(counts[cases[~hard]]).tolist():
            alike = cases[~hard & (counts[cases] == count)]
            for batch in (alike[some] for some in blocks(len(alike), REPLICATES * size * count * dimensions)):
                mixtures, logs = Mixtures(*(each[batch, :count] for each in self._mixtures)), []
                for run in reversed(slices(REPLICATES * size, _FITTED)):
                    effects, chi = mixtures.draw(uniform[0, run], normal[:, run])
                    densities = mixtures.log_densities(effects, chi)
                    logs.append(self._log_density(batch, effects, chi) - log_sum(densities, axis=1))
                self._improve(batch, mixtures, effects, chi, logs[-1], special.softmax(densities, axis=1))
                for place in np.flatnonzero(self._effective[batch] < _UNEVEN * (size > SIZES[2])).tolist():
                    self._seed(batch[[place]], np.vstack([effects[place], chi[place]]), logs[-1][place])
                yield batch, *mean_weight(np.hstack(logs[::-1]))

    def _with_kernels(self, case: Ints, count: int, choice: Floats, normal: Floats) -> Floats:
        """The log weights of one case's points. Its kernels are then seeded anew."""
        mixture, kernels = Mixtures(*(each[case, :count] for each in self._mixtures)), self._kernels[case[0]]
        logs, seeds, masses = [], [], []
        for run in slices(len(choice), _FITTED // 8):
            guard, own = choice[run] < _GUARD, normal[:, run]
            points = np.vstack(kernels.draw(np.maximum(choice[run] - _GUARD, 0) / (1 - _GUARD), own))
            points[:, guard] = np.hstack(mixture.draw(choice[run][guard] / _GUARD, own[:, guard]))[0]
            effects, chi = np.split(points[None], [self._x.shape[1]], axis=1)
            density = np.logaddexp(
                math.log(_GUARD) + log_sum(mixture.log_densities(effects, chi), axis=1),
                math.log(1 - _GUARD) + kernels.log_density(effects[0], chi[0]),
            )
            logs.append(self._log_density(case, effects, chi) - density)
            seeds.append(points[:, _resampled(logs[-1][0])])
            masses.append(np.full(_KERNELS, log_sum(logs[-1])))
        self._seed(case, np.hstack(seeds), np.hstack(masses))
        return np.hstack(logs)

    def _seed(self, case: Ints, points: Floats, logs: Floats) -> None:
        """Put a kernel at the variances of each of some points, which are effects and then chi-squares."""
        effects, chi = np.split(points[None, :, _resampled(logs)], [self._x.shape[1]], axis=1)
        residuals, sizes = self._sums(case, effects)
        variances = residuals / np.exp(chi)
        (centres,), (precisions,) = self._given(case, variances, self._prior(case, variances, sizes))
        # The priors that scale with the mean variance add degrees of freedom, most to the widest cells.
        mean = variances[0].mean(axis=0)
        added = (
            2 * self._shape * len(self._sizes)
            + self._terms.sum()
            - 2 * self._half @ (sizes[0] / (mean + sizes[0]))
        )
        df = self._sizes - 2 * self._shape + (variances[0] / mean * added).T / len(self._sizes)
        self._kernels[case[0]] = Kernels(centres, precisions / _WIDER, np.maximum(np.round(2 * df) / 2, 1))

    def _improve(
        self, cases: Ints, mixtures: Mixtures, effects: Floats, chi: Floats, logs: Floats, owned: Floats
    ) -> None:
        """A step of EM, and a new part at a heavy point. `owned` is each part's share of a point."""
        weights, count, points = special.softmax(logs, axis=1), *owned.shape[1:]
        self._effective[cases] = 1 / np.square(weights).sum(axis=1) / points
        capped = np.minimum(weights, np.partition(weights, -4, axis=1)[:, [-4]]) + 1e-300
        capped /= capped.sum(axis=1, keepdims=True)
        fitted = mixtures.fitted(effects, chi, owned * capped[:, None] + 1e-300)
        for field, values in zip(self._mixtures, fitted, strict=True):
            field[cases, :count] = values
        if count < _PARTS:
            heavy = np.flatnonzero(weights.max(axis=1) * points > 12)
            point = weights[heavy].argmax(axis=1)
            nearest = Mixtures(*(each[heavy, owned[heavy, :, point].argmax(axis=1)] for each in fitted))
            added = nearest._replace(share=np.full(len(heavy), 0.1), centre=effects[heavy, :, point])
            for field, values in zip(self._mixtures, added, strict=True):
                field[cases[heavy], count] = values


def _resampled(logs: Floats) -> Ints:
    """A systematic sample in proportion to these weights."""
    return np.searchsorted(special.softmax(logs).cumsum(), (np.arange(_KERNELS) + 0.5) / _KERNELS)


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
