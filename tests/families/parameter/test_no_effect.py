"""How often default settings find strong evidence in untidy data, with no effect and with a large one.

Each simulated study is one `by` group, so that a situation takes a single run.
"""

import numpy as np
import pytest

import bayesdsl

STUDIES = 300
MEAN, MEANS = "H0: mu = 0 vs H1: mu != 0; y ~ 1", "H0: mu1 = mu2 vs H1: mu1 != mu2; y ~ g"
VARIANCES = "H0: var1 = var2 vs H1: var1 != var2; y ~ g"
PEARSON, KENDALL = (f"H0: {name} = 0 vs H1: {name} != 0; ~ x + y" for name in ("rho", "tau"))


def two(first, second):
    return {"y": np.hstack([first, second]), "g": np.repeat(["a", "b"], [first.shape[1], second.shape[1]])}


def skewed(rng, n):
    return rng.lognormal(0, 0.5, (STUDIES, n)) - np.exp(0.125)


def heavy(rng, n):
    return rng.standard_t(4, (STUDIES, n))


def normal(rng, n):
    return rng.normal(size=(STUDIES, n))


def pairs(x, noise, effect):
    return {"x": x, "y": noise + effect * x}


def with_outlier(values):
    values[:, 0] = 6
    return values


def on_shared_scale(rng, effect):
    scale = np.sqrt(5 / rng.chisquare(5, (STUDIES, 80)))
    return pairs(scale * normal(rng, 80), scale * normal(rng, 80), effect)


def ratings(rng, effect):
    return {
        name: np.digitize(z, [0.5, 1.2])
        for name, z in pairs(normal(rng, 100), normal(rng, 100), effect).items()
    }


SITUATIONS = {
    "a skewed sample": (MEAN, lambda rng, effect: {"y": skewed(rng, 30) + effect / 2}),
    "a heavy-tailed sample": (MEAN, lambda rng, effect: {"y": heavy(rng, 30) + 1.3 * effect}),
    "a small, wide group": (
        MEANS,
        lambda rng, effect: two(3 * (normal(rng, 12) + 2 * effect), normal(rng, 60)),
    ),
    "skewed unequal groups": (MEANS, lambda rng, effect: two(skewed(rng, 12) + effect, skewed(rng, 60))),
    "variances, heavy tails": (
        VARIANCES,
        lambda rng, effect: two(heavy(rng, 60) * 4**effect, heavy(rng, 60)),
    ),
    "variances, skew": (VARIANCES, lambda rng, effect: two(skewed(rng, 30) * 6**effect, skewed(rng, 90))),
    "variances, an outlier": (
        VARIANCES,
        lambda rng, effect: two(with_outlier(normal(rng, 40)) * 6**effect, normal(rng, 40)),
    ),
    "Pearson, heavy tails": (PEARSON, lambda rng, effect: pairs(heavy(rng, 50), heavy(rng, 50), effect)),
    "Pearson, a shared scale": (PEARSON, on_shared_scale),
    "Pearson, an outlier": (
        PEARSON,
        lambda rng, effect: pairs(with_outlier(normal(rng, 60)), with_outlier(normal(rng, 60)), effect),
    ),
    "Kendall, tied ratings": (KENDALL, ratings),
    "a rare outcome": (
        "H0: p = 0.02 vs H1: p != 0.02; y ~ 1",
        lambda rng, effect: {"y": rng.random((STUDIES, 100)) < 0.02 + 0.15 * effect},
    ),
}


def found(spec, columns):
    """The share of the studies whose Bayes factor exceeds 10."""
    columns = {**columns, "study": np.arange(STUDIES)[:, None]}
    data = dict(zip(columns, map(np.ravel, np.broadcast_arrays(*columns.values())), strict=True))
    return np.mean(bayesdsl.run(f"{spec}; by = study", data=data).analyses[0].log_bf["H1"] > np.log(10))


@pytest.mark.parametrize("situation", SITUATIONS)
def test_strong_evidence_is_rare_without_an_effect_and_usual_with_one(situation):
    (spec, draw), rng = SITUATIONS[situation], np.random.default_rng(1)
    assert found(spec, draw(rng, 0)) <= 0.02
    assert found(spec, draw(rng, 1)) >= 0.8


def test_rare_events_in_groups_of_very_different_size():
    rng, sizes = np.random.default_rng(1), {"n1": np.full(STUDIES, 500), "n2": np.full(STUDIES, 50_000)}
    cases = {**sizes, **{f"successes{group}": rng.binomial(sizes[f"n{group}"], 0.001) for group in (1, 2)}}
    log_bf = bayesdsl.run("H0: p1 = p2 vs H1: p1 != p2", cases=cases).analyses[0].log_bf["H1"]
    assert np.mean(log_bf > np.log(10)) <= 0.02
