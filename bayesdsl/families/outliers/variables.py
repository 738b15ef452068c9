"""The columns inside `outliers(...)`, or the design matrix of its formula."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.errors import SpecError
from bayesdsl.families.outliers.evaluators.posterior import Variables
from bayesdsl.interpreter.expansion import expanded, idle_powers
from bayesdsl.interpreter.observations import Observations, responses
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.variables import Term, Variable, spelling, term_name, typeable
from bayesdsl.results.records import Note
from bayesdsl.syntax import tree

_NUMBERED = 100  # rows that show whether a column only numbers them
_USAGE = "write `outliers(a, b, c)`, `outliers(.)` for every numeric column, or `outliers(y ~ x1 + x2)`"


@dataclass(frozen=True)
class Screened:
    """What is screened. `names` are those of `seen.columns`, the response first."""

    seen: Observations
    names: tuple[str, ...]
    variables: Variables
    terms: tuple[str, ...] | None = None  # of a regression
    notes: tuple[Note, ...] = ()


def read(question: Question, call: tree.Call, identifier: str | None) -> Screened:
    for argument in call.arguments:
        if argument.name is not None:
            hint = f"settings stand outside the brackets: `outliers(...); {argument.name} = ...`"
            raise SpecError(f"`outliers()` has no argument `{argument.name}`", argument.span, hint)
    nodes = [argument.value for argument in call.arguments]
    match nodes:
        case [tree.Formula(left=tree.Node() as response) as formula]:
            return _regression(question, formula, response, identifier)
        case [_, *_] if not any(isinstance(node, tree.Formula) for node in nodes):
            return _sample(question, call, [inner for node in nodes for inner in responses(node)], identifier)
    raise SpecError("`outliers()` takes columns, or one formula with a response", call.span, _USAGE)


def _sample(
    question: Question, call: tree.Call, nodes: Sequence[tree.Node], identifier: str | None
) -> Screened:
    others = [name for name in question.data.table.names if name not in (identifier, *question.data.grouping)]
    named: dict[str, tree.Node] = {}
    dots = []
    for node in nodes:
        if (left_out := question.data.left_out(node)) is not None:
            dots.append(node)
            others = [name for name in others if name not in left_out]
        elif (name := _name(question, node)) in named:
            raise SpecError(f"`{name}` is named twice", node.span)
        else:
            named[name] = node
    skipped = []
    for name in (name for name in others if dots and name not in named):
        if question.data.table.is_numeric(name):
            named[name] = tree.String(dots[0].span, name)
        else:
            skipped.append(name)
    if not named:
        raise SpecError(f"{question.data.table.name} has no numeric column to screen", call.span)
    _check_width(len(named), 0, call)
    seen = question.data.observe([(node, "numeric") for node in named.values()])
    columns = [seen.numbers(place) for place in range(len(named))]
    notes = [Note("skipped", {"columns": tuple(skipped), "count": len(skipped)})] if skipped else []
    notes += [
        Note("numbering", {"name": name, "advice": f"id = {typeable(name)}"}, warning=True)
        for name, column in zip(named, columns, strict=True)
        if dots and _counts_rows(column)
    ]
    return Screened(seen, tuple(named), Variables(tuple(named), columns), notes=tuple(notes))


def _counts_rows(column: Floats) -> bool:
    """Whether the first rows only rise, mostly by exactly 1, as subject numbers do."""
    steps = np.diff(np.minimum(np.abs(column[:_NUMBERED]), limits.COUNT))
    return bool((steps >= 1).all() and 2 * np.count_nonzero(steps == 1) > max(len(steps), 8))


def _regression(
    question: Question, formula: tree.Formula, response: tree.Node, identifier: str | None
) -> Screened:
    if len(responses(response)) > 1:
        raise SpecError("`outliers()` takes one response", response.span, "write one `test` for each")
    name = _name(question, response)
    (terms,) = expanded(question.data, response, [formula.right], identifier)
    if terms.random:
        hint = "add the grouping as a fixed factor, or screen each group with `by`"
        raise SpecError("`outliers()` cannot take random terms", formula.right.span, hint)
    predictors = list(dict.fromkeys(variable for term in terms.fixed for variable in term))
    seen = question.data.observe([(response, "numeric"), *((each.node, "either") for each in predictors)])
    found = dict(zip(predictors, seen.columns[1:], strict=True))
    present = {frozenset(term) for term in ((), *terms.fixed)}
    codings = [
        [_coding(found[each], frozenset(term) - {each} in present) for each in term] for term in terms.fixed
    ]
    _check_width(sum(math.prod(map(len, coding)) for coding in codings), len(seen), formula)
    names, columns, numeric = [], [], []
    for term, coding in zip(terms.fixed, codings, strict=True):
        for levels in product(*coding):
            names.append(term_name(term))
            columns.append(_column(term, levels, found))
            numeric.append(all(level is None for level in levels))
    variables = Variables([*names, name], [*columns, seen.numbers(0)], np.array([*numeric, True]))
    shown = (name, *(_name(question, each.bare.node) for each in predictors))
    return Screened(
        seen, shown, variables, tuple(map(term_name, terms.fixed)), tuple(idle_powers(formula.right))
    )


def _name(question: Question, node: tree.Node) -> str:
    return question.data.header(node) if isinstance(node, tree.Name | tree.String) else spelling(node)


def _coding(column: Numeric | Factor, has_margin: bool) -> Sequence[int | None]:
    """The levels that get an indicator. As in R, the first does so only if the term's margin is absent."""
    return [None] if isinstance(column, Numeric) else range(has_margin, len(column.levels))


def _column(term: Term, levels: Sequence[int | None], found: dict[Variable, Numeric | Factor]) -> Floats:
    first, *rest = (
        column.values if isinstance(column, Numeric) else (column.codes == level).astype(float)
        for column, level in zip((found[each] for each in term), levels, strict=True)
    )
    with np.errstate(over="ignore", invalid="ignore"):  # the evaluator names a column that is too large
        return math.prod(rest, start=first)


def _check_width(columns: int, rows: int, node: tree.Node) -> None:
    most = min(limits.OUTLIER_COLUMNS, limits.OUTLIER_CELLS // max(rows, 1))
    if columns > most:
        hint = "a factor makes one column for each level; to screen its groups one by one, use `by`"
        raise SpecError(
            f"this makes {columns:,} columns; the limit is {most:,}", node.span, hint if rows else None
        )
