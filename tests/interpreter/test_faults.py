import pytest

import bayesdsl
from bayesdsl.data.faults import MOST_LISTED
from bayesdsl.limits import FAULTS as MOST_FAULTS

T_TEST = "H0: delta = 0 vs H1: delta != 0"
DATA = {
    "y": [1.5, 2, 4, 3, 7, 5],
    "age": [31, "n.d.", 45, "4O", "n.d.", 28],
    "dose": [1, 2, "?", 4, 5, 6],
    "sex": ["male", "Male", "male", "female", "FEMALE", "female"],
    "g": ["a", "b"] * 3,
}


def causes(spec, **tables):
    with pytest.raises(bayesdsl.SpecError) as caught:
        bayesdsl.run(spec, **tables)
    faults = [caught.value, *caught.value.others]
    assert all(fault.line and not fault.others for fault in faults[1:])
    return [fault.cause for fault in faults]


@pytest.mark.parametrize(
    "spec",
    [
        "one ~ two + y",
        "y ~ one * two",
        "cbind(one, two) ~ g + y",
        "y ~ log(one) + (1 | two)",
        "y ~ one; by = two",
        "outliers(one, y, two)",
        "outliers(y ~ one + two)",
        f"{T_TEST}; one ~ two",
        f"{T_TEST}; one - two ~ 1",
        f"{T_TEST}; log(one / two) ~ g",
        f"{T_TEST}; cbind(one, y, two) ~ g",
        "H0: rho = 0 vs H1: rho != 0; ~ y + one + two",
    ],
)
def test_every_misspelt_column(spec):
    assert causes(spec, data=DATA) == [f"the data frame has no column `{name}`" for name in ("one", "two")]


def test_every_faulty_cell_of_every_column():
    assert causes("y ~ age + dose + sex + site", data=DATA) == [
        "row 2 of the data frame, column `age`: `n.d.` is not a number (the same in 1 more row)",
        "row 4 of the data frame, column `age`: `4O` is not a number",
        "row 3 of the data frame, column `dose`: `?` is not a number",
        "row 2 of the data frame, column `sex`: the labels `Male` and `male` differ only in case",
        "row 5 of the data frame, column `sex`: the labels `FEMALE` and `female` differ only in case",
        "the data frame has no column `site`",
    ]


def test_every_faulty_column_and_row_of_cases():
    cases = {"n": [0, 20, 2.5, None], "r": [0.2, 1.2, 0.1, 0.3]}
    found = causes("H0: rho = 0 vs H1: rho != 0", cases=cases)
    assert sorted((cause[:5], cause.split("`")[1]) for cause in found) == [
        ("row 1", "n"),
        ("row 2", "r"),
        ("row 3", "n"),
        ("row 4", "n"),
    ]


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("y,g\n1,a\n2\n3,b\n4,b,c\n5,a\n", ["line 3 of a.csv has 1 cell", "line 5 of a.csv has 3 cells"]),
        ("y,g,y,g\n1,a,1,a\n", ["line 1 of a.csv: columns 1 and 3", "line 1 of a.csv: columns 2 and 4"]),
        ("y,g\n1e999,a\n2,b\n-1e999,a\n", ["line 2 of a.csv", "line 4 of a.csv"]),
    ],
)
def test_every_fault_of_a_file(tmp_path, text, places):
    (tmp_path / "a.csv").write_text(text)
    found = causes("y ~ g", data=tmp_path / "a.csv")
    assert [cause[: len(place)] for cause, place in zip(found, places, strict=True)] == places


def test_long_lists_are_cut_but_no_column_is_left_out():
    column = [*range(100), *(f"{number} kg" for number in range(30))]
    found = causes("y ~ 1 + x", data={"y": range(130), "x": column})
    assert len(found) == MOST_LISTED
    assert found[-1].endswith("(more such faults are not listed)")
    found = causes("y ~ .", data={"y": range(130)} | dict.fromkeys("abcdefgh", column))
    assert len(found) == MOST_FAULTS
    assert {cause.split("`")[1] for cause in found} == set("abcdefgh")


@pytest.mark.parametrize("spec", [f"{T_TEST}; typo ~ 1", "H0: y ~ 1 vs H1: y ~ typo"])
def test_prior_probabilities_are_checked_behind_a_faulty_column(spec):
    column, probability, name = causes(f"{spec}; P(H0) = 2; P(H2) = 0.5", data=DATA)
    assert "no column `typo`" in column
    assert "`P(H0)` must be a probability" in probability
    assert name == "no hypothesis is named `H2`"


def test_the_model_prior_is_checked_behind_a_faulty_column():
    assert len(causes("y ~ typo; model_prior = even", data=DATA)) == 2


@pytest.mark.parametrize(
    "spec",
    [
        "H0: independent vs H1: associated; k ~ a + b",
        "H0: lambda = 1 vs H1: lambda > 1; k ~ 1",
        "H0: k ~ poisson vs H1: k ~ geometric",
    ],
)
def test_every_impossible_count(spec):
    found = causes(spec, data={"k": [None, -1, 2, 0.5, -3], "a": [*"uuvvu"], "b": [*"pqpqp"]})
    assert [(cause.split()[1], cause.split()[-1]) for cause in found] == [
        ("2", "-1"),
        ("4", "0.5"),
        ("5", "-3"),
    ]


def test_a_column_of_labels_is_one_fault():
    assert causes(f"{T_TEST}; g ~ 1", data=DATA) == [
        "row 1 of the data frame, column `g`: numbers are needed, but it holds labels: `a` and `b`"
    ]


@pytest.mark.parametrize(
    ("spec", "typed"),
    [
        (f"{T_TEST}; x = c(1,5, 2,25, 3,75)", "1,5"),
        (f"{T_TEST}; x = c(-1,5, 4, -2,25)", "1,5"),
        (f"{T_TEST}; t = 2; n = c(1,000)", "1,000"),
        (f"{T_TEST}; t = 2; n = 9; prior: delta ~ cauchy(0,05)", "0,05"),
        (f"{T_TEST}; t = 2; n = 10.000", "10.000"),
        ("H0: independent vs H1: associated; table = rbind(c(1,200, 2,300), c(3, 4, 5, 6))", "1,200"),
        ("H0: independent vs H1: associated; table = rbind(c(500, 2.000), c(3, 4))", "2.000"),
    ],
)
def test_numbers_written_the_european_way(spec, typed):
    (cause,) = causes(spec)
    assert cause.startswith(f"`{typed}` could be")


@pytest.mark.parametrize(
    "x",
    ["c(1,5,2,25)", "c(1, 5,2, 25)", "c(1,5,2, 25)", "c(1,5,\n  2,25)", "c(1.0,5, 2,25)", "c(01,05,02,25)"],
)
def test_commas_between_numbers_may_be_spaced_carelessly(x):
    assert bayesdsl.run(f"{T_TEST}; x = {x}").analyses[0].inputs["xbar"] == pytest.approx([33 / 4])


def test_two_forgotten_spaces_make_no_decimals():
    assert bayesdsl.run(f"{T_TEST}; x = c(1,5, 2, 7, 3, 4,6)").analyses[0].inputs["n"] == [7]
