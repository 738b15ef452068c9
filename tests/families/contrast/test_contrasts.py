"""Contrasts, post hoc tests and simple effects. tests/cases/contrasts.jsonl has the oracle's values."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesdsl
from tests.evaluators.linear.designs import crossing, simulated, without

pytestmark = pytest.mark.usefixtures("in_examples")
TEETH = "len ~ supp * factor(dose)"


def analyse(spec, data="toothgrowth"):
    return bayesdsl.run(spec, data=f"data/{data}.csv" if isinstance(data, str) else data).analyses[0]


def text(spec, data):
    return " ".join(bayesdsl.run(spec, data=data).to_text().split())


def large():
    """Unequal cells, a covariate that differs between them, and slopes that do too."""
    rng = np.random.default_rng(0)
    a, b = rng.choice(3, 3000, p=[0.2, 0.3, 0.5]), rng.choice(2, 3000, p=[0.3, 0.7])
    x = rng.normal(size=3000) + a
    y = a * (1 + b) + x * (1 + b) + rng.normal(size=3000)
    return pd.DataFrame({"y": y, "a": np.array(list("pqr"))[a], "b": np.array(list("uv"))[b], "x": x})


@pytest.mark.parametrize(
    "hypotheses",
    [
        "H0: delta = 0 vs H1: delta != 0",
        "H0: -0.1 < delta < 0.1 vs H1: otherwise; prior: delta ~ normal(0.3, 0.5)",
        "H0: {0} <= -2 vs H1: {0} > -2",
    ],
)
def test_with_two_groups_it_is_the_t_test(hypotheses):
    contrast = analyse(f"len ~ supp; contrast = mu[OJ] - mu[VC]; {hypotheses.format('contrast')}")
    t_test = analyse(f"len ~ supp; var_equal = TRUE; {hypotheses.format('mu1 - mu2')}")
    assert contrast.log_bf["H1"] == pytest.approx(t_test.log_bf["H1"], abs=1e-4)
    for name in ("median", "lower", "t", "df", "p_value"):
        assert contrast.statistics[name] == pytest.approx(t_test.statistics[name], abs=1e-3)


def test_one_slope_is_the_regression():
    contrast = analyse("rating ~ learning; contrast = b[learning]", "attitude")
    assert contrast.log_bf["H1"] == pytest.approx(
        analyse("rating ~ learning", "attitude").log_bf["learning"], abs=0.03
    )


def test_the_size_of_the_weights_and_the_order_of_terms_change_nothing():
    first = analyse(f"{TEETH}; contrast = mu[OJ, 0.5] - mu[VC, 0.5]")
    second = analyse("len ~ factor(dose) * supp; contrast = 3 * (mu[0.50, OJ] - mu[dose = 0.5, supp = VC])")
    assert first.log_bf["H1"] == pytest.approx(second.log_bf["H1"], abs=2e-3)
    assert 3 * first.statistics["raw_estimate"] == pytest.approx(second.statistics["raw_estimate"], rel=1e-3)


def test_several_contrasts_are_the_rows_of_each_alone():
    each = ["mu[2] - mu[1]", "mu[1] - mu[0.5]"]
    spec = "len ~ dose; by = supp; H0: delta = 0 vs H1: delta > 0; prior: delta ~ cauchy(0, c(0.5, 1))"
    both = analyse(f"{spec}; contrast = c(late = {each[0]}, {each[1]})")
    assert both.inputs["contrast"].tolist() == ["late", "late", each[1], each[1]] * 2
    alone = np.stack(
        [analyse(f"{spec}; contrast = {one}").log_bf["H1"].reshape(2, 2) for one in each], axis=1
    )
    np.testing.assert_allclose(both.log_bf["H1"], alone.ravel(), atol=1e-3)


def test_the_paragraph_tells_each_of_a_few_contrasts_as_it_does_one_alone():
    each = {"low": "mu[OJ, 0.5] - mu[VC, 0.5]", "high": "mu[OJ, 2] - mu[VC, 2]"}
    listed = ", ".join(f"{name} = {contrast}" for name, contrast in each.items())
    both = text(f"{TEETH}; contrast = c({listed})", "data/toothgrowth.csv")
    assert "We analysed 60 observations." in both
    verdicts = "For low, there is strong evidence for H1", "For high, the evidence is inconclusive"
    for verdict, contrast in zip(verdicts, each.values(), strict=True):
        alone = text(f"{TEETH}; contrast = {contrast}", "data/toothgrowth.csv")
        bf, estimate = re.search(r"\((BF\d\d = [\d.]+).*?(In the response's.*?\]\.)", alone).groups()
        assert f"{verdict} ({bf}). {estimate}" in both


def test_trends_are_orthogonal_polynomials():
    frame = pd.read_csv("data/toothgrowth.csv")
    ranked = frame.assign(
        dose=pd.Categorical(frame.dose.map({0.5: "low", 1: "mid", 2: "high"}), ["low", "mid", "high"], True)
    )
    for data, trend, weights in [
        (frame, "linear", [-0.8, -0.2, 1]),
        (ranked, "linear", [-1, 0, 1]),
        (ranked, "quadratic", [0.5, -1, 0.5]),
    ]:
        found = analyse(f"len ~ dose; contrast = {trend}(dose)", data)
        np.testing.assert_allclose(found.tables["weights"]["weight"], weights, atol=1e-12)


def test_estimates_are_those_of_least_squares_in_a_large_sample():
    frame = large()
    cells = pd.get_dummies(frame.a + frame.b).to_numpy(float)
    x = np.column_stack(
        [cells, pd.get_dummies(frame.b).to_numpy(float) * (frame[["x"]] - frame.x.mean()).to_numpy()]
    )
    fit, (squares,), *_ = np.linalg.lstsq(x, frame.y)
    weights = np.array(
        [[-0.5, -0.5, 0, 0, 0.5, 0.5, 0, 0], [1, -1, -1, 1, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, -1, 1]]
    )
    se = np.sqrt(np.diag(weights @ np.linalg.inv(x.T @ x) @ weights.T) * squares / 2992)
    contrasts = "c(mu[r] - mu[p], mu[p, u] - mu[p, v] - (mu[q, u] - mu[q, v]), b[x, v] - b[x, u])"
    found = analyse(f"y ~ a * b + b * x; contrast = {contrasts}; level = 0.9", frame).statistics
    np.testing.assert_allclose(found["t"], weights @ fit / se, rtol=1e-6)
    np.testing.assert_allclose(found["raw_estimate"], weights @ fit, atol=0.02)
    np.testing.assert_allclose(
        found["raw_upper"] - found["raw_lower"], 2 * stats.norm.ppf(0.95) * se, rtol=0.02
    )


def test_post_hoc_tests_and_simple_effects_are_contrasts_of_the_model():
    tables = analyse(TEETH).tables
    post_hoc, simple = tables["post_hoc"], tables["simple_effects"]
    assert (post_hoc["first"][2], post_hoc["second"][2], simple["within"][0], simple["first"][0]) == (
        "1",
        "2",
        "0.5",
        "OJ",
    )
    assert post_hoc["log_bf"][2] == pytest.approx(
        analyse(f"{TEETH}; contrast = mu[1] - mu[2]").log_bf["H1"][0], abs=0.02
    )
    assert simple["log_bf"][0] == pytest.approx(2.808473, abs=5e-3)
    means = tables["means"]["estimate"]
    np.testing.assert_allclose(
        [post_hoc["difference"][2], simple["difference"][0]], [means[3] - means[4], means[5] - means[8]]
    )
    np.testing.assert_allclose(np.exp(post_hoc["log_posterior_odds"] - post_hoc["log_bf"]), 0.5874, atol=1e-4)


def test_post_hoc_tests_do_not_depend_on_the_order_of_random_terms():
    rng = np.random.default_rng(0)
    who, item = np.indices((8, 9)).reshape(2, -1)
    y = rng.normal(size=8)[who] + rng.normal(size=9)[item] + rng.normal(size=72)
    data = {"y": y, "a": np.array(list("pqr"))[item % 3], "id": who, "item": item}
    one, other = (
        analyse(f"y ~ a + (1 | {first}) + (1 | {second})", data).tables["post_hoc"]
        for first, second in (("id", "item"), ("item", "id"))
    )
    np.testing.assert_allclose(one["log_bf"], other["log_bf"], atol=0.01)
    assert set(one["paired_by"]) == set(other["paired_by"]) == {"id"}


def test_the_answer_follows_up_an_interaction():
    frame = large().head(250)
    assert re.search(
        r"The effect of b depends on a\. .* u - v .* at a = p, .* at a = q and .* at a = r\.",
        text("y ~ a * b; keep = ~ x; var_equal = TRUE", frame),
    )
    slopes = re.search(
        r"x depends on b\..* is (\S+) \S+ \S+ at b = u and (\S+) ",
        text("y ~ a * b + b * x; keep = ~ a:b", frame),
    )
    assert list(map(float, slopes.groups())) == pytest.approx([1, 2], abs=0.25)


def test_a_log_response_gives_ratios():
    rng = np.random.default_rng(0)
    data = {"y": np.exp(rng.normal(0, 0.01, 40)) * np.tile([3, 2], 20), "g": np.tile(["a", "b"], 20)}
    assert analyse("log(y) ~ g", data).tables["differences"]["ratio"] == pytest.approx(1.5, abs=0.01)
    assert analyse("log2(y) ~ g; contrast = mu[a] - mu[b]", data).statistics["ratio"] == pytest.approx(
        1.5, abs=0.01
    )


def test_classical_tests_are_those_of_the_analysis_of_variance():
    sizes = analyse(TEETH).tables["effect_sizes"]
    np.testing.assert_allclose(sizes["F"], [15.572, 92.000, 4.107], atol=1e-3)  # R's aov()
    classical = sizes["F"] * sizes["df1"] / (sizes["F"] * sizes["df1"] + sizes["df2"])
    assert ((sizes["eta_squared_lower"] < classical) & (classical < sizes["eta_squared_upper"])).all()


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (f"{TEETH}; contrast = mu[OJ] - mu[VC] / 2", "not to 0.5"),
        (f"{TEETH}; contrast = mu[OJ] - mu[VX]", "no group `VX`"),
        (f"{TEETH}; contrast = mu[OJ, VC] - mu[VC]", "one value of `supp`"),
        (f"{TEETH}; contrast = mu[OJ] * mu[VC]", "only be multiplied or divided by numbers"),
        (f"{TEETH}; contrast = mu[OJ] - mu[VC] - 2", "a number alone"),
        (f"{TEETH}; contrast = c(1, -1/2, -1/2)", "weights need the means"),
        (f"{TEETH}; contrast = pairwise", "leave out `contrast`"),
        (f"{TEETH}; H0: mu[OJ] - mu[VC] = 0 vs H1: mu[OJ] - mu[VC] > 0", "H1: contrast > 0"),
        (f"{TEETH}; contrast = (mu[OJ] - mu[VC]) / 0", "must be finite"),
        (f"{TEETH}; contrast = mu[OJ] - mu[OJ]", "is zero whatever"),
        (f"{TEETH}; contrast = b[supp]", "is a factor"),
        (f"{TEETH}; contrast = linear(supp)", "have no order"),
        (f"{TEETH}; contrast = cubic(dose)", "at least 4 levels"),
        (f"{TEETH}; H0: contrast = 0 vs H1: contrast > 0", "needs `contrast`"),
        ("len ~ supp * dose; contrast = mu[OJ, 0.5] - mu[VC, 0.5]", r"factor\(dose\)"),
        ("len ~ supp + dose; contrast = b[dose] - mu[OJ]", "units differ"),
        ("len ~ supp + factor(dose); contrast = linear(dose, OJ) - linear(dose, VC)", "is zero whatever"),
    ],
)
def test_faults(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        analyse(spec)


@pytest.mark.parametrize("lang", ["en", "tr"])
@pytest.mark.parametrize(
    "spec",
    [
        "log(len) ~ supp * factor(dose); contrast = linear(dose, OJ) - linear(dose, VC)",
        "len ~ supp * dose; contrast = c(b[dose, OJ], mu[OJ, dose = 2] - mu[VC, dose = 2])",
        "len ~ dose; contrast = mu[2] - mu[1]; H0: -1 < contrast < 1 vs H1: otherwise",
    ],
)
def test_reports_are_fully_worded(spec, lang):
    report = pickle.loads(pickle.dumps(bayesdsl.run(spec, data="data/toothgrowth.csv", lang=lang)))
    html = report.to_html()
    assert "<svg" in html and report.to_dict()["analyses"][0]["family"] == "contrast"
    assert not re.search(r"\{\w+(:\w+)?\}|\bNone\b|\bnan\b", html.partition("<body")[2])


def test_named_formulas_have_post_hoc_tests_though_the_best_lacks_the_factor():
    named = analyse("H0: Wt ~ Mother vs H1: Wt ~ Mother + Litter", "genotype")
    assert named.decision[0] == "H0"
    expected = analyse("Wt ~ Mother + Litter", "genotype").tables["post_hoc"]["log_bf"]
    np.testing.assert_allclose(named.tables["post_hoc"]["log_bf"], expected, atol=1e-3)


@pytest.mark.parametrize(("effect", "log_bf", "se"), [(0.3, -1.0435, 0.0022), (1.5, 16.4791, 0.0076)])
def test_many_subjects_crossed_with_many_items(effect, log_bf, se):
    """Large enough for an emulator. The values are from dense matrices, by importance sampling."""
    table = simulated(crossing(a=2, id=24, item=22), 1, a=effect, id=1, item=0.5)
    spec = "y ~ factor(a) + (factor(a) | id) + (factor(a) | item); contrast = mu[1] - mu[0]"
    found = analyse(spec, without(table, *range(0, 1056, 23)))
    assert found.log_bf["H1"][0] == pytest.approx(log_bf, abs=3 * se + 0.005)
    assert found.error[0] < 0.01 + abs(log_bf) / 400


def test_a_mean_at_a_value_moves_every_function_of_its_column():
    x = np.linspace(0, 4, 400)
    data, formula = {"x": x, "y": 3 * x - x**2 + np.sin(50 * x) / 10}, "y ~ x + I(x^2)"
    found = analyse(f"{formula}; contrast = mu[x = 3] - mu[x = 1]", data)
    assert found.statistics["raw_estimate"][0] == pytest.approx(-2, abs=0.02)
    with pytest.raises(bayesdsl.SpecError, match=r"`scale\(x\)` cannot be worked out"):
        analyse("y ~ scale(x); contrast = mu[x = 3] - mu[x = 1]", data)
    with pytest.raises(bayesdsl.SpecError, match="not its slope at a point"):
        analyse(f"{formula}; contrast = b[x, x = 3]", data)


def nested(size):
    """Two classes in one school, and three in the other."""
    rng = np.random.default_rng(0)
    room = rng.choice(5, size, p=[0.1, 0.3, 0.2, 0.3, 0.1])
    y = np.array([0, 2, 1, 3, 5])[room] / 2 + rng.logistic(size=size)
    return pd.DataFrame(
        {"y": y, "school": np.where(room < 2, "p", "q"), "room": np.array(list("abcde"))[room]}
    )


def test_the_mean_of_a_nest_averages_its_own_levels():
    table = nested(5000)
    means = table.groupby(["school", "room"]).y.mean().groupby("school").mean()
    found = analyse("y ~ school / room; contrast = mu[q] - mu[p]", table)
    assert found.statistics["raw_estimate"][0] == pytest.approx(means["q"] - means["p"], abs=0.01)
    assert list(found.tables["means"]["level"]) == ["p", "q", "p:a", "p:b", "q:c", "q:d", "q:e"]
    with pytest.raises(bayesdsl.SpecError, match="other levels in each of its nests"):
        analyse("y ~ school / room; H0: mu[p] = mu[q] vs H1: mu[p] < mu[q]", table)


@pytest.mark.parametrize(
    "spec",
    ["mutate(y = y > 1); y ~ school / room", "mutate(seen = y < 3); Surv(exp(y), seen) ~ school / room"],
)
def test_nested_levels_are_compared_only_within_their_nest(spec):
    report = bayesdsl.run(spec, data=nested(300))
    simple = report.analyses[0].tables["simple_effects"]
    assert sorted(zip(simple["second"], simple["first"], strict=True)) == list(
        map(tuple, ["ab", "cd", "ce", "de"])
    )
    assert np.isfinite(simple["log_bf"]).all()
    assert "p:c" not in report.to_markdown()


def test_a_shifted_logarithm_gives_no_ratio():
    contrast = " ~ supp; contrast = mu[OJ] - mu[VC]"
    assert "ratio" in analyse("log(len)" + contrast).statistics
    assert "ratio" not in analyse("log(len + 1)" + contrast).statistics


@pytest.mark.parametrize(
    ("spec", "said", "unsaid"),
    [
        ("contrast = mu[p] - mu[q]", "which is a ratio of", "Here delta"),
        ("contrast = mu[p, u] - mu[q, u] - mu[p, v] + mu[q, v]", "divided by 2,", "ratio of"),
        ("contrast = b[x, u] - b[x, v]", "one SD of x", "ratio of"),
        ("contrast = mu[p] - mu[q]; H0: contrast <= 1 vs H1: contrast > 1", "not from 0", "own priors"),
        ("contrast = mu[p] - mu[q]; prior: delta ~ normal(1, 0.1)", "own priors", "not from 0"),
    ],
)
def test_the_answer_says_what_delta_and_the_ratio_are_of(spec, said, unsaid):
    data = large()[:200].assign(y=lambda rows: np.exp(rows.y))
    answer = text(f"log(y) ~ a * b + b * x; {spec}", data)
    assert said in answer and unsaid not in answer


@pytest.mark.parametrize(
    ("spec", "claimed"),
    [
        ("y ~ a * b", True),
        ("H0: y ~ a + b vs H1: y ~ a * b", True),
        ("H0: y ~ a vs H1: y ~ a * b", False),
        ("y ~ a / b", False),
    ],
)
def test_an_interaction_is_claimed_only_where_it_was_tested_by_itself(spec, claimed):
    answer = text(spec, large())
    assert ("The effect of b depends on a." in answer) == claimed
    assert ("do not show that it does" in answer) != claimed
