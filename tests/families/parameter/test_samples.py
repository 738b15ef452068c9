"""Which observations a test of one parameter takes from its data."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import bayesdsl

PROPORTION = "H0: p = 0.5 vs H1: p > 0.5; y ~ 1; success = "
T_TEST = "H0: delta = 0 vs H1: delta > 0; "
DATA = {"y": np.array([3.0, 5, 4, 9]), "z": np.array([1.0, 4, 4, 2]), "g": [*"abab"], "id": [1, 1, 2, 2]}


def inputs(spec, data):
    return {name: column[0] for name, column in bayesdsl.run(spec, data=data).analyses[-1].inputs.items()}


@pytest.mark.parametrize(
    ("outcomes", "stated", "successes"),
    [
        ([1, 1, 1], "1.0", 3),
        ([1, 1, 1], "TRUE", 3),
        ([True, True, True], "1", 3),
        ([True, True, True], "T", 3),
        ([True, False, False], "0", 2),
        ([0, 0, 0], "1", 0),
        ([False, False, False], "T", 0),
        (["M", "M", "M"], "F", 0),
        (["no", "no", "no"], "yes", 0),
    ],
)
def test_the_stated_success_is_found_by_its_value(outcomes, stated, successes):
    assert inputs(PROPORTION + stated, {"y": outcomes})["successes"] == successes


@pytest.mark.parametrize(("outcomes", "stated"), [(["Yes"] * 3, "1"), ([1] * 3, "yes"), ([*"FMF"], "0")])
def test_a_code_is_not_taken_for_a_label_that_never_occurs(outcomes, stated):
    with pytest.raises(bayesdsl.SpecError, match="no outcome is"):
        inputs(PROPORTION + stated, {"y": outcomes})


@pytest.mark.parametrize(
    ("response", "mean"), [("10 - y", 4.75), ("y - sqrt(4)", 3.25), ("y - 2 * 3", -0.75)]
)
def test_a_column_less_a_constant_is_one_sample(response, mean):
    assert inputs(f"{T_TEST}{response} ~ 1", DATA)["xbar"] == pytest.approx(mean)


def test_a_shared_id_leaves_a_difference_of_columns_alone():
    assert inputs(f"paired = id; test; {T_TEST}y ~ g; test; {T_TEST}y - z ~ 1", DATA)["xbar"] == 2.5


def test_a_difference_of_columns_cannot_be_unpaired():
    with pytest.raises(bayesdsl.SpecError, match="`paired` is not used"):
        inputs(f"{T_TEST}y - z ~ 1; paired = FALSE", DATA)


def test_a_correlation_matrix_can_leave_columns_out():
    found = bayesdsl.run("~ . - ID", data=DATA).analyses[0]
    assert found.inputs["r"] == pytest.approx([np.corrcoef(DATA["y"], DATA["z"])[0, 1]])
    with pytest.raises(bayesdsl.SpecError, match="no column `typo`"):
        bayesdsl.run("~ . - typo", data=DATA)


@pytest.mark.parametrize(("flag", "size"), [('"FALSE"', "n1"), ("`false`", "n1"), ('"TRUE"', "n")])
def test_paired_may_be_quoted(flag, size):
    assert inputs(f"{T_TEST}x = c(1, 5, 4); y = c(2, 2, 7); paired = {flag}", None)[size] == 3


def test_no_output_shows_the_ids_of_pairs():
    ids = [f"patient-{number}" for number in (1, 1, 2, 2, 3, 3, 4)]
    data = {"y": [3.0, 5, 4, 9, 1, 2, 6], "g": [*"abababa"], "id": ids}
    report = bayesdsl.run(f"{T_TEST}y ~ g; paired = id", data=data)
    for text in (str(report), report.to_json(), report.to_html(), report.to_csv()):
        assert "patient-" not in text
    assert "One pair was left out" in str(report)
    assert "identifies 4 subjects" in report.to_html()


def test_kendall_takes_an_ordered_factor_by_its_order():
    words, codes = ["low", "medium", "high"], [0, 2, 1, 1, 2, 0, 2]
    data = {"x": [1, 7, 3, 5, 4, 2, 9], "y": [words[code] for code in codes]}
    spec = "H0: tau = 0 vs H1: tau != 0; ~ x + y"
    found = inputs(spec, pl.DataFrame(data, schema_overrides={"y": pl.Enum(words)}))
    assert found["r"] == pytest.approx(stats.kendalltau(data["x"], codes).statistic)
    with pytest.raises(bayesdsl.SpecError, match="have no order"):
        inputs(spec, data)


@pytest.mark.parametrize(
    ("counted", "other"),
    [
        ("cured", "not cured"),
        ("Correct", "Incorrect"),
        ("smoker", "non-smoker"),
        ("vaccinated", "unvaccinated"),
        ("pass", "fail"),
        ("hasta", "hasta değil"),
    ],
)
def test_the_outcome_counted_is_the_one_that_the_other_negates_and_is_named(counted, other):
    data = {"y": [counted, other, counted, other, other], "g": [*"aaabb"]}
    report = bayesdsl.run("H0: p1 = p2 vs H1: p1 > p2; y ~ g", data=data)
    assert report.analyses[0].inputs["successes1"][0] == 2
    assert f"“{counted}”" in " ".join(str(report).split())


@pytest.mark.parametrize("outcomes", [["alive", "dead"], [1, 2], [-1, 0]])
def test_labels_that_leave_the_outcome_open_are_asked_about(outcomes):
    with pytest.raises(bayesdsl.SpecError, match="do not say which outcome to count") as caught:
        inputs("H0: p = 0.5 vs H1: p > 0.5; y ~ 1", {"y": outcomes})
    assert f'success = "{outcomes[1]}"' in caught.value.hint


@pytest.mark.parametrize("parameter", ["rho", "tau"])
def test_a_correlation_matrix_says_that_each_pair_keeps_its_own_rows(parameter):
    data = {"a": [1, 2, 3, 5, 4, 7], "b": [2, 1, 5, 3, 9, 4], "c": [None, None, 1, 4, 2, 2]}
    report = bayesdsl.run(f"H0: {parameter} = 0 vs H1: {parameter} != 0; ~ a + b + c", data=data)
    assert report.analyses[0].inputs["n"].tolist() == [6, 4, 4]
    assert "2 rows have missing values; each result leaves out only" in " ".join(str(report).split())
