import csv

import numpy as np
import pytest

import bayesdsl
from tests.oracles import contingency as oracle

TEST = "H0: independent vs H1: associated; "
TABLE = [[3, 9, 4], [8, 2, 6]]
CELLS = {"a": np.repeat(["u", "v"], 3), "b": np.tile([10, 20, 30], 2), "k": np.ravel(TABLE)}


def analysis(spec, **tables):
    return bayesdsl.run(spec, **tables).analyses[0]


@pytest.mark.parametrize(
    ("counts", "tables"),
    [
        ("table = rbind(c(3, 9, 4), c(8, 2, 6))", {}),
        ("table = cbind(c(3, 8), c(9, 2), c(4, 6))", {}),
        ("k ~ a + b", {"data": CELLS}),
        ("~ a + b", {"data": {name: np.repeat(CELLS[name], CELLS["k"]) for name in "ab"}}),
        ("table = rbind(c(3, i, 4), c(8, 2, j))", {"cases": {"i": [9], "j": [6]}}),
        ("table = cbind(c(3, 8), c(i, 2), c(4, j))", {"cases": {"i": [9], "j": [6]}}),
    ],
)
def test_every_way_of_giving_the_counts_agrees(counts, tables):
    found = analysis(f"{TEST}sampling = rows; {counts}", **tables)
    assert found.log_bf["H1"] == pytest.approx([oracle.log_bf(TABLE, "rows")])


@pytest.mark.parametrize("second", ["independent", "otherwise"])
def test_association_may_be_the_baseline(second):
    found = analysis(f"yes: associated vs no: {second}; k ~ a + b", data=CELLS)
    assert found.log_bf["no"] == pytest.approx([-oracle.log_bf(TABLE, "joint")])


def test_groups_are_crossed_with_concentrations_and_shown_once():
    data = {name: np.tile(column, 2) for name, column in CELLS.items()} | {"site": np.repeat(["n", "s"], 6)}
    data["k"][6:] *= 2
    found = analysis(TEST + "k ~ a + b; by = site; concentration = c(1, 4)", data=data)
    expected = [
        oracle.log_bf((times * np.array(TABLE)).tolist(), "joint", a) for times in (1, 2) for a in (1, 4)
    ]
    assert found.log_bf["H1"] == pytest.approx(expected)
    observed = found.tables["observed"]
    assert observed["by:site"].tolist() == ["n", "n", "s", "s"]
    assert observed["count:20"].tolist() == [9, 2, 18, 4]


def test_robustness_runs_over_the_allowed_concentrations():
    table = analysis(TEST + "k ~ a + b; concentration = 2", data=CELLS).tables["robustness"]
    assert table["concentration"][:3].tolist() == [1, 2, 4]
    expected = [oracle.log_bf(TABLE, "joint", a) for a in table["concentration"]]
    assert table["log_bf:H1"] == pytest.approx(expected)


@pytest.mark.parametrize(("lang", "caption"), [("en", "Observed counts"), ("tr", "Gözlenen frekanslar")])
def test_the_report_shows_the_table_by_its_names(lang, caption):
    spec = TEST + "table = rbind(drug = c(well = 48, ill = 27), placebo = c(43, 48))"
    text = bayesdsl.run(spec, lang=lang).to_markdown()
    assert caption in text
    assert "| placebo | 43 | 48 |" in text


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (TEST, "needs a table"),
        (TEST + "table = rbind(c(1, 2))", "this one is 1 x 2"),
        (TEST + "table = rbind(c(1, 2.5), c(1, 1))", "a count must be a whole number .* 2.5"),
        (TEST + "table = rbind(c(0, 0), c(0, 0))", "no observations"),
        (TEST + "table = rbind(1:2, 1:2); concentration = 0.5", "`concentration` must be from 1"),
        (TEST + "table = rbind(1:2, 1:2); ~ a + b", "given twice"),
        (TEST + "table = rbind(1:2000, 1:2000); concentration = 1:20000", "the limit is"),
        ("H0: independent vs H1: independent; table = rbind(1:2, 1:2)", "the same as an earlier"),
        ("H0: independent vs H1: mu > 0; table = rbind(1:2, 1:2)", "`independent` or `associated`"),
    ],
)
def test_faults_in_the_spec(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        bayesdsl.run(spec)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("~ a", "exactly two columns"),
        ("~ a + a", "named twice"),
        ("~ a + same", "`same` is always"),
        ("I(k - 3) ~ a + b", "row 5.*a count must be .* -1"),
    ],
)
def test_faults_in_the_data(formula, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        bayesdsl.run(TEST + formula, data={**CELLS, "same": np.ones(6)})


ARRIVALS = dict(zip("abg", np.random.default_rng(1).integers([2, 3, 2], size=(40, 3)).T, strict=True))


@pytest.mark.parametrize("sampling", ["joint", "rows", "cols", "poisson"])
def test_each_sequential_step_is_the_test_of_the_counts_so_far(sampling, monkeypatch):
    monkeypatch.setattr("bayesdsl.families.contingency.running.STEP_CELLS", 40)  # blocks end inside rows
    spec = f"{TEST}~ a + b; by = g; concentration = c(1, 3); sampling = {sampling}; sequential = TRUE"
    expected = []
    for group, concentration in [(0, 1), (0, 3), (1, 1), (1, 3)]:
        table = np.zeros((2, 3), int)
        for line in np.flatnonzero(ARRIVALS["g"] == group):
            table[ARRIVALS["a"][line], ARRIVALS["b"][line]] += 1
            expected.append(oracle.log_bf(table.tolist(), sampling, concentration))
    steps = analysis(spec, data=ARRIVALS).tables["sequential"]
    assert steps["log_bf:H1"] == pytest.approx(expected, abs=1e-10)


def test_a_monitored_table_is_told_drawn_and_exported():
    data = {"a": ["u", "v"] * 8, "b": ["yes", "no"] * 8}
    logs = [oracle.log_bf([[0, (n + 1) // 2], [n // 2, 0]], "joint") for n in range(1, 17)]
    first = int(np.argmax(np.exp(logs) >= 20)) + 1
    report = bayesdsl.run(f"{TEST}~ a + b; sequential = TRUE; threshold = 20", data=data)
    assert f"first reached 20, in favour of H1, at n = {first}." in " ".join(str(report).split())
    assert "as the observations come in" in report.to_html()
    lines = list(csv.DictReader(report.to_csv().splitlines()))
    assert [float(line["log_bf_H1_vs_H0"]) for line in lines] == pytest.approx(logs, abs=1e-10)
    assert all(0 < float(line["error"]) < 1e-10 for line in lines)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (f"{TEST}k ~ a + b", "needs the observations"),
        (f"{TEST}table = rbind(c(1, 2), c(3, 4))", "needs the observations"),
        (f"{TEST}~ a + b; sampling = both", "both margins fixed"),
        ("k ~ a", "cannot be sequential"),
        ("k ~ a; H0: mu[u] = mu[v] vs H1: mu[u] < mu[v]", "cannot be sequential"),
        ("H0: k ~ poisson vs H1: k ~ geometric", "cannot be sequential"),
        ("outliers(k)", "cannot be sequential"),
    ],
)
def test_what_cannot_be_monitored_says_so(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        bayesdsl.run(f"{spec}; sequential = TRUE", data=CELLS)


def test_a_table_past_the_exact_sum_points_at_the_sampling_plan():
    spec = TEST + "table = rbind(c(900, 800, 700), c(600, 700, 800), c(700, 700, 700)); sampling = both"
    with pytest.raises(bayesdsl.SpecError, match="too many tables") as caught:
        analysis(spec)
    assert spec[slice(*caught.value.span)] == "both"
    assert "sampling = rows" in caught.value.hint


@pytest.mark.parametrize(("sampling", "axis"), [("joint", 2), ("cols", 1)])
def test_shares_against_dirichlet_draws(sampling, axis):
    found = analysis(f"{TEST}k ~ a + b; concentration = 2; sampling = {sampling}", data=CELLS).tables[
        "shares"
    ]
    cells = np.random.default_rng(0).dirichlet(np.ravel(TABLE) + 2, 200_000).reshape(-1, 2, 3)
    shares = np.moveaxis(cells / cells.sum(axis=axis, keepdims=True), axis, 2).reshape(-1, 6)
    expected = np.quantile(shares, [0.025, 0.5, 0.975], axis=0)
    assert np.array([found["lower"], found["median"], found["upper"]]) == pytest.approx(expected, abs=0.003)
    assert (found["within"][1], found["category"][1]) == (("u", "20") if axis == 2 else ("10", "v"))


def test_the_answer_quotes_the_share_that_differs_most():
    """R: qbeta(c(0.5, 0.025, 0.975), 3, 16) and qbeta(c(0.5, 0.025, 0.975), 10, 9)."""
    answer = " ".join(str(bayesdsl.run(TEST + "k ~ a + b", data=CELLS)).split())
    assert "column “20”, from 0.15 [0.036, 0.35] in row “v” to 0.53 [0.31, 0.74] in row “u”" in answer


def test_a_range_in_a_table_is_no_sweep_beside_cases():
    spec = f"{TEST}table = rbind(c(3:4, 9), c(8, 6:7))"
    found = analysis(spec, cases={"concentration": [1]})
    assert found.log_bf["H1"] == pytest.approx(analysis(spec).log_bf["H1"])
    with pytest.raises(bayesdsl.SpecError, match="a count takes one value here"):
        analysis(f"{TEST}table = rbind(c(3:4, i), c(8, 6:7))", cases={"i": [9]})


def test_named_counts_must_keep_their_order():
    with pytest.raises(bayesdsl.SpecError, match="named in another order"):
        analysis(f"{TEST}table = rbind(c(yes = 10, no = 2), c(no = 10, yes = 2))")


@pytest.mark.parametrize("again", ["A", "factor(a)"])
def test_a_column_cannot_face_itself_under_another_spelling(again):
    with pytest.raises(bayesdsl.SpecError, match="named twice"):
        analysis(f"{TEST}~ a + {again}", data=CELLS)


def test_weights_are_the_counts():
    data = {"a": list("xxyy"), "b": list("uvuv"), "w": [10, 20, 30, 5]}
    tested = "H0: independent vs H1: associated"
    weighted = bayesdsl.run(f"{tested}; ~ a + b; weights = w", data).analyses[0]
    typed = bayesdsl.run(f"{tested}; table = rbind(c(10, 20), c(30, 5))").analyses[0]
    assert weighted.log_bf["H1"] == pytest.approx(typed.log_bf["H1"])


def test_looks_every_so_many_rows_end_with_the_last():
    data = {"a": list("xyxyxxyyxyx"), "b": list("uuvvuuvvuvu")}
    spec = "H0: independent vs H1: associated; ~ a + b; sequential = TRUE"
    each, some = (bayesdsl.run(spec, data, every=every).analyses[0].tables["sequential"] for every in (1, 4))
    assert some["n"].tolist() == [4, 8, 11]
    assert some["log_bf:H1"] == pytest.approx(each["log_bf:H1"][[3, 7, 10]])
