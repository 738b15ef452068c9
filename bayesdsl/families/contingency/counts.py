"""The counts of a two-way table: typed into the spec, or tallied from two columns of data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Array, Bools, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.interpreter.domains import COUNT
from bayesdsl.interpreter.family import Groups
from bayesdsl.interpreter.observations import Dataset, Observations, Variable
from bayesdsl.interpreter.rows import Rows
from bayesdsl.syntax import tree

MOST_CELLS = 40_000_000  # over all the rows of a result
SOURCES = "write `table = rbind(c(10, 20), c(30, 40))`, or with data `~ a + b` or `count ~ a + b`"


@dataclass(frozen=True, kw_only=True)
class Counts(Groups):
    """A two-way table for each `by` group. All have the same rows and columns, some of which may be empty."""

    tables: Array  # of counts or, where they come from `cases`, of their labels among the inputs
    levels: tuple[tuple[str, ...], ...]  # of the tables' rows, and of their columns
    present: Bools  # shaped (groups, all those levels): the ones that each group's own lines have
    arrivals: Ints | None = None  # each line's cell in the data, numbered through the groups' tables in turn

    @property
    def from_cases(self) -> bool:
        return self.tables.dtype.kind == "U"

    def by_row(self, rows: Rows) -> Floats:
        check_size(len(rows), *self.tables.shape[1:])
        if self.from_cases:
            return np.array([[rows[label] for label in line] for line in self.tables[0]]).transpose(2, 0, 1)
        return self.tables[rows.group]


@dataclass(frozen=True)
class Typed:
    table: Array
    levels: tuple[tuple[str, ...], ...]
    names = (None, None)

    def counts(self, data: Dataset) -> Counts:
        return Counts(
            tables=self.table[None], levels=self.levels, present=np.ones((1, sum(self.table.shape)), bool)
        )


@dataclass(frozen=True)
class Tallied:
    variables: tuple[tree.Node, ...]
    names: tuple[str, str]
    count: tree.Node | None

    def counts(self, data: Dataset) -> Counts:
        seen, weights = frequencies(data, self.variables, self.count)
        down, across = seen.factor(0), seen.factor(1)
        shape = seen.groups, len(down.levels), len(across.levels)
        check_size(*shape)
        cell = (seen.group * shape[1] + down.codes) * shape[2] + across.codes
        lines = np.bincount(cell, minlength=np.prod(shape)).reshape(shape)
        tables = lines if weights is None else np.bincount(cell, weights, lines.size).reshape(shape)
        return Counts(
            labels=seen.labels,
            tables=tables.astype(float),
            levels=(down.levels, across.levels),
            present=np.hstack([lines.any(axis=2), lines.any(axis=1)]),
            arrivals=cell,
        )


def frequencies(
    data: Dataset, factors: Sequence[tree.Node], count: tree.Node | None
) -> tuple[Observations, Floats | None]:
    """The rows of these factors, and how many observations each stands for; None if each is just one."""
    variables: list[Variable] = [(node, "factor") for node in factors]
    seen = data.observe([*variables, (count, "numeric")] if count else variables)
    if count is None:
        return seen, seen.weights
    counts = data.within(seen, len(factors), COUNT, "a count", count.span)
    return seen, counts if seen.weights is None else counts * seen.weights


def check_size(count: int, height: int, width: int) -> None:
    if (cells := count * height * width) > MOST_CELLS:
        cause = f"tables of {height:,} x {width:,} make {cells:,} cells in all; the limit is {MOST_CELLS:,}"
        raise SpecError(cause, hint="each variable of a table should have only a few categories")
