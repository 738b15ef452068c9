"""The names and types of a table's columns, which is all that checking knows of the data."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.data.columns import Factor, Numbers, Numeric
from bayesdsl.data.table import Table
from bayesdsl.errors import Span, SpecError, listing, pointing_at
from bayesdsl.interpreter import values
from bayesdsl.interpreter.steps import History
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

Kind: TypeAlias = Literal["numeric", "factor", "either", "identifier", "ranks"]
"""An "identifier" is a factor whose levels no output may show. "ranks" are numbers or an ordered factor's."""


def responses(node: tree.Node) -> tuple[tree.Node, ...]:
    """The variables inside `cbind(...)`, or the one variable."""
    if tree.is_call(node, "cbind") and node.arguments:
        return tuple(argument.value for argument in node.arguments)
    return (node,)


def summands(node: tree.Node) -> tuple[tree.Node, ...]:
    """The columns listed, whether as `site`, `c(site, sex)` or `site + sex`."""
    if isinstance(node, tree.Chain) and set(node.operators) == {"+"}:
        return node.operands
    return values.items(node)


def unwrapped(node: tree.Node, kind: Kind) -> tuple[tree.Node, Kind]:
    """The variable inside any `factor()`, with the kind that it is read as."""
    if isinstance(node, tree.Call) and keyword(node.name) in values.FACTOR:
        if kind in ("numeric", "ranks"):
            raise SpecError("a numeric variable is needed here, not a factor", node.span)
        return unwrapped(values.bind(node, ["x"], required=1)["x"], "factor" if kind == "either" else kind)
    if kind in ("factor", "identifier") and not isinstance(node, tree.Name | tree.String):
        raise SpecError("the name of a grouping column is needed here", node.span)
    return node, kind


class Weighting(NamedTuple):
    """The column of frequency weights."""

    header: str
    span: Span
    from_file: bool  # an SPSS file names it, and the spec does not


class Schema:
    """A test's table, and its `by` columns."""

    def __init__(
        self,
        table: Table,
        by: Sequence[tree.Node],
        weighting: Weighting | None = None,
        history: History | None = None,
    ) -> None:
        self.table = table
        self.by = by
        self.weighting = weighting
        self.history = history  # of its steps, if it has any

    def refuse_weights(self) -> None:
        """Raise a fault if the rows have frequency weights, for a test that cannot take them."""
        if weighting := self.weighting:
            whose = f"{self.table.name} weights its cases" if weighting.from_file else "the rows are weighted"
            cause = f"{whose} by `{weighting.header}`, but this test cannot take frequency weights"
            raise SpecError(cause, weighting.span, "use a file that has a row for each observation")

    @property
    def grouping(self) -> tuple[str, ...]:
        """The headers of the `by` columns."""
        return tuple(self.header(node) for node in self.by)

    @property
    def set_aside(self) -> tuple[str, ...]:
        """The columns that `.` passes over: those of `by`, and the weights."""
        return (*self.grouping, *([self.weighting.header] if self.weighting else []))

    def header(self, node: tree.Node) -> str:
        """The table's own spelling of the column that a name refers to, also inside `factor()`."""
        name = values.text(unwrapped(node, "either")[0])
        return self.table.find(name) or name

    def require(self, node: tree.Node) -> str:
        """Like `header`, but the column must be there."""
        with pointing_at(node.span):
            return self.table.header(values.text(node))

    def left_out(self, node: tree.Node) -> list[str] | None:
        """The headers that `. - a - b` takes away: none for `.` alone, and None for anything else."""
        match node:
            case tree.Name(text="."):
                return []
            case tree.Chain(operands=(tree.Name(text="."), *others)) if set(node.operators) == {"-"}:
                return [self.require(other) for other in others]
        return None

    def is_constant(self, name: tree.Name) -> bool:
        return name.text == "pi" and not self.table.find("pi")

    def stored(self, node: tree.Name | tree.String, kind: Kind) -> Numeric | Factor:
        """A column. Its type is known only once each of its cells has been read as that type."""
        with pointing_at(node.span):
            return self._read(self.header(node), kind)

    def levels(self, node: tree.Node, kind: Kind, faults: list[SpecError]) -> tuple[str, ...] | None:
        """The type of a variable: its levels, or None for numbers. Its faults are added to `faults`."""
        named = []

        def stand_in(name: tree.Name) -> Floats | None:
            if self.is_constant(name):
                return None
            named.append(self.levels(name, "numeric", faults))
            return np.ones(1)

        try:
            node, kind = unwrapped(node, kind)
            if isinstance(node, tree.Name | tree.String):
                column = self.stored(node, kind)
                return column.levels if isinstance(column, Factor) else None
            values.numbers(node, stand_in)
            if not named:
                raise SpecError("a column of the data is needed here", node.span)
        except SpecError as fault:
            fault.span = fault.span or node.span
            faults.append(fault)
        return None

    def _read(self, name: str, kind: Kind) -> Numeric | Factor:
        table = self.table
        if kind in ("factor", "identifier"):
            return table.factor(name)
        if kind == "either":
            return table.column(name)
        if kind == "ranks" and isinstance(column := table.column(name), Factor):
            if isinstance(table.stored(name), Numbers):  # the codes of an SPSS or Stata variable
                table.check_codes(name)
            if column.ordered:
                return Numeric(np.where(column.narrow < 0, np.nan, column.narrow + 1.0))
            with suppress(SpecError):
                return table.numbers(name)
            hint = f"give the order with `mutate({name} = ordered({name}, levels = c(...)))`"
            raise SpecError(
                f"the levels of `{name}` have no order: {listing(column.levels, most=6)}", hint=hint
            )
        return table.numbers(name)
