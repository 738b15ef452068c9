"""A cheap stand-in for the likelihood of models whose random effects are costly to integrate out.

The likelihood is the restricted one, which is the same for all fixed terms, times the normal density of the
generalised least-squares effects. In a balanced design the first is a product over the random terms, the
effects are constant, and their covariance is linear in the g's. The stand-in takes those forms, and
matches the true values at one point.
"""

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.approximation import STEP, Orthogonal, probes
from bayesdsl.evaluators.linear.groups import blocks
from bayesdsl.evaluators.linear.likelihood import MixedModel
from bayesdsl.evaluators.linear.products import Products
from bayesdsl.evaluators.linear.selection import Selection

_FAR = 1e6  # times a stratum's variance, at which all that is bounded has levelled off


class Emulator:
    def __init__(self, mixed: MixedModel, g: Floats) -> None:
        """It is exact where the random terms have these g's."""
        self._count = count = len(g)
        known = mixed.estimable[0]
        far = _FAR * (g + 1 / np.array(mixed.replicates[:count]))
        fit, near = mixed.least_squares(np.vstack([probes(g[None])[0], g + np.diag(far)])), 1 + 2 * count
        # The intercept has a flat prior, so only what is orthogonal to it counts.
        self._turn = known @ np.linalg.svd(known[:1])[2][1:].T
        effects, covariance = fit.effects @ self._turn, self._turn.T @ fit.covariance @ self._turn
        self._restricted = Orthogonal.matching(
            g[None], fit.log_det[None, :near], fit.unexplained[None, :near], mixed.column_counts[:count]
        ).take(0)

        # Only an effect that a random term can stand in for has a variance that grows with g without end.
        values, vectors = np.linalg.eigh((covariance[near:] - covariance[0]) / far[:, None, None])
        values *= values * mixed.column_counts[:count, None] > _FAR**-0.5
        endless = vectors * values[:, None] @ vectors.mT

        # The bordered matrix [covariance, effects] is the sum of these kernels, each times its feature.
        size, (low, high) = len(self._turn.T), np.split(np.arange(1, near), 2)
        slopes = (covariance[high] - covariance[low]) / ((STEP - 1 / STEP) * g[:, None, None])
        shrinkage = 1 / (1 + self._restricted.b * g * [[1 / STEP], [STEP]])
        self._kernels = kernels = np.zeros((1 + 3 * count, size + 1, size + 1))
        kernels[low, :-1, :-1], kernels[high, :-1, :-1] = endless, slopes - endless
        kernels[near:, -1, :-1] = (effects[high] - effects[low]) / np.diff(shrinkage, axis=0).T
        kernels[0, :-1, :-1], kernels[0, -1] = covariance[0], np.append(effects[0], 1e100)
        kernels[0] -= np.tensordot(self._features(g)[1:], kernels[1:], 1)

    def _features(self, g: Floats) -> Floats:
        """1, the g's, the g's levelled off above the anchor, and their shrinkage factors."""
        anchor, b = self._restricted.anchor, self._restricted.b
        excess = np.maximum(g - anchor, 0)
        levelled = np.minimum(g, anchor) + excess / (1 + excess / (anchor + 1 / b))
        return np.concatenate([np.ones((*g.shape[:-1], 1)), g, levelled, 1 / (1 + b * g)], axis=-1)

    def covariance(self, g: Floats) -> Floats:
        """The covariance of the least-squares effects but the intercept, at points in the random g's."""
        turned = np.tensordot(self._features(g), self._kernels[:, :-1, :-1], 1)
        return np.asarray(self._turn @ turned @ self._turn.T, float)

    def factorise(self, selection: Selection, g: Floats) -> tuple[Floats, Floats]:
        """As `MixedModel.factorise`, for all effects but the intercept."""
        random, fixed = np.split(g, [self._count], axis=-1)
        log_det, unexplained = self._restricted.at(random)
        matrices = np.tensordot(self._features(random), self._kernels, 1)
        covariance, effects = matrices[..., :-1, :-1], matrices[..., -1:, :-1]
        precision = np.linalg.inv(covariance)
        gram, cross = self._turn @ precision @ self._turn.T, self._turn @ precision @ effects.mT
        gram[..., 0, 0] = 1
        squares = unexplained[..., None] + (effects @ precision * effects).sum(axis=-1)
        log_det = log_det + np.linalg.slogdet(covariance)[1]
        return selection.factorise(Products(gram, cross, squares, log_det, np.zeros(cross.shape)), fixed)

    def at(self, selection: Selection, g: Floats) -> tuple[Floats, Floats]:
        """As `MixedModel.at`."""
        random, size = g[..., : self._count], len(self._kernels[0])
        log_det, unexplained = self._restricted.at(random)
        features = np.concatenate([self._features(random), g[..., self._count :]], axis=2)
        columns = np.pad(self._turn.T @ selection.basis[..., 1:], ((0, 0), (0, 1), (0, 0)))
        owned = selection.owner[:, None] == np.arange(g.shape[2] - self._count)[:, None]
        for some in blocks(len(g), max(g.shape[1:]) * size**2):
            own = (columns[some, None] * owned[some, :, None]) @ columns[some, None].mT
            kernels = np.concatenate(
                [np.broadcast_to(self._kernels, (len(own), *self._kernels.shape)), own], axis=1
            )
            for part in blocks(g.shape[1], size**2):
                matrices = features[some, part] @ kernels.reshape(len(own), -1, size**2)
                factors = np.linalg.cholesky(matrices.reshape(len(own), -1, size, size))
                log_det[some, part] += 2 * np.log(factors.diagonal(0, 2, 3)[..., :-1]).sum(axis=2)
                unexplained[some, part] += np.square(factors[..., -1, :-1]).sum(axis=2)
        return log_det, unexplained
