"""`H0: independent vs H1: associated`, from a typed table or from two columns of data."""

from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Array
from bayesdsl.errors import SpecError, listing
from bayesdsl.families.contingency import CLAIMS, CONCENTRATION, SAMPLING, TABLE
from bayesdsl.families.contingency.counts import SOURCES, Tallied, Typed
from bayesdsl.families.contingency.model import ContingencyPlan
from bayesdsl.interpreter import sequential, values
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.common import EVERY, LEVEL
from bayesdsl.interpreter.domains import COUNT, checked, single
from bayesdsl.interpreter.opposites import read_opposites
from bayesdsl.interpreter.variables import Variable
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

_TOTALS = ("all", "total", "totals", "sum", "toplam")


def check(checker: Checker) -> ContingencyPlan:
    claims = read_opposites(checker, CLAIMS, _claim, "write `H0: independent vs H1: associated`")
    sampling, formula, written = checker.get(SAMPLING), checker.formula(), checker.written
    checker.sweep(CONCENTRATION)
    if formula and written.has(TABLE):
        raise SpecError("the counts are given twice: as `table`, and by a formula", written.place(TABLE))
    obstacle = (
        "with both margins fixed in advance, a table cannot be sequential" if sampling == "both" else None
    )
    if formula is None or formula.left or checker.weights():
        obstacle = sequential.SUMMARIES
    every = int(checker.get(EVERY)) if checker.sequential(obstacle) else 1
    source = _tallied(checker, formula) if formula else _typed(checker)
    return ContingencyPlan(
        tuple(claims), source, sampling, written.place(SAMPLING), every, checker.get(LEVEL)
    )


def _claim(body: tree.Node) -> str:
    claim = keyword(body.text) if isinstance(body, tree.Name) else ""
    if claim not in CLAIMS:  # no guess: `dependent` is nearest to its opposite
        raise SpecError("a hypothesis about a table is `independent` or `associated`", body.span)
    return claim


def _tallied(checker: Checker, formula: tree.Formula) -> Tallied:
    """Check a table that is tallied from data: `~ a + b` for single observations, or `count ~ a + b`."""
    right = formula.right
    if not (isinstance(right, tree.Chain) and right.operators == ("+",)):
        raise SpecError("a table is made from exactly two columns", right.span, SOURCES)
    first, second = map(checker.written.typed, right.operands)
    checker.weights()
    for node in right.operands:
        checker.variable(node, "factor")
    if formula.left:
        checker.variable(formula.left, "numeric")
    checker.require_no_faults()
    if len({checker.data.header(Variable.of(node).bare.node) for node in right.operands}) == 1:
        raise SpecError(f"a table needs two different columns, but `{first}` is named twice", right.span)
    return Tallied(right.operands, (first, second), formula.left)


def _typed(checker: Checker) -> Typed:
    """`table = rbind(...)`. With `cases`, its cells may name columns."""
    node = checker.get(TABLE)
    if node is None:
        raise SpecError("this test needs a table of counts", hint=SOURCES)
    function, lines = (keyword(node.name), node.arguments) if isinstance(node, tree.Call) else ("", ())
    turned, cells = function == "cbind", [values.items(line.value) for line in lines]
    if checker.names_cases(node) and len(set(map(len, cells))) == 1 and function in ("rbind", "cbind"):
        table = np.array(
            [[f"table[{i + 1}, {j + 1}]" for j in range(len(cells[0]))] for i in range(len(cells))]
        )
        for label, cell in zip(
            table.ravel().tolist(), (cell for line in cells for cell in line), strict=True
        ):
            if not tree.words(cell):
                single(cell, COUNT, "a count")  # or `1:3` would be a sweep over one cell
            checker.sweep_value(label, cell, COUNT, "a count")
        table = table.T if turned else table
    else:
        table = COUNT.settled(values.matrix(node))
        for line in lines:
            checked(line.value, COUNT, "a count")
    height, width = table.shape
    if min(height, width) < 2:
        cause = f"a table needs at least two rows and two columns, but this one is {height} x {width}"
        raise SpecError(cause, node.span, SOURCES)
    outer, inner = node, lines[0].value
    _check_order([line.value for line in lines], height if turned else width)
    names = _names(inner if turned else outer, height), _names(outer if turned else inner, width)
    for labels, counts in zip(names, (table, table.T), strict=True):
        if keyword(labels[-1]) in _TOTALS and _ends_in_totals(counts):
            hint = "leave the totals out, as with `margins=False` in pandas"
            raise SpecError(
                f"`{labels[-1]}` seems to hold the table's totals, not a category", node.span, hint
            )
    return Typed(table, names)


def _ends_in_totals(counts: Array) -> bool:
    return (
        counts.dtype.kind != "U" and len(counts) > 2 and np.array_equal(counts[:-1].sum(axis=0), counts[-1])
    )


def _names(node: tree.Node, count: int) -> tuple[str, ...]:
    """The names in `c(yes = 3, no = 9)`, if each value has its own; otherwise 1, 2, ..."""
    given = dict.fromkeys(a.name for a in node.arguments if a.name) if isinstance(node, tree.Call) else {}
    return tuple(given if len(given) == count else map(str, range(1, count + 1)))


def _check_order(lines: Sequence[tree.Node], count: int) -> None:
    """Refuse rows whose counts have the same names in another order, since counts are read by position."""
    first = _names(lines[0], count)
    for line in lines:
        if (names := _names(line, count)) != first and set(names) == set(first):
            hint = f"list the counts in the order of the first: {listing(first)}"
            raise SpecError("these counts are named in another order", line.span, hint)
