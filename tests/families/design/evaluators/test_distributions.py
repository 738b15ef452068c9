import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bayesdsl.families.design.evaluators.distributions import binomial_cdf, correlation_cdf, noncentral_t_cdf


def call(function, *numbers):
    with np.errstate(all="ignore"):
        return function(*(np.array([float(number)]) for number in numbers))[0]


def slow_noncentral_t(t, df, shift):
    """E Phi(t S - shift), over the chi distribution of S."""
    df, spread = mp.mpf(df), 1 / mp.sqrt(2 * df)
    constant = mp.log(2) + df / 2 * mp.log(df / 2) - mp.loggamma(df / 2)
    knots = [1 + k * spread for k in (-14, -4, 0, 4, 14)] + [(shift + k) / mp.mpf(t) for k in (-9, 0, 9)]
    return mp.quad(
        lambda s: mp.exp(constant + (df - 1) * mp.log(s) - df * s * s / 2) * mp.ncdf(t * s - shift),
        sorted({0, *(knot for knot in knots if 0 < knot <= 1 + 14 * spread)}),
    )


@pytest.mark.parametrize(
    "t, df, shift",
    [
        (2.5, 198, 3.5),
        (-3, 1, 0.7),
        (-2.9, 40, 5.5),  # a far tail
        (-2.3, 5000, 6.5),
        (4e4, 1, 900),
        (-1500, 2, -1000),
        (3163, 1e9, 3162.3),
        (3.1, 1e9, 3),
        (120, 30, 99),
        (3, 10, 40),
    ],
)
def test_noncentral_t_in_its_far_ranges(t, df, shift):
    with mp.workdps(25):
        expected = float(slow_noncentral_t(t, df, shift))
    assert call(noncentral_t_cdf, t, df, shift) == pytest.approx(expected, abs=1e-10)


@given(st.floats(-1e4, 1e4), st.integers(1, 10**9), st.floats(-30, 30))
def test_noncentral_t_tails_add_up_to_one(t, df, gap):
    both = call(noncentral_t_cdf, t, df, t + gap) + call(noncentral_t_cdf, -t, df, -t - gap)
    assert both == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("r, n, rho", [(0.2, 3, 0.6), (-0.9, 4, 0.3), (0.35, 50, 0.3), (0.97, 12, 0.99)])
def test_correlation_matches_hotellings_density(r, n, rho):
    def density(angle):
        x = mp.sin(angle)
        constant = (n - 2) * mp.gamma(n - 1) / mp.gamma(n - 0.5) / mp.sqrt(2 * mp.pi)
        kernel = (1 - rho**2) ** ((n - 1) / 2) * mp.cos(angle) ** (n - 3) * (1 - rho * x) ** (1.5 - n)
        return constant * kernel * mp.hyp2f1(0.5, 0.5, n - 0.5, (1 + rho * x) / 2)

    expected = float(mp.quad(density, mp.linspace(-mp.pi / 2, mp.asin(r), 4)))
    assert call(correlation_cdf, np.arctanh(r), n, rho) == pytest.approx(expected, abs=1e-10)


@given(st.floats(-9, 9), st.integers(3, 10**9))
def test_correlation_under_independence_is_students_t(t, n):
    z = np.arcsinh(t / np.sqrt(n - 2))
    middle = stats.beta.cdf(t * t / (n - 2 + t * t), 0.5, n / 2 - 1)  # SciPy's t.cdf loses digits near 0
    assert call(correlation_cdf, z, n, 0) == pytest.approx((1 + np.sign(t) * middle) / 2, abs=1e-10)


def test_binomial_in_and_beyond_its_range():
    k = np.arange(-2.0, 13)
    assert binomial_cdf(k, np.full(15, 10.0), np.full(15, 0.3)) == pytest.approx(stats.binom.cdf(k, 10, 0.3))
