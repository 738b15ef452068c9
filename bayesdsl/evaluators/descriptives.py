"""Means and standard deviations for tables, of values of any size."""

import numpy as np

from bayesdsl.arrays import Floats, Ints


def by_group(
    values: Floats, codes: Ints, groups: int, counts: Floats | None = None
) -> tuple[Ints, Floats, Floats]:
    """Each group's size, mean and SD; NaN where it has too few rows. A row stands for `counts` of them."""
    unit = _unit(values)
    sizes, values = np.bincount(codes, counts, groups).round().astype(np.intp), values / unit
    mean = np.bincount(codes, values if counts is None else counts * values, groups) / np.where(
        sizes > 0, sizes, np.nan
    )
    values -= mean.take(codes)
    np.square(values, out=values)
    squares = np.bincount(codes, values if counts is None else counts * values, groups)
    return sizes, unit * mean, unit * np.sqrt(squares / np.where(sizes > 1, sizes - 1, np.nan))


def overall(values: Floats, counts: Floats | None = None) -> tuple[float, float]:
    """The mean and sd of all the values, whose pairwise sums keep more digits than `by_group` would."""
    if counts is not None:
        _, mean, sd = by_group(values, np.zeros(len(values), np.intp), 1, counts)
        return mean[0], sd[0]
    unit = _unit(values)
    values = values / unit
    return unit * values.mean(), unit * values.std(ddof=1) if len(values) > 1 else np.nan


def _unit(values: Floats) -> float:
    """One in which the squares cannot overflow."""
    return float(max(values.max(), -values.min())) or 1.0
