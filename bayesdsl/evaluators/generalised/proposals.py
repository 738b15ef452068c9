"""Corrections that bring a standard normal distribution closer to a standardised posterior."""

import math

import numpy as np

from bayesdsl.arrays import Floats

_HEAVIEST = 0.6  # tails
_MOST_SKEW = 1.5
_MOST_SCALE = 1.5
_REACH = 5.0  # in SDs: third derivatives at the mode say nothing of points further out
_ASYMMETRY = 0.8  # of Johnson's curve, at which it follows the log of a gamma variable


class Shape:
    """A symmetric distribution with about this mean and covariance, as a map from normal scores.

    The further a direction is from standard normal, the heavier its tails are made. None is lighter than
    the average, since light tails hide their error.
    """

    def __init__(self, centre: Floats, covariance: Floats, least: float) -> None:
        self.centre, self.covariance, self._least = centre, covariance, least
        squares, axes = np.linalg.eigh(covariance + np.outer(centre, centre))
        if (squares != 1).any():
            squares, axes = squares[::-1], axes[:, ::-1]  # a net is most even in its first coordinates
        tails = np.clip(0.8 * np.sqrt(np.abs(squares - 1)), max(least, 1e-3), _HEAVIEST)
        self._tails = np.maximum(tails, np.sqrt((tails**2).sum() / max(len(tails), 1)))
        self._stretch = np.expm1(2 * self._tails**2) / (2 * self._tails**2)  # of the variance, by the tails
        values, vectors = np.linalg.eigh(axes.T @ covariance @ axes)
        self._root = axes @ (vectors * np.sqrt(np.maximum(values, 0.3)) @ vectors.T) / self._stretch**0.25

    @classmethod
    def standard(cls, dimensions: int, least: float) -> "Shape":
        return cls(np.zeros(dimensions), np.eye(dimensions), least)

    def draw(self, scores: Floats) -> tuple[Floats, Floats]:
        """Offsets from the centre, and the log of their density. Coordinates lie along the first axis."""
        shape, scores = scores.shape, scores.reshape(len(scores), math.prod(scores.shape[1:]))
        stretched = np.sinh(self._tails[:, None] * scores)
        logs = (scores**2 + np.log1p(stretched**2)).sum(axis=0) / 2 + len(scores) * math.log(2 * math.pi) / 2
        offsets = (self._root / self._tails) @ stretched
        return offsets.reshape(shape), -logs.reshape(shape[1:]) - np.linalg.slogdet(self._root)[1]

    def refitted(self, drawn: Floats, weights: Floats) -> "Shape":
        """Moved and stretched as weighting moves and stretches the points, as far as the replicates agree.

        `weights` is their excess over the ideal ones, shaped (replicates, points).
        """
        offsets = (drawn - self.centre).reshape(*weights.shape, len(self.centre))
        excess = len(weights) * weights[..., None] * offsets
        shift = _agreed(excess.sum(axis=1))
        own = (self._root * self._stretch) @ self._root.T
        changes = excess.mT @ offsets + own - np.outer(shift, shift) - self.covariance
        # A stretch common to all directions shows in far fewer points than the rest does.
        common = np.linalg.trace(changes)[:, None, None] * np.eye(len(own)) / max(len(own), 1)
        change = _agreed(common) + _agreed(changes - common)
        return (
            Shape(self.centre + shift, self.covariance + change, self._least)
            if shift.any() or change.any()
            else self
        )


class Skew:
    """A one-to-one map that gives a standard normal distribution these third derivatives of its log density.

    Each coordinate is skewed by Johnson's curve, then stretched and moved by those before it. The map is thus
    triangular, and its Jacobian a product.
    """

    def __init__(self, third: Floats, mean: Floats) -> None:
        """The mapped points have about this `mean`."""
        own, before = np.einsum("iii->i", third), np.tri(len(third), k=-1)
        self._own, self._mean = own + np.where(own < 0, -1e-3, 1e-3), mean
        self._stretch = (np.einsum("iij->ij", third) * before / 2).astype(np.float32)
        move = third * before[:, :, None] * before[:, None, :] / 2
        self._pairs = first, second = np.triu_indices(len(third) - 1)
        self._move = (move[:, first, second] * (1 + (first != second))).astype(np.float32)
        self._mean_move = np.einsum("ijj->ij", move)

    def __call__(self, points: Floats, scale: Floats) -> tuple[Floats, Floats]:
        """The mapped points, shaped (coordinates, fits, points), and the log of the Jacobian.

        `scale`, shaped (coordinates, fits), is each fit's SDs over those that the derivatives were taken at.
        """
        scale = np.clip(scale, 0.1, _MOST_SCALE)
        curvature = np.clip(self._own[:, None] * scale**3, -_MOST_SKEW, _MOST_SKEW) / (3 * _ASYMMETRY)
        shift = (
            scale**3 * self._mean[:, None] - curvature * _ASYMMETRY / 2 - scale * (self._mean_move @ scale**2)
        )
        # Single precision is ample for standardised points, and twice as quick.
        single, *rest = (each.astype(np.float32) for each in (points, scale, curvature, shift))
        size, curved, moved = (each[..., None] for each in rest)
        bounded = (_REACH * size * np.tanh(single / _REACH)).reshape(len(points), -1)
        log_stretch = size**2 * (self._stretch @ bounded).reshape(points.shape)
        move = (self._move @ (bounded[self._pairs[0]] * bounded[self._pairs[1]])).reshape(points.shape)
        growth = np.expm1(np.clip(curved * single, -12, 40))
        ahead, behind = (1 + _ASYMMETRY) / 2, (1 - _ASYMMETRY) / 2 / (1 + growth)
        mapped = (ahead + behind) * growth / curved * np.exp(log_stretch) + size * move + moved
        return mapped.astype(float), (np.log(ahead * (1 + growth) + behind) + log_stretch).sum(
            axis=0, dtype=float
        )


def _agreed(estimates: Floats) -> Floats:
    """The replicates' mean, shrunk towards zero by the rule of James and Stein."""
    mean = estimates.mean(axis=0)
    size, noise = float((mean**2).sum()), 1.2 * float(estimates.var(axis=0).sum()) / (len(estimates) - 1)
    return np.asarray(mean * (1 - noise / size if size > noise else 0))
