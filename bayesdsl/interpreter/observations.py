"""The variables that a test reads from `data`: worked out, cleared of missing rows and split by `by`."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Literal, TypeAlias

import numpy as np

from bayesdsl.arrays import Bools, Columns, Floats, Ints
from bayesdsl.data.faults import refuse
from bayesdsl.data.table import Factor, Numeric, Table
from bayesdsl.errors import Span, SpecError, listing, pointing_at
from bayesdsl.interpreter import values
from bayesdsl.interpreter.domains import Domain
from bayesdsl.interpreter.faults import MOST_FAULTS
from bayesdsl.interpreter.settings import outside
from bayesdsl.results.records import ColumnRead, IdentifierRead
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

Kind: TypeAlias = Literal["numeric", "factor", "either", "identifier", "ranks"]
"""An "identifier" is a factor whose levels no output may show. "ranks" are numbers or an ordered factor's."""

Variable: TypeAlias = tuple[tree.Node, Kind]

_ZERO = bytes(8)


@dataclass(frozen=True)
class Observations:
    """Complete rows only. A factor keeps just the levels that occur in them."""

    columns: tuple[Numeric | Factor, ...]  # in the order asked for
    kept: Bools | None  # which rows of the table these are; None for all of them
    group: Ints  # each row's `by` group, from 0
    groups: int
    labels: Columns  # the `by` columns, one value per group; empty without `by`

    def __len__(self) -> int:
        return len(self.group)

    @property
    def positions(self) -> Ints:
        """Each row's position in the table, for `Table.place` and `Table.row_numbers`."""
        return np.arange(len(self)) if self.kept is None else np.flatnonzero(self.kept)

    def numbers(self, position: int) -> Floats:
        column = self.columns[position]
        assert isinstance(column, Numeric)
        return column.values

    def factor(self, position: int) -> Factor:
        column = self.columns[position]
        assert isinstance(column, Factor)
        return column


def responses(node: tree.Node) -> tuple[tree.Node, ...]:
    """The variables inside `cbind(...)`, or the one variable."""
    if isinstance(node, tree.Call) and keyword(node.name) == "cbind" and node.arguments:
        return tuple(argument.value for argument in node.arguments)
    return (node,)


class Dataset:
    """A test's table, with a record of the columns read from it and the rows dropped."""

    def __init__(self, table: Table, by: Sequence[tree.Node]) -> None:
        self.table = table
        self._by = by
        self.read: dict[str, ColumnRead] = {}
        self._columns: dict[tuple[str, Kind], Numeric | Factor] = {}
        self._always_kept: Bools | None = None
        self._most_kept = 0  # rows, in any one result
        self._faults: dict[tuple[Span, str], SpecError] = {}

    @property
    def dropped(self) -> int:
        """Rows that were missing from at least one of the test's results."""
        return 0 if self._always_kept is None else len(self.table) - int(self._always_kept.sum())

    @property
    def partly(self) -> bool:
        """Whether some result uses rows that another drops."""
        return self._most_kept > len(self.table) - self.dropped

    @property
    def grouping(self) -> tuple[str, ...]:
        """The headers of the `by` columns."""
        return tuple(self.header(node) for node in self._by)

    def header(self, node: tree.Node) -> str:
        """The table's own spelling of the column that a name refers to."""
        name = values.text(node)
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

    def expect(self, variables: Iterable[Variable]) -> None:
        """Try variables that are read later, so that the next `observe` reports their faults with its own."""
        for node, kind in variables:
            self._try(node, kind)

    def observe(self, variables: Sequence[Variable]) -> Observations:
        """Evaluate expressions such as `log(x)` or `factor(dose)`, and keep the rows where all are there."""
        columns = [found for node, kind in variables if (found := self._try(node, kind))]
        by = [found for node in self._by if (found := self._try(node, "factor"))]
        self._raise_faults()
        kept = self.complete_rows(columns + by)
        if kept is not None and not kept.any():
            raise self._nothing_left([*(node for node, _ in variables), *self._by], columns + by)
        if kept is not None:
            columns, by = (
                [subset(column, kept) for column in columns],
                [subset(column, kept) for column in by],
            )
        count = len(self.table) if kept is None else int(np.count_nonzero(kept))
        self._most_kept = max(self._most_kept, count)
        factors = {
            name: column for name, column in zip(self.grouping, by, strict=True) if isinstance(column, Factor)
        }
        return Observations(tuple(columns), kept, *_groups(factors, count))

    def complete_rows(self, columns: Sequence[Numeric | Factor]) -> Bools | None:
        """The rows that have all the columns, or None if every row has. The others count as dropped."""
        masks = [_present(column) for column in columns if not column.complete]
        if not masks:
            return None
        kept: Bools = reduce(np.logical_and, masks)
        self._always_kept = kept if self._always_kept is None else self._always_kept & kept
        return kept

    def pairwise(self, columns: Sequence[Numeric]) -> None:
        """Record that each of many results takes the rows that have its own two of these columns."""
        self.complete_rows(columns)
        self._most_kept = len(self.table)

    def within(self, seen: Observations, position: int, domain: Domain, what: str, span: Span) -> Floats:
        """An observed variable, all of whose values must lie in `domain`."""
        found = seen.numbers(position)
        if not (inside := domain.holds(found)).all():
            refuse(
                outside(value, domain, f"{self.table.place(row)}: {what}", span)
                for value, row in zip(found[~inside], seen.positions[~inside], strict=True)
            )
        return found

    def numbers(self, node: tree.Node) -> Numeric:
        column = self.column(node, "numeric")
        assert isinstance(column, Numeric)
        return column

    def column(self, node: tree.Node, kind: Kind) -> Numeric | Factor:
        """One variable over all rows, missing ones included."""
        column = self._try(node, kind)
        self._raise_faults()
        assert column is not None
        return column

    def _raise_faults(self) -> None:
        if self._faults:
            first, *others = self._faults.values()
            first.others += others
            raise first

    def _evaluate(self, node: tree.Node, kind: Kind) -> Numeric | Factor:
        if isinstance(node, tree.Call) and keyword(node.name) in values.FACTOR:
            if kind in ("numeric", "ranks"):
                raise SpecError("a numeric variable is needed here, not a factor", node.span)
            return self._evaluate(
                values.bind(node, ["x"], required=1)["x"], "factor" if kind == "either" else kind
            )
        if isinstance(node, tree.Name | tree.String):
            return self._stored(node, kind)
        if kind in ("factor", "identifier"):
            raise SpecError("the name of a grouping column is needed here", node.span)
        return Numeric(self._derived(node))

    def _try(self, node: tree.Node, kind: Kind) -> Numeric | Factor | None:
        """A variable, or None with its fault kept for later."""
        if len(self._faults) < MOST_FAULTS:
            try:
                return self._evaluate(node, kind)
            except SpecError as fault:
                self._faults.setdefault((fault.span or node.span, fault.cause), fault)
        return None

    def _nothing_left(self, nodes: Sequence[tree.Node], columns: Sequence[Numeric | Factor]) -> SpecError:
        counts = [np.count_nonzero(_present(column)) for column in columns]
        fewest = min(counts)
        node = nodes[counts.index(fewest)]
        name = f"`{self.header(node)}`" if isinstance(node, tree.Name | tree.String) else "this"
        cause = f"no row of {self.table.name} has a value in every column that this test uses"
        return SpecError(f"{cause}: {name} {f'has only {fewest:,}' if fewest else 'is empty'}", node.span)

    def _stored(self, node: tree.Name | tree.String, kind: Kind) -> Numeric | Factor:
        name = self.header(node)
        key = (name, kind)
        if key not in self._columns:
            with pointing_at(node.span):
                column = self._columns[key] = self._read(name, kind)
            if isinstance(column, Numeric):
                self.read[name] = ColumnRead(name, "numeric")
            elif kind == "identifier" or (name, "identifier") in self._columns:
                self.read[name] = IdentifierRead(name, "identifier", count=len(column.levels))
            else:
                self.read[name] = ColumnRead(name, "factor", column.levels)
        return self._columns[key]

    def _read(self, name: str, kind: Kind) -> Numeric | Factor:
        table = self.table
        if kind in ("factor", "identifier"):
            return table.factor(name)
        if kind == "either":
            return table.column(name)
        if kind == "ranks" and isinstance(column := table.column(name), Factor):
            if column.ordered:
                return Numeric(np.where(column.narrow < 0, np.nan, column.narrow + 1.0))
            with suppress(SpecError):  # the codes of an SPSS or Stata variable
                return table.numbers(name)
            hint = f"give the order with `mutate({name} = ordered({name}, levels = c(...)))`"
            raise SpecError(
                f"the levels of `{name}` have no order: {listing(column.levels, most=6)}", hint=hint
            )
        return table.numbers(name)

    def _derived(self, node: tree.Node) -> Floats:
        missing = np.zeros(len(self.table), dtype=bool)
        named = []

        def lookup(name: tree.Name) -> Floats | None:
            if name.text == "pi" and not self.table.find("pi"):
                return None
            column = self._try(name, "numeric") or Numeric(np.full(len(missing), np.nan))
            assert isinstance(column, Numeric)
            np.logical_or(missing, np.isnan(column.values), out=missing)
            named.append(name)
            return column.values

        result = values.numbers(node, lookup)
        if not named or len(result) != len(missing):
            raise SpecError("a column of the data is needed here", node.span)
        if (undefined := np.flatnonzero(~(np.isfinite(result) | missing))).size:
            row, others = int(undefined[0]), undefined.size - 1
            found = f"`{named[0].text}` is {self.table.numbers(named[0].text).values[row]:.15g}"
            more = f", nor in {others:,} more row{'s' * (others > 1)}" if others else ""
            cause = f"this has no finite value in {self.table.place(row)}, where {found}{more}"
            raise SpecError(cause, node.span)
        return np.where(missing, np.nan, result)


def _present(column: Numeric | Factor) -> Bools:
    return ~np.isnan(column.values) if isinstance(column, Numeric) else column.narrow >= 0


def subset(column: Numeric | Factor, kept: Bools | Ints) -> Numeric | Factor:
    """Some rows of a column. A factor loses the levels that no longer occur."""
    if isinstance(column, Numeric):
        return Numeric(column.values[kept])
    codes = column.narrow[kept]
    occurs = np.bincount(codes, minlength=len(column.levels)) > 0
    levels = tuple(level for level, there in zip(column.levels, occurs, strict=True) if there)
    return Factor(codes if occurs.all() else (np.cumsum(occurs) - 1)[codes], levels)


def _groups(by: dict[str, Factor], count: int) -> tuple[Ints, int, Columns]:
    """Number the combinations of levels that occur, the first column varying slowest."""
    group: Ints = np.ndarray(count, np.intp, _ZERO, strides=0)  # one zero, for every row
    groups, chosen = 1, dict[str, Ints]()
    for name, factor in by.items():
        size = len(factor.levels)
        if chosen:
            pairs, group = np.unique(group * size + factor.codes, return_inverse=True)
        else:
            pairs, group = np.arange(size), factor.codes
        chosen = {other: codes[pairs // size] for other, codes in chosen.items()} | {name: pairs % size}
        groups = len(pairs)
    return (
        group,
        groups,
        {name: np.array(by[name].levels, dtype=object)[codes] for name, codes in chosen.items()},
    )
