"""What is said about each row beyond its Bayes factor: its reading, its distance and its unusual columns."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.data.columns import Numeric
from bayesdsl.evaluators.descriptives import overall
from bayesdsl.families.outliers.evaluators import explanation
from bayesdsl.families.outliers.evaluators.posterior import Posterior, Variables
from bayesdsl.families.outliers.evaluators.tail import log_odds, threshold
from bayesdsl.families.outliers.variables import Screened
from bayesdsl.interpreter.tables import labelled, words
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.records import Note
from bayesdsl.results.scales import TIE

READINGS = words(["ordinary", "suspect", "outlier"])
SUSPECT, OUTLIER = 1, 2  # their places among the readings
SUSPECT_BF = 10
_OTHER_PRIORS = 0.8, 0.99
_MANY, _LARGE_SHARE = 5, 0.02  # outliers that put the normal model itself in doubt


@dataclass(frozen=True)
class Findings:
    screened: Screened
    variables: Variables  # with one value for each row of the result
    fitted: Posterior
    evidence: Evidence
    prior_odds: Floats  # for each sample
    standard_error: Floats | None

    @cached_property
    def reading(self) -> Array:
        log_bf = self.evidence.log_marginal[:, 1]
        outlying = log_bf + self.fitted.by_row(self.prior_odds) > TIE
        return np.where(outlying, np.int8(OUTLIER), log_bf > np.log(SUSPECT_BF))

    def describe(self, rows: Ints) -> Columns:
        found = {"reading": READINGS[self.reading[rows]], "set_aside": ~self.fitted.kept[rows]}
        found |= self._measures(rows)
        if self.screened.terms is None:
            found["unusual"] = self._unusual_names(rows)
        if self.standard_error is not None:
            found["standard_error"] = self.standard_error[rows]
        return found

    def overview(self) -> Columns:
        """For every row, what is cheap to know."""
        found = {"reading": READINGS[self.reading], "set_aside": ~self.fitted.kept}
        return found | self._measures(np.arange(len(self.reading)))

    def data(self) -> Columns:
        """The values that were screened, for every row of the result."""
        seen = self.screened.seen
        return {
            name: (
                column.values if isinstance(column, Numeric) else words(column.levels)[column.codes]
            ).repeat(len(self.reading) // len(seen))
            for name, column in zip(self.screened.names, seen.columns, strict=True)
        }

    def summary(self, labels: Columns, constants: Columns) -> Columns:
        """One line for each group and swept value."""
        counted = {
            "n_set_aside": ~self.fitted.kept,
            "n_outliers": self.reading == OUTLIER,
            "n_suspects": self.reading == SUSPECT,
        }
        counts = {
            name: np.bincount(self.fitted.sample[which], minlength=len(self.fitted.df))
            for name, which in counted.items()
        }
        return labelled(
            {"n": constants["n"], **({} if "k" in labels else {"k": constants["k"]}), **counts}, labels
        )

    def unusual_cells(self, labels: Columns | None = None) -> Columns:
        """The unusual cells of the flagged rows, led by `labels` or else by the index of the result's row."""
        cells = self._cells
        columns = words(self.screened.names)[cells.column]
        found = {"column": columns, "value": cells.value, "expected": cells.expected, "z": cells.z}
        if labels is None:
            return {"index": cells.row, "more": cells.more, **found}
        return labelled(found, labels, cells.row)

    def descriptives(self) -> Columns:
        """Of the numeric variables, over all rows and, if they differ, over those that are kept."""
        data = {name: values for name, values in self.data().items() if values.dtype.kind == "f"}
        found = {"variable": words(list(data))}
        subsets = {"": np.ones_like(self.fitted.kept)} | (
            {} if self.fitted.kept.all() else {"_kept": self.fitted.kept}
        )
        for suffix, rows in subsets.items():
            moments = np.array([overall(values[rows]) for values in data.values()])
            found |= {f"mean{suffix}": moments[:, 0], f"sd{suffix}": moments[:, 1]}
        return found

    def robustness(self, sizes: Ints, p_none: float) -> Columns:
        """How many rows the same posterior makes outliers under a laxer and a stricter prior."""
        chances = np.array(sorted({*_OTHER_PRIORS, p_none}))
        errors = self.fitted.errors
        mean = errors.df * errors.distance + errors.dimensions * errors.leverage
        counts = []
        for chance in chances:
            k = self.fitted.by_row(threshold(errors.dimensions, sizes, np.full(len(sizes), chance)))
            possible = np.flatnonzero(mean > k / 2)  # by Markov's inequality
            counts.append(np.count_nonzero(log_odds(errors[possible], k[possible]) > TIE))
        return {"p_none": chances, "n_outliers": np.array(counts)}

    def notes(self) -> tuple[Note, ...]:
        notes = list(self.screened.notes)
        outliers = np.count_nonzero(self.reading == OUTLIER)
        coarse = tuple(compress(self.variables.names, self.fitted.coarse))
        if outliers and coarse:
            notes.append(Note("coarse", {"columns": coarse, "count": len(coarse)}))
        if outliers >= max(_MANY, _LARGE_SHARE * len(self.reading)):
            notes.append(Note("many", {"share": outliers / len(self.reading)}))
        return tuple(notes)

    @cached_property
    def _cells(self) -> explanation.Unusual:
        return explanation.unusual(self.fitted, self.variables.columns, np.flatnonzero(self.reading))

    def _measures(self, rows: Ints) -> dict[str, Array]:
        size = np.sqrt(self.fitted.distance[rows] * self.fitted.by_row(self.fitted.df)[rows])
        if self.screened.terms is None:
            return {"mahalanobis": size}
        residual = explanation.residuals(self.fitted, self.variables.columns, rows)
        return {
            "fitted": self.variables.columns[-1][rows] - residual,
            "residual": residual,
            "z": np.copysign(size, residual),
            "leverage": self.fitted.leverage[rows],
        }

    def _unusual_names(self, rows: Ints) -> Array:
        """Such as "height, weight" for a flagged row, and empty for any other."""
        names = np.full(len(self.reading), "", dtype=object)
        for row, column in zip(self._cells.row.tolist(), self._cells.column.tolist(), strict=True):
            names[row] += (", " if names[row] else "") + self.screened.names[column]
        names[list(set(self._cells.row[self._cells.more]))] += ", …"
        return names[rows]
