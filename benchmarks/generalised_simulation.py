"""How generalised models behave on simulated data: `python -m benchmarks.generalised_simulation [RUNS]`.

Calibration: with data drawn from the priors, a posterior probability of p is right a share p of the time.
False alarms: untidy data with no effect must seldom give a Bayes factor over 10 under the defaults.
Errors: with other points, a result must seldom be further from the rest than its `error` says.
"""

import sys

import numpy as np
from scipy import special

import bayesdsl
from bayesdsl.evaluators.generalised import points

ROWS = 48
GROUP, UNIT = np.tile([0, 1], ROWS // 2), np.arange(ROWS) // 4
LABELS = np.array(["a", "b"])


def from_the_priors(rng, kind, effect):
    """The spec and data. The flat intercept of counts is stood in for by a wide one."""
    eta = effect * rng.standard_cauchy() * 0.5**0.5 * (GROUP - 0.5)
    data = {"g": LABELS[GROUP], "id": UNIT}
    if kind == "cox":
        return "Surv(y) ~ g", data | {
            "y": np.argsort(np.argsort(np.log(rng.exponential(size=ROWS)) - eta)) + 1.0
        }
    if kind == "negative_binomial":
        size, mean = rng.exponential() ** -2, np.exp(rng.uniform(0, 3) + np.clip(eta, -12, 12))
        return "y ~ g; family = negative_binomial", data | {"y": rng.poisson(rng.gamma(size, mean / size))}
    if kind == "mixed":
        eta += abs(rng.standard_cauchy()) * rng.standard_normal(ROWS // 4)[UNIT]
    y = np.digitize(eta + rng.logistic(size=ROWS), np.sort(rng.logistic(size=3 if kind == "ordinal" else 1)))
    random = " + (1 | id); slopes = FALSE" * (kind == "mixed")
    return f"y ~ g{random}; family = {'ordinal' if kind == 'ordinal' else 'binomial'}", data | {"y": y}


def without_effect(rng, kind):
    group = np.repeat([0, 1], [rng.integers(15, 40), 80])
    data, rows = {"g": LABELS[group]}, len(group)
    if kind == "overdispersed counts":
        size, time = rng.uniform(0.8, 20), rng.uniform(0.5, 3, rows)
        return "y ~ g + offset(log(t))", data | {
            "y": rng.poisson(rng.gamma(size, 5 / size, rows) * time),
            "t": time,
        }
    if kind == "counts with extra zeros":
        y = rng.poisson(6, rows) * (rng.random(rows) < 0.6)
        return "y ~ g + offset(log(t))", data | {"y": y, "t": np.ones(rows)}
    if kind == "rare events":
        return "y ~ g; family = binomial", data | {"y": 1 * (rng.random(rows) < 0.03)}
    if kind == "ratings of unequal spread":
        latent = rng.logistic(size=rows) * np.where(group, 1, 2)
        return "y ~ g; family = ordinal", data | {"y": np.digitize(latent, [-2, -0.7, 0.7, 2])}
    if kind == "unequal censoring":
        time, end = rng.exponential(size=rows), rng.exponential(np.where(group, 3, 0.7))
        return "Surv(t, died) ~ g", data | {
            "t": np.ceil(10 * np.minimum(time, end)),
            "died": 1 * (time < end),
        }
    unit, group, _ = (axis.ravel() for axis in np.indices((16, 2, 20)))
    eta = 1 + rng.standard_normal(16)[unit] + rng.normal(0, 0.6, (16, 2))[unit, group]
    return "y ~ g + (1 | id)", {"y": 1 * (rng.logistic(size=len(eta)) < eta), "g": LABELS[group], "id": unit}


def untidy(rng):
    """A small mixed design of any family, with rows missing, and perhaps with rare outcomes."""
    unit, group, item = (
        axis.ravel() for axis in np.indices((rng.choice([5, 12, 30]), 2, rng.choice([2, 4, 8])))
    )
    sd, family = (
        rng.choice([0, 0.5, 1, 2], 3),
        rng.choice(["binomial", "poisson", "negative_binomial", "ordinal"]),
    )
    eta = rng.choice([0, 1.5, -2]) + rng.normal(0, sd[0], 30)[unit] + rng.normal(0, sd[1], 8)[item]
    eta += (group - 0.5) * (rng.choice([0, 0.5, 1.5]) + rng.normal(0, sd[2], 30)[unit])
    y = np.digitize(eta + rng.logistic(size=len(eta)), [-2, 0, 1] if family == "ordinal" else [0])
    if family in ("poisson", "negative_binomial"):
        y = rng.poisson(np.exp(eta) * (1 if family == "poisson" else rng.gamma(2, 0.5, len(eta))))
    random = rng.choice(["(1 | id); slopes = FALSE", "(1 | id)", "(1 | id) + (1 | item)", "(1 | id / item)"])
    kept, data = rng.random(len(y)) < 0.85, {"y": y, "g": LABELS[group], "id": unit, "item": item}
    return f"y ~ g + {random}; family = {family}", {name: each[kept] for name, each in data.items()}


def misses(spec, data, runs=8):
    """Each run's distance from the mean of the others, over what their errors allow."""
    found = []
    for points.SEED in range(runs):
        analysis = bayesdsl.run(spec, data=data).analyses[0]
        found.append((analysis.log_bf["g"][0], analysis.error[0]))
    points.SEED, (values, errors) = 0, np.transpose(found)
    others = ((errors**2).sum() - errors**2) / (runs - 1) ** 2
    return np.abs(values - (values.sum() - values) / (runs - 1)) / np.sqrt(errors**2 + others)


def log_bf(spec, data):
    try:
        return bayesdsl.run(spec, data=data).analyses[0].log_bf["g"][0]
    except bayesdsl.SpecError:
        return np.nan


def calibration(rng, kind, runs):
    truth = rng.random(runs) < 0.5
    chance = special.expit([log_bf(*from_the_priors(rng, kind, effect)) for effect in truth])
    print(f"{kind}: {np.isnan(chance).sum()} refused")
    for low, high in ((0, 0.35), (0.35, 0.6), (0.6, 0.9), (0.9, 1.01)):
        own = (low <= chance) & (chance < high)
        spread = np.sqrt(chance[own] @ (1 - chance[own]))
        print(f"  {own.sum():4} runs: {chance[own].sum():6.1f} +- {spread:.1f} due, {truth[own].sum()} true")


def main():
    runs, rng = int(sys.argv[1]) if sys.argv[1:] else 200, np.random.default_rng(1)
    for kind in ("binomial", "ordinal", "negative_binomial", "cox", "mixed"):
        calibration(rng, kind, runs)
    for kind in (
        *("overdispersed counts", "counts with extra zeros", "rare events", "ratings of unequal spread"),
        *("unequal censoring", "subjects who differ in the effect"),
    ):
        found = np.array([log_bf(*without_effect(rng, kind)) for _ in range(runs)])
        print(f"{kind}: BF > 10 in {np.mean(found > np.log(10)):.1%}, {np.isnan(found).sum()} refused")
    found = np.concatenate([misses(*untidy(rng)) for _ in range(runs // 4)])
    print(f"errors: {np.sum(found > 1)} of {len(found)} beyond theirs, at worst {found.max():.1f} times")


if __name__ == "__main__":
    main()
