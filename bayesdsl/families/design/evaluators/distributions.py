"""Distribution functions of test statistics, to an absolute error of about `ACCURACY`."""

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.parameter.correlation import Correlation
from bayesdsl.evaluators.parameter.t_test import noncentral_tail
from bayesdsl.numerics.quadrature import Mark, integrate
from bayesdsl.numerics.special import log_cosh

ACCURACY = 1e-10
CERTAIN = 8.0  # standard deviations, beyond which a normal or chi variable has under 1e-13 of its mass


def noncentral_t_cdf(t: Floats, df: Floats, shift: Floats) -> Floats:
    """P(Z + shift <= t S), where df S^2 ~ chi-square(df).

    SciPy's function is NaN in far tails and loses digits for huge arguments, so quadrature does those.
    """
    reach = CERTAIN / np.sqrt(df)
    bounds = t * np.array([np.maximum(1 - reach, 0), 1 + reach])
    cdf = np.where(shift > bounds.max(axis=0) + CERTAIN, 0.0, np.nan)
    cdf[shift < bounds.min(axis=0) - CERTAIN] = 1
    moderate = np.isnan(cdf) & (df < 1e5) & (np.abs(shift) < 100) & (np.abs(t) < 1e3)
    cdf[moderate] = special.nctdtr(df[moderate], shift[moderate], t[moderate])
    if (hard := np.isnan(cdf)).any():
        cdf[hard] = noncentral_tail(t[hard], df[hard], shift[hard])
    return cdf


def correlation_cdf(z: Floats, n: Floats, rho: Floats) -> Floats:
    """P(atanh(r) <= z) for n >= 3 bivariate normal pairs.

    The exact density of atanh(r) is proportional to cosh(z) times the likelihood with r and rho exchanged.
    """
    centre, width = np.arctanh(rho), 1 / np.sqrt(n - 2)
    cdf = (z > centre).astype(float)
    # The density falls as cosh(z - centre)^(2 - n) or faster.
    near = np.flatnonzero((n - 2) * log_cosh(z - centre) < CERTAIN**2 / 2)
    if not near.size:
        return cdf
    both = np.tile(near, 2)
    mirrored = Correlation(rho[both], n[both])

    def log_f(rows: Ints, position: Floats) -> Floats:
        return mirrored.take(rows).log_likelihood(position) + log_cosh(position)

    far = np.full(len(near), np.inf)
    low, high = np.concatenate([-far, z[near]]), np.concatenate([z[near], far])
    tails = integrate(log_f, low, high, [Mark(np.clip(centre[both], low, high), width[both])])
    below, above = tails.log_value.reshape(2, -1)
    cdf[near] = np.exp(below - np.logaddexp(below, above))
    return cdf


def binomial_cdf(k: Floats, n: Floats, p: Floats) -> Floats:
    inside = np.clip(k, 0, n - 1)
    return np.where(k < 0, 0, np.where(k >= n, 1, 1 - special.betainc(inside + 1, n - inside, p)))
