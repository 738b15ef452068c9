"""What calamine does not report: uncalculated formulas, hidden rows, and the merged cells of an .ods."""

import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from itertools import product
from pathlib import Path
from typing import NamedTuple, TypeAlias
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

Position: TypeAlias = tuple[int, int]  # row and column, from 0
Range: TypeAlias = tuple[Position, Position]  # its first and last cells

ERRORS = (BadZipFile, zlib.error, ElementTree.ParseError, LookupError, ValueError, EOFError, RuntimeError)

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_SIGNS = re.compile(rb'-spanned="|:visibility="|:formula="[^"]*"[^<>]*(?:/>|></)')
_XLSX_FORMULA = re.compile(
    rb"c ([^<>]*)>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?(v|is)\b[^<>]*>\s*([^<]*))?"
)
_XLSX_HIDDEN = re.compile(rb'<(?:\w+:)?row (?=[^<>]*\bhidden="(?:1|true)")[^<>]*\br="([0-9]+)"')
_REFERENCE = re.compile(rb'\br="([A-Z]+)([0-9]+)"')


class Markup(NamedTuple):
    uncalculated: list[Position]
    merged: list[Range]
    hidden: list[range]  # rows


def read(path: Path, sheet: str) -> Markup:
    with ZipFile(path) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return _xlsx(archive, sheet)
        if "content.xml" in archive.namelist():
            return _ods(archive.read("content.xml"), sheet)
    return Markup([], [], [])


def _xlsx(archive: ZipFile, sheet: str) -> Markup:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    attributes = {entry.get("name"): entry.attrib for entry in book.iterfind(".//{*}sheet")}[sheet]
    link = {key.rpartition("}")[2]: value for key, value in attributes.items()}["id"]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {entry.get("Id"): entry.attrib["Target"] for entry in links}[link]
    markup = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    rows = _XLSX_HIDDEN.findall(markup) if b' hidden="' in markup else []
    return Markup(list(_uncalculated(book, markup)), [], [range(row - 1, row) for row in map(int, rows)])


def _uncalculated(book: ElementTree.Element, markup: bytes) -> Iterator[Position]:
    formulas = _XLSX_FORMULA.findall(markup) if b"f>" in markup else []
    # XlsxWriter and R's writexl store 0 for every formula, and ask for a calculation on opening.
    asks = any(entry.get("fullCalcOnLoad") in ("1", "true") for entry in book.iterfind("{*}calcPr"))
    zeros = asks and all(value == b"0" for _, _, value in formulas)
    for cell, tag, value in formulas:
        stored = value or tag == b"is" or (tag and b't="str"' in cell)  # the result may be empty text
        if (zeros or not stored) and (reference := _REFERENCE.search(cell)):
            letters = reversed(reference[1])
            column = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters))
            yield int(reference[2]) - 1, column - 1


def _ods(content: bytes, sheet: str) -> Markup:
    found = Markup([], [], [])
    if not _ODS_SIGNS.search(content):
        return found
    top = 0
    for _, element in ElementTree.iterparse(BytesIO(content)):
        if element.tag == f"{_TABLE}table":
            if element.get(f"{_TABLE}name") == sheet:
                break
            found, top = Markup([], [], []), 0
        elif element.tag == f"{_TABLE}table-row":
            rows = range(top, top := top + _count(element, "rows-repeated"))
            if element.get(f"{_TABLE}visibility", "visible") != "visible":
                found.hidden.append(rows)
            left = 0
            for cell in element:
                columns = range(left, left := left + _count(cell, "columns-repeated"))
                height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                if height * width > 1:
                    last = rows[0] + height - 1, columns[0] + width - 1
                    found.merged.append(((rows[0], columns[0]), last))
                valued = len(cell) or any(name.endswith("value") for name in cell.attrib)
                if cell.get(f"{_TABLE}formula") and not valued:
                    found.uncalculated.extend(product(rows, columns))
            element.clear()
    return found


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
