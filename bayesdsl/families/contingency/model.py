"""Independence against association, in a table for each row of the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Columns, Floats, Ints
from bayesdsl.errors import RowsError, Span, SpecError
from bayesdsl.families.contingency import CLAIMS, CONCENTRATION, Sampling, dirichlet
from bayesdsl.families.contingency.counts import Counts, Tallied, Typed
from bayesdsl.families.contingency.evaluators import contingency
from bayesdsl.families.contingency.evaluators.fixed_margins import TooManyTablesError
from bayesdsl.families.contingency.evaluators.odds_ratio import odds_ratio
from bayesdsl.families.contingency.running import running
from bayesdsl.interpreter.family import Plan
from bayesdsl.interpreter.observations import Dataset
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.columns import words
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.model import Description, Exports, Model, Steps
from bayesdsl.results.records import Estimate, Note
from bayesdsl.results.robustness import PriorWidth

MOST_ESTIMATED = 10_000  # cells whose shares get intervals


@dataclass(frozen=True)
class ContingencyPlan(Plan[Counts]):
    claims: tuple[str, ...]
    source: Typed | Tallied
    sampling: Sampling
    sampling_span: Span
    every: int  # observations between the looks of a sequential analysis
    level: float

    def observe(self, data: Dataset) -> Counts:
        return self.source.counts(data)

    def model(self, groups: Counts, rows: Rows) -> "Contingency":
        height = len(groups.levels[0])
        sides = np.hsplit(groups.present, [height])
        lone = np.column_stack([side.sum(axis=1) < 2 for side in sides])[rows.group]

        def fault(row: int) -> SpecError:
            assert isinstance(self.source, Tallied)
            side = int(lone[row].argmax())
            level = groups.levels[side][sides[side][rows.group[row]].argmax()]
            cause = f"`{self.source.names[side]}` is always {level}; a table needs two levels or more"
            return SpecError(cause, self.source.variables[side].span)

        if lone.any():
            raise RowsError(np.flatnonzero(lone.any(axis=1)).tolist(), fault)
        return Contingency(self, rows, groups, groups.by_row(rows))


class Shares(NamedTuple):
    """Each cell's proportion within its row or, if the design fixed the column totals, within its column."""

    wholes: Sequence[str]
    parts: Sequence[str]
    estimate: Estimate  # the parts of each whole in turn


@dataclass(frozen=True)
class Contingency(Model):
    plan: ContingencyPlan
    rows: Rows
    counts: Counts
    cells: Floats  # shaped (rows, height, width)

    @cached_property
    def first(self) -> tuple[Floats, list[str], list[str]]:
        """The table of the first result, with its row and column levels.

        Levels that it lacks are left out.
        """
        down, across = self._sides(self.counts.present[self.rows.groups[0]])
        rows, columns = self.counts.levels
        return self.cells[0][down][:, across], [*compress(rows, down)], [*compress(columns, across)]

    @property
    def alternative(self) -> str:
        """The name of the hypothesis of association."""
        return self.rows.hypotheses[self.plan.claims.index("associated")]

    def description(self) -> Description:
        plan, names, (_, down, across) = self.plan, self.rows.hypotheses, self.first
        filled = np.hstack([self.cells.any(axis=2), self.cells.any(axis=1)])
        empty_line = (filled != self.counts.present[self.rows.group]).any() and plan.sampling != "both"
        sizes = (side.sum(axis=1) for side in self._sides(self.counts.present[self.rows.groups]))
        height, width = (None if np.ptp(size) else int(size[0]) for size in sizes)
        return Description(
            "contingency",
            statements={name: (claim,) for name, claim in zip(names, plan.claims, strict=True)},
            priors=(dirichlet.prior(self.rows, self.alternative),),
            facts={
                "sampling": plan.sampling,
                "height": height,
                "width": width,
                "first": plan.source.names[0],
                "second": plan.source.names[1],
                "top_row": down[0],
                "next_row": down[1],
                "left_column": across[0],
                **({"every": plan.every} if plan.every > 1 else {}),
            },
            notes=(Note("empty_line"),) if empty_line else (),
        )

    def evaluate(self) -> Evidence:
        return self._evidence_of(self.cells, np.arange(len(self.rows)))

    def prior_width(self) -> PriorWidth:
        return dirichlet.width(self.rows)

    def rescaled(self, factors: Floats) -> Evidence:
        first = np.zeros(len(factors), np.intp)
        return self._evidence_of(self.cells[first], first, factors)

    def running(self) -> Steps:
        assert self.counts.arrivals is not None
        return running(self.counts.arrivals, self.cells, self.rows.group, self._evidence_of, self.plan.every)

    def statistics(self, rows: Ints) -> Columns:
        cells = self.first[0][None][rows] if len(self.rows) == 1 else self.cells[rows]
        return {"n": cells.sum(axis=(1, 2)), **contingency.classical(cells)}

    @cached_property
    def odds_ratio(self) -> Estimate | None:
        table = self.first[0]
        return odds_ratio(table + self._concentration, self.plan.level) if table.shape == (2, 2) else None

    @cached_property
    def shares(self) -> Shares | None:
        table, down, across = self.first
        if not 4 < table.size <= MOST_ESTIMATED:
            return None
        table, wholes, parts = (table.T, across, down) if self.plan.sampling == "cols" else self.first
        return Shares(wholes, parts, dirichlet.shares(table + self._concentration, self.plan.level))

    def tables(self) -> Exports:
        tables: Exports = {} if self.counts.from_cases else {"observed": self._observed}
        if len(self.rows) == 1 and self.first[0].size == 4:
            tables["estimate"] = lambda: self.odds_ratio._asdict() if self.odds_ratio else {}
        elif len(self.rows) == 1 and self.first[0].size <= MOST_ESTIMATED:
            tables["shares"] = self._shares_table
        return tables

    @cached_property
    def _concentration(self) -> Floats:
        return self.rows[CONCENTRATION.name]

    def _sides(self, present: Bools) -> list[Bools]:
        return np.hsplit(present, [self.cells.shape[1]])

    def _evidence_of(self, tables: Floats, rows: Ints, factors: Floats | float = 1.0) -> Evidence:
        """The evidence in these tables. A `by` group's table has only the levels that occur in that group."""
        concentration = self._concentration[rows] * factors
        shapes, of_group = np.unique(self.counts.present, axis=0, return_inverse=True)
        shape = of_group.ravel()[self.rows.group[rows]]
        marginal, error = np.empty((len(tables), 2)), np.empty(len(tables))
        for place in np.flatnonzero(np.bincount(shape)):
            (down, across), own = self._sides(shapes[place]), np.flatnonzero(shape == place)
            # Sums over a few cells are quickest with one cell of all the tables together in memory.
            chosen = tables.transpose(1, 2, 0)[np.ix_(down, across)].take(own, axis=2).transpose(2, 0, 1)
            try:
                found = contingency.evidence(chosen, self.plan.sampling, concentration[own])
            except SpecError as fault:
                fault.row = int(rows[own[fault.row or 0]])
                if isinstance(fault, TooManyTablesError):
                    fault.span = self.plan.sampling_span
                    fault.hint = (
                        "if the design did not fix both margins, use `sampling = rows`, `cols` or `joint`"
                    )
                raise
            marginal[own], error[own] = found.log_marginal, found.error
        return Evidence(marginal[:, [CLAIMS.index(claim) for claim in self.plan.claims]], error, found.method)

    def _observed(self) -> Columns:
        """The observed counts for export: one table for each `by` group, whatever is swept."""
        groups, (down, across), (name, _) = self.rows.groups, self.counts.levels, self.plan.source.names
        group, line = np.nonzero(self.counts.present[groups, : len(down)])
        lines = self.counts.tables[groups[group], line].astype(np.int64)
        return {
            **{f"by:{header}": labels[groups[group]] for header, labels in self.counts.labels.items()},
            f"level:{name}" if name else "level": words(down)[line],
            **{f"count:{level}": column for level, column in zip(across, lines.T, strict=True)},
        }

    def _shares_table(self) -> Columns:
        assert self.shares is not None
        wholes, parts, estimate = self.shares
        labels = {"within": words(wholes).repeat(len(parts)), "category": np.tile(words(parts), len(wholes))}
        return labels | estimate._asdict()
