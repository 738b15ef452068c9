"""A table that is too wide for its page, in parts that stand one below another."""

from collections.abc import Sequence

from bayesdsl.report.document import Table
from bayesdsl.report.runs import plain


def places(table: Table, widths: Sequence[int], line: int) -> list[list[int]]:
    """The columns of each panel. Each starts with the first ones, up to three, that tell the rows apart."""
    if sum(widths) <= line:
        return [[*range(len(widths))]]
    cells = [[*map(plain, column.cells)] for column in table.columns[:3]]
    keys = next((n for n in (1, 2, 3) if len(set(zip(*cells[:n], strict=True))) == len(cells[0])), 1)
    keys = keys if sum(widths[:keys]) <= line // 2 else 1
    found = [[*range(keys)]]
    for at in range(keys, len(widths)):
        if len(found[-1]) > keys and sum(widths[each] for each in (*found[-1], at)) > line:
            found.append([*range(keys)])
        found[-1].append(at)
    return found


def panels(table: Table, widths: Sequence[int], line: int) -> list[Table]:
    """Likewise, as tables. `widths` and `line` are in characters, and count the gaps between columns."""
    return [
        table._replace(columns=[table.columns[at] for at in each]) for each in places(table, widths, line)
    ]
