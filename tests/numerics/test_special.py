"""Special functions against mpmath, into their far ranges."""

import mpmath
import numpy as np
import pytest

from bayesdsl.evaluators.parameter.correlation import Correlation
from bayesdsl.numerics import chebyshev
from bayesdsl.numerics.chi import reduced_log_mgf
from bayesdsl.numerics.special import log_beta_kernel, log_cosh, log_normal_area
from bayesdsl.numerics.stirling import log_beta_peak, log_stretched_peak

mp = mpmath.MPContext()
mp.dps = 50


def close(expected):
    return pytest.approx([float(value) for value in expected], rel=1e-11, abs=1e-11)


@pytest.mark.parametrize("k", [2, 2.37, 3, 6, 19, 150])
def test_the_chi_generating_function(k):
    """It is a parabolic cylinder function."""
    z = [-1e4, -40, -3, -1e-3, 0, 0.7, 2.5, 9, 60, 1e4]
    exact = [mp.log(mp.pcfd(-k, -x) / mp.pcfd(-k, 0)) - mp.mpf(x) * abs(x) / 4 for x in z]
    assert reduced_log_mgf(np.full(len(z), k), np.array(z)) == close(exact)


@pytest.mark.parametrize("n", [2, 3, 4, 11, 29, 30, 31, 200])
@pytest.mark.parametrize("r", [0.4, -0.999999])
def test_the_likelihood_of_a_correlation(n, r):
    def exact(u):
        rho = mp.tanh(u)
        series = mp.hyp2f1(0.5, 0.5, n - 0.5, (1 + r * rho) / 2)
        return mp.log((1 - rho**2) ** ((n - 1) / 2) * (1 - r * rho) ** (1.5 - n) * series)

    positions = [0, -12, -1, 0.3, 12]
    logs = Correlation(np.array([r]), np.array([float(n)])).log_likelihood(np.array(positions)[:, None])[:, 0]
    assert logs - logs[0] == close(exact(u) - exact(0) for u in positions)


@pytest.mark.parametrize(("a", "b"), [(0.01, 0.02), (1, 1), (3, 1e8), (1e8, 0.5), (4e7, 6e7)])
def test_the_beta_density_of_a_logit(a, b):
    logit = np.log(a / b) + np.array([-3000, -2, 0, 1e-4, 1, 3000])
    a, b, shapes = mp.mpf(a), mp.mpf(b), np.array([[a], [b]], dtype=float)
    exact = [a * x - (a + b) * mp.log1p(mp.exp(x)) - mp.log(mp.beta(a, b)) for x in logit]
    assert log_beta_kernel(*shapes, logit) + log_beta_peak(*shapes) == close(exact)


def test_the_stretched_beta_constant():
    a = np.array([1e-3, 0.5, 29.9, 30.1, 1e12])
    assert log_stretched_peak(a) == close(-mp.log(mp.beta(x, 0.5)) for x in a)


def test_normal_areas():
    ends = [(-1, 2), (0, np.inf), (-np.inf, 3), (11.9, 12.1), (12, np.inf), (-1e6 - 1, -1e6), (-5, -4.99)]

    def exact(low, high):
        low, high = (mp.mpf(low), mp.mpf(high)) if high < -low else (-mp.mpf(high), -mp.mpf(low))
        return mp.log((mp.ncdf(high) - mp.ncdf(low)) / mp.npdf(min(high, 0)))

    with np.errstate(invalid="ignore"):
        assert log_normal_area(*np.array(ends).T) == close(exact(*pair) for pair in ends)


def test_log_cosh():
    x = np.array([1e-9, -0.5, 39, 41, -1e5])
    assert log_cosh(x) == pytest.approx([float(mp.log(mp.cosh(v))) for v in x], rel=1e-14, abs=0)


@pytest.mark.parametrize("count", [5, 500])
def test_chebyshev_interpolation(count):
    rates, x = np.array([1.0, -2.0]), np.linspace(-1, 1, count)[:, None] * np.ones(2)
    series = chebyshev.transform(33) @ np.exp(chebyshev.points(33)[:, None] * rates)
    short = chebyshev.trimmed(series, 1e-14)
    assert len(short) < 20
    assert chebyshev.evaluate(short, x) == pytest.approx(np.exp(rates * x), abs=1e-12)
    assert (chebyshev.basis(x, 33) * series[:, None]).sum(axis=0) == pytest.approx(
        np.exp(rates * x), abs=1e-12
    )
