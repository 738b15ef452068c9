"""The Zellner-Siow Bayes factor of a regression against its intercept (Liang and others 2008):

    BF = E (1 + g)^((n - p - 1) / 2) (1 + g (1 - R^2))^(-(n - 1) / 2),   g ~ InvGamma(1/2, n scale^2 / 2).

The JZS t test is the same integral with one predictor.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayesdsl.arrays import Floats, Ints, every
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.piecewise import interpolated
from bayesdsl.numerics.quadrature import ROUNDING, Mark, integrate
from bayesdsl.numerics.trapezoid import Trapezoid

BLOCK = 8192
CHUNK = 256  # rows whose nodes stay in the cache
TOLERANCE = 3e-10
_MANY, _SMOOTH = 30_000, 1e-10  # so many models are interpolated, to this share of max(1, |ln BF|)

# Trapezoid nodes in ln g, in widths from the mode. They spread out along the slow upper tail.
_X, _STEP = np.linspace(-9.25, 9.25, 46, retstep=True)
_RULE = Trapezoid(_X + np.expm1(_X / 2) / 4, _STEP * (1 + np.exp(_X / 2) / 8))

# With one predictor the posterior of ln g is as wide as its prior, so one set of nodes suits any data.
# They are those of u = g / (n scale^2), which is InvGamma(1/2, 1/2).
_V = np.arange(-4.25, 10.25, 0.25)
_OF_T = Trapezoid(_V + np.exp((_V - 5) / 1.5), 0.25 * (1 + np.exp((_V - 5) / 1.5) / 1.5))
_PRECISION = np.exp(-_OF_T.nodes)  # 1 / u
_DENSITY = np.exp(-_PRECISION / 2) * np.sqrt(_PRECISION / (2 * np.pi))  # of ln u


def log_bf_of_t(t: Floats, df: Floats, spread: Floats, side: int) -> tuple[Floats, Floats]:
    """The t test's ln BF and its error, for `spread` = n scale^2, with NumPy's warnings off.

    `side` may cut the prior to positive (1) or negative (-1) effects.
    """
    if len(t) > CHUNK:
        parts = [log_bf_of_t(t[rows], df[rows], spread[rows], side) for rows in slices(len(t), CHUNK)]
        return np.concatenate([value for value, _ in parts]), np.concatenate([error for _, error in parts])
    # The integrand is taken over its upper bound, (1 + t^2 / df)^((df + 1) / 2).
    ratio, power = t * t / df, -0.5 * (df + 1.0)
    shrinkage = _PRECISION / (_PRECISION + spread)  # 1 / (1 + g)
    left = ratio * shrinkage
    values = np.exp(power * np.log1p(left)) * np.sqrt(shrinkage) * _DENSITY
    if side:  # given g, the effect has a t posterior
        values *= 2 * special.stdtr(df + 1, side * t * np.sqrt((1 + 1 / df) * (1 - shrinkage) / (1 + left)))
    value, error = _OF_T.of_values(values)
    bound = power * np.log1p(ratio)
    value, settled = value - bound, (error < TOLERANCE) & (spread >= 0.5)
    error -= ROUNDING * bound
    if not every(settled):  # a huge effect or a narrow prior
        hard = ~settled
        t, df, rate = t[hard], df[hard], spread[hard] / 2
        total, agreement = df + t**2, np.where(side * t < 0, -1.0, 1.0) * abs(side)
        value[hard], error[hard] = log_g_mixture(t**2 / total, df / total, df + 1, 1, rate, agreement)
    return value, error


def log_bf(
    unexplained: ArrayLike, n: ArrayLike, predictors: ArrayLike, scale: ArrayLike
) -> tuple[Floats, Floats]:
    """ln BF and its error, for `unexplained` = 1 - R^2 > 0. The arguments broadcast."""
    rest, n = np.asarray(unexplained, dtype=float), np.asarray(n, dtype=float)
    return log_g_mixture(1 - rest, rest, n - 1, predictors, n * np.square(scale) / 2)


def log_bf_of_models(unexplained: Floats, n: int, predictors: Ints, scale: float) -> tuple[Floats, float]:
    """The same for models of one sample, and the largest error. Those of one size lie on one curve."""
    if len(unexplained) < _MANY:
        value, error = log_bf(unexplained, n, predictors, scale)
        return value, float(error.max(initial=0))
    value, errors = np.empty(len(unexplained)), []

    def curve(size: int, log_rest: Floats) -> Floats:
        found, error = log_g_mixture(-np.expm1(log_rest), np.exp(log_rest), n - 1, size, n * scale**2 / 2)
        errors.append(error.max())
        return found

    for size in np.flatnonzero(np.bincount(predictors)).tolist():
        models = np.flatnonzero(predictors == size)
        value[models] = interpolated(partial(curve, size), np.log(unexplained[models]), _SMOOTH)
    return value, float(np.max(errors) + _SMOOTH * max(1, np.abs(value).max()))


def log_g_mixture(
    explained: ArrayLike,
    unexplained: ArrayLike,
    df: ArrayLike,
    predictors: ArrayLike,
    rate: ArrayLike,
    side: ArrayLike = 0.0,
) -> tuple[Floats, Floats]:
    """The same, given R^2 and 1 - R^2 each to full precision, df = n - 1 and g ~ InvGamma(1/2, rate).

    With one predictor, `side` may cut its prior to the sign of its estimate (1) or to the other (-1).
    """
    given = (explained, unexplained, df, predictors, rate, side)
    shape = np.broadcast(*given).shape
    table = np.empty((6, *shape))
    for index, argument in enumerate(given):
        table[index] = argument
    table = table.reshape(6, -1)
    table[2:4] /= 2
    value, error = np.empty(table.shape[1]), np.empty(table.shape[1])
    with np.errstate(all="ignore"):
        for block in slices(len(value), BLOCK):
            value[block], error[block] = _integrate(table[:, block])
    return value.reshape(shape), error.reshape(shape)


def _log_integrand(table: Floats, log_g: Floats) -> Floats:
    """The log integrand as a function of ln g, less the constant ln sqrt(rate / pi)."""
    explained, rest, half_df, half_p, rate, side = table
    h = np.exp(-log_g)
    signal = explained / (h + rest)
    fit: Floats = half_df * np.log1p(signal)
    if side[0]:  # given g, the slope has a t posterior
        fit += np.log(2 * special.stdtr(2 * half_df, side * np.sqrt(2 * half_df * signal)))
    fit -= half_p * np.log1p(h)
    fit -= (half_p + 0.5) * log_g
    fit -= rate * h
    return fit


def _peak(table: Floats) -> Mark:
    """The mode in ln g. With h = 1/g it solves (p + 1 + h) / 2 = rate h (1 + h) + fit h / (h + rest)."""
    explained, rest, half_df, half_p, rate, _ = table
    fit, h = half_df * explained, np.zeros(1)
    for _ in range(2):  # with the last h in place of those in 1 + h, the equation is a quadratic
        level, slope = half_p + 0.5 + h / 2, rate * (1 + h)
        middle = slope * rest + fit - level
        size = np.abs(middle) + np.sqrt(middle * middle + 4 * slope * level * rest)
        root = np.where(middle > 0, 2 * level * rest / size, size / (2 * slope))
        h = np.where(h > 0, np.sqrt(root) * np.sqrt(h), root)
    share = h / (h + rest)
    curvature = (h * (rate * (1 + 2 * h) - 0.5) + fit * share * (1 - share)) / (1 + h)
    return Mark(-np.log(h), 1 / np.sqrt(np.maximum(curvature, 0) + 0.75))


def _integrate(table: Floats) -> tuple[Floats, Floats]:
    """One trapezoid rule about the mode; rows that it does not settle go to the adaptive rule."""
    _, rest, half_df, _, rate, _ = table
    centre, width = _peak(table)
    value, error = np.empty((2, len(rate)))
    for chunk in slices(len(rate), CHUNK):
        log_g = centre[chunk] + width[chunk] * _RULE.nodes
        value[chunk], error[chunk] = _RULE(_log_integrand(table[:, chunk], log_g))
    value += np.log(width)
    # Only a narrow prior can keep a mode of its own, by Descartes' rule of signs. It also leaves the
    # likelihood's bend far out among sparse nodes, too faint for the rule to notice.
    narrow = rate * (1 + rest) < 0.5
    if (hard := np.flatnonzero(~(error < TOLERANCE) | narrow)).size:
        part = table[:, hard]

        def log_f(rows: Ints, log_g: Floats) -> Floats:
            return _log_integrand(part[:, rows], log_g)

        marks = [Mark(centre[hard], width[hard]), Mark(np.log(2 * rate[hard]), np.ones(1))]
        integral = integrate(log_f, np.log(rate[hard] / (800 + 2 * half_df[hard])), np.full(1, np.inf), marks)
        value[hard], error[hard] = integral.log_value, integral.error
    return value + np.log(rate / np.pi) / 2, error + ROUNDING * np.abs(value)
