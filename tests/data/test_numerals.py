import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdsl.data.columns import CellError, gather
from bayesdsl.data.numerals import Convention, to_numbers
from bayesdsl.errors import SpecError


def file(cells, separator=","):
    return f"y{separator}g\n" + "".join(f'"{cell}"{separator}a\n' for cell in cells)


@pytest.mark.parametrize("gap", ["NA", "N/A", "#N/A", ".", "", " ", "NaN", "n/a", "#YOK", "#NULL!", "null"])
def test_missing_values(opened, listed, gap):
    assert listed(opened(file([gap, 2.5, gap])).column("y")) == [None, 2.5, None]


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["1,234.5", "2,000", "7"], ",", [1234.5, 2000, 7]),
        (["1,234,567", "2,000"], ",", [1234567, 2000]),
        (["1.234,5", "2.000", "7"], ";", [1234.5, 2000, 7]),
        (["1\xa0234,5", "2\u202f000"], ";", [1234.5, 2000]),
        (["1’234.5", "12'000"], ";", [1234.5, 12000]),
        (["1,234", "0,125"], ";", [1.234, 0.125]),
        (["1,234", "2,5"], "\t", [1.234, 2.5]),
        (["1.234", "850"], ",", [1.234, 850]),
        (["1.234", "2.345"], "\t", [1.234, 2.345]),
        (["−1,5E−3", ",5", "+2"], ";", [-0.0015, 0.5, 2]),
        (["１２", "007"], ",", [12, 7]),
        (["TRUE", "false", "NA"], ",", [1, 0, None]),
    ],
)
def test_ways_to_write_a_number(opened, listed, cells, separator, values):
    assert listed(opened(file(cells, separator)).numbers("y")) == values


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["7", "1,234"], ","),
        (["7", "1,234"], ";"),
        (["7", "1.234"], ";"),
        (["850", "1.234"], "\t"),
        (["0.987", "1,234"], ","),
        (["2,5", "1.234"], ";"),
    ],
)
def test_a_number_with_two_readings_is_refused(opened, cells, separator):
    with pytest.raises(
        SpecError, match=r"line 3 of a.csv, column `y`: .* two ways, as 1234 or as 1\.234"
    ) as caught:
        opened(file(cells, separator)).column("y")
    assert "decimal =" in caught.value.hint


@pytest.mark.parametrize(("decimal", "value"), [(".", 1234), (",", 1.234)])
def test_the_spec_settles_the_decimal_mark(opened, listed, decimal, value):
    assert listed(opened(file(["1,234"]), decimal=decimal).column("y")) == [value]


def test_other_columns_settle_a_decimal_mark_but_not_a_thousands_separator(opened, listed):
    table = opened("a;b;c\n0,5;1,234;1.234\n")
    assert listed(table.column("b")) == [1.234]
    with pytest.raises(SpecError, match="two ways"):
        table.column("c")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("abc", "`abc` is not a number"),
        ("12 kg", "`12 kg` is not a number"),
        ("<0.05", "`<0.05` is not a number"),
        ("-", "`-` is not a number"),
        ("1_000", "`1_000` is not a number"),
        ("1,23,4", "`1,23,4` is not a number"),
        ("TRUE", "`TRUE` is not a number"),
        ("2,5", "`2,5` is not a number if, as `1.5` shows, the decimal mark is `.`"),
        ("45%", "`45%` has a percent sign"),
        ("%45", "`%45` has a percent sign"),
        ("€4.50", "`€4.50` has a currency sign"),
        ("#DIV/0!", "`#DIV/0!` is a spreadsheet error"),
        ("#DEĞER!", "`#DEĞER!` is a spreadsheet error"),
        ("01.05.2024", "`01.05.2024` is a date"),
        ("Inf", "the value is infinite"),
        ("-infinity", "the value is infinite"),
        ("1e999", "the value is infinite"),
    ],
)
def test_a_stray_cell_is_named_and_makes_no_factor(opened, cell, cause):
    with pytest.raises(SpecError) as caught:
        opened(file([1.5, 2.25, cell, 4])).column("y")
    assert caught.value.cause.startswith(f"line 4 of a.csv, column `y`: {cause}")


def test_a_column_of_percentages_is_no_factor_unless_asked(opened):
    table = opened(file(["10%", "20%"]))
    with pytest.raises(SpecError, match="percent sign"):
        table.column("y")
    assert table.factor("y").levels == ("10%", "20%")


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=5),
    st.sampled_from(["", ".0f", ".3f", ",.0f", ",.2f", ",.3f", ".6e"]),
    st.booleans(),
)
def test_a_column_is_read_right_or_refused(values, style, european):
    written = [format(value, style) for value in values]
    expected = [float(text.replace(",", "")) for text in written]
    cells = gather([text.translate(str.maketrans(".,", ",.")) if european else text for text in written])
    assert cells.by_row(to_numbers(cells, Convention("," if european else "."))).tolist() == expected
    try:
        found = to_numbers(cells, Convention(semicolons=european))
    except CellError as error:
        assert "two ways" in error.cause
    else:
        assert cells.by_row(found).tolist() == expected


@pytest.mark.parametrize("cell", ["+nan", "-NaN", "nAn"])
def test_every_spelling_of_nan_is_missing(opened, listed, cell):
    assert listed(opened(f"x,y\n1.5,1\n{cell},2\n").column("x")) == [1.5, None]


def test_text_with_three_decimals_is_doubted_beside_stored_hundreds(opened):
    with pytest.raises(SpecError, match=r"`2\.500` could be read two ways"):
        opened({"x": [1500, "2.500", 980]}).numbers("x")
