"""Columns as a source stores them, and as an analysis gets them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np

from bayesdsl.arrays import Array, Bools, Floats, Ints

Cell: TypeAlias = str | float
"""What one cell holds: text still to be interpreted, or a number that the source stored as a number."""

GLANCE = 20_000  # rows; most columns show all their labels in so many


class Selection(Protocol):
    """Rows of a table, in any order and perhaps repeated."""

    @property
    def height(self) -> int: ...

    @property
    def positions(self) -> Array: ...

    def take(self, values: Any) -> Array:
        """Those rows of an array or a polars series."""


@dataclass(frozen=True)
class Numeric:
    """Finite numbers, NaN where one is missing. The array may be the caller's own: never write to it."""

    values: Floats

    @cached_property
    def complete(self) -> bool:
        return bool(np.isfinite(self.values).all())

    @property
    def present(self) -> Bools:
        return ~np.isnan(self.values)

    def take(self, rows: Bools | Ints) -> "Numeric":
        return Numeric(self.values[rows])

    subset = take  # numbers have no levels to lose


@dataclass(frozen=True)
class Factor:
    """Each row's index into `levels`, or -1 where it is missing. Every level occurs.

    `ordered` says that the levels are ranks, from the lowest to the highest, as in R's `ordered()`.
    """

    narrow: Array  # the indices in any signed type, which may be too small for arithmetic
    levels: tuple[str, ...]
    ordered: bool = False

    @cached_property
    def codes(self) -> Ints:
        return self.narrow.astype(np.intp, copy=False)

    @cached_property
    def complete(self) -> bool:
        return bool(self.narrow.min(initial=0) == 0)

    @property
    def present(self) -> Bools:
        return self.narrow >= 0

    def take(self, rows: Bools | Ints) -> "Factor":
        """Some rows, which may have gaps. All the levels stay, even those that no longer occur."""
        return replace(self, narrow=self.narrow[rows])

    def subset(self, rows: Bools | Ints) -> "Factor":
        """Some rows that have no gaps, without the levels that no longer occur."""
        codes = self.narrow[rows]
        occurs = np.bincount(codes, minlength=len(self.levels)) > 0
        levels = tuple(level for level, there in zip(self.levels, occurs, strict=True) if there)
        return Factor(codes if occurs.all() else (np.cumsum(occurs) - 1)[codes], levels, self.ordered)


@dataclass(frozen=True)
class Cells:
    """A stored column as its distinct cells, so that each is interpreted once however often it occurs.

    A code of -1 is an empty cell. `declared` says that the source lists these as categories, in this order.
    """

    codes: Array
    distinct: Sequence[Cell]
    declared: bool = False
    ordered: bool = False  # the categories are ranks

    def first_row(self, *indices: int) -> int:
        return int(np.isin(self.codes, indices).argmax())

    def by_row(self, values: Array) -> Array:
        """Spread one value for each distinct cell, and a last one for empty cells, over the rows."""
        return values[self.codes]

    def take(self, rows: Selection) -> "Cells":
        return replace(self, codes=rows.take(self.codes)).occurring()

    def occurring(self) -> "Cells":
        """The same column, without the distinct cells that no row has."""
        glance = replace(self, codes=self.codes[:: len(self.codes) // GLANCE + 1])
        if glance.counts().all() or (used := self.counts() > 0).all():
            return self
        distinct = [cell for cell, occurs in zip(self.distinct, used, strict=True) if occurs]
        return replace(self, codes=np.append(np.cumsum(used) - 1, -1)[self.codes], distinct=distinct)

    def counts(self) -> Ints:
        return np.bincount(np.add(self.codes, 1, dtype=np.intp), minlength=len(self.distinct) + 1)[1:]


@dataclass(frozen=True)
class Numbers:
    """A column stored as floats or integers.

    `labels` are SPSS or Stata value labels. `written` gives the cells of a column of a text file,
    for the times when the spelling of its numbers matters.
    """

    held: Any  # an array, or what a subclass makes one of
    labels: Mapping[float, str] | None = None
    written: Callable[[], "Stored"] | None = None
    ordered: bool = False  # the labels are ranks

    @cached_property
    def values(self) -> Array:
        return np.asarray(self.held)

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The least value and the greatest, which are NaN if there is none."""
        return np.fmin.reduce(self.values), np.fmax.reduce(self.values)

    @cached_property
    def finite(self) -> bool:
        """Whether the column certainly has no NaN and nothing infinite."""
        return bool(np.isfinite(self.values).all())

    def without(self, codes: Collection[float]) -> "Numbers":
        """The same column, with these values made missing."""
        empty = np.isin(self.values, [*codes])
        return replace(self, held=np.where(empty, np.nan, self.values)) if empty.any() else self

    def take(self, rows: Selection) -> "Numbers":
        written = self.written
        return Numbers(
            rows.take(self.held), self.labels, written and (lambda: written().take(rows)), self.ordered
        )


Stored: TypeAlias = Cells | Numbers


class CellError(Exception):
    """A cell that cannot be read as asked. The table adds the file and the column, and names the row."""

    def __init__(self, row: int, cause: str, hint: str | None = None) -> None:
        super().__init__(cause)
        self.row = row
        self.cause = cause
        self.hint = hint
        self.others: list[CellError] = []  # further faulty cells of the column


def gather(cells: Sequence[Cell]) -> Cells:
    index = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    return Cells(np.fromiter(map(index.__getitem__, cells), np.intp, len(cells)), list(index))
