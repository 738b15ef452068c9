"""A table that is too wide for its page, in parts that stand one below another."""

from collections.abc import Sequence
from itertools import accumulate, takewhile

from bayesdsl.report.document import Column, Table
from bayesdsl.report.notation import with_powers
from bayesdsl.report.runs import plain

WRAPPED = 15  # characters, to which a column of long texts may be narrowed
LONGEST_WORD = 30  # that is never broken
KEYS_SHARE = 0.8  # of the line, at most, for the columns that name the rows


def longest_cell(column: Column) -> int:
    return max((len(plain(with_powers(cell))) for cell in column.cells), default=0)


def least_width(column: Column) -> int:
    """A column's characters, with margins, when text wraps between its words and numbers stay whole."""
    texts = [column.head] if column.numeric else [column.head, *column.cells]
    word = max(len(word) for text in texts for word in plain(text).split(" "))
    cells = longest_cell(column) if column.numeric else min(longest_cell(column), WRAPPED)
    return 2 + max(4, cells, min(word, LONGEST_WORD))  # a short word may be all wide letters


def places(table: Table, widths: Sequence[int], line: int) -> list[list[int]]:
    """The columns of each panel. Each starts with the columns that name the rows."""
    if sum(widths) <= line:
        return [[*range(len(widths))]]
    keys = _keys(table, sum(total <= KEYS_SHARE * line for total in accumulate(widths)))
    found = [[*range(keys)]]
    for at in range(keys, len(widths)):
        if len(found[-1]) > keys and sum(widths[each] for each in (*found[-1], at)) > line:
            found.append([*range(keys)])
        found[-1].append(at)
    return found


def panels(table: Table, widths: Sequence[int], line: int) -> list[Table]:
    """The panels as tables. `widths` and `line` are in characters, and count the gaps between columns."""
    return [
        table._replace(columns=[table.columns[at] for at in each]) for each in places(table, widths, line)
    ]


def _keys(table: Table, most: int) -> int:
    """How many of the first `most` columns name the rows: those of text, and any that tell them apart."""
    cells = [[*map(plain, column.cells)] for column in table.columns[:most]]
    apart = (n for n in range(1, most + 1) if len(set(zip(*cells[:n], strict=True))) == len(cells[0]))
    texts = len(list(takewhile(lambda column: not column.numeric, table.columns[:most])))
    return max(next(apart, 1), texts)
