"""The columns of a classical test, against less (`side` -1), either (0) or greater (1)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats


def p_value(below: Floats, above: Floats, side: int) -> Floats:
    """The p value from a statistic's two tail areas. A two-sided one is twice the smaller."""
    return below if side < 0 else above if side > 0 else np.minimum(2 * np.minimum(below, above), 1)


def z_columns(z: Floats, side: int) -> Columns:
    return {"z": z, "p_value": special.ndtr(-side * z) if side else 2 * special.ndtr(-np.abs(z))}


def t_columns(t: Floats, df: Floats, side: int) -> Columns:
    tail = special.stdtr(df, -side * t if side else -np.abs(t))
    return {"t": t, "df": df, "p_value": tail if side else 2 * tail}


class Counts(NamedTuple):
    """The distribution of a count under the null. No count beyond `top` is more probable than 0 is."""

    mean: Floats
    top: Floats
    log_probability: Callable[[Floats], Floats]  # up to a constant
    at_most: Callable[[Floats], Floats]  # asked only of counts from 0
    at_least: Callable[[Floats], Floats]  # asked only of counts from 1


def exact_columns(count: Floats, null: Counts, side: int) -> Columns:
    """Two-sided, the exact test adds up the outcomes no more probable than the one seen, as R does."""

    def below(k: Floats) -> Floats:
        return np.where(k < 0, 0, null.at_most(k))

    def above(k: Floats) -> Floats:
        return np.where(k <= 0, 1, null.at_least(k))

    with np.errstate(all="ignore"):
        if side:
            return {"p_value": above(count) if side > 0 else below(count)}
        other = _as_rare(count, null)
        tails = below(np.minimum(count, other)) + above(np.maximum(count, other))
        return {"p_value": np.where(count == null.mean, 1, np.minimum(tails, 1))}


def _as_rare(count: Floats, null: Counts) -> Floats:
    """The first outcome on the other side of the mean that is as improbable, by bisection."""
    few, seen = count < null.mean, null.log_probability(count) + 1e-7
    likelier = np.where(few, np.ceil(null.mean) - 1, np.floor(null.mean) + 1)
    rarer = np.where(few, null.top + 1, -1)
    while True:
        middle = np.floor((likelier + rarer) / 2)
        if not (unsettled := (middle - likelier) * (rarer - middle) > 0).any():
            return rarer
        rare = null.log_probability(middle) <= seen
        rarer = np.where(unsettled & rare, middle, rarer)
        likelier = np.where(unsettled & ~rare, middle, likelier)
