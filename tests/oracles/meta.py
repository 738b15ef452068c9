"""Meta-analysis on a dense grid of the mean effect and tau, straight from SciPy's distributions."""

from itertools import product

import numpy as np
from scipy import special, stats

STEPS = [
    ([0.05], 2),
    ([0.05, 0.1], 2),
    ([0.05], 1),
    ([0.025, 0.05], 1),
    ([0.05, 0.5], 1),
    ([0.025, 0.05, 0.5], 1),
]


class Grid:
    """The first node of each axis is 0, which has the same weight as all the others together."""

    def __init__(self, unit=1.0, centre=0.0, width=0.2, effects=121, taus=40, effect=None, tau=None):
        effect, tau = effect or stats.cauchy(0, unit * 2**-0.5), tau or stats.invgamma(1, scale=0.15 * unit)
        v, dv = np.linspace(-4.5, 4.5, effects, retstep=True)
        u, du = np.linspace(-4.8, 3.5, taus, retstep=True)
        self.mu, self.tau = np.r_[0, centre + width * np.sinh(v)], np.r_[0, unit * np.exp(u)]
        of_mu = np.r_[0, effect.logpdf(self.mu[1:]) + np.log(width * np.cosh(v) * dv)]
        self.weights = of_mu[:, None] + np.r_[0, tau.logpdf(self.tau[1:]) + np.log(self.tau[1:] * du)]

    def total(self, logs, part=np.s_[:]):
        return special.logsumexp((logs + self.weights)[part])

    def effect(self, logs):
        return self.total(logs, np.s_[1:]) - self.total(logs, np.s_[:1])

    def heterogeneity(self, logs):
        return self.total(logs, np.s_[:, 1:]) - self.total(logs, np.s_[:, :1])

    def posterior(self, logs):
        """Given an effect."""
        return special.softmax((logs + self.weights)[1:])

    def normal(self, y, se):
        return stats.norm.logpdf(y, self.mu[:, None, None], np.hypot(self.tau[:, None], se)).sum(axis=-1)

    def convolved(self, densities, reach=8.0):
        """From each study's likelihood of its own effect, which must vanish or be flat beyond `reach`."""
        theta, (z, weights) = np.linspace(-reach, reach, 501), special.roots_hermitenorm(9)
        logs = np.zeros(self.weights.shape)
        for column, tau in enumerate(self.tau):
            effects = stats.norm(self.mu[:, None], tau)
            if tau > 2 * (step := theta[1] - theta[0]):
                masses = effects.pdf(theta) * step
                masses[:, [0, -1]] = masses[:, [0, -1]] / 2 + np.hstack(
                    [effects.cdf(-reach), effects.sf(reach)]
                )
                each = [masses @ density(theta) for density in densities]
            else:
                nodes = (self.mu[:, None] + tau * z).ravel()
                each = [density(nodes).reshape(-1, len(z)) @ weights / weights.sum() for density in densities]
            logs[:, column] = np.log(np.maximum(each, 1e-300)).sum(axis=0)
        return logs

    def regression(self, y, se, covariance):
        """The moderators' effects add this covariance to that of the estimates."""
        return np.column_stack(
            [
                stats.multivariate_normal(y, covariance + np.diag(se**2 + tau**2)).logpdf(
                    np.outer(self.mu, se * 0 + 1)
                )
                for tau in self.tau
            ]
        )

    def biased(self, y, se, order=10):
        """The average of the models of selection, PET and PEESE."""
        models, plain = [], self.normal(y, se)
        normal = stats.norm(self.mu[:, None, None, None], np.hypot(self.tau[:, None], se)[..., None])
        nodes, weights = special.roots_sh_legendre(order)
        for cuts, sides in STEPS:
            edges = stats.norm.isf(np.array(cuts) / sides) * se[:, None]
            masses = np.diff(normal.sf(edges) + (sides == 2) * normal.cdf(-edges), prepend=0, append=1)
            bands = ((np.abs(y) if sides == 2 else y)[:, None] < edges).sum(axis=1)
            # Each chance of publication is a share of the last, and that share is the square of a node.
            index = np.array([*product(range(order), repeat=len(cuts))])
            chances = np.cumprod(np.c_[np.ones(len(index)), nodes[index] ** 2], axis=1)
            prior = special.factorial(len(cuts)) * (2 * nodes[index] * weights[index] * chances[:, :-1]).prod(
                axis=1
            )
            ratios = [
                1 / (row @ chances.T).prod(axis=1) @ (prior * chances[:, bands].prod(axis=1))
                for row in masses
            ]
            models.append(plain + np.log(ratios) - np.log(12))
        v, dv = np.linspace(-9, 5, 90, retstep=True)
        for power, scale in [(1, 1), (2, 5)]:
            fits = [
                self.normal(y - b * se**power, se) + np.log(stats.halfcauchy.pdf(b, 0, scale) * b * dv)
                for b in np.exp(v)
            ]
            models.append(special.logsumexp(fits, axis=0) - np.log(4))
        return special.logsumexp(models, axis=0)
