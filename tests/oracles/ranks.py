"""Rank likelihoods by trapezoid rules on one long grid, with Richardson's extrapolation."""

from itertools import combinations

import numpy as np
from scipy import integrate, special, stats


def log_likelihood(x, y, delta, steps=3000):
    """Against delta = 0, of two groups or, with no `y`, of signed ranks. Each order in a tie is listed."""
    if y is None:
        x, y, low, shift = x[x > 0], -x[x < 0], 0, 1
    else:
        low, shift = -9, 0.5
    delta, found = np.r_[0, delta][:, None], []
    for z in (np.linspace(low, 9 + np.abs(delta).max(), count + 1) for count in (steps, 2 * steps)):
        densities = stats.norm.pdf(z - shift * delta), stats.norm.pdf(z + shift * delta)
        below, logs = np.ones_like(densities[0]), 0
        for value in np.unique(np.r_[x, y]):
            size, total = (x == value).sum() + (y == value).sum(), 0
            for second in combinations(range(size), (y == value).sum()):
                path = below
                for place in range(size):
                    path = integrate.cumulative_trapezoid(path * densities[place in second], z, initial=0)
                total = total + path
            below, logs = total / total[:, -1:], logs + np.log(total[:, -1])
        found.append(logs[1:] - logs[0])
    return (4 * found[1] - found[0]) / 3


def two_levels(low, high, delta):
    """The same for two groups on a scale of two values, from each group's counts at each: one integral."""
    z = np.linspace(-4, 4, 80_001)

    def log_probability(delta):
        groups = [stats.norm(delta / 2), stats.norm(-delta / 2)]
        logs = sum(a * one.logcdf(z) + b * one.logsf(z) for one, a, b in zip(groups, low, high, strict=True))
        rate = sum(a * one.pdf(z) / one.cdf(z) for one, a in zip(groups, low, strict=True))
        return logs.max() + np.log(np.exp(logs - logs.max()) @ rate)

    return log_probability(delta) - log_probability(0)


def simulated(x, y, delta, draws=8000):
    """The same for two large groups without ties, as a mean over sorted normal samples."""
    n, first = len(x) + len(y), np.argsort(np.r_[x, y]) < len(x)
    scores = delta * (first - first.mean())
    totals = np.sort(np.random.default_rng(0).normal(size=(draws, n))) @ scores
    # The totals' own mean is known: it follows from the densities of the order statistics.
    z, rank = np.linspace(-7, 7, 1401)[:, None], np.arange(n)
    means = (
        z * special.softmax(rank * special.log_ndtr(z) + rank[::-1] * special.log_ndtr(-z) - z * z / 2, 0)
    ).sum(0)
    return means @ scores + np.log(np.exp(totals - totals.mean()).mean()) - scores @ scores / 2


def log_bayes_factor(x, y):
    """Under the default prior, for data that rule out an effect beyond 6."""
    nodes, weights = special.roots_legendre(240)
    prior = 6 * weights * stats.cauchy.pdf(6 * nodes, 0, 2**-0.5)
    return special.logsumexp(log_likelihood(x, y, 6 * nodes, 6000), b=prior)
