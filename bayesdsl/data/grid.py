"""Finding the table among rows of cells: titles above it, gaps inside it, notes and totals under it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from math import fsum, isclose, isnan
from typing import TypeAlias

from bayesdsl.data.columns import Cell
from bayesdsl.data.numerals import is_number, rough_value
from bayesdsl.data.spelling import name_key, quoted, tidy
from bayesdsl.errors import SpecError

Row: TypeAlias = Sequence[Cell]

HEAD_ROWS = 100  # the header is among this many rows that are not empty
SAMPLE_ROWS = 1000  # these show which decimal mark a file uses
FOOT_ROWS = 8  # totals are among this many at the end
SUMMED_ROWS = 4  # fewer numbers than this add up to the next one too easily by chance

_NOTE = re.compile(r"[#*†]|(?:notes?|source|not|notlar|kaynak|quelle)\b ?[:.]", re.IGNORECASE)
_SUMMARY = re.compile(
    r"(?:(?:grand |sub ?|column )?totals?|sum|mean|average|avg|median|sd|std\.? ?dev|(?:genel |ara )?toplam"
    r"|ortalama|standart sapma|summe|gesamt|mittelwert|moyenne|somme|totale|totaal)[:.]?",
    re.IGNORECASE,
)


def filled(row: Row) -> list[int]:
    return [at for at, cell in enumerate(row) if not isinstance(cell, str) or cell.strip()]


def matches(row: Row, keys: frozenset[str]) -> int:
    """How many of the wanted names the row holds."""
    return len(keys.intersection(name_key(tidy(cell)) for cell in row))


def find_header(rows: Sequence[Row], keys: frozenset[str]) -> int:
    """The index of the header among the first rows, none of them empty.

    It holds the most wanted names. Between equals, and with no names to go by, it is the first row that
    spans the table, which titles do not.
    """
    first = rows[0]
    if keys and len(filled(first)) >= max(map(len, rows)) and matches(first, keys) == len(keys):
        return 0
    spans = [filled(row) for row in rows]
    scores = [matches(row, keys) if keys else 0 for row in rows]
    best = [index for index, score in enumerate(scores) if score == max(scores)]
    lower = spans[len(spans) // 2 :]
    uses = Counter(at for span in lower for at in span)
    used = sorted(at for at, count in uses.items() if 2 * count >= len(lower))
    needed = set(used[1:] or used)  # row names have no header
    spanning = next((index for index in best if _spans(rows[index], needed, len(rows[-1]))), best[0])
    if any(map(is_number, rows[spanning])):
        # That may be the first row of data, under a header that leaves some column unnamed.
        above = [index for index in best if index < spanning and 2 * len(spans[index]) > len(used) > 1]
        return above[-1] if above else spanning
    return spanning


def check_header(header: Row, keys: frozenset[str], place: str) -> None:
    """Refuse to take a row of data for the names, which would lose that row."""
    cells = [tidy(header[at]) for at in filled(header)]
    numbers = [cell for cell in cells if is_number(cell)]
    if (len(numbers) == len(cells) or not all(map(str.isdigit, numbers))) and not matches(header, keys):
        raise SpecError(
            f"{place} holds numbers, such as {quoted(numbers[0])}, where the names of the columns should be",
            hint="put a row of names above the data",
        )


def count_notes(rows: Sequence[Row], lines: Sequence[int], header: Row) -> int:
    """How many of the last rows are notes: lone texts that a gap, a word or their shape sets apart."""
    named = filled(header)
    start = len(rows)
    while start > 1 and _is_lone_text(rows[start - 1], named[0]):
        start -= 1
    if start == len(rows):
        return 0
    labels = {row[named[0]] for row in rows[:start] if len(row) > named[0]}
    for index in range(start, len(rows)):
        row = rows[index]
        text = row[filled(row)[0]]
        apart = len(named) > 1 and (lines[index] > lines[index - 1] + 1 or len(row) == 1)
        wordy = " " in tidy(text)
        if wordy and text not in labels and (apart or _NOTE.match(tidy(text))):
            return len(rows) - index
    return 0


def check_body(rows: Sequence[Row], header: Row, place: Callable[[int], str]) -> None:
    """Refuse rows that would pass for observations: a second header, totals and means."""
    if len(filled(header)) > 1 and header in rows:
        cause = f"{place(rows.index(header))} repeats the header"
        raise SpecError(cause, hint="keep one table, under one row of names")
    hint = "delete the row; if it is an observation, give it another label or move it up"
    for index in range(max(1, len(rows) - FOOT_ROWS), len(rows)):
        row = rows[index]
        for at, cell in enumerate(row):
            if _is_summary(cell) and any(map(is_number, row)) and _occurs_once(rows, at, cell):
                raise SpecError(f"{place(index)} is labelled {quoted(cell)}, so it is not data", hint=hint)
    if _adds_up(rows):
        raise SpecError(f"{place(len(rows) - 1)} holds the totals of the rows above it", hint=hint)


def may_have_foot(last_rows: Sequence[Row], header: Row) -> bool:
    """Whether the end of a long table could hold notes or totals, judging from its last rows alone."""
    rows = last_rows[-FOOT_ROWS:]
    if any(
        _is_summary(cell) and _occurs_once(last_rows, at, cell) for row in rows for at, cell in enumerate(row)
    ):
        return True
    if _is_lone_text(rows[-1], filled(header)[0]):
        return True
    sizes = [
        [abs(rough_value(tidy(row[at]).replace(",", "."), ".")) for row in rows] for at in filled(rows[-1])
    ]
    return all(size[-1] > sum(value for value in size[:-1] if not isnan(value)) > 0 for size in sizes)


def _spans(row: Row, columns: set[int], width: int) -> bool:
    """Whether the row has a cell over each of the columns. R's write.table starts its header one early."""
    span = filled(row)
    return columns <= {*span} or len(span) == len(row) == width - 1 > 1


def _is_summary(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_SUMMARY.fullmatch(cell.strip()))


def _is_lone_text(row: Row, first_column: int) -> bool:
    span = filled(row)
    return len(span) == 1 and span[0] <= first_column and not is_number(row[span[0]])


def _occurs_once(rows: Sequence[Row], at: int, cell: Cell) -> bool:
    return sum(len(row) > at and row[at] == cell for row in rows) == 1


def _adds_up(rows: Sequence[Row]) -> bool:
    """Whether each number in the last row is its column's sum, in a row that has no label to say so."""
    if len(rows) <= SUMMED_ROWS:
        return False
    span = filled(rows[-1])
    if not all(is_number(rows[-1][at]) for at in span):
        return False
    # A lone column can add up by chance, unless the row also lacks the cells that the others have.
    if len(span) == 1 and len(filled(rows[-2])) == 1:
        return False
    return all(any(_is_sum(rows, at, mark) for mark in ".,") for at in span)


def _is_sum(rows: Sequence[Row], at: int, mark: str) -> bool:
    total = rough_value(rows[-1][at], mark)
    nearby = (rough_value(row[at], mark) for row in rows[-FOOT_ROWS:-1] if len(row) > at)
    if not 0 < total < 1e300 or any(value >= total for value in nearby):
        return False
    values = [rough_value(row[at], mark) for row in rows[:-1] if len(row) > at]
    terms = [value for value in values if value and not isnan(value) and abs(value) < 1e300]
    return len(terms) >= SUMMED_ROWS and isclose(fsum(terms), total, rel_tol=1e-9)
