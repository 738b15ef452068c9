"""An unstated assumption is checked and dropped where the data reject it; a stated one is kept."""

import numpy as np
import pytest
from scipy import integrate, stats

import bayesdsl
from tests.oracles import two_groups as oracle

MEANS = "H0: mu1 = mu2 vs H1: mu1 != mu2; "
VARIANCES = "H0: var1 = var2 vs H1: var1 != var2; "
PEARSON = "H0: rho = 0 vs H1: rho != 0; "
SUMMARIES = "xbar1 = 24.1; n1 = 12; xbar2 = 17.3; sd2 = 2.4; n2 = 40; "
RNG = np.random.default_rng(5)
GROUP = RNG.permutation(np.repeat(["a", "b"], [15, 45]))
WIDE = {"y": RNG.normal(size=60) * np.where(GROUP == "a", 4, 1), "g": GROUP}
HEAVY = {"y": RNG.standard_t(2, 60), "g": GROUP}
OUTLIER = dict(zip("xy", np.insert(RNG.normal(size=(2, 40)), 25, 7, axis=1), strict=True))


def analysis(spec, data=None):
    return bayesdsl.run(spec, data=data).analyses[0]


def log_bf(spec, data=None):
    return analysis(spec, data).log_bf["H1"]


def said(spec, data=None, lang="en"):
    return " ".join(str(bayesdsl.run(f"{spec}; lang = {lang}", data=data)).split())


@pytest.mark.parametrize(
    "hypotheses",
    [MEANS, "H0: delta = 0 vs H1: delta > 0; ", "H0: abs(mu1 - mu2) < 2 vs H1: otherwise; "],
)
def test_each_row_gets_the_model_that_its_own_data_allow(hypotheses):
    both = analysis(f"{hypotheses}{SUMMARIES}sd1 = c(2.5, 9.8)")
    for row, (sd, equal) in enumerate([(2.5, "TRUE"), (9.8, "FALSE")]):
        alone = analysis(f"{hypotheses}{SUMMARIES}sd1 = {sd}; var_equal = {equal}")
        assert both.log_bf["H1"][row] == pytest.approx(alone.log_bf["H1"][0], abs=1e-9)
        for name, values in alone.statistics.items():
            assert both.statistics[name][row] == pytest.approx(values[0], rel=1e-6)
    assert both.notes[0].rejected == (1,)


def test_the_evidence_against_equal_variances_is_that_of_the_variance_test():
    found = analysis(f"{MEANS}{SUMMARIES}sd1 = 9.8")
    assert found.family == "welch"
    assert found.notes[0].values["log_bf"] == pytest.approx(oracle.variances(9.8, 12, 2.4, 40, 0))


def test_groups_of_one_size_stay_pooled():
    found = analysis(f"{MEANS}xbar1 = 5; sd1 = 9; n1 = 20; xbar2 = 0; sd2 = 1; n2 = 20")
    assert (found.family, found.notes, found.statistics["df"][0]) == ("two_sample", (), 38)


def test_a_constant_group_is_pooled_only_if_it_is_the_smaller():
    varied = "c(1, 4, 2, 7, 3)"
    assert analysis(f"{MEANS}x = c(1, 1, 1); y = {varied}").family == "two_sample"
    many = analysis(f"{MEANS}x = c({', '.join('1' * 40)}); y = {varied}")
    assert many.statistics["p_value"] == pytest.approx([stats.ttest_1samp([1, 4, 2, 7, 3], 1).pvalue])


def test_heavy_tails_take_the_degrees_of_freedom_from_the_kurtosis():
    groups = [HEAVY["y"][side == GROUP] for side in "ab"]
    kurtosis = max(stats.kurtosis(y, fisher=False) * (len(y) + 1) / (len(y) - 1) for y in groups)
    n1, n2 = (1 + 2 * n / (kurtosis - (n - 3) / (n - 1)) for n in (15, 45))
    sd1, sd2 = (y.std(ddof=1) for y in groups)
    assert log_bf(f"{VARIANCES}y ~ g", HEAVY) == pytest.approx([oracle.variances(sd1, n1, sd2, n2, 0)])
    as_normal = log_bf(f"{VARIANCES}y ~ g; family = gaussian", HEAVY)
    assert as_normal == pytest.approx([oracle.variances(sd1, 15, sd2, 45, 0)])


def test_one_outlying_pair_does_not_make_a_correlation():
    x, y = stats.zscore([OUTLIER["x"], OUTLIER["y"]], axis=1)
    r = np.mean(x * y)
    pairs = round(41 * (1 + 2 * r**2) / np.mean(x**2 * y**2))
    assert log_bf(f"{PEARSON}~ x + y", OUTLIER) == pytest.approx(log_bf(f"{PEARSON}r = {r}; n = {pairs}"))
    as_normal = log_bf(f"{PEARSON}~ x + y; family = gaussian", OUTLIER)
    assert as_normal == pytest.approx(log_bf(f"{PEARSON}r = {r}; n = 41"))
    assert log_bf(f"{PEARSON}~ x + y", OUTLIER) < 0 < np.log(10) < as_normal


def test_a_matrix_checks_each_pair_on_its_own_rows():
    data = {**OUTLIER, "z": np.where(np.arange(41) % 5 == 1, np.nan, np.arange(41.0) % 7)}
    alone = [log_bf(f"{PEARSON}~ {pair}", data)[0] for pair in ("x + y", "x + z", "y + z")]
    assert log_bf(f"{PEARSON}~ x + y + z", data) == pytest.approx(alone)


CHECKED = [
    (MEANS + "y ~ g", WIDE, "var_equal = TRUE", "equal variances"),
    (VARIANCES + "y ~ g", HEAVY, "family = gaussian", "normal tails"),
    (PEARSON + "~ x + y", OUTLIER, "family = gaussian", "jointly normal tails"),
]


@pytest.mark.parametrize(("spec", "data", "setting", "name"), CHECKED)
def test_the_answer_ends_with_a_dropped_assumption_and_opens_with_a_stated_one(spec, data, setting, name):
    dropped, stated = said(spec, data), said(f"{spec}; {setting}", data)
    assert dropped.index("We compared") < dropped.index(f"The data reject {name} (")
    assert stated.index(f"Warning. The data reject {name} (") < stated.index("We compared")
    assert "reddettiğinden" in said(spec, data, "tr")


@pytest.mark.parametrize(("spec", "data", "setting", "name"), CHECKED)
def test_each_step_of_a_sequential_analysis_checks_the_data_so_far(spec, data, setting, name):
    steps = analysis(f"{spec}; sequential = TRUE", data).tables["sequential"]
    for n, found in list(zip(steps["n"], steps["log_bf:H1"], strict=True))[::-9]:
        so_far = {column: values[:n] for column, values in data.items()}
        assert found == pytest.approx(log_bf(spec, so_far)[0], abs=1e-8)


def test_ties_widen_kendalls_likelihood():
    x, y = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [50, 12, 10, 8], axis=1)
    tau, p = stats.kendalltau(x, y)
    z = stats.norm.isf(p / 2)

    def joint(true):
        expected = true * z / tau * np.sqrt(82.5 / 79)
        return stats.norm.pdf(z, expected) * np.pi / 4 * np.cos(np.pi * true / 2)

    expected = np.log(integrate.quad(joint, -1, 1)[0] / stats.norm.pdf(z))
    assert log_bf("H0: tau = 0 vs H1: tau != 0; ~ x + y", {"x": x, "y": y}) == pytest.approx([expected])


def test_the_intercept_of_two_proportions_is_named_and_can_be_stated():
    spec = "H0: p1 = p2 vs H1: p1 != p2; successes1 = 0; n1 = 100; successes2 = 0; n2 = 100000"
    assert "mean log odds ~ Logistic(0, 1)" in said(spec)
    both = log_bf(f"{spec}; prior: intercept ~ normal(0, c(1, 2)); prior: logor ~ normal(0, 1)")
    assert np.exp(both[0]) == pytest.approx(4458, abs=0.5)  # as JASP's model gives
    assert both[1] == pytest.approx(log_bf(f"{spec}; prior: intercept ~ normal(0, 2)")[0])
    with pytest.raises(bayesdsl.SpecError, match="normal or a logistic"):
        analysis(f"{spec}; prior: intercept ~ cauchy(0, 1)")


@pytest.mark.parametrize("prior", ["", "prior: intercept ~ normal(0, 1); "])
def test_a_design_uses_the_tests_intercept(prior):
    spec, counts = f"H0: p1 = p2 vs H1: p1 != p2; {prior}n1 = 12; n2 = 60; ", np.indices((13, 61))
    strong = log_bf(f"{spec}successes1 = 0:12; successes2 = 0:60").reshape(13, 61) >= np.log(3)
    chances = stats.binom.pmf(counts[0], 12, 0.2) * stats.binom.pmf(counts[1], 60, 0.02)
    planned = analysis(f"{spec}design(p1 = 0.2, p2 = 0.02, threshold = 3)")
    assert planned.probability["H1"] == pytest.approx([chances[strong].sum()], abs=1e-7)
