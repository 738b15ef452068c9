"""The likelihood of a contrast at points in the g's, and its sum over them."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.conditional import Model
from bayesdsl.evaluators.linear.likelihood import log_likelihood
from bayesdsl.evaluators.linear.rounds import ratio_deviations
from bayesdsl.evaluators.parameter.normal_mean import StudentMean
from bayesdsl.evaluators.parameter.t_test import TTest
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

_CACHED = 12_000  # numbers in an array, of which the many that a step makes stay in the cache
_KEPT = 8000  # points, at most, for the shape of the likelihood


class Null(NamedTuple):
    """With the contrast at psi, Q = unexplained - 2 psi score + psi^2 information; by (point, contrast)."""

    log_det: Floats
    unexplained: Floats
    score: Floats
    information: Floats

    @classmethod
    def at(cls, model: Model, g: Floats, weights: Floats, origin: Floats, cheaply: bool = False) -> "Null":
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


class Sum(NamedTuple):
    """The likelihood as a sum over points in the g's."""

    null: Null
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
    ) -> "Sum":
        (g, logs), df = points, model.mixed.df
        null = Null.at(model, g, weights, origin, cheaply)
        at_zero = logs[:, None] + log_likelihood(null.log_det, null.unexplained, df)
        best = np.maximum(null.unexplained - null.score**2 / null.information, 1e-12 * null.unexplained)
        logs = at_zero + df / 2 * np.log(null.unexplained / best) - np.log(null.information) / 2
        total = log_sum(logs, axis=0)
        return cls(null, at_zero, np.exp(logs - total), total - log_sum(at_zero, axis=0))

    def deviations(self) -> Floats:
        """The error of a Bayes factor is about that of the likelihood at 0 against its integral."""
        return ratio_deviations(special.softmax(self.at_zero, axis=0), self.shares)

    def log_likelihood(self, positions: Floats, df: float, unit: float | None) -> Floats:
        logs = np.empty(positions.shape)
        for run in slices(positions.shape[1], 2**11 // len(self.at_zero)):
            kept, scale = self._thinned(run.start) if len(self.at_zero) > _KEPT else (slice(None), 0.0)
            null, at_zero = Null(*(part[kept, run] for part in self.null)), self.at_zero[kept, run] + scale
            for some in slices(len(positions), _CACHED // at_zero.size):
                logs[some, run] = log_sum(
                    null.log_ratio(positions[some, None, run], df, unit) + at_zero, axis=1
                )
        return logs

    def _thinned(self, contrast: int) -> tuple[Ints, Floats]:
        """A systematic sample of the points, and the logs of their weights.

        It is taken in order of how far a point favours the null, so the Bayes factor hardly moves.
        """
        null, shares = special.softmax(self.at_zero[:, contrast]) + 1e-300, self.shares[:, contrast] + 1e-300
        between = np.sqrt(null) * np.sqrt(shares)
        chances, order = (null + shares + between / between.sum()) / 3, np.argsort(null / shares)
        kept = order[np.searchsorted(chances[order].cumsum(), (np.arange(_KEPT) + 0.5) / _KEPT)]
        return kept, -np.log(_KEPT * chances[kept, None])


def t_values(
    model: Model, g: Floats, weights: Floats, origin: Floats, cheaply: bool = False
) -> tuple[Floats, Floats]:
    """The contrasts at the first of these points, and the largest t that each has at any."""
    mean, variance, unexplained, _ = model.moments(g, weights, cheaply)
    t = (mean - origin) * np.sqrt(model.mixed.df / variance / unexplained)
    return mean[0], np.abs(t).max(axis=0)
