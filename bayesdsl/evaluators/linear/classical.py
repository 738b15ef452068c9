"""Classical F and t tests of one model: least squares, or with random terms REML and Satterthwaite's df."""

from functools import cached_property

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.linear.likelihood import LeastSquares, MixedModel

_STEP = 2e-4  # of finite differences


class Classical:
    """Works on ln(1 + replicates g), which in a balanced design is the log of a stratum's variance."""

    def __init__(self, mixed: MixedModel) -> None:
        self._mixed = mixed

    @property
    def _df(self) -> float:
        return self._mixed.reduced.n - len(self._mixed.estimable[0].T)

    def _fit(self, points: Floats) -> tuple[LeastSquares, Floats]:
        """The generalised least-squares fit at these points, and its REML deviance."""
        fit = self._mixed.least_squares(np.expm1(points) / self._mixed.replicates[: points.shape[1]])
        return fit, fit.log_det + self._df * np.log(fit.unexplained)

    @cached_property
    def _reml(self) -> tuple[LeastSquares, Floats]:
        """The fit at the REML estimate and then a step up along each axis, and the estimate's covariance.

        If all subjects have the same cells, a g may fall below 0, as in the classical analysis of variance.
        """
        mixed, count = self._mixed, self._mixed.leading
        if not count:
            return self._fit(np.ones((1, 0)))[0], np.zeros((0, 0))
        replicates, steps = np.array(mixed.replicates[:count]), _STEP * np.eye(count)
        balanced = (
            mixed.random and len(mixed.subjects.counts) == 1 and not mixed.layout.intercept + mixed.ratios
        )
        lowest = -12 if balanced else 2 * _STEP
        first, second = np.triu_indices(count, 1)
        stencil = np.vstack([np.zeros(count), steps, -steps, steps[first] + steps[second]])
        point, fractions = np.log1p(replicates / 8), 0.4 ** np.arange(5)[:, None]
        for _ in range(100):  # Newton's method, with a search along its step
            fit, deviance = self._fit(point + stencil)
            up, down, both = np.split(deviance[1:] - deviance[0], [count, 2 * count])
            gradient, hessian = (up - down) / (2 * _STEP), np.diag(up + down)
            hessian[first, second] = hessian[second, first] = both - up[first] - up[second]
            inverse = _inverse(hessian / _STEP**2, (point > lowest) | (gradient < 0))
            # Along each axis the deviance is about d (x + exp(-x)), for which this step would be exact.
            step = -np.log1p(np.maximum(inverse @ gradient, -0.95))
            trials = np.maximum(point + fractions * step, lowest)
            deviances = self._fit(trials)[1]
            if not deviances.min() < deviance[0] - 1e-8:
                break
            point = trials[deviances.argmin()]
        return LeastSquares(*(each[: count + 1] for each in fit)), 2 * inverse

    def _satterthwaite(self, log_variances: Floats) -> Floats:
        """The df of variance estimates, from their logs at the points of `_reml`, which lead."""
        if self._df < 1:
            return np.full(log_variances.shape[1], np.nan)
        gradients = (log_variances[1:] - log_variances[0]) / _STEP
        return np.asarray(2 / (2 / self._df + (gradients * (self._reml[1] @ gradients)).sum(axis=0)), float)

    def hypothesis(self, term: int) -> Floats:
        """Weights on the effects for as many of the term's own as the data can tell from the other terms'."""
        own = self._mixed.fixed.transform[1 + np.flatnonzero(self._mixed.fixed.term == term)]
        own = np.linalg.qr(own.T)[0].T
        left, singular, _ = np.linalg.svd(own @ self._mixed.estimable[1])
        return np.asarray(left[:, np.count_nonzero(singular > 1e-7) :].T @ own, float)

    def f_test(self, term: int) -> tuple[float, float, float]:
        """F of type III, and its two degrees of freedom. All are NaN if there is nothing to test with."""
        weights = self.hypothesis(term)
        if not len(weights) or self._df < 1:
            return np.nan, np.nan, np.nan
        fit = self._reml[0]
        effects = weights @ fit.effects[0]
        covariance = weights @ fit.covariance @ weights.T
        log_variance = np.linalg.slogdet(covariance)[1] / len(weights) + np.log(fit.unexplained)
        f = effects @ np.linalg.solve(covariance[0], effects) / len(weights) * self._df / fit.unexplained[0]
        return float(f), len(weights), float(self._satterthwaite(log_variance[:, None])[0])

    def t_tests(self, weights: Floats) -> tuple[Floats, Floats, float, Floats]:
        """Linear functions' estimates and standard errors, the residual SD, and each one's df."""
        fit, (response,) = self._reml[0], self._mixed.reduced.responses
        unit, variance = response.spread * response.unit, fit.unexplained / max(self._df, 1)
        variances = ((weights @ fit.covariance) * weights).sum(axis=2) * variance[:, None]
        unknown = np.linalg.norm(weights @ self._mixed.estimable[1], axis=1) / np.linalg.norm(weights, axis=1)
        variances = np.where((unknown > 1e-7) | (self._df < 1), np.nan, variances)
        se, sd = np.sqrt(variances[0]) * unit, float(np.sqrt(variance[0])) * unit
        return weights @ fit.effects[0] * unit, se, sd, self._satterthwaite(np.log(variances))


def _inverse(hessian: Floats, free: Bools) -> Floats:
    """The inverse of the Hessian's free part, made positive definite. Flat directions are left out."""
    values, vectors = np.linalg.eigh(hessian * np.outer(free, free))
    curved = np.abs(values) > 1e-4 * np.abs(values).max()
    return np.asarray(vectors[:, curved] / np.abs(values[curved]) @ vectors[:, curved].T, float)
