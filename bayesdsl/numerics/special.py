"""Special functions in logs, in forms that keep their digits for arguments of any size."""

import math

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.numerics.stirling import LOG_ROOT_TWO_PI


def log_normal_area(low: Floats, high: Floats) -> Floats:
    """The log area under a normal curve from `low` to `high`, over its greatest density there.

    It loses as many digits as the interval is narrow.
    """
    if ((low == -np.inf) & (high == np.inf)).all():
        return np.full(1, LOG_ROOT_TWO_PI)
    near, far = np.maximum(low, -high), np.maximum(high, -low)  # mirrored to lie mostly above 0
    inner, outer = _mills_ratio(np.abs(near)), _mills_ratio(far)
    tail = inner - outer * np.exp((near - far) * (near + far) / 2)
    middle = math.sqrt(2 * math.pi) - inner * np.exp(-(near**2) / 2) - outer * np.exp(-(far**2) / 2)
    area: Floats = np.where(near >= 0, tail, middle)
    return np.log(area)


def _mills_ratio(z: Floats) -> Floats:
    """P(Z > z) over the density at z."""
    return math.sqrt(math.pi / 2) * special.erfcx(z / math.sqrt(2))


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


def log_cosh(x: Floats) -> Floats:
    size: Floats = np.abs(x)
    capped: Floats = np.minimum(size, 40)
    curved: Floats = np.log1p(2 * np.sinh(capped / 2) ** 2)
    return curved + (size - capped)
