"""A test's `cases` table: the columns that fill its numbers, and those that are carried along."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

import numpy as np

from bayesdsl.arrays import Array
from bayesdsl.data.faults import refuse
from bayesdsl.errors import Span, SpecError, pointing_at
from bayesdsl.interpreter import values
from bayesdsl.interpreter.domains import Domain
from bayesdsl.interpreter.rows import Axis, apart
from bayesdsl.interpreter.settings import outside
from bayesdsl.results.records import ColumnRead
from bayesdsl.syntax import tree

if TYPE_CHECKING:
    from bayesdsl.data.table import Table


class Cases:
    def __init__(self, table: "Table", span: Span) -> None:
        self.table = table
        self.span = span
        self.find = table.find
        self.numbers: dict[str, Array] = {}  # what the test has taken, by its own labels
        self.filling: set[str] = set()  # headers that fill a setting
        self._named: set[str | None] = set()  # those, and the headers that an expression names

    def fill(self, name: str, header: str, domain: Domain) -> None:
        """Take a setting from its column."""
        self.filling.add(header)
        self.compute(name, tree.Name(self.span, header), domain, f"`{header}`")

    def compute(self, label: str, node: tree.Node, domain: Domain, what: str) -> None:
        """Take a number from an expression of the columns."""
        table = self.table
        self._named.update(map(table.find, tree.words(node)))
        with pointing_at(node.span):
            found = values.numbers(
                node, lambda name: table.numbers(name.text).values if table.find(name.text) else None
            )
        if len(found) != len(table):
            raise SpecError(f"{what} must have one value for each row of {table.name}", node.span)

        if not isinstance(node, tree.Name):
            found = domain.settled(found)

        def fault(row: int) -> SpecError:
            missing = np.isnan(found[row]) and isinstance(node, tree.Name)
            cause = f"{what} is missing" if missing else outside(found[row], domain, what, node.span).cause
            return SpecError(f"{table.place(row)}: {cause}")

        with pointing_at(node.span):
            refuse(map(fault, map(int, np.flatnonzero(~domain.holds(found)))))
        self.numbers[label] = found.astype(np.int64) if domain.whole else found

    def axis(self, taken: Collection[str]) -> Axis:
        """One row for each line. Carried columns keep clear of the names that are `taken`."""
        table = self.table
        if not self.numbers:
            raise SpecError(f"no column of {table.name} is named like a setting of this test", self.span)
        carried = {
            apart(header, [*self.numbers, *taken]): table.verbatim(header)
            for header in table.names
            if header not in self.filling
        }
        columns = carried | self.numbers
        return Axis(columns, len(table), tuple(columns), table.place, self.span)

    def idle(self, settings: Iterable[str], audited: Iterable[str]) -> tuple[str, ...]:
        """Headers that look like settings but were only carried along, as `sd` beside `sigma`."""
        read = self._named | set(map(self.find, audited))
        likely = dict.fromkeys(map(self.find, (*settings, "rscale", "prior_scale", "mu")))
        return tuple(header for header in likely if header and header not in read)

    @property
    def read(self) -> tuple[ColumnRead, ...]:
        return tuple(ColumnRead(header, "numeric") for header in self.table.names if header in self.filling)
