"""How well a fitted distribution matches one sample: a chi-squared test, and a histogram."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Array, Floats
from bayesdsl.families.rivals.evaluators.rival import Rival
from bayesdsl.families.rivals.evaluators.sample import Samples

_MOST_BARS = 30
_LEAST_EXPECTED = 5  # observations in a class


class Histogram(NamedTuple):
    x: Array  # the middle of each bar
    observed: Array
    expected: dict[str, Floats]  # by each fitted distribution


def goodness_of_fit(rival: Rival, whole: bool) -> float:
    """The p value of Pearson's chi-squared test of a single sample's fit; NaN if it is too small to tell.

    The classes hold about equal shares of the sample, and end between distinct values, so that rounding
    does not pass for misfit. The degrees of freedom are not reduced for the estimates, which are not those
    of the classes: that makes the test conservative.
    """
    samples = rival.samples
    n, running = samples.n[0], np.cumsum(samples.times)
    classes = int(min(2 * n**0.4, n / _LEAST_EXPECTED))
    last = np.unique(np.searchsorted(running, n * np.arange(1, classes) / classes))
    last = last[last < len(running) - (not whole)]
    gaps = 1 if whole else np.diff(samples.values)[last]
    with np.errstate(all="ignore"):
        below = n * rival.cdf(samples.values[last] + gaps / 2)
    kept = [0]  # the ends of the classes, once those that expect too few are merged
    below, seen = np.append(0, below), np.append(0, running[last])
    for end in range(1, len(below)):
        if min(below[end] - below[kept[-1]], n - below[end]) >= _LEAST_EXPECTED:
            kept.append(end)
    expected, observed = np.diff(below[kept], append=n), np.diff(seen[kept], append=n)
    statistic = ((observed - expected) ** 2 / expected).sum()
    return float(special.chdtrc(len(kept) - 1, statistic)) if len(kept) > 1 else np.nan


def histogram(samples: Samples, rivals: Mapping[str, Rival], whole: bool) -> Histogram:
    """A histogram of a single sample, beside the counts that each fitted distribution expects."""
    low, high = samples.values[[0, -1]]
    if whole:
        low, high = max(low - 1, 0), high + 1
        step = np.ceil((high - low + 1) / _MOST_BARS)
        edges = low - 0.5 + step * np.arange((high - low) // step + 2)
    else:
        bars = min(int(np.ceil(2 * np.cbrt(samples.n[0]))), _MOST_BARS)
        edges = np.linspace(low, high if high > low else 2 * high, bars + 1)
    bar = np.minimum(np.searchsorted(edges, samples.values, side="right"), len(edges) - 1) - 1
    middles = edges[:-1] + np.diff(edges) / 2
    with np.errstate(all="ignore"):
        fitted = {name: samples.n * np.diff(rival.cdf(edges)) for name, rival in rivals.items()}
    x = np.floor(middles).astype(np.int64) if whole else middles
    return Histogram(x, np.bincount(bar, samples.times, len(middles)), fitted)
