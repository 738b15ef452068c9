import mpmath
import numpy as np
import pytest

from bayesdsl.numerics.orthant import log_mixture


@pytest.mark.parametrize(("location", "df"), [(0.3, 2), (-0.5, 9), (-3, 400), (-40, 10_000), (5, 30)])
def test_one_coordinate_is_a_tail_of_students_t(location, df):
    tail = mpmath.betainc(df / 2, 0.5, 0, 1 / (1 + mpmath.mpf(location) ** 2), regularized=True) / 2
    found, error = log_mixture(np.zeros(1), np.array([[location]]), np.ones((1, 1, 1)), df, 1e-5)
    assert abs(found - float(mpmath.log(tail if location < 0 else 1 - tail))) < error + 1e-10 < 1e-7


@pytest.mark.parametrize(("size", "tolerance"), [(2, 1e-7), (3, 1e-7), (7, 1e-3), (15, 1e-3)])
def test_correlations_of_a_half_give_one_over_the_size_plus_one(size, tolerance):
    covariance = np.array([np.eye(size) + 1] * 2)
    found, error = log_mixture(np.log([0.25, 0.75]), np.zeros((2, size)), covariance, 12, 1e-5)
    assert abs(found + np.log(size + 1)) < error + 1e-12 < tolerance


def test_a_mixture_of_many_terms_in_many_dimensions():
    # With correlations of 1/2, the chance is 1/7. With none, it is 1/64.
    covariance = np.eye(6) + np.arange(400)[:, None, None] % 2
    log_weight = np.log(np.tile([0.9, 0.1], 200) / 200)
    found, error = log_mixture(log_weight, np.zeros((400, 6)), covariance, 9.0, 4e-5)
    assert abs(found - np.log(0.9 / 64 + 0.1 / 7)) < error < 2e-3
