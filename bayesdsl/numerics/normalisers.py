"""Log densities at their peaks: normalising constants that stay small however large the shape is."""

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.numerics.stirling import gamma_excess


def log_beta_peak(a: Floats, b: Floats) -> Floats:
    """Of logit p when p ~ beta(a, b). Add `log_beta_kernel` for the density."""
    return gamma_excess(a + b) - gamma_excess(a) - gamma_excess(b)


def log_gamma_peak(shape: Floats) -> Floats:
    """Of ln x when x ~ gamma(shape, rate), which is at x = shape / rate."""
    return -gamma_excess(shape)


def log_stretched_peak(a: Floats) -> Floats:
    """Of atanh x when (x + 1) / 2 ~ beta(a, a): this is -ln B(a, 1/2)."""
    peak: Floats = gamma_excess(a, 0.5) - gamma_excess(a) - np.log(np.pi) / 2
    return peak
