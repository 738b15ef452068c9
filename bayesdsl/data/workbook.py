"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import fastexcel

from bayesdsl.data import grid, sheet_markup
from bayesdsl.data.body import find_body
from bayesdsl.data.columns import Cell
from bayesdsl.data.numerals import is_number
from bayesdsl.data.spelling import name_key, quoted, tidy
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError, suggestion


def read(path: Path, keys: frozenset[str], reading: Reading) -> Contents:
    with _reading(path.name):
        book = fastexcel.read_excel(path.read_bytes())
        sheet = _choose_sheet(book, path.name, keys, reading.sheet)
        cells = _cells(book, sheet, path)
    numbered = ((line, row) for line, row in enumerate(cells, 1) if grid.filled(row))
    body = find_body(numbered, keys, "row", f"sheet {tidy(sheet)} in {path.name}")
    body.check()
    return body.contents(reading, None, {"sheet": sheet})


def _choose_sheet(
    book: fastexcel.ExcelReader, name: str, keys: frozenset[str], asked: str | int | None
) -> str:
    sheets = book.sheet_names
    if asked is None:
        return max(sheets, key=lambda sheet: _fit(book, sheet, keys)) if len(sheets) > 1 else sheets[0]
    if not isinstance(asked, str) and 1 <= asked <= len(sheets):
        return sheets[asked - 1]
    text = str(asked)
    fitting = [text] if text in sheets else [sheet for sheet in sheets if name_key(sheet) == name_key(text)]
    if len(fitting) != 1:
        raise SpecError(f"{name} has no sheet {quoted(text)}", hint=suggestion(text, sheets))
    return fitting[0]


def _fit(book: fastexcel.ExcelReader, sheet: str, keys: frozenset[str]) -> tuple[bool, int, bool]:
    """How well a sheet fits the spec. One that only lists the names, as a codebook does, has no numbers."""
    try:
        loaded = book.load_sheet(sheet, header_row=None, dtypes="string")
    except fastexcel.CalamineError:  # a chart, not a grid
        return False, -1, False
    texts = ([cell or "" for cell in row] for row in loaded.to_polars().iter_rows())
    rows = list(islice(filter(grid.filled, texts), grid.HEAD_ROWS))
    if len(rows) < 2:
        return False, -1, False
    at = grid.find_header(rows, keys)
    has_numbers = any(map(is_number, chain.from_iterable(rows[at + 1 :])))
    return loaded.visible == "visible", grid.matches(rows[at], keys), has_numbers


def _cells(book: fastexcel.ExcelReader, sheet: str, path: Path) -> list[grid.Row]:
    """The sheet from cell A1, with numbers as floats and all else as text.

    fastexcel gives one type for a column, so the sheet is viewed three ways. As text, numbers are rounded
    to nine decimals. As floats, text such as 01 becomes a number too. As truth values, only text is null.
    """

    def view(dtype: Literal["string", "float", "boolean"]) -> Any:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)

    loaded = view("string")
    texts = loaded.to_polars()
    if texts.is_empty():
        return []
    margin = loaded.selected_columns[0].absolute_index
    columns: list[list[Cell]] = [[""] * texts.height for _ in range(margin)]
    for text, number, truth in zip(
        texts, view("float").to_polars(), view("boolean").to_polars(), strict=True
    ):
        exact = number.set(truth.is_null() | text.is_in(["true", "false"]).fill_null(False), None)
        pairs = zip(text.fill_null("").to_list(), exact.to_list(), strict=True)
        columns.append([shown if value is None else value for shown, value in pairs])
    sheet_markup.restore(columns, path, sheet)
    return list(zip(*columns, strict=True))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        known = isinstance(error, (fastexcel.FastExcelError, *sheet_markup.ERRORS))
        if not known and type(error).__name__ != "PanicException":  # which fastexcel does not export
            raise
        raise SpecError(
            f"{name} cannot be read as a workbook: it is damaged, has a password, or is another kind of file",
            hint="open it in a spreadsheet program and save it as .xlsx or .csv",
        ) from None
