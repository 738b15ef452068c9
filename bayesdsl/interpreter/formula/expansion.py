"""A formula's terms over a test's data, with `.` spelt out and every column checked."""

from bayesdsl.errors import SpecError
from bayesdsl.interpreter.formula.terms import Terms, expand
from bayesdsl.interpreter.formula.variables import spelling
from bayesdsl.interpreter.observations import Dataset, responses
from bayesdsl.syntax import tree


def expanded(data: Dataset, left: tree.Node, right: tree.Node, identifier: str | None = None) -> Terms:
    """The terms of `left ~ right`. `.` passes over the `by` columns and the rows' `identifier`."""
    others = [name for name in data.table.names if name not in (identifier, *data.grouping)]
    terms = expand(tree.Formula(right.span, left, right), others, lambda name: data.table.find(name) or name)
    for node in tree.walk(right):  # even a column that is only taken away must exist
        if isinstance(node, tree.Name) and node.text not in (".", "pi") and not data.table.find(node.text):
            data.expect([(node, "either")])
    predicted = {spelling(node) for node in responses(left)}
    for variable in {variable: None for term in terms.fixed for variable in term}:
        if variable.name in predicted:
            raise SpecError(
                f"`{variable.name}` is the response, so it cannot predict too", variable.node.span
            )
    return terms
