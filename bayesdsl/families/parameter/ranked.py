"""`rank()` in a formula, which asks for a rank test."""

from dataclasses import replace

from bayesdsl.errors import SpecError
from bayesdsl.interpreter import values
from bayesdsl.interpreter.schema import responses, summands
from bayesdsl.syntax import tree


def is_ranked(formula: tree.Formula | None) -> bool:
    return formula is not None and any(map(_is_rank, tree.walk(formula)))


def unranked(formula: tree.Formula, pairs: bool) -> tree.Formula:
    """The formula without `rank()`, which must be around every response, or every variable of `pairs`."""
    if not is_ranked(formula):
        return formula
    left = formula.left and _inside(formula.left, responses(formula.left))
    return replace(
        formula, left=left, right=_inside(formula.right, summands(formula.right)) if pairs else formula.right
    )


def _is_rank(node: tree.Node) -> bool:
    return tree.is_call(node, "rank")


def _inside(whole: tree.Node, parts: tuple[tree.Node, ...]) -> tree.Node:
    """`whole` is one variable, or a sum or `cbind()` of these `parts`."""
    bare = []
    for part in parts:
        if not (isinstance(part, tree.Call) and _is_rank(part)):
            hint = "write `rank(y) ~ g`, `rank(after - before) ~ 1` or `~ rank(x) + rank(y)`"
            raise SpecError("a rank test needs `rank()` around the whole of this too", part.span, hint)
        bare.append(values.bind(part, ["x"], required=1)["x"])
    if parts == (whole,):
        return bare[0]
    if isinstance(whole, tree.Chain):
        return replace(whole, operands=tuple(bare))
    assert isinstance(whole, tree.Call)
    return replace(whole, arguments=tuple(tree.Argument(node.span, None, node) for node in bare))
