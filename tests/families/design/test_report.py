import re

import pytest

import bayesdsl

T = "H0: delta = 0 vs H1: delta != 0; "
TWO = "H0: p1 = p2 vs H1: p1 != p2; "
SPECS = {  # with the number of figures
    T + "n1 = 30; n2 = 45; design(0.5)": 2,
    T + "n1 = c(20, 40); design(c(0.3, 0.5), c(3, 10))": 2,
    T + "n = 20; paired = TRUE; design(normal(c(0.3, 0.5), 0.1))": 1,
    T + "design(c(1e-7, 0.5), power = 0.8)": 1,
    T + "design(0.5, max_n = 30, step = 5, ratio = 2); draws = 100": 2,
    T + "design(c(0.3, 0.5), max_n = 30, groups = 1); draws = 100": 2,
    "H0: mu <= 0 vs H1: mu > 0; sigma = 1; design(0, power = 0.8)": 2,
    "H0: rho = 0 vs up: rho > 0 vs down: rho < 0; n = 50; design(0.3)": 2,
    "H0: p = 0.5 vs H1: p != 0.5; design(0.65, power = 0.8)": 2,
    TWO + "n = 12; design(p1 = 0.8, p2 = 0.4)": 2,
    TWO + "n = 12; design(effect = 1, p2 = c(0.2, 0.4), null = 0.1)": 2,
}


def prose(spec):
    return " ".join(str(bayesdsl.run(spec)).split())


@pytest.mark.parametrize("lang", ["en", "tr"])
@pytest.mark.parametrize("spec", SPECS)
def test_every_kind_has_its_paragraph_table_and_figures(spec, lang):
    report = bayesdsl.run(f"lang = {lang}; {spec}")
    html = report.to_html()
    assert html.count("<svg") == SPECS[spec]
    assert "<table" in html
    assert not re.search(r"\{\w+(:\w+)?\}|\bnan\b", report.to_markdown().replace("\\", "").split("\n### ")[0])


def test_the_paragraph_states_the_plan_and_its_risks():
    text = prose(T + "n1 = 100; n2 = 100; design(effect = 0.5, threshold = 10)")
    assert "We will collect 100 observations per group (200 in all)." in text
    assert "If delta = 0.5, the probability of compelling evidence is 0.700 for H1" in text
    assert "no result can be compelling evidence for H0" in text


def test_the_turkish_paragraph():
    text = prose("lang = tr; " + T + "n1 = 100; n2 = 100; design(effect = 0.5, threshold = 10)")
    assert "grup başına 100 (toplam 200) gözlem toplanacaktır" in text
    assert "H1 lehine 0,700" in text


@pytest.mark.parametrize(
    "spec, phrase",
    [
        ("H0: p = 0.5 vs H1: p != 0.5; design(0.65, power = 0.8)", "some larger samples fall short of 0.8"),
        ("H0: mu <= 0 vs H1: mu > 0; sigma = 1; design(0, power = 0.8)", "lies on the border"),
        (T + "design(1e-7, power = 0.8)", "No sample size gives compelling evidence for H1"),
        (T + "design(0.5, max_n = 30, ratio = 2)", "30 observations in the first group and 60 in the second"),
        (TWO + "n = 12; design(p1 = 0.8, p2 = 0.4)", "If p1 = p2 = 0.4"),
    ],
)
def test_phrases(spec, phrase):
    assert phrase in prose(spec)
