import numpy as np
import pytest
from scipy import linalg

from bayesdsl.evaluators.linear import elimination
from bayesdsl.evaluators.linear.lattice import Axis
from bayesdsl.evaluators.linear.strata import StrataLikelihood, stratify
from tests.evaluators.linear.designs import counterbalanced, crossing, fit, nested, reduced, simulated
from tests.oracles import linear as oracle

RANDOM = ("id", "item", "district", "school", "room")
SLOPES = ["condition", "id", "item", "condition:id", "condition:item"]
MAXIMAL = ["a", "b", "a:b", *(s + unit for unit in ("id", "item") for s in ("", "a:", "b:", "a:b:"))]
_SQUARE, _CUBE = crossing(row=5, column=5), crossing(2, a=2, b=2, c=2)
_PERIODS = nested(crossing(order=2, id=4, period=2), "order", "id")
ORTHOGONAL = {
    "Graeco-Latin square": (
        _SQUARE | {name: (_SQUARE["row"] + k * _SQUARE["column"]) % 5 for name, k in (("a", 1), ("b", 2))},
        ["row", "column", "a", "b"],
    ),
    "aliased fraction": (_CUBE | {"d": sum(_CUBE.values()) % 2}, ["a", "b", "c", "d", "a:b", "c:d"]),
    "crossover": (_PERIODS | {"a": _PERIODS["order"] ^ _PERIODS["period"]}, ["order", "period", "a", "id"]),
    "two lists": (counterbalanced(2, 3, 2), SLOPES),
    "three lists": (counterbalanced(3, 2, 2), SLOPES),
    "four lists, crossed": (counterbalanced(4, 2, 2, np.bitwise_xor), MAXIMAL),
    "four lists, rotated": (counterbalanced(4, 2, 2), ["a", "b", "a:b", "id", "item"]),
    "slope between subjects": (_PERIODS, ["order", "id", "order:id"]),
    "indicators": (counterbalanced(2, 2, 2), ["list", "list!:condition", "id"]),
}


@pytest.mark.parametrize("name", ORTHOGONAL)
def test_strata_diagonalise_the_covariance(name):
    table, terms = ORTHOGONAL[name]
    table = simulated(table, 1)
    g, contrasts = np.random.default_rng(2).lognormal(size=len(terms)), linalg.helmert(len(table["y"]))
    y, blocks = contrasts @ table["y"], [contrasts @ oracle.columns(table, term, RANDOM) for term in terms]
    covariance = np.eye(len(y)) + sum(each * x @ x.T for each, x in zip(g, blocks, strict=True))
    expected = np.linalg.slogdet(covariance)[1], y @ np.linalg.solve(covariance, y) / (y @ y)
    found = StrataLikelihood(stratify(reduced(table, terms, RANDOM))).at(g[None])
    assert np.ravel(found) == pytest.approx(expected, rel=1e-10)


def test_designs_that_are_even_but_not_orthogonal_have_no_strata():
    incomplete_blocks = {"id": np.repeat(range(3), 2), "a": np.array([0, 1, 1, 2, 2, 0])}
    assert stratify(reduced(simulated(incomplete_blocks), ["a", "id"], RANDOM)) is None
    assert stratify(reduced(simulated(counterbalanced(4, 2, 2)), MAXIMAL, RANDOM)) is None


@pytest.mark.parametrize(("effect", "scale"), [(0, 0.5), (1, 0.05), (300, 0.5)])
def test_a_series_is_as_exact_as_a_table(effect, scale, monkeypatch):
    table = nested(crossing(2, a=2, school=2, id=2), "a", "school", "id")
    table, terms = simulated(table, 3, a=effect, id=1), ["a", "school", "id"]
    monkeypatch.setattr(elimination, "_SMALL", 2**40)
    tabulated = fit(table, terms, RANDOM, (scale, 1, 1))[0]
    monkeypatch.setattr(elimination, "_SMALL", 0)
    value, error, method = fit(table, terms, RANDOM, (scale, 1, 1))
    assert method == "balanced"
    assert abs(value - tabulated) < error < 1e-6


_LEVELS = ["a", "district", "school", "room", "id"]
# Each is `oracle.sampled_log_bf(table, terms, RANDOM, power=17)` (16 for the first) and its standard error.
MANY = {
    "five nested levels": (
        simulated(nested(crossing(2, **dict.fromkeys(_LEVELS[:3], 2), room=2, id=2), *_LEVELS), 4),
        _LEVELS,
        (-13.31277, 3.6e-03),
    ),
    "two lists": (simulated(counterbalanced(2, 2, 2), 5, condition=1), SLOPES, (-6.1485465, 4.4e-05)),
    "slopes that cross": (
        simulated(counterbalanced(4, 2, 1, np.bitwise_xor), 6, a=1),
        ["a", "b", "id", "item", "a:id", "b:id", "a:item", "b:item"],
        (-1.27037, 1.3e-03),
    ),
}


@pytest.mark.parametrize("name", MANY)
def test_many_terms_in_one_stratum_against_a_long_run(name):
    table, terms, (expected, standard_error) = MANY[name]
    value, error, method = fit(table, terms, RANDOM)
    assert method == "balanced"
    assert abs(value - expected) < 4 * standard_error
    assert error < 1e-6


def test_a_sum_in_two_halves_is_the_plain_sum():
    """Every slope of the subjects shares a stratum with every slope of the items."""
    table = simulated(counterbalanced(4, 2, 2, np.bitwise_xor), 7, a=1)
    strata = stratify(reduced(table, MAXIMAL[2:], RANDOM)).covered()
    axes, tau = [Axis.of(1, 4)] * 9, np.array([20.0, 30.0])
    logs, marginals = elimination.Elimination(strata, axes, [range(-2, 1)] * 9, tau).summed()

    index = np.indices([3] * 9).reshape(9, -1).T - 2
    log_det, unexplained = StrataLikelihood(strata).at(axes[0].g(index))
    plain = np.exp(axes[0].log_weight(index).sum(axis=1) - log_det / 2 - np.outer(tau, unexplained))
    assert logs == pytest.approx(np.log(plain.sum(axis=1)), abs=1e-10)
    chances = (plain / plain.sum(axis=1, keepdims=True)).mean(axis=0)
    assert np.array(marginals) == pytest.approx(np.array([np.bincount(i + 2, chances) for i in index.T]))
