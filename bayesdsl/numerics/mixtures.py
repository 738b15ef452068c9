"""A distribution for importance sampling by lattice rules, fitted to weighted points by EM.

Each part is a linear map of independent variables. These are logistic, with their probabilities reshaped by a
piecewise linear density. Their tails are heavier than the target's, so weights vanish at the faces of the
unit cube, which makes them periodic.
"""

import math
from itertools import count
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.lattice_rules import SIZES, periodic_points
from bayesdsl.numerics.logs import log_sum

_PIECES = 8
_FLOOR = 0.07  # of a piecewise density, whose mean is 1
_ADDED = 3  # parts, at most, beyond the first ones
_FITTED = 8_000  # points in a fit, at most
_BLOCK = 2**12


class _Part(NamedTuple):
    """Points are columns here."""

    centre: Floats
    root: Floats  # the symmetric root of a covariance
    heights: Floats  # of each variable's density at its knots

    def _locate(self, points: Floats) -> tuple[Floats, Ints, Floats]:
        """Each variable's logistic density, its knot below in the flattened heights, and how far past it."""
        odds = np.exp(np.clip(np.linalg.inv(self.root) @ (self.centre - points), -30, 30))
        chance = 1 / (1 + odds)
        piece = (chance * _PIECES).astype(np.intp)
        knot = piece + np.arange(len(points))[:, None] * (_PIECES + 1)
        return odds * chance * chance, knot, chance * _PIECES - piece

    def log_density(self, points: Floats) -> Floats:
        density, knot, past = self._locate(points)
        density *= self.heights.take(knot) + past * np.diff(self.heights, append=0).take(knot)
        logs: Floats = np.log(density).sum(axis=0) - np.linalg.slogdet(self.root)[1]
        return logs

    def draw(self, uniform: Floats) -> Floats:
        # One search serves every variable, once each is lifted above the one before.
        lifts, slopes = 2 * _PIECES * np.arange(len(uniform))[:, None], np.diff(self.heights, append=0)
        areas = self.heights + slopes / 2
        below, area = (
            areas.cumsum(axis=1) - areas + lifts,
            np.clip(uniform, 1e-12, 1 - 1e-12) * _PIECES + lifts,
        )
        knot = np.searchsorted(below.ravel(), area) - 1
        height, rest = self.heights.take(knot), area - below.take(knot)
        past = 2 * rest / (height + np.sqrt(height * height + 2 * slopes.take(knot) * rest))
        chance = np.clip((knot % (_PIECES + 1) + past) / _PIECES, 1e-12, 1 - 1e-12)
        points: Floats = self.centre + self.root @ np.log(chance / (1 - chance))
        return points

    def fitted(self, points: Floats, weights: Floats, size: float) -> "_Part":
        """To points with weights that sum to 1, as far as their effective `size` can be trusted."""
        trust, mean = size / (size + len(points)), points @ weights[:, None]
        covariance = (
            trust * ((points - mean) * weights) @ (points - mean).T + (1 - trust) * self.root @ self.root
        )
        values, vectors = np.linalg.eigh(covariance)
        moved = self._replace(
            centre=self.centre + trust * (mean - self.centre), root=vectors * np.sqrt(values) @ vectors.T
        )
        _, knot, past = moved._locate(points)
        counts = np.bincount(knot.ravel(), ((1 - past) * weights).ravel(), self.heights.size)
        counts += np.bincount(knot.ravel() + 1, (past * weights).ravel(), self.heights.size)
        heights = np.asarray(counts, float).reshape(self.heights.shape)
        heights[:, [0, -1]] *= 2
        heights += _FLOOR / _PIECES + 3 / size
        return moved._replace(heights=heights / np.trapezoid(heights, dx=1 / _PIECES)[:, None])


class Mixture:
    def __init__(self, centres: Floats, spreads: Floats) -> None:
        """With a part for each row of these."""
        flat = np.ones((centres.shape[1], _PIECES + 1))
        self._parts = [
            _Part(*each, flat) for each in zip(centres[:, :, None], map(np.diag, spreads), strict=True)
        ]
        self._shares = np.full(len(centres), 1 / len(centres))
        self._most, self._shifts = len(centres) + _ADDED, count()

    def _log_densities(self, points: Floats, weights: Floats) -> Floats:
        logs: Floats = np.array([part.log_density(points) for part in self._parts]) + np.log(weights)[:, None]
        return logs

    def draw(self, size: int, replicates: int) -> tuple[Floats, Floats]:
        """About `size` points for each replicate in turn, and the log of their density times that number.

        Each part gets a whole rule of its own. Sharing out one rule would make its count a matter of
        chance, with a spread too lopsided for a few replicates to show. Small parts are the worst fitted,
        so they get more than their share.
        """
        shares, dimensions = self._shares**0.8, len(self._parts[0].root)
        shares = 0.95 * shares / shares.sum() + 0.05 / len(shares)
        sizes = [min(SIZES, key=lambda each: abs(math.log(each / size / share))) for share in shares]
        drawn = []
        for part, length in zip(self._parts, sizes, strict=True):
            rules = [periodic_points(length, dimensions, next(self._shifts)) for _ in range(replicates)]
            drawn.append(part.draw(np.vstack(rules).T).reshape(dimensions, replicates, length))
        points = np.concatenate(drawn, axis=2).reshape(dimensions, -1)
        blocks = (points[:, some] for some in slices(points.shape[1], _BLOCK))
        return points.T, np.concatenate(
            [log_sum(self._log_densities(each, np.array(sizes)), 0) for each in blocks]
        )

    def fit(self, points: Floats, log_weights: Floats, grow: bool) -> None:
        """Two steps of EM. To `grow`, first add a part where the weight is largest (Raftery and Bao 2010)."""
        if grow and len(self._parts) < self._most:
            worst = points[log_weights.argmax(), :, None]
            near = self._parts[self._log_densities(worst, self._shares).argmax()]
            self._parts.append(_Part(worst, near.root, np.ones_like(near.heights)))
            self._shares = np.append(self._shares, 0.1)
        # Thin out the light points, systematically.
        weights = np.exp(np.maximum(log_weights - log_sum(log_weights), -300))
        chances = np.minimum(_FITTED * (weights + 1 / len(weights)) / 2, 1)
        kept = np.flatnonzero(np.diff(np.rint(chances.cumsum()), prepend=0))
        points, weights = np.ascontiguousarray(points[kept].T), weights[kept] / chances[kept]
        for _ in range(2):
            logs = self._log_densities(points, self._shares)
            owned = np.exp(np.maximum(logs - log_sum(logs, axis=0), -100)) * weights + 1e-100
            self._shares = owned.sum(axis=1)
            self._parts = [
                part.fitted(points, own, 1 / (own @ own))
                for part, own in zip(self._parts, owned / self._shares[:, None], strict=True)
            ]
