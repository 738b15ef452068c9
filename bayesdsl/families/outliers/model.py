"""The verdict on each row, and what is said beside it: its distance, and the columns that make it unusual."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.errors import RowsError, SpecError
from bayesdsl.evaluators.descriptives import overall
from bayesdsl.families.outliers.evaluators import explanation, verdicts
from bayesdsl.families.outliers.evaluators.posterior import (
    NormalInverseWishart,
    Posterior,
    Variables,
    posterior,
)
from bayesdsl.families.outliers.evaluators.tail import log_odds, prior_log_odds, threshold
from bayesdsl.families.outliers.evaluators.unmasking import level_for
from bayesdsl.families.outliers.settings import Settings
from bayesdsl.families.outliers.subject import Subject
from bayesdsl.interpreter.rows import Rows
from bayesdsl.interpreter.variables import term_name
from bayesdsl.results.columns import labelled, words
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.model import Description, Exports, Model
from bayesdsl.results.records import Fact, Note, PriorUsed
from bayesdsl.results.scales import TIE

SUSPECT_BF = 10
_OTHER_PRIORS = 0.8, 0.99
_MANY, _LARGE_SHARE = 5, 0.02  # outliers that put the normal model itself in doubt


class Reading(IntEnum):
    ordinary = 0
    suspect = 1
    outlier = 2


@dataclass(frozen=True)
class Samples:
    """Each `by` group under each combination of swept values, so that the evaluator sees no sweep."""

    variables: Variables  # with one value for each row of the result
    by_row: Ints
    sizes: Ints
    grouping: tuple[str, ...]
    sweeps: int  # combinations of swept values
    swept: Columns  # one value for each sample
    labels: Columns  # what tells the samples apart


class Bound(NamedTuple):
    """How far out an outlier lies in each sample, and the prior that follows from it."""

    squared: Floats  # the bound on the squared standardised error
    k: Floats  # as it is written: for a regression, in standard deviations
    log_odds: Floats  # of a row's being an outlier
    log_prior: Floats  # of the two hypotheses
    log_p_none: Floats


class Residuals(NamedTuple):
    fitted: Floats
    residual: Floats
    z: Floats
    leverage: Floats


class OtherPriors(NamedTuple):
    p_none: Floats
    n_outliers: Ints


@dataclass(frozen=True)
class Screening(Model):
    subject: Subject
    settings: Settings
    identifier: str | None  # the input that names the rows
    columns: tuple[Numeric | Factor, ...]  # as they were read
    samples: Samples
    rows: Rows
    notes: tuple[Note, ...]

    @property
    def tolerance(self) -> float:  # type: ignore[override]
        """A simulation that the user asks for is as rough as its draws, and says so."""
        return np.inf if self.settings.simulation else Model.tolerance

    @property
    def regression(self) -> bool:
        return self.subject.terms is not None

    @cached_property
    def bound(self) -> Bound:
        swept, sizes, dimensions = self.samples.swept, self.samples.sizes, self.samples.variables.dimensions
        power = 2 if self.regression else 1
        squared = swept["k"] ** power if "k" in swept else threshold(dimensions, sizes, swept["p_none"])
        odds = prior_log_odds(dimensions, squared)
        log_prior = -np.logaddexp(0, np.column_stack([odds, -odds]))
        return Bound(squared, squared ** (1 / power), odds, log_prior, log_prior[:, 0] * sizes)

    @cached_property
    def fitted(self) -> Posterior:
        samples, prior = self.samples, self.settings.prior
        level = level_for(self.bound.log_p_none) if self.settings.unmasking else None
        conjugate = prior and NormalInverseWishart(
            prior.mean, samples.swept["kappa"], samples.swept["df"], prior.scale
        )
        try:
            return posterior(samples.variables, samples.by_row, samples.sizes, level, conjugate)
        except SpecError as fault:
            raise self._placed(fault) from None

    def evaluate(self) -> Evidence:
        return (
            self._simulated[0]
            if self._simulated
            else verdicts.exact(self.fitted, self.bound.squared, self.bound.log_odds)
        )

    @property
    def standard_error(self) -> Floats | None:
        return self._simulated[1] if self._simulated else None

    @cached_property
    def reading(self) -> Array:
        """Each row's `Reading`."""
        log_bf = self.evidence.log_marginal[:, 1]
        outlying = log_bf + self.fitted.by_row(self.bound.log_odds) > TIE
        return np.where(outlying, np.int8(Reading.outlier), log_bf > np.log(SUSPECT_BF))

    def description(self) -> Description:
        subject, samples, bound, prior = self.subject, self.samples, self.bound, self.settings.prior
        facts: dict[str, Fact] = {"columns": subject.names}
        if subject.terms is not None:
            facts = {"response": subject.names[0], "terms": tuple(map(term_name, subject.terms))}
        facts |= {"rows": len(self.rows) // samples.sweeps, "groups": len(samples.sizes) // samples.sweeps}
        facts |= {"by": samples.grouping, "id": self.identifier}
        constants = {"n": samples.sizes, "k": bound.k, "p_ordinary": np.exp(bound.log_prior[:, 0])}
        constants["p_none"] = samples.swept.get("p_none", np.exp(bound.log_p_none))
        facts |= {name: each[0].item() for name, each in constants.items() if np.ptp(each) == 0}
        facts |= {"unmasking": self.settings.unmasking, "settings": samples.sweeps}
        if simulation := self.settings.simulation:
            facts |= {"draws": simulation.draws, "seed": simulation.seed}
        return Description(
            "regression_outliers" if self.regression else "outliers",
            "outliers",
            priors=(PriorUsed(prior.notation, default=False) if prior else PriorUsed(("reference",)),),
            facts=facts,
            notes=self.notes + self._doubts(),
            hypotheses=("ordinary", "outlier"),
            log_prior=bound.log_prior if len(samples.sizes) == 1 else bound.log_prior[samples.by_row],
        )

    def statistics(self, rows: Ints) -> Columns:
        found = {
            "reading": words([each.name for each in Reading])[self.reading[rows]],
            "set_aside": ~self.fitted.kept[rows],
        }
        if self.regression:
            found |= self.residuals(rows)._asdict()
        else:
            found |= {"mahalanobis": self.distance(rows), "unusual": self._unusual_names(rows)}
        if self.standard_error is not None:
            found["standard_error"] = self.standard_error[rows]
        return found

    def tables(self) -> Exports:
        exports: Exports = (
            {"samples": self.summary} if self.samples.labels else {"descriptives": self.descriptives}
        )
        if self._varies_prior:
            exports["robustness"] = lambda: self.other_priors._asdict() if self.other_priors else {}
        return exports if self.regression else exports | {"unusual": self._unusual_table}

    def distance(self, rows: Ints) -> Floats:
        """The Mahalanobis distance, or the size of the residual in standard deviations."""
        return np.sqrt(self.fitted.distance[rows] * self.fitted.by_row(self.fitted.df)[rows])

    def residuals(self, rows: Ints) -> Residuals:
        columns = self.samples.variables.columns
        residual = explanation.residuals(self.fitted, columns, rows)
        z = np.copysign(self.distance(rows), residual)
        return Residuals(columns[-1][rows] - residual, residual, z, self.fitted.leverage[rows])

    def data(self, rows: Ints) -> Columns:
        """The values that were screened."""
        at = rows // self.samples.sweeps
        return {
            name: column.values[at] if isinstance(column, Numeric) else words(column.levels)[column.codes[at]]
            for name, column in zip(self.subject.names, self.columns, strict=True)
        }

    def summary(self) -> Columns:
        """One line for each group and swept value."""
        counted = {
            "n_set_aside": ~self.fitted.kept,
            "n_outliers": self.reading == Reading.outlier,
            "n_suspects": self.reading == Reading.suspect,
        }
        sizes, labels = self.samples.sizes, self.samples.labels
        counts = {
            name: np.bincount(self.samples.by_row[which], minlength=len(sizes))
            for name, which in counted.items()
        }
        return labelled({"n": sizes, **({} if "k" in labels else {"k": self.bound.k}), **counts}, labels)

    def descriptives(self) -> Columns:
        """Of the numeric variables, over all rows and, if they differ, over those that are kept."""
        kept = self.fitted.kept
        data = {
            name: values
            for name, values in self.data(np.arange(len(kept))).items()
            if values.dtype.kind == "f"
        }
        found = {"variable": words(list(data))}
        for suffix, rows in ({"": np.ones_like(kept)} | ({} if kept.all() else {"_kept": kept})).items():
            moments = np.array([overall(values[rows]) for values in data.values()])
            found |= {f"mean{suffix}": moments[:, 0], f"sd{suffix}": moments[:, 1]}
        return found

    @cached_property
    def other_priors(self) -> OtherPriors | None:
        """How many rows the same posterior makes outliers under a laxer and a stricter prior."""
        if not self._varies_prior:
            return None
        sizes, errors = self.samples.sizes, self.fitted.errors
        chances = np.array(sorted({*_OTHER_PRIORS, self.samples.swept["p_none"][0]}))
        mean = errors.df * errors.distance + errors.dimensions * errors.leverage
        counts = []
        for chance in chances:
            k = self.fitted.by_row(threshold(errors.dimensions, sizes, np.full(len(sizes), chance)))
            possible = np.flatnonzero(mean > k / 2)  # by Markov's inequality
            counts.append(np.count_nonzero(log_odds(errors[possible], k[possible]) > TIE))
        return OtherPriors(chances, np.array(counts))

    @cached_property
    def unusual(self) -> explanation.Unusual:
        """The unusual cells of the flagged rows."""
        return explanation.unusual(self.fitted, self.samples.variables.columns, np.flatnonzero(self.reading))

    @property
    def _varies_prior(self) -> bool:
        return self.samples.sweeps == 1 and "p_none" in self.samples.swept and not self.settings.simulation

    @cached_property
    def _simulated(self) -> tuple[Evidence, Floats] | None:
        if (simulation := self.settings.simulation) is None:
            return None
        return verdicts.simulated(
            self.fitted, self.bound.squared, self.bound.log_odds, simulation.draws, simulation.seed
        )

    def _placed(self, fault: SpecError) -> SpecError:
        """The evaluator's `row` is a sample. With `by`, all the rows of its group go without a result."""
        samples, span = self.samples, self.subject.span
        if fault.row is None or not samples.grouping:
            return SpecError(fault.cause, span, fault.hint)
        if len(samples.sizes) == samples.sweeps:
            group = ", ".join(f"{name} = {samples.labels[name][0]}" for name in samples.grouping)
            return SpecError(f"{group}: {fault.cause}", span, fault.hint)
        rows = np.flatnonzero(samples.by_row // samples.sweeps == fault.row // samples.sweeps)
        return RowsError(rows.tolist(), lambda _: SpecError(fault.cause, span, fault.hint))

    def _doubts(self) -> tuple[Note, ...]:
        notes = []
        outliers = np.count_nonzero(self.reading == Reading.outlier)
        coarse = tuple(compress(self.samples.variables.names, self.fitted.coarse))
        if outliers and coarse:
            notes.append(Note("coarse", {"columns": coarse, "count": len(coarse)}))
        if outliers >= max(_MANY, _LARGE_SHARE * len(self.reading)):
            notes.append(Note("many", {"share": outliers / len(self.reading)}))
        return tuple(notes)

    def _unusual_table(self) -> Columns:
        cells = self.unusual
        columns = words(self.subject.names)[cells.column]
        found = {"column": columns, "value": cells.value, "expected": cells.expected, "z": cells.z}
        return labelled(found, self.rows.names, cells.row)

    def _unusual_names(self, rows: Ints) -> Array:
        """Such as "height, weight" for a flagged row, and empty for any other."""
        names, cells = np.full(len(self.reading), "", dtype=object), self.unusual
        for row, column in zip(cells.row.tolist(), cells.column.tolist(), strict=True):
            names[row] += (", " if names[row] else "") + self.subject.names[column]
        names[list(set(cells.row[cells.more]))] += ", …"
        return names[rows]
