"""The posterior odds that a row's squared standardised error, delta, exceeds k.

Given the covariance, delta / h is noncentral chi-square on p degrees of freedom with noncentrality
(d / h) chi-square(nu). Here d is the row's squared distance in the metric of the sums of squares, and h
the leverage: the variance of the fitted mean in units of the error variance. Averaging over the posterior,

    E exp(t delta) = (1 - 2 t h)^((nu - p) / 2) (1 - 2 t (h + d))^(-nu / 2).

This is inverted on a parabola through the saddle point, with its focus at the nearer branch point
(Weideman and Trefethen 2007). In w = sqrt(k (branch point - t)) that is a vertical line, along which the
integrand is a bell with a standard deviation between 0.35 and 0.71 for every input, so one fixed
midpoint rule serves. It gives the smaller tail directly, in logs.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.families.outliers.evaluators.records import ArrayRecord
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.piecewise import interpolated

TOLERANCE = 1e-10  # in the log odds, relative where they exceed 1

_STEP = 0.2
_NODES = _STEP * (np.arange(27) + 0.5)
_CLEARANCE = 2.0  # of the contour from the branch point: the rule loses exp(-2 pi clearance / step) to it
_BLOCK = 1_024  # rows integrated at once, to stay in cache
_WORTH_INTERPOLATING = 3_000


@dataclass(frozen=True)
class ErrorPosterior(ArrayRecord):
    """The parameters of the posterior of each row's error: p, nu, h and d above."""

    dimensions: Ints
    df: Floats
    leverage: Floats
    distance: Floats


def threshold(dimensions: int, rows: Ints, p_none: Floats) -> Floats:
    """The k that solves F_p(k)^rows = p_none."""
    log_ordinary = np.log(p_none) / rows
    upper = special.gammainccinv(dimensions / 2, -np.expm1(log_ordinary))
    return 2 * np.where(log_ordinary > -1, upper, special.gammaincinv(dimensions / 2, np.exp(log_ordinary)))


def prior_log_odds(dimensions: int, k: Floats) -> Floats:
    """ln (1 - F_p(k)) / F_p(k). It is the case d = 0, h = 1, and so never underflows."""
    p = np.full(len(k), dimensions)
    return _integrated(ErrorPosterior(p, p.astype(float), np.ones_like(k), np.zeros_like(k)), k)


def log_odds(errors: ErrorPosterior, k: Floats) -> Floats:
    """ln P(delta > k) / P(delta <= k) for each row."""
    odds, left = np.empty(len(k)), np.arange(len(k))
    # Many rows that differ only in d lie on one curve. A few probes find such kinds of row.
    while len(left) >= _WORTH_INTERPOLATING:
        one = left[len(left) // 2]
        alike = np.ones(len(k), dtype=bool)
        for values in (errors.dimensions, errors.df, errors.leverage, k):
            alike &= values == values[one]
        if np.count_nonzero(alike) < _WORTH_INTERPOLATING:
            break
        odds[alike] = _along_distance(errors[one : one + 1], k[one : one + 1], errors.distance[alike])
        left = left[~alike[left]]
    odds[left] = _integrated(errors[left], k[left])
    return odds


def _along_distance(one: ErrorPosterior, k: Floats, distance: Floats) -> Floats:
    # A d below `negligible` moves the odds by less than rounding does.
    negligible = 1e-17 * one.leverage / (one.df * (1 + k / one.leverage))

    def curve(log_distance: Floats) -> Floats:
        same = np.zeros(len(log_distance), dtype=np.intp)
        return _integrated(replace(one[same], distance=np.exp(log_distance)), k[same])

    return interpolated(curve, np.log(np.maximum(distance, negligible)), TOLERANCE)


def _integrated(errors: ErrorPosterior, k: Floats) -> Floats:
    result = np.empty(len(k))
    for block in slices(len(k), _BLOCK):
        some = errors[block]
        result[block] = _on_contour(some.dimensions, some.df, some.leverage, some.distance, k[block])
    return result


def _on_contour(p: Ints, nu: Floats, h: Floats, d: Floats, k: Floats) -> Floats:
    """With z = w^2 = branch - k t, the generating function is (near + far branch / z)^((nu - p) / 2)
    (branch / z)^(p / 2), where `near` and `far` are the shares of h and d in h + d."""
    near, far, branch = h / (h + d), d / (h + d), k / (h + d) / 2
    noncentral = far * branch
    linear = noncentral - near * p / 2
    root = np.hypot(linear, np.sqrt(2 * near * nu * noncentral)) + np.abs(linear)
    saddle = np.where(linear > 0, nu * noncentral / root, root / (2 * np.where(linear > 0, 1, near)))
    w = np.maximum(np.sqrt(saddle), _CLEARANCE)
    pole = np.sqrt(branch)  # where t = 0
    z, gap = w * w, pole - w
    kt = gap * (pole + w)
    excess = far * kt / z
    log_ratio = np.where(excess > -0.5, np.log1p(np.maximum(excess, -0.5)), np.log(near + noncentral / z))
    log_peak = (nu - p) / 2 * log_ratio + p * np.log(pole / w) - kt

    # The integrand at w (1 + i s) over its value at w, in real arithmetic: the complex log1p is inexact.
    y = _NODES[:, None]
    s = y / w
    squared = s * s
    damping = noncentral / (near * z + noncentral) / (1 + squared) ** 2
    real, imaginary = -damping * squared * (3 + squared), -2 * damping * s
    size = (nu - p) / 4 * np.log1p(real * (2 + real) + imaginary**2) - p / 2 * np.log1p(squared) - y * y
    phase = (nu - p) / 2 * np.arctan2(imaginary, 1 + real) - p * np.arctan(s) + 2 * w * y
    # Times 2 w / (k t) = 1 / (pole - w) - 1 / (pole + w), over a common denominator.
    along, across = kt + y * y, 2 * w * y
    terms = np.cos(phase) * (w * along - y * across) - np.sin(phase) * (y * along + w * across)
    length = np.hypot(along, across)
    total = 2 * _STEP / np.pi * (np.exp(size) * (terms / length) / length).sum(axis=0)

    # A pole close to the contour costs the midpoint rule a known amount (Hunter and Regan 1972).
    side = np.where(gap >= 0, 1, -1)
    close = np.abs(nu * far + p * near - 2 * branch) < 2 * np.pi / _STEP * pole
    missed = np.where(close, -np.logaddexp(0, 2 * np.pi / _STEP * np.abs(gap)) - log_peak, -np.inf)
    log_tail = log_peak + np.log(side * total + np.exp(missed))
    odds: Floats = side * (log_tail - np.log1p(-np.exp(log_tail)))
    return odds
