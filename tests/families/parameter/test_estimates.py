"""Partial correlations, replication priors, and what the estimates say."""

import numpy as np
import pytest
from scipy import integrate, stats

import bayesdsl

T_TEST, PEARSON = (f"H0: {name} = 0 vs H1: {name} != 0; " for name in ("delta", "rho"))
RNG = np.random.default_rng(3)
DATA = dict(zip("xyz", RNG.normal(size=(3, 40)) + RNG.normal(size=40), strict=True))
DATA |= {"site": RNG.choice([*"abc"], 40), "g": np.tile(["u", "v"], 20)}


def analysis(spec, data=None, **more):
    return bayesdsl.run(spec, data=data, **more).analyses[0]


def said(spec, data=None):
    return " ".join(str(bayesdsl.run(spec, data=data)).split())


def partial(rows):
    """From the inverse of the correlation matrix."""
    columns = [DATA["x"], DATA["y"], DATA["z"], DATA["site"] == "b", DATA["site"] == "c"]
    precision = np.linalg.inv(np.corrcoef(np.array(columns)[:, rows]))
    r = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
    return analysis(f"{PEARSON}r = {r}; n = {len(DATA['x'][rows]) - 3}").log_bf["H1"][0]


def test_a_partial_correlation_is_pearsons_test_with_fewer_pairs():
    spec = "~ x + y; keep = ~ z + site + I(2 * z)"
    assert analysis(spec, DATA).log_bf["H1"] == pytest.approx([partial(slice(None))])
    assert analysis(f"{spec}; by = g", DATA).log_bf["H1"] == pytest.approx(
        [partial(DATA["g"] == g) for g in "uv"]
    )
    steps = analysis(f"{spec}; sequential = TRUE; every = 25", DATA).tables["sequential"]
    assert steps["log_bf:H1"] == pytest.approx([partial(slice(25)), partial(slice(40))])
    assert "holding z, site and I(2 * z) constant" in said(spec, DATA)


@pytest.mark.parametrize(
    ("keep", "cause"),
    [("~ x", "both correlated and held"), ("~ I(3 * x)", "constant once"), ("z", "takes the variables")],
)
def test_faults_of_a_partial_correlation(keep, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        analysis(f"~ x + y; keep = {keep}", DATA)


@pytest.mark.parametrize("low", [-np.inf, 0])
def test_a_replication_takes_the_first_studys_posterior_as_its_prior(low):
    def prior(delta):
        return stats.nct.pdf(2.3, 63, delta * np.sqrt(33 * 32 / 65)) * stats.cauchy.pdf(delta, 0, 0.5**0.5)

    def joint(delta):
        return prior(delta) * stats.nct.pdf(1.4, 49, delta * np.sqrt(50))

    def area(f, low, high=3):
        return integrate.fixed_quad(f, max(low, -2), high, n=120)[0]

    hypotheses = f"H0: delta = 0 vs H1: delta {'>' if low == 0 else '!='} 0"
    found = analysis(f"{hypotheses}; prior: delta ~ posterior(t = 2.3, n1 = 33, n2 = 32); t = 1.4; n = 50")
    expected = np.log(area(joint, low) / area(prior, low) / stats.t.pdf(1.4, 49))
    assert found.log_bf["H1"] == pytest.approx([expected], abs=1e-8)
    assert area(joint, -2, found.statistics["median"][0]) / area(joint, -2) == pytest.approx(0.5)
    curve = found.model.densities()
    assert curve["prior"] == pytest.approx(prior(curve["value"]) / area(prior, -2), rel=1e-6)


def test_replications_of_a_proportion_are_conjugate_and_may_come_from_cases():
    spec = "H0: p = 0.5 vs fresh: p != 0.5 vs again: p ~ {}"
    cases = {"successes": [30, 9], "n": [50, 20], "k": [14, 3], "m": [20, 12]}
    learnt = analysis(spec.format("posterior(successes = k, n = m)"), cases=cases)
    assert learnt.log_bf.matrix == pytest.approx(
        analysis(spec.format("beta(k + 1, m - k + 1)"), cases=cases).log_bf.matrix
    )


@pytest.mark.parametrize(
    ("prior", "cause"),
    [("posterior(2.3, 40)", "takes the summaries"), ("posterior(t = 2, n = 1)", "in the earlier study")],
)
def test_faults_of_a_replication_prior(prior, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        analysis(f"{T_TEST}prior: delta ~ {prior}; t = 1; n = 9")


@pytest.mark.parametrize("equal", [True, False])
def test_a_t_test_gives_the_raw_difference_with_its_t_interval(equal):
    found = analysis(f"{T_TEST}y ~ g; level = 0.9; var_equal = {str(equal).upper()}", DATA).statistics
    first, second = (DATA["y"][DATA["g"] == g] for g in "uv")
    interval = stats.ttest_ind(first, second, equal_var=equal).confidence_interval(0.9)
    assert [found[f"raw_{part}"][0] for part in ("estimate", "lower", "upper")] == pytest.approx(
        [first.mean() - second.mean(), *interval]
    )


def test_level_sets_the_interval_and_its_name():
    spec = "H0: p = 0.5 vs H1: p != 0.5; successes = 7; n = 20; level = 0.8"
    found = analysis(spec).statistics
    assert (found["lower"][0], found["upper"][0]) == pytest.approx(stats.beta(8, 14).interval(0.8))
    assert "80% credible interval" in said(spec)
    assert "95% credible" not in bayesdsl.run(spec).to_html()


@pytest.mark.parametrize(("t", "reversed_"), [("-0.5", True), ("0.5", False), ("c(-0.5, 0.5)", True)])
def test_an_estimate_says_what_it_assumes_and_when_the_prior_gave_it_its_sign(t, reversed_):
    text = said(f"{T_TEST}prior: delta ~ normal(0.5, 0.1); t = {t}; n = 20")
    assert "Assuming H1 and its prior" in text
    assert ("point the other way" in text) == reversed_
