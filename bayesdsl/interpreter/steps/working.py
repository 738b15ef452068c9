"""The table between two steps: rows of the file, and the columns that earlier steps made."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias, TypeVar

import numpy as np
import polars as pl

from bayesdsl.data import frames, memory
from bayesdsl.data.columns import Cells, Numbers, Stored
from bayesdsl.data.derived import Derived, Reshaping, lost_column
from bayesdsl.data.labels import EXACT_DIGITS
from bayesdsl.data.numerals import MISSING, MISSING_NUMBER, TRUTH
from bayesdsl.data.spelling import lower_cases, name_key, quoted, tidy
from bayesdsl.data.table import Table
from bayesdsl.errors import SpecError, suggestion

Wanted: TypeAlias = Literal["number", "labels", "lower case"] | None
"""How to read a column of the file. None is whatever it holds."""

Read = TypeVar("Read")


class Unknown(Exception):
    """While steps are only checked: this type depends on the rows, or on a step that has a fault."""


@dataclass(frozen=True)
class Type:
    """Labels are held as positions in `levels`. A gap is null; a bare NA is of the kind "gap"."""

    kind: Literal["number", "logical", "labels", "gap"]
    levels: tuple[str, ...] = ()
    ordered: bool = False
    stated: bool = False  # the spec listed the levels
    names: Mapping[float, str] | None = None  # the value labels of numbers from SPSS or Stata


NUMBER, LOGICAL, GAP = Type("number"), Type("logical"), Type("gap")


@dataclass(frozen=True)
class Column:
    series: pl.Series
    type: Type

    def stored(self) -> Stored:
        if self.type.kind == "labels":
            codes = frames.to_array(self.series.cast(pl.Int32).fill_null(-1))
            return memory.in_use(codes, self.type.levels, self.type.ordered)
        stored = frames.from_series(self.series)
        return (
            replace(stored, labels=self.type.names, ordered=self.type.ordered)
            if isinstance(stored, Numbers)
            else stored
        )


@dataclass(frozen=True)
class Working:
    """A column of the file is read when a step first needs it, so cells in rows that are gone do no harm."""

    source: Table
    origin: pl.Series | None  # each row's position in the file; None while the rows are exactly its own
    names: tuple[str, ...]
    made: Mapping[str, Column | None] = field(default_factory=dict)  # None where the type is `Unknown`
    kept: pl.Series | None = None  # which of the file's rows these are, after one filter
    reshaping: Reshaping = None  # the last step that made other rows than the file's

    @classmethod
    def of(cls, source: Table) -> "Working":
        return cls(source, None, source.names)

    @classmethod
    def without_rows(cls, source: Table) -> "Working":
        """For checking: steps on it find every fault of name and type, and compute nothing."""
        return cls(source, pl.Series(dtype=pl.UInt32), source.names)

    def __len__(self) -> int:
        return len(self.source if self.origin is None else self.origin)

    def find(self, name: str) -> str | None:
        if tidy(name) in self.names:
            return tidy(name)
        fitting = [other for other in self.names if name_key(other) == name_key(name)]
        return fitting[0] if len(fitting) == 1 else None

    def header(self, name: str) -> str:
        if (header := self.find(name)) is not None:
            return header
        if self.source.find(name):
            raise lost_column(name, self.reshaping)
        raise SpecError(f"{self.source.name} has no column {quoted(name)}", hint=suggestion(name, self.names))

    def column(self, name: str, wanted: Wanted = None) -> Column:
        if name in self.made:
            if (column := self.made[name]) is None:
                raise Unknown
            return column
        if (name, wanted) not in self._fetched:
            self.source.check_unique(name)
            column, on_all_rows = self._read(lambda table: _from_file(table, name, wanted))
            series = column.series
            if on_all_rows and self.origin is not None:
                series = series.gather(self.origin) if self.kept is None else series.filter(self.kept)
            self._fetched[name, wanted] = replace(column, series=series)
        return self._fetched[name, wanted]

    def check_codes(self, name: str) -> None:
        """Refuse a code such as -99 in the rows that are left."""
        if name not in self.made and len(self):
            self._read(lambda table: table.check_codes(name))

    def with_column(self, name: str, column: Column | None) -> "Working":
        return replace(
            self, names=tuple(dict.fromkeys((*self.names, name))), made={**self.made, name: column}
        )

    def rows(self, positions: pl.Series) -> "Working":
        made = {
            name: column and replace(column, series=column.series.gather(positions))
            for name, column in self.made.items()
        }
        origin = positions if self.origin is None else self.origin.gather(positions)
        return replace(self, origin=origin, made=made, kept=None)

    def where(self, kept: pl.Series) -> "Working":
        return replace(self.rows(kept.arg_true()), kept=kept if self.origin is None else None)

    def table(self) -> Table:
        made = {name: column.stored for name, column in self.made.items() if column}
        origin = None if self.origin is None else self.origin.to_numpy()
        return Derived(self.source, self.names, origin, made, self.reshaping)

    @cached_property
    def _fetched(self) -> dict[tuple[str, Wanted], Column]:
        return {}

    def _read(self, reader: Callable[[Table], Read]) -> tuple[Read, bool]:
        """From all the file's rows, which is quicker, or else from those that are left. Says if from all."""
        if self.origin is None:
            return reader(self.source), True
        with suppress(SpecError):
            return reader(self.source), True
        if not len(self):
            raise Unknown
        return reader(Derived(self.source, self.source.names, self.origin.to_numpy(), {})), False


def _from_file(table: Table, name: str, wanted: Wanted) -> Column:
    stored = table.stored(name)
    if isinstance(stored, Numbers):
        series = pl.Series(stored.values, nan_to_null=True)
        if series.dtype.is_float() and np.isinf(stored.values).any():
            table.unchecked_numbers(name)  # which names the row
        if series.dtype == pl.Float32:  # so that its 0.1 equals the spec's
            series = series.cast(pl.String).cast(pl.Float64)
        return Column(series, replace(NUMBER, names=stored.labels, ordered=stored.ordered))
    if wanted == "lower case":  # before `male` and `Male` are refused
        cells = [
            cell if tidy(cell) in MISSING_NUMBER else lower_cases(tidy(cell))[0] for cell in stored.distinct
        ]
        lowered = replace(stored, distinct=cells)
        return _from_file(Derived(table, [name], None, {name: lambda: lowered}), name, "labels")
    numbers_wanted = wanted == "number" and TRUTH.keys().isdisjoint(stored.distinct)
    if numbers_wanted or (table.is_numeric(name) and not _has_long_ids(stored)) or _is_empty(stored):
        # Cells such as `control` among doses are faults, unless the spec compares with such a word.
        with suppress(SpecError) if wanted == "labels" else nullcontext():
            numbers = pl.Series(table.distinct_numbers(name), nan_to_null=True)
            if numbers.drop_nulls().is_in([float(small) for small in range(100)]).all():
                numbers = numbers.cast(pl.Int8)  # an eighth of the memory, for a column such as `correct`
            return Column(numbers.gather(pl.Series(stored.codes)), NUMBER)
    factor = table.factor(name)
    codes = pl.Series(factor.narrow)
    codes = codes if factor.complete else codes.set(codes < 0, None)
    if factor.levels and TRUTH.keys() >= set(factor.levels):
        return Column(pl.Series([bool(TRUTH[level]) for level in factor.levels]).gather(codes), LOGICAL)
    return Column(codes, Type("labels", factor.levels, factor.ordered))


def _has_long_ids(cells: Cells) -> bool:
    """As floats, two of them could become one."""
    return any(
        isinstance(cell, str) and len(cell) > EXACT_DIGITS and cell.isdigit() for cell in cells.distinct
    )


def _is_empty(cells: Cells) -> bool:
    return not cells.declared and MISSING.issuperset(cells.distinct)
