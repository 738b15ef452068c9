"""`report`, `figures`, `show`, `x_axis` and `printed_tables`."""

import re

import numpy as np
import pytest

import bayesdsl
from tests.report.figures import figures

POINTS = "H0: mu = 0 vs H1: mu = 1; sigma2 = 1"  # BF01 = exp(-n (xbar - 1/2))


def said(spec, **arguments):
    return " ".join(str(bayesdsl.run(spec, **arguments)).split())


def test_a_short_report_has_a_paragraph_a_table_and_a_figure_for_each_test(teeth_spec):
    spec = f"report = short\ntest\n{teeth_spec}\ntest\n{teeth_spec.partition('; ')[2]}"
    report = bayesdsl.run(spec)
    page = report.to_html()
    assert [page.count(part) for part in ('class="answer"', "<table", "<figure", "<details")] == [2, 2, 2, 0]
    assert "Rouder, J. N., Speckman" in page
    assert report.analyses[0].tables.keys() == bayesdsl.run(teeth_spec).analyses[0].tables.keys()


@pytest.mark.parametrize(
    ("asked", "drawn"),
    [("c(observations, density)", ["observations", "density"]), ("FALSE", []), ("fit", [])],
)
def test_the_user_chooses_the_figures(teeth_spec, asked, drawn):
    page = bayesdsl.run(f"{teeth_spec}; figures = {asked}").to_html()
    assert re.findall(r'download="\d+-(\w+)', page) == drawn
    assert ("It has <code>density</code>" in page) == (asked == "fit")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("figures = densty", "did you mean `density`"),
        ("show = BF12", "did you mean"),
        ("x_axis = dose", "name a factor of the formula"),
        ("printed_tables = 2", "goes with `printed:`"),
        ("printed: P(H0) = 0.1; printed_tables = 2:3", "cannot share"),
    ],
)
def test_faults(setting, message):
    with pytest.raises(bayesdsl.SpecError, match=message):
        bayesdsl.run(f"{POINTS}; n = 5; xbar = 1; {setting}")


def test_show_sets_the_direction_everywhere():
    one = said(f"{POINTS}; n = 5; xbar = 1; show = BF01")
    assert "strong evidence for H1 over H0" in one and "(BF01 = 0.0821)" in one and "BF10" not in one
    other = said(f"{POINTS}; n = 5; xbar = 0; show = BF10")
    assert "strong evidence for H0 over H1" in other and "(BF10 = 0.0821)" in other and "BF01" not in other
    many = bayesdsl.run(f"{POINTS}; n = 5; xbar = c(0, 0.25, 1); show = BF01")
    assert "BF01 above 1 favours H0" in str(many) and "BF10" not in str(many)
    sweep = figures(many)["sweep"]
    sweep.assert_shows(sweep.lines[0], y=np.exp([2.5, 1.25, -2.5]))
    assert many.analyses[0].log_bf["H1"] == pytest.approx([-2.5, -1.25, 2.5])


def test_show_turns_robustness_and_monitoring_too():
    spec = "H0: delta = 0 vs H1: delta != 0; y ~ 1; sequential = TRUE; show = BF01"
    report = bayesdsl.run(spec, data={"y": np.random.default_rng(0).normal(1, size=20)})
    assert "BF<sub>10" not in report.to_markdown().partition("## How to read")[0]
    drawn, expected = figures(report), np.exp(-report.analyses[0].log_bf["H1"])
    drawn["sequential"].assert_shows(drawn["sequential"].lines[0][-1:], y=expected)
    drawn["robustness"].assert_shows(drawn["robustness"].points[0], y=expected)


@pytest.mark.parametrize(("named", "labels"), [("supp", ["OJ", "VC"]), ("factor(dose)", ["0.5", "1", "2"])])
def test_x_axis_picks_a_factor_of_a_formula(named, labels, in_examples):
    report = bayesdsl.run(
        f'len ~ supp * factor(dose); data = "data/toothgrowth.csv"; x_axis = {named}; figures = groups'
    )
    assert figures(report)["groups"].x.labels == labels


def test_x_axis_picks_the_sweep_or_the_factor():
    sweep = figures(bayesdsl.run(f"{POINTS}; n = c(5, 10); xbar = c(0, 0.25, 1); x_axis = n"))["sweep"]
    sweep.assert_shows(sweep.lines[0], [5, 10], np.exp([-2.5, -5]))
    data = {"arm": list("aaaabb"), "result": list("uuuvuv")}
    bars = figures(bayesdsl.run("H0: independent vs H1: associated; ~ arm + result; x_axis = result", data))
    assert bars["shares"].x.labels == ["u", "v"]
    bars["shares"].y.assert_shows(bars["shares"].areas[0][..., 1].max(axis=1), [0.75, 0.5])


@pytest.mark.parametrize("lang", ["en", "tr"])
@pytest.mark.parametrize(
    ("word", "verdict"), [("güçlü", "agrees"), ("GÜÇLÜ", "agrees"), ("kesin", "differs")]
)
def test_a_printed_word_may_be_in_either_language(lang, word, verdict):
    report = bayesdsl.run(f"{POINTS}; n = 5; xbar = 1; printed: strength = {word}", lang=lang)
    assert report.analyses[0].audits[0].verdicts == (verdict,)
    assert f" {word} " in str(report)


def test_a_model_is_set_out_once(teeth, teeth_spec):
    twice = bayesdsl.run(f'test "First"\n{teeth_spec}\ntest "Second"\n{teeth_spec}').to_markdown()
    assert twice.count("```math") == teeth.to_markdown().count("```math")
    assert "The model is that of “First”, above." in twice
