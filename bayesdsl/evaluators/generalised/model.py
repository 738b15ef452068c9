"""One model: its likelihood and its prior.

Given the variances the effects are normal, so the posterior is log-concave and has one mode. A variance's
`position` is the log of its ratio to the square of its prior's scale.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.generalised.likelihood import Expansion, Fixed, Prior
from bayesdsl.evaluators.generalised.links import softplus
from bayesdsl.evaluators.generalised.points import mirrored_normals

DISPERSION = "(dispersion)"  # the name of a family's own variance


def inverse_gamma(position: Floats) -> Floats:
    """The log density that makes the effects Cauchy."""
    return -(position + np.exp(-position) + math.log(2 * math.pi)) / 2


def half_cauchy(position: Floats) -> Floats:
    """The log density when the SD is half-Cauchy."""
    return position / 2 - softplus(position) - math.log(math.pi)


def exponential(position: Floats) -> Floats:
    """The log density when the SD is exponential."""
    return position / 2 - np.exp(position / 2) - math.log(2)


def log_cauchy(squares: Floats, columns: Bools, scale: float) -> Floats:
    """The density of the coefficients in these `columns`, which share a g, from the `squares` of all."""
    half = (columns.sum() + 1) / 2
    return np.asarray(
        math.lgamma(half) + math.log(scale) - half * np.log(np.pi * (scale**2 + squares @ columns))
    )


class Variance(NamedTuple):
    name: str  # the same in every model that has it
    log_prior: Callable[[Floats], Floats]
    scale: float


class Constraint(NamedTuple):
    """Gives the contrast `weights @ coefficients` a normal prior. Given it, the effects keep their own."""

    weights: Floats
    mean: float
    variance: float | None  # negligible, to fix the contrast; or None for the last of the model's variances


class Cauchy(NamedTuple):
    """The prior of some coefficients with their g integrated out."""

    variance: Variance
    columns: Bools


@dataclass(frozen=True, eq=False)
class Model:
    likelihood: Fixed
    variances: Sequence[Variance]
    owner: Ints  # for each coefficient after the family's own, its place in `variances`, or -1
    constraint: Constraint | None = None
    cauchy: Sequence[Cauchy] = ()
    stand_in: Prior | None = None  # for those in fits: a normal prior that gives much the same posterior

    def values(self, positions: Floats) -> Floats:
        """The variances at positions shaped (fits, variances)."""
        return np.asarray(np.exp(positions) * np.array([each.scale**2 for each in self.variances]))

    def log_hyperprior(self, positions: Floats) -> Floats:
        logs = (each.log_prior(position) for each, position in zip(self.variances, positions.T, strict=True))
        return sum(logs, np.zeros(len(positions)))

    def columns(self, axis: int) -> Bools:
        """The coefficients that have this variance."""
        return np.append(np.zeros(len(self.likelihood.family.start), bool), self.owner == axis)

    def prior(self, positions: Floats, stand_in: bool = True) -> Prior:
        """The normal prior of the coefficients, given the variances. Without the stand-in, it may be flat."""
        own, held = len(self.likelihood.family.start), np.flatnonzero(self.owner >= 0)
        variance = self.values(positions)[:, self.owner[held]]
        log_constant = -np.log(2 * np.pi * variance).sum(axis=1) / 2
        mean = np.zeros((len(positions), own + len(self.owner)))
        precision, held = np.zeros((*mean.shape, mean.shape[1])), own + held
        precision[:, held, held] = 1 / variance
        if stand_in and self.stand_in:
            mean += self.stand_in.mean
            precision += self.stand_in.precision
        if self.constraint:
            weights, value, spread = self.constraint
            covariance = variance * weights[held]
            total, wanted = covariance @ weights[held], spread or self.values(positions)[:, -1]
            mean[:, held] += covariance * (value / total)[:, None]
            # Rounding must not take away more precision than the contrast had.
            precision += np.outer(weights, weights) * (1 / wanted - (1 - 1e-12) / total)[:, None, None]
            log_constant += np.log(total / wanted) / 2
        return Prior(mean, precision, log_constant)

    def log_prior(self, positions: Floats, points: Floats) -> Floats:
        """Of points shaped (fits, points, coefficients), given each fit's variances."""
        squares = np.square(points)
        logs = [log_cauchy(squares, columns, variance.scale) for variance, columns in self.cauchy]
        if (self.owner >= 0).any():
            logs.append(self.prior(positions, stand_in=False).log_density(points))
        return sum(logs, np.zeros(points.shape[:2]))

    def cauchy_third(self, mode: Floats, axes: Floats) -> Floats:
        """The Cauchy priors' third derivatives along the `axes`, averaged over a normal fit."""
        total = np.zeros((len(axes),) * 3)
        for variance, columns in self.cauchy:
            own = axes[:, columns]
            points = mode[columns] + mirrored_normals(len(axes)) @ own
            inverse, slopes = 1 / (variance.scale**2 + np.vecdot(points, points)), points @ own.T
            mixed = (own @ own.T)[:, :, None] * (inverse**2 @ slopes)
            slopes *= inverse[:, None]
            cubed = (slopes.T[:, None] * slopes.T) @ slopes
            total += (1 + columns.sum()) * (2 * (mixed + mixed.T + mixed.mT) - 8 * cubed) / len(points)
        return total

    def log_prior_ratio(self, scales: Mapping[str, float], positions: Floats, points: Floats) -> Floats:
        """The log of the prior under other `scales`, given by the variances' names, over this prior."""
        ratio, squares = np.zeros(points.shape[:2]), np.square(points)
        sampled = [(each, self.columns(axis)) for axis, each in enumerate(self.variances)]
        for axis, (old, columns) in enumerate([*sampled, *self.cauchy]):
            new = scales[old.name]
            if columns.any() and old.log_prior is inverse_gamma:  # without their g, the ratio is bounded
                ratio += log_cauchy(squares, columns, new) - log_cauchy(squares, columns, old.scale)
            else:
                position = positions[:, axis, None]
                ratio += old.log_prior(position - 2 * math.log(new / old.scale)) - old.log_prior(position)
        return ratio

    def start(self, position: Floats) -> Expansion:
        point = np.append(self.likelihood.family.start, np.zeros(len(self.owner)))
        return self.likelihood.expand(point[None], self.values(position))
