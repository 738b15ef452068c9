"""The table among the rows of a text or a sheet: under its titles and header, and above its notes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

import numpy as np

from bayesdsl.data import footers, grid, headers, totals
from bayesdsl.data.columns import Cell, Numbers, Stored, gather
from bayesdsl.data.numerals import Convention, bare_numbers, evident_mark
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
    skipped: int  # rows between the header and these
    notes: int
    place: Callable[[int], str]

    def check(self, keys: frozenset[str]) -> None:
        """Refuse rows that would pass for observations."""
        if len(grid.filled(self.header)) > 1 and self.header in self.rows:
            cause = f"{self.place(self.lines[self.rows.index(self.header)])} repeats the header"
            raise SpecError(cause, hint="keep one table, under one row of names")
        used = [at for at, name in enumerate(self.header) if grid.matches([name], keys)]
        totals.check(self.rows, self.lines, used, lambda row: self.place(self.lines[row]))

    def contents(self, reading: Reading, separator: str | None, layout: Mapping[str, str | int]) -> Contents:
        usual = cache(
            lambda: evident_mark(chain.from_iterable(self.rows)) or ("." if separator == "," else None)
        )
        convention = Convention(reading.decimal, usual, semicolons=separator == ";")
        counts = {"header line": self.header_line, "skipped": self.skipped, "notes": self.notes}
        found = {what: count for what, count in counts.items() if count}
        return Contents(
            [tidy(cell) for cell in self.header],
            len(self.rows),
            lambda at: _stored([row[at] for row in self.rows], convention),
            lambda row: self.place(self.lines[row]),
            lambda: {**layout, **({"decimal": convention.likely()} if separator else {}), **found},
            convention,
            self.place(self.header_line),
        )


def _stored(cells: Sequence[Cell], convention: Convention) -> Stored:
    """Measurements hardly repeat, so they are read at once. Whole numbers may be ids, and stay as spelt."""
    if len(set(cells[: grid.HEAD_ROWS])) > grid.FEW_VALUES:
        values = bare_numbers(cells, convention)
        if values is not None and (np.trunc(values) < values).any():
            return Numbers(values[:-1], written=partial(gather, cells))
    return gather(cells)


def find_body(
    numbered: Iterable[tuple[int, grid.Row]], keys: frozenset[str], reading: Reading, unit: str, name: str
) -> Body:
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
    skipped = headers.count_extra(rows, header, header_line, reading, lambda row: place(lines[row]))
    del rows[:skipped], lines[:skipped]
    if notes := footers.count_notes(rows, lines, header):
        del rows[-notes:], lines[-notes:]
    return Body(header, header_line, rows, lines, skipped, notes, place)
