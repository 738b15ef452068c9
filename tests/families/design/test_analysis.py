from itertools import product

import numpy as np
import pytest

import bayesdsl

T = "H0: delta = 0 vs H1: delta != 0; "
P = "H0: p = 0.5 vs H1: p != 0.5; "
TWO = "H0: p1 = p2 vs H1: p1 != p2; "


def analysis(spec, **tables):
    return bayesdsl.run(spec, **tables).analyses[0]


@pytest.mark.parametrize(
    "spec, same",
    [
        (T + "n1 = 40; n2 = 40; design(effect = 0.5, threshold = 10)", T + "n1 = 40; design(0.5)"),
        (T + "n1 = 40; n2 = 40; design(0.5)", T + "n = 40; design(0.5, groups = 2)"),
        (T + "n1 = 40; n2 = 40; design(0.5)", "H0: mu1 = mu2 vs H1: mu1 != mu2; n = 40; design(0.5)"),
        (T + "n1 = 30; n2 = 33; design(0.5)", T + "n1 = 30; design(0.5, ratio = 1.1)"),
        (T + "n1 = 25; n2 = 38; design(0.5)", T + "n1 = 25; design(0.5, ratio = 1.5)"),
        (T + "n = 40; design(0.5)", "H0: mu = 100 vs H1: mu != 100; n = 40; design(0.5)"),
        (T + "n = 40; design(0.5)", "H0: mu1 = mu2 vs H1: mu1 != mu2; paired = TRUE; n = 40; design(0.5)"),
        (T + "n = 40; design(0.5, 3)", T + "n = 40; threshold = 3; P(H0) = 0.9; design(0.5)"),
        (TWO + "n = 30; design(p1 = 0.75, p2 = 0.5)", TWO + "n = 30; design(effect = log(3), p2 = 0.5)"),
    ],
)
def test_spellings_of_one_design(spec, same):
    assert analysis(same).probability.matrix == pytest.approx(analysis(spec).probability.matrix, abs=1e-12)


def test_sweeps_give_the_rows_that_single_designs_do():
    spec = T + "prior: delta ~ cauchy(0, {}); n = {}; design(effect = normal({}, 0.1), threshold = {})"
    swept = analysis(spec.format("c(0.5, 1)", "c(20, 90)", "c(0.2, 0.5)", "c(3, 10)"))
    assert swept.varying == ("prior_scale", "n", "effect_mean", "threshold")
    for row, found in enumerate(swept.probability.matrix):
        single = analysis(spec.format(*(swept.inputs[name][row] for name in swept.varying)))
        assert found == pytest.approx(single.probability.matrix[0], abs=1e-9)


def test_cases_fill_the_arguments():
    found = analysis(T + "design(threshold = k)", cases={"n": [20, 50], "effect": [0.8, 0.3], "k": [3, 6]})
    assert found.probability.matrix[1] == pytest.approx(
        analysis(T + "n = 50; design(0.3, 6)").probability.matrix[0]
    )


def test_misleading_evidence_is_for_any_false_hypothesis():
    found = analysis("H0: delta = 0 vs up: delta > 0 vs down: delta < 0; n = 30; design(c(-0.1, 0), 2)")
    chance, statistics = found.probability, found.statistics
    assert statistics["true"].tolist() == ["down", "H0"]
    either = chance["up"][1] + chance["down"][1]
    assert statistics["misleading"] == pytest.approx([chance["H0"][0] + chance["up"][0], either])
    assert statistics["null_misleading"] == pytest.approx([either] * 2)


def test_half_of_a_distribution_that_a_hypothesis_holds_outweighs_the_half_that_none_does():
    found = analysis("H0: delta = 0 vs H1: delta > 0; n = 30; design(normal(c(0, -1), 0.5))")
    assert found.statistics["true"].tolist() == ["H1", "H0"]


def test_the_null_value_can_be_moved():
    start = "H0: -0.1 < delta < 0.1 vs H1: otherwise; n = 200; "
    moved = analysis(start + "design(0.4, null = 0.1)").statistics
    assert moved["null_probability_H1"] == pytest.approx(analysis(start + "design(0.1)").probability["H1"])
    assert moved["null_true"].tolist() == ["H0"]


@pytest.mark.parametrize(
    "spec, notes",
    [
        (T + "design(0.5, power = 0.8)", ["two_groups_assumed"]),
        (T + "design(0.5, power = 0.8, groups = 2)", []),
        ("H0: mu = 100 vs H1: mu > 100; n = 9; design(105)", ["standardised"]),
        ("H0: delta = 0 vs H1: delta > 0; n = 9; design(-0.5)", ["outside"]),
        ("H0: delta = 0 vs H1: delta > 0; n = 9; design(c(-0.5, 1))", ["some_outside"]),
    ],
)
def test_notes(spec, notes):
    assert [note.key for note in analysis(spec).notes] == notes


def test_json_row():
    (row,) = bayesdsl.run(T + "n1 = 30; design(0.5)").to_dict()["analyses"][0]["rows"]
    assert row["inputs"] == {"n1": 30, "n2": 30, "effect": 0.5, "threshold": 10}
    assert list(row["probability"]) == ["H0", "H1", "undecided"]
    assert np.isclose(sum(row["probability"].values()), 1)
    assert np.isclose(sum(row["statistics"][f"null_probability_{name}"] for name in row["probability"]), 1)


@pytest.mark.parametrize(
    "marked, cause",
    [
        ("«design(0.5)»", "needs the hypotheses"),
        (T + "«design(0.5)»", "does not say how large"),
        (T + "n = 20; «design(threshold = 3)»", "needs the true effect"),
        (T + "n = 20; design(0.5, power = «0.8»)", "different ways"),
        (T + "n = «1»; design(0.5)", "from 2 to"),
        (T + "n = 20; design(0.5, «1»)", "greater than 1"),
        (T + "design(0.5, power = «80»)", "between 0 and 1"),
        (T + "«design(0.5, min_n = 5)»", "needs `max_n`"),
        (T + "design(0.5, min_n = 50, max_n = «20»)", "less than `min_n`"),
        (T + "«design(0.5, max_n = 1e8)»", "looks at the data"),
        (T + "n1 = 9; n2 = 9; design(0.5, ratio = «2»)", "both set"),
        (T + "n = 9; n2 = «9»; design(0.5)", "needs `n1`"),
        (T + "n1 = «9»; design(0.5, groups = 1)", "one sample"),
        (T + "n1 = 9; var_equal = «FALSE»; design(0.5)", "unequal variances"),
        (T + "n = 9; design(«uniform(1, 0)»)", "no weight"),
        (T + "n = 9; design(«flat()»)", "proper"),
        (T + "n = 9; design(normal(0.5, «0»))", "greater than 0"),
        (T + "n = 9; design(p1 = «0.5», p2 = 0.3)", "two proportions"),
        ("«H0: delta = 0 vs H1: delta != 0»; n = 2:200000; design(0.5)", "the limit"),
        ("H0: delta = 0 vs «undecided: delta != 0»; n = 9; design(0.5)", "no verdict"),
        ("«H0: 1 < mu < 2 vs H1: otherwise»; n = 9; design(0.5)", "standardised"),
        ("«H0: tau = 0 vs H1: tau != 0»; n = 9; design(0.5)", "cannot be planned"),
        ("«H0: p = 1» vs H1: p < 1; n = 9; design(0.5)", "end of the range"),
        ("«H0: p ~ beta(9, 9) vs H1: p ~ beta(1, 1)»; n = 9; design(0.5)", "no null value"),
        (P + "n = 9; design(«1.2»)", "a proportion"),
        (P + "n = 9; design(0.6, groups = «2»)", "one sample"),
        (P + "n = 9; design(0.6, ratio = «2»)", "two groups"),
        (TWO + "n = 9; «design(0.5)»", "needs `p2`"),
        (TWO + "n = 9; design(«1», p1 = 0.5, p2 = 0.3)", "both state"),
        (TWO + "n = «1e7»; design(p1 = 0.5, p2 = 0.3)", "too large"),
    ],
)
def test_faults_name_their_cause_and_place(marked, cause):
    with pytest.raises(bayesdsl.SpecError) as caught:
        bayesdsl.run(marked.replace("«", "").replace("»", ""))
    assert cause in caught.value.cause
    assert caught.value.span == (marked.index("«"), marked.index("»") - 1)


def test_sequential_rows_that_share_their_runs_are_as_they_would_be_alone():
    spec = "H0: delta = 0 vs H1: delta > 0; draws = 300; design(effect={}, threshold={}, max_n={}, step=10)"
    together = bayesdsl.run(spec.format("c(0.1, 0.5)", "c(2, 5)", "c(30, 45, 60)")).analyses[0].to_pandas()
    for row, values in enumerate(product((0.1, 0.5), (2, 5), (30, 45, 60))):
        alone = bayesdsl.run(spec.format(*values)).analyses[0].to_pandas()
        assert (
            together.iloc[row].dropna()[alone.dropna(axis=1).columns].tolist()
            == alone.iloc[0].dropna().tolist()
        )
