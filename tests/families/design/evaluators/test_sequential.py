"""Sequential designs, against studies that are drawn observation by observation and tested at each look."""

import numpy as np
import pytest
from scipy import stats

import bayesdsl
from tests.oracles import design as brute

STUDIES = 2000
T_TEST = "H0: delta = 0 vs H1: delta > 0"


def analysis(spec):
    return bayesdsl.run(spec).analyses[0]


@pytest.mark.parametrize("least, most, step", [(3, 12, 1), (4, 11, 2), (10, 65, 12)])
@pytest.mark.parametrize(
    "test, hypotheses, effect, more",
    [
        ("z", "H0: mu = 0 vs up: mu > 0 vs down: mu < 0; sigma = 2", 0.7, ""),
        ("t", "H0: delta = 0 vs H1: delta != 0", 0.4, ", groups = 1"),
        ("two_t", T_TEST, 0.5, ", ratio = 0.5"),
        ("r", "H0: rho = 0 vs H1: rho != 0", 0.4, ""),
        ("p", "H0: p = 0.5 vs H1: p > 0.5", 0.65, ""),
        ("two_p", "H0: p1 = p2 vs H1: p1 > p2", 1.0, ", ratio = 0.5, p2 = 0.3"),
    ],
)
def test_agrees_with_brute_force(test, hypotheses, effect, more, least, most, step):
    found = analysis(
        f"{hypotheses}; design({effect}, 2.5, min_n = {least}, max_n = {most}, step = {step}{more})"
    )
    looks = [(n, -(-n // 2)) if "ratio" in more else (n,) for n in [*range(least, most, step), most]]
    known, random = {"sigma": 2 if test == "z" else 1, "p2": 0.3}, np.random.default_rng(3)
    shares, sizes = brute.simulated(hypotheses, test, np.full(STUDIES, effect), looks, 2.5, random, **known)
    both = np.sqrt(1 / STUDIES + 1 / 10_000)
    assert (
        abs(found.probability.matrix[0] - shares) < 4 * both * np.sqrt(shares * (1 - shares) + 2e-3)
    ).all()
    statistics = {name: column[0] for name, column in found.statistics.items()}
    assert statistics["expected_n"] == pytest.approx(sizes.mean(), abs=4 * both * sizes.std())
    for name, level in (("n_q25", 0.25), ("n_median", 0.5), ("n_q95", 0.95)):
        assert (sizes < statistics[name]).mean() - 0.04 < level < (sizes <= statistics[name]).mean() + 0.04


def test_agrees_with_the_exact_recursion_for_walds_test():
    """The likelihood ratio is (3/2)^(successes - failures), so the study stops at a lead of 6."""
    alive, stopped, mean = np.eye(13)[6], np.zeros(2), 0.0
    for _ in range(60):
        mean += alive.sum()
        alive = 0.6 * np.roll(alive, 1) + 0.4 * np.roll(alive, -1)
        stopped += alive[[0, -1]]
        alive[[0, -1]] = 0
    found = analysis("H0: p = 0.4 vs H1: p = 0.6; design(0.6, 10, min_n = 1, max_n = 60); draws = 50000")
    statistics = found.statistics
    for name, exact in zip(("H0", "H1"), stopped, strict=True):
        assert abs(found.probability[name][0] - exact) < 4 * statistics[f"probability_{name}_se"][0]
    assert abs(statistics["null_misleading"][0] - stopped[0]) < 4 * statistics["null_misleading_se"][0]
    assert abs(statistics["expected_n"][0] - mean) < 4 * statistics["expected_n_se"][0]


@pytest.mark.parametrize("effect", ["normal(0.3, 0.3)", "uniform(0, 1)", "gamma(2, 5)"])
def test_a_single_look_is_a_fixed_design(effect):
    exact = analysis(f"{T_TEST}; n = 40; design({effect}, 5)")
    once = analysis(f"{T_TEST}; design({effect}, 5, min_n = 40, max_n = 40, groups = 1)")
    assert once.probability.matrix == pytest.approx(exact.probability.matrix, abs=4 * once.error[0])


def test_standard_errors_match_the_spread_over_seeds():
    spec = f"{T_TEST}; design(0.4, 6, max_n = 90, step = 4, groups = 2); draws = 400"
    runs = [analysis(f"{spec}; seed = {seed}").statistics for seed in range(40)]
    low, high = np.sqrt(stats.chi2.ppf([0.001, 0.999], 39) / 39)
    for name in ("expected_n", "null_probability_H0", "n_median"):
        values, errors = (np.array([run[key][0] for run in runs]) for key in (name, f"{name}_se"))
        assert low < values.std(ddof=1) / errors.mean() < high


def test_a_row_depends_on_its_seed_and_not_on_other_rows():
    spec = T_TEST + "; design({}, max_n = 50, groups = 2); draws = 500"
    alone = analysis(spec.format(0.5)).statistics["expected_n"][0]
    assert analysis(spec.format("c(0.2, 0.5)")).statistics["expected_n"][1] == alone
    assert analysis(spec.format(0.5) + "; seed = 2").statistics["expected_n"][0] != alone


def test_the_table_of_looks_ends_at_the_stopping_probabilities():
    found = analysis(f"{T_TEST}; design(0.5, min_n = 10, max_n = 45, step = 10, groups = 2)")
    table = found.tables["stopping"]
    assert table["n"].tolist() == [10, 20, 30, 40, 45]
    assert [table[f"probability_{name}"][-1] for name in found.probability] == found.probability.matrix[
        0
    ].tolist()
