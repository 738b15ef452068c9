import numpy as np
import pytest

from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.errors import SpecError


def file(cells):
    return "g;y\n" + "".join(f"{cell};1\n" for cell in cells)


@pytest.mark.parametrize(
    "levels",
    [
        ("F", "T"),
        ("F", "M"),
        ("nil", "None", "Some"),
        ("01", "02", "10", "100"),
        ("01", "1", "2"),
        ("K", "Na"),
        ("kir", "kis", "kır"),
        ("1a", "2b", "3"),
        ("2024-01-15", "2024-02-03"),
        # As sorted by R's factor() in the locale en_US.UTF-8.
        ("a 2", "a_1", "a1", "a10", "a2", "B", "c", "Çay", "d", "e", "é", "Ez", "öl", "Zebra"),
    ],
)
def test_labels_stay_labels_in_the_order_of_r(opened, listed, levels):
    column = opened(file(levels[::-1])).column("g")
    assert column.levels == levels
    assert listed(column) == list(levels[::-1])


def test_numbers_as_levels_sort_by_value_however_written(opened, listed):
    factor = opened(file(["10", "0,5", "2", "2,0", "NA", "-1"])).factor("g")
    assert factor.levels == ("-1", "0.5", "2", "10")
    assert listed(factor) == ["10", "0.5", "2", "2", None, "-1"]


def test_long_ids_stay_apart(opened):
    ids = ["12345678901234567", "12345678901234568"]
    for table in (
        opened(file(ids)),
        opened({"g": np.array(ids, dtype=int)}),
        opened({"g": [*map(int, ids), None]}),
    ):
        assert list(table.factor("g").levels) == table.verbatim("g").tolist()[:2] == ids


def test_truth_values(opened, listed):
    for table in opened(file(["True", "FALSE", "TRUE"])), opened({"g": np.array([True, False, True])}):
        assert table.column("g").levels == ("FALSE", "TRUE")
        assert listed(table.column("g")) == ["TRUE", "FALSE", "TRUE"]
        assert listed(table.numbers("g")) == [1, 0, 1]


def test_missing_labels(opened, listed):
    assert listed(opened(file(["a", "", "NA", "#N/A", "b"])).column("g")) == ["a", None, None, None, "b"]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["male", "male", "Male"], "the labels `Male` and `male` differ only in case"),
        (["kadın", "kadın", "KADIN"], "the labels `KADIN` and `kadın` differ only in case"),
        (["ilaç", "ilaç", "İlaç"], "the labels `İlaç` and `ilaç` differ only in case"),
        (["VC", "VC", "VC."], "the labels `VC.` and `VC` differ only in punctuation"),
        (["1.1", "1.2", "1.10"], "`1.10` and `1.1` could be one group or two"),
        (["a", "b", "#REF!"], "`#REF!` is a spreadsheet error"),
        (["a", "b", "\x1b[1mb"], "`?[1mb` holds a control character"),
    ],
)
def test_doubtful_labels_are_refused(opened, cells, cause):
    with pytest.raises(SpecError) as caught:
        opened(file(cells)).factor("g")
    assert caught.value.cause == f"line 4 of a.csv, column `g`: {cause}"


def test_one_padded_number_does_not_make_labels(opened):
    assert isinstance(opened(file([23, 45, "07", 31, 52])).column("g"), Numeric)
    assert isinstance(opened(file(["08", "09", 10, 11, 12])).column("g"), Factor)


@pytest.mark.parametrize("cells", [[1, 2, 3, 4, 5, *["n.d."] * 9], [13.5, "01.05.2024", "02.07.2024"]])
def test_measurements_among_many_strays_are_no_factor(opened, cells):
    with pytest.raises(SpecError, match="not a number"):
        opened(file(cells)).column("g")


@pytest.mark.parametrize(
    ("cells", "shown"),
    [
        (["1,5", "2"], [1.5, 2]),
        (["01", "02"], ["01", "02"]),
        (["1", "2", "x"], ["1", "2", "x"]),
        (["a", "A", "", "NA"], ["a", "A", "", "NA"]),
        (["1,234", "Inf"], ["1,234", "Inf"]),
    ],
)
def test_verbatim_never_fails(opened, cells, shown):
    assert opened(file(cells)).verbatim("g").tolist() == shown


def test_a_gap_in_another_case_is_no_level(opened):
    text = "g,y\na,1\nrefused,2\nRefused,3\nb,4\n"
    with pytest.raises(SpecError, match=r"line 4 .*`Refused` differs only in case from `refused`"):
        opened(text, missing=("refused",)).column("g")
    assert opened(text, missing=("refused", "Refused")).column("g").levels == ("a", "b")
