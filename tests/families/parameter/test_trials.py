"""Two proportions as a difference or a ratio, and trials of several arms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesdsl
from tests.oracles import two_groups as oracle

COUNTS = (14, 30, 9, 35)
GIVEN = "successes1 = {}; n1 = {}; successes2 = {}; n2 = {}"
ARMS = {"arm": np.repeat(["old", "blue", "green"], [60, 50, 40])}
ARMS["won"] = np.concatenate([np.arange(n) < k for k, n in ((12, 60), (14, 50), (15, 40))])


def analysis(hypotheses, counts=COUNTS):
    return bayesdsl.run(f"{hypotheses}; {GIVEN.format(*counts)}").analyses[0]


@pytest.mark.parametrize(
    ("stated", "edge"), [("p1 - p2 <= 0.1", lambda p: p + 0.1), ("p1/p2 <= 0.8", lambda p: 0.8 * p)]
)
def test_a_margin_gives_the_posterior_odds_over_the_prior_odds(stated, edge):
    after, before = oracle.proportions_above(*COUNTS, edge), oracle.proportions_above(0, 0, 0, 0, edge)
    found = analysis(f"H0: {stated} vs H1: otherwise").log_bf["H1"]
    assert found == pytest.approx([np.log(after / (1 - after) * (1 - before) / before)], abs=1e-6)


@settings(max_examples=4)
@given(st.tuples(*[st.integers(0, 3000)] * 4), st.sampled_from(["p1 - p2 {} 1e-12", "p1/p2 {} 1 + 1e-12"]))
def test_a_vanishing_margin_is_the_test_of_the_log_odds_ratio(cells, form):
    counts = cells[0], cells[0] + cells[1] + 1, cells[2], cells[2] + cells[3] + 1
    plain = analysis("H0: p1 = p2 vs more: p1 > p2 vs less: p1 < p2", counts)
    margin = analysis(f"H0: p1 = p2 vs more: {form.format('>')} vs less: {form.format('<')}", counts)
    assert margin.log_bf.matrix == pytest.approx(plain.log_bf.matrix, rel=1e-6, abs=1e-4)


def test_the_intervals_are_posterior_quantiles():
    table = analysis("H0: p1 = p2 vs H1: p1 > p2; level = 0.8").tables["proportions"]
    assert table["quantity"].tolist() == ["p1", "p2", "difference", "ratio"]
    assert table["observed"] == pytest.approx([14 / 30, 9 / 35, 14 / 30 - 9 / 35, 14 / 30 * 35 / 9])
    edges = (lambda p: table["median"][0], lambda p: p + table["lower"][2], lambda p: p * table["upper"][3])
    assert [oracle.proportions_above(*COUNTS, edge) for edge in edges] == pytest.approx(
        [0.5, 0.9, 0.1], abs=1e-6
    )


def test_the_answer_gives_the_percentages_their_difference_and_their_ratio():
    said = " ".join(
        str(bayesdsl.run(f"H0: p1 = p2 vs H1: p1 != p2; {GIVEN.format(156, 200, 160, 200)}")).split()
    )
    assert "78.0% of the first group and 80.0% of the second" in said
    assert "percentage points, and their ratio at 0.97" in said


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("H0: p1 - p2 < 0.1 vs H1: p1/p2 > 2", "different scales"),
        ("H0: p1 = p2 vs H1: p1 - p2 ~ normal(0, 0.1)", "cannot take a prior"),
        ("H0: p1 - p2 < 0.1 vs H1: otherwise; prior: logor ~ flat", "cannot take a `flat` prior"),
        ("H0: p1/p2 <= 1 + 1:30000 vs H1: otherwise", "the limit is 20,000"),
        ("H0: p1 - p2 <= -10 vs H1: otherwise", "from -1 to 1"),
    ],
)
def test_faults(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        analysis(spec)


def test_each_arm_is_compared_with_the_reference():
    spec = "H0: p1 = p2 vs H1: p1 > p2"
    report = bayesdsl.run(f"{spec}; won ~ arm; reference = Old", data=ARMS)
    found = report.analyses[0]
    assert found.inputs["first"].tolist() == ["blue", "green"]
    assert found.log_bf["H1"] == pytest.approx(
        [analysis(spec, (*arm, 12, 60)).log_bf["H1"][0] for arm in ((14, 50), (15, 40))]
    )
    assert "“TRUE” in won by arm (each other group against old)" in " ".join(str(report).split())

    draws, arms = (
        np.random.default_rng(0).beta([13, 15, 16], [49, 37, 26], (200_000, 3)),
        found.tables["arms"],
    )
    assert arms["arm"].tolist() == ["old", "blue", "green"]
    assert arms["probability_best"].sum() == pytest.approx(1, abs=1e-9)
    assert arms["probability_best"] == pytest.approx(np.bincount(draws.argmax(axis=1)) / len(draws), abs=3e-3)
    assert arms["expected_loss"] == pytest.approx(draws.max(axis=1).mean() - draws.mean(axis=0), abs=6e-4)


@pytest.mark.parametrize(("more", "hint"), [("", 'reference = "blue"'), ("; reference = gren", "green")])
def test_three_arms_need_a_reference_that_exists(more, hint):
    with pytest.raises(bayesdsl.SpecError) as caught:
        bayesdsl.run(f"H0: p1 = p2 vs H1: p1 > p2; won ~ arm{more}", data=ARMS)
    assert hint in caught.value.hint
