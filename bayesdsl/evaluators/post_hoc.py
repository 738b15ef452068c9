"""Pairwise JZS t tests between the levels of a factor, with prior odds corrected for their number."""

from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.zellner_siow import log_g_mixture


class Pairs(NamedTuple):
    """One entry for each pair of levels. Where the data allow no t test, `t` and `log_bf` are NaN."""

    first: Ints
    second: Ints
    paired: Bools
    difference: Floats  # first minus second
    t: Floats
    df: Floats
    size: Floats  # the effective sample size: t = effect * sqrt(size)

    def log_bf(self, scale: float) -> Floats:
        """For a difference against none, with delta ~ Cauchy(0, scale)."""
        result = np.full(len(self.t), np.nan)
        sound = np.isfinite(self.t)
        squared, df = self.t[sound] ** 2, self.df[sound]
        explained, rest = squared / (df + squared), df / (df + squared)
        result[sound] = log_g_mixture(explained, rest, df + 1, 1, self.size[sound] * scale**2 / 2)[0]
        return result


def prior_odds(levels: int) -> float:
    """The odds that two given means differ, if all are equal with probability 1/2.

    Westfall, Johnson and Utts (1997): each mean is a common one with probability (1/2)^(1/levels).
    """
    return float(2 ** (2 / levels) - 1)


def pairs(response: Floats, codes: Ints, units: Ints | None) -> Pairs:
    """With `units` (subjects, blocks), each unit counts once in each level, by its mean there.

    A pair of levels is compared within units if at least half of those that have either level have
    both. Otherwise it is compared between the units that have only one of them.
    """
    response = response - response.mean()
    spread = np.abs(response).max()
    response = response / spread
    levels = int(codes.max()) + 1
    first, second = np.triu_indices(levels, 1)
    if units is None:
        sizes = np.bincount(codes)
        means = np.bincount(codes, response) / sizes
        groups = np.array([sizes, means, np.bincount(codes, (response - means[codes]) ** 2)])
        paired, tests = np.zeros(len(first), bool), _between(groups[:, first], groups[:, second])
    else:
        cells, shape = codes * (units.max() + 1) + units, (levels, units.max() + 1)
        counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        means = np.bincount(cells, response, np.prod(shape)).reshape(shape) / np.maximum(counts, 1)
        found = [_by_unit(means[[a, b]], counts[[a, b]] > 0) for a, b in zip(first, second, strict=True)]
        paired, tests = np.array([within for within, _ in found]), np.array([test for _, test in found]).T
    difference, squares, df, size = tests
    sound = (df > 0) & (size > 0) & (squares > 1e-26)
    t = np.full(len(first), np.nan)
    t[sound] = difference[sound] * np.sqrt(size[sound] * df[sound] / squares[sound])
    return Pairs(first, second, paired, difference * spread, t, df, size)


def _by_unit(means: Floats, present: Bools) -> tuple[bool, Floats]:
    both = present.all(axis=0)
    if 2 * both.sum() >= present.any(axis=0).sum():
        size, difference, squares = _summary(means[0, both] - means[1, both])
        return True, np.array([difference, squares, size - 1, size])
    return False, _between(*(_summary(means[side, present[side] & ~both]) for side in (0, 1)))


def _summary(values: Floats) -> Floats:
    """Size, mean and sum of squares."""
    mean = values.mean() if len(values) else np.nan
    return np.array([len(values), mean, np.square(values - mean).sum()])


def _between(one: Floats, other: Floats) -> Floats:
    total = one[0] + other[0]
    return np.array([one[1] - other[1], one[2] + other[2], total - 2, one[0] * other[0] / total])
