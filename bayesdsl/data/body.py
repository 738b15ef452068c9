"""The table among the rows of a text or a sheet: under its titles and header, and above its notes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

from bayesdsl.data import footers, grid
from bayesdsl.data.columns import gather
from bayesdsl.data.numerals import Convention, evident_mark
from bayesdsl.data.spelling import tidy
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError


@dataclass(frozen=True)
class Body:
    """The rows of data, and the line on which each starts. `place` names a line for the user."""

    header: grid.Row
    header_line: int
    rows: Sequence[grid.Row]
    lines: Sequence[int]
    notes: int
    place: Callable[[int], str]

    def check(self) -> None:
        footers.check(self.rows, self.lines, self.header, lambda row: self.place(self.lines[row]))

    def contents(self, reading: Reading, separator: str | None, layout: Mapping[str, str]) -> Contents:
        usual = cache(
            lambda: evident_mark(chain.from_iterable(self.rows)) or ("." if separator == "," else None)
        )
        convention = Convention(reading.decimal, usual, semicolons=separator == ";")
        found = {"header line": self.header_line} | ({"notes": self.notes} if self.notes else {})
        return Contents(
            [tidy(cell) for cell in self.header],
            len(self.rows),
            lambda at: gather([row[at] for row in self.rows]),
            lambda row: self.place(self.lines[row]),
            lambda: {**layout, **({"decimal": convention.likely()} if separator else {}), **found},
            convention,
            self.place(self.header_line),
        )


def find_body(numbered: Iterable[tuple[int, grid.Row]], keys: frozenset[str], unit: str, name: str) -> Body:
    """`numbered` are the rows that are not empty, each with its line, which the user calls a `unit`."""
    lines, rows = [], []
    for line, row in numbered:
        lines.append(line)
        rows.append(row)
    if not rows:
        raise SpecError(f"{name} is empty")

    def place(line: int) -> str:
        return f"{unit} {line} of {name}"

    at = grid.find_header(rows[: grid.HEAD_ROWS], keys)
    header, header_line = rows[at], lines[at]
    grid.check_header(header, keys, place(header_line))
    del rows[: at + 1], lines[: at + 1]
    if notes := footers.count_notes(rows, lines, header):
        del rows[-notes:], lines[-notes:]
    return Body(header, header_line, rows, lines, notes, place)
