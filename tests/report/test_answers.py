"""What the sentences and tables say."""

import csv
import gc
import math
import re
import weakref

import numpy as np
import openpyxl
import pytest

import bayesdsl
from bayesdsl.report.review import log_prior_needed

KNOWN = "H0: mu = 0 vs H1: mu != 0; sigma2 = 1"
T_TEST = "H0: delta = 0 vs H1: delta != 0"


def said(spec, **options):
    return " ".join(str(bayesdsl.run(spec, **options)).split())


def unit_information(n, xbar, sd=1):
    """BF10 for a normal mean with variance 1, under mu ~ normal(0, sd)."""
    shrink = n * sd**2 / (1 + n * sd**2)
    return math.sqrt(1 - shrink) * math.exp(n * xbar**2 * shrink / 2)


def test_the_answer_has_every_part():
    text = said(f"{KNOWN}; n = 5; xbar = 1")
    for part in (
        "We compared H0 (mu = 0) with H1 (mu != 0)",
        "substantial evidence for H1 over H0 on Jeffreys's scale as condensed by Kass and Raftery",
        "(BF10 = 3.28)",
        "P(H0 | data) = 0.234",
        "0.83 (posterior median; 95% credible interval [0.03, 1.63]",  # normal(5/6, 1/6)
        "the default, mu ~ Normal(0, 1)",
        "sensitive to the prior",
        f"half to twice as wide, BF10 runs from {unit_information(5, 1, 2):.2f}"
        f" to {unit_information(5, 1, 0.8**0.5):.2f}",
        "BF01 = 0.305",
    ):
        assert part in text


@pytest.mark.parametrize(
    ("given", "part"),
    [
        (
            "n = 99; xbar = 0",
            "for H0 over H1 on Jeffreys's scale as condensed by Kass and Raftery (BF01 = 10.0)",
        ),
        ("n = 99; xbar = 0", "stays at least substantial"),
        ("n = 1; xbar = 1", "The evidence is inconclusive"),
        ("n = 1; xbar = 1", "stays inconclusive"),
        (
            "n = 20; xbar = 0.75; scale = kass_raftery",
            "strong evidence for H1 over H0 on Kass and Raftery's scale",
        ),
        ("n = 5; xbar = 1; P(H0) = 0.9", "P(H0) = 0.9 and P(H1) = 0.1"),
        ("n = 5; xbar = 1; method = published", "They are not posterior probabilities"),
        ("n = c(5, 10, 20); xbar = c(0, 1)", "2 favour H0, 3 favour H1 and 1 is inconclusive"),
        ("n = 1:500; xbar = 0", "60 of 500 rows are shown"),
    ],
)
def test_direction_strength_and_robustness(given, part):
    assert part in said(f"{KNOWN}; {given}")


def test_a_tie_and_a_bayes_factor_beyond_floats():
    points = "H0: mu = 0 vs H1: mu = 1; sigma2 = 1"
    assert "support H0 and H1 about equally" in said(f"{points}; n = 5; xbar = 0.5")
    text = said(f"{points}; n = 1514; xbar = 1")  # exp(757)
    assert "BF10 = 5.77 × 10^328" in text
    assert "P(H0 | data) = 1.7 × 10^-329" in text


def test_two_close_leaders_are_also_set_against_the_baseline():
    text = said("H0: mu = 0 vs H1: mu = 1 vs H2: mu = 1.1; sigma2 = 1; n = 10; xbar = 1")
    assert "for H1 over H0 is decisive (BF10 = 148). Between H1 and H2 it is inconclusive" in text  # exp(5)


def test_turkish_has_decimal_commas_and_no_english(teeth_spec):
    report = bayesdsl.run(teeth_spec, lang="tr")
    assert "BF10 = 1,20" in " ".join(str(report).split())
    prose = re.sub(
        r"<(style|pre|code|footer)>.*?</\1>|<p class=.reference.*?</p>|<[^>]*>|bayesdsl [\d.]+",
        " ",
        report.to_html(),
        flags=re.S,
    )
    assert not re.search(r"\b(the|and|prior|of|Table|Figure)\b|\d\.\d", prose)


def test_an_audit_is_counted_marked_and_explained():
    text = said(
        "test\nH0: mu = 0 vs H1: mu = 1; sigma2 = 1; n = c(5, 20, 10); xbar = 0\n"
        'printed: P(H0) = c(0.924, 0.999, 0.5); note = "A misprint."'
    )
    assert (
        "Of the 3 printed values, 1 agrees, 1 is off by at most one in the last digit and 1 differs" in text
    )
    assert "A misprint." in text
    assert (
        "5 0.924 0.9241 ✓ 20 0.999 0.99995 ≈ 10 0.5 0.99 ✗ ✓ agrees; ≈ off in the last digit; ✗ differs."
        in text
    )


def test_dropped_rows_are_reported():
    text = said(f"{T_TEST}; y ~ 1", data={"y": [1.0, 2.5, math.nan, 0.3, 4.0]})
    assert "5 rows of the table passed from Python. 1 row was left out for missing values." in text


def test_means_keep_the_digits_that_their_spread_calls_for():
    report = bayesdsl.run(f"{T_TEST}; y ~ 1", data={"y": 1e6 + np.array([0.1, 0.2, 0.3])})
    assert "| 3 | 1000000.200 | 0.100 |" in report.to_markdown()


def test_the_prior_needed_gives_a_posterior_of_95_percent():
    spec = "H0: delta = 0 vs up: delta > 0 vs down: delta < 0; t = 2; n = 20"
    needed = math.exp(log_prior_needed(bayesdsl.run(spec).analyses[0], np.arange(1), 1)[0])
    assert bayesdsl.run(f"{spec}; P(up) = {needed!r}").analyses[0].posterior["up"][0] == pytest.approx(0.95)


def test_the_folded_part_reproduces_the_analysis(teeth):
    folded = teeth.to_markdown().partition("### Model and method")[2]
    spec = re.search(r"```r\n(.*?)```", folded, re.S)[1]
    assert bayesdsl.run(spec).analyses[0].log_bf["H1"] == teeth.analyses[0].log_bf["H1"]
    assert teeth.analyses[0].data[0].checksum() in folded
    assert "```math" in folded


def test_the_scale_is_shown_as_the_papers_table_1(teeth):
    assert "| 3.16 – 10 | 0.1 – 0.316 | substantial |" in teeth.to_markdown()


def test_a_wide_table_fits_the_terminal():
    cases = {"t": [1.0, 2.0], "n": [10, 20], "study": ["a long name " * 12, "b"]}
    report = bayesdsl.run("H0: delta = 0 vs increase: delta > 0 vs decrease: delta < 0", cases=cases)
    assert max(map(len, str(report).splitlines())) <= 100


def test_a_hypothesis_named_by_a_word_is_not_read_as_one():
    text = said("none: mu = 0 vs over: mu = 1; sigma2 = 1; n = 5; xbar = 1")
    assert "strong evidence for H_over over H_none" in text


@pytest.mark.parametrize(
    ("hypotheses", "ending"),
    [
        ("H0: mu = 0 vs H1: mu != 0", "(z = 2, p = 0.046)."),
        ("H0: mu = 0 vs H1: mu > 0", "(z = 2, one-sided p = 0.023)."),
        ("H0: -1 < mu < 1 vs H1: otherwise; prior: mu ~ normal(0, 1)", "mean = 1."),
    ],
)
def test_a_p_value_says_its_sides_and_is_not_given_for_an_interval(hypotheses, ending):
    assert said(f"{hypotheses}; sigma2 = 1; n = 4; xbar = 1").endswith(ending)


def test_quantities_printed_for_the_same_rows_share_a_table():
    spec = "H0: mu = 0 vs H1: mu = 1; sigma2 = 1; n = 5; xbar = c(0, 1)"
    text = said(f"{spec}; printed: P(H0) = c(0.924, 0.076); printed: decision = c(H0, H0)")
    assert "0 0.924 0.9241 ✓ H0 H0 ✓ 1 0.076 0.0759 ✓ H0 H1 ✗" in text


def test_the_terminal_says_which_sheet_was_read_and_what_was_skipped(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Week 2"
    for line in (["y", "g"], [1.0, "a"], [2.5, "a"], [0.3, "b"], [4.0, "b"], [], ["Source: a notebook"]):
        book.active.append(line)
    book.save(tmp_path / "book.xlsx")
    text = said(f"{T_TEST}; y ~ g", data=tmp_path / "book.xlsx")
    assert "1 line of notes below the table was skipped. The sheet read was “Week 2”." in text


def test_the_terminal_names_a_code_page_that_it_assumed(tmp_path):
    for encoding in ("cp1254", "utf-8"):
        (tmp_path / "a.csv").write_text("y,g\n1,kız\n2,kız\n4,erkek\n7,erkek\n", encoding=encoding)
        text = said(f"{T_TEST}; y ~ g", data=tmp_path / "a.csv")
        assert ("was read as Windows-1254" in text) == (encoding == "cp1254")


def test_a_sequence_is_told_tabled_drawn_and_exported():
    y = np.random.default_rng(0).normal(0.8, size=30)
    spec = f"{KNOWN}; y ~ 1; sequential = TRUE; P(H0) = c(0.5, 0.9)"
    steps = np.array([unit_information(n, y[:n].mean()) for n in range(1, 31)])
    first = int((steps >= 10).argmax()) + 1
    text = said(spec.rpartition(";")[0], data={"y": y})
    assert f"first reached 10, in favour of H1, at n = {first}." in text
    assert f" {first} {steps[first - 1]:.1f} " in text
    report = bayesdsl.run(spec, data={"y": y})
    assert "with one line for each result" in report.to_html()
    lines = list(csv.DictReader(report.to_csv().splitlines()))
    assert [float(line["bf_H1_vs_H0"]) for line in lines] == pytest.approx([*steps, *steps])
    assert [float(line["posterior_H0"]) for line in lines[30:]] == pytest.approx(9 / (9 + steps))


def test_turkish_lists_take_semicolons_only_between_decimals():
    assert "H1 (mu = 1), H2 (mu = 2) ve H3" in said(
        "H0: mu = 0 vs H1: mu = 1 vs H2: mu = 2 vs H3: mu = 3; sigma2 = 1; n = 5; xbar = 1", lang="tr"
    )
    assert "sigma² = 1,5; n = 5 ve" in said(
        "H0: mu = 0 vs H1: mu = 1; sigma2 = 1.5; n = 5; xbar = 1", lang="tr"
    )


def test_a_default_prior_that_differs_by_row_is_shown():
    text = said("H0: mu = 0 vs H1: mu != 0; sigma = c(1, 2); n = 10; xbar = 1")
    assert "Normal(0, SD)" in text and "prior SD" in text
    assert f" 2 2 {unit_information(10, 0.5):.3f} " in text


def test_robustness_is_tabled_in_the_direction_of_the_answer():
    cells = " | ".join(f"{1 / unit_information(99, 0, sd):.1f}" for sd in (1, 2**0.5, 2, 4))
    markdown = bayesdsl.run(f"{KNOWN}; n = 99; xbar = 0").to_markdown()
    assert re.search(rf"^\| BF<sub>01</sub> \|.* {re.escape(cells)} \|$", markdown, re.M)


def test_results_too_many_to_name_are_all_drawn():
    report = bayesdsl.run(T_TEST, cases={"t": np.linspace(-3, 3, 200), "n": np.arange(10, 210)})
    assert "for all 200 results" in report.to_html()


def test_robustness_claims_only_the_priors_that_were_tried():
    text = said("H0: independent vs H1: associated; table = rbind(c(48, 27), c(43, 48))")
    assert "concentrations from 1 to 2 times as large" in text  # none below 1 is allowed


def test_numeric_levels_take_the_decimal_comma(teeth_spec):
    text = said(f"{teeth_spec}; by = dose", lang="tr")
    assert " 0,5 " in text and "0.5" not in text


def test_a_turkish_bayes_factor_cannot_be_read_as_a_decimal_number():
    text = said("H0: mu = 0 vs H1: mu = 1; sigma2 = 1; n = c(16, 20); xbar = 1", lang="tr")
    assert "2 980 (n = 16) ile 22 000 (n = 20)" in text  # exp(8) and exp(10)


def test_weak_evidence_brings_no_decision_and_even_evidence_does_not_lean():
    points = "H0: mu = 0 vs H1: mu = 1; sigma2 = 1; n = 5"
    weak, even, strong = (said(f"{points}; xbar = {mean}") for mean in (0.4, 0.5005, 1))
    assert "lean towards H0" in weak
    assert "about equally (BF10 = 1.00)" in even
    assert "decision" not in weak + even
    assert "The decision is H1" in strong


def test_prose_has_powers_of_ten_and_no_spelled_accents():
    report = bayesdsl.run("H0: mu = 0 vs H1: mu = 1; sigma2 = 1; n = 65; xbar = 1")
    assert "1.30\u00a0×\u00a010<sup>14</sup>" in report.to_html()  # exp(32.5)
    assert "1.30\u00a0×\u00a010<sup>14</sup>" in report.to_markdown()
    assert "(BF10 = 1.30 × 10^14)" in " ".join(str(report).split())
    assert "xbar" not in str(report)


def test_groups_named_x_and_y_are_not_drawn_as_a_correlation_matrix():
    data = {"v": np.random.default_rng(0).normal(size=40), "x": list("ab") * 20, "y": list("ccdd") * 10}
    page = bayesdsl.run(f"{T_TEST}; v ~ 1; by = x + y", data=data).to_html()
    assert "Forest plot" in page
    assert "for each pair" not in page


def test_a_report_that_is_dropped_frees_its_results():
    report = bayesdsl.run(f"{T_TEST}; t = 2; n = 20")
    report.to_text()
    result = weakref.ref(report.analyses[0])
    del report
    gc.collect()
    assert result() is None


def test_a_turkish_dotted_capital_loses_its_case_and_gains_no_dot():
    spec = "H0: delta = 0 vs H1: delta != 0; y ~ g; lang = tr"
    page = bayesdsl.run(spec, data={"y": [1, 2, 3, 4, 7, 5], "g": [*"aaabbb"]}).to_markdown()
    assert "ikinci ortalama" in page
