"""Checks where the raw observations of a test of one parameter are: typed in the spec, or in its data."""

from dataclasses import replace

import numpy as np

from bayesdsl import limits
from bayesdsl.data.spelling import name_key, tidy
from bayesdsl.errors import SpecError, listing, suggestion
from bayesdsl.families.parameter import EXPOSURES, KEEP, PAIRED, REFERENCE, SUCCESS, X, Y
from bayesdsl.families.parameter.choice import says_paired
from bayesdsl.families.parameter.observed import Matched, Pairs, Responses, Source, Subtracted, Typed, kind_of
from bayesdsl.families.parameter.outcomes import counted
from bayesdsl.families.parameter.procedure import Measure, Shape
from bayesdsl.families.parameter.ranked import unranked
from bayesdsl.families.parameter.sample import Sample
from bayesdsl.interpreter import values
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.domains import COUNT, POSITIVE, REAL, checked, single, whole_from
from bayesdsl.interpreter.observations import Variable
from bayesdsl.interpreter.schema import responses, summands
from bayesdsl.syntax import tree


def read_source(checker: Checker, shape: Shape, measure: Measure) -> Source:
    if checker.written.owns(X) or (formula := checker.formula()) is None:
        return Typed(_typed(checker, shape, measure))
    checker.weights()
    formula = unranked(formula, pairs=shape == "pairs")
    if shape == "pairs":
        return _pairs(checker, formula, measure)
    assert formula.left is not None
    grouping = None if isinstance(formula.right, tree.Number) else formula.right
    if shape != "differences":
        return _responses(checker, responses(formula.left), grouping, measure)
    if grouping:
        return _matched(checker, responses(formula.left), grouping)
    assert isinstance(formula.left, tree.Chain)
    if says_paired(checker.written):
        checker.get(PAIRED)
    return Subtracted(_named(checker, [(node, "numeric") for node in formula.left.operands]))


def _typed(checker: Checker, shape: Shape, measure: Measure) -> Sample:
    domain = {"successes": replace(whole_from(0, 1), phrase="0 or 1"), "counts": COUNT}.get(measure, REAL)
    _require_numbers(checker, measure)
    x = checker.get(replace(X, domain=domain))
    assert x is not None
    if shape == "sample":
        node = checker.get(EXPOSURES) if measure == "counts" else None
        exposure = None if node is None else checked(node, POSITIVE, "`exposure`")
        if node and exposure is not None and len(exposure) not in (1, len(x)):
            raise SpecError(
                f"`x` has {len(x):,} counts, but `exposure` has {len(exposure):,} values", node.span
            )
        return Sample(x, {}, exposure=None if exposure is None else exposure + 0 * x)
    y = checker.get(replace(Y, domain=domain))
    assert y is not None
    if node := checker.get(PAIRED):
        values.flag(node, "`paired`")
    sides = {"first": "x", "second": "y"}
    if shape == "groups":
        return Sample(np.concatenate([x, y]), sides, level=np.repeat([0, 1], [len(x), len(y)]))
    if len(x) != len(y):
        cause = f"`x` has {len(x):,} values and `y` has {len(y):,}, so they cannot be pairs"
        raise SpecError(cause, checker.written.place(Y))
    return Sample(x, {"x": "x", "y": "y"}, other=y) if shape == "pairs" else Sample(x, sides).minus(y)


def _require_numbers(checker: Checker, measure: Measure) -> None:
    """Refuse an `x` that is a column or a count of successes, as it may be in R."""
    node = checker.written.node(X)
    if isinstance(node, tree.Name) and checker.has_data:
        hint = "name columns in a formula, as in `score ~ group` or `after - before ~ 1`"
        raise SpecError("`x` and `y` take numbers, not columns", node.span, hint)
    if measure == "successes" and isinstance(node, tree.Number) and node.value > 1:
        cause = "`x` lists the outcomes one by one, each 0 or 1"
        raise SpecError(cause, node.span, f"for their total, write `successes = {node.text}`")


def _name(checker: Checker, node: tree.Node) -> str:
    return (
        checker.data.header(node)
        if isinstance(node, tree.Name | tree.String)
        else checker.written.typed(node)
    )


def _named(checker: Checker, variables: list[Variable]) -> tuple[tuple[str, tree.Node], ...]:
    """Check the variables, and give each with its name."""
    for node, kind in variables:
        checker.variable(node, kind)
    return tuple((_name(checker, node), node) for node, _ in variables)


def _responses(
    checker: Checker, nodes: tuple[tree.Node, ...], grouping: tree.Node | None, measure: Measure
) -> Responses:
    outcomes = [checker.variable(node, kind_of(measure)) for node in nodes]
    groups = checker.variable(grouping, "factor") if grouping else None
    exposure: tree.Node | float | None = checker.get(EXPOSURES) if measure == "counts" else None
    if isinstance(exposure, tree.Node) and (tree.words(exposure) or isinstance(exposure, tree.String)):
        checker.variable(exposure, "numeric")
    elif isinstance(exposure, tree.Node):
        exposure = single(exposure, POSITIVE, "`exposure`")
    if grouping:
        checker.get(PAIRED)  # which can only be FALSE here
    successes = [
        counted(checker.get(SUCCESS), levels, node.span, checker.written.place(SUCCESS)) if levels else None
        for node, levels in zip(nodes, outcomes, strict=True)
    ]
    return Responses(
        measure,
        tuple((_name(checker, node), node) for node in nodes),
        tuple(successes),
        (_name(checker, grouping), grouping) if grouping else None,
        _reference(checker, groups) if groups else None,
        exposure,
    )


def _reference(checker: Checker, levels: tuple[str, ...]) -> str | None:
    if (stated := checker.get(REFERENCE)) is None or tidy(stated) in levels:
        return stated and tidy(stated)
    if len(alike := [level for level in levels if name_key(level) == name_key(stated)]) == 1:
        return alike[0]
    raise SpecError(f"no group is `{stated}`", checker.written.place(REFERENCE), suggestion(stated, levels))


def _matched(checker: Checker, nodes: tuple[tree.Node, ...], grouping: tree.Node) -> Matched:
    ids = checker.get(PAIRED)
    assert ids is not None
    if says_paired(checker.written):
        hint = "write `paired = id`, naming the subjects' column; for two columns, `after - before ~ 1`"
        raise SpecError("pairs are matched by an id, never by the order of the rows", ids.span, hint)
    found = _named(checker, [(node, "numeric") for node in nodes])
    return Matched(found, *_named(checker, [(grouping, "factor"), (ids, "identifier")]))


def _pairs(checker: Checker, formula: tree.Formula, measure: Measure) -> Pairs:
    """Every pair in `~ a + b + c`, or each left side with each right side of `y ~ a + b`."""
    kept = _kept(checker) if measure == "pearson" else ()
    ys = [node for term in summands(formula.right) for node in _expanded(checker, term, (formula, *kept))]
    xs = responses(formula.left) if formula.left else ()
    count = len(xs) * len(ys) if xs else len(ys) * (len(ys) - 1) // 2
    if not count:
        raise SpecError("a correlation needs two variables", formula.span, "write `~ x + y`")
    if count > limits.CORRELATIONS:
        cause = f"these variables make {count:,} correlations; the limit is {limits.CORRELATIONS:,}"
        raise SpecError(cause, formula.span)
    if any(isinstance(node, tree.Chain) for node in (*xs, *ys, *kept)):
        raise SpecError(
            "a correlation takes variables joined by `+`", formula.span, "put arithmetic inside `I()`"
        )
    left, right = (_named(checker, [(node, kind_of(measure)) for node in nodes]) for nodes in (xs, ys))
    controls = _named(checker, [(node, "either") for node in kept])
    if both := [(name, node) for name, node in controls if name in dict(left + right)]:
        cause = f"{listing(f'`{name}`' for name, _ in both)} cannot be both correlated and held constant"
        raise SpecError(cause, both[0][1].span)
    return Pairs(measure, left, right, controls, at_once=checker.threshold is None)


def _kept(checker: Checker) -> tuple[tree.Node, ...]:
    node = checker.get(KEEP)
    if node is None:
        return ()
    if not isinstance(node, tree.Formula) or node.left:
        raise SpecError("`keep` takes the variables to hold constant", node.span, "write `keep = ~ z1 + z2`")
    return summands(node.right)


def _expanded(checker: Checker, term: tree.Node, others: tuple[tree.Node, ...]) -> list[tree.Node]:
    """`.` stands for the numeric columns that the test does not otherwise name."""
    data = checker.data
    if (left_out := data.left_out(term)) is None:
        return [term]
    named = {data.header(node) for each in others for node in tree.walk(each) if isinstance(node, tree.Name)}
    named.update(left_out, data.set_aside)
    return [
        tree.Name(term.span, name)
        for name in data.table.names
        if name not in named and data.table.is_numeric(name)
    ]
