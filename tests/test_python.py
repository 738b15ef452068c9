"""Settings as values, prepared specs, frames, notebooks and quotations."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from IPython.core.interactiveshell import InteractiveShell
from scipy import stats

import bayesdsl

T_TEST = "H0: delta = 0 vs H1: delta != 0"
PAPER = "H0: mu = 0 vs H1: mu != 0; sigma2 = 1"
EXAMPLES = Path(__file__).parents[1] / "examples"


def log_bf(report):
    return report.analyses[0].log_bf["H1"]


def unit_information(xbar, n):
    return n**2 * xbar**2 / (2 * (1 + n)) - np.log1p(n) / 2


@given(st.lists(st.tuples(st.floats(-5, 5), st.integers(1, 10_000)), min_size=1, max_size=4))
def test_each_call_of_a_prepared_spec_has_its_own_values(calls):
    test = bayesdsl.prepare(PAPER)
    reports = [test(xbar=xbar, n=n) for xbar, n in calls]
    for (xbar, n), report in zip(calls, reports, strict=True):
        assert log_bf(report) == pytest.approx([unit_information(xbar, n)], abs=1e-9)
        assert log_bf(bayesdsl.run(report.analyses[0].spec)) == log_bf(report)


@pytest.mark.parametrize("count", [3, 5000])
@pytest.mark.parametrize("kind", [np.array, list, pd.Series])
def test_a_vector_is_a_sweep(count, kind):
    xbar = np.linspace(-1, 1, count)
    assert log_bf(bayesdsl.run(PAPER, xbar=kind(xbar), n=7)) == pytest.approx(unit_information(xbar, 7))


def test_a_value_replaces_the_specs_own():
    assert log_bf(bayesdsl.run(f"{PAPER}; n = 5; xbar = 9", xbar=1)) == pytest.approx(
        [unit_information(1, 5)]
    )


def test_text_switches_and_tables_are_values_too(in_examples):
    spec = "H0: independent vs H1: associated"
    typed = bayesdsl.run(f"{spec}; table = rbind(c(3, 9), c(8, 2)); sampling = rows")
    assert log_bf(bayesdsl.run(spec, table=[[3, 9], [8, 2]], sampling="rows")) == log_bf(typed)
    report = bayesdsl.run(
        f"{T_TEST}; len ~ supp", "data/toothgrowth.csv", by="dose", var_equal=False, title='a"; n = 3'
    )
    assert (len(report.analyses[0]), report.analyses[0].title) == (3, 'a"; n = 3')


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"t": 2, "n": 2.5}, r"`n` must be a whole number(.|\n)*n = 2.5\n.*\^\^\^"),
        ({"t": np.nan, "n": 9}, "`t` must be a finite number"),
        ({"t": None, "n": 9}, "`t` cannot be this NoneType"),
        ({"t": [], "n": 9}, "`t` cannot be this list"),
        ({"t": np.ma.masked_equal([2, 99], 99), "n": 9}, "`t` has masked values"),
        ({"t": iter([1, 2]), "n": 9}, "`t` cannot be this list_iterator"),
        ({"t": 2, "n": np.array(2.5)}, "`n` must be a whole number"),
        ({"t": 2, "n": 10**400}, "`n` is too large"),
        ({"t": 2, "nn": 9}, "did you mean `n`"),
    ],
)
def test_a_faulty_value_is_named_also_after_a_good_call(settings, told):
    test = bayesdsl.prepare(T_TEST)
    test(t=1, n=9)
    with pytest.raises(bayesdsl.SpecError, match=told):
        test(**settings)


def outcome(call, settings):
    try:
        return call(**settings).to_json()
    except bayesdsl.SpecError as error:
        return str(error)


@pytest.mark.parametrize(
    "spec",
    [T_TEST, f'test "a"\n{T_TEST}\ntest "b"\n{T_TEST}; n = 9', f"{T_TEST}; n = 4; P(H0) = c(0.2, 0.5)"],
)
def test_a_call_does_not_depend_on_the_calls_before_it(spec):
    test = bayesdsl.prepare(spec)
    changes = [{}, {"t": -2.25}, {"n": 1}, {"n": 90}, {"n": 2.5}, {"t": np.nan}, {"level": 0.5}, {"t": True}]
    for change in [*changes, {"n": [9, 90]}, {"n": np.int64(12)}, {"t": "big"}, {}]:
        settings = {"t": 1, "n": 9, "level": 0.9} | change
        assert outcome(test, settings) == outcome(bayesdsl.prepare(spec), settings)


@pytest.mark.parametrize(
    "spec",
    [
        f"{T_TEST}; y ~ g",
        f'{T_TEST}; y ~ g; reference = "b"',
        "H0: mu = 0 vs H1: mu > 0; prior: mu ~ normal(0, 2); log(y) ~ 1; by = g",
        "H0: mu = 0 vs H1: abs(mu) > 1; y ~ 1",
        "H0: p = 0.5 vs H1: p != 0.5; g ~ 1",
        "H0: rho = 0 vs H1: rho != 0; ~ .",
    ],
)
def test_a_call_does_not_depend_on_the_data_before_it(spec):
    test = bayesdsl.prepare(spec)
    y = np.array([1.0, 3, 2, 6, 4, 9])
    first = {"y": y, "x": y**2, "g": list("aaabbb")}
    changes = [
        {"y": 10 * y[::-1]},
        {"y": np.where(y > 8, np.nan, y)},
        {"y": np.where(y > 8, -999, y)},
        {"y": 0 * y + 1},
        {"y": list("uvwxyz")},
        {"g": list("BBBaaa")},
        {"g": ["no", "yes"] * 3},
        {"g": [0, 1] * 3},
        {"Y": y},
    ]
    for data in [each for change in changes for each in (first, first | change)] + [pd.DataFrame(first)]:
        assert outcome(test, {"data": data}) == outcome(bayesdsl.prepare(spec), {"data": data})


def test_a_prepared_spec_reads_its_file_at_every_call(tmp_path):
    (spec := tmp_path / "spec.bayes").write_text('H0: mu = 0 vs H1: mu != 0; y ~ 1; data = "y.csv"')
    test = bayesdsl.prepare(spec)
    for values in ([1, 2], [0, 1, 5]):
        pd.DataFrame({"y": values}).to_csv(tmp_path / "y.csv", index=False)
        assert log_bf(test(sigma2=1)) == pytest.approx([unit_information(np.mean(values), len(values))])


def test_prepare_finds_a_misspelling_at_once():
    with pytest.raises(bayesdsl.SpecError, match="did you mean `sigma2`"):
        bayesdsl.prepare("H0: mu = 0 vs H1: mu != 0; sigam2 = 1")


def test_a_prepared_spec_pickles():
    test = bayesdsl.prepare(PAPER)
    test(xbar=2, n=3)
    assert log_bf(pickle.loads(pickle.dumps(test))(xbar=1, n=5)) == pytest.approx([unit_information(1, 5)])


@pytest.mark.parametrize("method", ["to_pandas", "to_polars"])
def test_results_as_frames(method):
    analysis = bayesdsl.run(PAPER, xbar=[0, 1], n=5).analyses[0]
    frame = getattr(analysis, method)()
    assert list(frame["xbar"]) == [0, 1]
    assert list(frame["bf_H1_vs_H0"]) == pytest.approx(np.exp(unit_information(np.array([0, 1]), 5)))
    assert list(frame["decision"]) == ["H0", "H1"]
    one = bayesdsl.run(PAPER, xbar=1, n=5).analyses[0]
    assert 1 in list(getattr(one, method)("robustness")["factor"])
    with pytest.raises(bayesdsl.SpecError, match="did you mean `robustness`"):
        getattr(one, method)("robust")


def test_quotations():
    report = bayesdsl.run(PAPER, xbar=1, n=5)
    quoted = [
        report.quote(),
        report.quote("bf", "H0", "H1"),
        report.quote("posterior"),
        report.quote("strength"),
    ]
    assert [" ".join(str(each).split()) for each in quoted] == [
        "BF10 = 3.28",
        "BF01 = 0.305",
        "P(H0 ∣ data) = 0.234",
        "substantial",
    ]
    assert str(report.quote("estimate")).startswith("0.83")
    assert str(report.quote("answer")).startswith("We compared")
    assert r"\text{BF}_{10}" in report.quote()._repr_markdown_()
    with pytest.raises(bayesdsl.SpecError, match="no hypothesis is named `H2`"):
        report.quote("bf", "H2")


def test_the_example_notebook_takes_its_frame_by_name(monkeypatch):
    monkeypatch.chdir(EXAMPLES / "python")
    shell = InteractiveShell()
    for cell in json.loads(Path("notebook.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            result = shell.run_cell("".join(cell["source"]))
            result.raise_error()
    assert result.result["term"].tolist() == ["supp", "factor(dose)", "supp:factor(dose)"]
    assert "<svg" in shell.user_ns["growth"]._repr_html_()


@pytest.mark.parametrize(
    ("cell", "told"),
    [
        ("%%bayes df\ndata = df; y ~ x", "would replace the data frame"),
        ("%%bayes\ndata = dg; y ~ x", "no variable"),
    ],
)
def test_a_cell_names_its_frame_in_the_spec(cell, told):
    frame = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2, 1, 5, 6]})
    shell = InteractiveShell(user_ns={"df": frame})
    shell.run_cell("%load_ext bayesdsl")
    assert told in str(shell.run_cell(cell).error_in_exec)
    assert shell.user_ns["df"] is frame


def test_in_quarto_a_report_is_markdown_whose_columns_are_as_wide_as_their_cells(monkeypatch):
    shown = []
    monkeypatch.setenv("QUARTO_DOCUMENT_PATH", "1")
    monkeypatch.setattr("IPython.display.display", lambda *outputs, raw: shown.extend(outputs))
    spec = "len ~ supp * factor(dose); report = short"
    bayesdsl.run(spec, EXAMPLES / "data" / "toothgrowth.csv")._ipython_display_()
    before, picture, after = shown
    rule = next(line for line in before["text/markdown"].splitlines() if line.startswith("|:-"))
    *_, p_value, interval = map(len, rule.strip("|").split("|"))
    assert interval - p_value == len("0.18 [0.03, 0.34]") - len("< 0.001")
    assert "image/png" in picture
    assert "How to read" not in after["text/markdown"]


@pytest.mark.parametrize("form", [lambda counts: counts, dict])
def test_labelled_counts_are_matched_by_name(form):
    counts = pd.Series(["some"] * 40 + ["none"] * 10 + ["a lot"] * 50).value_counts()
    hypotheses = "H0: p = c(none = 0.1, some = 0.4, `a lot` = 0.5) vs H1: unconstrained"
    report = bayesdsl.run(hypotheses, counts=form(counts))
    # Under a uniform prior, each of the 102 * 101 / 2 ways to divide 100 among three is as likely.
    expected = -np.log(5151) - stats.multinomial.logpmf([10, 40, 50], 100, [0.1, 0.4, 0.5])
    assert report.analyses[0].log_bf["H1"][0] == pytest.approx(expected)
    assert "counts = c(`a lot` = 50, some = 40, none = 10)" in report.to_markdown()


def test_a_crosstab_keeps_its_labels_and_its_margins_are_refused():
    arm, ill = ["drug"] * 30 + ["placebo"] * 30, [1] * 8 + [0] * 32 + [1] * 20
    hypotheses = "H0: independent vs H1: associated"
    shown = bayesdsl.run(hypotheses, table=pd.crosstab(arm, ill)).to_markdown()
    assert "rbind(drug = c(`0` = 22, `1` = 8), placebo = c(`0` = 10, `1` = 20))" in shown
    with pytest.raises(bayesdsl.SpecError, match="`All` seems to hold the table's totals"):
        bayesdsl.run(hypotheses, table=pd.crosstab(arm, ill, margins=True))
