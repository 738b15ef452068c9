"""Means and standard deviations for tables, of values of any size."""

import numpy as np

from bayesdsl.arrays import Floats, Ints


def by_group(values: Floats, codes: Ints, groups: int) -> tuple[Ints, Floats, Floats]:
    """Each group's size, mean and standard deviation; NaN where it has too few rows."""
    unit = _unit(values)
    sizes, values = np.bincount(codes, minlength=groups), values / unit
    mean = np.bincount(codes, values, groups) / np.where(sizes > 0, sizes, np.nan)
    values -= mean.take(codes)
    squares = np.bincount(codes, np.square(values, out=values), groups)
    return sizes, unit * mean, unit * np.sqrt(squares / np.where(sizes > 1, sizes - 1, np.nan))


def overall(values: Floats) -> tuple[float, float]:
    """The mean and sd of all the values, whose pairwise sums keep more digits than `by_group` would."""
    unit = _unit(values)
    values = values / unit
    return unit * values.mean(), unit * values.std(ddof=1) if len(values) > 1 else np.nan


def _unit(values: Floats) -> float:
    """One in which the squares cannot overflow."""
    return float(max(values.max(), -values.min())) or 1.0
