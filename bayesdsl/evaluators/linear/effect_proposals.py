"""Distributions from which to draw a model's effects, and the chi-squares that give its cells' variances.

Given the effects, a variance is about its residual sum of squares over a chi-square. Points run along the
last axis. The densities lack exp(-chi-square / 2), which the likelihood has too.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.numerics.logs import log_sum

_KNOTS = np.linspace(-7, 7, 1401)  # normal numbers, at which chi-square quantiles are tabulated


class Mixtures(NamedTuple):
    """A few parts for each of many cases. Every field is led by (cases, parts)."""

    share: Floats  # 0 for a part that is not in use
    centre: Floats
    covariance: Floats
    stretch: Floats  # normal numbers z become sinh(stretch z) / stretch, for heavier tails
    df: Floats  # of each chi-square

    def _parts(self) -> tuple[Floats, Floats, Floats]:
        """Their shares of the draws, their axes, and the SDs along those."""
        shares, (values, vectors) = self.share**0.8, np.linalg.eigh(self.covariance)
        shares = 0.9 * shares / shares.sum(axis=1, keepdims=True) + 0.1 / shares.shape[1]
        return shares, vectors, np.sqrt(values)[..., None, :]

    def draw(self, choice: Floats, normal: Floats) -> tuple[Floats, Floats]:
        """The effects and the logs of the chi-squares, from a uniform number and normal ones."""
        (shares, vectors, sds), (first, second) = self._parts(), np.split(normal, [self.centre.shape[2]])
        chosen = (choice > shares.cumsum(axis=1)[:, :-1, None]).sum(axis=1, keepdims=True)
        stretches, which = np.unique(self.stretch, return_inverse=True)
        stretched = np.array([np.sinh(each * first) / each for each in stretches])
        effects = self.centre[..., None] + vectors * sds @ stretched[which]
        return np.take_along_axis(effects, chosen[:, None], 1)[:, 0], _chi_squares(self.df, chosen, second)

    def log_densities(self, effects: Floats, chi: Floats) -> Floats:
        """Each part's, times its share."""
        (shares, vectors, sds), stretch = self._parts(), self.stretch[..., None, None]
        x = stretch * (vectors / sds).mT @ (effects[:, None] - self.centre[..., None])
        squares = (np.square(np.arcsinh(x) / stretch) + np.log1p(x * x)).sum(axis=2)
        constant = np.log(shares) - _log_constant(self.df, sds[..., 0, :])
        return np.asarray((self.df @ chi - squares) / 2 + constant[..., None], float)

    def fitted(self, effects: Floats, chi: Floats, weights: Floats) -> "Mixtures":
        """To points with a weight for each part, as far as their effective number can be trusted."""
        own = weights / weights.sum(axis=2, keepdims=True)
        trust, mean = 1 / (1 + effects.shape[1] * np.square(own).sum(axis=2, keepdims=True)), own @ effects.mT
        gaps = effects[:, None] - mean[..., None]
        return Mixtures(
            weights.sum(axis=2),
            self.centre + trust * (mean - self.centre),
            self.covariance + trust[..., None] * (gaps * own[:, :, None] @ gaps.mT - self.covariance),
            self.stretch,
            np.maximum(np.round(2 * (self.df + trust * (own @ np.exp(chi).mT - self.df))) / 2, 1),
        )


class Kernels:
    """Many normal parts with equal shares, for one case. They follow modes too many to find one by one."""

    def __init__(self, centres: Floats, precisions: Floats, df: Floats) -> None:
        values, vectors = np.linalg.eigh(precisions)
        self._centres, self._roots, self._df = centres, vectors / np.sqrt(values)[:, None], df
        # A part's log density is linear in the products of [effects, 1], which are taken about the middle.
        self._middle = centres.mean(axis=0)[:, None]
        bordered = np.concatenate(
            [np.tile(np.eye(centres.shape[1]), (len(df), 1, 1)), self._middle - centres[..., None]], 2
        )
        self._pairs = first, second = np.triu_indices(centres.shape[1] + 1)
        forms = (bordered.mT @ precisions @ bordered)[:, first, second] * np.where(first == second, -0.5, -1)
        forms[:, -1] -= _log_constant(df, values**-0.5) + math.log(len(df))
        self._forms = np.hstack([forms, df / 2])

    def draw(self, choice: Floats, normal: Floats) -> tuple[Floats, Floats]:
        """As `Mixtures.draw`, without the axis of cases."""
        chosen, (first, second) = (
            (choice * len(self._df)).astype(np.intp),
            np.split(normal, [len(self._middle)]),
        )
        effects = self._centres[chosen].T + np.einsum("pab,bp->ap", self._roots[chosen], first)
        return effects, _chi_squares(self._df[None], chosen[None, None], second)[0]

    def log_density(self, effects: Floats, chi: Floats) -> Floats:
        bordered, (first, second) = (
            np.vstack([effects - self._middle, np.ones(effects.shape[1])]),
            self._pairs,
        )
        return log_sum(self._forms @ np.vstack([bordered[first] * bordered[second], chi]), axis=0)


def _log_constant(df: Floats, sds: Floats) -> Floats:
    normal = np.log(math.sqrt(2 * math.pi) * sds).sum(axis=-1)
    return np.asarray(normal + (special.gammaln(df / 2) + df / 2 * math.log(2)).sum(axis=-1), float)


def _chi_squares(df: Floats, chosen: Ints, normal: Floats) -> Floats:
    """Their logs, with the `df` of the `chosen` parts."""
    distinct, which = np.unique(df, return_inverse=True)
    tables, (knot, past) = np.hstack([*map(_quantiles, distinct)]), np.divmod(100 * (normal - _KNOTS[0]), 1)
    knot = np.take_along_axis(which.mT, chosen, 2) * len(_KNOTS) + knot.astype(np.intp)
    return np.asarray(tables[knot] * (1 - past) + tables[knot + 1] * past, float)


@lru_cache(maxsize=512)
def _quantiles(df: float) -> Floats:
    return np.asarray(np.log(2 * special.gammaincinv(df / 2, special.ndtr(_KNOTS))), float)
