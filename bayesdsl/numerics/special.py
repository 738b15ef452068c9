"""Special functions in logs, in forms that keep their digits for arguments of any size."""

import math

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.numerics.lazy import special

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_erfc = np.frompyfunc(math.erfc, 1, 1)


def normal_tail(z: Floats) -> Floats:
    """P(Z > z), without loading SciPy."""
    return np.asarray(_erfc(z / math.sqrt(2)) / 2, dtype=float)


def log_normal_area(low: Floats, high: Floats) -> Floats:
    """The log area under a normal curve from `low` to `high`, over its greatest height there.

    It loses as many digits as the interval is narrow.
    """
    if ((low == -np.inf) & (high == np.inf)).all():
        return np.full(1, LOG_ROOT_TWO_PI)
    near, far = np.maximum(low, -high), np.maximum(high, -low)  # mirrored to lie mostly above 0
    inner, outer = _mills_ratio(np.abs(near)), _mills_ratio(far)
    tail = inner - outer * np.exp((near - far) * (near + far) / 2)
    middle = math.sqrt(2 * math.pi) - inner * np.exp(-(near**2) / 2) - outer * np.exp(-(far**2) / 2)
    return np.log(np.where(near >= 0, tail, middle))


def _mills_ratio(z: Floats) -> Floats:
    """P(Z > z) over the density at z, for z >= 0: directly, or by Laplace's continued fraction."""
    small, fraction = np.minimum(z, 12), z
    for depth in range(10, 0, -1):
        fraction = z + depth / fraction
    return np.where(z < 12, normal_tail(small) * np.exp(small**2 / 2 + LOG_ROOT_TWO_PI), 1 / fraction)


def stirling_error(x: Floats) -> Floats:
    """ln Gamma(x) - ((x - 1/2) ln x - x + ln sqrt(2 pi))."""
    inverse = 1 / np.maximum(x, 15)
    square = inverse * inverse
    series = inverse * (
        1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680 - square / 1188)))
    )
    small = np.minimum(x, 15)
    direct = special.gammaln(small) - (small - 0.5) * np.log(small) + small - LOG_ROOT_TWO_PI
    return np.where(x < 15, direct, series)


def log_beta_kernel(a: Floats, b: Floats, logit: Floats) -> Floats:
    """ln p^a (1 - p)^b, less its value at p = a / (a + b), in which an `a` or `b` of 0 counts as 1/2."""
    mode = np.log(np.where(a > 0, a, 0.5) / np.where(b > 0, b, 0.5))
    return log_beta_ratio(a, b, mode, logit - mode)


def log_beta_ratio(a: Floats, b: Floats, start: Floats, step: Floats) -> Floats:
    """The change in ln p^a (1 - p)^b as logit p moves from `start` by `step`."""
    # Written for the smaller of p and 1 - p, the terms are no larger than they need be.
    mirrored = start > 0
    rare, common = np.where(mirrored, b, a), np.where(mirrored, a, b)
    step = np.where(mirrored, -1.0, 1.0) * step
    capped = np.minimum(step, 700)  # beyond it the function is a straight line, and exp overflows
    curved = rare * capped - (a + b) * np.log1p(np.expm1(capped) / (1 + np.exp(np.abs(start))))
    change: Floats = curved - common * (step - capped)
    return change


def log_beta_peak(a: Floats, b: Floats) -> Floats:
    """The highest log density of logit p when p ~ beta(a, b): add `log_beta_kernel` for the density."""
    correction = stirling_error(a + b) - stirling_error(a) - stirling_error(b)
    return np.log(a / (a + b) * b) / 2 - LOG_ROOT_TWO_PI + correction


def log_gamma_peak(shape: Floats) -> Floats:
    """The highest log density of ln x when x ~ gamma(shape, rate), which is at x = shape / rate."""
    return np.log(shape) / 2 - LOG_ROOT_TWO_PI - stirling_error(shape)


def log_student_peak(df: Floats) -> Floats:
    """The log density of Student's t at 0."""
    correction = stirling_error((df + 1) / 2) - stirling_error(df / 2)
    return df / 2 * np.log1p(1 / df) - 0.5 - LOG_ROOT_TWO_PI + correction


def log_cosh(x: Floats) -> Floats:
    size: Floats = np.abs(x)
    capped: Floats = np.minimum(size, 40)
    return np.log1p(2 * np.sinh(capped / 2) ** 2) + (size - capped)
