"""How strong an association is: posterior quantiles of an odds ratio or a share of variance explained."""

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.numerics.logs import log_sum
from bayesdsl.numerics.quadrature import Integral, Mark, integrate
from bayesdsl.numerics.quantiles import invert
from bayesdsl.numerics.special import log_beta_kernel, log_beta_ratio
from bayesdsl.numerics.stirling import deviance, gamma_excess, log_rising

QUANTILES = {"median": 0.5, "lower": 0.025, "upper": 0.975}
TOLERANCE = 1e-4  # in the posterior's mass; past it there is no estimate
_WIDTHS = np.linspace(-30, 30, 241)[:, None, None]  # a log-beta's tail may be only exponential
_STRIDES = np.arange(-80.0, 81.0)[:, None, None]
_ENDLESS = np.full(1, np.inf)


def odds_ratio(shapes: Floats) -> Columns:
    """Of p11 p22 / (p12 p21), when the cells of a 2 x 2 table are Dirichlet with these `shapes` (at least 1).

    Its log is the difference of the rows' logits, which are independent logits of beta variables.
    Their densities are convolved by the trapezoid rule, on the narrower one's nodes.
    """
    modes, widths = np.log(shapes[:, 0] / shapes[:, 1]), np.sqrt((1 / shapes).sum(axis=1))
    narrow, wide = np.argsort(widths)
    offsets = widths[narrow] * _WIDTHS
    weights = log_beta_ratio(shapes[narrow, 0], shapes[narrow, 1], modes[narrow], offsets)

    def log_density(_: Ints, shift: Floats) -> Floats:
        steps = offsets + (narrow - wide) * shift
        return log_sum(weights + log_beta_ratio(shapes[wide, 0], shapes[wide, 1], modes[wide], steps), axis=0)

    whole = integrate(log_density, -_ENDLESS, _ENDLESS, [Mark(np.zeros(1), np.full(1, np.hypot(*widths)))])
    return {name: np.exp(modes[0] - modes[1] + shift) for name, shift in _quantiles(whole).items()}


def variance_explained(r2: float, n: float, predictors: float, scale: float) -> Columns:
    """Of L / (L + n), where L = |X beta|^2 / sigma^2, under the Zellner-Siow prior.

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
    return {name: 1 / (1 + n * np.exp(-log_l)) for name, log_l in _quantiles(whole).items()}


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


def _quantiles(whole: Integral) -> dict[str, Floats]:
    if not whole.error[0] < TOLERANCE:
        return {}
    return dict(zip(QUANTILES, invert(whole.pieces, whole.log_value, [*QUANTILES.values()]).T, strict=True))
