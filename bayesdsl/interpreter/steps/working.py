"""The table between two steps: rows of the file, and the columns that earlier steps made."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from bayesdsl.arrays import Array, Floats
from bayesdsl.data import frames, memory
from bayesdsl.data.columns import Cells, Numbers, Stored
from bayesdsl.data.derived import Derived, Reshaping, lost_column
from bayesdsl.data.labels import EXACT_DIGITS
from bayesdsl.data.numerals import MISSING, MISSING_NUMBER, TRUTH, is_number
from bayesdsl.data.series import computed, to_array, to_series
from bayesdsl.data.spelling import lower_cases, name_key, quoted, tidy
from bayesdsl.data.table import Table
from bayesdsl.errors import SpecError, suggestion
from bayesdsl.interpreter.steps.lineage import ALL_ROWS, Lineage

Wanted: TypeAlias = Literal["number", "labels", "lower case"] | None
"""How to read a column of the file. None is whatever it holds."""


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
    """The rows of `whole` that its lineage leaves."""

    whole: pl.Series
    type: Type
    lineage: Lineage = ALL_ROWS

    @property
    def series(self) -> pl.Series:
        return self.lineage.of(self.whole)

    def stored(self) -> Stored:
        series = self.series
        if self.type.kind == "labels":
            codes = to_array(series.cast(pl.Int32).fill_null(-1))
            return memory.in_use(codes, self.type.levels, self.type.ordered)
        stored = frames.from_series(series)
        return (
            replace(stored, labels=self.type.names, ordered=self.type.ordered)
            if isinstance(stored, Numbers)
            else stored
        )


@dataclass(frozen=True)
class Working:
    """A column of the file is read when a step first needs it, so cells in rows that are gone do no harm.

    A filter only marks the rows that are `kept`, which spares a copy of every column. The others stay in
    the columns until they are the most, or a step looks beyond its own row. Then the table is `cut`.
    """

    source: Table
    lineage: Lineage  # of the file's rows
    names: tuple[str, ...]
    made: Mapping[str, Column | None] = field(default_factory=dict)  # None where the type is `Unknown`
    kept: pl.Series | None = None
    reshaping: Reshaping = None  # the last step that made other rows than the file's
    fetched: dict[tuple[str, Wanted], Column] = field(default_factory=dict)  # whole, for all steps to share

    def __len__(self) -> int:
        return self.cut.uncut_height

    @property
    def uncut_height(self) -> int:
        return len(self.source) if self.lineage is ALL_ROWS else self.lineage.height

    @property
    def cut(self) -> "Working":
        return self if self._cut is None else self._cut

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
        self.source.check_unique(name)
        key = name, None if isinstance(self.source.stored(name), Numbers) else wanted
        if key not in self.fetched and key not in self._salvaged:
            try:
                self.fetched[key] = _from_file(self.source, name, wanted)
            except SpecError:
                if self.cut.lineage is ALL_ROWS:
                    raise
                self._salvaged[key] = self._uncut(_from_file(self._remaining, name, wanted))
        return self._salvaged.get(key) or replace(self.fetched[key], lineage=self.lineage)

    def check_codes(self, name: str) -> None:
        """Refuse a code such as -99 in the rows that are left."""
        if name not in self.made and len(self):
            try:
                self.source.check_codes(name)  # all the rows are quicker to look at
            except SpecError:
                self._remaining.check_codes(name)

    def with_columns(self, made: Mapping[str, Column | None]) -> "Working":
        return replace(self, names=tuple(dict.fromkeys((*self.names, *made))), made={**self.made, **made})

    def where(self, condition: pl.Series) -> tuple["Working", int]:
        """The rows where it is true, and the number of those that go because it is a gap."""
        kept = condition if self.kept is None else self.kept & condition
        marked = replace(self, kept=kept.fill_null(False))
        return marked if 2 * len(marked) > len(kept) else marked.cut, kept.null_count()

    def rows(self, move: pl.Series) -> "Working":
        """Those of the uncut rows that are at these positions, or where this condition is true."""
        moved = cache(lambda lineage: lineage.then(move))
        made = {
            name: column and replace(column, lineage=moved(column.lineage))
            for name, column in self.made.items()
        }
        return replace(self, lineage=moved(self.lineage), made=made, kept=None)

    def reshaped(self, reshaping: Reshaping, names: Sequence[str], positions: pl.Series) -> "Working":
        """Only these columns, at these of the uncut rows."""
        made = {name: self.made[name] for name in names if name in self.made}
        return replace(self, names=tuple(names), made=made, reshaping=reshaping).rows(positions)

    def table(self) -> Table:
        made = {name: column.stored for name, column in self.cut.made.items() if column}
        return Derived(self.source, self.names, self._selection, made, self.reshaping)

    def _uncut(self, column: Column) -> Column:
        """A column of the kept rows, with gaps in the others."""
        if self.kept is None:
            return column
        positions = pl.select(pl.when(self.kept).then(self.kept.cum_sum() - 1)).to_series()
        return replace(column, whole=column.whole.gather(positions))

    @property
    def _selection(self) -> Lineage | None:
        return None if self.cut.lineage is ALL_ROWS else self.cut.lineage

    @cached_property
    def _cut(self) -> "Working | None":
        """Never the table itself, which would keep its columns in memory until garbage is next collected."""
        return None if self.kept is None else self.rows(self.kept)

    @cached_property
    def _salvaged(self) -> dict[tuple[str, Wanted], Column]:
        """Columns that cannot be read whole, read from the rows that are left."""
        return {}

    @cached_property
    def _remaining(self) -> Table:
        """The file's own columns, in the rows that are left."""
        if not len(self):
            raise Unknown
        return Derived(self.source, self.source.names, self._selection, {})


def _from_file(table: Table, name: str, wanted: Wanted) -> Column:
    stored = table.stored(name)
    if isinstance(stored, Numbers):
        series = to_series(stored.held)
        if series.dtype.is_float() and not stored.finite:
            if np.isinf(stored.ends).any():
                table.unchecked_numbers(name)  # which names the row
            series = series.fill_nan(None)
        if series.dtype == pl.Float32:  # so that its 0.1 equals the spec's
            series = computed(series, pl.first().cast(pl.String).cast(pl.Float64))
        return Column(series, replace(NUMBER, names=stored.labels, ordered=stored.ordered))
    if wanted == "lower case":  # before `male` and `Male` are refused
        cells = [
            cell if tidy(cell) in MISSING_NUMBER else lower_cases(tidy(cell))[0] for cell in stored.distinct
        ]
        lowered = replace(stored, distinct=cells)
        return _from_file(Derived(table, [name], None, {name: lambda: lowered}), name, "labels")
    numbers_wanted = (
        wanted == "number"
        and TRUTH.keys().isdisjoint(stored.distinct)
        and any(map(is_number, stored.distinct))
    )
    if numbers_wanted or (table.is_numeric(name) and not _has_long_ids(stored)) or _is_empty(stored):
        # Cells such as `control` among doses are faults, unless the spec compares with such a word.
        with suppress(SpecError) if wanted == "labels" else nullcontext():
            return Column(_spread(stored, table.distinct_numbers(name)), NUMBER)
    factor = table.factor(name)
    codes = _with_gaps(factor.narrow)
    if factor.levels and TRUTH.keys() >= set(factor.levels):
        return Column(codes.is_in([at for at, level in enumerate(factor.levels) if TRUTH[level]]), LOGICAL)
    return Column(codes, Type("labels", factor.levels, factor.ordered))


def _spread(cells: Cells, numbers: Floats) -> pl.Series:
    """The number in each row, from that of each distinct cell."""
    if not np.isin(numbers[~np.isnan(numbers)], range(100)).all():
        return pl.Series(cells.by_row(numbers), nan_to_null=True)
    small = np.nan_to_num(numbers, nan=-1).astype(np.int8)  # an eighth of the memory, for such as `correct`
    return _with_gaps(cells.by_row(small))


def _with_gaps(codes: Array) -> pl.Series:
    series = pl.Series(codes)
    return series if codes.min() >= 0 else series.set(series < 0, None)


def _has_long_ids(cells: Cells) -> bool:
    """As floats, two of them could become one."""
    return any(
        isinstance(cell, str) and len(cell) > EXACT_DIGITS and cell.isdigit() for cell in cells.distinct
    )


def _is_empty(cells: Cells) -> bool:
    return not cells.declared and MISSING.issuperset(cells.distinct)
