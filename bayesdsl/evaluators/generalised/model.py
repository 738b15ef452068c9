"""One model: its likelihood, its prior, and the normal approximation to its posterior given its variances.

Given the variances the effects are normal, so the posterior is log-concave and has one mode. A variance's
`position` is the log of its ratio to the square of its prior's scale.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.generalised.likelihood import CACHE, Expansion, Fixed
from bayesdsl.evaluators.generalised.links import softplus
from bayesdsl.numerics.batches import slices

DISPERSION = "(dispersion)"  # the name of a family's own variance
_STEPS = 100


def inverse_gamma(position: Floats) -> Floats:
    """The log density that makes the effects Cauchy."""
    return -(position + np.exp(-position) + math.log(2 * math.pi)) / 2


def half_cauchy(position: Floats) -> Floats:
    """The log density when the SD is half-Cauchy."""
    return position / 2 - softplus(position) - math.log(math.pi)


def exponential(position: Floats) -> Floats:
    """The log density when the SD is exponential."""
    return position / 2 - np.exp(position / 2) - math.log(2)


class Variance(NamedTuple):
    name: str  # the same in every model that has it
    log_prior: Callable[[Floats], Floats]
    scale: float


class Prior(NamedTuple):
    """Normal priors of the coefficients, one for each fit. They are flat in the family's own."""

    mean: Floats
    precision: Floats
    log_constant: Floats

    def take(self, fits: Ints | slice) -> "Prior":
        return Prior(self.mean[fits], self.precision[fits], self.log_constant[fits])

    def log_density(self, points: Floats) -> Floats:
        """At points shaped (fits, points, coefficients)."""
        offset = points - self.mean[:, None]
        return np.asarray(self.log_constant[:, None] - np.vecdot(offset @ self.precision, offset) / 2)


class Constraint(NamedTuple):
    """Conditions the prior on `weights @ coefficients = value`, observed with a negligible `error`."""

    weights: Floats
    value: float
    error: float


class Laplace(NamedTuple):
    """Normal approximations to the posterior of the coefficients, one for each fit."""

    mode: Floats
    precision: Floats
    log_peak: Floats  # of likelihood times prior
    expansion: Expansion

    @property
    def log_marginal(self) -> Floats:
        return np.asarray(self.log_peak - np.linalg.slogdet(self.precision / (2 * np.pi))[1] / 2)


@dataclass(frozen=True, eq=False)
class Model:
    likelihood: Fixed
    variances: Sequence[Variance]
    owner: Ints  # the variance of each coefficient after the family's own
    constraint: Constraint | None = None

    def values(self, positions: Floats) -> Floats:
        """The variances at positions shaped (fits, variances)."""
        return np.asarray(np.exp(positions) * np.array([each.scale**2 for each in self.variances]))

    def log_hyperprior(self, positions: Floats) -> Floats:
        logs = (each.log_prior(position) for each, position in zip(self.variances, positions.T, strict=True))
        return sum(logs, np.zeros(len(positions)))

    def prior(self, positions: Floats) -> Prior:
        own = ((0, 0), (len(self.likelihood.family.start), 0))
        variance = self.values(positions)[:, self.owner]
        log_constant = -np.log(2 * np.pi * variance).sum(axis=1) / 2
        diagonal = np.pad(1 / variance, own)
        mean, precision = np.zeros(diagonal.shape), diagonal[..., None] * np.eye(diagonal.shape[1])
        if self.constraint:
            weights, value, error = self.constraint
            covariance = np.pad(variance, own) * weights
            total = covariance @ weights + error**2
            mean += covariance * (value / total)[:, None]
            precision += np.outer(weights, weights) / error**2
            log_constant += np.log(total / error**2) / 2
        return Prior(mean, precision, log_constant)

    def log_prior_ratio(self, other: "Model", positions: Floats, points: Floats) -> Floats:
        """Of this model to the same one under `other` scales, at the other's points and positions."""
        effects, ratio = points[..., len(self.likelihood.family.start) :], np.zeros(points.shape[:2])
        for axis, (new, old) in enumerate(zip(self.variances, other.variances, strict=True)):
            stretch, width = (new.scale / old.scale) ** 2, (self.owner == axis).sum()
            if (
                width and new.log_prior is inverse_gamma
            ):  # without their g, Cauchy effects have a bounded ratio
                length = effects**2 @ (self.owner == axis) / old.scale**2
                ratio += (math.log(stretch) + (width + 1) * np.log((1 + length) / (stretch + length))) / 2
            else:
                position = positions[:, axis, None]
                ratio += new.log_prior(position - math.log(stretch)) - old.log_prior(position)
        return ratio

    def start(self, position: Floats) -> Expansion:
        point = np.append(self.likelihood.family.start, np.zeros(len(self.owner)))
        return self.likelihood.expand(point[None], self.values(position))


def laplace(
    likelihood: Fixed, variances: Floats, prior: Prior, start: Expansion, near: float = 0.3
) -> Laplace:
    """Newton's method for many fits at once, from one expansion that they share.

    A fit ends with a step that moves no linear predictor further than `near`, over which the expansion holds.
    So with plenty of data, most fits never look at the rows.
    """
    count, size = prior.mean.shape
    at = Expansion(*(np.array(np.broadcast_to(part, (count, *part.shape[1:]))) for part in start))
    result = Laplace(np.empty((count, size)), np.empty((count, size, size)), np.empty(count), at)
    height = at.value + prior.log_density(at.point[:, None])[:, 0]
    height[
        (at.variances != variances[:, : likelihood.variances]).any(axis=1)
    ] = -np.inf  # so it is expanded anew
    fits, length = np.arange(count), np.ones(count)
    for _ in range(_STEPS):
        own = prior.take(fits)
        gradient = at.gradient[fits] - np.matvec(own.precision, at.point[fits] - own.mean)
        precision = nudged(at.information[fits]) + own.precision
        step = np.linalg.solve(precision, gradient[..., None])[..., 0]
        gain = np.vecdot(step, gradient) / 2
        move = _largest_change(likelihood.x, step)
        done = (move <= near) & (move**2 * gain <= near**2 / 10) & np.isfinite(height[fits])
        # A fit that never gets there keeps its best point, since its expansion may promise anything.
        result.mode[fits], result.precision[fits] = at.point[fits] + done[:, None] * step, precision
        result.log_peak[fits] = height[fits] + done * gain
        going = ~done & (length[fits] > 1e-4)
        fits, step = fits[going], step[going]
        if not len(fits):
            break
        trial = likelihood.expand(at.point[fits] + length[fits, None] * step, variances[fits])
        reached = trial.value + prior.take(fits).log_density(trial.point[:, None])[:, 0]
        better = (reached > height[fits]) & np.isfinite(trial.information).all(axis=(1, 2))
        for whole, part in zip((*at, height), (*trial, reached), strict=True):
            whole[fits[better]] = part[better]
        length[fits] = np.where(better, np.minimum(2 * length[fits], 1), length[fits] / 4)
    return result


def nudged(information: Floats) -> Floats:
    """So that rounding cannot make it indefinite."""
    return information * (1 + 1e-12 * np.eye(information.shape[-1]))


def _largest_change(x: Floats, steps: Floats) -> Floats:
    runs = slices(len(steps), 4 * CACHE // len(x))
    return np.concatenate([np.abs(steps[some] @ x.T).max(axis=1) for some in runs])
