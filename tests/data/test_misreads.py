"""What would pass for an observation: further headers, summary rows, and codes for gaps."""

import numpy as np
import openpyxl
import pytest

from bayesdsl.errors import SpecError

ANSWERS = "".join(
    f"R_{row},{'ab'[row % 2]},{'Yes' if row % 3 else 'No'},{row * 7 % 11}\n" for row in range(12)
)
NAMES = "ResponseId,Q1,Q2,Q3\n"
QUESTIONS = "Response ID,Which group?,Did it help?,How many?\n"
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{number}""}}"' for number in range(4)) + "\n"


@pytest.mark.parametrize(
    ("extra", "skip", "skipped"),
    [
        (QUESTIONS + IMPORT_IDS, None, 2),
        (QUESTIONS + IMPORT_IDS, 1, 2),
        (QUESTIONS + IMPORT_IDS, 2, 2),
        (QUESTIONS, None, 1),
        (",group,answer,days\n", 1, 1),
    ],
)
def test_further_headers_are_skipped(opened, extra, skip, skipped):
    table = opened(NAMES + extra + ANSWERS, "Q1", "Q2", skip=skip)
    assert (len(table), table.factor("Q1").levels, table.layout["skipped"]) == (12, ("a", "b"), skipped)
    assert table.place(0) == f"line {2 + skipped} of a.csv"


@pytest.mark.parametrize(
    ("extra", "skip"), [(",group,answer,days\n", 1), ("Who,Group,Help,Time\n,code,yes/no,s\n", 2)]
)
def test_a_likely_header_is_refused_until_skip_says(opened, extra, skip):
    with pytest.raises(SpecError, match=f"(?s)line 2 of a.csv looks like a further header.*`skip = {skip}`"):
        opened(NAMES + extra + ANSWERS)
    assert len(opened(NAMES + extra + ANSWERS, skip=0)) == 12 + skip


def test_skip_is_not_for_titles(opened):
    with pytest.raises(SpecError, match=r"would leave out line 3 of a.csv, which holds numbers"):
        opened("A title\n" + NAMES + ANSWERS, "Q1", skip=1)


@pytest.mark.parametrize("first", ["R_x,c,Yes,NA\n", "R_x,c,Maybe,3\n", "R_x,NA,NA,NA\n", "R_x,other,,\n"])
def test_an_unusual_first_row_is_data(opened, first):
    assert len(opened(NAMES + first + ANSWERS)) == 13


SCORES = np.random.default_rng(1).normal(50, 8, (20, 2)).round(1)


def text_of(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [["id", "pre", "post"], *rows])


def people(scores):
    return [[f"P{number}", *row] for number, row in enumerate(scores)]


def summary(label, values, decimals):
    return [label, *np.round(values, decimals)]


ROWS, SUMS, MEANS = people(SCORES), SCORES.sum(axis=0), SCORES.mean(axis=0)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*ROWS, summary("P20", SUMS, 1)], "line 22 .* totals of the rows above"),
        ([*ROWS, summary("P20", MEANS, 3)], "line 22 .* means"),
        ([*ROWS, summary("Class", MEANS, 1)], "line 22 .* means"),
        ([*ROWS, summary("All", [SUMS[0], MEANS[1]], 2)], "line 22 .* of the rows above"),
        ([*ROWS, summary("All", [SUMS[0], 77.7], 1)], "line 22 .* totals"),
        ([*ROWS, ["n", 20, 20], summary("x̄", MEANS, 2), ["s", 7.1, 8.2]], "line 23 .* means"),
        ([*ROWS, summary("Spread", SCORES.std(axis=0, ddof=1), 1)], "line 22 .* standard deviations"),
        ([summary("All", SUMS, 1), *ROWS], "line 2 .* totals of the rows below"),
        ([*ROWS[:8], summary("Controls", SCORES[:8].mean(axis=0), 2), *ROWS[8:]], "line 10 .* means"),
    ],
)
def test_summary_rows_are_known_by_their_arithmetic(opened, rows, message):
    with pytest.raises(SpecError, match=message):
        opened(text_of(rows))


def test_a_total_under_a_large_file(opened):
    scores = np.random.default_rng(2).normal(50, 8, (12_000, 2))
    with pytest.raises(SpecError, match=r"line 12002 .* totals"):
        opened(text_of([*people(scores), summary("Everyone", scores.sum(axis=0), 9)]))


@pytest.mark.parametrize(
    "text",
    [
        text_of([*ROWS, ["P20", MEANS[0], 61.2]]),  # a gap filled with the mean
        "rating,n\nPoor,4\nGood,7\nExcellent,2\nFair,5\nAverage,9\n",
        "a,b,c,g\n" + "150,100,10,x\n170,300,90,y\n150,300,90,x\n170,100,10,y\n" * 2 + "160,200,50,x\n",
    ],
)
def test_rows_at_the_mean_for_a_reason_are_data(opened, text):
    assert len(opened(text)) == text.count("\n") - 1


def test_ordinary_tables_raise_no_alarm(opened):
    random = np.random.default_rng(3)
    kinds = [
        lambda n: random.integers(1, 6, n),
        lambda n: random.normal(50, 10, n).round(),
        lambda n: random.normal(0, 1, n).round(1),
        lambda n: random.lognormal(6, 0.5, n).round(),
        lambda n: random.negative_binomial(1, 0.1, n),
    ]
    for n in random.choice([6, 15, 40], 300):
        table = opened(
            text_of(people(zip(*(kinds[kind](n) for kind in random.integers(5, size=2)), strict=True)))
        )
        assert len(table.numbers("pre").values) == len(table.numbers("post").values) == n


LIKERT, TIMES = [1, 2, 3, 4, 5] * 4, [310, 420, 380, 655, 590, 888.5, 1240]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*LIKERT, -99], "-99"),
        ([*LIKERT, 99, 98], r"c\(98, 99\)"),
        ([*LIKERT, 9, 9], "9"),
        ([*LIKERT, -9, 999], r"c\(-9, 999\)"),
        ([*TIMES, -99], "-99"),
        ([*TIMES, 9999], "9999"),
        ([21, 25, 19, 30, 22, -1, -1], "-1"),
        (np.array([*LIKERT, 999.9], np.float32), "999.9"),
    ],
)
def test_codes_far_from_the_rest_are_refused(opened, values, codes):
    with pytest.raises(SpecError, match=f"(?s)could stand for a gap.*`missing = {codes}`"):
        opened({"y": values}).numbers("y")
    assert opened({"y": values}, missing=("",)).numbers("y").complete


@pytest.mark.parametrize(
    "values",
    [
        [*TIMES[:5], 999],
        [61, 75, 88, 92, 70, 55, 99, 99],
        [1, 3, 9] * 5,
        [95, 96, 97] * 5,
        [*LIKERT, 9],
        [-99, -60, -5, 20, 3, 41],
    ],
)
def test_values_that_fit_in_are_no_codes(opened, values):
    assert opened({"y": values}).numbers("y").values.tolist() == values


def test_a_code_that_was_not_named_is_still_found(opened):
    with pytest.raises(SpecError, match="-98 could stand for a gap"):
        opened({"y": [*LIKERT, -99, -98]}, missing=("-99",)).numbers("y")


@pytest.mark.parametrize("cells", [["yes", "no"] * 6 + ["-99"], [1, 2] * 6 + [-99]])
def test_a_code_is_no_group(opened, cells):
    with pytest.raises(SpecError, match=r"row 13 .* -99 could stand for a gap"):
        opened({"g": cells}).factor("g")
    assert len(opened({"g": cells}, missing=("-99",)).factor("g").levels) == 2


def test_null_is_a_gap_if_numbers_have_it_too(opened, listed):
    assert listed(opened("rt,key\n400,f\nnull,null\n512,j\n", "key").factor("key")) == ["f", None, "j"]
    genotypes = "y,gene\n400,null\n380,present\n"
    with pytest.raises(SpecError, match="`null` could be a gap, or a label"):
        opened(genotypes).factor("gene")
    assert opened(genotypes, missing=("",)).factor("gene").levels == ("null", "present")
    assert opened(genotypes, missing=("null",)).factor("gene").levels == ("present",)


def test_hidden_rows_are_read_and_counted(opened, tmp_path):
    book = openpyxl.Workbook()
    for row in [["y"], [1], [5], [2], [7]]:
        book.active.append(row)
    for number in (3, 4, 9):
        book.active.row_dimensions[number].hidden = True
    book.save(tmp_path / "a.xlsx")
    table = opened(tmp_path / "a.xlsx")
    assert (len(table), table.layout["hidden"]) == (4, 2)


def test_a_long_cell(opened):
    assert len(opened(f'y,essay\n1,"{"word " * 30_000}"\n2,short\n', "y")) == 2


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_utf8_with_its_signature_named(opened, mark):
    assert opened(f"{mark}yaş\n1\n", encoding="utf-8-sig").names == ("yaş",)
