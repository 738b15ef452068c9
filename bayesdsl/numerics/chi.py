"""The moment generating function of the chi distribution, on which the noncentral t density rests.

For X ~ chi(k), put z = 2 sqrt(k) y and y = sinh(theta). Laplace's method in ln X gives

    ln E exp(z X) = max(z, 0)^2 / 2 + (k - 1/2) theta + k y exp(-|theta|) - ln cosh(theta) / 2 + R,

where no two terms cancel. The remainder R is small, and smooth in 1/k and tanh(theta) over all of
k >= 2 and all z, so one table of Chebyshev coefficients, computed on first use, gives it to 1e-12.
"""

from functools import cache

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.numerics import chebyshev

K_TERMS, THETA_TERMS = 21, 65
ACCURACY = 1e-12


@cache
def _table() -> Floats:
    """Coefficients of R: degrees in tanh(theta) down, degrees in 4/k - 1 across."""
    inverse = (chebyshev.points(K_TERMS)[1:] + 1) / 4
    share = (1 + chebyshev.points(THETA_TERMS)[:, None]) / 2
    # The trapezoid rule in d = ln(X / mode), on nodes that spread out along the slow left tail.
    x = np.arange(-5.75, 4, 0.125)[:, None]
    steps, weights = 2 * x + 1 - np.exp(-x / 1.5), 2 + np.exp(-x / 1.5) / 1.5
    # The exponent is -(k / w) (w (e^d - 1 - d) + share (e^d - 1)^2 / 2), where w = 1 - share.
    remainder = np.zeros((THETA_TERMS, K_TERMS))
    rest = 1 - share[:-1, 0]
    for column, k in enumerate(1 / inverse, 1):
        d = steps * np.sqrt(rest / k)
        grown = np.expm1(d)
        exponent = -k * (grown - d + (1 / rest - 1) * grown**2 / 2)
        remainder[:-1, column] = np.log((weights * np.exp(exponent)).sum(axis=0) * 0.125 / np.sqrt(2 * np.pi))
    remainder -= remainder[THETA_TERMS // 2]
    return chebyshev.transform(THETA_TERMS) @ remainder @ chebyshev.transform(K_TERMS).T


def reduced_log_mgf(k: Floats, z: Floats) -> Floats:
    """ln E exp(z X) - max(z, 0)^2 / 2, for X ~ chi(k) with k >= 2; `z` is shaped (..., len(k))."""
    y = z * (0.5 / np.sqrt(k))
    cosh = np.sqrt(1 + y * y)
    series = chebyshev.trimmed(_table() @ chebyshev.basis(4 / k - 1, K_TERMS), ACCURACY)
    laplace: Floats = (k - 0.5) * np.arcsinh(y) + k * y / (cosh + np.abs(y)) - 0.5 * np.log(cosh)
    return laplace + chebyshev.evaluate(series, y / cosh)
