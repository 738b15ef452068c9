"""Linear models by brute force: the n-by-n covariance of the rows, on a wide, even grid in every ln g.

A table is a dict of arrays. Float columns are numeric, and `random` names the random factors. A term is text
such as "a:b"; a `!` after a fixed factor codes it by indicators.
"""

import itertools

import numpy as np
from scipy import linalg, optimize, special, stats

DEFAULT = (0.5, 1.0, 2**0.5 / 4)  # fixed, random, numeric


def _names(term):
    return term.replace("!", "").split(":")


def _is_numeric(table, term):
    return any(table[name].dtype == float for name in _names(term))


def columns(table, term, random, like=None):
    """The term's columns for the rows of `like`, coded as for `table`."""
    like = like or table
    block = np.ones((len(next(iter(like.values()))), 1))
    for name, written in zip(_names(term), term.split(":"), strict=True):
        if table[name].dtype != float:
            levels = np.unique(table[name])
            part = (like[name][:, None] == levels).astype(float)
            if name not in random and name == written:
                part = part @ linalg.helmert(len(levels)).T
        elif set(_names(term)) & set(random):
            part = ((like[name] - table[name].mean()) / table[name].std())[:, None]
        else:
            part = (like[name] - table[name].mean())[:, None]
        block = np.einsum("ni,nj->nij", block, part).reshape(len(block), -1)
    return block


def _priors(table, terms, random, scales):
    """For each g: its terms, their columns, their effects' prior covariance per unit g, and its scale."""
    is_random = {term: bool(set(_names(term)) & set(random)) for term in terms}
    numeric = [term for term in terms if _is_numeric(table, term) and not is_random[term]]
    for term in terms:
        if term not in numeric:
            x = columns(table, term, random)
            yield [term], x, np.eye(x.shape[1]), scales[int(is_random[term])]
    if numeric:
        x = np.hstack([columns(table, term, random) for term in numeric])
        yield numeric, x, np.linalg.inv(np.atleast_2d(np.cov(x.T, bias=True))), scales[2]


def _log_prior(position):
    """The density of ln(g / scale^2)."""
    return stats.chi2.logpdf(np.exp(-position), 1) - position


def _kernels(table, terms, random, scales):
    """The response and each g's covariance per unit g / scale^2, both orthogonal to the intercept."""
    contrasts = linalg.helmert(len(table["y"]))
    y = contrasts @ table["y"]
    priors = _priors(table, terms, random, scales)
    return y / np.linalg.norm(y), [r**2 * contrasts @ x @ c @ x.T @ contrasts.T for _, x, c, r in priors]


def log_bf(table, terms, random=(), scales=DEFAULT, step=0.4, top=24):
    y, (*kernels, last) = _kernels(table, terms, random, scales)
    grid = np.arange(-5.5, top, step)
    weights, logs = _log_prior(grid) + np.log(step), []
    for index in map(list, itertools.product(range(len(grid)), repeat=len(kernels))):
        others = np.eye(len(y)) + sum(np.exp(u) * k for u, k in zip(grid[index], kernels, strict=True))
        values, vectors = linalg.eigh(last, others)  # one factorisation serves the whole of the last axis
        variances = 1 + np.outer(np.exp(grid), np.where(values > 1e-13 * values.max(), values, 0))
        log_det = np.linalg.slogdet(others)[1] + np.log(variances).sum(axis=1)
        fit = np.log((1 / variances) @ (vectors.T @ y) ** 2)
        logs.append(weights[index].sum() + weights - (log_det + len(y) * fit) / 2)
    return special.logsumexp(logs)


def sampled_log_bf(table, terms, random=(), scales=DEFAULT, power=18, runs=16):
    """ln BF and its standard error, from scrambled Sobol points drawn from the prior: for weak data only."""
    y, kernels = _kernels(table, terms, random, scales)
    means = []
    for seed in range(runs):
        engine, total = stats.qmc.Sobol(len(kernels), rng=seed), 0.0
        for _ in range(2 ** (power - 12)):
            g = np.minimum(special.ndtri(0.5 + (engine.random(2**12) + 2**-31) / 2) ** -2, 1e11)
            v = np.eye(len(y)) + np.tensordot(g, kernels, 1)
            fit = np.linalg.solve(v, y) @ y
            total += np.exp(-(np.linalg.slogdet(v)[1] + len(y) * np.log(fit)) / 2).sum()
        means.append(total / 2**power)
    return np.log(np.mean(means)), stats.sem(means) / np.mean(means)


class Posterior:
    """The posterior of the intercept and every effect, from the normal equations at each node of a grid."""

    def __init__(self, table, terms, random=(), scales=DEFAULT, step=0.7):
        self.table, self.random, self.df = table, random, len(table["y"]) - 1
        owners, blocks, covariances, radii = zip(*_priors(table, terms, random, scales), strict=True)
        self.terms = [term for owner in owners for term in owner]
        y = table["y"]
        self.x = np.hstack([np.ones((len(y), 1)), *blocks])
        nodes = np.array(list(itertools.product(np.arange(-4.5, 16, step), repeat=len(blocks))))
        units = [np.linalg.inv(c) / r**2 for c, r in zip(covariances, radii, strict=True)]
        shapes = [linalg.block_diag(0, *(u * (u is own) for u in units)) for own in units]
        precision = self.x.T @ self.x + np.tensordot(np.exp(-nodes), shapes, 1)
        inverse = np.linalg.inv(precision)
        self.location = inverse @ self.x.T @ y
        squares = y @ y - self.location @ self.x.T @ y
        log_det = np.linalg.slogdet(precision)[1] + nodes @ [len(unit) for unit in units]
        self.weights = special.softmax(
            _log_prior(nodes).sum(axis=1) - (log_det + self.df * np.log(squares)) / 2
        )
        self.covariance = inverse * (squares / self.df)[:, None, None]

    def fitted(self):
        return self.x @ (self.weights @ self.location)

    def at(self, **values):
        """The design row at these values, averaged over lists of levels, with no random effects."""
        rows = zip(*itertools.product(*map(np.atleast_1d, values.values())), strict=True)
        like = dict(zip(values, map(np.array, rows), strict=True))
        blocks = [
            np.zeros(columns(self.table, term, self.random).shape[1])
            if set(_names(term)) & set(self.random)
            else columns(self.table, term, self.random, like).mean(axis=0)
            for term in self.terms
        ]
        return np.concatenate([[1], *blocks])

    def summary(self, row):
        """The mean and the central 95% interval of this combination of the coefficients."""
        location, scale = self.location @ row, np.sqrt(self.covariance @ row @ row)
        mean, reach = self.weights @ location, 100 * self.weights @ scale

        def excess(x, chance):
            return self.weights @ special.stdtr(self.df, (x - location) / scale) - chance

        return mean, *(optimize.brentq(excess, mean - reach, mean + reach, (p,)) for p in (0.025, 0.975))
