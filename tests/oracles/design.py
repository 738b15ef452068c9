"""Designs by brute force: draw raw observations, and test them with Bayes factors summed on a plain grid.

Nothing here comes from the package: the hypotheses are read, and the default priors stated, anew.
"""

import re
from functools import cache

import numpy as np
from scipy import interpolate, special, stats

NUMBER = r"-?[\d.]+(?: [-+] [\d.]+)?"


@cache
def priors(test, hypotheses):
    """For each hypothesis, values of the parameter and their prior probabilities."""
    claims, _, known = hypotheses.replace("p1", "logor").replace("p2", "0").partition("; sigma = ")
    default = {
        "z": stats.norm(0, float(known or 1)),
        "r": stats.uniform(-1, 2),
        "p": stats.uniform(0, 1),
        "two_p": stats.norm(0, 1),
    }.get(test, stats.cauchy(0, 0.5**0.5))
    found, numbers = [], []
    for claim in (named.partition(": ")[2] for named in claims.split(" vs ")):
        if claim == "otherwise":
            found.append(grid(default, (-np.inf, numbers[0]), (numbers[1], np.inf)))
            continue
        numbers = [
            sum(map(float, text.replace("+ ", "").replace("- ", "-").split()))
            for text in re.findall(NUMBER, claim)
        ]
        if "~" in claim:
            found.append(grid(stats.norm(*numbers), {"p": (0, 1), "r": (-1, 1)}.get(test, (-np.inf, np.inf))))
        elif " = " in claim:
            found.append((np.array(numbers), np.ones(1)))
        elif len(numbers) == 2:
            found.append(grid(default, numbers))
        else:
            low, high = numbers[0] if ">" in claim else -np.inf, numbers[0] if "<" in claim else np.inf
            found.append(grid(default, (low, high)))
    return found


def grid(prior, *ranges):
    """Gauss-Legendre panels in the arctangent of the parameter."""
    nodes, weights = np.polynomial.legendre.leggauss(10)
    values, chances = [], []
    for ends in ranges:
        edges = np.linspace(*np.arctan(np.clip(ends, prior.ppf(1e-30), prior.isf(1e-30))), 21)
        half = np.diff(edges)[:, None] / 2
        values.append(x := np.tan(edges[:-1, None] + half * (1 + nodes)).ravel())
        chances.append((half * weights).ravel() * (1 + x**2) * prior.pdf(x))
    return np.concatenate(values), np.concatenate(chances) / np.sum(chances)


def log_likelihood(test, statistic, x, sizes, sigma):
    """Of the parameter `x`, up to a term that is free of it."""
    n = sizes[0]
    if test == "p":
        return stats.binom.logpmf(statistic, n, x)
    if test == "z":
        return -n * (statistic - x) ** 2 / (2 * sigma**2)
    if test == "r":
        factor = special.hyp2f1(0.5, 0.5, n - 0.5, (1 + statistic * x) / 2)
        return np.log(factor) + (n - 1) / 2 * np.log1p(-(x**2)) - (n - 1.5) * np.log1p(-statistic * x)
    # The noncentral t density is a mean over a chi variable, summed here in its log, about its mode.
    n, k = (n, n) if test == "t" else (n * sizes[1] / sum(sizes), sum(sizes) - 1)
    z = (x * statistic * np.sqrt(n / (k - 1 + statistic**2)))[..., None]
    mode = k**0.5 * np.exp(np.arcsinh(z / (2 * k**0.5)))
    step = 1 / np.sqrt(mode**2 + k)
    chi = mode * np.exp(step * np.arange(-9, 6, 0.75))
    return np.logaddexp.reduce(k * np.log(chi) + chi * (z - chi / 2) + np.log(step), axis=-1) - n * x**2 / 2


def log_marginal(test, statistic, prior, sizes, sigma):
    x, chances = prior
    if test == "two_p":
        mean, weights = grid(stats.logistic(), (-np.inf, np.inf))
        first, second = (
            stats.binom.pmf(np.arange(n + 1)[:, None], n, special.expit(np.add.outer(half, mean)).ravel())
            for n, half in zip(sizes, (x / 2, -x / 2), strict=True)
        )
        return np.log((first * np.outer(chances, weights).ravel()) @ second.T)[*statistic]

    def at(statistics):
        return special.logsumexp(log_likelihood(test, statistics[:, None], x, sizes, sigma), 1, chances)

    if test == "p":
        return at(np.arange(sizes[0] + 1))[statistic]
    forward, back = (np.arctanh, np.tanh) if test == "r" else (np.arcsinh, np.sinh)
    knots = np.linspace(forward(statistic).min() - 0.1, forward(statistic).max() + 0.1, 30)
    return interpolate.CubicSpline(knots, at(back(knots)))(forward(statistic))


def verdicts(hypotheses, test, statistic, sizes, threshold, sigma=1.0):
    """The position of the hypothesis that beats all others by `threshold`, or one past the last."""
    logs = np.array(
        [log_marginal(test, statistic, prior, sizes, sigma) for prior in priors(test, hypotheses)]
    )
    ranked = np.sort(logs, axis=0)
    compelling = ranked[-1] - ranked[-2] >= np.log(threshold) - 1e-9
    return np.where(compelling, logs.argmax(axis=0), len(logs)), len(logs) + 1


def observations(test, effect, sizes, random, sigma=1.0, p2=0.5):
    """One array, shaped (studies, size), for each group or variable."""
    effect = effect[:, None]
    first, second = ((len(effect), size) for size in (sizes[0], sizes[-1]))
    if test == "p":
        return [random.random(first) < effect]
    if test == "two_p":
        return [random.random(first) < 1 / (1 + (1 / p2 - 1) * np.exp(-effect)), random.random(second) < p2]
    x, y = random.normal(size=first), random.normal(size=second)
    if test == "r":
        return [x, effect * x + np.sqrt(1 - effect**2) * y]
    return [effect + sigma * x, y][: len(sizes)]


def statistic_of(test, samples):
    x, y = samples[0], samples[-1]
    return {
        "z": lambda: x.mean(axis=1),
        "t": lambda: stats.ttest_1samp(x, 0, axis=1).statistic,
        "two_t": lambda: stats.ttest_ind(x, y, axis=1).statistic,
        "r": lambda: stats.pearsonr(x, y, axis=1).statistic,
        "p": lambda: x.sum(axis=1),
        "two_p": lambda: (x.sum(axis=1), y.sum(axis=1)),
    }[test]()


def simulated(hypotheses, test, effect, looks, threshold, random, **known):
    """The share of each verdict, and each study's final size. `looks` holds the groups' sizes."""
    samples = observations(test, effect, looks[-1], random, **known)
    going, final, sizes = np.arange(len(effect)), np.zeros(len(effect), int), np.zeros(len(effect))
    for look in looks:
        seen = [sample[going, :size] for sample, size in zip(samples, (look[0], look[-1]), strict=False)]
        final[going], kinds = verdicts(
            hypotheses, test, statistic_of(test, seen), look, threshold, known.get("sigma", 1)
        )
        sizes[going] = look[0]
        if not (going := going[final[going] == kinds - 1]).size:
            break
    return np.bincount(final, minlength=kinds) / len(effect), sizes


def enumerated(hypotheses, weights, threshold):
    """Exactly, from the probability of every count in each of one or two groups."""
    counts = np.indices([len(group) for group in weights]).reshape(len(weights), -1)
    test, statistic = ("two_p", counts) if len(weights) == 2 else ("p", counts[0])
    found, kinds = verdicts(hypotheses, test, statistic, [len(group) - 1 for group in weights], threshold)
    return np.bincount(found, (np.outer(*weights) if len(weights) == 2 else weights[0]).ravel(), kinds)
