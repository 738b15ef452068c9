"""Chebyshev series on [-1, 1], many at once: degrees run down the first axis, series along the last."""

from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import chebval, chebvander

from bayesdsl.arrays import Floats

_FEW = 100  # points, up to which T_k(cos a) = cos(k a) is quicker than Clenshaw's loop over the degrees


@cache
def points(count: int) -> Floats:
    """The extrema of T_(count - 1), in increasing order from -1 to 1."""
    return np.sin(np.pi / 2 * np.linspace(-1, 1, count))


@cache
def transform(count: int) -> Floats:
    """The matrix that turns values at `points(count)` into the coefficients of their interpolant."""
    degree = np.arange(count)
    matrix: Floats = np.cos(np.outer(degree, degree[::-1]) * (np.pi / (count - 1))) * (2 / (count - 1))
    matrix[[0, -1]] /= 2
    matrix[:, [0, -1]] /= 2
    return matrix


def basis(x: Floats, count: int) -> Floats:
    """T_0(x) to T_(count - 1)(x), along a new first axis."""
    return np.moveaxis(np.asarray(chebvander(x, count - 1), float), -1, 0)


def trimmed(coefficients: Floats, tolerance: float) -> Floats:
    """The series without their highest degrees, where those are below `tolerance` in every series."""
    needed = np.flatnonzero(np.abs(coefficients).max(axis=1) > tolerance)
    return coefficients[: max(2, needed[-1] + 1) if needed.size else 2]


def evaluate(coefficients: Floats, x: Floats) -> Floats:
    """Sum series shaped (degrees, series) at `x` from -1 to 1, shaped (..., series)."""
    if x.size > _FEW:
        return np.asarray(chebval(x, coefficients, tensor=False), float)
    angles = np.arccos(np.minimum(np.maximum(x, -1), 1))[..., None] * np.arange(len(coefficients))
    return np.asarray(np.vecdot(np.cos(angles), coefficients.T))
