"""What must hold for every test of one parameter, from raw data to result."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayesdsl

seeds = st.integers(0, 2**32 - 1)
few = settings(max_examples=6)

# Parameter comparisons as (left, right, the rest of the spec).
MEASURED = {
    "one_sample": ("delta", "0", "y ~ 1"),
    "paired": ("delta", "0", "y ~ g; paired = id"),
    "two_sample": ("mu1", "mu2", "y ~ g"),
    "welch": ("mu1", "mu2", "y ~ g; var_equal = FALSE"),
    "variances": ("var1", "var2", "y ~ g"),
    "correlation": ("rho", "0", "~ x + y"),
    "kendall": ("tau", "0", "~ x + y"),
}
COUNTED = {
    "proportion": ("p", "0.5", "won ~ 1"),
    "two_proportions": ("p1", "p2", "won ~ g"),
    "one_rate": ("lambda", "2", "goals ~ 1"),
    "two_rates": ("lambda1", "lambda2", "goals ~ g"),
    "normal_mean": ("mu", "0", "y ~ 1; sigma = 2"),
}
FAMILIES = MEASURED | COUNTED


def frame(seed, pairs=None):
    rng = np.random.default_rng(seed)
    n = 2 * (pairs or int(rng.integers(4, 40)))
    x, g = rng.normal(size=n), np.tile(["a", "b"], n // 2)
    y = rng.normal(0.3, 1, n) + x * rng.normal() + (g == "a") * rng.normal()
    return {
        "x": x,
        "y": y,
        "g": g,
        "id": np.arange(n) // 2,
        "won": rng.integers(0, 2, n),
        "goals": rng.poisson(2, n),
    }


def run(family, data, extra=""):
    left, right, rest = FAMILIES[family]
    signs = {"H0": "=", "up": ">", "down": "<", "any": "!="}
    sides = " vs ".join(f"{name}: {left} {sign} {right}" for name, sign in signs.items())
    analysis = bayesdsl.run(f"{sides}; {rest}; {extra}", data=data).analyses[0]
    assert analysis.family == family
    return analysis


def log_bfs(family, data):
    return run(family, data).log_bf.matrix[0]


@pytest.mark.parametrize("family", FAMILIES)
@few
@given(seeds)
def test_one_sided_factors_average_to_the_two_sided_in_any_row_order(family, seed):
    data = frame(seed)
    order = np.random.default_rng(seed).permutation(len(data["y"]))
    _, up, down, either = found = log_bfs(family, data)
    assert np.logaddexp(up, down) - np.log(2) == pytest.approx(either, abs=1e-8)
    assert log_bfs(family, {name: column[order] for name, column in data.items()}) == pytest.approx(
        found, abs=1e-9
    )


@pytest.mark.parametrize("family", MEASURED)
@few
@given(seeds, st.floats(-60, 60), st.floats(-1e4, 1e4))
def test_units_and_shifts_change_nothing(family, seed, power, shift):
    data = frame(seed)
    moved = data | {
        "y": (data["y"] + shift * (family != "one_sample")) * 10**power,
        "x": data["x"] * 7 - shift,
    }
    assert log_bfs(family, moved) == pytest.approx(log_bfs(family, data), abs=1e-8)


@pytest.mark.parametrize("family", [name for name, spec in FAMILIES.items() if "~ g" in spec[2]])
@few
@given(seeds)
def test_swapping_groups_mirrors_the_sides(family, seed):
    data = frame(seed)
    swapped = log_bfs(family, data | {"g": np.where(data["g"] == "a", "b", "a")})
    assert swapped[[0, 2, 1, 3]] == pytest.approx(log_bfs(family, data), abs=1e-8)


@few
@given(seeds)
def test_classical_statistics_are_scipys(seed):
    data = frame(seed)
    x, y, a, b = data["x"], data["y"], data["y"][0::2], data["y"][1::2]
    expected = {
        "one_sample": stats.ttest_1samp(y, 0),
        "paired": stats.ttest_rel(a, b),
        "two_sample": stats.ttest_ind(a, b),
        "welch": stats.ttest_ind(a, b, equal_var=False),
        "correlation": stats.pearsonr(x, y),
        "kendall": stats.kendalltau(x, y, method="asymptotic"),
        "proportion": stats.binomtest(int(data["won"].sum()), len(y)),
    }
    for family, result in expected.items():
        assert run(family, data).statistics["p_value"][0] == pytest.approx(result.pvalue, rel=1e-8), family


@pytest.mark.parametrize("family", FAMILIES)
def test_each_sequential_step_is_the_test_of_the_data_so_far(family):
    data = frame(5, pairs=12)
    data["y"] = data["y"] + (1e6 if family in ("two_sample", "correlation") else 0)
    data["x"] = data["x"].round(1)  # ties
    analysis = run(family, data, "sequential = TRUE")
    steps, per_step = analysis.tables["sequential"], 2 if family == "paired" else 1
    assert steps["n"][0] <= 4
    assert steps["n"][-1] * per_step == 24
    for step in (0, 3, -1):
        so_far = {name: column[: steps["n"][step] * per_step] for name, column in data.items()}
        assert steps["log_bf:up"][step] == pytest.approx(log_bfs(family, so_far)[1], abs=1e-7)


def test_the_first_crossing_is_found_for_each_group():
    # After k successes in a row BF10 = 2^k / (k + 1), which passes 10 at k = 7 and 3 at k = 4.
    data = {"won": [1] * 9 + [0, 1] * 4, "who": ["lucky"] * 9 + ["even"] * 8}
    spec = "H0: p = 0.5 vs H1: p != 0.5; won ~ 1; by = who; sequential = TRUE"
    found = bayesdsl.run(spec, data=data).analyses[0].statistics
    assert found["crossed_for"].tolist() == [None, "H1"]
    assert found["crossed_at"][1] == 7
    assert bayesdsl.run(f"{spec}; threshold = 3", data=data).analyses[0].statistics["crossed_at"][1] == 4


def test_an_id_without_its_pair_is_left_out_and_reported():
    data = frame(3, pairs=6)
    analysis = run("paired", {name: column[1:] for name, column in data.items()})
    assert analysis.log_bf.matrix[0] == pytest.approx(
        log_bfs("paired", {name: c[2:] for name, c in data.items()})
    )
    assert analysis.notes[0].values["count"] == 1


@pytest.mark.parametrize(
    ("outcomes", "setting", "successes"),
    [
        (["no", "yes", "yes"], "", 2),
        (["evet", "hayır", "hayır"], "", 1),
        ([0, 0, 0], "", 0),
        ([True] * 3, "", 3),
        (["a", "b", "c"], "success = a", 1),
    ],
)
def test_which_outcome_is_counted(outcomes, setting, successes):
    assert run("proportion", {"won": outcomes}, setting).inputs["successes"].tolist() == [successes]


def test_a_correlation_matrix_holds_every_pair():
    data = frame(2)
    matrix = bayesdsl.run("~ x + y + goals", data=data).analyses[0]
    assert list(zip(matrix.inputs["x"], matrix.inputs["y"], strict=True)) == [
        ("x", "y"),
        ("x", "goals"),
        ("y", "goals"),
    ]
    assert matrix.inputs["r"] == pytest.approx(
        np.corrcoef([data["x"], data["y"], data["goals"]])[np.triu_indices(3, 1)]
    )
