"""Lays out the rows to be screened. Each `by` group is a sample of its own under each swept value."""

from dataclasses import dataclass, replace

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Array, Columns, Ints
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.errors import SpecError
from bayesdsl.families.outliers.evaluators.posterior import Variables
from bayesdsl.families.outliers.model import Samples, Screening
from bayesdsl.families.outliers.settings import Settings
from bayesdsl.families.outliers.subject import Subject
from bayesdsl.interpreter.family import Groups, Plan
from bayesdsl.interpreter.observations import Dataset, subset
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.columns import apart

_SWEPT = ("p_none", "k", "kappa", "df")


@dataclass(frozen=True, kw_only=True)
class Observed(Groups):
    """Every observation has a result of its own, so each is one of these groups."""

    columns: tuple[Numeric | Factor, ...]
    group: Ints  # each one's `by` group
    by: Columns  # one value for each `by` group


@dataclass(frozen=True)
class OutlierPlan(Plan[Observed]):
    subject: Subject
    identifier: str | None  # the header of the `id` column
    settings: Settings

    def observe(self, data: Dataset) -> Observed:
        seen = data.observe(self.subject.read)
        by = {_apart(name): levels for name, levels in seen.labels.items()}
        labels: dict[str, Array] = {name: levels[seen.group] for name, levels in by.items()}
        labels["row"] = data.table.row_numbers[seen.positions]
        if self.identifier:
            labels[_apart(self.identifier)] = data.table.verbatim(self.identifier)[seen.positions]
        return Observed(labels=labels, naming=len(by), columns=seen.columns, group=seen.group, by=by)

    def model(self, groups: Observed, rows: Rows) -> Screening:
        if (simulation := self.settings.simulation) and (
            work := simulation.draws * len(rows)
        ) > limits.ROW_DRAWS:
            cause = f"rows times draws make {work:,.0f}; the limit is {limits.ROW_DRAWS:,}"
            raise SpecError(cause, simulation.span, "leave `draws` out: the result is then exact")
        columns, group, by = groups.columns, groups.group, groups.by
        if len(rows.groups) < len(group):
            left, group = np.unique(group[rows.groups], return_inverse=True)
            columns = tuple(subset(column, rows.groups) for column in columns)
            by = {name: levels[left] for name, levels in by.items()}
        variables = self.subject.variables(columns)
        notes = self.subject.notes + self.subject.warnings(variables)
        identifier = self.identifier and _apart(self.identifier)
        samples = _samples(variables, group, by, rows)
        return Screening(self.subject, self.settings, identifier, columns, samples, rows, notes)


def _samples(variables: Variables, group: Ints, by: Columns, rows: Rows) -> Samples:
    groups, sweeps = int(group.max()) + 1, len(rows) // len(group)
    if sweeps > 1:
        group = (group[:, None] * sweeps + np.arange(sweeps)).ravel()
        variables = replace(variables, columns=[column.repeat(sweeps) for column in variables.columns])
    swept = {name: np.tile(rows[name][:sweeps], groups) for name in _SWEPT if name in rows}
    labels = {name: levels.repeat(sweeps) for name, levels in by.items()}
    labels |= {name: swept[name] for name in rows.varying if name in swept}
    return Samples(variables, group, np.bincount(group), tuple(by), sweeps, swept, labels)


def _apart(header: str) -> str:
    return apart(header, ("row", *_SWEPT))
