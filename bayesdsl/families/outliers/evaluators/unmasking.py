"""Chooses the rows to set aside, so that outliers cannot hide one another by stretching the fit.

From a robust half of the rows, every row that a predictive F test does not reject is let back in, nearest
first, until none is left to let in. The test allows for the kept rows being the central part of a normal
sample. Of several starts, the one with the smallest such core wins: a start that took in outliers goes on to
take in everything. Rows outside the core are then tested by Benjamini and Hochberg's (1995) rule. It spares
a clean sample as Bonferroni's does, but leaves less of a cluster's near edge in the fit.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy import special

from bayesdsl.arrays import Array, Bools, Floats, Ints
from bayesdsl.families.outliers.evaluators import starts
from bayesdsl.families.outliers.evaluators.fitting import Scatter, fit
from bayesdsl.families.outliers.evaluators.samples import SEARCHED, pilot_size, searched, subsample

_SMALL = 15  # rows for each column (and two more), up to which a sample's fit is taken to be rough
_LENIENT = 0.002  # the least p-value that a rough fit takes into its core
_MOST_TRUNCATION = 1.5  # that a rough fit allows for: more would bridge the gap to a large cluster
_PLAINLY_ORDINARY = 0.025  # rows with a larger p-value come back together, whatever their order
_STRIDE = 1.5  # others come back only with scores within this factor of the nearest
_OFF_PLANE = 1e16  # a score that only the ridge keeps finite


@dataclass(frozen=True)
class _Search:
    values: Floats  # (samples, columns, rows)
    added_sd: Floats  # (samples, columns)
    rounding: Floats
    alpha: Floats  # (samples,): the chance that a clean sample's furthest row is rejected
    regression: bool  # the last column is a response, and only its error counts

    def __getitem__(self, samples: Ints | Bools) -> Self:
        parts = self.values[samples], self.added_sd[samples], self.rounding[samples], self.alpha[samples]
        return type(self)(*parts, self.regression)

    def subsample(self, least: int) -> Self:
        values = subsample(self.values, least)
        return self if values is self.values else replace(self, values=values)

    @property
    def pilot(self) -> Self:
        _, columns, rows = self.values.shape
        size = pilot_size(rows, columns)
        return self if size == rows else replace(self, values=self.values[..., :size].copy())

    def scores(self, fitted: Scatter) -> Floats:
        """Each row's predictive statistic, which is chi-square(dimensions) / chi-square(count - columns)."""
        spread = 1 + 1 / fitted.count[:, None]
        if not self.regression:
            return fitted.whole_distances(self.values) / spread
        leading, last = fitted.distances(self.values)
        return last / (leading + spread)

    @property
    def roughness(self) -> float:
        """How unreliable the fit is, from 1 in a small sample towards 0 in a large one.

        A small sample's core must be lenient, or clean rows would be left out of it. A large one's can be
        strict, and so stop short of a nearby cluster.
        """
        _, columns, rows = self.values.shape
        return min(1.0, _SMALL * (int(columns) + 2) / int(rows))

    @property
    def core_p_value(self) -> Floats:
        """The least p value at which a row joins the core."""
        least = _PLAINLY_ORDINARY * (_LENIENT / _PLAINLY_ORDINARY) ** self.roughness
        p_value: Floats = np.maximum(self.alpha / self.values.shape[2], least)
        return p_value

    def limit(self, count: Floats, p_value: Floats | float) -> Floats:
        """The critical score at this `p_value`, given a fit to `count` central rows."""
        _, columns, rows = self.values.shape
        half = 0.5 if self.regression else columns / 2
        pairs = zip(count.tolist(), (p_value + 0 * count).tolist(), strict=True)
        shape = rows, columns, half, self.roughness
        return np.array([_limit(*pair, *shape) for pair in pairs])[:, None]


@lru_cache(maxsize=2**14)  # samples of one size ask for the same few limits again and again
def _limit(count: float, p_value: float, rows: int, columns: int, half: float, roughness: float) -> float:
    # The central share of a normal sample understates the variance by a known factor.
    share = np.array([count / rows, 1 - _PLAINLY_ORDINARY])
    truncation, least = share / special.gammainc(half + 1, special.gammaincinv(half, share))
    most = least * (_MOST_TRUNCATION / least) ** roughness
    critical = 1 / special.betaincinv((count - columns) / 2, half, p_value) - 1
    return float(min(truncation, most) * critical)


def alpha_for(log_p_none: Floats) -> Floats:
    """The chance of setting a row of a clean sample aside. It follows the prior chance of any outlier, but
    not so high that clean tails are trimmed, nor so low that clusters stay in."""
    return np.clip(-np.expm1(log_p_none), 0.001, 0.05)


def kept_rows(
    values: Floats,
    added_sd: Floats,
    rounding: Floats,
    alpha: Floats,
    numeric: Bools | None = None,
    excluded: Bools | None = None,
) -> Bools:
    """Which rows stay, shaped (samples, rows). The `excluded` ones are set aside in any case.

    `added_sd` is added to each column's spread, so that a half-sample of tied values still lets their
    neighbours in. For a regression, `numeric` marks the columns that are not a factor's.
    """
    samples, columns, rows = values.shape
    if rows < columns + 3:
        return np.ones((samples, rows), dtype=bool)
    joint_sd = added_sd
    if numeric is not None:
        added_sd = added_sd * (np.arange(columns) == columns - 1)
    search = _Search(values, added_sd, rounding, alpha, numeric is not None)
    many = search.pilot
    some = many.subsample(searched(columns))
    core = _best_core(some, joint_sd, numeric)
    fitted = fit(some.values, core, added_sd)
    if some is not many:
        core = _grown(many, many.scores(fitted) <= some.limit(fitted.count, some.core_p_value), stride=np.inf)
        fitted = fit(many.values, core, added_sd)
    scores = search.scores(fitted)
    if many is search:
        scores[core] = 0
    # Set aside the most rows, m, that all fail at m / rows of the level.
    failing = np.full(samples, rows)
    while True:
        kept = scores <= many.limit(fitted.count, alpha * failing / rows)
        before, failing = failing, np.maximum(rows - kept.sum(axis=1), 1)
        if (failing == before).all():
            return _completed(search, kept if excluded is None else kept & ~excluded)


def _best_core(search: _Search, added_sd: Floats, numeric: Bools | None) -> Bools:
    samples, _, rows = search.values.shape
    if numeric is None:
        halves = starts.for_sample(search.values, added_sd)
    else:
        # Outliers at extreme predictors pull even a robust fit, but stand out among the numeric columns.
        added_sd = added_sd[:, numeric]
        joint = _Search(search.values[:, numeric], added_sd, search.rounding[:, numeric], search.alpha, False)
        trusted = np.ones((samples, rows), dtype=bool), _best_core(joint, added_sd, None)
        halves = starts.for_regression(search.values, np.array(trusted))
    each = np.arange(samples)
    grown = _grown(search[np.tile(each, len(halves))], halves.reshape(-1, rows), _STRIDE)
    cores = grown.reshape(halves.shape)
    best: Bools = cores[cores.sum(axis=2).argmin(axis=0), each]
    return best


def _grown(search: _Search, kept: Bools, stride: float) -> Bools:
    """The forward search: add rows until all that are left out fail the test. None is ever removed."""
    growing = np.arange(len(kept))
    going: Array = np.asarray(~kept.all(axis=1))
    while going.any():
        if not going.all():
            growing, search = growing[going], search[going]
        inside = kept[growing]
        fitted = fit(search.values, inside, search.added_sd)
        scores = search.scores(fitted)
        scores[inside] = np.inf
        nearest = np.maximum(scores.min(axis=1, keepdims=True), 1e-300)
        easy = np.maximum(search.limit(fitted.count, _PLAINLY_ORDINARY), stride * nearest)
        joining = scores <= np.minimum(easy, search.limit(fitted.count, search.core_p_value))
        kept[growing] = inside = inside | joining
        going = joining.any(axis=1) & ~inside.all(axis=1)
    return kept


def _completed(search: _Search, kept: Bools) -> Bools:
    """While the kept rows have a singular scatter matrix, add the nearest row that lies off their plane."""
    flat = np.flatnonzero(~kept.all(axis=1))
    if (few := search.subsample(SEARCHED)) is not search:
        flat = flat[fit(few.values, subsample(kept, SEARCHED)).dependent(few.rounding)[flat].any(axis=1)]
    for _ in range(search.values.shape[1]):
        if not len(flat):
            break
        some = search if len(flat) == len(kept) else search[flat]
        fitted = fit(some.values, kept[flat])
        dependent = fitted.dependent(some.rounding)
        lacking = dependent[:, -1] if search.regression else dependent.any(axis=1)
        if not lacking.any():
            break
        scores = some.scores(fitted) * fitted.count[:, None]
        scores[kept[flat] | (scores < _OFF_PLANE)] = np.inf
        joining = np.isfinite(scores) & (scores <= starts.EVEN * scores.min(axis=1, keepdims=True))
        flat = flat[lacking]
        kept[flat] = _grown(search[flat], kept[flat] | joining[lacking], np.inf)
    return kept
