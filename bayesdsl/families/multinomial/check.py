"""`H0: p = c(9, 3, 3, 1)/16 vs H1: unconstrained`, from typed counts or from a column of categories."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesdsl.errors import Span, SpecError, listing
from bayesdsl.families.contingency import CONCENTRATION
from bayesdsl.families.multinomial import COUNTS
from bayesdsl.families.multinomial.model import MultinomialPlan, Shares
from bayesdsl.interpreter import sequential, values
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.common import LEVEL
from bayesdsl.interpreter.domains import COUNT, PROBABILITY, checked
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

_SOURCES = "write `counts = c(315, 108, 101, 32)`, or with data `~ category` or `count ~ category`"
_USAGE = "write `p = c(9, 3, 3, 1)/16`, `equal` or `unconstrained`"


class _Stated(NamedTuple):
    """A hypothesis's shares, before they are matched with the categories."""

    shares: Shares
    names: tuple[str, ...]
    span: Span


def check(checker: Checker) -> MultinomialPlan:
    hypotheses, formula, typed = checker.hypotheses(), checker.formula(), checker.get(COUNTS)
    checker.sweep(CONCENTRATION)
    summarised = formula is None or checker.weights() or formula.left
    checker.sequential(sequential.SUMMARIES if summarised else None)
    if formula and typed:
        raise SpecError("the counts are given twice: as `counts`, and by a formula", typed.span)
    claims = [_claim(hypothesis.body) for hypothesis in hypotheses]
    named = [name for claim in claims if isinstance(claim, _Stated) for name in claim.names]
    if formula:
        if formula.left:
            checker.variable(formula.left, "numeric")
        levels = checker.variable(formula.right, "factor") or ()
        checker.require_no_faults()
        # A category that only a hypothesis names was never seen.
        categories, counts = tuple(dict.fromkeys([*levels, *named])), None
    elif typed:
        bare, names = _unnamed(typed)
        counts = tuple(checked(bare, COUNT, "a count").tolist())
        categories = names or tuple(dict.fromkeys(named))[: len(counts)]
        categories += tuple(map(str, range(len(categories) + 1, len(counts) + 1)))
    else:
        raise SpecError("this test needs the counts of the categories", hint=_SOURCES)
    if len(categories) < 2:
        raise SpecError("this test needs two categories or more", (typed or formula or checker.written).span)
    shares: list[Shares | None] = []
    for hypothesis, claim in zip(hypotheses, claims, strict=True):
        equal = (1 / len(categories),) * len(categories) if claim == "equal" else None
        if (found := _matched(claim, categories) if isinstance(claim, _Stated) else equal) in shares:
            raise SpecError("this says the same as an earlier hypothesis", hypothesis.body.span, _USAGE)
        shares.append(found)
    variable = checker.written.typed(formula.right) if formula else None
    return MultinomialPlan(tuple(shares), categories, counts or formula, variable, checker.get(LEVEL))


def _claim(body: tree.Node) -> _Stated | str:
    match body:
        case tree.Name(text=word) if keyword(word) in ("equal", "unconstrained", "otherwise"):
            return keyword(word)
        case tree.Chain(operands=(tree.Name(text="p"), _), operators=("!=",)):
            return "unconstrained"
        case tree.Chain(operands=(tree.Name(text="p"), vector), operators=("=",)):
            bare, names = _unnamed(vector)
            if abs((total := sum(values.numbers(bare).tolist())) - 1) > 1e-9 and 0 < total < np.inf:
                hint = f"if they are ratios or were rounded, divide them by {total:.15g}"
                raise SpecError(f"these shares add up to {total:.15g}, not 1", vector.span, hint)
            return _Stated(
                tuple(checked(bare, PROBABILITY, "a category's share").tolist()), names, vector.span
            )
    raise SpecError("this is not a hypothesis about the shares of categories", body.span, _USAGE)


def _unnamed(node: tree.Node) -> tuple[tree.Node, tuple[str, ...]]:
    """Split `c(a = 9, b = 7)/16` into `c(9, 7)/16` and the names."""
    if isinstance(node, tree.Chain):
        first, names = _unnamed(node.operands[0])
        return replace(node, operands=(first, *node.operands[1:])), names
    if not (tree.is_call(node, "c") and any(one.name for one in node.arguments)):
        return node, ()
    names = tuple(dict.fromkeys(one.name for one in node.arguments if one.name))
    bare = replace(node, arguments=tuple(replace(one, name=None) for one in node.arguments))
    if len(names) != len(values.numbers(bare)):
        raise SpecError("each of these values needs a name of its own, or none may have one", node.span)
    return bare, names


def _matched(stated: _Stated, categories: tuple[str, ...]) -> Shares:
    if not stated.names and len(stated.shares) != len(categories):
        cause = f"this has {len(stated.shares)} shares for {len(categories)} categories"
        cause += f": {listing(categories, most=8)}"
        hint = "name each share, as in `c(a = 3, b = 1)/4`: a category that was never seen then counts as 0"
        raise SpecError(cause, stated.span, hint)
    by_name = dict(zip(stated.names or categories, stated.shares, strict=True))
    if missing := [f"`{category}`" for category in categories if category not in by_name]:
        raise SpecError(f"this gives no share to {listing(missing, most=8)}", stated.span)
    if len(by_name) > len(categories):
        raise SpecError(f"this has {len(by_name)} shares for {len(categories)} counts", stated.span)
    return tuple(by_name[category] for category in categories)
