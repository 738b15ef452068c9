"""The search, against the fixed-size probabilities at every size."""

import numpy as np
import pytest
from scipy import stats

import bayesdsl


def analysis(spec):
    return bayesdsl.run(spec).analyses[0]


@pytest.mark.parametrize(
    "hypotheses, arguments, true, size, sizes",
    [
        ("H0: delta = 0 vs H1: delta != 0", "0.5, 10, groups = 2", "H1", "n1", "2:300"),
        ("H0: delta = 0 vs H1: delta > 0", "0, 6, ratio = 1.5", "H0", "n1", "2:900"),
        ("H0: -0.1 < delta < 0.1 vs H1: otherwise", "0.4, 10, groups = 1", "H1", "n", "2:300"),
        ("H0: rho = 0 vs up: rho > 0 vs down: rho < 0", "normal(-0.4, 0.1), 10", "down", "n", "3:200"),
        ("H0: p = 0.5 vs H1: p != 0.5", "0.65, 10", "H1", "n", "1:600"),
        ("H0: p = 0.5 vs H1: p != 0.5", "0.5, 10", "H0", "n", "1:3000"),
        ("H0: p = 0.02 vs H1: p > 0.02", "0.05, 10", "H1", "n", "1:3000"),
        ("H0: p = 0.1 vs H1: p = 0.3", "0.1, 8", "H0", "n", "1:300"),
        ("H0: p1 = p2 vs H1: p1 > p2", "p1 = 0.7, p2 = 0.3, threshold = 5", "H1", "n1", "1:60"),
    ],
)
def test_finds_the_first_size_that_is_enough(hypotheses, arguments, true, size, sizes):
    curve = analysis(f"{hypotheses}; {size} = {sizes}; design({arguments})")
    found = analysis(f"{hypotheses}; design({arguments}, power = c(0.6, 0.8))")
    n, power = curve.inputs[size], curve.probability[true]
    for row, goal in enumerate([0.6, 0.8]):
        assert found.statistics["true"][row] == true
        assert found.statistics[size][row] == n[power >= goal][0]
        assert found.probability[true][row] == pytest.approx(power[power >= goal][0])
        if "steady_n" in found.statistics:
            assert found.statistics["steady_n"][row] == n[power < goal][-1] + 1


def test_two_points_in_closed_form():
    """ln BF10 is normal, with mean n d^2 / 2 and variance n d^2."""
    n, d = np.arange(1, 300_000), 0.01
    enough = stats.norm.sf(np.log(10), n * d**2 / 2, d * np.sqrt(n)) >= 0.9
    found = analysis(f"H0: mu = 0 vs H1: mu = {d}; sigma = 1; design({d}, 10, power = 0.9)")
    assert found.statistics["n"][0] == n[enough][0]


def test_a_goal_that_is_met_only_for_a_while():
    """On the edge of an interval null, the chance of evidence for it rises and then falls."""
    start = "H0: -0.1 < mu < 0.1 vs H1: otherwise; sigma = 1"
    curve = analysis(f"{start}; n = 100:900; design(0.1)")
    goal = curve.probability["H0"].max() - 1e-4
    found = analysis(f"{start}; design(0.1, power = {goal})")
    assert found.statistics["n"][0] == curve.inputs["n"][curve.probability["H0"] >= goal][0]


@pytest.mark.parametrize(
    "spec, obstacle",
    [
        ("H0: mu = 0 vs H1: mu != 0; sigma = 1; design(1e-6, power = 0.8)", "size"),
        ("H0: mu <= 0 vs H1: mu > 0; sigma = 1; design(0, power = 0.8)", "shared"),
        ("H0: p <= 0.5 vs H1: p > 0.5; design(0.5, power = 0.8)", "shared"),
        ("H0: mu <= 0 vs H1: mu > 0; sigma = 1; design(normal(0.1, 0.2), power = 0.8)", "spread"),
        ("H0: mu = 0 vs H1: mu = 1; sigma = 1; design(0.5, power = 0.8)", "outside"),
    ],
)
def test_says_when_no_size_is_enough(spec, obstacle):
    (row,) = bayesdsl.run(spec).to_dict()["analyses"][0]["rows"]
    statistics = row["statistics"]
    assert (statistics["n"], statistics["reached"], statistics["obstacle"]) == (None, False, obstacle)
    assert row["probability"][statistics["true"]] < 0.8
