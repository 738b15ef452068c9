"""Exact probabilities at a fixed size, against closed forms, enumeration and brute-force simulation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayesdsl
from tests.oracles import design as brute

STUDIES = 4000
TESTS = {  # the parameter, its null value, an effect, the sizes and what else is known
    "z": ("mu", 0, 0.35, (40,), "; sigma = 1"),
    "t": ("delta", 0, 0.5, (25,), ""),
    "two_t": ("delta", 0, 0.4, (70, 45), ""),
    "r": ("rho", 0, 0.3, (60,), ""),
    "p": ("p", 0.4, 0.55, (80,), ""),
    "two_p": ("logor", 0, 0.7, (45, 30), ""),
}
HYPOTHESES = [
    "H0: {x} = {c} vs H1: {x} != {c}",
    "H0: {x} = {c} vs H1: {x} > {c}",
    "H0: {c} - 0.1 < {x} < {c} + 0.1 vs H1: otherwise",
    "H0: {x} = {c} vs up: {x} > {c} vs down: {x} < {c}",
    "H0: {x} = {c} vs H1: {x} ~ normal({c} + 0.3, 0.05)",
]


def design(hypotheses, sizes, arguments):
    named = f"n = {sizes[0]}" if len(sizes) == 1 else f"n1 = {sizes[0]}; n2 = {sizes[1]}"
    return bayesdsl.run(f"{hypotheses}; {named}; design({arguments})").analyses[0]


def under_null(analysis):
    return np.array([analysis.statistics[f"null_probability_{name}"][0] for name in analysis.probability])


def assert_simulation_agrees(exact, simulated):
    assert (np.abs(exact - simulated) < 4 * np.sqrt((exact * (1 - exact) + 1 / STUDIES) / STUDIES)).all()


@pytest.mark.parametrize("form", HYPOTHESES)
@pytest.mark.parametrize("test", ["z", "t", "two_t", "r"])
def test_agrees_with_brute_force(test, form):
    x, null, effect, sizes, known = TESTS[test]
    hypotheses, random = form.format(x=x, c=null) + known, np.random.default_rng(1)
    found = design(hypotheses, sizes, f"effect = {effect}, threshold = 3")
    for exact, true in ((found.probability.matrix[0], effect), (under_null(found), null)):
        shares, _ = brute.simulated(hypotheses, test, np.full(STUDIES, float(true)), [sizes], 3, random)
        assert_simulation_agrees(exact, shares)


@pytest.mark.parametrize("test", TESTS)
def test_an_uncertain_effect_agrees_with_brute_force(test):
    x, null, effect, sizes, known = TESTS[test]
    hypotheses, random = HYPOTHESES[0].format(x=x, c=null) + known, np.random.default_rng(2)
    found = design(hypotheses, sizes, f"normal({effect}, 0.4), 3" + ", p2 = 0.3" * (test == "two_p"))
    low, high = {"p": (0, 1), "r": (-1, 1)}.get(test, (-np.inf, np.inf))
    effects = stats.truncnorm((low - effect) / 0.4, (high - effect) / 0.4, effect, 0.4).rvs(STUDIES, random)
    shares, _ = brute.simulated(hypotheses, test, effects, [sizes], 3, random, p2=0.3)
    assert_simulation_agrees(found.probability.matrix[0], shares)


def binomial(n, p):
    return stats.binom.pmf(np.arange(n + 1), n, p)


@settings(max_examples=40)
@given(st.sampled_from(HYPOTHESES), st.integers(1, 900), st.floats(0.01, 0.99), st.sampled_from([1.1, 3, 10]))
def test_one_proportion_agrees_with_enumeration(form, n, p, threshold):
    hypotheses = form.format(x="p", c=0.4)
    found = design(hypotheses, (n,), f"{p}, {threshold}").probability.matrix[0]
    assert found == pytest.approx(brute.enumerated(hypotheses, [binomial(n, p)], threshold), abs=1e-11)


@pytest.mark.parametrize("form", HYPOTHESES)
def test_two_proportions_agree_with_enumeration(form):
    hypotheses = form.format(x="logor", c=0)
    found = design(hypotheses, (60, 45), "p1 = 0.35, p2 = 0.15, threshold = 2")
    for exact, p1 in ((found.probability.matrix[0], 0.35), (under_null(found), 0.15)):
        expected = brute.enumerated(hypotheses, [binomial(60, p1), binomial(45, 0.15)], 2)
        assert exact == pytest.approx(expected, abs=1e-8)


def test_a_beta_effect_gives_beta_binomial_counts():
    hypotheses = "H0: p = 0.5 vs H1: p != 0.5"
    expected = brute.enumerated(hypotheses, [stats.betabinom.pmf(np.arange(201), 200, 0.4, 0.7)], 5)
    assert design(hypotheses, (200,), "beta(0.4, 0.7), 5").probability.matrix[0] == pytest.approx(
        expected, abs=1e-9
    )


def test_a_bayes_factor_of_exactly_the_threshold_is_compelling():
    """Two successes in two trials give 0.75^2 / 0.25^2 = 9."""
    found = design("H0: p = 0.25 vs H1: p = 0.75", (2,), "0.75, 9")
    assert found.probability.matrix[0] == pytest.approx([0.25**2, 0.75**2, 2 * 0.25 * 0.75])


@given(st.integers(1, 10**8), st.floats(-6, 6), st.floats(0, 3), st.floats(1.01, 1e3))
def test_z_test_in_closed_form(n, shift, spread, threshold):
    """ln BF10 = (z^2 n / (n + 1) - ln(n + 1)) / 2, and z is normal under a normal effect too."""
    se = 3 / n**0.5
    effect = f"normal({5 + shift * se}, {spread * se})" if spread > 0.01 else 5 + shift * se
    z = stats.norm(shift, np.hypot(1, spread) if spread > 0.01 else 1)
    inner, outer = (
        np.sqrt(max(np.log(n + 1) + 2 * sign * np.log(threshold), 0) * (n + 1) / n) for sign in (-1, 1)
    )
    found = design("H0: mu = 5 vs H1: mu != 5; sigma2 = 9", (n,), f"{effect}, {threshold}").probability
    assert found["H0"][0] == pytest.approx(z.cdf(inner) - z.cdf(-inner), abs=1e-7)
    assert found["H1"][0] == pytest.approx(z.cdf(-outer) + z.sf(outer), abs=1e-7)


@pytest.mark.parametrize("margin", [1e-2, 1e-5])
def test_a_peak_that_barely_reaches_the_threshold_is_found(margin):
    """Against normal(0.7, 1), ln BF01 is a parabola in the mean, with its top between the places scanned."""
    n, m = 30, 0.7
    top, centre = np.log(n + 1) / 2 + m**2 / 2, -m / n
    half = np.sqrt(2 * margin * (n + 1)) / n
    found = design(f"H0: mu = 0 vs H1: mu ~ normal({m}, 1); sigma = 1", (n,), f"0, {np.exp(top - margin)}")
    expected = np.diff(stats.norm.cdf([centre - half, centre + half], 0, n**-0.5))[0]
    assert found.probability["H0"][0] == pytest.approx(expected, rel=1e-4)
    assert abs(found.probability["H0"][0] - expected) < 3 * found.error[0]


@pytest.mark.parametrize("size", ["n = 9; design(", "design(min_n = 9, max_n = 9, "])
def test_each_part_of_an_effects_distribution_has_its_own_false_hypothesis(size):
    """With a flat prior the odds are Phi(z) to Phi(-z), and z is normal about 3 mu."""
    cut, effect = stats.norm.ppf(3 / 4), stats.norm(0.1, 0.3)
    expected = effect.expect(lambda mu: stats.norm.sf(cut + 3 * mu), lb=0)
    expected += effect.expect(lambda mu: stats.norm.sf(cut - 3 * mu), ub=0)
    spec = f"H0: mu <= 0 vs H1: mu > 0; sigma = 1; {size}normal(0.1, 0.3), 3)"
    statistics = bayesdsl.run(spec).analyses[0].statistics
    tolerance = 4 * statistics["misleading_se"][0] if "max_n" in size else 1e-7
    assert statistics["misleading"][0] == pytest.approx(expected, abs=tolerance)


def test_critical_values_give_the_threshold():
    hypotheses = "H0: rho = 0 vs H1: rho > 0"
    table = design(hypotheses, (80,), "0.3, 6").tables["critical"]
    assert table["hypothesis"].tolist() == ["H0", "H1"]
    assert (table["from"][0], table["to"][1]) == (-1, 1)
    later = bayesdsl.run(f"{hypotheses}; n = 80; r = c({table['to'][0]}, {table['from'][1]})").analyses[0]
    assert np.exp(later.log_bf["H1"]) == pytest.approx([1 / 6, 6], rel=1e-7)
