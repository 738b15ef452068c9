"""Linear models by brute force: the n-by-n covariance of the rows, on a wide, even grid in every ln g.

A table is a dict of arrays. Float columns are numeric, and `random` names the random factors. A term is text
such as "a:b"; a `!` after a fixed factor codes it by indicators. A random scale of None stands for the
half-Cauchy(0, 1) prior on the SD.
"""

import itertools

import numpy as np
from scipy import linalg, optimize, special, stats

DEFAULT = (0.5, 1.0, 2**0.5 / 4)  # fixed, random, numeric
HALF_CAUCHY = (0.5, None, 2**0.5 / 4)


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


def _axis(scale, step, top):
    """Values of g, and the log of the prior probability of each."""
    if scale is None:  # its tail towards 0 is long, so the steps there grow
        t = np.arange(-12, top, step)
        log_g, slope = t - np.exp(-t - 8), 1 + np.exp(-t - 8)
        return np.exp(log_g), stats.halfcauchy.logpdf(np.exp(log_g / 2)) + log_g / 2 + np.log(
            step * slope / 2
        )
    position = np.arange(-5.5, top, step)
    return scale**2 * np.exp(position), stats.chi2.logpdf(np.exp(-position), 1) - position + np.log(step)


def _kernels(table, terms, random, scales):
    """The response and each g's covariance per unit g, both orthogonal to the intercept; and the scales."""
    contrasts = linalg.helmert(len(table["y"]))
    y, priors = contrasts @ table["y"], list(_priors(table, terms, random, scales))
    kernels = [contrasts @ x @ c @ x.T @ contrasts.T for _, x, c, _ in priors]
    return y / np.linalg.norm(y), kernels, [scale for *_, scale in priors]


def log_bf(table, terms, random=(), scales=DEFAULT, step=0.4, top=24):
    y, (*kernels, last), radii = _kernels(table, terms, random, scales)
    *axes, (g, weights) = (_axis(scale, step, top) for scale in radii)
    logs = []
    for point in itertools.product(*(zip(*axis, strict=True) for axis in axes)):
        others = np.eye(len(y)) + sum(each * k for (each, _), k in zip(point, kernels, strict=True))
        values, vectors = linalg.eigh(last, others)  # one factorisation serves the whole of the last axis
        variances = 1 + np.outer(g, np.where(values > 1e-13 * values.max(), values, 0))
        log_det = np.linalg.slogdet(others)[1] + np.log(variances).sum(axis=1)
        fit = np.log((1 / variances) @ (vectors.T @ y) ** 2)
        logs.append(sum(weight for _, weight in point) + weights - (log_det + len(y) * fit) / 2)
    return special.logsumexp(logs)


def cell_variances_log_bf(table, terms, step=0.7, reach=8):
    """With a variance for each level of `a`, against the intercept with one variance. For one g or none."""
    y, kernels, radii = _kernels(table, terms, (), DEFAULT)
    g, weights = _axis(radii[0], step, 14) if terms else (np.zeros(1), np.zeros(1))
    contrasts, count, logs = linalg.helmert(len(y) + 1), table["a"].max() + 1, []
    reach = 20 if count == 2 else reach
    for ratios in itertools.product(np.arange(-reach, reach, step), repeat=count - 1):
        shares = special.softmax([0, *ratios])
        errors = contrasts * (count * shares[table["a"]]) @ contrasts.T
        values, vectors = linalg.eigh(kernels[0] if terms else errors, errors)
        variances = 1 + np.outer(g, np.maximum(values, 0))
        log_det = np.linalg.slogdet(errors)[1] + np.log(variances).sum(axis=1)
        prior = (
            stats.dirichlet.logpdf(shares, [3 / count if count > 2 else 0.5] * count)
            + np.log(shares).sum()
            + (count - 1) * np.log(step)
        )
        logs.append(prior + weights - (log_det + len(y) * np.log((1 / variances) @ (vectors.T @ y) ** 2)) / 2)
    return special.logsumexp(logs)


def group_variances_log_bf(table, terms, smaller, power=13, runs=8):
    """ln BF and its standard error, by draws from the prior. The random factor is `id`.

    The `smaller` rows have their own variances of the errors and of `id`. Random terms scale with the errors.
    """
    contrasts, sides = linalg.helmert(len(table["y"])), np.array([smaller, ~smaller], float)
    y, means = contrasts @ table["y"] / np.linalg.norm(contrasts @ table["y"]), []
    for seed in range(runs):
        uniform = iter(stats.qmc.Sobol(len(terms) + 2, rng=seed).random_base2(power).T + 2**-31)
        share = stats.beta.ppf(next(uniform), 0.5, 0.5).clip(1e-7, 1 - 1e-7)
        errors = 2 * np.column_stack([share, 1 - share]) @ sides
        v = errors[:, None] * np.eye(len(smaller))
        for owners, x, covariance, scale in _priors(table, terms, ["id"], HALF_CAUCHY):
            prior = stats.f(1, 1) if scale is None else stats.invgamma(0.5, scale=scale**2 / 2)
            for rows in sides if owners == ["id"] else [1]:
                g = prior.ppf(next(uniform)).clip(max=1e7)[:, None] * rows * (errors if scale is None else 1)
                v += g[:, None] * (x @ covariance @ x.T)
        v = contrasts @ v @ contrasts.T
        means.append(
            np.exp(-(np.linalg.slogdet(v)[1] + len(y) * np.log(np.linalg.solve(v, y) @ y)) / 2).mean()
        )
    return np.log(np.mean(means)), stats.sem(means) / np.mean(means)


def sampled_log_bf(table, terms, random=(), scales=DEFAULT, power=18, runs=16):
    """ln BF and its standard error, from scrambled Sobol points drawn from the prior: for weak data only."""
    y, kernels, radii = _kernels(table, terms, random, scales)
    means = []
    for seed in range(runs):
        engine, total = stats.qmc.Sobol(len(kernels), rng=seed), 0.0
        for _ in range(2 ** (power - 12)):
            g = np.minimum(special.ndtri(0.5 + (engine.random(2**12) + 2**-31) / 2) ** -2, 1e11)
            v = np.eye(len(y)) + np.tensordot(g * np.square(radii), kernels, 1)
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
        axes = [np.column_stack(_axis(scale, step, 16)) for scale in radii]
        g, prior = np.array(list(itertools.product(*axes))).transpose(2, 0, 1)
        units = [np.linalg.inv(c) for c in covariances]
        shapes = [linalg.block_diag(0, *(u * (u is own) for u in units)) for own in units]
        precision = self.x.T @ self.x + np.tensordot(1 / g, shapes, 1)
        inverse = np.linalg.inv(precision)
        self.location = inverse @ self.x.T @ y
        squares = y @ y - self.location @ self.x.T @ y
        log_det = np.linalg.slogdet(precision)[1] + np.log(g) @ [len(unit) for unit in units]
        self.log_weights = prior.sum(axis=1) - (log_det + self.df * np.log(squares)) / 2
        self.weights, self.squares, self.inverse = special.softmax(self.log_weights), squares, inverse
        self.covariance = inverse * (squares / self.df)[:, None, None]
        self.prior = np.tensordot(
            g, [linalg.block_diag(0, *(c * (c is own) for c in covariances)) for own in covariances], 1
        )

    def log_likelihood(self, row, deltas, origin=0.0):
        """Of (this combination - origin) / sigma: its posterior density over its prior one, given the g's."""
        mean, variance, prior = self.location @ row, self.inverse @ row @ row, self.prior @ row @ row
        logs = []
        for delta in deltas:
            log_sigma = np.log(self.squares / self.df) / 2 + np.linspace(-1.5, 2.5, 81)[:, None]
            value, sigma = delta + origin / np.exp(log_sigma), np.exp(log_sigma)
            given = self.df * (np.log(self.squares) / 2 - log_sigma) - self.squares / sigma**2 / 2
            after = -((value - mean / sigma) ** 2 / variance + np.log(variance)) / 2
            logs.append(
                special.logsumexp(self.log_weights + given + after + (value**2 / prior + np.log(prior)) / 2)
            )
        return np.array(logs)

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
