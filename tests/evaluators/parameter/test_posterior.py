import numpy as np
import pytest
from scipy import stats

from bayesdsl.evaluators.parameter.binomial import Binomial
from bayesdsl.evaluators.parameter.normal_mean import NormalMean, StudentMean
from bayesdsl.evaluators.parameter.posterior import densities, quantiles
from tests.evaluators.parameter.building import INF, floats, one_sample, region

LEVELS = [0.0005, 0.025, 0.5, 0.975]


def test_beta_quantiles():
    successes, n = floats([0, 3, 10, 40, 5e7, 2]), floats([10, 10, 10, 55, 1e8, 1e8])
    exact = stats.beta(successes[:, None] + 0.5, (n - successes)[:, None] + 0.5)
    found = quantiles(Binomial(successes, n), region("beta", (0.5, 0.5), (0, 1)), LEVELS)
    assert np.abs((found - exact.ppf(LEVELS)) / exact.std()).max() < 1e-6


def test_quantiles_of_heavy_tails():
    df = floats([1, 2, 7.5, 1e6])
    found = quantiles(StudentMean(np.full(4, 5.0), np.full(4, 2.0), df), region("flat", ()), LEVELS)
    assert found == pytest.approx(stats.t(df[:, None], 5, 2).ppf(LEVELS), rel=1e-6)


def test_quantiles_against_a_boundary():
    estimate = floats([-30, -2, 0, 3, 5000])
    found = quantiles(NormalMean(estimate, np.ones(5)), region("flat", (), (0, INF)), LEVELS)
    exact = stats.truncnorm(-estimate[:, None], INF, estimate[:, None])
    assert found == pytest.approx(exact.ppf(LEVELS), abs=1e-7)


def test_quantiles_when_the_log_likelihood_is_huge():
    found = quantiles(one_sample(1e6, 1e12), region("cauchy", (0, 1)), LEVELS)[0]
    assert found == pytest.approx(stats.norm(1, 1.5**0.5 * 1e-6).ppf(LEVELS), abs=1e-9, rel=0)


def test_a_precise_estimate_under_a_prior_that_cannot_be_shifted():
    found = quantiles(NormalMean(floats(1e4), floats(1e-4)), region("gamma", (2, 1), (0, INF)), LEVELS)[0]
    assert found == pytest.approx(stats.norm(1e4 - 1e-8, 1e-4).ppf(LEVELS), abs=1e-9, rel=0)


def test_an_improper_posterior_has_no_quantiles():
    likelihood = Binomial(floats([0, 4]), floats([8, 8]))
    found = quantiles(likelihood, region("flat", (), (0, 1), link="logit"), [0.5])[:, 0]
    assert found == pytest.approx([np.nan, 0.5], nan_ok=True)


def test_beta_densities():
    curves = densities(Binomial(floats(7), floats(20)), region("beta", (0.5, 2), (0, 1)))
    assert curves["prior"] == pytest.approx(stats.beta(0.5, 2).pdf(curves["value"]))
    assert curves["posterior"] == pytest.approx(stats.beta(7.5, 15).pdf(curves["value"]))


def test_densities_far_from_zero_under_an_improper_prior():
    curves = densities(NormalMean(floats(1e4), floats(0.5)), region("flat", ()))
    assert np.isnan(curves["prior"]).all()
    assert curves["posterior"] == pytest.approx(stats.norm(1e4, 0.5).pdf(curves["value"]))


@pytest.mark.parametrize(
    ("t", "n", "intervals"),
    [(2, 20, [(-INF, INF)]), (-3, 50, [(0, INF)]), (1, 50, [(-INF, -0.1), (0.1, INF)]), (3, 1e6, [(-1, 1)])],
)
def test_the_grid_shows_the_whole_posterior(t, n, intervals):
    curves = densities(one_sample(t, n), region("cauchy", (0, 0.7), *intervals))
    value, cauchy = curves["value"], stats.cauchy(0, 0.7)
    assert np.trapezoid(curves["posterior"], value) == pytest.approx(1, abs=0.01)
    inside = np.any([(low <= value) & (value <= high) for low, high in intervals], axis=0)
    mass = sum(cauchy.cdf(high) - cauchy.cdf(low) for low, high in intervals)
    assert curves["prior"] == pytest.approx(inside * cauchy.pdf(value) / mass)
