"""Summaries of whole samples after screening: robustness to the prior, misfit and descriptives."""

from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Bools, Columns, Floats, Ints
from bayesdsl.families.outliers.evaluators.posterior import Posterior
from bayesdsl.families.outliers.evaluators.tail import log_odds, prior_log_odds, threshold
from bayesdsl.families.outliers.evaluators.verdicts import bounds
from bayesdsl.numerics.rescaling import unit_of
from bayesdsl.results.columns import words
from bayesdsl.results.scales import TIE

_OTHER_PRIORS = 0.8, 0.99
# The shares of rows that are too many to be exceptions: outliers of any kind, those in no cluster, and those
# of the latter that shade into the ordinary rows. Fewer than `_MANY` rows are never too many.
_MOST, _MOST_SCATTERED, _MOST_NEAR, _MANY = 0.4, 0.25, 0.05, 10
_NEAR = 2  # times the bound's distance


class OtherPriors(NamedTuple):
    p_none: Floats
    n_outliers: Ints


def other_priors(fitted: Posterior, tested: Ints, p_none: float) -> OtherPriors:
    """How many rows the same posterior makes outliers under a laxer and a stricter prior."""
    errors, dimensions = fitted.errors, fitted.models.variables.dimensions
    chances, counts = np.array(sorted({*_OTHER_PRIORS, p_none})), []
    mean = errors.df * errors.distance + errors.dimensions * errors.leverage
    for chance in chances:
        whole = threshold(dimensions, tested, np.full(len(tested), chance))
        k = bounds(fitted, whole, prior_log_odds(dimensions, whole))
        possible = np.flatnonzero((mean > k / 2) & ~np.isnan(fitted.size))  # by Markov's inequality
        counts.append(np.count_nonzero(log_odds(errors[possible], k[possible]) > TIE))
    return OtherPriors(chances, np.array(counts))


def misfits(fitted: Posterior, outliers: Ints, weights: Floats | Bools, sizes: Ints, k: Floats) -> Bools:
    """The samples with so many `outliers` that the model is at fault, not the rows. `k` is squared."""
    sample = fitted.sample[outliers]
    scattered = ~fitted.clustered[outliers]
    near = scattered & (fitted.size[outliers] < _NEAR * np.sqrt(k[sample]))
    too_many = [
        np.bincount(sample, weights[outliers] * which, len(k)) > np.maximum(share * sizes, _MANY - 1)
        for which, share in ((True, _MOST), (scattered, _MOST_SCATTERED), (near, _MOST_NEAR))
    ]
    failing: Bools = np.any(too_many, axis=0)
    return failing


def medians(fitted: Posterior) -> Floats:
    """The median of each column in each population, in the data's units."""
    return fitted.models.powers.undo(fitted.models.scale.origin)


def separating_column(fitted: Posterior) -> int:
    """The column in which the first two populations differ most, for the spread within them."""
    powers, scale = fitted.models.powers[:2], fitted.models.scale[:2]
    spread = powers.undo(scale.origin + scale.unit) - powers.undo(scale.origin - scale.unit)
    return int((np.ptp(medians(fitted)[:2], axis=0) / spread.sum(axis=0)).argmax())


def descriptives(data: Columns, weights: Floats | Bools, kept: Bools) -> Columns:
    """Means and SDs of the numeric variables, over all fitted rows and, if some were set aside, the rest."""
    numeric = {name: values for name, values in data.items() if values.dtype.kind == "f"}
    found = {"variable": words(list(numeric))}
    subsets = {"": weights} | ({"_kept": weights * kept} if weights[~kept].any() else {})
    for suffix, counts in subsets.items():
        moments = np.array([_mean_and_sd(values, counts) for values in numeric.values()])
        found |= {f"mean{suffix}": moments[:, 0], f"sd{suffix}": moments[:, 1]}
    return found


def _mean_and_sd(values: Floats, weights: Array) -> tuple[float, float]:
    """The mean and SD of the values that are not missing, with frequency `weights`."""
    there = (weights > 0) & ~np.isnan(values)
    values, weights = values[there], weights[there]
    if (count := weights.sum()) < 2:
        return values[0] if count else np.nan, np.nan
    unit = unit_of(np.abs(values).max())
    mean = np.average(values / unit, weights=weights)
    return float(unit * mean), float(unit * np.sqrt(weights @ (values / unit - mean) ** 2 / (count - 1)))
