"""Two things in an .xlsx sheet that fastexcel reads as empty cells: error values and merged cells."""

import re
import zlib
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile

from bayesdsl.data.columns import Cell

ERRORS = (BadZipFile, zlib.error, ElementTree.ParseError, LookupError, EOFError, NotImplementedError)

_ERROR_VALUE = re.compile(rb"<(?:\w+:)?v>([^<]*)<")
_REFERENCE = re.compile(rb' r="([A-Z]+)([0-9]+)"')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)([0-9]+):[A-Z]+([0-9]+)"')


def restore(columns: list[list[Cell]], path: Path, sheet: str) -> None:
    """Write error values back, and repeat a label down the rows that it is merged over."""
    markup = _markup(path, sheet)
    for found in re.finditer(rb' t="e"[^>/]*>', markup):
        reference = _REFERENCE.search(markup, markup.rfind(b"<", 0, found.start()), found.end())
        value = _ERROR_VALUE.search(markup, found.end())
        if reference and value:
            _put(
                columns, _column_index(reference[1]), int(reference[2]) - 1, value[1].decode(errors="replace")
            )
    for letters, top, bottom in _MERGED.findall(markup):
        at, first = _column_index(letters), int(top) - 1
        # A merged number may be a single observation, so only text is repeated.
        if at < len(columns) and 0 <= first < len(columns[at]) and isinstance(columns[at][first], str):
            for row in range(first + 1, min(int(bottom), len(columns[at]))):
                if any(column[row] != "" for column in columns):
                    _put(columns, at, row, columns[at][first])


def _put(columns: list[list[Cell]], at: int, row: int, cell: Cell) -> None:
    if at < len(columns) and row < len(columns[at]):
        columns[at][row] = cell


def _column_index(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _markup(path: Path, sheet: str) -> bytes:
    """The sheet's XML, or nothing for a workbook in another format."""
    if not is_zipfile(path):
        return b""
    with ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return b""
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        attributes = {entry.get("name"): entry.attrib for entry in sheets}[sheet]
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        link = {key.rpartition("}")[2]: value for key, value in attributes.items()}["id"]
        target = {entry.get("Id"): entry.attrib["Target"] for entry in links}[link]
        return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
