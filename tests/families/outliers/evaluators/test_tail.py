import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bayesdsl.families.outliers.evaluators.tail import (
    TOLERANCE,
    ErrorPosterior,
    log_odds,
    prior_log_odds,
    threshold,
)
from tests.oracles.outliers import log_odds_by_line, log_odds_by_series


def odds(p, nu, h, d, k):
    nu, h, d, k = np.broadcast_arrays(
        *(np.atleast_1d(np.asarray(value, dtype=float)) for value in (nu, h, d, k))
    )
    return log_odds(ErrorPosterior(np.full(len(k), p), nu, h, d), k)


def close_to(expected):
    return pytest.approx(expected, rel=TOLERANCE, abs=TOLERANCE)


@settings(max_examples=120)
@given(
    p=st.sampled_from([1, 2, 3, 20, 100]),
    spare=st.sampled_from([0, 1, 5, 30, 200]),
    log_h=st.floats(-2.7, 2),
    log_d=st.floats(-1, 1) | st.floats(-10, 14),
)
def test_both_tails_agree_with_the_negative_binomial_series(p, spare, log_h, log_d):
    arguments = p, p + spare, 10**log_h, 10**log_d / (p + spare), 1
    assert odds(*arguments)[0] == close_to(log_odds_by_series(*arguments))


@pytest.mark.parametrize("p", [1, 10])
@pytest.mark.parametrize("squared_distance", [0.01, 10, 49.8, 50, 50.1, 1e3, 1e12])
def test_a_million_rows_agree_with_inversion_along_a_line(p, squared_distance):
    arguments = p, 1e6, 1e-6, squared_distance / 1e6, 50
    assert odds(*arguments)[0] == close_to(log_odds_by_line(*arguments))


def test_a_row_at_the_centre_has_a_central_chi_square():
    assert odds(4, 27, 1 / 28, 0, 17)[0] == close_to(stats.chi2.logsf(28 * 17, 4))


@pytest.mark.parametrize("rows", [30, 1e6])
def test_interpolation_changes_nothing(rows):
    rng = np.random.default_rng(0)
    distance = (
        np.concatenate([[0, 1e12], 10 ** rng.uniform(-12, 4, 6_000), rng.normal(30, 0.1, 2_000)]) / rows
    )
    direct = np.concatenate([odds(3, rows - 1, 1 / rows, part, 30) for part in np.array_split(distance, 8)])
    assert odds(3, rows - 1, 1 / rows, distance, 30) == close_to(direct)


@pytest.mark.parametrize(("p", "rows", "p_none"), [(4, 28, 0.95), (1, 10**7, 0.999), (20, 3, 1e-30)])
def test_the_threshold_gives_the_prior_chance_of_no_outlier(p, rows, p_none):
    k = threshold(p, np.array([rows]), np.array([p_none]))
    assert rows * stats.chi2.logcdf(k, p) == pytest.approx(np.log(p_none), rel=1e-7)
    assert prior_log_odds(p, k) == close_to(stats.chi2.logsf(k, p) - stats.chi2.logcdf(k, p))


def test_prior_odds_do_not_underflow():
    assert prior_log_odds(2, np.array([1e6]))[0] == close_to(-5e5)
