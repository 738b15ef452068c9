"""The polars query of one step, built up as its expressions are translated."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from bayesdsl.data import series
from bayesdsl.interpreter.steps.lineage import ALL_ROWS, Lineage
from bayesdsl.interpreter.steps.runs import in_runs
from bayesdsl.interpreter.steps.working import Column, Type, Unknown, Wanted, Working


@dataclass(frozen=True)
class Value:
    """A translated expression."""

    expr: pl.Expr
    type: Type
    may_be_nan: bool = False  # R takes NaN for a gap, and polars for the largest number


class Query:
    """With `summarising`, a value has one row for each group, except inside an aggregate."""

    def __init__(self, table: Working, by: Sequence[str] = (), summarising: bool = False) -> None:
        self.table = table
        self.per_group = summarising
        self._row_by_row = not summarising
        self._inputs = defaultdict[Lineage, dict[str, pl.Series]](dict)  # whole columns, by their slots
        self._row_stages: list[pl.Expr] = []
        self._aggregates: list[pl.Expr] = []
        self._group_stages: list[pl.Expr] = []
        self.keys = {name: self.column(name, "labels") for name in by}  # ids may be 207 and 207a

    def column(self, name: str, wanted: Wanted = None) -> Value:
        column = self.table.column(name, wanted)
        slot = f"{name} at {id(column.whole)}"  # it may be read in several ways
        self._inputs[column.lineage][slot] = column.whole
        return Value(pl.col(slot), column.type)

    def hold(self, expr: pl.Expr) -> pl.Expr:
        """Compute an expression once, for use in several places."""
        if expr.meta.is_column():
            return expr
        stages = self._group_stages if self.per_group else self._row_stages
        slot = f"{'group' if self.per_group else 'row'} {len(stages)}"
        stages.append(expr.alias(slot))
        return pl.col(slot)

    def settled(self, value: Value) -> Value:
        """The value with a gap wherever it is undefined."""
        return Value(self.hold(value.expr).fill_nan(None), value.type) if value.may_be_nan else value

    @contextmanager
    def over_rows(self) -> Iterator[None]:
        before, self.per_group = self.per_group, False
        try:
            yield
        finally:
            self.per_group = before

    def within_groups(self, expr: pl.Expr) -> pl.Expr:
        """An aggregate, or a function of neighbouring rows, taken in each group."""
        self._row_by_row = False
        if not self.per_group:
            return self.hold(expr.over([key.expr for key in self.keys.values()]) if self.keys else expr)
        slot = f"aggregate {len(self._aggregates)}"
        self._aggregates.append(expr.alias(slot))
        return pl.col(slot)

    def first_row(self) -> Value:
        return Value(pl.col("position"), Type("number"))

    def distinct(self, expr: pl.Expr) -> list[float]:
        """The values that occur, in order."""
        if not len(self.table):
            raise Unknown
        return (
            self._collect(self._plan(cut=True).select(expr.drop_nulls().unique().sort()))
            .to_series()
            .to_list()
        )

    @property
    def aligned(self) -> Working:
        """The table that the results of `run` belong beside, unless it summarises."""
        return self.table if self._row_by_row else self.table.cut

    def run(self, results: Sequence[Value]) -> list[Column]:
        results = [*map(self.settled, results)]
        named = [result.expr.alias(f"result {at}") for at, result in enumerate(results)]
        plan = (
            self._plan(cut=not self._row_by_row)
            .with_columns(named)
            .select(each.meta.output_name() for each in named)
        )
        return [Column(found, each.type) for found, each in zip(self._collect(plan), results, strict=True)]

    def _collect(self, plan: pl.LazyFrame) -> pl.DataFrame:
        return series.collected(plan, self.table.uncut_height)

    def _plan(self, cut: bool) -> pl.LazyFrame:
        inputs, kept = dict(self._inputs), self.table.kept if cut else None
        if kept is not None:
            inputs[ALL_ROWS] = {**inputs.get(ALL_ROWS, {}), "kept": kept}
        parts = [lineage.applied(pl.DataFrame(columns)) for lineage, columns in inputs.items()]
        rows = pl.concat(parts or [pl.LazyFrame(height=self.table.uncut_height)], how="horizontal")
        rows = rows.with_row_index("position").filter(True if kept is None else "kept")
        if not self.per_group:
            return _staged(rows, self._row_stages)
        return _staged(self._groups(rows).sort("position"), self._group_stages)

    def _groups(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """The keys, the first position and the aggregates of each group."""
        aggregates = [pl.col("position").first(), *self._aggregates]
        inputs = ChainMap(*self._inputs.values())
        keys = {slot: inputs[slot] for slot in (key.expr.meta.output_name() for key in self.keys.values())}
        if not keys:
            return _staged(rows, self._row_stages).select(aggregates)
        if self.table.uncut_height > series.MANY_ROWS and (runs := in_runs(keys)):
            parts = (_staged(rows.filter(cell), self._row_stages) for cell in runs.cells)
            grouped = (part.group_by(run=runs.number).agg(pl.first(*keys), *aggregates) for part in parts)
            groups = pl.concat(map(self._collect, grouped))
            if groups.n_unique([*keys]) == len(groups):  # or else a subject has come back in a later run
                return groups.lazy()
        return _staged(rows, self._row_stages).group_by(*keys).agg(aggregates)


def _staged(plan: pl.LazyFrame, stages: Sequence[pl.Expr]) -> pl.LazyFrame:
    """Columns that do not depend on each other are added together, so that polars finds their groups once."""
    depths: dict[str, int] = {}
    layers = defaultdict[int, list[pl.Expr]](list)
    for stage in stages:
        depth = 1 + max((depths.get(name, 0) for name in stage.meta.root_names()), default=0)
        depths[stage.meta.output_name()] = depth
        layers[depth].append(stage)
    for layer in layers.values():
        plan = plan.with_columns(layer)
    return plan
