"""Frequency weights give every family the result of the expanded rows, or are refused."""

import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import bayesdsl

RANDOM = np.random.default_rng(5)
ROWS = 24
TABLE = pd.DataFrame(
    {
        "id": np.arange(ROWS) // 2,
        "g": ["a", "b"] * (ROWS // 2),
        "h": np.repeat(["u", "v", "w"], ROWS // 3),
        "x": RANDOM.normal(size=ROWS).round(2),
        "y": RANDOM.gamma(4, size=ROWS).round(2),
        "z": RANDOM.normal(size=ROWS).round(2),
        "k": RANDOM.poisson(3, ROWS),
        "won": RANDOM.integers(2, size=ROWS),
        "Freq": RANDOM.integers(0, 5, ROWS // 2).repeat(2),
    }
)
TABLE.loc[7, "x"] = np.nan
DELTA = "H0: delta = 0 vs H1: delta != 0"


def expanded(table, pairs=False):
    rows = table.loc[table.index.repeat(table["Freq"])]
    return rows.assign(id=rows["id"] * 10 + rows.groupby(level=0).cumcount()) if pairs else rows


@pytest.mark.parametrize(
    "spec",
    [
        f"{DELTA}; x ~ 1",
        f"{DELTA}; y ~ g; by = h",
        f"{DELTA}; y ~ g; var_equal = FALSE",
        f"{DELTA}; y ~ g; paired = id",
        "H0: mu = 4 vs H1: mu != 4; y ~ 1; sigma = 2",
        "H0: var1 = var2 vs H1: var1 != var2; y ~ g",
        "H0: rho = 0 vs H1: rho != 0; ~ x + y",
        "H0: rho = 0 vs H1: rho != 0; ~ x + y + z",
        "H0: rho = 0 vs H1: rho != 0; ~ x + y; keep = ~ z",
        "H0: tau = 0 vs H1: tau != 0; ~ k + y",
        "H0: p = 0.5 vs H1: p != 0.5; won ~ 1",
        "H0: p1 = p2 vs H1: p1 != p2; won ~ g",
        "H0: lambda = 3 vs H1: lambda != 3; k ~ 1",
        "H0: independent vs H1: associated; ~ g + won",
        "H0: p = c(1, 1, 1)/3 vs H1: unconstrained; ~ h",
        "H0: y ~ gamma vs H1: y ~ lognormal",
        "H0: k ~ poisson vs H1: k ~ geometric",
        f"{DELTA}; rank(y) ~ g",
        "won ~ g + x",
        "Surv(y, won) ~ g",
        "y ~ x + z",
        "y ~ g * h",
        "y ~ g + x + (1 | h)",
        "H0: mu[u] = mu[v] = mu[w] vs H1: mu[u] < mu[v] < mu[w]; y ~ h",
        f"{DELTA}; y ~ h + z; contrast = mu[u] - mu[w]",
    ],
)
def test_weights_give_the_result_of_the_expanded_rows(spec):
    weighted = bayesdsl.run(f"{spec}; weights = Freq", TABLE).analyses[0]
    whole = bayesdsl.run(spec, expanded(TABLE, "paired" in spec)).analyses[0]
    for name, log_bf in whole.log_bf.items():
        assert weighted.log_bf[name] == pytest.approx(log_bf, abs=1e-8 + 3 * whole.error.max())


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2.5, 1], "row 2 .* is 2.5, not a count"),
        ([1, 2, -1], "is -1, not a count"),
        ([0, 0, 0], "add up to 0"),
    ],
)
def test_weights_are_counts(weights, message):
    with pytest.raises(bayesdsl.SpecError, match=message):
        bayesdsl.run(f"{DELTA}; y ~ 1; weights = w", {"y": [1, 2, 4], "w": weights})


STUDIES = {
    "ri": [0.19, 0.16, 0.34, 0.32, 0.27, 0.0, 0.17],
    "ni": [109, 749, 55, 107, 72, 65, 174],
    "x": range(7),
}
DOUBT = "rows stand for"


@pytest.mark.parametrize("spec", [f"{DELTA}; ri ~ 1", "ri ~ x", "H0: rho = 0 vs H1: rho != 0; ~ ri + x"])
def test_sample_sizes_as_weights_open_the_answer_with_a_warning(spec):
    text = " ".join(bayesdsl.run(f"{spec}; weights = ni", STUDIES).to_text().split())
    assert f"Warning. The weights in ni make 7 {DOUBT} 1331 observations" in text[:200]
    assert "`meta()`" in text[:600]
    assert DOUBT not in bayesdsl.run(f"{spec}; mutate(Freq = ni); weights = Freq", STUDIES).to_text()


@pytest.mark.parametrize(("lang", "words"), [("en", "24 rows stand for 84"), ("tr", "toplam 84 gözlem")])
def test_small_weights_on_means_open_the_answer_with_a_warning(lang, words):
    data = {"y": TABLE["y"], "n": [3, 4] * 12}
    text = " ".join(bayesdsl.run(f"{DELTA}; y ~ 1; weights = n", data, lang=lang).to_text().split())
    assert words in text[:300]


@pytest.mark.parametrize(
    ("spec", "data"),
    [
        (f"{DELTA}; y ~ 1", {"y": [1, 1.33, 1.67, 2, 2.33, 7], "n": [20, 45, 80, 51, 12, 1]}),
        ("y ~ dose", {"y": [0, 1] * 3, "dose": [1, 1, 3, 3, 10, 10], "n": [50, 10, 30, 30, 12, 48]}),
    ],
)
def test_a_frequency_table_needs_no_special_name(spec, data):
    assert DOUBT not in " ".join(bayesdsl.run(f"{spec}; weights = n", data).to_text().split())


@pytest.mark.parametrize("spec", ["y ~ .", "H0: rho = 0 vs H1: rho != 0; ~ ."])
def test_the_dot_passes_over_the_weights(spec):
    text = bayesdsl.run(f"{spec}; weights = Freq", TABLE[["x", "y", "z", "Freq"]]).to_text()
    assert text.count("Freq") == 1


def test_the_report_accounts_for_rows_without_weight():
    data = {"y": [1, 2, 4, 7, None], "w": [3, 0, 2, None, 4]}
    text = " ".join(bayesdsl.run(f"{DELTA}; y ~ 1; weights = w", data).to_text().split())
    assert "2 rows were left out for missing values. 1 row with a weight of 0 was left out." in text
    assert "as w says, which makes 5 observations" in text


def test_the_weight_variable_of_spss_is_applied_and_named(tmp_path):
    frame = pd.DataFrame({"essay": ["x" * 20] * 3, "y": [1.0, 2, 4], "cases": [3, 1, 2], "other": [1, 1, 1]})
    file = tmp_path / "a.sav"
    pyreadstat.write_sav(frame, file, column_labels={"y": "A score"}, missing_ranges={"y": [-99]})
    saved = bytearray(file.read_bytes())
    struct.pack_into("<i", saved, 76, 5)  # the text takes three of the header's variable records
    file.write_bytes(saved)
    report = bayesdsl.run(f"{DELTA}; y ~ 1", file)
    assert report.analyses[0].inputs["n"] == 6
    assert "The SPSS file weights its cases by cases" in " ".join(report.to_text().split())
    assert bayesdsl.run(f"{DELTA}; y ~ 1; weights = FALSE", file).analyses[0].inputs["n"] == 3
    with pytest.raises(bayesdsl.SpecError, match="the rows are weighted by `cases`"):
        bayesdsl.run(f"summarise(y = mean(y), .by = essay); {DELTA}; y ~ 1", file)


def test_scale_is_that_of_the_expanded_rows():
    spec = "H0: mu = 0 vs H1: mu != 0; scale(x) + 0.2 ~ 1"
    weighted, plain = bayesdsl.run(spec, TABLE, weights="Freq"), bayesdsl.run(spec, expanded(TABLE))
    assert weighted.analyses[0].log_bf["H1"] == pytest.approx(plain.analyses[0].log_bf["H1"])


@pytest.mark.parametrize(
    ("steps", "warnings"),
    [
        ("pivot_longer(ill:well, names_to = state, values_to = n)", ["stacked_subjects", "unused_counts"]),
        ("pivot_longer(ill:well, names_to = state, values_to = n); weights = n", []),
        ("mutate(state = ill > well, n = ill + well)", []),  # not a table of counts alone
    ],
)
def test_a_table_of_counts_needs_its_weights(steps, warnings):
    table = {"arm": ["a", "b"], "ill": [12, 30], "well": [40, 21]}
    report = bayesdsl.run(f"{steps}; ~ arm + state; H0: independent vs H1: associated", table)
    assert [note.key for note in report.analyses[0].notes if note.warning] == warnings


def test_what_gaps_leave_out_is_counted_in_observations():
    table = {"y": [1, 2, 3, 5, None, None], "n": [4, 3, 2, 1, 20, 9]}
    said = bayesdsl.run("H0: delta = 0 vs H1: delta != 0; y ~ 1; weights = n", table).to_text()
    assert "10 observations (mean 2.10, SD 1.29), after leaving out 29 observations" in " ".join(said.split())
