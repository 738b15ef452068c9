"""Which family a response belongs to: as the spec states, or as its form and values show."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.errors import SpecError, listing
from bayesdsl.families.formula import DISTRIBUTION, LINK, SUCCESS, VAR_EQUAL
from bayesdsl.families.formula.generalised import Binomial, Counts, Event, Ordinal, Survival
from bayesdsl.families.formula.response import Gaussian, Response
from bayesdsl.families.parameter.outcomes import counted
from bayesdsl.interpreter import values
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.observations import Dataset, Variable
from bayesdsl.interpreter.schema import responses, unwrapped
from bayesdsl.interpreter.terms import Terms
from bayesdsl.interpreter.variables import spelling, typeable
from bayesdsl.syntax import tree


def without_offsets(formulas: Sequence[Terms], named: int) -> tuple[list[Terms], tuple[tree.Node, ...]]:
    """The formulas' other terms, and what stands in `offset()`. The first `named` must agree on that."""
    stripped, offsets = [], []
    for formula in formulas:
        found = {}
        for term in (*formula.fixed, *(each.slope + each.group for each in formula.random)):
            for variable in term:
                if tree.is_call(node := variable.node, "offset"):
                    assert isinstance(node, tree.Call)
                    if term[1:]:
                        raise SpecError("an offset can only be added to a formula", node.span)
                    found[variable.name] = values.bind(node, ["x"], required=1)["x"]
        stripped.append(
            replace(formula, fixed=tuple(term for term in formula.fixed if term[0].name not in found))
        )
        offsets.append(found)
    every = {name: node for found in offsets for name, node in found.items()}
    kept = {name for found in offsets[named:] for name in found}
    for name, node in every.items():
        if name not in kept and not all(name in found for found in offsets[:named]):
            raise SpecError("formulas that are compared must have the same offset", node.span)
    return stripped, tuple(every.values())


def read_response(
    checker: Checker, left: tree.Node, formulas: Sequence[Terms], offsets: tuple[tree.Node, ...], normal: bool
) -> Response:
    """A `normal` response takes no `family`, and is never of another."""
    stated = "gaussian" if normal else checker.get(DISTRIBUTION)
    if normal:
        labels = isinstance(_peeked(checker, responses(left)[0]), Factor)
        if (labels or offsets or tree.is_call(left, "surv")) and _default(
            checker, left, bool(offsets)
        ) != stated:
            raise not_normal(checker)
    family, nodes = stated or _default(checker, left, bool(offsets)), responses(left)
    if tree.is_call(left, "surv") != (family == "cox"):
        cause = "survival times need `family = cox`, which goes with a response written `Surv(time, event)`"
        raise SpecError(cause, left.span)
    if family == "gaussian":
        if offsets:
            hint = f"take it from the response: `I({spelling(nodes[0])} - {spelling(offsets[0])})`"
            raise SpecError("a normal model has no offset", offsets[0].span, hint)
        for node in nodes:
            checker.variable(node, "numeric")
        mixed = any(formula.random for formula in formulas)
        assumption = "equal_group_variances" if mixed else "equal_variances"
        return Gaussian(nodes, checker.get(VAR_EQUAL), bool(stated), assumption)

    for node in offsets:
        checker.variable(node, "numeric")
    random = [term for formula in formulas for term in formula.random]
    link = checker.get(LINK) if family in ("binomial", "ordinal") else "log"

    def checked(variables: Sequence[Variable]) -> Sequence[Variable]:
        for node, kind in variables:
            checker.variable(node, kind)
        return variables

    if family == "cox":
        if random:
            hint = "keep one time for each subject with `filter()`; a few centres can be a fixed factor"
            raise SpecError("a Cox model cannot have random terms", random[0].group[0].node.span, hint)
        time, event = _survival(checker, left)
        columns = {spelling(left): checked([(time, "numeric"), *([event.variable] if event else [])])}
        return Survival(columns=columns, offsets=offsets, link=link, mixed=False, event=event)
    if family == "binomial":
        events = {}
        if stated and tree.is_call(left, "cbind"):
            if len(nodes) != 2:
                raise SpecError("a binomial response is `cbind(successes, failures)`", left.span)
            columns = {spelling(left): checked([(node, "numeric") for node in nodes])}
        else:
            events = {spelling(node): _event(checker, node, guess=True) for node in nodes}
            columns = {name: checked([event.variable]) for name, event in events.items()}
        return Binomial(columns=columns, offsets=offsets, link=link, mixed=bool(random), events=events)
    if family == "ordinal":
        bare = {spelling(node): unwrapped(node, "either")[0] for node in nodes}  # R's polr needs `factor()`
        columns = {
            name: checked([(node, "factor" if _is_ordered(checker, node) else "ranks")])
            for name, node in bare.items()
        }
        return Ordinal(columns=columns, offsets=offsets, link=link, mixed=bool(random))
    for node in offsets:
        if tree.is_call(node, "log10") or tree.is_call(node, "log2"):
            hint = "write `log()`, or the rates will not be per unit of exposure"
            raise SpecError("the offset of counts is a natural log", node.span, hint)
    columns = {spelling(node): checked([(node, "numeric")]) for node in nodes}
    return Counts(columns=columns, offsets=offsets, link=link, mixed=bool(random), stated=stated)


def not_normal(checker: Checker) -> SpecError:
    hint = "write `contrast = mu[a] - mu[b]`, with `H0: delta = 0 vs H1: delta > 0`"
    return SpecError("only the means of a normal response can be ordered", checker.written.span, hint)


def _default(checker: Checker, left: tree.Node, has_offset: bool) -> str:
    if tree.is_call(left, "surv"):
        return "cox"
    columns = [_peeked(checker, node) for node in responses(left)]
    if has_offset and not any(isinstance(column, Factor) for column in columns):
        return "poisson"
    if all(column and _has_two_values(column) for column in columns):
        return "binomial"
    if all(isinstance(column, Factor) and column.ordered for column in columns):
        return "ordinal"
    return "poisson" if has_offset else "gaussian"


def _survival(checker: Checker, left: tree.Node) -> tuple[tree.Node, Event | None]:
    assert isinstance(left, tree.Call)
    if len(left.arguments) > 2:
        cause = "only right-censored times can be analysed, written `Surv(time, event)`"
        raise SpecError(cause, left.arguments[2].span)
    given = values.bind(left, ["time", "event"], required=1)
    return given["time"], _event(checker, given["event"], guess=False) if "event" in given else None


def _event(checker: Checker, node: tree.Node, guess: bool) -> Event:
    """What is counted: as in `x == 2`, `success`, the "yes" of a familiar pair, or the later value.

    Labels are not guessed at unless the Bayes factor is the same either way.
    """
    match node:
        case tree.Chain(operators=("=",), operands=(column_name, tree.Number(value=number))):
            return Event(column_name, number)
        case tree.Chain(operators=("=",), operands=(column_name, tree.String() | tree.Name() as label)):
            found = checker.variable(column_name, "factor")
            return Event(
                column_name, counted(values.text(label), found, node.span, label.span) if found else ""
            )
        case tree.Chain() if not set(node.operators) <= set("+-*/^"):
            hint = "make it a column first, as in `mutate(event = status > 0)`"
            raise SpecError("an event is a column, or a column `==` one of its values", node.span, hint)
    stated, column = checker.get(SUCCESS), _peeked(checker, node)
    if column is None:  # its fault is found when it is checked
        return Event(node, 1.0)
    if isinstance(column, Factor):
        levels, codes = tuple(column.levels), column.narrow
    else:
        numbers, codes = np.unique(column.values, return_inverse=True)
        levels = tuple(f"{value:.15g}" for value in numbers[~np.isnan(numbers)])
    name = typeable(node.text) if isinstance(node, tree.Name) else spelling(node)
    quote = '"' if isinstance(column, Factor) else ""
    events = listing((f"`{name} == {quote}{each}{quote}`" for each in levels), "or", 5)
    which = f"say which value is the event: {events}"
    if len(levels) > 2:
        # The odd one out is what is neither 0 nor 1, or else rarer than two other values.
        counts = np.bincount(codes[codes >= 0])[: len(levels)]
        usual = np.sort(np.lexsort((-counts, ~np.isin(levels, ("0", "1"))))[:2])
        row = int((~np.isin(codes, [*usual, -1, len(levels)])).argmax())
        cause = (
            f"{checker.data.table.place(row)}: `{spelling(node)}` is `{levels[codes[row]]}`, "
            f"but it can have only two values, such as {listing(f'`{levels[each]}`' for each in usual)}"
        )
        hint = (
            "give several trials as `cbind(successes, failures)`, not as `weights`, or recode with `mutate()`"
        )
        raise SpecError(cause, node.span, hint if guess else which)
    if isinstance(column, Numeric) and stated is None:
        if not (guess or set(levels) <= {"0", "1"} or set(levels) <= {"1", "2"}):
            cause = f"the codes {listing(levels)} do not say which times end in the event"
            raise SpecError(cause, node.span, which)
        return Event(node, 1.0 if levels == ("0",) else float(np.nanmax(column.values)))
    try:
        level = counted(stated, levels, node.span, checker.written.place(SUCCESS))
    except SpecError:
        if stated or not guess:
            raise
        level = levels[-1]
    if isinstance(column, Factor):
        return Event(node, level)
    return Event(node, float(numbers[levels.index(level)]) if level in levels else np.inf)


def _peeked(checker: Checker, node: tree.Node) -> Numeric | Factor | None:
    """A variable over the whole table, unless it has a fault."""
    with suppress(SpecError):
        return Dataset(checker.data).column(*unwrapped(node, "either"))
    return None


def _has_two_values(column: Numeric | Factor) -> bool:
    if isinstance(column, Factor):
        return len(column.levels) == 2
    first = column.values[:100]
    if len(set(first[~np.isnan(first)].tolist())) > 2:  # which spares most columns a pass
        return False
    return len(np.unique(column.values[~np.isnan(column.values)])) == 2


def _is_ordered(checker: Checker, node: tree.Node) -> bool:
    return isinstance(column := _peeked(checker, node), Factor) and column.ordered
