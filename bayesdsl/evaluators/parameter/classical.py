"""The columns of a classical test, against less (`side` -1), either (0) or greater (1)."""

import numpy as np

from bayesdsl.arrays import Columns, Floats
from bayesdsl.numerics.lazy import special
from bayesdsl.numerics.special import normal_tail


def p_value(below: Floats, above: Floats, side: int) -> Floats:
    """From the two tail areas of a statistic; two-sided, it is twice the smaller."""
    return below if side < 0 else above if side > 0 else np.minimum(2 * np.minimum(below, above), 1)


def z_columns(z: Floats, side: int) -> Columns:
    return {"z": z, "p_value": normal_tail(side * z) if side else 2 * normal_tail(np.abs(z))}


def t_columns(t: Floats, df: Floats, side: int) -> Columns:
    tail = special.stdtr(df, -side * t if side else -np.abs(t))
    return {"t": t, "df": df, "p_value": tail if side else 2 * tail}
