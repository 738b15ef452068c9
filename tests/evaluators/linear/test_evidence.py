from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear import modes
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.emulator import Emulator
from bayesdsl.evaluators.linear.likelihood import MixedModel
from bayesdsl.evaluators.linear.reduction import reduce
from tests.evaluators.linear.designs import (
    RANDOM,
    crossing,
    engine,
    factorial,
    fit,
    nested,
    one_row,
    simulated,
    slopes,
    subset,
    without,
)
from tests.oracles import linear as oracle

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
    value, error, used = fit(table, terms, scales)
    # The oracle's own step and range cost it up to about 1e-7.
    expected = oracle.log_bf(
        table, terms, RANDOM, scales, 0.4 if len(terms) < 3 else 0.5, [40, 30, 19][min(len(terms), 3) - 1]
    )
    assert used == method
    assert abs(value - expected) < error + 1e-7
    assert error < 1e-6


@pytest.mark.parametrize("name", MODELS)
def test_balanced(name):
    table, terms = MODELS[name]
    assert_exact(table, terms, "grid" if set(RANDOM) & set(terms) else "balanced")


@pytest.mark.parametrize("name", MODELS)
def test_unbalanced(name):
    table, terms = MODELS[name]
    assert_exact(without(table, 1, 8), terms, "grid")


@pytest.mark.parametrize("name", NUMERIC)
def test_numeric_terms(name):
    assert_exact(*NUMERIC[name], "grid")


@pytest.mark.parametrize("scales", [(0.01, 0.01, 1), (10, 10, 1), oracle.HALF_CAUCHY])
@pytest.mark.parametrize("dropped", [0, 1])
@pytest.mark.parametrize("terms", [["a", "a:id"], ["id", "a:id"]])
def test_other_priors(scales, dropped, terms):
    assert_exact(subset(REPEATED, slice(dropped, None)), terms, "grid", scales)


def test_empty_cell():
    assert_exact(subset(TWO_WAY, TWO_WAY["a"] + TWO_WAY["b"] > 0), ["a", "a:b"], "grid")


def test_identical_factors_share_the_effect():
    assert_exact(TWO_WAY | {"copy": TWO_WAY["b"]}, ["b", "copy"], "grid")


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
    value, error, method = fit(table, terms)
    assert (method != "quasi_monte_carlo") == name.startswith("balanced")
    assert abs(value - expected) < error + 4 * standard_error
    assert error < (2e-3 if method == "quasi_monte_carlo" else 1e-6)


def test_orthogonal_blocks_allow_groups_of_unequal_size():
    table = crossing(a=2, b=2, id=9)
    table = simulated(table | {"group": (table["id"] < 4) * 1}, a=0.5, id=1)
    terms = [*factorial("group", "a"), "b", "id", "a:id", "b:id"]
    exact, error, method = fit(table, terms, oracle.HALF_CAUCHY)
    # A weight that is all but 1 spoils the orthogonality, and nothing else.
    sampled = fit(table | {"weights": 1 + 1e-6 * np.eye(36)[0]}, terms, oracle.HALF_CAUCHY)
    assert (method, sampled[2]) == ("grid", "quasi_monte_carlo")
    assert abs(exact - sampled[0]) < error + sampled[1] < 0.01


@pytest.mark.parametrize("effect", [0.2, 3])
def test_crossed_slopes_are_emulated_to_within_the_error(effect):
    """A large effect that a model leaves out goes into either of two slopes."""
    table = simulated(crossing(a=2, b=2, id=16, item=14), 1, a=effect, b=0.3, id=1, item=0.5)
    terms = [*slopes("id", "a", "b"), *slopes("item", "a", "b"), "a", "b"]
    models, scales = np.ones((3, 10), bool), one_row(oracle.HALF_CAUCHY)
    models[0, -2:], models[1, -1] = False, False
    exact = engine(table, terms).evidence(models, scales)
    sampled = engine(table | {"weights": 1 + 1e-6 * np.eye(896)[0]}, terms).evidence(models, scales)
    assert (exact.method, sampled.method) == ("grid", "quasi_monte_carlo")
    difference = (sampled.log_marginal - exact.log_marginal)[0]
    assert np.abs(difference - difference[0]).max() < sampled.error[0] <= 0.01


def test_a_poor_emulator_is_corrected_to_within_the_error(monkeypatch):
    """With less than a row for each random effect, the slopes overlap far more than when balanced."""
    table = simulated(crossing(a=2, b=2, c=2, id=12), 1, a=0.4, id=1)
    table["y"] += np.random.default_rng(2).normal(size=(12, 2, 2))[table["id"], table["a"], table["b"]]
    table, terms = without(table, *range(0, 96, 5)), [*slopes("id", "a", "b", "c")[:-1], "a"]
    models, scales = np.array([[False], [True]]).repeat(8, axis=1), one_row(oracle.HALF_CAUCHY)
    direct = engine(table, terms).evidence(models, scales)
    monkeypatch.setattr(modes, "_COSTLY", 0)
    monkeypatch.setattr(modes, "_MISFIT", 0)
    emulated = engine(table, terms).evidence(models, scales)
    assert emulated.log_marginal != pytest.approx(direct.log_marginal, abs=1e-9)
    assert emulated.log_marginal == pytest.approx(direct.log_marginal, abs=(emulated.error + direct.error)[0])
    # Dense matrices and importance sampling give this, with a standard error of 0.0012.
    assert emulated.log_marginal[0, 1] == pytest.approx(-0.0965, abs=0.0036)


def test_only_a_slope_of_its_own_takes_up_an_effect_that_is_left_out():
    """The emulator must follow the true likelihood however large one variance is, or it makes false modes."""
    table = without(simulated(crossing(a=2, id=24, item=20), 1, a=10, id=1, item=0.5), *range(0, 960, 11))
    design = engine(table, ["id", "item", "x:id", "x:item", "a:id", "a:item", "a"]).design
    mixed = MixedModel(reduce(design), range(7))
    anchor, lacking = np.full(6, 0.05), mixed.select(np.array([[True] * 6 + [False]]))
    g = np.column_stack([anchor + 1e5 * np.eye(6), np.ones(6)])[None]
    assert Emulator(mixed, anchor).at(lacking, g)[1] == pytest.approx(mixed.at(lacking, g)[1], rel=0.05)


@pytest.mark.parametrize("terms", [["a", "b", "a:b"], ["a", "x", "a:x"], ["a", "id", "x:id"]])
def test_weights_count_as_copies_of_rows(terms):
    table = simulated(crossing(a=2, b=2, id=4), a=1, x=1, id=1)
    weights = np.random.default_rng(0).integers(1, 4, 16)
    copied = subset(table, np.arange(16).repeat(weights))
    assert fit(table | {"weights": weights * 1.0}, terms)[0] == pytest.approx(fit(copied, terms)[0], abs=1e-9)


@pytest.mark.parametrize("dropped", [0, 1])
@pytest.mark.parametrize("terms", [["a", "b", "a:b"], ["a", "x", "id"], ["a", "id", "a:id"]])
def test_several_responses_are_each_as_if_alone(terms, dropped):
    table = subset(simulated(crossing(2, a=2, b=2, id=4), a=1, id=1), slice(dropped, None))
    responses = np.column_stack(
        [table["y"], table["z"], 1e5 * table["a"] * (terms[1] == "b") + table["z"] ** 2]
    )
    found = engine(table | {"y": responses}, terms).evidence(np.ones((1, 3), bool), one_row())
    alone = [fit(table | {"y": y}, terms)[0] for y in responses.T]
    assert found.log_marginal.ravel() == pytest.approx(alone, abs=1e-6)


def test_a_fault_names_the_row_of_its_response():
    responses = np.column_stack([TWO_WAY["y"], TWO_WAY["a"] * 1.0])
    with pytest.raises(SpecError, match="perfectly") as caught:
        engine(TWO_WAY | {"y": responses}, ["a"]).evidence(np.ones((1, 1), bool), Scales(*np.ones((3, 3))))
    assert caught.value.row == 3


def test_a_fraction_of_a_factorial_is_as_exact_as_a_whole_one():
    half = _THREE | {"d": (_THREE["a"] + _THREE["b"] + _THREE["c"]) % 2}
    value, error, _ = fit(half, ["a", "b", "c", "d"])
    expected = -0.22225570931683336  # oracle.log_bf(half, ["a", "b", "c", "d"], top=20)
    assert abs(value - expected) < error < 1e-6


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(-200, 200), st.floats(-1e4, 1e4), st.integers(0, 2))
def test_row_order_level_order_and_units_do_not_matter(seed, power, origin, kind):
    terms = [["a", "b", "a:b", "id"], ["a", "x", "id", "x:id"], ["a", "id", "a:id"]][kind]
    table = subset(simulated(crossing(2, a=2, b=2, id=12), seed, a=0.5, id=1), slice(seed % 2, None))
    other = subset(table, np.random.default_rng(seed).permutation(len(table["y"])))
    other |= {"y": (other["y"] + origin) * 10.0**power, "x": other["x"] * -(10.0**-power), "a": -other["a"]}
    first, second = fit(table, terms), fit(other, terms)
    assert first[0] == pytest.approx(second[0], abs=first[1] + second[1])
    assert first == fit(table, terms)


@pytest.mark.parametrize("table", [REPEATED, without(REPEATED, 3)])
def test_models_and_sweep_rows_are_each_as_if_alone(table):
    terms = ["a", "x", "id", "a:id"]
    models = np.array(
        [[0, 0, 1, 0], [0, 0, 0, 0], [1, 0, 1, 0], [1, 0, 1, 1], [1, 1, 0, 0], [0, 1, 0, 0]], bool
    )
    rows, calls = np.array([[0.5, 1, 0.3], [2, 1, 0.3], [2, 0.2, 1]]), []
    found = engine(table, terms).evidence(models, Scales(*rows.T), calls.append)
    for row, model in np.ndindex(3, len(models)):
        own = np.compress(models[model], terms).tolist()
        alone, error = fit(table, own, rows[row])[:2] if own else (0, 0)
        assert found.log_marginal[row, model] == pytest.approx(alone, abs=found.error[row] + error)
    assert calls == sorted(calls) and max(calls[:-1]) < calls[-1] == 1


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
    rivals = engine(table, ["x", "w"]).evidence(np.eye(2, dtype=bool), one_row()).log_marginal
    assert rivals[0] == pytest.approx([oracle.log_bf(table, ["x"])] * 2, abs=1e-6)


@pytest.mark.parametrize(("name", "message"), [("y", "the response has"), ("x", "`x` has the same value")])
def test_constant_column(name, message):
    with pytest.raises(SpecError, match=message):
        fit(TWO_WAY | {name: np.full(18, 0.1)}, ["a", "x"])


def test_too_many_effects():
    rng = np.random.default_rng(0)
    table = simulated({"a": rng.integers(100, size=5000), "b": rng.integers(100, size=5000)})
    with pytest.raises(SpecError, match=r"too large: 10,000 effects .* 9,801 of them for `a:b`"):
        fit(table, ["a", "b", "a:b"])


def test_subjects_who_share_a_pattern_in_two_groups():
    table = without(simulated(nested(crossing(group=2, id=6, a=3), "group", "id"), 8, id=1, a=1), 0, 3, 20)
    assert_exact(table, ["group", "a", "id"], "grid")


def test_too_long_a_run():
    with pytest.raises(SpecError, match=r"fitting 20,000,000 models would take over .* hours"):
        engine(TWO_WAY, ["a", "x"]).evidence(np.ones((20, 2), bool), Scales(*np.ones((3, 10**6))))
