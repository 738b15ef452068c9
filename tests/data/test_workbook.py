import re
from datetime import date
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest

from bayesdsl.errors import SpecError

FILES = Path(__file__).parent / "files"


@pytest.fixture
def book(tmp_path):
    def save(merged=(), hidden=(), **sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
            for cells in merged:
                sheet.merge_cells(cells)
            if name in hidden:
                sheet.sheet_state = "hidden"
        workbook.active = len(sheets) - 1
        workbook.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


def test_a_table_anywhere_on_the_sheet(opened, listed, book):
    rows = [
        [],
        [None, "Trial 1"],
        [],
        [None, " Y ", "g"],
        [None, 1, "a"],
        [],
        [None, 2, "b"],
        [],
        [None, "A note"],
    ]
    table = opened(book(Data=rows), "y", "g")
    assert (table.names, listed(table.column("y"))) == (("Y", "g"), [1, 2])
    assert table.place(1) == "row 7 of sheet Data in a.xlsx"
    assert table.layout == {"sheet": "Data", "header line": 4, "notes": 1}


def test_numbers_keep_every_digit_and_may_be_stored_as_text(opened, listed, book):
    cells = [1.23456789012345e-12, 1.234, "2,5", " 3 ", "NA", "#N/A", None]
    table = opened(book(Data=[["y", "g"], *([cell, "a"] for cell in cells)]))
    assert listed(table.column("y")) == [1.23456789012345e-12, 1.234, 2.5, 3, None, None, None]


def test_labels_stay_labels(opened, listed, book):
    table = opened(book(Data=[["id", "g", "ok", 2024], ["01", "None", True, 1], ["02", "Some", False, 2]]))
    expected = [["01", "02"], ["None", "Some"], ["TRUE", "FALSE"], [1, 2]]
    assert [listed(table.column(name)) for name in ("id", "g", "ok", "2024")] == expected


def test_a_merged_label_covers_its_rows(opened, listed, book):
    path = book(["A2:A3"], Data=[["g", "y"], ["a", 1], [None, 2], [None, 3], ["b", 4]])
    assert listed(opened(path).column("g")) == ["a", "a", None, "b"]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("#DIV/0!", "spreadsheet error"),
        (date(2024, 5, 1), "is a date"),
        (True, "is not a number"),
        ("1,234", "two ways"),
    ],
)
def test_faulty_cells_are_named(opened, book, cell, cause):
    path = book(Notes=[], Data=[[None, "g", "y"], [None, "a", 1.5], [None, "b", 2], [None, "a", cell]])
    with pytest.raises(SpecError, match=f"row 4 of sheet Data in a.xlsx, column `y`: .*{cause}"):
        opened(path).column("y")


def test_choosing_a_sheet(opened, book):
    path = book(
        hidden=["Old"],
        Old=[["y"], [0]],
        Codebook=[["y", "the score"], ["g", "the group"]],
        Ölçüm=[["y"], [1]],
        Second=[["y"], [2]],
        Blank=[],
    )
    values = [opened(path, "y", sheet=sheet).numbers("y").values[0] for sheet in (None, "ÖLÇÜM", 4, "Old")]
    assert values == [1, 1, 2, 0]
    for sheet, message in (
        ("Secnd", "did you mean `Second`"),
        (0, "no sheet `0`"),
        (5, "Blank in a.xlsx is empty"),
    ):
        with pytest.raises(SpecError, match=message):
            opened(path, "y", sheet=sheet)


def test_a_row_of_totals_is_refused(opened, book):
    with pytest.raises(SpecError, match=r"row 4 of sheet Data in a\.xlsx is labelled `Total`"):
        opened(book(Data=[["g", "y"], ["a", 1], ["b", 2], ["Total", 3]]))


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_formulas_errors_and_merged_cells_as_libreoffice_saves_them(opened, listed, suffix):
    table = opened(FILES / f"trial.{suffix}", "g", "y")
    assert [listed(table.column(name)) for name in ("g", "twice", "blank")] == [
        ["a", "a", "b", "b"],
        [3, 0, -8, 4],
        [None, 2, 3, 4],
    ]
    for name, message in [
        ("ratio", "row 6 of sheet Data .* `#DIV/0!` is a spreadsheet error"),
        ("root", "row 7 of sheet Data .* is a spreadsheet error"),  # #N/A in row 6 is a gap
        ("id", "row 6 of sheet Data .* is merged with a number"),
    ]:
        for read in table.numbers, table.factor:
            with pytest.raises(SpecError, match=message):
                read(name)


def rewritten(source, target, *changes):
    with ZipFile(source) as old, ZipFile(target, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            for pattern, replacement in changes:
                content = re.sub(pattern, replacement, content)
            new.writestr(name, content)
    return target


@pytest.mark.parametrize(
    "cell",
    [
        b'<c r="A3"><f>A2*2</f><v></v></c>',  # openpyxl
        b'<c r="A3"><f>A2*2</f><v/></c>',
        b'<c r="A3" t="str"><f>A2*2</f></c>',  # openxlsx
        b'<c r="A3"><f>A2*2</f><v>0</v></c>',  # XlsxWriter
    ],
)
def test_a_formula_that_was_never_calculated(opened, book, tmp_path, cell):
    path = rewritten(book(Data=[["y"], [1], [2]]), tmp_path / "b.xlsx", (rb'<c r="A3".*?</c>', cell))
    with pytest.raises(SpecError, match=r"row 3 of sheet Data in b\.xlsx, column `y`: .* never calculated"):
        opened(path).column("y")


def test_a_formula_that_was_never_calculated_in_opendocument(opened, tmp_path):
    change = rb'(<table:table-cell table:formula="of:=\[\.C7\]\*2").*?</table:table-cell>', rb"\1/>"
    with pytest.raises(SpecError, match=r"row 7 of .* column `twice`: .* never calculated"):
        opened(rewritten(FILES / "trial.ods", tmp_path / "a.ods", change), "twice").column("twice")


def test_a_formula_whose_value_is_zero(opened, listed, book, tmp_path):
    changes = (rb"</f><v ?(/>|></v>)", b"</f><v>0</v>"), (b' fullCalcOnLoad="1"', b"")
    path = rewritten(book(Data=[["y"], [1], ["=A2-1"]]), tmp_path / "b.xlsx", *changes)
    assert listed(opened(path).column("y")) == [1, 0]


def test_the_contents_count_for_more_than_the_suffix(opened):
    assert len(opened((FILES / "trial.xlsx").read_bytes(), "y", file="a.xls")) == 4


def test_a_stray_cell_in_the_far_corner(opened, book, tmp_path):
    changes = (b'<row r="3"', b'<row r="1048576"'), (b'r="A3"', b'r="XFD1048576"')
    with pytest.raises(SpecError, match="too many cells"):
        opened(rewritten(book(Data=[["y"], [1], [2]]), tmp_path / "b.xlsx", *changes))
