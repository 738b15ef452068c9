"""Fractional marginal likelihoods of rival distributions, by two independent routes.

`by_grid` multiplies SciPy's densities by the priors over both parameters, for ordinary samples.
`precise` integrates the scale out by its textbook formula and the shape at 40 digits, for any sample.
"""

from collections import Counter

import mpmath
import numpy as np
from scipy import special, stats

mp = mpmath.MPContext()
mp.dps = 40


@np.errstate(over="ignore")
def by_grid(name, sample):
    x = np.array(sample, float)[:, None, None]
    shape = np.exp(np.arange(-24, 24, 0.2))[:, None]
    t = np.arange(-28, 28, 0.05)
    z, dz = np.sinh(t), 0.05 * np.cosh(t)  # a stretched axis, scaled below to the likelihood's width
    steps = 0.2
    if name in ("poisson", "geometric", "exponential"):
        mean, dz = x.mean() * np.exp(np.arange(-30, 30, steps)), 1
        log_density, prior = {
            "poisson": lambda: (stats.poisson.logpmf(x, mean), np.sqrt(mean)),
            "geometric": lambda: (stats.geom.logpmf(x + 1, 1 / (1 + mean)), np.sqrt(mean / (1 + mean))),
            "exponential": lambda: (stats.expon.logpdf(x, scale=mean), 1),
        }[name]()
    elif name in ("normal", "lognormal"):
        y = x if name == "normal" else np.log(x)
        sd = y.std() / shape
        log_density = stats.norm.logpdf(y, y.mean() + z * sd, sd) - (0 if name == "normal" else y)
        prior = sd
    else:
        width = {"negative_binomial": 1, "gamma": 1 / np.sqrt(1 + shape), "weibull": 1 / shape}[name]
        log_scale = np.log(x.mean()) + z * width
        if name == "negative_binomial":  # in logs throughout: small sizes reach means past the float range
            odds = log_scale - np.log(shape)
            log_density = -special.betaln(shape, x + 1) - np.log(shape + x)
            log_density = log_density + x * special.log_expit(odds) + shape * special.log_expit(-odds)
            prior = width * np.sqrt(shape * special.expit(odds)) * shape / (1 + shape) ** 2
        elif name == "gamma":
            log_density = stats.loggamma.logpdf(np.log(x * (1 + shape)) - log_scale, shape) - np.log(x)
            prior = width * np.sqrt(np.maximum(shape**2 * special.polygamma(1, shape) - shape, 0))
        else:
            log_density = stats.gumbel_l.logpdf(np.log(x), log_scale, 1 / shape) - np.log(x)
            prior = width
    log_likelihood = log_density.sum(axis=0)
    whole, part = (special.logsumexp(b * log_likelihood, b=prior * dz * steps) for b in (1, 2 / len(x)))
    return whole - part


def precise(name, sample, training=2):
    return float(_marginal(name, sample, len(sample)) - _marginal(name, sample, training))


def _marginal(name, sample, m):
    """ln of the integral of prior x likelihood^(m / n)."""
    tally, m = [(mp.mpf(value), times) for value, times in Counter(sample).items()], mp.mpf(m)

    def mean(f):
        return mp.fsum(times * f(value) for value, times in tally) / len(sample)

    lgamma, log = mp.loggamma, mp.log
    xbar = mean(lambda x: x)
    if name in ("normal", "lognormal"):
        y = (lambda x: x) if name == "normal" else log
        centre = mean(y)
        squares = m * mean(lambda x: (y(x) - centre) ** 2)
        jacobian = 0 if name == "normal" else m * centre
        return lgamma((m - 1) / 2) - (m - 1) / 2 * log(mp.pi * squares) - log(4 * m) / 2 - jacobian
    if name == "exponential":
        return lgamma(m) - m * log(m * xbar)
    if name == "poisson":
        return lgamma(m * xbar + 0.5) - (m * xbar + 0.5) * log(m) - m * mean(lambda x: lgamma(x + 1))

    def negative_binomial(r):
        ways = mean(lambda x: lgamma(x + r) - lgamma(r) - lgamma(x + 1))
        return m * ways + log(r) / 2 + lgamma(m * r) + lgamma(m * xbar + 0.5) - lgamma(m * (r + xbar) + 0.5)

    if name == "geometric":
        return negative_binomial(mp.mpf(1))
    if name == "negative_binomial":
        return _over_shape(lambda r: negative_binomial(r) + log(r / (1 + r) ** 2))
    logs = mean(log)
    if name == "gamma":
        return _over_shape(
            lambda a: (
                log(a * a * mp.psi(1, a) - a) / 2
                + lgamma(m * a)
                - m * (lgamma(a) - (a - 1) * logs + a * log(m * xbar))
            )
        )
    return _over_shape(
        lambda k: lgamma(m) + (m - 1) * log(k) + m * ((k - 1) * logs - log(m * mean(lambda x: x**k)))
    )


def _over_shape(log_term):
    """ln of the integral over the log shape: a trapezoid rule on an axis stretched about the mode."""

    def f(u):
        return log_term(mp.exp(u))

    mode, step = max(map(mp.mpf, range(-20, 56)), key=f), mp.mpf(1)
    while f(mode) - min(f(mode - step), f(mode + step)) > 1:
        step /= 2
        mode = max(mode - step, mode, mode + step, key=f)
    total, top = mp.mpf(0), f(mode)
    for k in range(-500, 501):
        t = mp.mpf(k) / 50
        if abs(u := mode + step * mp.sinh(t)) < 62:
            total += mp.exp(f(u) - top) * step * mp.cosh(t) / 50
    return top + mp.log(total)
