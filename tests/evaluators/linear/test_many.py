"""Models with more than three g's that no elimination serves: sparse grids, and sampling behind them."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg

from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear import elimination, evidence, grid, sampling, sparse
from bayesdsl.evaluators.linear.lattice import Integral
from bayesdsl.evaluators.linear.layout import lay_out
from bayesdsl.evaluators.linear.likelihood import DenseLikelihood
from bayesdsl.evaluators.linear.rows import RowLikelihood
from bayesdsl.evaluators.linear.separation import Separated, separate
from bayesdsl.evaluators.linear.subjects import Subjects
from tests.evaluators.linear.designs import (
    counterbalanced,
    crossing,
    factorial,
    fit,
    nested,
    reduced,
    simulated,
    slopes,
    subset,
    without,
)
from tests.oracles import linear as oracle

RANDOM = ("id", "item", "site")
SLOPES = [*factorial("a", "b"), "id", "a:id", "b:id"]
MAXIMAL = [*factorial("a", "b"), *slopes("id", "a", "b"), *slopes("item", "a", "b")]


@pytest.fixture
def unbalanced(monkeypatch):
    """Calls `fit` as if the design had no strata and too many g's for a full grid."""

    def general(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(evidence, "stratify", lambda reduced: None)
            patch.setattr(grid, "DIMENSIONS", 0)
            patch.setattr(grid, "_LARGEST", 0)
            return fit(*arguments)

    return general


_GROUPS = nested(crossing(group=3, id=6, a=2), "group", "id")
_BLOCKS = np.ravel(list(itertools.combinations(range(6), 2)))
# Each is `oracle.log_bf(table, terms, RANDOM, step=0.36, top=21)`.
EVEN = {
    "unequal groups": (
        simulated(subset(_GROUPS, ~np.isin(_GROUPS["id"], [0, 1, 2, 6])), 1, group=1, a=0.5, id=1),
        ["group", "a", "group:a", "id"],
        1.4927068263092353,
    ),
    "incomplete blocks": (
        simulated({"id": np.repeat(range(15), 2), "a": _BLOCKS // 3, "b": _BLOCKS % 3}, 2, a=1, id=1),
        ["a", "b", "a:b", "id"],
        2.5628318340755776,
    ),
}


@pytest.mark.parametrize("name", EVEN)
def test_equal_cells_are_exact_though_not_orthogonal(name):
    table, terms, expected = EVEN[name]
    value, error, method = fit(table, terms, RANDOM)
    assert method == "sparse_grid"
    assert abs(value - expected) < error < 1e-6


def test_four_strongly_linked_gs_with_equal_cells_get_a_full_grid(monkeypatch):
    table, terms, expected = EVEN["unequal groups"]
    monkeypatch.setattr(sparse, "_exact_points", lambda likelihood: 0)
    value, error, method = fit(table, terms, RANDOM)
    assert method == "grid"
    assert abs(value - expected) < error < 1e-6


def test_rotated_lists_with_all_their_slopes_are_exact(monkeypatch):
    table = simulated(counterbalanced(4, 8, 6), 3, a=0.3, id=1, item=0.5)
    value, error, _ = fit(table, MAXIMAL, RANDOM)
    monkeypatch.setattr(sparse, "integrate", lambda *arguments: Integral(0, np.inf))
    sampled, spread, method = fit(table, MAXIMAL, RANDOM)
    assert (error < 1e-6, method) == (True, "quasi_monte_carlo")
    assert abs(value - sampled) < spread


@pytest.mark.parametrize("terms", [MAXIMAL, ["a", "x", "id", "item", "a:item"]])
def test_separated_columns_leave_the_covariance_as_it_was(terms):
    table = simulated(counterbalanced(4, 3, 2), 4, item=2)
    table["x"] = table["x"][table["id"]]
    design, every = reduced(table, terms, RANDOM), range(len(terms))
    likelihood = Separated(separate(Subjects(design, lay_out(design, every))), every)
    g, contrasts = np.random.default_rng(5).lognormal(size=len(terms)), linalg.helmert(len(table["y"]))
    y, covariance = contrasts @ table["y"], np.eye(len(contrasts))
    for each, (term,) in zip(g, likelihood.owners, strict=True):
        x = contrasts @ oracle.columns(table, terms[term], RANDOM)
        covariance += each * x @ x.T / (table["x"].var() if terms[term] == "x" else 1)
    expected = np.linalg.slogdet(covariance)[1], y @ np.linalg.solve(covariance, y) / (y @ y)
    assert np.ravel(likelihood.at(g[None])) == pytest.approx(expected, rel=1e-10)


def test_a_balanced_model_too_entangled_to_tabulate_is_still_exact(monkeypatch):
    table = simulated(crossing(a=2, id=12, item=10), 6, id=0.5)
    terms = ["a", *slopes("id", "a"), *slopes("item", "a")]
    exact, _, _ = fit(table, terms, RANDOM)
    monkeypatch.setattr(elimination, "_TABLE", 100)
    value, error, method = fit(table, terms, RANDOM)
    assert method == "sparse_grid"
    assert abs(value - exact) < error < 1e-6


def test_crossed_random_factors_with_every_pair_and_slope_are_exact():
    table = simulated(crossing(a=2, id=10, item=8, site=5), 7, id=0.5, site=1)
    terms = ["a", *(term for unit in factorial(*RANDOM)[:-1] for term in slopes(unit, "a"))]
    assert fit(table, terms, RANDOM)[1] < 1e-6


HARD = [
    (simulated(crossing(3, a=2, b=3, c=2), a=1e4, c=1), factorial("a", "b", "c"), (0.01, 1, 1)),
    (simulated(crossing(2, a=2, b=2, id=60), a=0.3, id=1e3), SLOPES, oracle.DEFAULT),
    # With few subjects, a random slope can stand in for a large fixed effect.
    (simulated(crossing(2, a=2, b=2, id=4), a=6, id=1), SLOPES, (0.1, 1, 1)),
    (simulated(crossing(2, a=2, id=3, item=3), a=300), ["a", "id", "item", "a:id", "a:item"], oracle.DEFAULT),
    # With no residual, all the g's can grow together.
    (simulated(crossing(a=3, id=6), a=1, id=1), ["a", "id", "a:id"], oracle.DEFAULT),
    (simulated(crossing(a=2, b=2, id=80), a=1, id=1), [*SLOPES, "a:b:id"], oracle.DEFAULT),
]


@pytest.mark.parametrize(("table", "terms", "scales"), HARD)
@pytest.mark.parametrize("sampled", [False, True])
def test_both_methods_agree_with_elimination(table, terms, scales, sampled, unbalanced, monkeypatch):
    exact, _, method = fit(table, terms, RANDOM, scales)
    if sampled:
        monkeypatch.setattr(sparse, "integrate", lambda *arguments: Integral(0, np.inf))
    value, error, general = unbalanced(table, terms, RANDOM, scales)
    assert method == "balanced" != general
    assert abs(value - exact) < error < 1e-3


def test_narrow_priors_with_a_mode_for_every_set_of_large_effects(unbalanced, monkeypatch):
    table, scales = simulated(crossing(5, a=2, b=2, id=20), a=1, b=0.4, id=0.5), (1e-6, 1e-6, 1)
    exact = fit(table, SLOPES, RANDOM, scales)[0]
    monkeypatch.setattr(sparse, "integrate", lambda *arguments: Integral(0, np.inf))
    value, error, _ = unbalanced(table, SLOPES, RANDOM, scales)
    assert abs(value - exact) < error < 1e-3


@settings(max_examples=10, derandomize=True)
@given(st.integers(0, 10**6), st.integers(12, 60), st.sampled_from([0, 0.5, 3]))
def test_the_error_of_a_sparse_grid_is_honest(seed, subjects, effect):
    table = simulated(crossing(2, a=2, b=2, id=subjects), seed, a=effect, id=1)
    exact = fit(table, SLOPES, RANDOM)[0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evidence, "stratify", lambda reduced: None)
        value, error, _ = fit(table, SLOPES, RANDOM)
    assert abs(value - exact) < error < 1e-6


_ROW = np.arange(12)
_TINY = {"y": (7 * _ROW**2 + 3) % 23 / 4, "item": _ROW, "b": _ROW % 2, "a": _ROW % 3, "x": _ROW // 2 * 1.0}


def test_random_terms_with_one_row_for_each_level():
    """Either term can take all of the variance, and then the other's g is free to grow with it."""
    value, error, _ = fit(_TINY, ["x", "a", "item", "b:item"], RANDOM)
    expected, standard_error = -0.1945527, 4.4e-6  # oracle.sampled_log_bf(..., power=16)
    assert abs(value - expected) < error + 4 * standard_error < 1e-3


@pytest.mark.parametrize("terms", [["x", "a", "item", "b:item"], ["a", "z", "a:z", "id", "item", "z:id"]])
def test_the_likelihood_of_the_rows_is_that_of_the_effects(terms):
    design = reduced(_TINY | {"id": _ROW // 3, "item": _ROW % 5, "z": np.sin(_ROW)}, terms, RANDOM)
    dense = DenseLikelihood(Subjects(design, lay_out(design, range(len(terms)))), range(len(terms)))
    g = np.random.default_rng(8).lognormal(sigma=3, size=(20, len(dense.owners)))
    assert np.array(RowLikelihood(dense).at(g)) == pytest.approx(np.array(dense.at(g)), rel=1e-8)


def test_terms_with_the_same_strata_are_merged_exactly():
    value, error, method = fit(_TINY, ["a", "item", "b:item"], RANDOM)
    assert method == "balanced"
    expected, standard_error = -0.0919159, 6.7e-7  # oracle.sampled_log_bf(..., power=18)
    assert abs(value - expected) < error + 4 * standard_error < 1e-5


def test_sampling_gives_up_as_soon_as_the_error_is_out_of_reach(monkeypatch):
    sizes, sample = [], sampling._Sampler.sample
    monkeypatch.setattr(sampling._Sampler, "sample", lambda *each: sizes.append(each[1]) or sample(*each))
    monkeypatch.setattr(evidence, "_OTHERS", 1e-6)
    monkeypatch.setattr(evidence, "_WORST", 1e-5)
    with pytest.raises(SpecError, match="cannot be computed accurately"):
        fit(without(_TINY, 0), ["x", "a", "item", "b:item"], RANDOM)
    assert max(sizes) < 20_000
