"""Sets of columns, written as in dplyr: `c(a, b)`, `A1:A5`, `-id`, `starts_with("A")`."""

from collections.abc import Sequence

from bayesdsl.data.spelling import quoted
from bayesdsl.errors import SpecError, listing, pointing_at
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
            return _matching(node, table.names)
        case tree.Faulty():
            raise node.error
    raise SpecError("columns are needed here", node.span, 'write `c(a, b)`, `A1:A5` or `starts_with("A")`')


def _matching(call: tree.Call, names: Sequence[str]) -> list[str]:
    """dplyr ignores case, so that "A" finds `age` beside the items `A1` to `A5`. That is refused here."""
    given = values.bind(call, ["match", "ignore.case"], required=1)
    fits, part = _MATCHES[keyword(call.name)], values.text(given["match"])
    exact = [name for name in names if fits(name, part)]
    found = [name for name in names if fits(name.casefold(), part.casefold())]
    if "ignore.case" in given:
        found = found if values.flag(given["ignore.case"], "`ignore.case`") else exact
    elif exact and (others := [quoted(name) for name in found if name not in exact]):
        hint = "add `ignore.case = FALSE` to leave such columns out, or `ignore.case = TRUE` to take them"
        raise SpecError(f"if case is ignored, this also finds {listing(others, most=4)}", call.span, hint)
    if not found:
        raise SpecError("no column has such a name", call.span)
    return found


def _position(node: tree.Node, table: Working) -> int:
    if isinstance(node, tree.Number) and not table.find(node.text):
        # R counts the unnamed columns too, which are not read here, so a position could mislead.
        raise SpecError("a column is chosen by its name, not its position", node.span)
    with pointing_at(node.span):
        return table.names.index(table.header(values.text(node)))
