"""The counts of a two-way table: typed into the spec, or tallied from two columns of data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError, listing
from bayesdsl.interpreter import values
from bayesdsl.interpreter.domains import COUNT
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.rows import Rows
from bayesdsl.interpreter.settings import checked, single
from bayesdsl.interpreter.variables import Variable
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

if TYPE_CHECKING:
    from bayesdsl.interpreter import observations

MOST_CELLS = 40_000_000  # over all the rows of a result
_SOURCES = "write `table = rbind(c(10, 20), c(30, 40))`, or with data `~ a + b` or `count ~ a + b`"


@dataclass(frozen=True)
class Counts:
    rows: Rows
    tables: Floats  # one for each row
    levels: tuple[tuple[str, ...], ...]  # of the table's rows, and of its columns
    variables: tuple[str, str] | None = None
    arrivals: Ints | None = None  # each line's cell in the data, numbered through the groups' tables in turn


def typed(question: Question) -> Counts:
    """`table = rbind(...)`. With `cases`, its cells may name columns."""
    node = question.node("table")
    if node is None:
        raise SpecError("this test needs a table of counts", question.span, _SOURCES)
    lines = node.arguments if isinstance(node, tree.Call) else ()
    turned = isinstance(node, tree.Call) and keyword(node.name) == "cbind"
    cells = [values.items(line.value) for line in lines]
    from_cases = question.cases is not None and any(map(question.cases.find, tree.words(node)))
    if from_cases and len(set(map(len, cells))) == 1 and _binds(node):
        names = [[f"table[{i}, {j}]" for j in range(1, len(cells[0]) + 1)] for i in range(1, len(cells) + 1)]
        for name, cell in zip(np.ravel(names), (cell for line in cells for cell in line), strict=True):
            if not tree.words(cell):
                single(cell, COUNT, "a count")  # or `1:3` would be a sweep over one cell
            question.sweep_value(str(name), cell, COUNT, "a count")
        rows = question.rows()
        check_size(question, len(rows), len(cells), len(cells[0]))
        tables = np.array([[rows[name] for name in line] for line in names]).transpose(2, 0, 1)
        tables = tables.swapaxes(1, 2) if turned else tables
    else:
        table = COUNT.settled(values.matrix(node))
        for line in lines:
            checked(line.value, COUNT, "a count")
        rows = question.rows()
        check_size(question, len(rows), *table.shape)
        tables = np.broadcast_to(table, (len(rows), *table.shape))
    height, width = tables.shape[1:]
    if min(height, width) < 2:
        cause = f"a table needs at least two rows and two columns, but this one is {height} x {width}"
        raise SpecError(cause, node.span, _SOURCES)
    outer, inner = node, lines[0].value
    _check_order([line.value for line in lines], height if turned else width)
    levels = _names(inner if turned else outer, height), _names(outer if turned else inner, width)
    return Counts(rows, tables, levels)


def _binds(node: tree.Node) -> bool:
    return isinstance(node, tree.Call) and keyword(node.name) in ("rbind", "cbind")


def _names(node: tree.Node, count: int) -> tuple[str, ...]:
    """The names in `c(yes = 3, no = 9)`, if each value has its own; otherwise 1, 2, ..."""
    given = dict.fromkeys(a.name for a in node.arguments if a.name) if isinstance(node, tree.Call) else {}
    return tuple(given if len(given) == count else map(str, range(1, count + 1)))


def _check_order(lines: Sequence[tree.Node], count: int) -> None:
    """Counts go by position, so the same names in another order would be misread."""
    first = _names(lines[0], count)
    for line in lines:
        if (names := _names(line, count)) != first and set(names) == set(first):
            hint = f"list the counts in the order of the first: {listing(first)}"
            raise SpecError("these counts are named in another order", line.span, hint)


def tabulated(question: Question, formula: tree.Formula) -> Counts:
    """`~ a + b`, one observation to a line, or `count ~ a + b`."""
    right = formula.right
    if not (isinstance(right, tree.Chain) and right.operators == ("+",)):
        raise SpecError("a table is made from exactly two columns", right.span, _SOURCES)
    first, second = map(question.typed, right.operands)
    variables: list[observations.Variable] = [(node, "factor") for node in right.operands]
    if formula.left:
        variables.append((formula.left, "numeric"))
    seen = question.data.observe(variables)
    down, across = seen.factor(0), seen.factor(1)
    if len({question.data.header(Variable.of(node).bare.node) for node in right.operands}) == 1:
        raise SpecError(f"a table needs two different columns, but `{first}` is named twice", right.span)
    for node, factor in zip(right.operands, (down, across), strict=True):
        if len(factor.levels) < 2:
            cause = f"`{question.typed(node)}` is always {factor.levels[0]}; a table needs two levels or more"
            raise SpecError(cause, node.span)
    weights = question.data.within(seen, 2, COUNT, "a count", formula.left.span) if formula.left else None
    rows = question.rows(seen.labels)
    height, width = len(down.levels), len(across.levels)
    check_size(question, len(rows), height, width)
    cell = (seen.group * height + down.codes) * width + across.codes
    tables = np.bincount(cell, weights, seen.groups * height * width).astype(float).reshape(-1, height, width)
    return Counts(rows, tables[rows.group], (down.levels, across.levels), (first, second), cell)


def check_size(question: Question, count: int, height: int, width: int) -> None:
    if (cells := count * height * width) > MOST_CELLS:
        cause = f"tables of {height:,} x {width:,} make {cells:,} cells in all; the limit is {MOST_CELLS:,}"
        raise SpecError(cause, question.span, "each variable of a table should have only a few categories")
