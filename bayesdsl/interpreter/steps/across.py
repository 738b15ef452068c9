"""`across()`: one expression for each of several columns."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from bayesdsl.data.spelling import tidy
from bayesdsl.errors import SpecError
from bayesdsl.interpreter import values
from bayesdsl.interpreter.steps import MOST_PIECES, pieces
from bayesdsl.interpreter.steps.selections import selected
from bayesdsl.interpreter.steps.working import Working
from bayesdsl.syntax import tree

_EACH = (".x", ".")


def assignments(part: tree.Argument, table: Working, by: Sequence[str]) -> dict[str, tree.Node]:
    """The columns that one part of `mutate()` or `summarise()` makes, all from the table before it."""
    if part.name is not None:
        return {tidy(part.name): part.value}
    assert isinstance(part.value, tree.Call)
    given = values.bind(part.value, [".cols", ".fns", ".names"], required=2)
    names = [name for name in selected([given[".cols"]], table) if name not in by]
    match function := given[".fns"]:
        case tree.Name(span=span, text=text):
            body: tree.Node = tree.Call(span, text, (tree.Argument(span, None, tree.Name(span, ".x")),))
        case tree.Formula(left=None):
            body = function.right
        case _:
            hint = "write `across(A1:A5, mean)` or `across(A1:A5, ~ 6 - .x)`"
            raise SpecError("a function is needed here", function.span, hint)
    if not 0 < len(names) * len(pieces(body)) <= MOST_PIECES:
        cause = f"this makes more than {MOST_PIECES:,} names, values and operations"
        raise SpecError(cause if names else "this leaves no column but those of `.by`", part.span)
    pattern = values.text(given[".names"]) if ".names" in given else "{.col}"
    if "{.col}" not in pattern or "{" in pattern.replace("{.col}", ""):
        raise SpecError("the new names are made from `{.col}`", given[".names"].span, 'write `"{.col}_r"`')
    return {tidy(pattern.replace("{.col}", name)): _applied(body, name) for name in names}


def _applied(node: Any, name: str) -> Any:
    """The expression with the column in place of `.x`."""
    if isinstance(node, tree.Name) and node.text in _EACH:
        return replace(node, text=name)
    if isinstance(node, tree.Index) and node.name in _EACH:
        node = replace(node, name=name)
    if isinstance(node, tree.Node):
        inner = {each.name: _applied(getattr(node, each.name), name) for each in fields(node)[1:]}
        return replace(node, **inner)
    return tuple(_applied(each, name) for each in node) if isinstance(node, tuple) else node
