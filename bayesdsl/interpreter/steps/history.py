"""The tables that a test's steps passed through, from which its rows and subjects are accounted for."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import polars as pl

from bayesdsl.arrays import Bools
from bayesdsl.data.series import collected
from bayesdsl.errors import SpecError
from bayesdsl.interpreter.steps.lineage import ALL_ROWS
from bayesdsl.interpreter.steps.working import Working
from bayesdsl.interpreter.subjects import names_subjects
from bayesdsl.results.records import Account, Size, Step


@dataclass(frozen=True)
class Stages:
    tables: Sequence[Working]  # before the first step, and after each
    steps: Sequence[Step]
    named: Sequence[str]  # the columns that the steps name
    assigned: Collection[str]  # and those that they compute
    new_gaps: Mapping[str, int]

    def account(self, identifiers: Sequence[str], kept: Bools | None) -> Account:
        first, last = self.tables[0], self.tables[-1]
        # A column that is merely called `id` may number the rows, so it counts only if the spec uses it.
        candidates = [*identifiers, *filter(None, map(first.find, self.named))]
        unit = next(filter(names_subjects, candidates), identifiers[0] if identifiers else None)
        count = cache(lambda at: _units(self.tables[at], unit))
        end = len(self.steps)
        # No step brings a subject back, so if all are there at the end, none was lost on the way.
        constant = unit not in self.assigned and count(0) == count(end) is not None
        sizes = [Size(len(table), count(0 if constant else at)) for at, table in enumerate(self.tables)]
        used = (
            sizes[-1] if kept is None else Size(int(kept.sum()), _units(last.cut.rows(pl.Series(kept)), unit))
        )
        steps = tuple(replace(step, after=size) for step, size in zip(self.steps, sizes[1:], strict=True))
        return Account(sizes[0], steps, used, unit, unit is not None and names_subjects(unit))


def _units(table: Working, unit: str | None) -> int | None:
    with suppress(SpecError):  # the ids may have faults in rows that a step removes
        if unit in table.names:
            column, ids = table.cut.column(unit, "labels"), pl.first()
            if column.type.kind == "labels" and unit not in table.made and table.cut.lineage is ALL_ROWS:
                return len(column.type.levels)
            # A subject's rows mostly stand together, so the first of each run is enough.
            firsts = column.lineage.applied(column.whole.to_frame()).filter(ids.ne_missing(ids.shift()))
            return int(collected(firsts.drop_nulls().select(ids.n_unique()), len(column.whole)).item())
    return None
