import re

import numpy as np
import pytest

import bayesdsl
from bayesdsl.evaluators.linear.evidence import METHODS
from bayesdsl.report.wording import Words
from tests.report.figures import figures

pytestmark = pytest.mark.usefixtures("in_examples")


def text(spec, data, lang="en"):
    return " ".join(str(bayesdsl.run(spec, data=f"data/{data}.csv", lang=lang)).split())


def test_post_hoc_tests_of_a_kept_factor_are_left_to_the_details():
    assert "Post hoc comparisons" in text("len ~ factor(dose); keep = ~ supp", "toothgrowth")
    kept = "len ~ supp; keep = ~ factor(dose)"
    assert "Post hoc comparisons" not in text(kept, "toothgrowth")
    assert "Post hoc comparisons" in bayesdsl.run(kept, data="data/toothgrowth.csv").to_markdown()


def test_the_answer_gives_effects_best_model_estimates_prior_and_robustness():
    answer = text("len ~ supp * factor(dose)", "toothgrowth")
    for phrase in (
        "We compared 5 models in a Bayesian ANOVA of len",
        "strong evidence for supp (BF_incl = 57.7)",
        "inconclusive for supp × dose (BF_incl = 2.73)",
        "BF = 7.84 × 10^14 against the null model",
        "95% credible intervals",
        "Cauchy(0, 0.5)",
        "survives halving or doubling",
    ):
        assert phrase in answer


def test_a_conclusion_that_depends_on_the_prior_is_named():
    answer = text("RT ~ shape * color + (shape + color | ID)", "puzzles")
    stated = float(re.search(r"shape × color \(BF_incl = ([\d.]+)\)", answer)[1])
    low, high = re.search(
        r"the conclusion for .*shape × color \(BF_incl from (\S+) to (\S+)\)", answer
    ).groups()
    assert float(low) < 10**-0.5 < stated < float(high)


def test_random_terms_are_told_from_kept_ones():
    answer = text("RT ~ shape + color + (shape | ID); keep = ~ color", "puzzles")
    assert "Every model includes color. Every model includes random effects of ID and shape × ID." in answer


def test_several_responses_are_called_that():
    assert "2 results, one for each response," in text("cbind(VitC, HeadWt) ~ Date", "cabbages")


def test_a_model_has_the_same_rank_in_both_figures_and_long_tables_are_folded():
    factors = np.indices((3, 3, 2, 2)).reshape(4, -1)
    data = dict(zip("abc", factors[:3].astype(str), strict=True)) | {"y": np.sin(np.arange(36)) + factors[0]}
    html = bayesdsl.run("y ~ factor(a) * factor(b) * factor(c)", data=data).to_html()
    bar, line = re.findall(r">1\. (.*?)</text>", html)
    assert bar == line
    assert "<summary>Coefficients</summary>" in html
    assert "<summary>Coefficients" not in bayesdsl.run("y ~ factor(a)", data=data).to_html()


def test_evidence_against_a_term_is_given_in_that_direction():
    assert re.search(
        r"substantial evidence against critical \(BF_excl = 4\.\d\d\)", text("rating ~ .", "attitude")
    )


def test_the_warning_about_a_numeric_column_comes_before_the_answer():
    shown = text("len ~ supp * dose", "toothgrowth")
    assert shown.index("with one slope") < shown.index("factor(dose)") < shown.index("Bayesian ANCOVA")


def test_a_long_table_is_cut_but_json_is_whole():
    assert "13 of 64 rows are shown" in text("rating ~ .", "attitude")
    (row,) = bayesdsl.run("rating ~ .", data="data/attitude.csv").to_dict()["analyses"][0]["rows"]
    assert len(row["log_bf"]) == 64


def test_in_a_large_space_the_leading_models_are_followed_across_scales():
    x = np.random.default_rng(0).normal(size=(16, 60))
    data = {f"x{i}": column for i, column in enumerate(x[1:])} | {"y": x[0] + 2 * x[1]}
    assert "the leading model's Bayes factor against the null runs from" in " ".join(
        str(bayesdsl.run("y ~ .", data=data)).split()
    )


@pytest.mark.parametrize("lang", ["en", "tr"])
@pytest.mark.parametrize(
    ("spec", "count"),
    [
        ("VitC ~ Date", 4),
        ("VitC ~ Cult * HeadWt + (1 | Date)", 7),
        ("VitC ~ Cult / HeadWt; model_prior = beta_binomial(1, 2)", 7),
        ("H0: VitC ~ Cult vs H1: VitC ~ HeadWt", 5),
        ("VitC ~ Cult + Date; rscale_fixed = c(0.2, 0.5, 1)", 1),
        ("VitC ~ Date + HeadWt; by = Cult; rscale_fixed = c(0.2, 0.5, 1)", 2),
        ("H0: cbind(VitC, HeadWt) ~ 1 vs H1: cbind(VitC, HeadWt) ~ Date", 1),
        ("VitC ~ Date; H0: unconstrained vs H1: mu[d16] < mu[d21]", 3),
    ],
)
def test_every_shape_of_result_is_fully_worded_and_drawn(spec, count, lang):
    html = bayesdsl.run(spec, data="data/cabbages.csv", lang=lang).to_html()
    assert html.count("<svg") == count
    assert not re.search(r"\{\w+(:\w+)?\}|\bNone\b|\bnan\b", html.partition("<body")[2])


def test_terms_read_as_in_a_paper_but_a_columns_own_name_is_kept():
    data = {"y": np.sin(np.arange(24)), "a:b": np.tile(["p", "q"], 12), "week": np.repeat([1, 2, 3], 8)}
    shown = str(bayesdsl.run("y ~ `a:b` * factor(week)", data=data))
    assert "a:b × week" in shown and "factor(" not in shown and "a × b" not in shown


def test_levels_and_columns_stay_text():
    data = {"y": np.sin(np.arange(12)), "<i>{{7*7}}": np.tile(["<script>", "50%_$x", "=1+1"], 4)}
    html = bayesdsl.run("y ~ `<i>{{7*7}}`", data=data).to_html()
    assert "&lt;script&gt;" in html and "&lt;i&gt;{{7*7}}" in html
    assert "<script>" not in html and "<i>{" not in html


@pytest.mark.parametrize("call", ["as.factor", "Factor"])
def test_every_spelling_of_factor_is_the_same_term(call):
    assert text(f"len ~ supp * {call}(dose)", "toothgrowth") == text(
        "len ~ supp * factor(dose)", "toothgrowth"
    )
    with pytest.raises(bayesdsl.SpecError, match="cannot be a random one too"):
        text(f"len ~ {call}(dose) + (1 | dose)", "toothgrowth")


def test_slopes_of_different_sizes_each_keep_their_digits():
    rng = np.random.default_rng(3)
    data = {"a": rng.normal(size=40), "b": rng.normal(size=40), "c": 1e4 * rng.normal(size=40)}
    report = bayesdsl.run("y ~ a + b + c", data=data | {"y": data["c"] / 1e4 + rng.normal(size=40)})
    written = re.search(r"^c +(\S+) +\S+ +\S+ +\S+$", str(report), re.MULTILINE)
    assert float(written[1]) == pytest.approx(
        report.analyses[0].tables["coefficients"]["estimate"][3], rel=0.01
    )


def test_every_method_of_integration_is_worded():
    assert [method for method in METHODS if f"method.{method}" not in Words("en", "models")] == []


def test_nested_units_are_counted_in_each_nest():
    school, room, _ = np.indices((4, 3, 5)).reshape(3, -1)
    data = {"y": np.sin(np.arange(60)), "x": school / 2, "school": school, "room": room}
    shown = " ".join(str(bayesdsl.run("y ~ x + (1 | school/room)", data=data)).split())
    assert "60 observations from 4 schools and 12 units (school × room)" in shown


def test_a_slope_that_a_far_stronger_one_outweighs_is_named():
    x, z, noise = np.random.default_rng(0).normal(size=(3, 100))
    shown = str(bayesdsl.run("y ~ x + z", data={"y": 100 * x + 0.3 * z + noise, "x": x, "z": z}))
    assert "The evidence against z is at odds with the classical test" in " ".join(shown.split())


def test_the_figure_of_an_interaction_draws_its_means_along_the_chosen_axis():
    for setting, labels, order in (
        ("", ["d16", "d20", "d21"], [0, 1, 2, 3, 4, 5]),
        ("; x_axis = Cult", ["c39", "c52"], [0, 3, 1, 4, 2, 5]),
    ):
        report = bayesdsl.run(f"HeadWt ~ Cult * Date; figures = groups{setting}", data="data/cabbages.csv")
        figure, means = figures(report)["groups"], report.analyses[0].tables["means"]["estimate"][5:]
        assert figure.x.labels == labels
        figure.assert_shows(np.vstack(figure.lines), y=means[order])


def test_a_direction_and_a_quote():
    report = bayesdsl.run("len ~ supp * factor(dose); show = BF01", data="data/toothgrowth.csv")
    assert " ".join(str(report.quote("inclusion", "dose:supp")).split()) == f"BF_excl = {1 / 2.7263:.3f}"


def test_a_generalised_answer_sets_each_level_against_the_first():
    data = {"y": [1, 0] * 3, "arm": [*"aabbcc"], "n": [1000, 1000, 2000, 1000, 1000, 4000]}
    answer = " ".join(str(bayesdsl.run("y ~ arm; weights = n; report = short", data=data)).split())
    found = re.search(r"Against arm = a, the odds ratios .*? are (\S+) \S+ \S+ for b and (\S+) ", answer)
    assert [float(ratio) for ratio in found.groups()] == pytest.approx([2, 1 / 4], rel=0.01)


@pytest.mark.parametrize(
    "question", ["", "contrast = mu[OJ] - mu[VC]", "H0: mu[OJ] = mu[VC] vs H1: mu[OJ] > mu[VC]"]
)
def test_a_kept_indicator_is_named_without_a_warning(question):
    answer = text(f"mutate(high = dose %/% 2); len ~ supp; keep = ~ high; {question}", "toothgrowth")
    assert "Every model includes high." in answer
    assert "Warning" not in answer


def test_the_one_figure_of_a_short_report_is_of_the_tested_factor():
    report = bayesdsl.run("len ~ supp; keep = ~ factor(dose); report = short", data="data/toothgrowth.csv")
    assert "len by supp: observations" in re.sub("<.*?>", "", report.to_html())


def test_a_mixed_model_of_accuracy_says_whom_it_predicts_and_draws_that_legibly():
    data = {"k": [96, 98, 95, 99, 93, 94, 97, 92], "g": [*"aaaabbbb"], "id": range(8)}
    report = bayesdsl.run("cbind(k, 100 - k) ~ g + (1 | id); family = binomial", data=data)
    assert "these are for a typical unit" in report.to_html()
    assert min(map(float, figures(report)["groups"].y.labels)) > 0.5


def test_numbered_subjects_are_not_silently_a_slope_and_days_are_not_called_groups():
    data = {"y": np.sin(np.arange(96)), "day": np.arange(96) % 8, "subject": np.arange(96) // 8 + 301}
    (note,) = bayesdsl.run("y ~ day + subject", data).analyses[0].notes
    assert (note.warning, note.values["term"]) == (True, "(1 | subject)")
