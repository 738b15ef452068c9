from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear import evidence, grid, large, layout, subjects
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.evidence import compare
from tests.evaluators.linear.designs import (
    counterbalanced,
    crossing,
    factorial,
    fit,
    nested,
    one_row,
    reduced,
    simulated,
    slopes,
    subset,
    without,
)
from tests.oracles import linear as oracle

RANDOM = ("id", "item", "school")
TWO_WAY = simulated(crossing(3, a=2, b=3), a=1, b=0.5, x=0.4)
REPEATED = simulated(crossing(2, a=2, id=5), 1, a=1, id=1, x=0.5)
CROSSED = simulated(crossing(id=5, item=4), 2, id=1, item=1)
_PLOTS = crossing(group=2, within=3, a=3)
SPLIT_PLOT = simulated(_PLOTS | {"id": 3 * _PLOTS["group"] + _PLOTS["within"]}, 3, group=2, id=1, a=0.5)
NESTED = SPLIT_PLOT | {"school": SPLIT_PLOT["group"]}
UNREPLICATED = simulated(crossing(a=3, b=4), 4, a=1)

MODELS = {
    "one-way": (TWO_WAY, ["b"]),
    "two-way": (TWO_WAY, ["a", "b", "a:b"]),
    "a / b": (TWO_WAY, ["a", "a!:b"]),
    "cells alone": (TWO_WAY, ["a!:b!"]),
    "blocks": (REPEATED, ["a", "id"]),
    "random slope": (REPEATED, ["a", "id", "a:id"]),
    "crossed": (CROSSED, ["id", "item"]),
    "split plot": (SPLIT_PLOT, ["group", "a", "id"]),
    "nested": (NESTED, ["school", "id"]),
    "saturated": (UNREPLICATED, ["a", "b", "a:b"]),
}
NUMERIC = {
    "regression": (TWO_WAY, ["x", "z", "x:z"]),
    "covariate": (TWO_WAY, ["b", "x"]),
    "slopes by group": (TWO_WAY, ["b", "x", "b:x"]),
    "slopes alone": (TWO_WAY, ["b!:x"]),
    "numeric random slope": (REPEATED, ["x", "id", "x:id"]),
    "slopes of the other factor": (CROSSED, ["id", "x:item"]),
}


def assert_exact(table, terms, method, scales=oracle.DEFAULT):
    value, error, used = fit(table, terms, RANDOM, scales)
    # The oracle's own step and range cost it up to about 1e-8.
    expected = oracle.log_bf(table, terms, RANDOM, scales, top=[40, 30, 21][min(len(terms), 3) - 1])
    assert used == method
    assert abs(value - expected) < error + 2e-8
    assert error < 1e-6


@pytest.mark.parametrize("name", MODELS)
def test_balanced(name):
    assert_exact(*MODELS[name], "balanced")


@pytest.mark.parametrize("name", MODELS)
def test_unbalanced(name):
    table, terms = MODELS[name]
    assert_exact(without(table, 1, 8), terms, "grid")


@pytest.mark.parametrize("name", NUMERIC)
def test_numeric_terms(name):
    assert_exact(*NUMERIC[name], "grid")


@pytest.mark.parametrize("scale", [0.01, 10])
@pytest.mark.parametrize(("dropped", "method"), [((), "balanced"), ((0,), "grid")])
def test_narrow_and_wide_priors(scale, dropped, method):
    table = {name: column[len(dropped) :] for name, column in REPEATED.items()}
    assert_exact(table, ["a", "a:id"], method, (scale, scale, scale))


def test_empty_cell():
    assert_exact(subset(TWO_WAY, TWO_WAY["a"] + TWO_WAY["b"] > 0), ["a", "a:b"], "grid")


def test_identical_factors_share_the_effect():
    assert_exact(TWO_WAY | {"copy": TWO_WAY["b"]}, ["b", "copy"], "balanced")


def test_a_saturated_regression_has_no_evidence():
    value, error, _ = fit(subset(TWO_WAY, slice(4)), ["x", "z", "x:z"])
    assert abs(value) < error < 1e-6


def test_three_rows():
    assert_exact({"a": np.array([0, 0, 1]), "y": np.array([1.0, 2.0, 9.0])}, ["a"], "grid")


def two_groups(table, scale):
    """One contrast, from exact sums, in 40 digits."""
    groups = [[Fraction(each) for each in table["y"][table["a"] == level]] for level in (0, 1)]
    (n0, n1), (m0, m1) = map(len, groups), (sum(group) / len(group) for group in groups)
    within = sum((each - mean) ** 2 for group, mean in zip(groups, (m0, m1), strict=True) for each in group)
    return one_contrast(n0, n1, within / (within + (m0 - m1) ** 2 * n0 * n1 / (n0 + n1)), scale)


def one_contrast(n0, n1, unexplained, scale):
    with mpmath.workdps(40):
        rest, n = mpmath.mpf(unexplained.numerator) / unexplained.denominator, n0 + n1

        def log_f(u):
            variance = 1 + mpmath.exp(u) * scale**2 * 2 * n0 * n1 / n
            fit = (n - 1) * mpmath.log(rest + (1 - rest) / variance)
            return -(u + mpmath.exp(-u) + mpmath.log(2 * mpmath.pi * variance) + fit) / 2

        return float(mpmath.log(sum(mpmath.exp(log_f(mpmath.mpf(u) / 4)) for u in range(-24, 400)) / 4))


@pytest.mark.parametrize("n", [4, 5, 200, 201])
@pytest.mark.parametrize("effect", [1e2, 1e6])
@pytest.mark.parametrize("scale", [0.01, 10])
def test_huge_effects(n, effect, scale):
    table = simulated({"a": np.arange(n) % 2}, a=effect)
    value, error, _ = fit(table, ["a"], scales=(scale, 1, 1))
    assert abs(value - two_groups(table, scale)) < error < 1e-6


@pytest.mark.parametrize("n0", [500_000, 200_000])
@pytest.mark.parametrize("shift", [0, Fraction(1, 128), 1000])
def test_a_million_rows(n0, shift):
    n1 = 10**6 - n0
    a = np.repeat([0, 1], [n0, n1])
    value, error, _ = fit({"a": a, "y": float(shift) * a + np.resize([1.0, -1.0], 10**6)}, ["a"])
    expected = one_contrast(n0, n1, 1 / (1 + shift**2 * Fraction(n0 * n1, 10**12)), 0.5)
    assert abs(value - expected) < error < 1e-6


# Each is `oracle.sampled_log_bf(table, terms, RANDOM)`: a value and its standard error.
_THREE = simulated(crossing(2, a=2, b=2, c=2), 5, a=0.5)
_SLOPES = simulated(crossing(a=2, b=2, id=4), 6, a=0.5, id=0.5)
_ITEMS = simulated(crossing(a=2, id=3, item=3), 7, id=0.5)
_SLOPE_TERMS = ["a", "b", "a:b", "id", "a:id", "b:id"]
_ITEM_TERMS = ["a", "id", "item", "a:id", "a:item"]
MANY = {
    "factorial": (without(_THREE, 0, 3, 12), factorial("a", "b", "c"), (-0.8074306, 2.2e-05)),
    "slopes": (without(_SLOPES, 2, 9), _SLOPE_TERMS, (-1.8393553, 9.4e-06)),
    "crossed slopes": (without(_ITEMS, 4, 11), _ITEM_TERMS, (-1.8041638, 3.6e-06)),
    "balanced factorial": (_THREE, factorial("a", "b", "c"), (-0.4540902, 1.7e-05)),
    "balanced slopes": (_SLOPES, _SLOPE_TERMS, (-0.6461259, 1.3e-05)),
    "balanced crossed slopes": (_ITEMS, _ITEM_TERMS, (-1.5183881, 3.2e-06)),
}


@pytest.mark.parametrize("name", MANY)
def test_many_terms_against_a_long_run(name):
    table, terms, (expected, standard_error) = MANY[name]
    value, error, method = fit(table, terms, RANDOM)
    assert (method == "balanced") == name.startswith("balanced")
    assert abs(value - expected) < error + 4 * standard_error
    assert error < (1e-6 if method == "balanced" else 1e-3)


def test_huge_effects_between_subjects_are_not_left_to_the_subjects(monkeypatch):
    plots = crossing(2, a=2, b=2, within=2)
    table = simulated(plots | {"id": 4 * plots["a"] + 2 * plots["b"] + plots["within"]}, a=1e5, b=1e5)
    exact, _, _ = fit(table, ["a", "b", "id"], RANDOM)
    monkeypatch.setattr(evidence, "stratify", lambda reduced: None)
    assert fit(table, ["a", "b", "id"], RANDOM)[0] == pytest.approx(exact, abs=1e-6)


def test_a_fraction_of_a_factorial_is_as_exact_as_a_whole_one():
    half = _THREE | {"d": (_THREE["a"] + _THREE["b"] + _THREE["c"]) % 2}
    value, error, _ = fit(half, ["a", "b", "c", "d"])
    expected = -0.22225570931683336  # oracle.log_bf(half, ["a", "b", "c", "d"], top=20)
    assert abs(value - expected) < error < 1e-6


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(-200, 200), st.floats(-1e4, 1e4), st.integers(0, 2))
def test_row_order_level_order_and_units_do_not_matter(seed, power, origin, kind):
    terms = [["a", "b", "a:b", "id"], ["a", "x", "id", "x:id"], ["a", "id", "a:id"]][kind]
    table = subset(simulated(crossing(2, a=2, b=2, id=12), seed, a=0.5, id=1), slice(seed % 2, None))
    other = subset(table, np.random.default_rng(seed).permutation(len(table["y"])))
    other |= {"y": (other["y"] + origin) * 10.0**power, "x": other["x"] * -(10.0**-power), "a": -other["a"]}
    first, second = fit(table, terms, RANDOM), fit(other, terms, RANDOM)
    assert first[0] == pytest.approx(second[0], abs=1e-8)
    assert first == fit(table, terms, RANDOM)


@pytest.mark.parametrize("table", [REPEATED, without(REPEATED, 3)])
def test_models_and_sweep_rows_are_each_as_if_alone(table):
    terms = ["a", "x", "id", "a:id"]
    models = np.array(
        [[0, 0, 1, 0], [0, 0, 0, 0], [1, 0, 1, 0], [1, 0, 1, 1], [1, 1, 0, 0], [0, 1, 0, 0]], bool
    )
    rows, calls = np.array([[0.5, 1, 0.3], [2, 1, 0.3], [2, 0.2, 1]]), []
    found = compare(reduced(table, terms, RANDOM), models, Scales(*rows.T), lambda *call: calls.append(call))
    for row, model in np.ndindex(3, len(models)):
        own = np.compress(models[model], terms).tolist()
        alone, error = fit(table, own, RANDOM, rows[row])[:2] if own else (0, 0)
        assert found.log_marginal[row, model] == pytest.approx(alone, abs=1e-7)
        assert found.error[row] >= error
    assert calls == [(done + 1, len(calls)) for done in range(len(calls))]


@pytest.mark.parametrize("dropped", [(), (0,)])
@pytest.mark.parametrize("origin", [0, 1e9])
def test_perfect_fit(dropped, origin):
    table = subset(
        TWO_WAY | {"y": origin + 0.1 * TWO_WAY["a"] + 0.7 * TWO_WAY["b"]}, slice(len(dropped), None)
    )
    with pytest.raises(SpecError, match="with `a` and `b` fits the response perfectly"):
        fit(table, ["a", "b"])


@pytest.mark.parametrize("dropped", [(), (0,)])
def test_a_saturated_model_with_a_perfect_submodel(dropped):
    table = subset(
        UNREPLICATED | {"y": UNREPLICATED["a"] + UNREPLICATED["b"] ** 2.0}, slice(len(dropped), None)
    )
    with pytest.raises(SpecError, match="the model with `a`, `b` and `a:b`"):
        fit(table, ["a", "b", "a:b"])


def test_collinear_terms_are_named_and_only_matter_together():
    table = TWO_WAY | {"w": 2 * TWO_WAY["x"] + 1}
    with pytest.raises(SpecError, match="columns of `x` and `w` are collinear"):
        fit(table, ["a", "x", "z", "w"])
    rivals = compare(reduced(table, ["x", "w"]), np.eye(2, dtype=bool), one_row()).log_marginal
    assert rivals[0] == pytest.approx([oracle.log_bf(table, ["x"])] * 2, abs=1e-7)


@pytest.mark.parametrize(("name", "message"), [("y", "the response has"), ("x", "`x` has the same value")])
def test_constant_column(name, message):
    with pytest.raises(SpecError, match=message):
        fit(TWO_WAY | {name: np.full(18, 0.1)}, ["a", "x"])


def test_too_many_effects():
    rng = np.random.default_rng(0)
    table = simulated({"a": rng.integers(100, size=5000), "b": rng.integers(100, size=5000)})
    with pytest.raises(SpecError, match=r"too large: 10,000 effects .* 9,801 of them for `a:b`"):
        fit(table, ["a", "b", "a:b"])


def test_a_balanced_design_can_be_beyond_the_reach_of_estimates_alone(monkeypatch):
    design = reduced(CROSSED, ["id", "item"], RANDOM)
    assert layout.within_reach(design, [0, 1])
    monkeypatch.setattr("bayesdsl.limits.LINEAR_EFFECTS", 4)
    assert not layout.within_reach(design, [0, 1])
    assert fit(CROSSED, ["id", "item"], RANDOM)[2] == "balanced"


def test_subjects_who_share_a_pattern_are_packed_by_group():
    table = without(simulated(nested(crossing(group=2, id=6, a=3), "group", "id"), 8, id=1, a=1), 0, 3, 20)
    design = reduced(table, ["group", "a", "id"], RANDOM)
    # Complete subjects of either group; those who lack the first level; the one who lacks the last.
    assert len(subjects.Subjects(design, layout.lay_out(design, [0, 1, 2])).packed) == 4
    assert_exact(table, ["group", "a", "id"], "grid")


def test_too_long_a_run():
    with pytest.raises(SpecError, match=r"fitting 2,000,000 models would take roughly .* hours"):
        compare(reduced(TWO_WAY, ["a", "x"]), np.eye(2, dtype=bool) | True, Scales(*np.ones((3, 10**6))))


def test_the_forecast_counts_exact_but_slow_models():
    table = simulated(counterbalanced(4, 2, 2, np.bitwise_xor))
    design = reduced(
        table, [*factorial("a", "b"), *slopes("id", "a", "b"), *slopes("item", "a", "b")], RANDOM
    )
    with pytest.raises(SpecError, match="fitting 50,000 models would take roughly"):
        compare(design, np.ones((1, 11), bool), Scales(*np.ones((3, 50_000))))


def uneven(rows, effect):
    rng = np.random.default_rng(rows)
    a = rng.binomial(1, 0.3, rows)
    table = {"a": a, "b": rng.choice(3, rows, p=[0.2, 0.3, 0.5]), "c": rng.binomial(1, 0.4 + 0.3 * a)}
    return simulated(table, a=effect, b=0.3)


@pytest.mark.parametrize(
    ("rows", "effect", "terms"),
    [(200_000, 0, ["a"]), (400_000, 0.5, ["a", "b", "c"]), (40_000, 30, ["a", "b", "c", "a:b"])],
)
def test_the_expansion_for_many_rows_agrees_with_a_full_grid(rows, effect, terms, monkeypatch):
    table, scales = uneven(rows, effect), (1, 1, 1)
    value, error, method = fit(table, terms, scales=scales)
    assert method == "large_sample"
    assert error < (1e-6 if len(terms) <= 3 else 1e-3)
    monkeypatch.setattr(large, "is_large", lambda rows, columns: False)
    monkeypatch.setattr(grid, "DIMENSIONS", 4)
    assert abs(value - fit(table, terms, scales=scales)[0]) < error + 3e-8


def test_many_rows_do_not_help_an_empty_cell_or_a_narrow_prior():
    table = uneven(50_000, 0)
    assert fit(table, ["a"], scales=(0.01, 1, 1))[2] == "grid"
    assert fit(subset(table, table["a"] + table["b"] > 0), ["a", "b", "a:b"])[2] == "grid"
