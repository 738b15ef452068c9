"""The classical tests that stand beside the Bayes factors."""

import numpy as np
import pytest
from scipy import stats

from bayesdsl.evaluators.parameter.binomial import Binomial
from bayesdsl.evaluators.parameter.correlation import Correlation
from bayesdsl.evaluators.parameter.normal_mean import NormalMean, StudentMean
from bayesdsl.families.meta.evaluators.common_effect import CommonEffect
from tests.evaluators.parameter.building import floats, one_sample
from tests.oracles.one_parameter import mp


def p_values(likelihood, null):
    return [likelihood.classical(floats(null), side)["p_value"][0] for side in (-1, 0, 1)]


@pytest.mark.parametrize(
    ("successes", "n", "p", "from_r"),
    [
        (7, 20, 0.5, [0.131587982177734, 0.263175964355469, 0.942340850830078]),
        (0, 10, 0.3, [0.0282475249, 0.0388396033, 1]),
        (10, 10, 0.3, [1, 5.9049e-06, 5.9049e-06]),
        (3, 17, 0.6, [0.0004514010628096, 0.00062066765725696, 0.999942876934963]),
        (682, 925, 0.75, [0.196009267053883, 0.382491559574852, 0.824089122352423]),
        (5, 10, 0.5, [0.623046875, 1, 0.623046875]),
        (2, 1000, 0.01, [0.00267943199379154, 0.005967791781519, 0.999520755546421]),
        (5003000, 1e7, 0.5, [0.971131064444114, 0.0578212853158376, 0.0289106426579188]),
        (1, 3, 0.4, [0.648, 1, 0.784]),
    ],
)
def test_the_binomial_test_is_that_of_r(successes, n, p, from_r):
    assert p_values(Binomial(floats(successes), floats(n)), p) == pytest.approx(from_r, rel=1e-9)


def test_the_binomial_test_of_a_certainty():
    likelihood = Binomial(floats([0, 2, 5, 2]), floats([5, 5, 5, 5]))
    assert list(likelihood.classical(floats([0, 0, 1, 1]), 0)["p_value"]) == [1, 0, 1, 0]


@pytest.mark.parametrize(("t", "df"), [(2, 9), (1e4, 1), (30, 1e4), (1e50, 3), (1e-9, 2.5)])
def test_student_tails(t, df):
    with mp.workdps(40):
        tail = float(mp.betainc(df / 2, 0.5, 0, df / (df + mp.mpf(t) ** 2), regularized=True) / 2)
    likelihood = StudentMean(floats(2 * t), floats(2), floats(df))
    assert p_values(likelihood, 0) == pytest.approx([1 - tail, 2 * tail, tail], rel=1e-10, abs=0)


@pytest.mark.parametrize("z", [0.3, 5, 37])
def test_normal_tails(z):
    tail = float(mp.ncdf(-z))
    likelihood = NormalMean(floats(1 - z / 4), floats(0.25))
    assert p_values(likelihood, 1) == pytest.approx([tail, 2 * tail, 1 - tail], rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("t", "n", "null"), [(2, 10, 0.3), (-1, 49, 1), (0, 5, -0.5), (5003, 1e8, 0.5), (900, 2, 4)]
)
def test_a_t_test_of_an_effect_other_than_zero(t, n, null):
    exact = stats.nct(n - 1, null * np.sqrt(n))
    below, above = exact.cdf(t), exact.sf(t)
    expected = [below, 2 * min(below, above), above]
    assert p_values(one_sample(t, n), null) == pytest.approx(expected, rel=1e-7, abs=0)


def test_correlation_tests():
    """R's cor.test of attitude$rating and attitude$learning; Fisher's z against another null."""
    likelihood = Correlation(floats(0.623678164500211), floats(30))
    columns = likelihood.classical(floats(0), 0)
    assert [columns["t"][0], columns["p_value"][0]] == pytest.approx([4.221918745548, 0.000231147448980643])
    z = (np.arctanh(0.623678164500211) - np.arctanh(0.3)) * np.sqrt(27)
    assert p_values(likelihood, 0.3)[2] == pytest.approx(stats.norm.sf(z))


def test_equal_studies_pool_to_their_effect():
    studies = CommonEffect(floats([[2] * 4]), floats([[25] * 4]), floats([[24] * 4]))
    assert studies.estimate == pytest.approx([0.4])
    assert studies.classical(floats(0), 0)["z"] == pytest.approx([4 / np.sqrt(1 + 4 / 48)])
