"""Finding the header among rows of cells: which row holds the names, under any titles."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from bayesdsl.data.columns import Cell
from bayesdsl.data.numerals import is_number
from bayesdsl.data.spelling import name_key, quoted, tidy
from bayesdsl.errors import SpecError

Row: TypeAlias = Sequence[Cell]

HEAD_ROWS = 100  # the header is among this many rows that are not empty
SAMPLE_ROWS = 1000  # these show what the columns of a large file hold
FEW_VALUES = 30  # a column with no more in a sample may hold the codes of groups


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
    if keys and len(filled(first)) >= max(map(len, rows)) and matches(first, keys) >= min(3, len(keys)):
        return 0
    spans = [filled(row) for row in rows]
    scores = [matches(row, keys) if keys else 0 for row in rows]
    for index in range(1, len(rows)):  # a label in a row of data may happen to be a wanted name
        if scores[index] and len(spans[index - 1]) >= max(2, len(spans[index]) - 1):
            numbers = [cell for cell in rows[index] if is_number(cell)]
            scores[index] *= matches(numbers, keys) > 0 if numbers else not _recurs(rows[index], rows, keys)
    best = [index for index, score in enumerate(scores) if score == max(scores)]
    lower = spans[len(spans) // 2 :]
    uses = Counter(at for span in lower for at in span)
    used = sorted(at for at, count in uses.items() if 2 * count > len(lower))
    needed = set(used[1:] or used)  # row names have no header
    spanning = next((index for index in best if _spans(rows[index], needed, len(rows[-1]))), best[0])
    if any(map(is_number, rows[spanning])):
        # That may be the first row of data, under a header that leaves some column unnamed.
        above = [index for index in best if index < spanning and 2 * len(spans[index]) > len(used) > 1]
        worded = [index for index in above if not any(map(is_number, rows[index]))]
        return worded[-1] if worded else min(above, default=spanning)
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


def _recurs(row: Row, rows: Sequence[Row], keys: frozenset[str]) -> bool:
    """Whether each wanted name in the row stands again in its column, as a label does."""
    wanted = (at for at, cell in enumerate(row) if matches([cell], keys))
    return all(sum(at < len(other) and other[at] == row[at] for other in rows) > 1 for at in wanted)


def _spans(row: Row, columns: set[int], width: int) -> bool:
    """Whether the row has a cell over each of the columns. R's write.table starts its header one early."""
    span = filled(row)
    return columns <= {*span} or len(span) == len(row) == width - 1 > 1
