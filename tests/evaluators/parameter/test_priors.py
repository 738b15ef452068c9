import numpy as np
import pytest
from scipy import stats

from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.priors import DISTRIBUTIONS, widened, width
from tests.evaluators.parameter.building import floats

CASES = [
    ("normal", (1, 2), stats.norm, lambda mean, sd: (mean, sd)),
    ("cauchy", (1, 2), stats.cauchy, lambda location, scale: (location, scale)),
    ("student_t", (3, 1, 2), stats.t, lambda df, location, scale: (df, location, scale)),
    ("logistic", (1, 2), stats.logistic, lambda location, scale: (location, scale)),
    ("beta", (0.3, 40), stats.beta, lambda a, b: (a, b)),
    ("beta_prime", (3, 3), stats.betaprime, lambda a, b: (a, b)),
    ("beta_prime", (3, 3, 7), stats.betaprime, lambda a, b, scale: (a, b, 0, scale)),
    ("inverse_gamma", (3, 0.15), stats.invgamma, lambda shape, scale: (shape, 0, scale)),
    ("gamma", (50, 4), stats.gamma, lambda shape, rate: (shape, 0, 1 / rate)),
    ("stretched_beta", (0.25,), stats.beta, lambda kappa: (1 / kappa, 1 / kappa, -1, 2)),
    ("uniform", (1, 4), stats.uniform, lambda low, high: (low, high - low)),
]


@pytest.mark.parametrize(("name", "arguments", "family", "convert"), CASES[:-1])
def test_densities(name, arguments, family, convert):
    exact, distribution = family(*convert(*arguments)), DISTRIBUTIONS[name]
    value, given = exact.ppf([1e-6, 0.3, 0.99]), list(map(floats, arguments))
    position = distribution.axis.position(value)
    on_axis = distribution.log_kernel(position, *given) + distribution.log_constant(*given)
    assert on_axis - distribution.axis.log_slope(position) == pytest.approx(exact.logpdf(value), abs=1e-10)


@pytest.mark.parametrize(("name", "arguments", "family", "convert"), CASES)
def test_support_and_widening(name, arguments, family, convert):
    prior = Prior(name, tuple(map(floats, arguments)))
    ends = np.concatenate(DISTRIBUTIONS[name].support(prior.arguments))
    assert tuple(ends) == family(*convert(*arguments)).support()

    wider = widened(prior, floats([1, 3]))
    assert width(wider)[1] == pytest.approx(width(prior)[1] * [1, 3])
    exact = family(*convert(*wider.arguments))
    spread = exact.ppf(0.95) - exact.ppf(0.05)
    assert spread[1] > spread[0]
    centre = exact.mean() if name in ("beta", "gamma") else exact.median()
    if name == "inverse_gamma":
        centre = wider.arguments[0] / wider.arguments[1]  # the mean of the inverse
    assert centre[1] == pytest.approx(centre[0])


def test_flat_has_no_width():
    assert width(Prior("flat")) is None
