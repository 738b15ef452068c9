"""The posterior of the share of variance that a regression explains."""

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.estimation import estimate
from bayesdsl.numerics.logs import log_sum
from bayesdsl.numerics.quadrature import Mark, integrate
from bayesdsl.numerics.special import log_beta_kernel
from bayesdsl.numerics.stirling import deviance, gamma_excess, log_rising
from bayesdsl.results.records import Estimate

_STRIDES = np.arange(-80.0, 81.0)[:, None, None]
_ENDLESS = np.full(1, np.inf)


def variance_explained(r2: float, n: float, predictors: float, scale: float, level: float) -> Estimate | None:
    """Posterior quantiles of L / (L + n), where L = |X beta|^2 / sigma^2, under the Zellner-Siow prior.

    Given g, L is g chi^2(p), so L / (n scale^2) is beta prime (p / 2, 1 / 2). The sample's R^2 is
    noncentral beta, with a likelihood proportional to exp(-L / 2) 1F1((n - 1) / 2; p / 2; L R^2 / 2).
    """
    half_p, df = np.full(1, predictors / 2), n - predictors - 1
    log_unit = np.log(n * scale**2)

    def log_density(_: Ints, log_l: Floats) -> Floats:
        half_l = np.exp(log_l) / 2
        likelihood = _log_kummer((n - 1) / 2, predictors / 2, half_l * r2) - half_l * (1 - r2)
        return likelihood + log_beta_kernel(half_p, np.full(1, 0.5), log_l - log_unit)

    fitted = np.full(1, max(df * r2 / (1 - r2) - predictors, np.sqrt(2 * predictors)))
    marks = [
        Mark(np.log(fitted), np.sqrt(2 * (predictors + 2 * fitted) / fitted**2 + 2 / df)),
        Mark(log_unit + np.log(2 * half_p), np.ones(1)),
    ]
    highest = np.log(np.full(1, 4 * (n + 100) / (1 - r2)))  # L (1 - R^2) is at most about chi^2(n)
    whole = integrate(log_density, -_ENDLESS, highest, marks)
    return estimate(whole, level, lambda log_l: 1 / (1 + n * np.exp(-log_l)))


def _log_kummer(a: float, b: float, x: Floats) -> Floats:
    """ln 1F1(a; b; x) - x for a > b, less a constant: ln E Gamma(a + k) / Gamma(b + k), k ~ Poisson(x).

    The terms rise and fall once. Where many count, every few of them stand for the rest.
    """
    x = np.maximum(x, 1e-300)
    peak = np.floor((x - b + np.sqrt((x - b) ** 2 + 4 * a * x)) / 2)
    width = (1 / (peak + 1) + 1 / (b + peak) - 1 / (a + peak)) ** -0.5
    stride = np.maximum(np.floor(width / 4), 1)
    k = np.maximum(peak, -_STRIDES[0] * stride) + stride * _STRIDES
    terms = log_rising(b + k, a - b) - deviance(k, x) - gamma_excess(k, 1)
    return np.asarray(log_sum(terms, axis=0) + np.log(stride))
