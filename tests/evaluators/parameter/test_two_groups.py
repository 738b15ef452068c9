"""Rates, variances, two proportions, Welch's test and Kendall's tau, against tests/oracles/two_groups.py."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from bayesdsl.evaluators.parameter.core import evaluate
from bayesdsl.evaluators.parameter.hypotheses import Point, Prior, Region
from bayesdsl.evaluators.parameter.kendall import Kendall
from bayesdsl.evaluators.parameter.poisson_rates import OneRate, TwoRates, rate_prior
from bayesdsl.evaluators.parameter.two_proportions import TwoProportions
from bayesdsl.evaluators.parameter.variances import TwoVariances, variances_prior
from bayesdsl.evaluators.parameter.welch import Welch
from tests.evaluators.parameter.building import region
from tests.oracles import two_groups as oracle

quick = settings(max_examples=15, deadline=None, derandomize=True)


def one_row(*values):
    return tuple(np.array([value], float) for value in values)


DEFAULTS = {
    OneRate: (1, rate_prior(np.ones(1))),
    TwoRates: (1, rate_prior(np.ones(1))),
    TwoVariances: (1, variances_prior(np.ones(1))),
    TwoProportions: (0, Prior("normal", one_row(0, 1))),
    Welch: (0, Prior("cauchy", one_row(0, 0.5**0.5))),
    Kendall: (0, Prior("stretched_beta", one_row(1))),
}


def log_bf(family, data, side=0):
    """Under the default prior. `data` is one row's statistics, or an array of rows."""
    null, prior = DEFAULTS[family]
    ends = one_row(null if side > 0 else family.axis.low, null if side < 0 else family.axis.high)
    likelihood = family(*np.atleast_2d(np.array(data, float)).T)
    found = evaluate(likelihood, [Point(*one_row(null)), Region((ends,), prior)])
    result = found.log_marginal[:, 1] - found.log_marginal[:, 0]
    assert (found.error < 1e-8 * np.maximum(1, np.abs(result))).all()
    return result.squeeze()


def log_ratio(likelihood, position):
    with np.errstate(all="ignore"):
        at_zero, there = likelihood.log_likelihood(np.array([[0.0], [position]]))[:, 0]
    return there - at_zero


def close(expected):
    return pytest.approx(expected, rel=2e-9, abs=2e-9)


@pytest.mark.parametrize(
    ("family", "slow", "data", "side"),
    [
        (OneRate, oracle.one_rate, (31, 19), 0),
        (OneRate, oracle.one_rate, (0, 40), 1),
        (OneRate, oracle.one_rate, (100_020_000, 1e8), -1),
        (TwoRates, oracle.two_rates, (31, 9500, 22, 14200), 0),
        (TwoRates, oracle.two_rates, (0, 1, 60, 2), 1),
        (TwoRates, oracle.two_rates, (50_010_000, 1, 1e8, 2), 0),
        (TwoVariances, oracle.variances, (8.3, 30, 5.1, 30), 0),
        (TwoVariances, oracle.variances, (1e3, 2, 1, 3), -1),
        (TwoVariances, oracle.variances, (1.0002, 1e8, 1, 1e8), 1),
        (Kendall, oracle.kendall, (0.31, 40), 0),
        (Kendall, oracle.kendall, (-0.6, 200), 1),
        (Kendall, oracle.kendall, (1, 1e8), 0),
        (TwoProportions, oracle.proportions, (31, 250, 18, 240), 0),
        (TwoProportions, oracle.proportions, (0, 1, 1, 1), -1),
        (TwoProportions, oracle.proportions, (0, 90, 70, 70), 1),
    ],
)
def test_bayes_factors_agree_with_the_oracles(family, slow, data, side):
    assert log_bf(family, data, side) == close(slow(*data, side))


@pytest.mark.parametrize(
    ("data", "side", "expected"),
    [  # oracle.welch, which takes seconds for each
        ((3.7, 6.6, 30, 8.3, 30), 0, 0.12894542341186976),
        ((6.8, 9.8, 12, 2.4, 40), -1, -1.9510344692940296),
        ((5, 1, 2, 0.3, 3), 1, 1.8881791977506548),
        ((5, 1, 2, 0.3, 3), 0, 1.2457448452830038),
    ],
)
def test_welch_agrees_with_the_oracle(data, side, expected):
    assert log_bf(Welch, data, side) == close(expected)


@pytest.mark.parametrize(
    ("data", "delta", "reach", "step"),
    [
        ((10, 1, 50, 1, 50), 0.3, 11, 0.04),  # two peaks of one height
        ((3e-4, 1, 1e8, 2, 5e7), 2e-4, 3e-3, 2e-5),
        ((2, 1, 1e4, 1e-3, 1e4), -3, 0.3, 0.002),
    ],
)
def test_welch_likelihood_in_hard_places(data, delta, reach, step):
    expected = oracle.welch_at(*data, delta, reach, step) - oracle.welch_at(*data, 0, reach, step)
    assert log_ratio(Welch(*one_row(*data)), delta) == close(expected)


@pytest.mark.parametrize(
    ("data", "logor"),
    [
        ((0, 1e8, 0, 1e8), 3),
        ((3e7, 1e8, 30_010_000, 1e8), -4e-4),
        ((5, 5, 0, 7), 40),
        ((0, 1, 0, 9), 30),
        ((90, 900, 1e6, 1e6), -2),
    ],
)
@pytest.mark.parametrize("normal", [False, True])
def test_proportions_likelihood_in_hard_places(data, logor, normal):
    expected = oracle.proportions_at(*data, logor, normal) - oracle.proportions_at(*data, 0, normal)
    intercept = Prior("normal" if normal else "logistic", one_row(0, 1))
    assert log_ratio(TwoProportions(*one_row(*data), intercept), logor) == close(float(expected))


def test_two_rates_with_equal_exposures_is_jeffreys_formula():
    assert log_bf(TwoRates, (3, 7, 9, 7)) == close(special.betaln(4, 10) + 12 * np.log(2))


sizes, counts = st.integers(2, 10**5), st.integers(0, 10**4)
scales = st.floats(-3, 3).map(np.exp)
two_groups = st.one_of(
    st.tuples(st.just(TwoRates), st.tuples(counts, scales, counts, scales)),
    st.tuples(st.just(TwoVariances), st.tuples(scales, sizes, scales, sizes)),
    st.tuples(
        st.just(TwoProportions),
        st.tuples(counts, sizes, counts, sizes).map(lambda t: (t[0], t[0] + t[1], t[2], t[2] + t[3])),
    ),
    st.tuples(st.just(Welch), st.tuples(st.floats(-5, 5), scales, sizes, scales, sizes)),
)


@settings(quick, max_examples=60)
@given(two_groups)
def test_swapping_groups_mirrors_and_the_sides_average(case):
    family, data = case
    swapped = (*(-value for value in data[:-4]), *data[-2:], *data[-4:-2])
    less, both, greater = (log_bf(family, data, side) for side in (-1, 0, 1))
    assert log_bf(family, swapped, -1) == close(greater)
    assert np.logaddexp(less, greater) - np.log(2) == close(both)


@pytest.mark.parametrize(
    ("family", "data", "has_unit"),
    [
        (TwoRates, (31, 95, 22, 142), (0, 1, 0, 1)),
        (TwoVariances, (8.3, 30, 5.1, 12), (1, 0, 1, 0)),
        (Welch, (6.8, 9.8, 12, 2.4, 40), (1, 1, 0, 1, 0)),
    ],
)
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_change_nothing(family, data, has_unit, unit):
    assert log_bf(family, data * np.where(has_unit, unit, 1), 1) == close(log_bf(family, data, 1))


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(
    ("family", "rows"),
    [
        (TwoProportions, [(0, 3, 2, 2), (310, 2500, 250, 2400), (3e6, 1e7, 2e6, 1e7)]),
        (Welch, [(0.2, 1, 2, 3, 2), (9, 1, 300, 1, 300), (-0.01, 1, 1e6, 2, 40)]),
    ],
)
def test_a_batch_equals_its_rows(family, rows, side):
    assert log_bf(family, rows, side) == close(np.array([log_bf(family, row, side) for row in rows]))


@pytest.mark.parametrize(
    ("likelihood", "null", "side", "expected"),
    [  # R's poisson.test, var.test, prop.test(correct = FALSE) and cor.test(exact = FALSE)
        (OneRate(*one_row(31, 9500)), 0.002, 1, 0.00698185085684113),
        (OneRate(*one_row(3, 7)), 0.81, 0, 0.395139775957324),
        (OneRate(*one_row(46, 27)), 0.7, 0, 1.03486606217375e-07),
        (OneRate(*one_row(0, 49)), 0.67, 0, 8.94963458598153e-15),
        (TwoRates(*one_row(31, 9500, 22, 14200)), 1, 0, 0.00747630072159855),
        (TwoVariances(*one_row(7.5**0.5, 5, (35 / 48) ** 0.5, 4)), 1, 0, 0.0849729991679411),
        (TwoProportions(*one_row(312, 2500, 251, 2480)), 0, 0, 0.00857340992588271),
        (Kendall(*one_row(4 / 7, 8)), 0, 0, 0.0477612426751037),
        (
            Welch(*one_row(6.8, 9.8, 12, 2.4, 40)),
            0,
            0,
            stats.ttest_ind_from_stats(6.8, 9.8, 12, 0, 2.4, 40, False)[1],
        ),
    ],
)
def test_classical_p_values(likelihood, null, side, expected):
    assert likelihood.classical(*one_row(null), side)["p_value"] == pytest.approx([expected], rel=1e-10)


def test_welchs_p_value_is_about_the_null_value_of_delta():
    rng = np.random.default_rng(0)
    first, second = rng.normal(2.5**0.5, 1, (4000, 60)), rng.normal(0, 2, (4000, 90))  # delta = 1
    difference, size = first.mean(axis=1) - second.mean(axis=1), np.ones(4000)
    tests = Welch(difference, first.std(axis=1, ddof=1), 60 * size, second.std(axis=1, ddof=1), 90 * size)
    assert (tests.classical(size, 0)["p_value"] < 0.05).mean() == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("sample", [(-6809.945, 1, 22, 80.19108, 4), (6.352402, 1, 8, 0.00436111, 4)])
def test_welchs_sides_average_to_the_whole_when_a_small_group_hides_a_second_peak(sample):
    halves = (-np.inf, 0), (0, np.inf), (-np.inf, np.inf)
    regions = [region("cauchy", (0, 0.01), half) for half in halves]
    below, above, whole = evaluate(Welch(*one_row(*sample)), regions).log_marginal[0]
    assert np.logaddexp(below, above) - np.log(2) == pytest.approx(whole, abs=1e-9, rel=0)


@pytest.mark.parametrize(("count", "mean"), [(3, 1e-3), (5, 40.0), (10_016_000, 1e7), (1_000_160_000, 1e9)])
def test_the_upper_tail_of_a_large_count(count, mean):
    with mp.workdps(40):
        first = float(mp.exp(count * mp.log(mean) - mean - mp.loggamma(count + 1)))
    total = first * (1 + np.cumprod(mean / (count + np.arange(1, 300_000))).sum())
    found = OneRate(np.array([float(count)]), np.array([mean])).classical(np.ones(1), 1)["p_value"]
    assert found == pytest.approx([total], rel=1e-9)
