"""The likelihood of a model's coefficients, times the prior of the family's own ones, and its normal fits."""

from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.generalised.families import Derivatives, Family
from bayesdsl.evaluators.generalised.points import REPLICATES
from bayesdsl.evaluators.generalised.rules import Rules
from bayesdsl.numerics.batches import slices

_STEPS = 100
_STEP = 0.2  # in SDs, for differences
CACHE = 2**15  # numbers in an array, when several such must stay in the cache


class Expansion(NamedTuple):
    """The second-order Taylor series of a log likelihood, about one point for each of several fits."""

    point: Floats
    variances: Floats  # those that the likelihood depends on
    value: Floats
    gradient: Floats
    information: Floats
    sites: Floats  # of a mixed model, packed
    roots: Floats  # of its subjects' covariances

    def take(self, fits: Ints | slice) -> "Expansion":
        return Expansion(*(part[fits] for part in self))


class Prior(NamedTuple):
    """Normal priors of the coefficients, one for each fit. They are flat in the family's own."""

    mean: Floats
    precision: Floats
    log_constant: Floats

    def take(self, fits: Ints | slice) -> "Prior":
        return Prior(self.mean[fits], self.precision[fits], self.log_constant[fits])

    def log_density(self, points: Floats) -> Floats:
        """The log prior density at points shaped (fits, points, coefficients)."""
        offset = points.mT - self.mean[..., None]
        return np.asarray(self.log_constant[:, None] - (self.precision @ offset * offset).sum(axis=1) / 2)


class Laplace(NamedTuple):
    """Normal approximations to the posterior of the coefficients, one for each fit."""

    mode: Floats
    precision: Floats
    log_peak: Floats  # of likelihood times prior, without subjects
    expansion: Expansion


class Fixed:
    """The likelihood of a model without subjects. `variances` is shaped (fits, the model's variances)."""

    far = 0.2  # what is `near` enough for a profile

    def __init__(self, family: Family, x: Floats, offset: Floats | None) -> None:
        self.family, self.x, self.offset = family, x, offset
        self.variances = int(family.dispersed)  # how many of the first ones the likelihood depends on
        self._rounded = x.astype(family.rounding, copy=False)

    def costs(self, nodes: int) -> tuple[float, float]:
        """About how many rows' worth of arithmetic a point takes, and a fit."""
        point = len(self.x) * (1 + self.x.shape[1] / 40)
        return point, 6 * point

    def log_likelihood(self, points: Floats, near: Expansion, rules: Rules | None) -> Floats:
        """The value at `points` shaped (fits, points, coefficients), with a rule for each fit's subjects."""
        own = self.family.log_prior(points[..., : len(self.family.start)], near.variances[:, :1])
        return own + self._values(points, near, rules)

    def expand(self, point: Floats, variances: Floats) -> Expansion:
        parts = [self._expand(point[some], variances[some]) for some in slices(len(point), self._fits)]
        value, gradient, information = map(np.concatenate, zip(*parts, strict=True))
        own = slice(len(self.family.start))
        prior = self.own_derivatives(point)
        value += self.family.log_prior(point[:, None, own], variances[:, :1])[:, 0]
        gradient[:, own] += prior.gradient
        information[:, own, own] += prior.information
        return Expansion(
            point, variances[:, : self.variances], value, gradient, information, *[point[:, :0]] * 2
        )

    def fit(self, variances: Floats, prior: Prior, start: Expansion, near: float) -> Laplace:
        """Newton's method for many fits at once, from one expansion that they share.

        A fit ends with a step that moves no linear predictor further than `near`, over which the expansion
        holds. So with plenty of data, most fits never look at the rows.
        """
        count, size = prior.mean.shape
        at = Expansion(*(np.array(np.broadcast_to(part, (count, *part.shape[1:]))) for part in start))
        result = Laplace(np.empty((count, size)), np.empty((count, size, size)), np.empty(count), at)
        log_density = at.value + prior.log_density(at.point[:, None])[:, 0]
        stale = (at.variances != variances[:, : self.variances]).any(axis=1)
        log_density[stale] = -np.inf  # so that it is expanded anew
        fits, length = np.arange(count), np.ones(count)
        for _ in range(_STEPS):
            own = prior.take(fits)
            gradient = at.gradient[fits] - np.matvec(own.precision, at.point[fits] - own.mean)
            precision = nudged(at.information[fits] + own.precision)
            step = np.linalg.solve(precision, gradient[..., None])[..., 0]
            gain = np.vecdot(step, gradient) / 2
            move = _largest_change(self.x, step)
            done = (move <= near) & (move**2 * gain <= near**2 / 10) & np.isfinite(log_density[fits])
            # A fit that never gets there keeps its best point, since its expansion may promise anything.
            result.mode[fits], result.precision[fits] = at.point[fits] + done[:, None] * step, precision
            result.log_peak[fits] = log_density[fits] + done * gain
            going = ~done & (length[fits] > 1e-4)
            fits, step = fits[going], step[going]
            if not len(fits):
                break
            trial = self.expand(at.point[fits] + length[fits, None] * step, variances[fits])
            reached = trial.value + prior.take(fits).log_density(trial.point[:, None])[:, 0]
            better = (reached > log_density[fits]) & np.isfinite(trial.information).all(axis=(1, 2))
            for whole, part in zip((*at, log_density), (*trial, reached), strict=True):
                whole[fits[better]] = part[better]
            length[fits] = np.where(better, np.minimum(2 * length[fits], 1), length[fits] / 4)
        return result

    def own_derivatives(self, point: Floats) -> Derivatives:
        """The derivatives of the log prior of the family's own coefficients."""
        count = len(self.family.start)
        gradient, information = self.family.prior_derivatives(point[:, :count])
        # Far out, both likelihood and prior may be straight, which would leave Newton's step undefined.
        return Derivatives(gradient, information + 1e-3 * np.eye(count))

    def third(self, normal: Laplace, variances: Floats, axes: Floats) -> Floats:
        """The third derivatives of one fit's log posterior, along the `axes` that standardise it."""
        own, mode = axes[:, : len(self.family.start)], normal.mode[:, : len(self.family.start)]
        around = self.own_derivatives(mode + _STEP * np.vstack([own, -own])).information
        ahead, behind = np.split(own @ around @ own.T, 2)
        # The second derivatives of the family's map, by differences, add to them.
        sums, differences = (_STEP * (own[:, None] + sign * own) for sign in (1, -1))
        curved = [self.family.curved(mode + each, mode) for each in (sums, -sums, differences, -differences)]
        curvature = (curved[0] + curved[1] - curved[2] - curved[3]) / (2 * _STEP) ** 2
        curvature = curvature @ np.linalg.inv(axes)[: own.shape[1]]
        curvature = curvature + curvature.transpose(1, 2, 0) + curvature.transpose(2, 0, 1)
        return np.asarray(self._third(normal, variances, axes) + (behind - ahead) / (2 * _STEP) - curvature)

    def _third(self, normal: Laplace, variances: Floats, axes: Floats) -> Floats:
        """The rows' part of those derivatives, from the change of their information."""
        around = normal.mode + _STEP * np.vstack([axes, -axes])
        parts = [self._expand(around[some], variances)[2] for some in slices(len(around), self._fits)]
        ahead, behind = np.split(axes @ np.concatenate(parts) @ axes.T, 2)
        return np.asarray((behind - ahead) / (2 * _STEP))

    def rules(self, centre: Expansion, count: int, nodes: int, rng: np.random.Generator) -> Rules | None:
        return None

    def at_centre(self, centre: Expansion, nodes: int) -> Floats:
        """Each subject's log likelihood, shaped (subjects, replicates). Every model gets the same rules."""
        return np.zeros((0, REPLICATES))

    def predictor(self, points: Floats) -> Floats:
        """The linear predictor, shaped (rows, fits, points), with the longest runs together in memory."""
        flat = points.reshape(points.shape[0] * points.shape[1], points.shape[2])
        x = self._rounded if points.dtype == self._rounded.dtype else self.x
        eta = x @ flat.T if len(flat) > len(x) else (flat @ x.T).T
        if self.offset is not None:
            eta += self.offset[:, None]
        return eta.reshape(len(x), *points.shape[:2])

    @property
    def _fits(self) -> int:
        """How many to expand together: more than the coefficients if they fit, which makes `gram` quick."""
        return min(max(2 * self.x.shape[1], CACHE // len(self.x)), 4 * CACHE // len(self.x))

    def _values(self, points: Floats, near: Expansion, rules: Rules | None) -> Floats:
        values, points = np.empty(points.shape[:2]), points.astype(self.family.rounding, copy=False)
        room = 8 * CACHE // (points.itemsize * len(self.x))
        for fits in slices(len(points), room // points.shape[1]):
            for some in slices(points.shape[1], room):
                eta = self.predictor(points[fits, some])
                values[fits, some] = self.family.log_likelihood(eta, near.variances[fits, :1]).sum(axis=0)
        return values

    def _expand(self, point: Floats, variances: Floats) -> tuple[Floats, ...]:
        eta, dispersion = self.predictor(point[:, None]), variances[:, :1]
        derivatives = self.family.derivatives(self.x, eta, dispersion)
        return self.family.log_likelihood(eta, dispersion).sum(axis=0)[:, 0], *derivatives


def nudged(precision: Floats) -> Floats:
    """The matrix with a slightly larger diagonal, so that rounding leaves it definite."""
    return precision * (1 + 1e-12 * np.eye(precision.shape[-1]))


def _largest_change(x: Floats, steps: Floats) -> Floats:
    runs = slices(len(steps), CACHE // len(x))
    return np.concatenate([np.abs(steps[some] @ x.T).max(axis=1) for some in runs])


def root_of(precision: Floats) -> Floats:
    """Triangular R, such that standard normal rows times R have this precision."""
    return np.asarray(np.linalg.inv(np.linalg.cholesky(precision)), float)
