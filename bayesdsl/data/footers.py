"""Rows that are not observations: notes, totals and means under a table, and a second header in it."""

import re
from collections.abc import Callable, Sequence
from math import fsum, isclose

from bayesdsl.data.columns import Cell
from bayesdsl.data.grid import Row, filled
from bayesdsl.data.numerals import is_number, rough_value
from bayesdsl.data.spelling import quoted, tidy
from bayesdsl.errors import SpecError

FOOT_ROWS = 8  # totals are among this many rows at the end
SUMMED_ROWS = 4  # fewer numbers than this add up to the next one too easily by chance

_NOTE = re.compile(r"\s*(?:[#*†]+ |(?:notes?|source|not|notlar|kaynak|quelle) ?[:.])", re.IGNORECASE)
_SUMMARY = re.compile(
    r"(?:(?:grand |sub ?|column )?totals?|sum|mean|average|avg|median|std\.? ?dev|(?:genel |ara )?toplam"
    r"|ortalama|standart sapma|summe|gesamt|mittelwert|moyenne|somme|totale|totaal)[:.]?",
    re.IGNORECASE,
)
# These count only under one of the above, since Max, SD and N are ordinary labels too.
_FURTHER_SUMMARY = re.compile(
    r"(?:n|count|min|max|minimum|maximum|sd|sem?|ss|var|variance)[:.]?", re.IGNORECASE
)


def count_notes(rows: Sequence[Row], lines: Sequence[int], header: Row) -> int:
    """How many of the last rows are notes: phrases that a gap, their first word or their shape sets apart."""
    named = filled(header)
    start = len(rows)
    while start > 1 and _may_be_note(rows[start - 1], named[0]):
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


def check(rows: Sequence[Row], lines: Sequence[int], header: Row, place: Callable[[int], str]) -> None:
    """Refuse rows that would pass for observations."""
    if len(filled(header)) > 1 and header in rows:
        cause = f"{place(rows.index(header))} repeats the header"
        raise SpecError(cause, hint="keep one table, under one row of names")
    last = range(max(1, len(rows) - FOOT_ROWS), len(rows))
    gaps = [index for index in last if lines[index] > lines[index - 1] + 1]
    hint = "delete the row; if it is an observation, give it another label or move it up"
    for index in last:
        label = _summary_label(rows, index)
        if label and (index in gaps or all(map(_is_summary, rows[index + 1 :]))):
            raise SpecError(f"{place(index)} is labelled {quoted(label)}, so it is not data", hint=hint)
    for index in last:
        apart = index in gaps or len(filled(rows[index])) < len(filled(rows[index - 1]))
        if (apart or index == last[-1]) and (what := _summary_of_above(rows, index, apart)):
            cause = f"{place(index)} holds the {what} of the rows above it"
            raise SpecError(cause, hint="delete the row; if it is an observation, move it up")


def suspected(last_rows: Sequence[Row], header: Row) -> bool:
    """Whether a long table could end in notes or totals, judging from its last rows alone."""
    start = len(last_rows) - FOOT_ROWS
    if any(_summary_label(last_rows, index) for index in range(start, len(last_rows))):
        return True
    if _may_be_note(last_rows[-1], filled(header)[0]):
        return True
    span = filled(last_rows[-1])
    sizes = [[abs(_value(row[at])) for row in last_rows[start:]] for at in span]
    return all(size[-1] > sum(size[:-1]) > 0 for size in sizes)


def _may_be_note(row: Row, first_column: int) -> bool:
    span = filled(row)
    if span[0] > first_column or is_number(row[span[0]]):
        return False
    return len(span) == 1 or bool(_NOTE.match(tidy(row[span[0]])) and not any(map(is_number, row)))


def _is_summary(row: Row) -> bool:
    return any(_SUMMARY.fullmatch(text) or _FURTHER_SUMMARY.fullmatch(text) for text in map(tidy, row))


def _summary_label(rows: Sequence[Row], index: int) -> str | None:
    """A word such as Total beside numbers, which no other row has in that column."""
    row = rows[index]
    for at, cell in enumerate(row):
        if isinstance(cell, str) and _SUMMARY.fullmatch(cell.strip()) and any(map(is_number, row)):
            return cell if sum(len(other) > at and other[at] == cell for other in rows) == 1 else None
    return None


def _summary_of_above(rows: Sequence[Row], index: int, apart: bool) -> str | None:
    """What a row of bare numbers holds, if each is the total of its column, or each the mean.

    One column can add up by chance, and a row can lie at the means by design, so these count only in a
    row that stands `apart`.
    """
    row = rows[index]
    span = filled(row)
    if not all(is_number(row[at]) for at in span) or not (apart or len(span) > 1):
        return None
    if not apart and any(_value(row[at]) <= _value(rows[index - 1][at]) for at in span):
        return None
    possible = {"totals", "means"} if apart else {"totals"}
    for at in span:
        terms = [_value(other[at]) for other in rows[:index] if len(other) > at and is_number(other[at])]
        if len(set(terms)) < SUMMED_ROWS:
            return None
        value, total = _value(row[at]), fsum(terms)
        decimals = len(tidy(row[at]).replace(",", ".").partition(".")[2])
        rounding = 0.5 * 10.0**-decimals if decimals > 1 else 0  # to fewer, it could be a real value
        expected = {"totals": total, "means": total / len(terms)}
        possible = {what for what in possible if isclose(value, expected[what], abs_tol=rounding)}
        if not possible:
            return None
    return min(possible)


def _value(cell: Cell) -> float:
    """A number good enough to compare sums by, 0 for anything else."""
    values = (rough_value(cell, mark) for mark in ".,")
    return next((value for value in values if abs(value) < 1e300), 0.0)
