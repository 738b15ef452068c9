"""The verdict on each row, and what is said beside it: its distance, and the columns that make it unusual."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Bools, Columns, Floats, Ints
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.errors import RowsError, SpecError
from bayesdsl.families.outliers import summaries
from bayesdsl.families.outliers.evaluators import explanation, residuals, verdicts
from bayesdsl.families.outliers.evaluators.models import NormalInverseWishart
from bayesdsl.families.outliers.evaluators.posterior import Method, Posterior, posterior
from bayesdsl.families.outliers.evaluators.unmasking import alpha_for
from bayesdsl.families.outliers.layout import Layout
from bayesdsl.families.outliers.settings import Settings
from bayesdsl.families.outliers.target import Target
from bayesdsl.interpreter.rows import Rows
from bayesdsl.interpreter.variables import term_name
from bayesdsl.results.columns import labelled, words
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.model import Description, Exports, Model
from bayesdsl.results.records import Fact, Note, PriorUsed
from bayesdsl.results.scales import TIE

SUSPECT_BF = 10
_MANY, _LARGE_SHARE = 5, 0.02  # scattered outliers that point to heavy tails


class Reading(IntEnum):
    ordinary = 0
    suspect = 1
    outlier = 2
    unscreened = -1


class Residuals(NamedTuple):
    fitted: Floats
    residual: Floats
    z: Floats
    leverage: Floats


class Skew(NamedTuple):
    """The columns whose symmetry the data reject, and the strongest evidence against it."""

    columns: tuple[str, ...]
    log_bf: float


@dataclass(frozen=True)
class Screening(Model):
    target: Target
    settings: Settings
    identifier: str | None  # the input that names the rows
    columns: tuple[Numeric | Factor, ...]  # as they were read
    samples: Layout
    rows: Rows
    notes: tuple[Note, ...]

    @property
    def tolerance(self) -> float:  # type: ignore[override]
        """A simulation that the user asks for is as rough as its draws, and says so."""
        return np.inf if self.settings.simulation else Model.tolerance

    @property
    def regression(self) -> bool:
        return self.target.terms is not None

    @property
    def by_the_paper(self) -> bool:
        """Whether this is Ekiz's method as published, whose own rule is a Bayes factor above 10."""
        return not (self.settings.unmasking or self.regression)

    @cached_property
    def whole(self) -> Posterior:
        """The posterior of every row, including those of the reference sample behind `newdata`."""
        samples, settings, prior = self.samples, self.settings, self.settings.prior
        method = Method(
            alpha_for(samples.bound.log_p_none) if settings.unmasking else None,
            settings.adaptive,
            settings.transform,
            prior
            and NormalInverseWishart(prior.mean, samples.swept["kappa"], samples.swept["df"], prior.scale),
        )
        try:
            found = posterior(samples.variables, samples.by_row, samples.weights, method)
            if self.regression and settings.unmasking:
                residuals.allow_for_skew(found, samples.weights, method)
        except SpecError as fault:
            raise self._placed(fault) from None
        return found

    @cached_property
    def fitted(self) -> Posterior:
        """The posterior of only the rows that get a result."""
        return self.whole.after(self.samples.reference)

    def evaluate(self) -> Evidence:
        bound = self.samples.bound
        if self._simulated:
            return self._simulated[0]
        return verdicts.exact(self.fitted, bound.squared, bound.log_odds)

    @property
    def standard_error(self) -> Floats | None:
        return self._simulated[1] if self._simulated else None

    @cached_property
    def reading(self) -> Array:
        """Each row's `Reading`."""
        log_bf = self.evidence.log_marginal[:, 1]
        outlying = log_bf + self.fitted.by_row(self.samples.bound.log_odds) > TIE
        reading = np.where(outlying, np.int8(Reading.outlier), log_bf > np.log(SUSPECT_BF))
        reading[np.isnan(self.fitted.size)] = Reading.unscreened
        return reading

    @cached_property
    def gaps(self) -> Array:
        """How many of its variables each row lacks."""
        gaps = np.zeros(len(self.samples.by_row) // self.samples.sweeps, dtype=np.int16)
        for column in self.columns:
            if not column.complete:
                gaps += np.isnan(column.values) if isinstance(column, Numeric) else column.codes < 0
        return gaps.repeat(self.samples.sweeps)[self.samples.reference :]

    @cached_property
    def populations(self) -> Ints:
        """The number of populations in each sample."""
        return np.bincount(self.fitted.models.sample)

    @property
    def several_populations(self) -> bool:
        """Whether any sample has more than one."""
        return bool(self.populations.max() > 1)

    @cached_property
    def misfits(self) -> Bools:
        """Which samples have too many outliers for the model to be believed.

        Only the default method checks.
        """
        samples, outliers = self.samples, np.flatnonzero(self.reading == Reading.outlier)
        if samples.reference or not self.settings.unmasking or "k" in samples.swept:
            return np.zeros(len(samples), dtype=bool)
        return summaries.misfits(self.fitted, outliers, samples.weights, samples.sizes, samples.bound.squared)

    @cached_property
    def skew(self) -> Skew | None:
        models = self.fitted.models
        columns = tuple(compress(models.variables.names, np.any(models.skewed, axis=0)))
        return Skew(columns, float(models.log_skew[models.skewed].max())) if columns else None

    @property
    def error_skew(self) -> float | None:
        """The greatest log Bayes factor against symmetric errors, if some regression's data reject them."""
        return float(self.fitted.models.error_skew.max()) or None

    def description(self) -> Description:
        target, samples, bound, prior = self.target, self.samples, self.samples.bound, self.settings.prior
        facts: dict[str, Fact] = {"columns": target.names}
        if target.terms is not None:
            facts = {"response": target.names[0], "terms": tuple(map(term_name, target.terms))}
        facts |= {"rows": len(self.rows) // samples.sweeps, "groups": samples.groups}
        facts |= {"by": samples.grouping, "id": self.identifier}
        constants = {"n": samples.sizes, "k": bound.k, "p_ordinary": np.exp(bound.log_prior[:, 0])}
        constants["p_none"] = samples.swept.get("p_none", np.exp(bound.log_p_none))
        facts |= {name: each[0].item() for name, each in constants.items() if np.ptp(each) == 0}
        facts |= {"unmasking": self.settings.unmasking, "settings": samples.sweeps}
        facts |= {"populations": int(self.populations.max()), "fits": not self.misfits.any()}
        facts["transformed"] = self.skew.columns if self.skew and self.settings.transform else ()
        if simulation := self.settings.simulation:
            facts |= {"draws": simulation.draws, "seed": simulation.seed}
        if len(shrinkage := self.fitted.models.shrinkage) == 1 and shrinkage[0]:
            facts["shrinkage"] = shrinkage.item()
        used = PriorUsed(("shrinkage" if shrinkage.any() else "reference",))
        return Description(
            "regression_outliers" if self.regression else "outliers",
            "outliers",
            priors=(PriorUsed(prior.notation, default=False) if prior else used,),
            facts=facts,
            notes=self.notes + self._remarks(),
            hypotheses=("ordinary", "outlier"),
            log_prior=bound.log_prior if len(samples) == 1 else bound.log_prior[self.fitted.sample],
        )

    def statistics(self, rows: Ints) -> Columns:
        fitted, readings = self.fitted, words([each.name for each in Reading])
        found = {"reading": readings[self.reading[rows]], "set_aside": ~fitted.kept[rows]}
        if self.regression:
            found |= self.residuals(rows)._asdict()
        else:
            found |= {"mahalanobis": fitted.size[rows], "unusual": self._unusual_names(rows)}
        if self.several_populations:
            found["population"] = self.population_numbers[fitted.population[rows]]
        if self.gaps.any():
            found["gaps"] = self.gaps[rows]
        if self.standard_error is not None:
            found["standard_error"] = self.standard_error[rows]
        return found

    def tables(self) -> Exports:
        exports: Exports = (
            {"samples": self.summary} if self.samples.labels else {"descriptives": self.descriptives}
        )
        if self._varies_prior:
            exports["robustness"] = lambda: self.other_priors._asdict() if self.other_priors else {}
        if self.several_populations:
            exports["populations"] = self.population_table
        if self.fitted.models.powers.used.any():
            exports["transformations"] = self.transformations
        return exports if self.regression else exports | {"unusual": self._unusual_table}

    def residuals(self, rows: Ints) -> Residuals:
        fitted = self.fitted
        expected = residuals.fitted_values(fitted, rows)
        residual, size = fitted.models.variables.columns[-1][rows] - expected, fitted.size[rows]
        leverage = np.where(np.isnan(size), np.nan, fitted.errors.leverage[rows])
        return Residuals(expected, residual, np.copysign(size, residual), leverage)

    def data(self, rows: Ints) -> Columns:
        """The values that were screened."""
        return self._data((rows + self.samples.reference) // self.samples.sweeps)

    def summary(self) -> Columns:
        """One line for each group and swept value."""
        samples, sample = self.samples, self.fitted.sample
        counted = {
            "n_set_aside": ~self.fitted.kept,
            "n_outliers": self.reading == Reading.outlier,
            "n_suspects": self.reading == Reading.suspect,
        }
        found = {"n": samples.sizes} | ({} if "k" in samples.labels else {"k": samples.bound.k})
        found |= {name: np.bincount(sample[which], minlength=len(samples)) for name, which in counted.items()}
        found |= {"populations": self.populations} if self.several_populations else {}
        return labelled(found | ({"fits": ~self.misfits} if self.misfits.any() else {}), samples.labels)

    def descriptives(self) -> Columns:
        return summaries.descriptives(self._data(slice(None)), self.samples.weights, self.whole.kept)

    @cached_property
    def population_numbers(self) -> Ints:
        """Each population's number within its sample, from 1 for the largest."""
        sample = self.fitted.models.sample
        return np.arange(len(sample)) - np.searchsorted(sample, sample) + 1

    def population_table(self) -> Columns:
        """The size and the medians of each population, in the samples that have several."""
        whole, sample = self.whole, self.whole.models.sample
        listed = np.flatnonzero(self.populations[sample] > 1)
        sizes = np.bincount(whole.population, self.samples.weights).astype(np.int64)
        found = {"population": self.population_numbers[listed], "n": sizes[listed]}
        medians = zip(self.target.names, summaries.medians(whole)[listed].T, strict=True)
        return labelled(
            found | {f"median:{name}": values for name, values in medians},
            self.samples.labels,
            sample[listed],
        )

    def transformations(self) -> Columns:
        """Each transformed column became a `power` (0 for the logarithm) of its distance from an `origin`."""
        models = self.fitted.models
        population, column = np.nonzero(models.powers.used)
        powers = models.powers[population, column]
        found: dict[str, Array] = (
            {"population": self.population_numbers[population]} if self.several_populations else {}
        )
        found |= {
            "variable": words(models.variables.names)[column],
            "power": powers.power,
            "origin": powers.origin,
            "log_bf": models.log_skew[population, column],
        }
        return labelled(found, self.samples.labels, models.sample[population])

    @cached_property
    def other_priors(self) -> summaries.OtherPriors | None:
        if not self._varies_prior:
            return None
        return summaries.other_priors(self.fitted, self.samples.tested, self.samples.swept["p_none"][0])

    @cached_property
    def unusual(self) -> explanation.Unusual:
        """The unusual cells of the flagged rows."""
        return explanation.unusual(self.fitted, np.flatnonzero(self.reading > Reading.ordinary))

    @property
    def _varies_prior(self) -> bool:
        return self.samples.sweeps == 1 and "p_none" in self.samples.swept and not self.settings.simulation

    @cached_property
    def _simulated(self) -> tuple[Evidence, Floats] | None:
        if (simulation := self.settings.simulation) is None:
            return None
        bound = self.samples.bound
        return verdicts.simulated(
            self.fitted, bound.squared, bound.log_odds, simulation.draws, simulation.seed
        )

    def _data(self, at: Ints | slice) -> Columns:
        return {
            name: column.values[at]
            if isinstance(column, Numeric)
            else words([*column.levels, None])[column.codes[at]]
            for name, column in zip(self.target.names, self.columns, strict=True)
        }

    def _placed(self, fault: SpecError) -> SpecError:
        """An evaluator's error with its place in the spec.

        Under `by`, it affects only the failing groups' rows.
        """
        samples, span = self.samples, self.target.span
        if not (isinstance(fault, RowsError) and samples.grouping):
            return SpecError(fault.cause, span, fault.hint)
        failing = {sample // samples.sweeps: sample for sample in fault.rows}
        if len(failing) == samples.groups:
            group = ", ".join(f"{name} = {samples.labels[name][fault.rows[0]]}" for name in samples.grouping)
            return SpecError(f"{group}: {fault.cause}", span, fault.hint)
        groups, explained = samples.by_row[samples.reference :] // samples.sweeps, cache(fault.fault)
        rows = np.flatnonzero(np.isin(groups, list(failing))).tolist()
        return RowsError(rows, lambda row: explained(failing[groups[row]]))

    def _remarks(self) -> tuple[Note, ...]:
        notes, fitted = [], self.fitted
        if self.skew and not self.settings.transform:
            key = "asymmetric_prior" if self.settings.prior else "asymmetric"
            notes.append(Note(key, {"skewed": self.skew.columns, "log_bf": self.skew.log_bf}, warning=True))
        elif self.error_skew and not self.settings.transform:
            notes.append(Note("asymmetric_errors", {"log_bf": self.error_skew}, warning=True))
        recorded = {"ratings": fitted.recording.added_sd > 0, "heaped": ~np.isnan(fitted.recording.heap)}
        for key, marked in recorded.items():
            if names := tuple(compress(fitted.models.variables.names, np.any(marked, axis=0))):
                notes.append(Note(key, {"columns": names, "count": len(names)}))
        scattered = np.count_nonzero((self.reading == Reading.outlier) & ~fitted.clustered)
        if scattered >= max(_MANY, _LARGE_SHARE * len(self.reading)) and not (
            self.misfits.any() or self.samples.reference
        ):
            notes.append(Note("many", {"share": np.mean(self.reading == Reading.outlier).item()}))
        return tuple(notes)

    def _unusual_table(self) -> Columns:
        cells = self.unusual
        columns = words(self.target.names)[cells.column]
        found = {"column": columns, "value": cells.value, "expected": cells.expected, "z": cells.z}
        return labelled(found, self.rows.names, cells.row)

    def _unusual_names(self, rows: Ints) -> Array:
        """Such as "height, weight" for a flagged row, and empty for any other."""
        names, cells = np.full(len(self.reading), "", dtype=object), self.unusual
        for row, column in zip(cells.row.tolist(), cells.column.tolist(), strict=True):
            names[row] += (", " if names[row] else "") + self.target.names[column]
        names[list(set(cells.row[cells.more]))] += ", …"
        return names[rows]
