import numpy as np
import pytest
from scipy import stats

from bayesdsl.evaluators.engine import Combinations
from tests.evaluators.linear.designs import RANDOM, crossing, engine, posterior, simulated, without
from tests.oracles.linear import DEFAULT, HALF_CAUCHY, Posterior

TABLE = without(simulated(crossing(a=2, b=3, id=4), a=1, b=1, id=1, x=0.7), 0, 7, 20)
CROSSED = without(simulated(crossing(a=2, id=4, item=3), 1, a=1, id=1, item=2), 5)
A, B, X = [0, 1], [0, 1, 2], TABLE["x"].mean()
DIFFERENCE = Combinations(np.zeros(1), {0: np.array([[1.0, -1]])})


def assert_close(found, functions, oracle, rows, share=3e-4):
    """To within this share of each interval's width."""
    expected = np.array([oracle.summary(row) for row in rows]).T
    assert (np.abs(np.array(found.estimates(functions, 0.95)) - expected) < share * np.ptp(expected, 0)).all()


@pytest.mark.parametrize("level", [0.5, 0.99])
def test_the_intercept_alone_has_students_interval(level):
    found, y = posterior(TABLE, []), TABLE["y"]
    expected = [y.mean(), *stats.t.interval(level, len(y) - 1, y.mean(), stats.sem(y))]
    assert np.ravel(found.estimates(Combinations(np.ones(1), {}), level)) == pytest.approx(expected, abs=1e-4)
    assert found.fitted(np.arange(len(y))) == pytest.approx(y.mean(), abs=1e-12)
    limits = np.sqrt(y.var() * len(y) / stats.chi2.isf([(1 - level) / 2, (1 + level) / 2], len(y) - 1))
    assert np.ravel(found.residual_sd(level))[1:] == pytest.approx(limits, rel=3e-3)


def test_regression():
    terms = ["x", "z", "x:z"]
    each = Combinations(np.eye(4)[0], {term: np.eye(4)[:, [term + 1]] for term in range(3)})
    assert_close(posterior(TABLE, terms), each, Posterior(TABLE, terms, step=0.4), np.eye(4))


def test_means_and_slopes_by_group():
    found, oracle = posterior(TABLE, ["b", "x", "b:x"]), Posterior(TABLE, ["b", "x", "b:x"])
    assert_close(found, Combinations(np.ones(3), {0: np.eye(3)}), oracle, [oracle.at(b=b, x=X) for b in B])
    slopes = [oracle.at(b=b, x=1.0) - oracle.at(b=b, x=0.0) for b in B]
    assert_close(found, Combinations(np.zeros(3), {1: np.ones((3, 1)), 2: np.eye(3)}), oracle, slopes)


def test_cell_means_under_indicator_coding():
    found, oracle = posterior(TABLE, ["a", "a!:b"]), Posterior(TABLE, ["a", "a!:b"])
    cells = Combinations(np.ones(6), {0: np.eye(2).repeat(3, axis=0), 1: np.eye(6)})
    assert_close(found, cells, oracle, [oracle.at(a=a, b=b) for a in A for b in B])


@pytest.mark.parametrize(
    ("table", "terms", "scales"),
    [
        (TABLE, ["a", "id"], HALF_CAUCHY),
        (TABLE, ["a", "id", "x:id"], DEFAULT),
        (CROSSED, ["a", "id", "item"], DEFAULT),
    ],
)
def test_random_terms(table, terms, scales):
    found, oracle = posterior(table, terms, scales), Posterior(table, terms, RANDOM, scales, step=1)
    assert_close(found, Combinations(np.ones(2), {0: np.eye(2)}), oracle, [oracle.at(a=a) for a in A], 6e-3)
    assert_close(found, DIFFERENCE, oracle, [oracle.at(a=0) - oracle.at(a=1)], 6e-3)
    assert found.fitted(np.array([9, 0, 14])) == pytest.approx(
        oracle.fitted()[[9, 0, 14]], abs=0.015 * table["y"].std()
    )


def test_estimates_follow_the_units():
    slope = Combinations(np.zeros(1), {1: np.ones((1, 1))})
    plain = posterior(TABLE, ["a", "x"]).estimates(slope, 0.95)
    other = posterior(TABLE | {"y": 1e50 * TABLE["y"], "x": TABLE["x"] / 1e200}, ["a", "x"]).estimates(
        slope, 0.95
    )
    assert np.array(other) == pytest.approx(1e250 * np.array(plain))


@pytest.mark.parametrize("scale", [0.02, 5])
def test_a_posterior_with_two_humps_or_a_long_tail(scale):
    table, scales = simulated(crossing(5, a=2), 2, a=3), (scale, 1, 1)
    oracle = Posterior(table, ["a"], scales=scales, step=0.3)
    assert_close(posterior(table, ["a"], scales), DIFFERENCE, oracle, [oracle.at(a=0) - oracle.at(a=1)], 1e-3)


@pytest.mark.parametrize("origin", [0, 0.7])
@pytest.mark.parametrize(
    ("table", "terms", "scales"),
    [
        (TABLE, ["a", "b", "a:b"], DEFAULT),
        (TABLE, ["a", "id"], HALF_CAUCHY),
        (TABLE, ["a", "id", "a:id"], DEFAULT),
    ],
)
def test_the_likelihood_of_a_contrast(table, terms, scales, origin):
    simple = "a:b" in terms  # then it is the effect of a at the first level of b
    contrast = Combinations(
        np.zeros(1), DIFFERENCE.terms | ({2: np.array([[1.0, 0, 0, -1, 0, 0]])} if simple else {})
    )
    oracle, deltas = (
        Posterior(table, terms, RANDOM, scales, step=1.3 if len(terms) > 2 else 0.8),
        np.array([0, -0.8, 1.5]),
    )
    expected = oracle.log_likelihood(oracle.at(a=0, b=0) - oracle.at(a=1, b=0), deltas, origin)
    found = posterior(table, terms, scales).contrasts(contrast, np.array([origin]))
    logs = found.log_likelihood(deltas[:, None]).ravel()
    assert logs - logs[0] == pytest.approx(expected - expected[0], abs=found.error()[0] + 8e-3)


def test_with_two_groups_a_contrast_is_the_t_test():
    found = posterior(TABLE, ["a"]).contrasts(DIFFERENCE, np.zeros(1))
    groups = [TABLE["y"][TABLE["a"] == a] for a in A]
    test, deltas = stats.ttest_ind(*groups), np.array([0, -1, 0.5, 3])
    expected = stats.nct.logpdf(
        test.statistic, test.df, deltas / np.sqrt(sum(1 / len(each) for each in groups))
    )
    logs = found.log_likelihood(deltas[:, None]).ravel()
    assert logs - logs[0] == pytest.approx(expected - expected[0], abs=1e-7)
    assert found.classical(np.zeros(1), 0)["p_value"] == pytest.approx(test.pvalue)


def test_effect_sizes_approach_those_of_the_population():
    table = simulated(crossing(5000, a=2, b=2))
    table["y"] += table["a"] + 2 * table["b"]
    found = posterior(table, ["a", "b"])
    sizes = (
        found.partial_eta_squared(0, 0.999),
        found.explained(0.999),
        found.estimates(DIFFERENCE, 0.999, True),
    )
    for (_, lower, upper), truth in zip(sizes, [0.25 / 1.25, 1.25 / 2.25, -1], strict=True):
        assert lower < truth < upper < lower + 0.12


def test_f_tests_are_of_type_three():
    y, terms = TABLE["y"], ["a", "b", "a:b", "x"]
    x = Posterior(TABLE, terms, step=30).x

    def squares(columns):
        return np.linalg.lstsq(x[:, columns], y)[1][0]

    owner, tests = np.array([-1, 0, 1, 1, 2, 2, 3]), engine(TABLE, terms).f_tests(np.ones(4, bool))
    expected = [
        (squares(owner != term) / squares(owner < 9) - 1) * 14 / sum(owner == term) for term in range(4)
    ]
    assert tests["F"] == pytest.approx(expected)
    assert tests["p_value"] == pytest.approx(stats.f.sf(expected, [1, 2, 2, 1], 14))


@pytest.mark.parametrize("seed", range(3))
def test_f_tests_of_complete_repeated_measures_are_paired_t_tests(seed):
    """Even where a slope's variance comes out below zero."""
    table = simulated(crossing(a=2, b=2, id=8), seed, a=1, id=1)
    tests = engine(table, ["a", "b", "a:b", "id", "a:id", "b:id"]).f_tests(np.ones(6, bool))
    differences = np.array([[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]]) @ table["y"].reshape(4, 8)
    assert tests["F"] == pytest.approx(stats.ttest_1samp(differences, 0, axis=1).statistic ** 2, rel=1e-3)
    assert tests["df2"] == pytest.approx(7, abs=0.02)
