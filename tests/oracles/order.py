"""Order constraints by brute force: the t density of the gaps between the means, summed over a dense grid."""

import numpy as np
from scipy import linalg, special, stats


def log_bf_chain(y, codes, scale=0.5, step=0.1):
    """ln BF of mu[0] < mu[1] < ... against equal means. For up to four groups, not many errors apart."""
    n, k = len(y), codes.max() + 1
    y = (y - y.mean()) / np.linalg.norm(y - y.mean())
    contrasts = linalg.helmert(k).T
    x = contrasts[codes] - contrasts[codes].mean(axis=0)
    to_effects = np.linalg.inv(np.diff(contrasts, axis=0))
    t = np.arange(-3.4, 3.4, step)  # exp-sinh nodes on the positive half-line
    index = np.indices((len(t),) * (k - 1)).reshape(k - 1, -1)
    nodes = np.exp(2 * np.sinh(t))[index]
    log_weights = (np.log(2 * step * np.cosh(t)) + 2 * np.sinh(t))[index].sum(axis=0)
    terms = []
    for u in np.arange(2 * np.log(scale) - 5.5, 8 + 44 / k, 0.25):
        g = np.exp(u)
        unit = (g / (1 + g * n / k) / n) ** 0.5 + np.abs(y @ x).max() * g / (1 + g * n / k)
        effects = to_effects @ (unit * nodes)
        gram = x.T @ x + np.eye(k - 1) / g
        squares = 1 - 2 * (y @ x) @ effects + (effects * (gram @ effects)).sum(axis=0)
        # With the intercept and the variance integrated out, against the same for the null model.
        density = -(n + k - 2) / 2 * np.log(squares) + (k - 1) * np.log(unit / (np.pi * g) ** 0.5)
        prior = np.log(0.25 * scale / (2 * np.pi) ** 0.5) - u / 2 - scale**2 / (2 * g)
        terms.append(special.logsumexp(density + log_weights) + prior)
    constant = special.gammaln((n + k - 2) / 2) - special.gammaln((n - 1) / 2) + special.gammaln(k + 1)
    return special.logsumexp(terms) + constant + np.linalg.slogdet(to_effects)[1]


def log_bf_rising(y, second, covariances, log_weights):
    """ln BF of a higher mean in the `second` of two groups against equal means.

    Apart from that effect, the rows have one of these `covariances`, with these log prior weights.
    """
    contrasts, df = linalg.helmert(len(y)), len(y) - 1
    covariances, both = contrasts @ covariances @ contrasts.T, contrasts @ np.c_[(second - 0.5) * 2**0.5, y]
    (xx, xy), (_, yy) = (both.T @ np.linalg.inv(covariances) @ both).transpose(1, 2, 0)
    log_weights = log_weights - np.linalg.slogdet(covariances)[1] / 2
    g = np.exp(np.arange(-7, 25, 0.5))[:, None]
    rest = yy - xy**2 / (xx + 1 / g)
    logs = stats.invgamma.logpdf(g, 0.5, scale=1 / 8) + np.log(0.5 * g) - np.log1p(g * xx) / 2
    logs += np.log(2 * special.stdtr(df, xy * np.sqrt(df / rest / (xx + 1 / g)))) - df / 2 * np.log(rest)
    return special.logsumexp(logs + log_weights) - special.logsumexp(log_weights - df / 2 * np.log(yy))
