import mpmath
import numpy as np
import pytest

from bayesdsl.numerics.stirling import deviance, gamma_excess, log1p_gap, log_rising

mp = mpmath.MPContext()
mp.dps = 60
SIZES = [1e-9, 0.3, 1, 7.5, 29.9, 30, 1e3, 1e8, 1e15]


@pytest.mark.parametrize("t", [-0.999, -0.1, -0.0999, -1e-9, 1e-14, 0.0999, 0.1, 50])
def test_log1p_gap(t):
    assert log1p_gap(np.array(t)) == pytest.approx(float(t - mp.log1p(t)), rel=1e-14, abs=0)


@pytest.mark.parametrize(("x", "mean"), [(1e15, 1e15 + 3e7), (3, 1e-200), (1, 1e9), (10, 14.9)])
def test_deviance(x, mean):
    expected = x * mp.log(mp.mpf(x) / mean) + mean - x
    assert deviance(np.array(float(x)), np.array(mean)) == pytest.approx(float(expected), rel=1e-14)


def test_deviance_of_zero_is_the_mean():
    assert deviance(np.zeros(2), np.array([0, 2.5])).tolist() == [0, 2.5]


@pytest.mark.parametrize("shift", [0, 0.5, 1])
def test_gamma_excess(shift):
    expected = [float(mp.loggamma(x + shift) - x * mp.log(x) + x) for x in map(mp.mpf, SIZES)]
    assert gamma_excess(np.array(SIZES), shift) == pytest.approx(expected, abs=5e-14, rel=0)


@pytest.mark.parametrize("steps", [0, 0.5, 3, 1e6])
def test_log_rising(steps):
    expected = [float(mp.loggamma(x + steps) - mp.loggamma(x)) for x in map(mp.mpf, SIZES)]
    assert log_rising(np.array(SIZES), steps) == pytest.approx(expected, abs=1e-13, rel=1e-14)
