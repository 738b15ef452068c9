import numpy as np
import pytest
from scipy import stats

from bayesdsl.evaluators.linear import grid
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.posterior import posterior
from tests.evaluators.linear.designs import crossing, one_row, reduced, simulated, without
from tests.oracles.linear import Posterior

RANDOM = ("id", "item")
TABLE = without(simulated(crossing(a=2, b=3, id=4), a=1, b=1, id=1, x=0.7), 0, 7, 20)
CROSSED = without(simulated(crossing(a=2, id=4, item=3), 1, a=1, id=1, item=2), 5)
A, B, X = [0, 1], [0, 1, 2], TABLE["x"].mean()


def fitted(table, terms):
    return posterior(reduced(table, terms, RANDOM), np.ones(len(terms), bool), one_row())


def assert_close(estimates, oracle, rows, share=1e-4):
    """To within this share of each interval's width."""
    expected = np.array([oracle.summary(row) for row in rows]).T
    assert (np.abs(np.array(estimates) - expected) < share * (expected[2] - expected[1])).all()


def test_the_intercept_alone_has_students_interval():
    found, y = fitted(TABLE, []), TABLE["y"]
    expected = [y.mean(), *stats.t.interval(0.95, len(y) - 1, y.mean(), stats.sem(y))]
    assert np.ravel(found.intercept()) == pytest.approx(expected, abs=1e-5)
    assert found.fitted(np.arange(len(y))) == pytest.approx(y.mean(), abs=1e-12)


def test_regression():
    found, oracle = fitted(TABLE, ["x", "z", "x:z"]), Posterior(TABLE, ["x", "z", "x:z"], step=0.4)
    assert_close(found.intercept(), oracle, [oracle.at(x=0.0, z=0.0)])
    for term in range(3):
        assert_close(found.effects(term), oracle, [np.eye(4)[term + 1]])
    assert_close(found.means([]), oracle, [oracle.at(x=X, z=TABLE["z"].mean())])


def test_slopes_by_group():
    found, oracle = fitted(TABLE, ["b", "x", "b:x"]), Posterior(TABLE, ["b", "x", "b:x"])
    at = oracle.at
    assert_close(found.intercept(), oracle, [at(b=B, x=0.0)])
    assert_close(found.means(["b"]), oracle, [at(b=b, x=X) for b in B])
    assert_close(found.effects(0), oracle, [at(b=b, x=X) - at(b=B, x=X) for b in B])
    slope = at(b=B, x=1.0) - at(b=B, x=0.0)
    assert_close(found.effects(1), oracle, [slope])
    assert_close(found.effects(2), oracle, [at(b=b, x=1.0) - at(b=b, x=0.0) - slope for b in B])


@pytest.mark.parametrize("terms", [["a", "a!:b"], ["a!:b!"], ["a", "b"]])
def test_cell_and_marginal_means(terms):
    found, oracle = fitted(TABLE, terms), Posterior(TABLE, terms)
    assert_close(found.means(["b", "a"]), oracle, [oracle.at(a=a, b=b) for b in B for a in A])
    assert_close(found.means(["a"]), oracle, [oracle.at(a=a, b=B) for a in A])


@pytest.mark.parametrize("dimensions", [3, 0], ids=["grid", "sampled"])
@pytest.mark.parametrize(
    ("table", "terms"),
    [(TABLE, ["a", "id", "a:id"]), (TABLE, ["a", "id", "x:id"]), (CROSSED, ["a", "id", "item"])],
)
def test_random_terms(table, terms, dimensions, monkeypatch):
    monkeypatch.setattr(grid, "DIMENSIONS", dimensions)
    found, oracle = fitted(table, terms), Posterior(table, terms, RANDOM, step=0.9)
    assert_close(found.means(["a"]), oracle, [oracle.at(a=a) for a in A], 5e-3)
    assert_close(found.effects(0), oracle, [oracle.at(a=a) - oracle.at(a=A) for a in A], 5e-3)
    y, rows = table["y"], np.array([9, 0, 14])
    assert found.fitted(rows) == pytest.approx(oracle.fitted()[rows], abs=2e-3 * y.std())
    unexplained = np.mean((y - found.fitted(np.arange(len(y)))) ** 2)
    assert unexplained == pytest.approx(np.mean((y - oracle.fitted()) ** 2), abs=1e-3 * y.var())


def test_estimates_follow_the_units():
    terms = ["a", "x"]
    plain, other = (
        fitted(TABLE, terms),
        fitted(TABLE | {"y": 1e100 * TABLE["y"], "x": TABLE["x"] / 1e50}, terms),
    )
    assert np.array(other.effects(1)) == pytest.approx(1e150 * np.array(plain.effects(1)))
    assert np.array(other.means(["a"])) == pytest.approx(1e100 * np.array(plain.means(["a"])))


def test_one_model_and_one_row_of_a_sweep():
    scales = Scales(np.array([0.5, 0.1]), np.ones(2), np.ones(2))
    found = posterior(reduced(TABLE, ["a", "b", "id"], RANDOM), np.array([False, True, False]), scales, 1)
    oracle = Posterior(TABLE, ["b"], scales=(0.1, 1, 1), step=0.4)
    assert_close(found.effects(1), oracle, [oracle.at(b=b) - oracle.at(b=B) for b in B])


@pytest.mark.parametrize("scale", [0.02, 5])
def test_few_nodes_serve_a_posterior_with_two_humps_or_a_long_tail(scale):
    table, scales = simulated(crossing(5, a=2), 2, a=3), (scale, 1, 1)
    found = posterior(reduced(table, ["a"]), np.ones(1, bool), one_row(scales))
    oracle = Posterior(table, ["a"], scales=scales, step=0.3)
    assert_close(found.effects(0), oracle, [oracle.at(a=a) - oracle.at(a=A) for a in A], 1e-3)
