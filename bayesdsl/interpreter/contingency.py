"""`H0: independent vs H1: associated`, from a typed table or from two columns of data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators import association, contingency
from bayesdsl.interpreter import sequential, values
from bayesdsl.interpreter.domains import COUNT, Domain
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.rows import Rows
from bayesdsl.interpreter.settings import checked, outside
from bayesdsl.results.analysis import Analysis, Deferred
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.notation import applied
from bayesdsl.results.records import Note, PriorUsed
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

if TYPE_CHECKING:
    from bayesdsl.interpreter.observations import Variable

SETTINGS = ("table", "sampling", "concentration", *sequential.SETTINGS)
CLAIMS = ("independent", "associated")
CONCENTRATION = Domain("from 1 to 1,000,000", 1, 1e6, open_low=False, open_high=False)
MOST_CELLS = 40_000_000  # over all the rows of a result
STEP_CELLS = 200_000  # of running tables, held at a time
MOST_SERIES = 8  # columns that a bar chart can tell apart
ROBUSTNESS = np.array([0.25, 0.5, 1, 2, 4, 8, 16, 32])  # times the concentration
_SOURCES = "write `table = rbind(c(10, 20), c(30, 40))`, or with data `~ a + b` or `count ~ a + b`"


@dataclass(frozen=True)
class _Counts:
    rows: Rows
    tables: Floats  # one for each row
    levels: tuple[tuple[str, ...], ...]  # of the table's rows, and of its columns
    variables: tuple[str, str] | None = None
    arrivals: Ints | None = None  # each line's cell in the data, numbered through the groups' tables in turn


def analyse(question: Question) -> Analysis:
    claims = _claims(question)
    sampling = cast(contingency.Sampling, question.word("sampling", contingency.SAMPLING_PLANS, "joint"))
    question.sweep("concentration", CONCENTRATION, default=1.0)
    formula = question.formula
    if formula and question.has("table"):
        raise SpecError("the counts are given twice: as `table`, and by a formula", question.place("table"))
    stepwise = sequential.wanted(question, _obstacle(formula, sampling))
    counts = _tabulated(question, formula) if formula else _typed(question)
    rows, tables = counts.rows, counts.tables

    def weigh(tables: Floats, concentration: Floats) -> Evidence:
        found = contingency.evidence(tables, sampling, concentration)
        order = [CLAIMS.index(claim) for claim in claims]
        return Evidence(found.log_marginal[:, order], found.error, found.method)

    def robustness() -> Columns:
        used = rows["concentration"]
        tried = np.unique(np.clip(used * ROBUSTNESS, CONCENTRATION.low, CONCENTRATION.high))
        marginal = weigh(np.broadcast_to(tables, (len(tried), *tables.shape[1:])), tried).log_marginal
        log_bf = marginal[:, 1] - marginal[:, 0]
        return {"factor": tried / used, "concentration": tried, f"log_bf:{question.names[1]}": log_bf}

    exported: dict[str, Callable[[], Columns]] = {}
    curves: dict[str, Callable[[], Columns]] = {}
    if formula or question.cases is None:  # otherwise the counts are among the inputs
        exported["observed"] = lambda: _observed(counts, question.data.grouping if formula else ())
    if len(rows) == 1:
        exported["robustness"] = robustness
        if tables.shape[1:] == (2, 2):
            exported["estimate"] = lambda: association.odds_ratio(tables[0] + rows["concentration"])
        if tables.shape[2] <= MOST_SERIES:
            curves["shares"] = lambda: _shares(counts)
    concentration = rows.constant("concentration") or "concentration"
    first, second = counts.variables or (None, None)
    empty_line = not (tables.any(axis=1).all() and tables.any(axis=2).all())
    analysis = Analysis(
        "comparison",
        "contingency",
        question.names,
        weigh(tables, rows["concentration"]),
        question.log_prior(rows),
        rows.inputs,
        rows.varying,
        statements={name: (claim,) for name, claim in zip(question.names, claims, strict=True)},
        priors=(
            PriorUsed(
                ("p", "~", *applied("dirichlet", concentration)),
                question.names[claims.index("associated")],
                default=concentration == 1,
            ),
        ),
        describe=lambda chosen: {
            "n": tables[chosen].sum(axis=(1, 2)),
            **contingency.classical(tables[chosen]),
        },
        facts={
            "sampling": sampling,
            "height": tables.shape[1],
            "width": tables.shape[2],
            "first": first,
            "second": second,
            "top_row": counts.levels[0][0],
            "next_row": counts.levels[0][1],
            "left_column": counts.levels[1][0],
        },
        tables=Deferred(**exported),
        curves=Deferred(**curves),
        notes=(Note("empty_line"),) if empty_line and sampling != "both" else (),
    )
    return sequential.monitored(question, analysis, _steps(question, counts, weigh)) if stepwise else analysis


def _obstacle(formula: tree.Formula | None, sampling: contingency.Sampling) -> str | None:
    """Why this table cannot be monitored."""
    if formula is None or formula.left:
        return sequential.SUMMARIES
    return "with both margins fixed in advance, a table cannot be sequential" if sampling == "both" else None


def _steps(
    question: Question, counts: _Counts, weigh: Callable[[Floats, Floats], Evidence]
) -> sequential.Steps:
    """The table after each observation. It has all its rows and columns from the start."""
    assert counts.arrivals is not None
    _, height, width = counts.tables.shape
    size = height * width
    group, cell = np.divmod(counts.arrivals, size)
    row, n, source = sequential.lay_out(np.bincount(group), counts.rows.group)
    _check_size(question, len(row), height, width)
    cell, concentration = cell[np.argsort(group, kind="stable")][source], counts.rows["concentration"][row]
    # One running count serves all the rows of the result, less the tables of those before.
    before = np.cumsum(counts.tables, axis=0) - counts.tables
    so_far, parts, length = np.zeros((1, size)), [], 1 + STEP_CELLS // size
    for start in range(0, len(row), length):
        block = slice(start, start + length)
        so_far = so_far[-1] + np.cumsum(cell[block, None] == np.arange(size), axis=0)
        parts.append(weigh(so_far.reshape(-1, height, width) - before[row[block]], concentration[block]))
    marginal, error = np.vstack([part.log_marginal for part in parts]), np.hstack([p.error for p in parts])
    return sequential.Steps(row, n, Evidence(marginal, error, parts[0].method))


def _claims(question: Question) -> list[str]:
    claims: list[str] = []
    for hypothesis in question.hypotheses:
        body = hypothesis.body
        claim = keyword(body.text) if isinstance(body, tree.Name) else ""
        if claim not in (*CLAIMS, "otherwise"):  # no guess: `dependent` is nearest to its opposite
            raise SpecError("a hypothesis about a table is `independent` or `associated`", body.span)
        if claim in claims or len(claims) == 2:
            hint = "write `H0: independent vs H1: associated`"
            raise SpecError("this says the same as an earlier hypothesis", body.span, hint)
        claims.append(claim)
    unsaid = "independent" if "associated" in claims else "associated"
    return [unsaid if claim == "otherwise" else claim for claim in claims]


def _typed(question: Question) -> _Counts:
    """`table = rbind(...)`. With `cases`, its cells may name columns."""
    node = question.node("table")
    if node is None:
        raise SpecError("this test needs a table of counts", question.span, _SOURCES)
    lines = node.arguments if isinstance(node, tree.Call) else ()
    turned = isinstance(node, tree.Call) and keyword(node.name) == "cbind"
    cells = [values.items(line.value) for line in lines]
    if question.cases is not None and len(set(map(len, cells))) == 1 and _binds(node):
        names = [[f"table[{i}, {j}]" for j in range(1, len(cells[0]) + 1)] for i in range(1, len(cells) + 1)]
        for name, cell in zip(np.ravel(names), (cell for line in cells for cell in line), strict=True):
            question.sweep_value(str(name), cell, COUNT, "a count")
        rows = question.rows()
        _check_size(question, len(rows), len(cells), len(cells[0]))
        tables = np.array([[rows[name] for name in line] for line in names]).transpose(2, 0, 1)
        tables = tables.swapaxes(1, 2) if turned else tables
    else:
        table = values.matrix(node)
        if COUNT.first_outside(table.ravel()) is not None:
            for line in lines:
                checked(line.value, COUNT, "a count")
        rows = question.rows()
        _check_size(question, len(rows), *table.shape)
        tables = np.broadcast_to(table, (len(rows), *table.shape))
    height, width = tables.shape[1:]
    if min(height, width) < 2:
        cause = f"a table needs at least two rows and two columns, but this one is {height} x {width}"
        raise SpecError(cause, node.span, _SOURCES)
    outer, inner = node, lines[0].value
    levels = _names(inner if turned else outer, height), _names(outer if turned else inner, width)
    return _Counts(rows, tables, levels)


def _binds(node: tree.Node) -> bool:
    return isinstance(node, tree.Call) and keyword(node.name) in ("rbind", "cbind")


def _names(node: tree.Node, count: int) -> tuple[str, ...]:
    """The names in `c(yes = 3, no = 9)`, if each value has its own; otherwise 1, 2, ..."""
    given = dict.fromkeys(a.name for a in node.arguments if a.name) if isinstance(node, tree.Call) else {}
    return tuple(given if len(given) == count else map(str, range(1, count + 1)))


def _tabulated(question: Question, formula: tree.Formula) -> _Counts:
    """`~ a + b`, one observation to a line, or `count ~ a + b`."""
    right = formula.right
    if not (isinstance(right, tree.Chain) and right.operators == ("+",)):
        raise SpecError("a table is made from exactly two columns", right.span, _SOURCES)
    first, second = map(question.typed, right.operands)
    if first == second:
        raise SpecError(f"a table needs two different columns, but `{first}` is named twice", right.span)
    variables: list[Variable] = [(node, "factor") for node in right.operands]
    if formula.left:
        variables.append((formula.left, "numeric"))
    seen = question.data.observe(variables)
    down, across = seen.factor(0), seen.factor(1)
    for node, factor in zip(right.operands, (down, across), strict=True):
        if len(factor.levels) < 2:
            cause = f"`{question.typed(node)}` is always {factor.levels[0]}; a table needs two levels or more"
            raise SpecError(cause, node.span)
    weights = seen.numbers(2) if formula.left else None
    if formula.left and weights is not None and (bad := COUNT.first_outside(weights)) is not None:
        what = f"{question.data.table.place(int(seen.positions[bad]))}: a count"
        raise outside(weights[bad], COUNT, what, formula.left.span)
    rows = question.rows(seen.labels)
    height, width = len(down.levels), len(across.levels)
    _check_size(question, len(rows), height, width)
    cell = (seen.group * height + down.codes) * width + across.codes
    tables = np.bincount(cell, weights, seen.groups * height * width).astype(float).reshape(-1, height, width)
    return _Counts(rows, tables[rows.group], (down.levels, across.levels), (first, second), cell)


def _check_size(question: Question, count: int, height: int, width: int) -> None:
    if (cells := count * height * width) > MOST_CELLS:
        cause = f"tables of {height:,} x {width:,} make {cells:,} cells in all; the limit is {MOST_CELLS:,}"
        raise SpecError(cause, question.span, "each variable of a table should have only a few categories")


def _by_level(counts: _Counts, tables: Floats) -> Columns:
    """Tables one under another, headed by their levels."""
    down, across = counts.levels
    heading = f"level:{counts.variables[0]}" if counts.variables else "level"
    return {
        heading: np.tile(np.array(down, dtype=object), len(tables)),
        **{f"count:{level}": tables[:, :, column].ravel() for column, level in enumerate(across)},
    }


def _observed(counts: _Counts, grouping: Sequence[str]) -> Columns:
    """Each group's table once, however many concentrations it was tested with."""
    _, firsts = np.unique(counts.rows.group, return_index=True)
    inputs, height = counts.rows.inputs, counts.tables.shape[1]
    labels = {f"by:{name}": np.repeat(inputs[name][firsts], height) for name in grouping}
    return {**labels, **_by_level(counts, counts.tables[firsts].astype(np.int64))}


def _shares(counts: _Counts) -> Columns:
    """How each row of the table divides among the columns."""
    return _by_level(counts, counts.tables / np.maximum(counts.tables.sum(axis=2, keepdims=True), 1))
