"""Designs by brute force: draw raw observations, and put them through the test that will be run."""

import numpy as np
from scipy import stats

import bayesdsl


def verdicts(hypotheses, summaries, threshold):
    """The position of the hypothesis that beats all others by `threshold`, or one past the last."""
    log_bf = bayesdsl.run(hypotheses, cases=summaries).analyses[0].log_bf.matrix
    ranked = np.sort(log_bf, axis=1)
    compelling = ranked[:, -1] - ranked[:, -2] >= np.log(threshold) - 1e-9
    return np.where(compelling, log_bf.argmax(axis=1), log_bf.shape[1]), log_bf.shape[1] + 1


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


def summaries(test, samples):
    x, y = samples[0], samples[-1]
    n1, n2 = (np.full(len(x), sample.shape[1]) for sample in (x, y))
    return {
        "z": lambda: {"xbar": x.mean(axis=1), "n": n1},
        "t": lambda: {"t": stats.ttest_1samp(x, 0, axis=1).statistic, "n": n1},
        "two_t": lambda: {"t": stats.ttest_ind(x, y, axis=1).statistic, "n1": n1, "n2": n2},
        "r": lambda: {"r": stats.pearsonr(x, y, axis=1).statistic, "n": n1},
        "p": lambda: {"successes": x.sum(axis=1), "n": n1},
        "two_p": lambda: {"successes1": x.sum(axis=1), "n1": n1, "successes2": y.sum(axis=1), "n2": n2},
    }[test]()


def simulated(hypotheses, test, effect, looks, threshold, random, **known):
    """The share of each verdict, and each study's final size. `looks` holds the groups' sizes."""
    samples = observations(test, effect, looks[-1], random, **known)
    going, final, sizes = np.arange(len(effect)), np.zeros(len(effect), int), np.zeros(len(effect))
    for look in looks:
        seen = [sample[going, :size] for sample, size in zip(samples, (look[0], look[-1]), strict=False)]
        final[going], kinds = verdicts(hypotheses, summaries(test, seen), threshold)
        sizes[going] = look[0]
        if not (going := going[final[going] == kinds - 1]).size:
            break
    return np.bincount(final, minlength=kinds) / len(effect), sizes


def enumerated(hypotheses, weights, threshold):
    """Exactly, from the probability of every count in each of one or two groups."""
    counts = np.meshgrid(*(np.arange(len(group)) for group in weights), indexing="ij")
    columns = {}
    for side, count, group in zip(("1", "2") if len(weights) == 2 else ("",), counts, weights, strict=True):
        columns |= {f"successes{side}": count.ravel(), f"n{side}": np.full(count.size, len(group) - 1)}
    found, kinds = verdicts(hypotheses, columns, threshold)
    return np.bincount(found, (np.outer(*weights) if len(weights) == 2 else weights[0]).ravel(), kinds)
