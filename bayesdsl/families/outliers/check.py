"""Checks `outliers(...)`: the columns or the formula in it, and its settings."""

from collections.abc import Sequence

from bayesdsl.errors import SpecError, pointing_at
from bayesdsl.families.outliers import DRAWS, ID, METHOD, P_NONE, SEED, TRANSFORM, K
from bayesdsl.families.outliers.plan import OutlierPlan
from bayesdsl.families.outliers.prior import stated_prior
from bayesdsl.families.outliers.settings import Settings, Simulation
from bayesdsl.families.outliers.target import Target, check_width
from bayesdsl.interpreter import observations
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.expansion import expanded, idle_powers
from bayesdsl.interpreter.files import CASES
from bayesdsl.interpreter.schema import Schema, responses
from bayesdsl.interpreter.variables import spelling
from bayesdsl.results.records import Note
from bayesdsl.syntax import tree

_USAGE = "write `outliers(a, b, c)`, `outliers(.)` for every numeric column, or `outliers(y ~ x1 + x2)`"


def check(checker: Checker) -> OutlierPlan:
    call = checker.call("outliers")
    assert call is not None
    unmasking = checker.get(METHOD) == "unmasked"
    _bound(checker)
    checker.weights()
    new, identifier = checker.newdata(), None
    with checker.gathering():
        if node := checker.get(ID):
            identifier = (new or checker.data).require(node)
    with pointing_at(call.span):
        target = _target(checker, call, identifier and checker.data.table.find(identifier))
    if new and not checker.faults:
        for node, kind in (*target.read, *((node, "factor") for node in new.by)):
            new.levels(node, kind, checker.faults)
    prior = stated_prior(checker, len(target.names), target.terms is not None)
    default = unmasking and prior is None
    adaptive = default and target.terms is None
    # `transform = FALSE` is true of every method, so only `TRUE` can be to no purpose.
    transform = (default or not checker.written.value(TRANSFORM)) and checker.get(TRANSFORM)
    return OutlierPlan(
        target, identifier, Settings(unmasking, adaptive, transform, prior, _simulation(checker))
    )


def _bound(checker: Checker) -> None:
    written = checker.written
    if written.has(K) and written.has(P_NONE):
        hint = "give one of them: `p_none` sets `k` from the number of rows"
        raise SpecError("`k` and `p_none` both say how far out an outlier lies", written.place(K), hint)
    if written.owns(CASES):
        raise SpecError("`outliers()` reads its rows from `data`, not `cases`", written.place(CASES))
    checker.sweep(K if written.has(K) else P_NONE)


def _simulation(checker: Checker) -> Simulation | None:
    if (draws := checker.get(DRAWS)) is None:
        return None
    return Simulation(int(draws), int(checker.get(SEED)), checker.written.place(DRAWS))


def _target(checker: Checker, call: tree.Call, identifier: str | None) -> Target:
    for argument in call.arguments:
        if argument.name is not None:
            hint = f"settings stand outside the brackets: `outliers(...); {argument.name} = ...`"
            raise SpecError(f"`outliers()` has no argument `{argument.name}`", argument.span, hint)
    nodes = [argument.value for argument in call.arguments]
    match nodes:
        case [tree.Formula(left=tree.Node() as response) as formula]:
            return _regression(checker, formula, response, identifier)
        case [_, *_] if not any(isinstance(node, tree.Formula) for node in nodes):
            return _columns(checker, call, [inner for node in nodes for inner in responses(node)], identifier)
    raise SpecError("`outliers()` takes columns, or one formula with a response", call.span, _USAGE)


def _columns(checker: Checker, call: tree.Call, nodes: Sequence[tree.Node], identifier: str | None) -> Target:
    data = checker.data
    others = [name for name in data.table.names if name not in (identifier, *data.set_aside)]
    named: dict[str, tree.Node] = {}
    dots = []
    for node in nodes:
        if (left_out := data.left_out(node)) is not None:
            dots.append(node)
            others = [name for name in others if name not in left_out]
        elif (name := _name(data, node)) in named:
            raise SpecError(f"`{name}` is named twice", node.span)
        else:
            named[name] = node
    skipped = []
    for name in (name for name in others if dots and name not in named):
        if data.table.is_numeric(name):
            named[name] = tree.String(dots[0].span, name)
        else:
            skipped.append(name)
    if not named:
        raise SpecError(f"{data.table.name} has no numeric column to screen", call.span)
    check_width(len(named), 0, call.span)
    for node in named.values():
        checker.variable(node, "numeric")
    notes = (Note("skipped", {"columns": tuple(skipped), "count": len(skipped)}),) if skipped else ()
    return Target(
        call.span, tuple(named), tuple((node, "numeric") for node in named.values()), None, bool(dots), notes
    )


def _regression(
    checker: Checker, formula: tree.Formula, response: tree.Node, identifier: str | None
) -> Target:
    if len(responses(response)) > 1:
        raise SpecError("`outliers()` takes one response", response.span, "write one `test` for each")
    (terms,) = expanded(checker, response, [formula.right], identifier)
    if terms.random:
        hint = "add the grouping as a fixed factor, or screen each group with `by`"
        raise SpecError("`outliers()` cannot take random terms", formula.right.span, hint)
    predictors = list(dict.fromkeys(variable for term in terms.fixed for variable in term))
    checker.variable(response, "numeric")
    # The kind is fixed here, so that new rows are read as the reference is.
    read: list[observations.Variable] = [
        (each.node, "numeric" if checker.variable(each.node, "either") is None else "factor")
        for each in predictors
    ]
    return Target(
        formula.span,
        tuple(_name(checker.data, node) for node in (response, *(each.bare.node for each in predictors))),
        ((response, "numeric"), *read),
        tuple(terms.fixed),
        notes=tuple(idle_powers(formula.right)),
    )


def _name(data: Schema, node: tree.Node) -> str:
    return data.header(node) if isinstance(node, tree.Name | tree.String) else spelling(node)
