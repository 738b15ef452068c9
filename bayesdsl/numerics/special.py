"""Special functions in logs, in forms that keep their digits for arguments of any size."""

import math

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.numerics.lazy import special

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_erfc = np.frompyfunc(math.erfc, 1, 1)


def normal_tail(z: Floats) -> Floats:
    """P(Z > z), without loading SciPy."""
    return np.asarray(_erfc(z / math.sqrt(2)), dtype=float) / 2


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
    fewer, more = np.minimum(a, b), np.maximum(a, b)
    odds = np.where(fewer > 0, fewer, 0.5) / np.where(more > 0, more, 0.5)
    distance = np.where(a <= b, 1.0, -1.0) * logit - np.log(odds)
    capped = np.minimum(distance, 700)  # beyond it the kernel is a straight line, and exp overflows
    curved = fewer * capped - (a + b) * np.log1p(odds / (1 + odds) * np.expm1(capped))
    kernel: Floats = curved - more * (distance - capped)
    return kernel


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
    size = np.abs(x)
    capped = np.minimum(size, 40)
    return np.log1p(2 * np.sinh(capped / 2) ** 2) + (size - capped)
