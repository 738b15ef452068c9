"""Corrections that bring a standard normal distribution closer to a standardised posterior."""

import math

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats

_HEAVIEST = 0.6  # tails
_MOST_SKEW = 1.5
_REACH = 5.0  # in SDs: third derivatives at the mode say nothing of points further out
_ASYMMETRY = 0.8  # of Johnson's curve, at which it follows the log of a gamma variable


class Shape:
    """A symmetric distribution with about this mean and covariance, as a map from the unit cube.

    The further a direction is from standard normal, the heavier its tails are made. None is lighter than
    the average, since light tails hide their error.
    """

    def __init__(self, centre: Floats, covariance: Floats) -> None:
        self.centre, self.covariance = centre, covariance
        squares, axes = np.linalg.eigh(covariance + np.outer(centre, centre))
        squares, axes = squares[::-1], axes[:, ::-1]  # a net is most even in its first coordinates
        tails = np.clip(0.8 * np.sqrt(np.abs(squares - 1)), 1e-3, _HEAVIEST)
        self._tails = np.maximum(tails, np.sqrt((tails**2).sum() / max(len(tails), 1)))
        self._stretch = np.expm1(2 * self._tails**2) / (2 * self._tails**2)  # of the variance, by the tails
        values, vectors = np.linalg.eigh(axes.T @ covariance @ axes)
        self._root = axes @ (vectors * np.sqrt(np.maximum(values, 0.3))) @ vectors.T / self._stretch**0.25

    @classmethod
    def standard(cls, dimensions: int) -> "Shape":
        return cls(np.zeros(dimensions), np.eye(dimensions))

    def draw(self, uniform: Floats) -> tuple[Floats, Floats]:
        """Offsets from the centre, and the log of their density."""
        scores = special.ndtri(uniform)
        logs = scores**2 / 2 + np.log(np.cosh(self._tails * scores)) + math.log(2 * math.pi) / 2
        offsets = np.sinh(self._tails * scores) @ (self._root / self._tails).T
        return offsets, -logs @ np.ones(len(self.centre)) - np.linalg.slogdet(self._root)[1]

    def refitted(self, drawn: Floats, weights: Floats) -> "Shape":
        """Moved and stretched as weighting moves and stretches the points, as far as the replicates agree.

        `weights` is shaped (replicates, points), and sums to 1.
        """
        offsets = (drawn - self.centre).reshape(*weights.shape, len(self.centre))
        excess = len(weights) * (weights - 1 / weights.size)[..., None] * offsets
        shift = _agreed(excess.sum(axis=1))
        own = (self._root * self._stretch) @ self._root.T
        changes = excess.mT @ offsets + own - np.outer(shift, shift) - self.covariance
        # A stretch common to all directions shows in far fewer points than the rest does.
        common = np.linalg.trace(changes)[:, None, None] * np.eye(len(own)) / max(len(own), 1)
        change = _agreed(common) + _agreed(changes - common)
        return Shape(self.centre + shift, self.covariance + change)


class Skew:
    """A one-to-one map that gives a standard normal distribution these third derivatives of its log density.

    Each coordinate is bent by Johnson's curve, then stretched and moved by those before it. The map is thus
    triangular, and its Jacobian a product.
    """

    def __init__(self, third: Floats) -> None:
        own, before = np.einsum("iii->i", third), np.tri(len(third), k=-1)
        self._bend = np.where(own < 0, -1, 1) * np.clip(np.abs(own), 1e-3, _MOST_SKEW) / (3 * _ASYMMETRY)
        self._stretch = np.einsum("iij->ij", third) * before / 2
        self._move = (third * before[:, :, None] * before[:, None, :] / 2).reshape(-1, len(third))
        self._shift = self._stretch.sum(axis=0) + self._bend * _ASYMMETRY

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        """The mapped points, and the log of the Jacobian."""
        growth = np.exp(self._bend * points)
        rising, falling = (1 + _ASYMMETRY) / 2 * growth, (1 - _ASYMMETRY) / 2 / growth
        bounded = _REACH * np.tanh(points / _REACH)
        log_stretch = bounded @ self._stretch.T
        move = np.matvec((bounded @ self._move.T).reshape(*points.shape, -1), bounded)
        mapped = (rising - falling - _ASYMMETRY) / self._bend * np.exp(log_stretch) + move + self._shift
        return mapped, (np.log(rising + falling) + log_stretch) @ np.ones(len(self._bend))


def _agreed(estimates: Floats) -> Floats:
    """The replicates' mean, shrunk towards zero by the rule of James and Stein."""
    mean = estimates.mean(axis=0)
    size, noise = float((mean**2).sum()), 1.2 * float(estimates.var(axis=0).sum()) / (len(estimates) - 1)
    return np.asarray(mean * (1 - noise / size if size > noise else 0))
