"""Under `by`, each group's result is its own, and one that has none does not stop the others."""

import csv
import io

import numpy as np
import polars as pl
import pytest

import bayesdsl

rng = np.random.default_rng(3)
SITES = pl.DataFrame(
    {
        "site": ["a"] * 30 + ["b"] + ["c"] * 30,
        "y": rng.gamma(9, 1, 61),
        "x": rng.normal(size=61),
        "g": np.resize(["u", "v"], 61),
        "h": [*rng.choice(["p", "q"], 31), *rng.choice(["r", "s", "t"], 30)],
    }
)
SPECS = [
    "H0: delta = 0 vs H1: delta != 0; y ~ g",
    "H0: delta = 0 vs H1: delta != 0; y ~ 1; sequential = TRUE",
    "H0: rho = 0 vs H1: rho != 0; ~ x + y",
    "H0: tau = 0 vs H1: tau != 0; ~ x + y",
    "H0: var1 = var2 vs H1: var1 != var2; y ~ g",
    "H0: independent vs H1: associated; ~ g + h",
    "H0: independent vs H1: associated; ~ g + h; sequential = TRUE",
    "H0: y ~ normal vs H1: y ~ lognormal",
    "H0: mu[u] = mu[v] vs H1: mu[u] < mu[v]; y ~ g",
    "y ~ g * x",
    "y ~ x",
    "outliers(x, y)",
]


@pytest.mark.parametrize("spec", SPECS)
def test_a_group_too_small_has_a_row_with_its_reason(spec):
    report = bayesdsl.run(spec, SITES, by="site")
    analysis = report.analyses[0]
    for site in "ac":
        alone = bayesdsl.run(spec, SITES.filter(site=site)).analyses[0]
        assert analysis.log_bf.matrix[analysis.inputs["site"] == site] == pytest.approx(alone.log_bf.matrix)
    (row,) = (row for row in report.to_dict()["analyses"][0]["rows"] if row["inputs"]["site"] == "b")
    assert set(row["log_bf"].values()) == {row["decision"], row["strength"], row["favours"]} == {None}
    assert row["reason"].split()[-1] in report.to_text()
    assert "One of the 3 groups has no result" in report.to_html()
    if "sequential" not in spec:
        lines = csv.DictReader(io.StringIO(report.to_csv()))
        assert {line["site"] for line in lines if line["reason"]} == {"b"}


def test_with_no_group_left_the_first_fault_is_the_error():
    with pytest.raises(bayesdsl.SpecError, match="site = a: a t test needs at least 2 observations"):
        bayesdsl.run("H0: delta = 0 vs H1: delta != 0; y ~ 1; by = site", {"y": [1, 2], "site": ["a", "b"]})


def test_the_only_group_with_a_result_is_named():
    report = bayesdsl.run(SPECS[0], SITES.filter(pl.col("site") != "c"), by="site")
    assert "that of the remaining group, a." in str(report.quote("answer"))


@pytest.mark.parametrize(
    ("spec", "warned"),
    [
        ("H0: delta = 0 vs H1: delta != 0; extra ~ group", True),
        ("extra ~ factor(group)", True),
        ("H0: delta = 0 vs H1: delta != 0; extra ~ group; paired = ID", False),
        ("extra ~ factor(group) + (1 | ID)", False),
        ("H0: delta = 0 vs H1: delta != 0; extra ~ 1; by = group", False),
        ("H0: delta = 0 vs H1: delta != 0; extra ~ 1; filter(group == 2)", False),
    ],
)
def test_subjects_with_several_rows_are_not_silently_taken_as_independent(spec, warned, in_examples):
    assert ("share a value of ID" in bayesdsl.run(spec, "data/sleep.csv").to_text()) == warned


@pytest.mark.parametrize(
    ("name", "warned"), [("student_id", True), ("PROLIFIC_PID", True), ("student", False)]
)
def test_a_column_of_subjects_is_known_by_its_name(name, warned):
    report = bayesdsl.run("y ~ g", {"y": [3, 1, 4, 1, 5, 9], "g": [*"aaabbb"], name: [*"ppqqrr"]})
    assert ("share a value" in report.to_text()) == warned


@pytest.mark.parametrize(("rest", "warned"), [("(1 | item)", True), ("(1 | item) + (1 | subject)", False)])
def test_a_random_term_for_items_does_not_stand_in_for_subjects(rest, warned):
    data = {
        "y": [3, 1, 4, 1, 5, 9, 2, 6],
        "g": [*"aaaabbbb"],
        "item": [*"xyxyxyxy"],
        "subject": [*"ppqqrrss"],
    }
    assert (
        "`+ (1 | subject)`" in " ".join(bayesdsl.run(f"y ~ g + {rest}", data).to_text().split())
    ) == warned


@pytest.mark.parametrize(
    ("rest", "warned"), [("", True), ("by = name", False), ("filter(name == 'a')", False)]
)
def test_rows_stacked_from_one_are_not_silently_taken_as_independent(rest, warned):
    spec = f"pivot_longer(a:b); H0: delta = 0 vs H1: delta != 0; value ~ 1; {rest}"
    report = bayesdsl.run(spec, {"a": [1, 2, 4], "b": [2, 5, 3]})
    assert ("made several rows" in report.to_text()) == warned


def test_by_takes_a_column_inside_factor():
    wrapped, bare = (bayesdsl.run(f"{SPECS[0]}; by = {by}", SITES) for by in ("factor(site)", "site"))
    assert wrapped.to_csv() == bare.to_csv()


def test_a_group_of_two_rows_gets_a_reason_in_place_of_a_contrast():
    data = {"y": [1, 2, 4, 6, 3, 5], "g": [*"uvuvuv"], "id": [*"abcdef"], "site": [*"aaaabb"]}
    report = bayesdsl.run("y ~ g + (1 | id); contrast = mu[u] - mu[v]; by = site", data)
    assert "a contrast needs at least 3 observations" in report.to_text()
