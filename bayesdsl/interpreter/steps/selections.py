"""Sets of columns, written as in dplyr: `c(a, b)`, `A1:A5`, `-id`, `starts_with("A")`."""

from collections.abc import Sequence

from bayesdsl.errors import SpecError, pointing_at
from bayesdsl.interpreter import values
from bayesdsl.interpreter.steps import PATTERNS
from bayesdsl.interpreter.steps.working import Working
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

_LISTS = ("c", "cbind", "across", "pick", "all_of")
_MATCHES = {"starts_with": str.startswith, "ends_with": str.endswith, "contains": str.__contains__}


def selected(nodes: Sequence[tree.Node], table: Working) -> list[str]:
    """The headers, each once, in the order named. A list that starts by taking away starts from them all."""
    chosen: list[str] = []
    for position, node in enumerate(nodes):
        if isinstance(node, tree.Negation):
            unwanted = _named(node.operand, table)
            chosen = [name for name in (chosen if position else table.names) if name not in unwanted]
        else:
            chosen += _named(node, table)
    if nodes and not chosen:
        raise SpecError("this leaves no column", nodes[0].span.to(nodes[-1].span))
    return list(dict.fromkeys(chosen))


def _named(node: tree.Node, table: Working) -> list[str]:
    match node:
        case tree.Name() | tree.String() | tree.Number():
            return [table.names[_position(node, table)]]
        case tree.Chain(operators=(":",)):
            first, last = (_position(end, table) for end in node.operands)
            return [*table.names[min(first, last) : max(first, last) + 1]][:: 1 if first <= last else -1]
        case tree.Not():
            return selected([tree.Negation(node.span, node.operand)], table)
        case tree.Call() if keyword(node.name) in _LISTS and node.arguments:
            return selected([argument.value for argument in node.arguments], table)
        case tree.Call() if keyword(node.name) == "everything":
            return list(table.names)
        case tree.Call() if keyword(node.name) in PATTERNS:
            part = values.text(values.bind(node, ["match"], required=1)["match"]).casefold()
            if names := [name for name in table.names if _MATCHES[keyword(node.name)](name.casefold(), part)]:
                return names
            raise SpecError("no column has such a name", node.span)
        case tree.Faulty():
            raise node.error
    raise SpecError("columns are needed here", node.span, 'write `c(a, b)`, `A1:A5` or `starts_with("A")`')


def _position(node: tree.Node, table: Working) -> int:
    if isinstance(node, tree.Number) and not table.find(node.text):
        # R counts the unnamed columns too, which are not read here, so a position could mislead.
        raise SpecError("a column is chosen by its name, not its position", node.span)
    with pointing_at(node.span):
        return table.names.index(table.header(values.text(node)))
