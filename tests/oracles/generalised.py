"""Generalised models of two groups, by plain grids over the intercept and the difference between the groups.

The difference is cauchy(0, sqrt(2)/2), and the group indicator is centred. Constants are left out.
"""

import numpy as np
from scipy import integrate, special, stats

STEPS = np.linspace(-12, 12, 481)
DIFFERENCES = 0.2 * np.sinh(STEPS)  # out to 16,000, for the tail of separated data
LOG_PRIOR = stats.cauchy.logpdf(DIFFERENCES, scale=0.5**0.5) + np.log(0.2 * np.cosh(STEPS) * 0.05)
INTERCEPTS = np.linspace(-14, 14, 281)[:, None]


def binomial(successes, trials, second, link="logit", offset=0.0):
    """The log likelihood of each difference. `second` says which rows are of the second group."""
    prior, log_cdf = (
        (stats.logistic, special.log_expit) if link == "logit" else (stats.norm, special.log_ndtr)
    )
    logs = prior.logpdf(INTERCEPTS) + 0 * DIFFERENCES
    shifts = offset - np.mean(offset) + np.zeros(len(second))
    for y, n, x, shift in zip(successes, trials, second - np.mean(second), shifts, strict=True):
        eta = INTERCEPTS + x * DIFFERENCES + shift
        logs = logs + y * log_cdf(eta) + (n - y) * log_cdf(-eta)
    return special.logsumexp(logs, axis=0)


def poisson(counts, exposures):
    """Given their total, the two counts are binomial."""
    log_odds = DIFFERENCES + np.log(exposures[1] / exposures[0])
    return counts[1] * special.log_expit(log_odds) + counts[0] * special.log_expit(-log_odds)


def ranked(second):
    """An ordinal response with one row in each category, in order. Cut points are integrated in turn."""
    cuts = np.linspace(-16, 16, 1601)[:, None]
    below = [special.expit(cuts - x * DIFFERENCES) for x in second - np.mean(second)]
    density = stats.logistic.pdf(cuts) * below[0]
    for own in below[1:-1]:
        whole, part = (
            integrate.cumulative_trapezoid(each, axis=0, initial=0) for each in (density, density * own)
        )
        density = stats.logistic.pdf(cuts) * np.maximum(own * whole - part, 0)
    return np.log((density * (1 - below[-1])).sum(axis=0) + 1e-300)


def cox(times, events, second):
    """With Efron's rule, written out."""
    logs, eta = np.zeros(len(DIFFERENCES)), np.outer(DIFFERENCES, second)
    for time in np.unique(times[events]):
        tied = events & (times == time)
        for gone in np.arange(tied.sum()) / tied.sum():
            logs -= special.logsumexp(eta, b=(times >= time) - gone * tied, axis=1)
        logs += eta[:, tied].sum(axis=1)
    return logs


def alike_subjects(count, successes, trials):
    """ln BF, for subjects with a random intercept who all have these `successes` in the two groups."""
    log_sd, z = np.linspace(-9, 5, 29), np.linspace(-6, 6, 25)
    intercepts, logs = INTERCEPTS[::4, :, None], []
    for sd in np.exp(log_sd):
        eta = [intercepts + sd * z + half * DIFFERENCES[::4, None] for half in (-0.5, 0.5)]
        chances = [
            special.expit(each) ** y * special.expit(-each) ** (trials - y)
            for each, y in zip(eta, successes, strict=True)
        ]
        each = (chances[0] * chances[1]) @ stats.norm.pdf(z)
        logs.append(np.log(stats.logistic.pdf(intercepts[:, 0, 0]) @ each**count * sd / (1 + sd**2) + 1e-300))
    coarse = special.logsumexp(logs, axis=0)
    return special.logsumexp(coarse + LOG_PRIOR[::4]) + np.log(4) - coarse[len(coarse) // 2]


def log_bf(log_likelihood, side=0):
    """Against no difference. With a `side`, the prior is cut to it."""
    share = 1 + side * np.sign(DIFFERENCES)
    return special.logsumexp(log_likelihood + LOG_PRIOR, b=share) - log_likelihood[len(STEPS) // 2]


def quantiles(log_likelihood, probabilities):
    weights = special.softmax(log_likelihood + LOG_PRIOR)
    return np.interp(probabilities, weights.cumsum() - weights / 2, DIFFERENCES)
