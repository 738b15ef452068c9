"""The likelihood of a model's coefficients, times the prior of the family's own ones."""

from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised.families import Family
from bayesdsl.numerics.batches import slices

CACHE = 2**15  # numbers in an array, when several such must stay in the cache


class Expansion(NamedTuple):
    """The second-order Taylor series of a log likelihood, about one point for each of several fits."""

    point: Floats
    variances: Floats  # those that the likelihood depends on
    value: Floats
    gradient: Floats
    information: Floats
    subjects: Floats  # what a mixed model has found out about its subjects there


class Fixed:
    """Of a model without subjects. `variances` is shaped (fits, all the model's variances)."""

    def __init__(self, family: Family, x: Floats, offset: Floats | None) -> None:
        self.family, self.x, self.offset = family, x, offset
        self.variances = int(family.dispersed)  # how many of the first ones the likelihood depends on

    @property
    def cost(self) -> int:
        """About how many rows' worth of arithmetic a point takes."""
        return len(self.x) * (1 + int(self.x.shape[1]) // 40)

    def log_likelihood(
        self, points: Floats, variances: Floats, near: Expansion, rng: np.random.Generator
    ) -> Floats:
        """At `points` shaped (fits, points, coefficients). An estimate may use `rng`, and is unbiased."""
        own = self.family.log_prior(points[..., : len(self.family.start)], variances[:, :1])
        return own + self._values(points, variances, near, rng)

    def expand(self, point: Floats, variances: Floats) -> Expansion:
        parts = [self._expand(point[some], variances[some]) for some in slices(len(point), self._fits)]
        value, gradient, information, subjects = map(np.concatenate, zip(*parts, strict=True))
        own = slice(len(self.family.start))
        prior = self.family.prior_derivatives(point[:, own])
        value += self.family.log_prior(point[:, None, own], variances[:, :1])[:, 0]
        gradient[:, own] += prior.gradient
        # Far out, both likelihood and prior may be straight, which would leave Newton's step undefined.
        information[:, own, own] += prior.information + 1e-3 * np.eye(len(self.family.start))
        return Expansion(point, variances[:, : self.variances], value, gradient, information, subjects)

    def remember(self, centre: Expansion) -> None:
        """Be ready for calls near this one fit."""

    def predictor(self, points: Floats) -> Floats:
        """Shaped (rows, fits, points), with the longest runs together in memory."""
        flat = points.reshape(points.shape[0] * points.shape[1], points.shape[2])
        eta = self.x @ flat.T if len(flat) > len(self.x) else (flat @ self.x.T).T
        if self.offset is not None:
            eta += self.offset[:, None]
        return eta.reshape(len(self.x), *points.shape[:2])

    @property
    def _fits(self) -> int:
        return 4 * CACHE // len(self.x)

    def _values(self, points: Floats, variances: Floats, near: Expansion, rng: np.random.Generator) -> Floats:
        values, room = np.empty(points.shape[:2]), CACHE // len(self.x)
        for fits in slices(len(points), room // points.shape[1]):
            for some in slices(points.shape[1], room):
                eta = self.predictor(points[fits, some])
                values[fits, some] = self.family.log_likelihood(eta, variances[fits, :1]).sum(axis=0)
        return values

    def _expand(self, point: Floats, variances: Floats) -> tuple[Floats, ...]:
        eta, dispersion = self.predictor(point[:, None]), variances[:, :1]
        derivatives = self.family.derivatives(self.x, eta, dispersion)
        return self.family.log_likelihood(eta, dispersion).sum(axis=0)[:, 0], *derivatives, point[:, :0]
