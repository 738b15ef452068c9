"""One analysis: its numbers, and what follows from them, written once for every family."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.errors import SpecError, suggestion
from bayesdsl.results.columns import Flat, labelled, repeated, with_gaps
from bayesdsl.results.evidence import Chances, Evidence
from bayesdsl.results.frames import as_pandas, as_polars
from bayesdsl.results.mappings import ByHypothesis, Tables
from bayesdsl.results.model import Exports, Findings, Model, Planning
from bayesdsl.results.monitoring import Monitoring
from bayesdsl.results.notation import Notation, spec_text
from bayesdsl.results.presentation import Presentation
from bayesdsl.results.records import Audit, DataRead, Fact, Note, PriorUsed
from bayesdsl.results.scales import TIE, Scale

M = TypeVar("M", bound=Model, covariant=True)
P = TypeVar("P", bound=Planning, covariant=True)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Analysis:
    """The result of one test. Whatever costs time to compute is left to its model until it is read."""

    model: Findings
    outcome: Evidence | Chances
    section: str  # the module that presents it
    kind: str
    family: str
    hypotheses: Sequence[str]  # names, the baseline first
    log_prior: Floats  # prior log probabilities, shaped (1 or rows, hypotheses)
    inputs: Columns  # what each row was given
    varying: tuple[str, ...]  # the inputs that tell rows apart, slowest first
    statements: Mapping[str, Notation]
    priors: tuple[PriorUsed, ...]
    facts: Mapping[str, Fact]
    notes: tuple[Note, ...]
    title: str | None
    remark: str | None  # the spec's own `note`
    scale: Scale
    level: float  # of its credible intervals
    data: tuple[DataRead, ...]
    spec: str  # the clauses that reproduce this analysis alone
    presentation: Presentation
    audits: tuple[Audit, ...] = ()

    def __len__(self) -> int:
        return len(self.outcome.error)

    def __repr__(self) -> str:
        return (
            f"<Analysis {self.title or self.family!r}: {len(self):,} x {len(self.hypotheses):,} hypotheses>"
        )

    @property
    def error(self) -> Floats:
        return self.outcome.error

    @cached_property
    def statistics(self) -> Columns:
        """Estimates, intervals and classical statistics, for every row."""
        return self.describe(np.arange(len(self)))

    @property
    def tables(self) -> Tables:
        """Further tables by name."""
        return Tables(self._exports(), self._made)

    @property
    def prior_text(self) -> str:
        """The priors as a spec would state them."""
        return "; ".join(
            spec_text(prior.notation) + (f" under {prior.hypothesis}" if prior.hypothesis else "")
            for prior in self.priors
        )

    def to_pandas(self, table: str | None = None) -> Any:
        """The rows, with the columns that they have in CSV, or else one of `tables`."""
        return as_pandas(self._named(table))

    def to_polars(self, table: str | None = None) -> Any:
        """The rows, with the columns that they have in CSV, or else one of `tables`."""
        return as_polars(self._named(table))

    def flat(self) -> Flat:
        """The inputs, results and statistics side by side."""
        return self._beside_inputs(self.statistics)

    def describe(self, rows: Ints) -> Columns:
        """The statistics of some rows only."""
        return self.model.statistics(rows)

    def names(self, positions: Ints) -> Array:
        """The hypotheses at these positions."""
        distinct, inverse = np.unique(positions, return_inverse=True)
        return np.array([self.hypotheses[position] for position in distinct], dtype=object)[inverse]

    def _exports(self) -> Exports:
        return self.model.tables()

    def _named(self, table: str | None) -> Columns:
        if table is not None and table not in self.tables:
            hint = suggestion(table, list(self.tables)) if self.tables else None
            raise SpecError(f"this analysis has no table `{table}`", hint=hint)
        return self.flat().plain() if table is None else self.tables[table]

    def _outcomes(self) -> Flat:
        """The results, in one line or several for each row."""
        raise NotImplementedError

    def _errors(self) -> Columns:
        return {"error": self.error}

    def _beside_inputs(self, statistics: Columns) -> Flat:
        found = self._outcomes()

        def each_line(columns: Columns) -> dict[str, Array]:
            lines = found.length // len(self)
            return {
                name: np.repeat(values, lines) if lines > 1 else values for name, values in columns.items()
            }

        results = found.columns | each_line(self._errors())
        results |= repeated(
            found.length, baseline=self.hypotheses[0], prior=self.prior_text, scale=self.scale.name
        )
        taken = {"analysis", "title", *results}  # a table of several analyses has those two as well
        inputs = {f"input_{name}" if name in taken else name: values for name, values in self.inputs.items()}
        table = each_line(inputs) | results
        for name, values in statistics.items():
            if not (name in inputs and _same(inputs[name], values)):
                table |= each_line({f"computed_{name}" if name in table or name in taken else name: values})
        return Flat(table, found.logs)

    @cached_property
    def _made(self) -> dict[str, Columns]:
        return {}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Forecast(Analysis, Generic[P]):
    """What a planned study is likely to show."""

    model: P
    outcome: Chances

    @cached_property
    def probability(self) -> ByHypothesis:
        """The chance of compelling evidence for each hypothesis, and of "undecided"."""
        return ByHypothesis([*self.hypotheses, "undecided"], self.outcome.probability)

    def _outcomes(self) -> Flat:
        return Flat({f"probability_{name}": values for name, values in self.probability.items()})


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Comparison(Analysis, Generic[M]):
    """Hypotheses compared on data."""

    model: M
    outcome: Evidence
    monitoring: Monitoring | None = None

    @cached_property
    def log_bf(self) -> ByHypothesis:
        """The natural log of each hypothesis's Bayes factor against the baseline."""
        return ByHypothesis(self.hypotheses, self.outcome.log_marginal - self.outcome.log_marginal[:, :1])

    @cached_property
    def log_posterior(self) -> ByHypothesis:
        if (total := self.outcome.log_total) is not None:
            return ByHypothesis(self.hypotheses, self.outcome.log_marginal + self.log_prior - total[:, None])
        joint = self.log_bf.matrix + self.log_prior
        joint -= joint.max(axis=1, keepdims=True)
        return ByHypothesis(self.hypotheses, joint - np.log(np.exp(joint).sum(axis=1, keepdims=True)))

    @cached_property
    def posterior(self) -> ByHypothesis:
        return ByHypothesis(self.hypotheses, np.exp(self.log_posterior.matrix))

    @cached_property
    def decision(self) -> Array:
        """The name of each row's most probable hypothesis, or None for a tie."""
        best, _, margin = _top_two(self.log_posterior.matrix)
        return np.where(margin > TIE, self.names(best), np.array(None))

    @cached_property
    def leaders(self) -> tuple[Ints, Ints, Floats]:
        """For each row: the hypothesis that the data favour most, the next, and ln BF between them."""
        return _top_two(self.log_bf.matrix)

    @cached_property
    def strength(self) -> Array:
        """The grade, on `scale`, of the evidence for each row's leader over the next."""
        return self.scale.grade(self.leaders[2])

    @property
    def directions(self) -> dict[str, Array]:
        """Which way each row's evidence points, and how strongly."""
        best, second, margin = self.leaders
        favours, over = (np.where(margin > TIE, self.names(each), np.array(None)) for each in (best, second))
        return {"favours": favours, "over": over, "strength": self.strength}

    def flat(self) -> Flat:
        """A sequential analysis has a line for each observation, in place of one for the last."""
        if self.monitoring is None:
            return super().flat()
        row, n, evidence = self.monitoring.steps
        inputs = labelled({"n": n}, {name: self.inputs[name] for name in self.varying}, row)
        log_prior = self.log_prior[row] if len(self.log_prior) > 1 else self.log_prior
        return replace(self, outcome=evidence, log_prior=log_prior, inputs=inputs)._beside_inputs({})

    def describe(self, rows: Ints) -> Columns:
        if self.monitoring is None:
            return self.model.statistics(rows)
        at, winner = self.monitoring.crossings
        return {**self.model.statistics(rows), "crossed_at": at[rows], "crossed_for": winner[rows]}

    def _exports(self) -> Exports:
        exports = self.model.tables()
        if self.model.tabulates_robustness:
            exports["robustness"] = self._robustness
        return exports | ({"sequential": self._steps} if self.monitoring else {})

    def _outcomes(self) -> Flat:
        if self.model.many_hypotheses:
            log_bf = self.log_bf.matrix
            columns: dict[str, Array] = {
                "model": np.tile(np.array(list(self.hypotheses), dtype=object), len(self)),
                "log_bf_vs_baseline": log_bf.ravel(),
                "bf_vs_baseline": log_bf.ravel(),
                "prior_probability": np.exp(np.broadcast_to(self.log_prior, log_bf.shape)).ravel(),
                "posterior": self.posterior.matrix.ravel(),
            }
            return Flat(columns, ("bf_vs_baseline",))
        baseline, *others = self.hypotheses
        logs = {f"bf_{name}_vs_{baseline}": self.log_bf[name] for name in others}
        columns = {prefix + name: values for name, values in logs.items() for prefix in ("log_", "")}
        columns |= {f"posterior_{name}": values for name, values in self.posterior.items()}
        return Flat(columns | {"decision": self.decision} | self.directions, tuple(logs))

    def _robustness(self) -> Columns:
        assert self.model.robustness is not None
        return self.model.robustness.table(self.hypotheses)

    def _steps(self) -> Columns:
        assert self.monitoring is not None
        steps, labels = self.monitoring.steps, {name: self.inputs[name] for name in self.varying}
        return labelled({**self.monitoring.table(), "log_bf_error": steps.evidence.error}, labels, steps.row)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Incomplete(Comparison[Any]):
    """A comparison in which some `by` groups have no result: their rows hold NaN or None, and a reason."""

    answered: Comparison[Any]  # of the other rows alone, which is what a report presents
    places: Ints  # of those among all the rows
    reasons: Array  # None where there is a result
    grouping: tuple[str, ...]  # the inputs that name a group

    @cached_property
    def strength(self) -> Array:
        return with_gaps(self.answered.strength, self.places, len(self))

    def describe(self, rows: Ints) -> Columns:
        found = self.answered.statistics.items()
        return {name: with_gaps(values, self.places, len(self))[rows] for name, values in found}

    def flat(self) -> Flat:
        """A group with no result has no steps."""
        return self.answered.flat() if self.answered.monitoring else super().flat()

    def _exports(self) -> Exports:
        return self.answered._exports()

    def _errors(self) -> Columns:
        return {"error": self.error, "reason": self.reasons}


def _same(first: Array, second: Array) -> bool:
    return np.array_equal(first, second, equal_nan=first.dtype.kind == second.dtype.kind == "f")


def _top_two(matrix: Floats) -> tuple[Ints, Ints, Floats]:
    rows = np.arange(len(matrix))
    best = matrix.argmax(axis=1)
    others = matrix.copy()
    others[rows, best] = -np.inf
    second = others.argmax(axis=1)
    return best, second, matrix[rows, best] - matrix[rows, second]


class Results(NamedTuple):
    """Everything that one spec produced."""

    analyses: tuple[Analysis, ...]
    title: str | None = None
    remark: str | None = None
    lang: str = "en"
