import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import bayesdsl
from tests.oracles import generalised as oracle
from tests.oracles.mixed_outcomes import DESIGNS
from tests.report.figures import figures

GROUPS, SECOND = np.array(["a", "b"]), np.array([0, 1])
TRIALS = "cbind(y, n - y) ~ g; family = binomial"


def first(spec, data=None):
    return bayesdsl.run(spec, data=data).analyses[0]


def assert_close(analysis, expected, name="g"):
    """Within the accuracy promised, and about within the error reported."""
    assert analysis.error[0] <= 1e-3
    assert abs(analysis.log_bf[name][0] - expected) <= 1.3 * analysis.error[0] + 5e-5


@settings(max_examples=4, derandomize=True, deadline=None)
@given(st.integers(2, 40), st.integers(2, 40), st.floats(0.1, 0.9), st.floats(0, 1))
def test_two_proportions(n1, n2, p1, p2):
    y, n = np.round([n1 * p1, n2 * p2]), np.array([n1, n2])
    assert_close(first(TRIALS, {"y": y, "n": n, "g": GROUPS}), oracle.log_bf(oracle.binomial(y, n, SECOND)))


def test_probit_and_offset():
    y, n, z = np.array([3, 9]), np.array([14, 12]), np.array([0.5, 2.0])
    found = first(
        "cbind(y, n - y) ~ g + offset(z); family = binomial; link = probit",
        {"y": y, "n": n, "g": GROUPS, "z": z},
    )
    assert_close(found, oracle.log_bf(oracle.binomial(y, n, SECOND, "probit", z)))


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_an_ordinal_response_with_two_categories_is_binomial(link):
    data = {"y": [0, 1, 0, 1], "g": GROUPS.repeat(2), "w": [9, 3, 4, 8]}
    expected = oracle.binomial([3, 8], [12, 12], SECOND, link)
    assert_close(first(f"y ~ g; weights = w; family = ordinal; link = {link}", data), oracle.log_bf(expected))


@pytest.mark.parametrize("counts", [(0, 9), (3, 0), (41, 60), (400_000_000, 600_100_000)])
def test_two_rates(counts):
    data = {"y": np.array(counts), "t": [2.0, 3.0], "g": GROUPS}
    found = first("y ~ g + offset(log(t)); family = poisson", data)
    if counts[0] < 100:
        assert_close(found, oracle.log_bf(oracle.poisson(counts, data["t"])))
    else:  # the likelihood is normal, and far narrower than the prior
        estimate, se = np.log(counts[1] / counts[0] / 1.5), np.sqrt(1 / counts[0] + 1 / counts[1])
        assert_close(
            found, stats.cauchy.logpdf(estimate, scale=0.5**0.5) - stats.norm.logpdf(estimate, scale=se)
        )


def test_survival_with_ties_and_weights():
    times, died = np.array([1, 2, 2, 2, 3, 3, 5, 5, 8.0]), np.array([1, 1, 1, 0, 1, 1, 0, 1, 0])
    second, weights = np.array([0, 0, 1, 0, 0, 1, 1, 1, 1]), np.array([2, 3, 1, 1, 1, 2, 4, 1, 2])
    expected = oracle.cox(*(np.repeat(each, weights) for each in (times, died == 1, second)))
    data = {"t": times, "died": died, "g": GROUPS[second], "w": weights}
    assert_close(first("Surv(t, died) ~ g; weights = w", data), oracle.log_bf(expected))
    recoded = first("Surv(t, died) ~ g; weights = w", data | {"died": died + 1})
    assert_close(recoded, oracle.log_bf(expected))
    named = first('Surv(t, died == "b") ~ g; weights = w', data | {"died": GROUPS[died]})
    assert_close(named, oracle.log_bf(expected))


def test_a_mixed_model_of_separated_data():
    data = {"y": [0, 1] * 24, "g": np.tile(GROUPS, 24), "id": np.arange(48) // 4}
    found = first("y ~ g + (1 | id); slopes = FALSE", data)
    assert abs(found.log_bf["g"][0] - oracle.alike_subjects(12, (0, 2), 2)) <= found.error[0] + 2e-3 <= 0.022


def test_ordinal_categories_of_one_row_each():
    second = np.array([0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1])
    found = first("y ~ g; family = ordinal", {"y": np.arange(14), "g": GROUPS[second]})
    assert_close(found, oracle.log_bf(oracle.ranked(second)))


@pytest.mark.parametrize(
    ("name", "expected", "standard_error"),  # as `python -m tests.oracles.mixed_outcomes` prints them
    [
        ("nested counts", 6.2769, 0.0057),
        ("nested outcomes", -0.5925, 0.0060),
        ("crossed counts", -1.4364, 0.0103),
        ("crossed outcomes", 4.0085, 0.0073),
    ],
)
def test_nested_and_crossed_designs(name, expected, standard_error):
    data, intercepts, slopes, family = DESIGNS[name]
    random = " + ".join(f"({'cond' if each in slopes else 1} | {each})" for each in intercepts)
    report = bayesdsl.run(f"y ~ cond + {random}; family = {family}; slopes = FALSE", data=data)
    found = pickle.loads(pickle.dumps(report)).analyses[0]
    assert found.error[0] <= 0.02
    assert abs(found.log_bf["cond"][0] - expected) <= np.hypot(1.3 * found.error[0], 2.5 * standard_error)


def test_contrast_and_odds_ratio_of_two_groups():
    y, n = np.array([4, 13]), np.array([20, 22])
    data, logs = {"y": y, "n": n, "g": GROUPS}, oracle.binomial(y, n, SECOND)
    one_sided = first(f"{TRIALS}; contrast = mu[b] - mu[a]; H0: delta = 0 vs H1: delta > 0", data)
    assert one_sided.log_bf["H1"][0] == pytest.approx(oracle.log_bf(logs, side=1), abs=1e-3)
    table = first(TRIALS, data).tables["differences"]
    ratios = [table[name][0] for name in ("ratio", "ratio_lower", "ratio_upper")]  # of b to a
    assert np.log(ratios) == pytest.approx(oracle.quantiles(logs, [0.5, 0.025, 0.975]), abs=0.03)


def test_predictions_and_figures_approach_the_data():
    data = {"y": [2000, 7000], "n": [10_000, 10_000], "g": GROUPS}
    report = bayesdsl.run(TRIALS, data=data)
    means, margin = report.analyses[0].tables["means"], 1.96 * np.sqrt([0.16e-4, 0.21e-4])
    assert means["estimate"] == pytest.approx([0.2, 0.7], abs=5e-4)
    assert means["upper"] - means["lower"] == pytest.approx(2 * margin, rel=0.03)
    drawn = figures(report)["groups"]
    for points in drawn.points:
        drawn.y.assert_shows(points[:, 1], [0.2, 0.7])
    assert pickle.loads(pickle.dumps(report)).to_text() == report.to_text()


def test_ordinal_probabilities_approach_the_truth():
    chances = np.diff(special.expit(np.array([-1, 1.0]) - [[0], [1.5]]), prepend=0, append=1)
    data = {"y": [1, 2, 5] * 2, "g": GROUPS.repeat(3), "w": np.round(1e5 * chances.ravel())}
    tables = first("y ~ g; weights = w; family = ordinal", data).tables
    assert tables["probabilities"]["estimate"] == pytest.approx(chances.ravel(), abs=3e-4)
    assert tables["means"]["estimate"] == pytest.approx(chances @ [1, 2, 5], abs=1e-3)
    assert tables["differences"]["difference"] == pytest.approx([1.5], abs=1e-3)


def test_survival_curves_approach_the_truth():
    rate = np.repeat([1, 3], 300)
    times = np.tile(-np.log((np.arange(300) + 0.5) / 300), 2) / rate
    drawn = figures(bayesdsl.run("Surv(t) ~ g", data={"t": times, "g": GROUPS[rate // 3]}))["survival"]
    for line, own in zip(drawn.lines, (1, 3), strict=True):
        assert line[:, 1] == pytest.approx(np.exp(-own * line[:, 0]), abs=0.02)


def test_median_survival_is_that_of_survfit_in_r():
    data = {"t": [1, 2, 3, 4] * 3, "e": [1, 1, 1, 1, 1, 1, 0, 0, 1, 0, 0, 0], "g": np.repeat([*"abc"], 4)}
    table = first("Surv(t, e) ~ g", data).to_pandas("descriptives")
    np.testing.assert_array_equal(table["median_survival"], [3, 2.5, 2, np.nan])


def test_counts_that_scatter_too_much_are_negative_binomial():
    rng = np.random.default_rng(0)
    data = {"g": GROUPS.repeat(30), "t": np.ones(60)}
    for counts, family in (
        (rng.negative_binomial(1, 0.1, 60), "negative_binomial"),
        (rng.poisson(9, 60), "poisson"),
    ):
        unstated, stated = (
            bayesdsl.run(f"y ~ g + offset(log(t)){more}", data=data | {"y": counts})
            for more in ("", f"; family = {family}")
        )
        assert unstated.analyses[0].log_bf["g"] == pytest.approx(stated.analyses[0].log_bf["g"], abs=1e-3)
        assert ("reject Poisson" in " ".join(str(unstated).split())) == (family != "poisson")


def test_stated_families_open_with_what_the_data_reject():
    data = {"y": [1, 19, 3, 18, 0, 20, 2, 15], "n": [20] * 8, "g": GROUPS.repeat(4)}
    assert "Warning. The data reject binomial scatter" in str(bayesdsl.run(TRIALS, data=data))
    assert "Warning. The data reject Poisson scatter" in str(
        bayesdsl.run("y ~ g; family = poisson", data=data)
    )


def test_labels_name_the_outcome_but_leave_the_evidence():
    y, g = np.array([0, 0, 0, 1, 0, 1, 1, 1, 1, 0]), GROUPS.repeat(5)
    expected = oracle.log_bf(oracle.binomial([1, 4], [5, 5], SECOND))
    for values, more, counted in (
        (y + 1, "", "2"),
        (np.array(["yes", "no"])[y], "", "yes"),
        (GROUPS[y], '; success = "a"', "a"),
    ):
        analysis = first(f"y ~ g{more}", {"y": values, "g": g})
        assert_close(analysis, expected)
        assert analysis.facts["success"] == counted


def test_a_group_without_counts_does_not_cost_the_others():
    data = {"y": [0, 0, 3, 9], "g": np.tile(GROUPS, 2), "site": ["u", "u", "v", "v"]}
    rows = bayesdsl.run("y ~ g; family = poisson; by = site", data=data).to_dict()["analyses"][0]["rows"]
    assert "every count is 0" in rows[0]["reason"]
    assert rows[1]["log_bf"]["g"] == pytest.approx(oracle.log_bf(oracle.poisson([3, 9], [1, 1])), abs=1e-3)


def test_screened_models_agree_with_those_computed_singly():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(9, 150))
    data = {f"x{i}": each for i, each in enumerate(x)} | {"y": rng.logistic(size=150) < x[0] - 0.5}
    screened = first("y ~ .", data)
    assert screened.outcome.method == "calibrated_laplace"
    for name in ("x0 + x3 + x4", "x1 + x2 + x5 + x7 + x8"):
        alone = first(f"H0: y ~ 1 vs H1: y ~ {name}", data).log_bf["H1"][0]
        assert abs(screened.log_bf[name][0] - alone) <= screened.error[0] <= 0.02


def test_a_search_agrees_with_the_full_listing(monkeypatch):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(10, 300)) + rng.normal(size=300) / 2
    data = {f"x{i}": each for i, each in enumerate(x)} | {"y": rng.logistic(size=300) < x[0] - 0.4 * x[1]}
    listed = first("y ~ .", data).tables["effects"]
    monkeypatch.setattr("bayesdsl.limits.LISTED_GENERALISED_MODELS", 512)
    searched = first("y ~ .", data).tables["effects"]
    assert searched["posterior"] == pytest.approx(listed["posterior"], abs=0.01)
    assert searched["log_bf_all"] == pytest.approx(listed["log_bf_all"], abs=0.1)


def test_too_many_mixed_models_are_refused():
    rng = np.random.default_rng(3)
    data = {f"x{i}": rng.normal(size=60) for i in range(14)}
    spec = f"y ~ {' + '.join(data)} + (1 | id); slopes = FALSE"
    with pytest.raises(bayesdsl.SpecError, match="14 terms make more"):
        bayesdsl.run(spec, data=data | {"y": rng.integers(2, size=60), "id": np.arange(60) // 6})


def test_post_hoc_tests_agree_with_the_likelihoods_of_their_contrasts():
    data = {"y": [3, 9, 14], "n": [20, 18, 21], "g": np.array(["a", "b", "c"])}
    table = first(TRIALS, data).tables["post_hoc"]
    for place, (high, low) in enumerate(["ba", "ca", "cb"]):
        alone = first(f"{TRIALS}; contrast = mu[{high}] - mu[{low}]; H0: delta = 0 vs H1: delta != 0", data)
        assert table["log_bf"][place] == pytest.approx(alone.log_bf["H1"][0], abs=0.011)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("y ~ g; family = binomial", "row 3.*`y` is `2.5`, but it can have only two values"),
        ("y ~ g; family = poisson", "row 3.*`y` must be a whole number"),
        ("cbind(k, 2 - k) ~ g; family = binomial", "row 4.*`2 - k` must be a whole number.* -1"),
        ("Surv(k - 1) ~ g", "row 1.*must be a time"),
        ("Surv(k, y) ~ g", "row 3.*only two values"),
        ("Surv(k, g) ~ y", "do not say which outcome"),
        ("Surv(k, 0 * k) ~ g", "every time is censored"),
        ("Surv(k) ~ y + (1 | g)", "cannot have random terms"),
        ("Surv(y, k, g) ~ g", "only right-censored"),
        ("k ~ g; family = cox", "written `Surv"),
        ("g ~ k; family = ordinal", "have no order"),
        ("k ~ g + offset(500 * k)", "row 2.*on the log scale"),
        ("k ~ g * offset(y)", "can only be added"),
        ("k ~ g + offset(y); family = gaussian", "has no offset"),
        ("H0: k ~ g vs H1: k ~ g + offset(y)", "the same offset"),
        ("k ~ g; family = poisson; link = probit", "only binomial and ordinal"),
        ("k ~ y + I(2 * y); family = poisson", "collinear"),
    ],
)
def test_faults(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        bayesdsl.run(spec, data={"y": [0, 1, 2.5, 1], "k": [0, 1, 2, 3], "g": GROUPS.repeat(2)})


def told(spec, data):
    return " ".join(bayesdsl.run(spec, data=data).to_text().split())


def test_a_group_that_lacks_a_category_keeps_the_scores_of_the_others():
    data = {"y": ["low", "mid", "high", "mid", "high"] * 2, "site": list("aaabb") * 2, "g": GROUPS.repeat(5)}
    spec = 'mutate(y = ordered(y, levels = c("low", "mid", "high"))); y ~ g; by = site'
    table = first(spec, data).tables["descriptives"]
    assert table["mean"] == pytest.approx([2] * 3 + [2.5] * 3)
    assert "from low (scored 1) to high (scored 3)" in told(spec, data)


def test_counts_name_their_distribution_and_their_observed_rates():
    data, spec = (
        {"y": [3, 5, 8, 6], "t": [0.1, 0.2, 0.2, 0.2], "g": GROUPS.repeat(2)},
        "y ~ g + offset(log(t))",
    )
    assert first(spec, data).tables["descriptives"]["rate"] == pytest.approx([22 / 0.7, 8 / 0.3, 14 / 0.4])
    assert "The counts were taken as Poisson." in told(spec, data)


@pytest.mark.parametrize(
    ("spec", "warnings"),
    [
        ("y ~ g + offset(n)", ["unlogged_offset"]),
        ("mutate(log_n = log(n)); y ~ g + offset(log_n)", []),
        ("cbind(y, n - y) ~ g", ["two_counts"]),
        ("cbind(y, n - y) ~ g; family = gaussian", []),
    ],
)
def test_slips_that_answer_another_question_get_a_warning(spec, warnings):
    data = {"y": [3, 5, 8, 6], "n": [10, 12, 11, 10], "g": GROUPS.repeat(2)}
    assert [note.key for note in first(spec, data).notes if note.warning] == warnings


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("n ~ g + offset(log10(n))", "is a natural log"),
        ("mutate(status = ifelse(n > 10, 2, 3)); Surv(n, status) ~ g", "the codes 2 and 3 do not say"),
        ("Surv(n, n > 10) ~ g", "an event is a column"),
        ("y ~ g; contrast = mu[a] / mu[b]", "a difference tests their ratio"),
        ("y ~ g; H0: mu[a] = mu[b] vs H1: mu[a] < mu[b]", "only the means of a normal response"),
    ],
)
def test_refusals_that_lead_to_the_right_spec(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        first(spec, {"y": ["no", "yes"] * 2, "n": [10, 12, 11, 9], "g": GROUPS.repeat(2)})


def test_slopes_are_told_as_ratios_unless_a_square_moves_with_them():
    x = np.tile(np.arange(-3.0, 4), 2)
    slope = np.repeat([0.2, 0.8], 7)
    data = {"x": x, "g": GROUPS.repeat(7), "y": np.round(4000 * special.expit(slope * x)), "n": [4000] * 14}
    answer = told("cbind(y, n - y) ~ g * x; family = binomial", data)
    assert "They hold 56,000 trials" in answer
    assert re.search(r"odds ratio for one unit more .* is 1\.22\d* .* at g = a and 2\.2[23]\d* ", answer)
    assert "for one unit more [" not in told("cbind(y, n - y) ~ x + I(x^2); family = binomial", data)


def test_one_check_is_told_once_for_all_the_contrasts_of_a_sample():
    data = {"y": [1, 39, 2, 38, 40, 0], "n": [40] * 6, "g": list("aabbcc")}
    answer = told(f"{TRIALS}; contrast = c(mu[a] - mu[b], mu[a] - mu[c])", data)
    assert "reject binomial scatter (Bayes factor" in answer and "row_number()" in answer


def test_a_shrunken_estimate_is_not_set_among_the_classical_statistics():
    answer = told(f"{TRIALS}; contrast = mu[a] - mu[b]", {"y": [3, 9], "n": [14, 12], "g": GROUPS})
    assert "Based on n = 2 (z = " in answer


def test_a_rating_may_be_written_as_a_factor():
    data = {"y": [1, 2, 10, 2, 1, 10, 10, 2, 10, 10], "g": GROUPS.repeat(5)}
    plain, wrapped = (first(f"{y} ~ g; family = ordinal", data) for y in ("y", "factor(y)"))
    assert wrapped.log_bf["g"] == plain.log_bf["g"]
