"""Rows under the names that still belong to the header: a survey's questions, or units."""

from collections import Counter
from collections.abc import Callable, Sequence

from bayesdsl.data.grid import HEAD_ROWS, Row, filled
from bayesdsl.data.numerals import MISSING_NUMBER, is_quantity
from bayesdsl.data.spelling import name_key, quoted, tidy
from bayesdsl.data.table import Reading
from bayesdsl.errors import SpecError

MOST_ROWS = 3
FEWEST_BELOW = 6  # in fewer rows of data, any label may well occur once
QUALTRICS = '{"ImportId":'


def count_extra(
    rows: Sequence[Row], header: Row, header_line: int, reading: Reading, place: Callable[[int], str]
) -> int:
    """How many of the first rows are not data: those that `skip` names, and those that plainly are not.

    A row that is only likely to be a header is refused.
    """
    skipped = reading.skip or 0
    if skipped and skipped == header_line - 1 and rows and any(map(is_quantity, rows[0])):
        raise SpecError(
            f"`skip` counts rows under the header, so it would leave out {place(0)}, which holds numbers",
            hint="remove `skip`: the lines above the header are passed over without it",
        )
    if reading.skip == 0:
        return 0
    head = [[tidy(cell) for cell in row] for row in rows[skipped : skipped + MOST_ROWS]]
    for count, row in enumerate(head, 1):
        if any(cell.replace(" ", "").startswith(QUALTRICS) for cell in row):
            return skipped + count
    gaps = MISSING_NUMBER.union(reading.missing)
    extra = 0
    while extra < len(head) and _is_wording(head[extra], gaps):
        extra += 1
    for count in range(extra, 0, -1):
        below = rows[skipped + count : skipped + count + HEAD_ROWS]
        if all(_stands_out(row, below, gaps) for row in head[:count]):
            break
    else:
        return skipped
    if count == 1 and _echoes(head[0], header):
        return skipped + 1
    sample = max(head[0], key=len)
    raise SpecError(
        f"{place(skipped)} looks like a further header, since it holds {quoted(sample)} and no row below "
        "is like it",
        hint=f"add `skip = {skipped + count}` to leave out what is not data, or `skip = 0` to keep every row",
    )


def _is_wording(row: Sequence[str], gaps: frozenset[str]) -> bool:
    return not any(map(is_quantity, row)) and not gaps.issuperset(row)


def _stands_out(row: Sequence[str], below: Sequence[Row], gaps: frozenset[str]) -> bool:
    """Whether no cell of the row comes again, though its columns hold numbers or a few labels."""
    if len(below) < FEWEST_BELOW:
        return False
    signs = 0
    for at in filled(row):
        if row[at] in gaps:
            continue
        column = Counter(tidy(other[at]) for other in below if at < len(other))
        if row[at] in column:
            return False
        cells = {cell: count for cell, count in column.items() if cell not in gaps}
        if cells and (all(map(is_quantity, cells)) or 3 * len(cells) <= sum(cells.values())):
            # A question, a phrase far longer than any answer, or a lone unit is enough by itself.
            phrase = " " in row[at] and (row[at][-1] in "?:" or len(row[at]) > 3 * max(map(len, cells)))
            unit = len(filled(row)) == 1 < len(row) and all(map(is_quantity, cells))
            signs += 1 + (phrase or unit)
    return signs >= 2


def _echoes(row: Sequence[str], header: Row) -> bool:
    """Whether the row spells out a name, as `Response ID` does under `ResponseId`."""
    return any(
        cell and name_key(cell) == name_key(tidy(name)) for cell, name in zip(row, header, strict=False)
    )
