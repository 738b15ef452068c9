"""The tables that a test's steps passed through, from which its rows and subjects are accounted for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from bayesdsl.arrays import Bools
from bayesdsl.errors import SpecError
from bayesdsl.interpreter.steps.working import Working
from bayesdsl.interpreter.subjects import names_subjects
from bayesdsl.results.records import Account, Size, Step


@dataclass(frozen=True)
class Stages:
    tables: Sequence[Working]  # before the first step, and after each
    steps: Sequence[Step]
    named: Sequence[str]  # the columns that the steps name

    def account(self, identifiers: Sequence[str], kept: Bools | None) -> Account:
        first, last = self.tables[0], self.tables[-1]
        # A column that is merely called `id` may number the rows, so it counts only if the spec uses it.
        candidates = [*identifiers, *filter(None, map(first.find, self.named))]
        unit = next(filter(names_subjects, candidates), identifiers[0] if identifiers else None)
        sizes = [_size(table, unit) for table in self.tables]
        used = sizes[-1] if kept is None else _size(last.where(pl.Series(kept)), unit)
        steps = tuple(replace(step, after=size) for step, size in zip(self.steps, sizes[1:], strict=True))
        return Account(sizes[0], steps, used, unit, unit is not None and names_subjects(unit))


def _size(table: Working, unit: str | None) -> Size:
    with suppress(SpecError):  # the ids may have faults in rows that a step removes
        if unit in table.names:
            ids = table.column(unit).series
            return Size(len(table), ids.n_unique() - ids.has_nulls())
    return Size(len(table))
