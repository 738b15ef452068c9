"""Files as people save them, through the whole product."""

import numpy as np
import polars as pl
import pytest

import bayesdsl
from bayesdsl import SpecError

T_TEST = "H0: delta = 0 vs H1: delta != 0\n"
PROPORTION = "H0: p = 0.5 vs H1: p != 0.5\ny ~ 1\n"
Y = [5.125, 4.871, 5.642, 5.105, 4.464, 5.362]


@pytest.fixture
def run(tmp_path):
    def analyse(spec, separator=",", encoding="utf-8", **columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        path = tmp_path / "a.csv"
        path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows), encoding)
        return bayesdsl.run(spec, data=path).analyses[0]

    return analyse


@pytest.mark.parametrize(
    ("yes", "no"), [("EVET", "HAYIR"), ("Var", "Yok"), ("DOĞRU", "YANLIŞ"), ("ja", "nein"), ("1", "0")]
)
def test_yes_is_the_success(run, yes, no):
    assert run(PROPORTION, y=[yes, no, yes]).inputs["successes"] == 2


def test_a_stated_success_in_another_case(run):
    assert run(PROPORTION + 'success = "Passed"', y=["passed"] * 3).inputs["successes"] == 3


def test_three_decimals_after_a_comma_between_semicolons(run):
    found = run(T_TEST + "y ~ g", ";", y=[str(y).replace(".", ",") for y in Y], g="ababab")
    assert found.inputs["xbar1"] == pytest.approx(np.mean(Y[::2]))


def test_a_group_called_na(run):
    columns = {"y": Y, "g": ["NA", "EU"] * 3}
    with pytest.raises(SpecError, match=r"line 2 of a\.csv, column `g`: `NA` could be a gap"):
        run(T_TEST + "y ~ g", **columns)
    assert run(T_TEST + 'y ~ g; missing = ""', **columns).facts["second"] == "NA"
    assert run(T_TEST + 'y ~ 1; by = g; missing = "NA"', **columns).inputs["n"].tolist() == [3]


def test_codes_for_gaps(run):
    spec = T_TEST + 'y ~ g; missing = c(-99, "yok")'
    found = run(spec, ";", y=["1,5", "-99,0", "2,5", "yok", 7, 9, 4], g=[1, 1, 1, 2, 2, 2, -99])
    assert (found.inputs["xbar1"], found.inputs["xbar2"], found.data[0].dropped) == (2, 8, 3)
    assert run(spec, y=[*Y, 1], g=[*"ababab", "NA"]).data[0].dropped == 1
    frame = {"y": np.array([1, -99, 3, 7, 9, 4]), "g": np.array([1, 1, 1, 2, 2, -99])}
    assert bayesdsl.run(spec, data=frame).analyses[0].data[0].dropped == 2


def test_dashes_do_not_make_a_predictor_a_factor(run):
    with pytest.raises(SpecError, match=r"line 3 of a\.csv, column `x`: `-` is not a number") as caught:
        run("y ~ x", y=Y, x=[1.5, "-", "-", "?", 2.5, "-"])
    assert "factor()" in caught.value.hint


@pytest.mark.parametrize("gap", [".a", ",", "#N/D"])
def test_gaps_as_stata_spss_and_excel_write_them(run, gap):
    assert run(T_TEST + "y ~ g", ";", y=[gap, 1, 2, 4, 6, 3], g="ababab").data[0].dropped == 1


def test_a_dot_passes_over_empty_columns_and_comments(run):
    columns = {"y": Y, "x": [3, 1, 4, 1, 5, 9], "later": [""] * 6, "note": ["late", "Late", *[""] * 4]}
    for spec in "~ .", "outliers(.)":
        assert {column.name for column in run(spec, **columns).data[0].columns} == {"x", "y"}
    with pytest.raises(SpecError, match="`later` is empty"):
        run("y ~ . - note", **columns)


def test_sd_can_be_the_last_label(run):
    assert run(T_TEST + "y ~ 1", who=["AB", "CD", "EF", "GH", "IJ", "SD"], y=Y).inputs["n"] == 6


@pytest.mark.parametrize(("name", "label"), [("windows-1252", "Þór Žižek"), ("CP1250", "Łódź")])
def test_a_stated_encoding(run, name, label):
    found = run(T_TEST + f'y ~ g; encoding = "{name}"', encoding=name, y=Y, g=["a", label] * 3)
    assert found.facts["second"] == label


@pytest.mark.parametrize(("name", "message"), [("klingon", "no encoding"), ("zip", "not a text file")])
def test_an_unknown_encoding(run, name, message):
    with pytest.raises(SpecError, match=message):
        run(T_TEST + f'y ~ 1; encoding = "{name}"', y=Y)


@pytest.mark.parametrize("spec", ["~ .", "cbind(a, b) ~ c + d; H0: rho = 0 vs H1: rho != 0"])
def test_a_matrix_of_correlations_uses_the_rows_of_each_pair(spec):
    random = np.random.default_rng(1)
    values = random.normal(size=(4, 3000)) + 1e6
    values[random.random(values.shape) < 0.1] = np.nan
    values[0, 0], values[2, 0] = 1e15, np.nan  # far from the rows that this pair has
    data = dict(zip("abcd", values, strict=True))
    found = bayesdsl.run(spec, data=data).analyses[0]
    assert len(found.inputs["r"]) == (6 if spec == "~ ." else 4)
    for x, y, r, n in zip(*(found.inputs[name] for name in "xyrn"), strict=True):
        both = ~np.isnan(data[x] + data[y])
        assert (r, n) == pytest.approx(
            (np.corrcoef(data[x][both], data[y][both])[0, 1], both.sum()), abs=1e-12
        )
    assert found.data[0].dropped == np.isnan(values).any(axis=0).sum()


@pytest.mark.parametrize("unit", [1e-200, 1e-160, 1e200])
@pytest.mark.parametrize("spec", ["~ x + y", "~ x + y + g", T_TEST + "y ~ g"])
def test_units_whose_squares_are_past_the_floats(spec, unit):
    data = {"x": [3, 1, 4, 1, 5, 9], "g": [0, 1] * 3}
    plain, scaled = (
        bayesdsl.run(spec, data=data | {"y": np.multiply(Y, by)}).analyses[0].log_bf["H1"] for by in (1, unit)
    )
    assert scaled == pytest.approx(plain, abs=1e-9)


def test_too_many_correlations():
    with pytest.raises(SpecError, match="the limit is"):
        bayesdsl.run("~ .", data={f"v{number}": [1.0, 2.0] for number in range(1100)})


@pytest.mark.parametrize("rare", [50, 60_000])
def test_two_groups_over_many_blocks(rare):
    random = np.random.default_rng(2)
    y, g = np.sort(random.normal(size=100_000)) + 1e9, random.permutation(100_000) < rare
    found = bayesdsl.run(T_TEST + "y ~ g", data={"y": y, "g": g}).analyses[0].inputs
    expected = [np.std(y[rows] - 1e9, ddof=1) for rows in (~g, g)]
    assert [*found["sd1"], *found["sd2"]] == pytest.approx(expected, rel=1e-13)


def test_more_groups_than_a_byte_holds():
    sites = np.repeat([f"s{number:03}" for number in range(100)], 4)
    data = pl.DataFrame({"y": np.arange(400.0) ** 2, "g": ["a", "b"] * 200, "site": sites})
    found = bayesdsl.run(T_TEST + "y ~ g; by = site", data=data).analyses[0]
    assert found.inputs["xbar2"].tolist() == data["y"].to_numpy()[1::2].reshape(-1, 2).mean(axis=1).tolist()


@pytest.mark.parametrize(
    ("spec", "hint"),
    [("H0: p = 0.5 vs H1: p != 0.5\nx = 7", "successes = 7"), (T_TEST + "x = after; y = before", "formula")],
)
def test_habits_from_r(spec, hint):
    with pytest.raises(SpecError) as caught:
        bayesdsl.run(spec, data={"after": Y, "before": Y} if "after" in spec else None)
    assert hint in caught.value.hint
