"""Expectation propagation: each row's likelihood is replaced by a normal one, its "site".

A site is right when putting the true likelihood in its place leaves the mean and variance of the row's linear
predictor as they are. Unlike an expansion at the mode, it thus holds over the whole of the posterior.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised.families import Independent

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
_POWERS = _NODES ** np.arange(3)[:, None]
_DAMPING = 0.8  # rows that say the same would overshoot if all took a full step together
_WIDE = 2.0  # an SD at which a row is a sharp wall, which falls between the nodes
_WALL = 1.6  # the SD of the normal distribution function that a wall is taken for
_NARROW = 0.5  # an SD over which any likelihood is nearly normal


class Sites(NamedTuple):
    """The log likelihoods `linear * eta - weight * eta**2 / 2`. Each part is shaped (rows, fits, 1)."""

    weight: Floats
    linear: Floats
    mean: Floats  # of the linear predictor that they were matched at
    variance: Floats

    def packed(self) -> Floats:
        """The parts in one array, shaped (fits, parts, rows)."""
        return np.stack([part[..., 0].T for part in self], axis=1)

    @classmethod
    def unpacked(cls, packed: Floats) -> "Sites":
        return cls(*packed.transpose(1, 2, 0)[..., None])

    def misfit(self, mean: Floats) -> Floats:
        """For each fit, about the variance that log weights gain because the predictor has moved here."""
        squares = np.square(mean - self.mean)
        # A row with no weight may have some where it has moved to.
        scale = (self.weight + 1e-3 / (1 + self.variance)) / (5 + self.variance / 10)
        return np.asarray(np.vecdot((squares * scale)[..., 0].T, squares[..., 0].T))

    def third(self, family: Independent, dispersion: Floats) -> Floats:
        """Each row's third derivative, smoothed over its posterior."""
        step = 1.5 * _each(family, _sd(family, self.variance)) + 0.01
        ahead, behind = (family.scores(self.mean + side * step, dispersion)[1] for side in (1, -1))
        return (behind - ahead) / (2 * step)

    def matched(
        self, family: Independent, mean: Floats, variance: Floats, dispersion: Floats, pace: Floats
    ) -> "Sites":
        """Better sites, from the means and variances of the linear predictors under these."""
        sd = _sd(family, variance)
        weight, slope = _joined(family, self.weight), _joined(family, self.linear - self.weight * mean)
        nodes = (sd.T * _NODES[:, None, None]).T  # they vary slowest in memory, which makes their sums quick
        eta = mean + _each(family, nodes)
        tilt = family.log_likelihood(eta, dispersion) - nodes * (slope - weight / 2 * nodes)
        tilt = np.exp(np.maximum(tilt - tilt.max(axis=2, keepdims=True), -100))
        total, first, second = np.tensordot(_POWERS * _WEIGHTS, tilt.T, 1).mT[..., None]
        shift = first / total
        spread = second / total - shift**2
        bounded = np.clip(spread, 0.3, 2)
        weight = np.maximum(weight + _DAMPING * (1 / bounded - 1) / sd**2, 0)
        slope = slope + _DAMPING * shift / bounded / sd

        # A sharp likelihood that has moved far lies to one side of all the nodes. Newton's step finds it.
        if (far := (sd < _NARROW) & ~((np.abs(shift) < 1) & (np.abs(spread - 1) < 0.7))).any():
            score, curvature = (_joined(family, part) for part in family.scores(mean, dispersion))
            weight, slope = np.where(far, _steepened(curvature, score), weight), np.where(far, score, slope)
        if family.sides > 1:
            chance = _each(family, np.where(far, _NODES == 0, tilt * _WEIGHTS / total))
            averaged = (np.vecdot(chance, part)[..., None] for part in family.scores(eta, dispersion))
            weight, slope = _shared(family, weight, slope, *averaged)
        linear = slope + weight * mean
        if (wide := (variance > _WIDE**2) & np.isfinite(family.walls)).any():
            sharp = self._of_walls(family, mean, variance, dispersion)
            weight, linear = np.where(wide, sharp[0], weight), np.where(wide, sharp[1], linear)
        linear = self.linear + pace * (linear - self.linear)
        return Sites(self.weight + pace * (weight - self.weight), linear, mean, variance)

    def _of_walls(
        self, family: Independent, mean: Floats, variance: Floats, dispersion: Floats
    ) -> tuple[Floats, Floats]:
        """The exact sites of normal distribution functions, which is what walls look like from afar."""
        walls = np.nan_to_num(family.walls)
        score = family.scores(walls + np.zeros_like(mean), dispersion)[0]
        # The cavity is the posterior without the row's own site.
        cavity = variance / np.maximum(1 - self.weight * variance, 1e-3)
        centre = mean - cavity * (self.linear - self.weight * mean)
        steepness = np.sign(score) * (np.abs(score) > 1e-9) / np.sqrt(cavity + _WALL**2)
        z = np.maximum(steepness * (centre - walls), -30)
        hazard = math.sqrt(2 / math.pi) / special.erfcx(-z / math.sqrt(2))
        curvature = steepness**2 * hazard * (z + hazard)
        left = 1 - curvature * cavity
        weight, linear = curvature / left, (steepness * hazard + curvature * centre) / left
        weight = self.weight + _DAMPING * (weight - self.weight)
        return weight, self.linear + _DAMPING * (linear - self.linear)


def started(family: Independent, eta: Floats, dispersion: Floats) -> Sites:
    """Newton's sites at this predictor. They count as far from it, so that they are soon matched."""
    score, curvature = family.scores(eta, dispersion)
    slope = _joined(family, score)
    weight, slope = _shared(family, _steepened(_joined(family, curvature), slope), slope, score, curvature)
    return Sites(weight, slope + weight * eta, eta + 100, np.zeros_like(eta))


def _steepened(curvature: Floats, score: Floats) -> Floats:
    """So that no row asks for a step longer than 2."""
    return np.maximum(curvature, np.abs(score) / 2)


def _shared(
    family: Independent, weight: Floats, slope: Floats, score: Floats, curvature: Floats
) -> tuple[Floats, Floats]:
    """The rows of an observation share its site's weight and slope, as they share its derivatives."""
    share = (curvature + 1e-100) / _each(family, _joined(family, curvature + 1e-100))
    return share * _each(family, weight), score + share * _each(family, slope - _joined(family, score))


def _sd(family: Independent, variance: Floats) -> Floats:
    return np.sqrt(np.maximum(_joined(family, variance) / family.sides, 1e-12))


def _joined(family: Independent, rows: Floats) -> Floats:
    """Sums over the rows of each observation."""
    return rows if family.sides == 1 else rows.reshape(family.sides, -1, *rows.shape[1:]).sum(axis=0)


def _each(family: Independent, observations: Floats) -> Floats:
    """For each row, the value of its observation."""
    return observations if family.sides == 1 else np.concatenate([observations] * family.sides)
