"""The variables that a test reads from `data`: worked out, cleared of missing rows and split by `by`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TypeAlias

import numpy as np

from bayesdsl.arrays import Bools, Columns, Floats, Ints
from bayesdsl.data.columns import Factor, Numbers, Numeric
from bayesdsl.data.faults import refuse
from bayesdsl.data.table import Contents, Table
from bayesdsl.errors import Span, SpecError
from bayesdsl.interpreter import grouping, subjects, values
from bayesdsl.interpreter.domains import Domain, outside
from bayesdsl.interpreter.schema import Kind, Schema, unwrapped
from bayesdsl.interpreter.variables import typeable
from bayesdsl.interpreter.weights import column_of_counts, doubts, frequencies
from bayesdsl.results.records import ColumnRead, DataRead, IdentifierRead, Note, Weights
from bayesdsl.syntax import tree

Variable: TypeAlias = tuple[tree.Node, Kind]


@dataclass(frozen=True)
class Observations:
    """Complete rows only, unless gaps were asked for. A factor keeps just the levels that occur in them."""

    columns: tuple[Numeric | Factor, ...]  # in the order asked for
    kept: Bools | None  # which rows of the table these are; None for all of them
    group: Ints  # each row's `by` group, from 0
    groups: int
    labels: Columns  # the `by` columns, one value per group; empty without `by`
    weights: Floats | None = None  # how many observations each row stands for: whole numbers, from 1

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


class Dataset(Schema):
    """A test's table, with a record of the columns read from it and the rows dropped."""

    def __init__(self, schema: Schema, new: Schema | None = None) -> None:
        super().__init__(schema.table, schema.by, schema.weighting, schema.history)
        self.new = Dataset(new) if new else None  # the test's `newdata`
        self._read_as: dict[str, ColumnRead] = {}
        self._always_kept: Bools | None = None
        self._most_kept = 0  # rows, in any one result
        self._doubt: Note | None = None  # about the weights
        self._emptied: dict[str, None] = {}

    def record(self, file: str | None) -> DataRead:
        table, kept, columns = self.table, self._always_kept, tuple(self._read_as.values())
        used = len(table) if kept is None else int(np.count_nonzero(kept))
        account = weights = None
        weightless = 0
        if self.history:
            account = self.history.account([each.name for each in columns if each.kind == "identifier"], kept)
        if self.weighting and self.weights:
            total = np.nansum(self.weights.values, where=True if kept is None else kept)
            lost = 0 if kept is None else np.nansum(self.weights.values) - total
            weights = Weights(self.weighting.header, int(total), self.weighting.from_file, int(lost))
            weightless = int(np.count_nonzero(table.unchecked_numbers(weights.column).values == 0))
        return DataRead(
            "data",
            file,
            rows=account.start.rows if account else len(table),
            dropped=len(table) - used - weightless,
            columns=columns,
            layout=table.layout,
            checksum=table.checksum,
            partly=self._most_kept > used,
            account=account,
            weights=weights,
            weightless=weightless,
            emptied=tuple(self._emptied),
        )

    def notes(self) -> tuple[Note, ...]:
        return tuple(filter(None, (self._doubt, self._dependence(), self._unused_counts(), self._new_gaps())))

    def _new_gaps(self) -> Note | None:
        """Such rows would otherwise seem to have been missing in the file."""
        if not (self.history and (gaps := self.history.new_gaps)):
            return None
        return Note("new_gaps", {"count": sum(gaps.values()), "names": tuple(gaps)})

    def _unused_counts(self) -> Note | None:
        """A warning if the test has read only factors, from what seems to be a table of their counts."""
        if self.weighting or {column.kind for column in self._read_as.values()} != {"factor"}:
            return None
        name = column_of_counts(self.table, [name for name in self.table.names if name not in self._read_as])
        if name is None:
            return None
        return Note("unused_counts", {"name": name, "advice": f"weights = {typeable(name)}"}, warning=True)

    def _dependence(self) -> Note | None:
        """A warning if the test has read no ids of subjects, yet its rows seem to repeat subjects."""
        ids = [column.name for column in self._read_as.values() if column.kind == "identifier"]
        if not self._most_kept or not all(map(subjects.names_items, ids)):
            return None
        unread = [name for name in self.table.names if name not in self._read_as]
        if name := subjects.repeated(self.table, unread, self.grouping, self._always_kept):
            advice = {"term": f"+ (1 | {typeable(name)})", "pairing": f"paired = {typeable(name)}"}
            return Note("repeated_subjects", {"name": name, **advice}, warning=True)
        weights = self.weighting and self.weighting.header
        stacked = subjects.stacked(self.table, self.grouping, self._always_kept, weights)
        return Note("stacked_subjects", warning=True) if stacked else None

    @cached_property
    def weights(self) -> Numeric | None:
        return self.weighting and frequencies(self.table, self.weighting)

    def observe(self, variables: Sequence[Variable], response: int = 0) -> Observations:
        """Evaluate expressions such as `log(x)` or `factor(dose)`, and keep the rows where all are there.

        `response` is the position of the outcome among them.
        """
        columns = [self.column(node, kind) for node, kind in variables]
        by = self._by_factors()
        needed = [*columns, *(by[name] for name in self.grouping)]
        kept = self._complete_rows(needed)
        if kept is not None:
            if not kept.any():
                raise self._nothing_left([*(node for node, _ in variables), *self.by], needed)
            self._emptied |= dict.fromkeys(grouping.emptied(by, kept))
            columns = [column.subset(kept) for column in columns]
            by = {name: factor.subset(kept) for name, factor in by.items()}
        seen = self._observations(columns, by, kept, response)
        self._most_kept = max(self._most_kept, len(seen))
        return seen

    def observe_with_gaps(self, variables: Sequence[Variable]) -> Observations:
        """Like `observe`, but the gaps stay in the columns. Rows that lack a `by` value form the group NA."""
        columns = [self.column(node, kind) for node, kind in variables]
        by = self._by_factors()
        if (kept := self._complete_rows([])) is not None:  # those that have a weight
            columns = [column.take(kept) for column in columns]
            by = {name: factor.take(kept) for name, factor in by.items()}
        by = {name: grouping.with_gaps_as_level(factor) for name, factor in by.items()}
        return self._observations(columns, by, kept)

    def pairwise(self, columns: Sequence[Numeric]) -> None:
        """Record that each of many results takes the rows that have its own two of these columns."""
        self._complete_rows(columns)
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
        node, kind = unwrapped(node, kind)
        if not isinstance(node, tree.Name | tree.String):
            return Numeric(self._derived(node))
        column, name = self.stored(node, kind), self.header(node)
        if isinstance(column, Numeric):
            self._read_as[name] = ColumnRead(name, "numeric")
        elif kind == "identifier" or isinstance(self._read_as.get(name), IdentifierRead):
            self._read_as[name] = IdentifierRead(name, "identifier", count=len(column.levels))
        else:
            self._read_as[name] = ColumnRead(name, "factor", column.levels)
        return column

    def _by_factors(self) -> dict[str, Factor]:
        factors = {}
        for node in self.by:
            factor = self.column(node, "factor")
            assert isinstance(factor, Factor)
            factors[self.header(node)] = factor
        return factors

    def _complete_rows(self, columns: Sequence[Numeric | Factor]) -> Bools | None:
        """The rows that have all the columns, or None if every row has. The others count as dropped."""
        masks = [column.present for column in (*columns, self.weights) if column and not column.complete]
        if not masks:
            return None
        kept: Bools = reduce(np.logical_and, masks)
        self._always_kept = kept if self._always_kept is None else self._always_kept & kept
        return kept

    def _observations(
        self,
        columns: Sequence[Numeric | Factor],
        by: Mapping[str, Factor],
        kept: Bools | None,
        response: int = 0,
    ) -> Observations:
        count = len(self.table) if kept is None else int(np.count_nonzero(kept))
        weights = self.weights if self.weights is None or kept is None else self.weights.take(kept)
        if self.weighting and weights:
            self._doubt = self._doubt or doubts(columns[response], weights.values, self.weighting.header)
        groups = grouping.numbered(by, count)
        return Observations(tuple(columns), kept, *groups, weights.values if weights else None)

    def _nothing_left(self, nodes: Sequence[tree.Node], columns: Sequence[Numeric | Factor]) -> SpecError:
        counts = [np.count_nonzero(column.present) for column in columns]
        fewest = min(counts)
        node = nodes[counts.index(fewest)]
        name = f"`{self.header(node)}`" if isinstance(node, tree.Name | tree.String) else "this"
        cause = f"no row of {self.table.name} has a value in every column that this test uses"
        return SpecError(f"{cause}: {name} {f'has only {fewest:,}' if fewest else 'is empty'}", node.span)

    def _derived(self, node: tree.Node) -> Floats:
        missing = np.zeros(len(self.table), dtype=bool)
        named = []

        def lookup(name: tree.Name) -> Floats | None:
            if self.is_constant(name):
                return None
            column = self.numbers(name)
            np.logical_or(missing, np.isnan(column.values), out=missing)
            named.append(name)
            return column.values

        result = values.numbers(node, lookup, self.weights.values if self.weights else None)
        if not named or len(result) != len(missing):
            raise SpecError("a column of the data is needed here", node.span)
        if (undefined := np.flatnonzero(~(np.isfinite(result) | missing))).size:
            row, others = int(undefined[0]), undefined.size - 1
            found = f"`{named[0].text}` is {self.table.numbers(named[0].text).values[row]:.15g}"
            more = f", nor in {others:,} more row{'s' * (others > 1)}" if others else ""
            cause = f"this has no finite value in {self.table.place(row)}, where {found}{more}"
            raise SpecError(cause, node.span)
        return np.where(missing, np.nan, result)


NO_DATA = Dataset(Schema(Table("", Contents((), 0, lambda _: Numbers(np.empty(0)), str)), ()))
"""For a test that reads none."""
