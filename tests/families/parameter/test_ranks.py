import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import bayesdsl
from tests.oracles import ranks

H = "H0: delta = 0 vs H1: delta != 0"
POINTS = "H0: delta = 0 vs H1: delta = c(-0.4, 0.7, 2)"


def run(spec, **data):
    return bayesdsl.run(spec, data=data).analyses[0]


def groups(spec, x, y):
    return run(f"{spec}; rank(y) ~ g", y=np.r_[x, y], g=np.repeat(["a", "b"], [len(x), len(y)]))


@settings(max_examples=5, derandomize=True, deadline=None)
@given(*[st.lists(st.integers(-5, 5), min_size=2, max_size=6, unique=unique) for unique in (True, False)])
def test_small_samples_with_ties_and_zeros(x, y):
    x, y = np.array(x, float), np.array(y, float)
    assert groups(POINTS, x, y).log_bf["H1"] == pytest.approx(
        ranks.log_likelihood(x, y, [-0.4, 0.7, 2]), abs=1e-5
    )
    signed = run(f"{POINTS}; rank(y) ~ 1", y=np.r_[x, y])
    assert signed.log_bf["H1"] == pytest.approx(
        ranks.log_likelihood(np.r_[x, y], None, [-0.4, 0.7, 2]), abs=1e-5
    )


def test_a_large_sample():
    rng = np.random.default_rng(1)
    x, y = rng.normal(0.3, 1, 1400), rng.normal(0, 1, 1000)
    found = groups("H0: delta = 0 vs H1: delta = 0.3", x, y)
    assert found.error[0] < 1e-3
    assert found.log_bf["H1"][0] == pytest.approx(ranks.simulated(x, y, 0.3), abs=1e-3)


def test_weights_stand_for_millions_of_ties():
    counts = [3_000_000, 1_000_000, 2_000_000, 750_000]
    found = run(
        "H0: delta = 0 vs H1: delta = -0.07; rank(y) ~ g; weights = n",
        y=[0, 1, 0, 1],
        g=list("aabb"),
        n=counts,
    )
    assert found.log_bf["H1"][0] == pytest.approx(
        ranks.two_levels(counts[::2], counts[1::2], -0.07), abs=1e-4
    )


def test_one_sign_only():
    found = run(f"{H}; rank(y) ~ 1", y=[0, 1, 2, 2, 5, 9.0])
    exact, _ = integrate.quad(
        lambda d: (2 * stats.norm.cdf(d)) ** 5 * stats.cauchy.pdf(d, 0, 2**-0.5), -np.inf, np.inf
    )
    assert found.log_bf["H1"][0] == pytest.approx(np.log(exact), abs=1e-5)
    assert [note.key for note in found.notes] == ["separated"]


def test_groups_that_do_not_overlap():
    z, delta = (
        np.linspace(-12, 12, 1201)[:, None],
        np.tan(np.pi * (np.arange(600) + 0.5 - 300) / 600) * 2**-0.5,
    )
    apart = (3 * stats.norm.pdf(z) * stats.norm.cdf(z) ** 2 * stats.norm.sf(z - delta) ** 4).sum(
        axis=0
    ) * 0.02
    assert groups(H, [4, 5, 6, 7], [1, 2, 3]).log_bf["H1"][0] == pytest.approx(
        np.log(35 * apart.mean()), abs=1e-5
    )


def test_classical_statistics_are_scipys():
    rng = np.random.default_rng(2)
    x, y = rng.normal(0.5, 1, 30).round(1), rng.normal(0, 1, 25).round(1)
    found, theirs = groups(H, x, y), stats.mannwhitneyu(x, y, method="asymptotic")
    assert (found.statistics["W"][0], found.statistics["p_value"][0]) == pytest.approx(tuple(theirs))
    assert found.tables["descriptives"]["third_quartile"] == pytest.approx(
        [np.quantile(one, 0.75) for one in (x, y)]
    )
    signed = run("H0: delta = 0 vs H1: delta > 0; rank(y) ~ 1", y=x).statistics
    theirs = stats.wilcoxon(x, alternative="greater", correction=True, method="asymptotic")
    assert (signed["V"][0], signed["p_value"][0]) == pytest.approx(tuple(theirs))


def test_differences_that_are_equal_but_for_rounding_are_tied():
    before, change = np.array([0.1, 100.7, 0.3, 5.2, 7.7, 0.4]), np.array([2, -2, 0, 2, 5, -1])
    expected = run(f"{H}; rank(y) ~ 1", y=change).log_bf["H1"]
    after = (before + change / 10).round(1)
    assert run(f"{H}; rank(b - a) ~ 1", a=before, b=after).log_bf["H1"] == pytest.approx(expected)
    long = {"y": np.r_[after, before], "time": np.repeat(["after", "before"], 6), "id": [*"abcdef"] * 2}
    assert run(f"{H}; rank(y) ~ time; paired = id", **long).log_bf["H1"] == pytest.approx(expected)


@pytest.mark.parametrize("formula", ["rank(y) ~ g", "rank(y) ~ 1", "~ rank(x) + rank(y)"])
def test_weights_are_repeated_rows(formula):
    data = {"y": [-2, 1, 1, 3, 4.0], "x": [1, 3, 2, 2, 5.0], "g": list("ababb")}
    n = [2, 1, 4, 3, 2]
    repeated = run(formula, **{name: np.repeat(column, n) for name, column in data.items()})
    assert run(f"{formula}; weights = n", n=n, **data).log_bf["H1"] == pytest.approx(repeated.log_bf["H1"])


def test_spearman():
    x, y = np.random.default_rng(3).normal(size=(2, 25)).round(1)
    found, theirs = run("~ rank(x) + rank(y)", x=x, y=x + y), stats.spearmanr(x, x + y)

    def density(rho):
        return stats.norm.pdf(np.arctanh(theirs.statistic), np.arctanh(rho), np.sqrt((1 + rho**2 / 2) / 22))

    assert found.log_bf["H1"][0] == pytest.approx(np.log(integrate.quad(density, -1, 1)[0] / 2 / density(0)))
    assert found.statistics["p_value"][0] == pytest.approx(theirs.pvalue)


def test_skewed_data_with_no_effect_seldom_show_one():
    rng, runs = np.random.default_rng(4), 20
    data = {"y": rng.lognormal(0, 2, 24 * runs).round(), "g": np.tile(list("aab"), 8 * runs)}
    found = run(f"{H}; rank(y) ~ g; by = run", run=np.arange(runs).repeat(24), **data)
    assert (found.log_bf["H1"] > np.log(10)).sum() <= 1


def test_a_small_wide_group_gets_a_warning():
    narrow, wide = np.linspace(-1, 1, 60), np.linspace(-5, 5, 12)
    assert [note.key for note in groups(H, wide, narrow).notes] == ["spreads_differ"]
    assert not groups(H, wide / 5, narrow).notes


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (f"{H}; rank(0 * y) ~ g", "all the values are equal"),
        (f"{H}; rank(0 * y) ~ 1", "every value is 0"),
        (f"{H}; rank(y) ~ g; mutate(n = 1e12 * y); weights = n", "at most 10,000,000,000"),
        ("~ rank(y) + x", "around the whole"),
        ("~ rank(y) + rank(x)", "perfectly"),
        ("H0: mu1 = mu2 vs H1: mu1 > mu2; rank(y) ~ g", "is about `delta`"),
    ],
)
def test_faults(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        run(spec, y=[1, 2, 3, 4.0], x=[1, 4, 9, 16.0], g=list("abab"))
