"""Notes under a table."""

import re
from collections.abc import Sequence

from bayesdsl.data.grid import Row, filled
from bayesdsl.data.numerals import is_number
from bayesdsl.data.spelling import tidy

_NOTE = re.compile(r"\s*(?:[#*†]+ |(?:notes?|source|not|notlar|kaynak|quelle) ?[:.])", re.IGNORECASE)


def count_notes(rows: Sequence[Row], lines: Sequence[int], header: Row) -> int:
    """How many of the last rows are notes: phrases that a gap, their first word or their shape sets apart."""
    named = filled(header)
    start = len(rows)
    while start > 1 and may_be_note(rows[start - 1], named[0]):
        start -= 1
    if start == len(rows):
        return 0
    # A cell that also stands higher in its column is a label, whatever the row starts with.
    columns = {at for row in rows[start:] for at in filled(row)}
    above = {(at, row[at]) for row in rows[:start] for at in columns if at < len(row)}
    for index in range(start, len(rows)):
        row = rows[index]
        cells = [(at, row[at]) for at in filled(row)]
        text = cells[0][1]
        apart = len(named) > 1 and (lines[index] > lines[index - 1] + 1 or len(row) == 1)
        if " " in tidy(text) and (apart or _NOTE.match(tidy(text))) and above.isdisjoint(cells):
            return len(rows) - index
    return 0


def may_be_note(row: Row, first_column: int) -> bool:
    span = filled(row)
    if span[0] > first_column or is_number(row[span[0]]):
        return False
    return len(span) == 1 or bool(_NOTE.match(tidy(row[span[0]])) and not any(map(is_number, row)))
