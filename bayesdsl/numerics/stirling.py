"""Log-gamma expressions with their large terms cancelled on paper.

ln Gamma(1e8) is 2e9, so a difference of such values has lost seven digits. Split each into
x ln x - x and a small excess, and the large parts combine into deviances (Loader 2000).
"""

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats

LOG_ROOT_TWO_PI = float(np.log(2 * np.pi) / 2)
_SERIES_FROM = 30.0


def log1p_gap(t: Floats) -> Floats:
    """t - ln(1 + t) for t > -1, to full relative accuracy near 0."""
    v = t / (2 + t)
    square = v * v
    series = 1 / 3 + square * (1 / 5 + square * (1 / 7 + square * (1 / 9 + square * (1 / 11 + square / 13))))
    return np.where(np.abs(t) < 0.1, v * (t - 2 * square * series), t - np.log1p(t))


def deviance(x: Floats, mean: Floats, gap: Floats | None = None) -> Floats:
    """x ln(x / mean) + mean - x, for x >= 0. Give `gap` = mean - x if it is known more exactly."""
    gap = mean - x if gap is None else gap
    near = np.abs(gap) < x / 2
    relative = np.where(near, gap, 0) / np.where(near, x, 1)
    return np.where(near, x * log1p_gap(relative), special.xlogy(x, x / np.where(x > 0, mean, 1)) + gap)


def gamma_excess(x: Floats, shift: float = 0.0) -> Floats:
    """ln Gamma(x + shift) - (x ln x - x), for x >= 0 and a shift from 0 to 1."""
    small, large = np.minimum(x, _SERIES_FROM), np.maximum(x, _SERIES_FROM)
    inverse = 1 / (large + shift)
    square = inverse * inverse
    series = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)))
    stirling = LOG_ROOT_TWO_PI - (shift - 0.5) * np.log(inverse) + series
    if shift:
        stirling += large * np.log1p(shift / large) - shift
    return np.where(
        x < _SERIES_FROM, special.gammaln(small + shift) - special.xlogy(small, small) + small, stirling
    )


def log_rising(x: Floats, steps: Floats | float) -> Floats:
    """ln Gamma(x + steps) - ln Gamma(x), for x > 0 and steps >= 0."""
    end = x + steps
    large: Floats = x * np.log1p(steps / x) + steps * (np.log(end) - 1)
    return large + gamma_excess(end) - gamma_excess(x)


def log_beta_peak(a: Floats, b: Floats) -> Floats:
    """The log density at its peak of logit p when p ~ beta(a, b). `log_beta_kernel` gives the rest."""
    return gamma_excess(a + b) - gamma_excess(a) - gamma_excess(b)


def log_gamma_peak(shape: Floats) -> Floats:
    """The same of ln x when x ~ gamma(shape, rate), which is at x = shape / rate."""
    return -gamma_excess(shape)


def log_stretched_peak(a: Floats) -> Floats:
    """The same of atanh x when (x + 1) / 2 ~ beta(a, a): this is -ln B(a, 1/2)."""
    peak: Floats = gamma_excess(a, 0.5) - gamma_excess(a) - np.log(np.pi) / 2
    return peak
