"""The terms of a test's formulas over its data, with `.` spelt out and every column checked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bayesdsl.data.derived import Derived
from bayesdsl.data.table import Table
from bayesdsl.errors import SpecError
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.schema import responses
from bayesdsl.interpreter.terms import Terms, expand
from bayesdsl.interpreter.values import FACTOR
from bayesdsl.interpreter.variables import Variable, spelling
from bayesdsl.results.records import Note
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword


def expanded(
    checker: Checker, left: tree.Node, rights: Sequence[tree.Node], identifier: str | None = None
) -> list[Terms]:
    """The terms of each `left ~ right`.

    `.` passes over the response, the rows' `identifier`, `by`, `weights`, and any formula's groupings.
    """
    data = checker.data
    nodes = [node for right in rights for node in tree.walk(right)]
    taken = {data.table.find(word) for node in (left, *_groupings(nodes)) for word in tree.words(node)}
    taken |= {identifier, *data.set_aside}
    others = [name for name in data.table.names if name not in taken]
    variables = _Variables(data.table)
    formulas = [expand(right, others, variables.of) for right in rights]
    # What stands inside a function need not be a column, and is checked with that function.
    inner = {part for node in nodes if isinstance(node, tree.Call) for part in tree.walk(node)}
    for node in nodes:
        match node:
            case tree.Name(text=name) | tree.String(value=name) if name not in (".", "pi"):
                if not (
                    data.table.find(name) or node in inner
                ):  # even a column that is only taken away must exist
                    checker.variable(node, "either")
                    stacked = isinstance(data.table, Derived) and data.table.stacked_from is not None
                    if stacked and node in _groupings(nodes):
                        remedy = f"number the subjects before stacking: `mutate({name} = row_number())`"
                        checker.faults[-1].hint = f"{checker.faults[-1].hint}; or {remedy}"
    predicted = {variables.of(node) for node in responses(left)}
    for terms in formulas:
        for term in (*terms.fixed, *(term.slope + term.group for term in terms.random)):
            for variable in term:
                if variables.of(variable.bare.node) in predicted:
                    cause = f"`{variable.bare.name}` is the response, so it cannot predict too"
                    raise SpecError(cause, variable.node.span)
    return formulas


def idle_powers(*nodes: tree.Node) -> Iterator[Note]:
    """As in R, `x + x^2` is `x` alone, which few who write it mean."""
    for node in nodes:
        if isinstance(node, tree.Chain):
            base = node.operands[0]
            if node.operators[0] == "^" and not isinstance(base, tree.Chain) and spelling(base) != ".":
                power = spelling(node)
                facts = {"power": power, "name": spelling(base), "advice": f"I({power})"}
                yield Note("idle_power", facts, warning=True)
            yield from idle_powers(*node.operands)


class _Variables:
    """One variable, under its first name, however it is written: `g`, `G` or, for text, `factor(g)`."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._known: dict[str, str] = {}

    def of(self, node: tree.Node) -> Variable:
        plain = Variable.of(self._plain(node))
        inner = plain.bare.node
        labels = (
            inner is not plain.node
            and isinstance(inner, tree.Name)
            and self._table.find(inner.text)
            and not self._table.is_numeric(inner.text)
        )
        name = spelling(node) if isinstance(node, tree.Call) else plain.name
        return Variable(self._known.setdefault((plain.bare if labels else plain).name, name), plain.node)

    def _plain(self, node: tree.Node) -> tree.Node:
        """The node with each column spelt as in the table, and `factor` in place of its synonyms."""
        match node:
            case tree.Name(text=name) | tree.String(value=name):
                return tree.Name(node.span, self._table.find(name) or name)
            case tree.Negation():
                return replace(node, operand=self._plain(node.operand))
            case tree.Chain():
                return replace(node, operands=tuple(map(self._plain, node.operands)))
            case tree.Call():
                arguments = tuple(replace(each, value=self._plain(each.value)) for each in node.arguments)
                return tree.Call(
                    node.span, FACTOR[0] if keyword(node.name) in FACTOR else node.name, arguments
                )
        return node


def _groupings(nodes: Sequence[tree.Node]) -> Iterator[tree.Node]:
    for node in nodes:
        match node:
            case tree.Chain(operators=("|",), operands=(_, group)) | (tree.Call(name="Error") as group):
                yield group
