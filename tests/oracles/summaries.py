"""The program behind cases/oracle.jsonl: ln BF10 of each spec there, from the model's definition, in mpmath.

`python -m tests.oracles.summaries` writes the whole file, with the specs that summary_specs.py draws.
"""

import json
import re
from itertools import pairwise
from pathlib import Path

import mpmath
import numpy as np

from tests.oracles.summary_specs import specs

CASES = Path(__file__).parents[1] / "cases" / "oracle.jsonl"
mp = mpmath.MPContext()
mp.dps = 35
NUMBER = r"-?\d[\d.]*(?:e[-+]?\d+)?"
GAUSS = np.transpose(np.polynomial.legendre.leggauss(20)).tolist()


def log_area(log_f, low, high, peaks):
    """ln of the integral of exp(log_f), on pieces that double in length away from its peaks and its ends."""

    def around(centre):
        steps = [0, *(sign * mp.mpf(2) ** power for power in range(-45, 60) for sign in (-1, 1))]
        return {min(max(centre + step, mp.mpf(low)), mp.mpf(high)) for step in steps}

    cuts = sorted(set().union(*(around(mp.mpf(peak)) for peak in peaks)))
    logs = {cut: log_f(cut) for cut in cuts}
    best = cuts.index(max(cuts, key=logs.get))
    left, right = cuts[max(best - 1, 0)], cuts[min(best + 1, len(cuts) - 1)]
    for _ in range(80):  # ternary search for the mode
        first, second = (2 * left + right) / 3, (left + 2 * right) / 3
        left, right = (first, right) if log_f(first) < log_f(second) else (left, second)
    logs |= {cut: log_f(cut) for cut in around(left)}
    top = max(logs.values())
    pieces = [(a, b) for a, b in pairwise(sorted(logs)) if max(logs[a], logs[b]) > top - 90]
    terms = (
        weight * (b - a) / 2 * mp.exp(log_f((a + b) / 2 + node * (b - a) / 2) - top)
        for a, b in pieces
        for node, weight in GAUSS
    )
    return top + mp.log(mp.fsum(terms))


def log_mean(log_likelihood, log_prior, ranges, peaks):
    """ln of the likelihood's mean under the prior, cut to these ranges. The prior need not be normalised."""

    def total(log_f):
        return mp.log(mp.fsum(mp.exp(log_area(log_f, *each, peaks)) for each in ranges))

    return total(lambda x: log_likelihood(x) + log_prior(x)) - total(log_prior)


def noncentral_t(t, n1, n2=None):
    """delta -> ln p(t | delta) / p(t | 0), which is exp(-n delta^2 / 2) E exp(z X) for X ~ chi(df + 1)."""
    n, k = (n1, n1) if n2 is None else (n1 * n2 / (n1 + n2), n1 + n2 - 1)
    steps = np.arange(-70, 12, 0.2)

    def log_moment(z):
        # With X = mode exp(d), the large terms come out of the integral, and floats can sum the rest.
        root = mp.sqrt(z * z + 4 * k)
        mode = (z + root) / 2 if z > 0 else 2 * k / (root - z)
        width = 1 / mp.sqrt(mode**2 + k)
        d = steps * float(width)
        rest = np.exp(-float(k) * (np.expm1(d) - d) - (float(mode) * np.expm1(d)) ** 2 / 2).sum()
        return k * mp.log(mode) + mode * (z - mode / 2) + mp.log(width * float(rest))

    slope, central = t * mp.sqrt(n / (k - 1 + t * t)), log_moment(mp.zero)
    return (lambda delta: log_moment(slope * delta) - central - n * delta**2 / 2), t / mp.sqrt(n)


def effect_size(given, prior, arguments, side, spec):
    sizes = [given[name] for name in ("n", "n1", "n2") if name in given]
    studies, peaks = zip(*map(noncentral_t, given["t"], *sizes), strict=True)
    *df, location, scale = [1, *arguments] if prior == "cauchy" else arguments

    def log_prior(delta):
        square = ((delta - location) / scale) ** 2
        return -(df[0] + 1) / 2 * mp.log1p(square / df[0]) if df else -square / 2

    def log_likelihood(delta):
        return mp.fsum(study(delta) for study in studies)

    def under(*ranges):
        return log_mean(log_likelihood, log_prior, ranges, [*peaks, location])

    if interval := re.search(f"< delta < ({NUMBER})", spec):
        end = float(interval[1])
        return under((-mp.inf, -end), (end, mp.inf)) - under((-end, end))
    return under(side(0, mp.inf))


def correlation(given, prior, arguments, side, spec):
    """On Fisher's scale, with the exact density of r (Ly, Verhagen and Wagenmakers 2016)."""
    (r,), (n,) = given["r"], given["n"]

    def log_density(z):
        product = r * mp.tanh(z)
        series = mp.hyp2f1 if n < 100 else lambda a, b, c, x: mp.hypsum(2, 1, "RRR", (a, b, c), x)
        factor = series(mp.mpf(0.5), mp.mpf(0.5), n - 0.5, (1 + product) / 2)
        return mp.log(factor) - (n - 1) * mp.log(mp.cosh(z)) - (n - 1.5) * mp.log1p(-product)

    def log_prior(z):
        return -2 / arguments[0] * mp.log(mp.cosh(z))

    return log_mean(log_density, log_prior, [side(0, 500)], [mp.atanh(r), 0]) - log_density(mp.zero)


def proportion(given, prior, arguments, side, spec):
    """On the logit scale."""
    (k,), (n,), (p,) = given["successes"], given["n"], given["p"]
    null = mp.log(p / (1 - p))

    def kernel(a, b, x):
        return -a * mp.log1p(mp.exp(-x)) - b * mp.log1p(mp.exp(x))

    def log_prior(x):
        return kernel(*arguments, x) if prior == "beta" else kernel(1, 1, (x - null) / arguments[-1])

    peaks = [mp.log((k + 1) / (n - k + 1)), null]
    return log_mean(lambda x: kernel(k, n - k, x), log_prior, [side(null, 1e5)], peaks) - kernel(
        k, n - k, null
    )


def regression(given, *_):
    """Zellner and Siow's prior, g ~ inverse gamma(1/2, n scale^2 / 2), in ln g (Liang and others 2008)."""
    (r2,), (n,), (p,), (scale,) = (given[name] for name in ("R2", "n", "predictors", "rscale_numeric"))

    def log_bf(u):
        return (n - p - 1) / 2 * mp.log1p(mp.exp(u)) - (n - 1) / 2 * mp.log1p(mp.exp(u) * (1 - r2))

    rate = n * scale**2 / 2
    peaks = [mp.log(rate), mp.log(n / p / (1 - r2))]
    return log_mean(log_bf, lambda u: -u / 2 - rate * mp.exp(-u), [(-50, 400)], peaks)


def log_bf(spec):
    def numbers(text):
        return [mp.mpf(float(number)) for number in re.findall(NUMBER, text)]

    def side(null, far):
        sign = re.search(r"H1: \w+(\W)", spec)[1]
        return null if sign == ">" else -far, null if sign == "<" else far

    given = {name: numbers(text) for name, text in re.findall(rf"(\w+)=(c\(.*?\)|{NUMBER})", spec)}
    prior, arguments = re.findall(r"~ (\w+)(.*)", spec)[0] if "~" in spec else ("", "")
    models = {"t": effect_size, "r": correlation, "successes": proportion, "R2": regression}
    (model,) = (models[name] for name in models if name in given)
    return float(model(given, prior, numbers(arguments), side, spec))


def case(spec):
    return {"group": "oracle", "spec": spec, "rows": 1, "expect": {"0/log_bf/H1": log_bf(spec)}, "tol": 1e-8}


if __name__ == "__main__":
    CASES.write_text("".join(f"{json.dumps(case(spec))}\n" for spec in specs()), "utf-8")
