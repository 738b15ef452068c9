"""Takes the rows to be screened from the data, incomplete ones too, and lays them out as samples."""

from dataclasses import dataclass, replace

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Array, Bools
from bayesdsl.errors import SpecError
from bayesdsl.families.outliers.evaluators.samples import Variables
from bayesdsl.families.outliers.layout import Layout
from bayesdsl.families.outliers.model import Screening
from bayesdsl.families.outliers.observed import Observed
from bayesdsl.families.outliers.settings import Settings
from bayesdsl.families.outliers.target import Target
from bayesdsl.interpreter.family import Groups, Plan
from bayesdsl.interpreter.observations import Dataset
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.columns import apart

_SWEPT = ("p_none", "k", "kappa", "df")


@dataclass(frozen=True, kw_only=True)
class EveryRow(Groups):
    """Each row has a result of its own, so each is one of these groups."""

    observed: Observed
    identifier: str | None  # the label that names the rows


@dataclass(frozen=True)
class OutlierPlan(Plan[EveryRow]):
    target: Target
    identifier: str | None  # the header of the `id` column
    settings: Settings

    def observe(self, data: Dataset) -> EveryRow:
        seen = data.observe_with_gaps(self.target.read)
        observed, table = Observed.of(seen), data.table
        for name, column, (node, _) in zip(self.target.names, seen.columns, self.target.read, strict=True):
            if not (column.complete or column.present.any()):
                raise SpecError(f"`{name}` has no value in any row of {table.name}", node.span)
        if data.new:
            seen, table = data.new.observe_with_gaps(self.target.read), data.new.table
            observed = observed.before(Observed.of(seen))
        labels: dict[str, Array] = {_apart(name): levels[seen.group] for name, levels in seen.labels.items()}
        labels["row"] = table.row_numbers[seen.positions]
        names = table.verbatim(self.identifier) if self.identifier else table.row_labels
        identifier = None
        if names is not None:
            identifier = _apart(self.identifier) if self.identifier else apart("label", labels)
            labels[identifier] = names[seen.positions]
        return EveryRow(labels=labels, naming=len(seen.labels), observed=observed, identifier=identifier)

    def model(self, groups: EveryRow, rows: Rows) -> Screening:
        simulation = self.settings.simulation
        if simulation and (work := simulation.draws * len(rows)) > limits.ROW_DRAWS:
            cause = f"rows times draws make {work:,.0f}; the limit is {limits.ROW_DRAWS:,}"
            raise SpecError(cause, simulation.span, "leave `draws` out: the result is then exact")
        observed = groups.observed.only(rows.groups)
        variables = self.target.variables(observed.columns)
        notes = self.target.notes + self.target.warnings(variables)
        samples = _samples(variables, observed, rows, self.settings.adaptive)
        return Screening(
            self.target, self.settings, groups.identifier, observed.columns, samples, rows, notes
        )


def _samples(variables: Variables, observed: Observed, rows: Rows, adaptive: bool) -> Layout:
    group, sweeps = observed.group, len(rows) // len(rows.groups)
    fitted: Bools = variables.present >= (1 if adaptive else len(variables.columns))
    if observed.reference:
        fitted[observed.reference :] = False
    weights = fitted if observed.weights is None else fitted * observed.weights
    swept = {name: np.tile(rows[name][:sweeps], group.max() + 1) for name in _SWEPT if name in rows}
    if sweeps > 1:
        group, weights = (group[:, None] * sweeps + np.arange(sweeps)).ravel(), weights.repeat(sweeps)
        variables = replace(variables, columns=[column.repeat(sweeps) for column in variables.columns])
    labels = {_apart(name): levels.repeat(sweeps) for name, levels in observed.by.items()}
    grouping = tuple(labels)
    labels |= {name: swept[name] for name in rows.varying if name in swept}
    return Layout(variables, group, weights, observed.reference * sweeps, grouping, sweeps, swept, labels)


def _apart(header: str) -> str:
    return apart(header, ("row", *_SWEPT))
