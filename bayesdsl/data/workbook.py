"""Excel and OpenDocument workbooks."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from zipfile import is_zipfile

import python_calamine as calamine

from bayesdsl.data import grid, memory, sheet_markup
from bayesdsl.data.body import find_body
from bayesdsl.data.columns import Cell
from bayesdsl.data.numerals import MERGED, UNCALCULATED, is_number
from bayesdsl.data.spelling import name_key, quoted, tidy
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError, suggestion


def read(path: Path, keys: frozenset[str], reading: Reading) -> Contents:
    with _reading(path.name):
        sheet, rows, hidden = _read_sheet(path, keys, reading.sheet)
    numbered = ((line, row) for line, row in enumerate(rows, 1) if grid.filled(row))
    body = find_body(numbered, keys, reading, "row", f"sheet {tidy(sheet)} in {path.name}")
    body.check(keys)
    unseen = len(hidden.intersection(line - 1 for line in body.lines))
    return body.contents(reading, None, {"sheet": sheet, **({"hidden": unseen} if unseen else {})})


def _read_sheet(
    path: Path, keys: frozenset[str], asked: str | int | None
) -> tuple[str, list[list[Cell]], set[int]]:
    """The name of the sheet to use, its cells from A1 on, and which of its rows are hidden."""
    with path.open("rb") as file:  # given a path, calamine would go by its suffix
        book = calamine.load_workbook(file)
    name = _choose_sheet(book, path.name, keys, asked)
    markup = sheet_markup.read(path, name) if is_zipfile(path) else sheet_markup.Markup([], [], [])
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), markup.merged
    rows = list(_cells(sheet.to_python(skip_empty_area=False, preserve_errors=True)))
    _mark_uncalculated(rows, markup.uncalculated)
    _unmerge(rows, merged)
    return name, rows, {row for span in markup.hidden for row in span[: len(rows)]}


def _choose_sheet(
    book: calamine.CalamineWorkbook, name: str, keys: frozenset[str], asked: str | int | None
) -> str:
    sheets = book.sheet_names
    if asked is None:
        return max(book.sheets_metadata, key=partial(_fit, book, keys)).name if sheets[1:] else sheets[0]
    if not isinstance(asked, str) and 1 <= asked <= len(sheets):
        return sheets[asked - 1]
    text = str(asked)
    fitting = [text] if text in sheets else [sheet for sheet in sheets if name_key(sheet) == name_key(text)]
    if len(fitting) != 1:
        raise SpecError(f"{name} has no sheet {quoted(text)}", hint=suggestion(text, sheets))
    return fitting[0]


def _fit(
    book: calamine.CalamineWorkbook, keys: frozenset[str], sheet: calamine.SheetMetadata
) -> tuple[bool, int, bool]:
    """How well a sheet fits the spec. One that only lists the names, as a codebook does, has no numbers."""
    if sheet.typ != calamine.SheetTypeEnum.WorkSheet:
        return False, -1, False
    stored = book.get_sheet_by_name(sheet.name, load_merged_cells=False).iter_rows()
    rows = list(islice(filter(grid.filled, _cells(stored)), grid.HEAD_ROWS))
    if len(rows) < 2:
        return False, -1, False
    at = grid.find_header(rows, keys)
    has_numbers = any(map(is_number, chain.from_iterable(rows[at + 1 :])))
    return sheet.visible == calamine.SheetVisibleEnum.Visible, grid.matches(rows[at], keys), has_numbers


def _cells(rows: Iterable[Sequence[object]]) -> Iterator[list[Cell]]:
    """Numbers as floats, and all else as text."""
    return ([value if isinstance(value, (str, float)) else _cell(value) for value in row] for row in rows)


def _cell(value: object) -> Cell:
    return value.value if isinstance(value, calamine.CellError) else memory.to_cell("", value)


def _mark_uncalculated(rows: list[list[Cell]], positions: Iterable[sheet_markup.Position]) -> None:
    width = len(rows[0]) if rows else 0
    for row, column in positions:
        if column < width:  # past that, a column has no name
            rows += ([""] * width for _ in range(len(rows), row + 1))
            rows[row][column] = UNCALCULATED


def _unmerge(rows: list[list[Cell]], merged: Iterable[sheet_markup.Range]) -> None:
    """Repeat a label down the rows that it covers. A number may be one observation or several: mark it."""
    for (top, left), (bottom, right) in merged:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        first = rows[top][left]
        for row in rows[top : bottom + 1]:
            if not grid.filled(row[:left] + row[right + 1 :]):
                continue
            if isinstance(first, str):
                row[left] = first
            else:
                row[left : right + 1] = [cell if cell == first else MERGED for cell in row[left : right + 1]]


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        known = isinstance(error, (calamine.CalamineError, *sheet_markup.ERRORS))
        if not known and type(error).__name__ != "PanicException":  # which calamine does not export
            raise
        cause = "it is damaged, has a password, or is another kind of file"
        if "limit exceeded" in str(error):
            cause = "a sheet spans too many cells, as it does when a stray one lies far from the table"
        hint = "open it in a spreadsheet program, copy the table to a new workbook, and save that"
        raise SpecError(f"{name} cannot be read as a workbook: {cause}", hint=hint) from None
