"""Slow log marginal likelihoods for rates, variances, proportions, Welch's test and Kendall's tau.

Each starts from the sampling densities and shares no algebra with the package.
"""

from itertools import pairwise

import mpmath
import numpy as np
from scipy import integrate, optimize, special, stats

mp = mpmath.MPContext()
mp.dps = 30


def _log_integral(log_f, low, high, centre, width):
    steps = [0] + [sign * width * 3**k for k in range(14) for sign in (-1, 1)]
    anchor = min(max(centre, low), high)
    cuts = sorted({min(max(mp.mpf(point) + step, low), high) for step in steps for point in (anchor, 0)})
    top = max(map(log_f, cuts))
    live = [(a, b) for a, b in pairwise(cuts) if max(log_f(a), log_f(b)) > top - 60]
    return top + mp.log(mp.fsum(mp.quad(lambda u: mp.exp(log_f(u) - top), part) for part in live))


def _against_zero(log_likelihood, log_prior, side, centre, width, far=200):
    """ln BF against 0, for a prior density that is symmetric about 0 and is cut to `side`."""
    low, high = (0 if side > 0 else -far), (0 if side < 0 else far)
    area = _log_integral(lambda u: log_likelihood(u) + log_prior(u), low, high, centre, width)
    return float(area + mp.log(1 + abs(side)) - log_likelihood(mp.mpf(0)))


def _logistic(u):
    return -2 * mp.log(2 * mp.cosh(u / 2))


def one_rate(count, expected, side):
    """`expected` is the null rate times the exposure."""
    centre, width = mp.log((count + 0.5) / expected), 1 / (1 + abs(count - expected) + count**0.5)
    return _against_zero(lambda u: count * u - expected * mp.exp(u), _logistic, side, centre, width)


def two_rates(count1, exposure1, count2, exposure2, side):
    def log_likelihood(u):  # the second rate integrated out under 1 / rate
        return count1 * u - (count1 + count2) * mp.log(exposure1 * mp.exp(u) + exposure2)

    centre = mp.log((count1 + 0.5) * exposure2 / ((count2 + 0.5) * exposure1))
    return _against_zero(log_likelihood, _logistic, side, centre, 100 / (100 + count1 + count2))


def variances(sd1, n1, sd2, n2, side):
    def log_likelihood(u):  # the second variance integrated out under 1 / variance
        squares = (n1 - 1) * mp.mpf(sd1) ** 2 * mp.exp(-u) + (n2 - 1) * mp.mpf(sd2) ** 2
        return -(n1 - 1) * u / 2 - (n1 + n2 - 2) * mp.log(squares) / 2

    def log_prior(u):
        return -mp.log(2 * mp.pi * mp.cosh(u / 2))

    return _against_zero(log_likelihood, log_prior, side, 2 * mp.log(sd1 / sd2), 100 / (100 + n1 + n2))


def kendall(tau, n, side, kappa=1):
    n, a = mp.mpf(n), 1 / mp.mpf(kappa)
    statistic = tau * n * (n - 1) / 2 / mp.sqrt(n * (n - 1) * (2 * n + 5) / 18)

    def log_prior(u):
        return mp.log(mp.pi / 4**a / mp.beta(a, a) * (mp.cospi(u / 2) + 1e-40) ** (2 * a - 1))

    return _against_zero(
        lambda u: -((statistic - 1.5 * u * mp.sqrt(n)) ** 2) / 2, log_prior, side, tau, 1 / n, 1
    )


def proportions_at(successes1, n1, successes2, n2, logor, normal=False):
    """The log likelihood of one log odds ratio, under a standard logistic or normal intercept."""

    def log_f(mean):
        first, second = mean + mp.mpf(logor) / 2, mean - mp.mpf(logor) / 2
        hits = successes1 * first + successes2 * second
        prior = -(mean**2) / 2 if normal else _logistic(mean)
        return hits - n1 * mp.log1p(mp.exp(first)) - n2 * mp.log1p(mp.exp(second)) + prior

    low, high = mp.mpf(-1e3), mp.mpf(1e3)
    for _ in range(70):
        third = (high - low) / 3
        low, high = (low + third, high) if log_f(low + third) < log_f(high - third) else (low, high - third)
    return _log_integral(log_f, low - 90, low + 90, low, (n1 + n2) ** -0.5)


def proportions(successes1, n1, successes2, n2, side):
    """ln BF for modest counts, on a grid over the mean log odds."""
    mean = np.linspace(-45, 45, 4501)

    def log_likelihood(logor):
        logits = np.array([[1], [1], [-1], [-1]]) * (mean + np.array([[1], [-1], [1], [-1]]) * logor / 2)
        counts = np.array([successes1, successes2, n1 - successes1, n2 - successes2])
        return special.logsumexp(
            counts @ special.log_expit(logits) + special.log_expit(mean) + special.log_expit(-mean)
        )

    return _ratio(log_likelihood, lambda u: np.exp(-u * u / 2) / np.sqrt(2 * np.pi), side)


def _ratio(log_likelihood, prior, side):
    null = log_likelihood(0.0)
    halves = [
        integrate.quad(
            lambda u, sign=sign: np.exp(log_likelihood(sign * u) - null) * prior(u),
            0,
            np.inf,
            epsabs=0,
            epsrel=1e-10,
        )[0]
        for sign in ([side] if side else [-1, 1])
    ]
    return np.log(2 * np.mean(halves))


def welch_at(difference, sd1, n1, sd2, n2, delta, reach=30.0, step=0.1):
    """The log likelihood of one delta, on a grid over both log variances about their best values."""

    def log_f(logs):
        first, second = sd1**2 * np.exp(logs[0]), sd2**2 * np.exp(logs[1])
        spread = first / n1 + second / n2
        miss = difference - delta * np.sqrt((first + second) / 2)
        sds = (n1 - 1) * (logs[0] + np.expm1(-logs[0])) + (n2 - 1) * (logs[1] + np.expm1(-logs[1]))
        prior = np.sqrt(first * second) / (first + second)
        return np.log(prior) - (sds + np.log(spread) + miss**2 / spread) / 2

    starts = [(0, 0), (np.log1p((difference / sd1) ** 2), 0), (0, np.log1p((difference / sd2) ** 2))]
    fits = [optimize.minimize(lambda logs: -log_f(logs), start, method="Nelder-Mead") for start in starts]
    best = min(fits, key=lambda fit: fit.fun).x
    grid = np.arange(-reach, reach, step)
    return special.logsumexp(log_f([best[0] + grid[:, None], best[1] + grid])) + 2 * np.log(step)


def welch(difference, sd1, n1, sd2, n2, side, **grid):
    """ln BF for modest samples, under the default Cauchy prior."""
    scale = np.sqrt(0.5)
    return _ratio(
        lambda delta: welch_at(difference, sd1, n1, sd2, n2, delta, **grid),
        lambda u: scale / np.pi / (scale**2 + u * u),
        side,
    )


def overdispersed(counts, exposure, side, null=1.0, step=0.08, reach=9):
    """ln BF of negative binomial counts against a rate (`side` None) or ratio of `null`, on a grid."""
    counts, exposure, grid = np.asarray(counts), np.asarray(exposure), np.arange(-reach, reach, step)
    grid = grid - grid[len(grid) // 2]
    log_phi = np.arange(-12, 4, step)[:, None, None]
    size = np.exp(-2 * log_phi)

    def group(rows, centre):
        """By log phi and log rate."""
        mean = np.exp(centre + grid)[:, None] * exposure[rows]
        return stats.nbinom.logpmf(counts[rows], size, size / (size + mean)).sum(axis=-1)

    prior = (log_phi - np.exp(log_phi))[..., 0]
    if side is None:
        logs, apart = special.logsumexp(group(slice(None), np.log(null)) + prior, axis=0), grid
    else:
        centre = np.log(counts.sum() / exposure.sum())
        first, second = group(side == 0, centre + np.log(null)) + prior, group(side == 1, centre)
        logs, apart = np.exp(first - first.max()).T @ np.exp(second - second.max()), grid[:, None] - grid
    weights = np.exp(logs - logs.max()) if side is None else logs
    return np.log(
        (weights * stats.logistic.pdf(apart)).sum() * step / weights[np.abs(apart) < step / 2].sum()
    )


def proportions_above(successes1, n1, successes2, n2, edge):
    """The posterior probability that p1 lies above edge(p2), under the default priors."""

    def density(p1, p2):
        first, second = special.logit([p1, p2])
        mean = (first + second) / 2
        prior = special.expit(mean) * special.expit(-mean) * np.exp(-((first - second) ** 2) / 2)
        likelihood = (
            p1**successes1 * (1 - p1) ** (n1 - successes1) * p2**successes2 * (1 - p2) ** (n2 - successes2)
        )
        return likelihood * prior / (p1 * (1 - p1) * p2 * (1 - p2))

    def above(edge):
        return integrate.dblquad(density, 0, 1, lambda p2: np.clip(edge(p2), 0, 1), 1, epsabs=0, epsrel=1e-7)[
            0
        ]

    return above(edge) / above(lambda p2: 0)
