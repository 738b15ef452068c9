"""Responses that are not normal: outcomes, counts, ratings and survival times."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats, Ints
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.data.faults import refuse
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.engine import Combinations, Engine, Estimates, Posterior
from bayesdsl.evaluators.generalised import families, scatter
from bayesdsl.evaluators.generalised.cox import Cox, median_survival
from bayesdsl.evaluators.generalised.engine import GeneralisedEngine
from bayesdsl.evaluators.generalised.integration import LOOSEST
from bayesdsl.evaluators.generalised.links import LINKS
from bayesdsl.evaluators.generalised.posterior import GeneralisedPosterior
from bayesdsl.evaluators.linear.design import Design
from bayesdsl.families.formula.response import Response, Sample, Variables
from bayesdsl.interpreter.domains import COUNT, Domain, outside
from bayesdsl.interpreter.observations import Dataset, Observations, Variable
from bayesdsl.interpreter.progress import progress
from bayesdsl.interpreter.variables import spelling
from bayesdsl.results.records import Fact
from bayesdsl.syntax import tree

_Read: TypeAlias = tuple[Floats, Floats, Mapping[str, float]]

_TIME = Domain("a time, 0 or more", 0, open_low=False)
_OFFSET = Domain("on the log scale, from -100 to 100", -100, 100, open_low=False, open_high=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcomes(Sample):
    """`response` holds successes, counts, times, or the ranks of the `categories`."""

    extra: Floats  # the trials, or whether the time is that of an event; else 1
    offset: Floats
    categories: Mapping[str, float]  # those of an ordinal response that occur, each with its score
    outcomes: float  # trials or events, where a row has several

    @property
    def trials(self) -> float:
        return max(self.size, self.outcomes)

    @property
    def counts(self) -> Floats:
        """How many observations each row stands for."""
        return np.ones(len(self.response)) if self.weights is None else self.weights

    @property
    def scores(self) -> Floats:
        return np.array(list(self.categories.values()))

    @property
    def observed(self) -> families.Observations:
        return families.Observations(self.response, self.extra, self.offset, self.counts)


@dataclass(frozen=True)
class Event:
    """A variable with two values, of which one is counted."""

    node: tree.Node
    counted: str | float  # a level, or a number

    @property
    def variable(self) -> Variable:
        return self.node, "factor" if isinstance(self.counted, str) else "numeric"

    @property
    def label(self) -> str:
        return self.counted if isinstance(self.counted, str) else f"{self.counted:g}"

    def happened(self, column: Numeric | Factor) -> Floats:
        if isinstance(column, Numeric):
            return np.asarray(column.values == self.counted, float)
        return np.array([level == self.counted for level in column.levels], float)[column.narrow]


@dataclass(frozen=True)
class _Rows:
    """The columns of one outcome in one sample, able to say where a value is at fault."""

    data: Dataset
    columns: Sequence[Numeric | Factor]
    variables: Sequence[Variable]
    seen: Observations
    part: Ints | None

    def numbers(self, place: int, domain: Domain, hint: str | None = None) -> Floats:
        column, node = self.columns[place], self.variables[place][0]
        assert isinstance(column, Numeric)
        values = domain.settled(column.values)
        if (wrong := np.flatnonzero(~domain.holds(values))).size:
            rows = self.seen.positions[wrong if self.part is None else self.part[wrong]]
            faults = (
                outside(value, domain, f"{self.data.table.place(row)}: `{spelling(node)}`", node.span)
                for value, row in zip(values[wrong], rows, strict=True)
            )
            refuse(SpecError(fault.cause, fault.span, hint) for fault in faults)
        return values


@dataclass(frozen=True, kw_only=True)
class Generalised(Response):
    columns: Mapping[str, Sequence[Variable]]  # of each response, by its name
    offsets: tuple[tree.Node, ...]
    link: str
    mixed: bool

    family: ClassVar[str]
    has_residual = False
    tolerance = LOOSEST
    contrast_tolerance = 5 * LOOSEST  # for a long table of them

    @property
    def outcomes(self) -> Mapping[str, Sequence[Variable]]:
        return {
            name: [*own, *((node, "numeric") for node in self.offsets)] for name, own in self.columns.items()
        }

    @property
    def ratio_base(self) -> float | None:
        return None if self.link == "probit" else np.e

    @property
    def facts(self) -> Mapping[str, Fact]:
        offset = " + ".join(map(spelling, self.offsets)) or None
        return {"response_family": self.family, "link": self.link, "offset": offset}

    def wording(self, test: str) -> tuple[str, ...]:
        probit = (f"{self.family}_probit", "probit") if self.link == "probit" else ()
        return *probit, self.family, f"generalised_{test}", "generalised"

    def most_listed(self, regression: bool) -> int:
        return limits.LISTED_MIXED_MODELS if self.mixed else limits.LISTED_GENERALISED_MODELS

    def sample(
        self,
        data: Dataset,
        name: str,
        outcome: Sequence[Numeric | Factor],
        variables: Variables,
        seen: Observations,
        part: Ints | None,
    ) -> Outcomes:
        rows = _Rows(data, outcome, self.outcomes[name], seen, part)
        response, extra, categories = self._read(name, rows)
        hint = "give an exposure as its log: `offset(log(time))`"
        offsets = (
            rows.numbers(place, _OFFSET, hint) for place in range(len(self.columns[name]), len(outcome))
        )
        offset = sum(offsets, np.zeros(len(response)))
        weights = seen.weights if seen.weights is None or part is None else seen.weights[part]
        several = self._outcomes(response, extra)
        return Outcomes(
            response,
            variables,
            weights,
            extra=extra,
            offset=offset,
            categories=categories,
            outcomes=float(several.sum() if weights is None else several @ weights),
        )

    def means(self, posterior: Posterior, functions: Combinations, sample: Sample, level: float) -> Estimates:
        assert isinstance(posterior, GeneralisedPosterior) and isinstance(sample, Outcomes)
        return posterior.estimates(functions, level, transform=lambda eta: self._mean(eta, posterior, sample))

    def shown(self, sample: Sample) -> tuple[Floats, Floats]:
        """Each row on the scale of the means, and how much it weighs in them."""
        assert isinstance(sample, Outcomes)
        values, counts = self.described(sample)
        return values, sample.counts if counts is None else counts

    def _engine(self, design: Design, sample: Sample, family: type[families.Family]) -> GeneralisedEngine:
        assert isinstance(sample, Outcomes)
        return GeneralisedEngine(
            design, sample.observed, family, LINKS.get(self.link, LINKS["logit"]), progress
        )

    def _outcomes(self, response: Floats, extra: Floats) -> Floats:
        return extra

    def _mean(self, eta: Floats, posterior: GeneralisedPosterior, sample: Outcomes) -> Floats:
        return np.exp(np.minimum(eta, 700))

    @abstractmethod
    def _read(self, name: str, rows: _Rows) -> _Read:
        """The `response`, `extra` and `categories` of a sample."""


@dataclass(frozen=True, kw_only=True)
class Binomial(Generalised):
    """Single outcomes, with an event for each response, or else `cbind(successes, failures)`."""

    events: Mapping[str, Event]

    family = "binomial"
    assumption = "binomial_scatter"

    @property
    def facts(self) -> Mapping[str, Fact]:
        labels = {event.label for event in self.events.values()}
        return {**super().facts, "success": labels.pop() if len(labels) == 1 else None}

    def engine(self, design: Design, sample: Sample, named: bool, relaxed: bool) -> Engine:
        return self._engine(design, sample, families.Binomial)

    def described(self, sample: Sample) -> tuple[Floats, Floats]:
        assert isinstance(sample, Outcomes)
        return sample.response / np.maximum(sample.extra, 1), sample.counts * sample.extra

    @property
    def assumed(self) -> bool:
        return True

    def doubts(self, engine: Engine) -> Floats | None:
        return None if self.events else np.array([scatter.against_binomial(_generalised(engine))])

    def _read(self, name: str, rows: _Rows) -> _Read:
        if event := self.events.get(name):
            happened = event.happened(rows.columns[0])
            return happened, np.ones(len(happened)), {}
        hint = "`cbind()` takes the successes and then the failures, as in `cbind(cases, total - cases)`"
        successes, failures = (rows.numbers(place, COUNT, hint) for place in range(2))
        return successes, successes + failures, {}

    def _mean(self, eta: Floats, posterior: GeneralisedPosterior, sample: Outcomes) -> Floats:
        return posterior.link.cdf(eta)


@dataclass(frozen=True, kw_only=True)
class Counts(Generalised):
    stated: str | None  # `poisson` or `negative_binomial`

    family = "counts"
    assumption = "poisson_counts"

    @property
    def facts(self) -> Mapping[str, Fact]:
        return {**super().facts, "stated_family": self.stated}

    def engine(self, design: Design, sample: Sample, named: bool, relaxed: bool) -> Engine:
        if not sample.response.any():
            raise SpecError("every count is 0, so there are no rates to compare")
        return self._engine(design, sample, families.NegativeBinomial if relaxed else families.Poisson)

    def shown(self, sample: Sample) -> tuple[Floats, Floats]:
        assert isinstance(sample, Outcomes)
        exposure = np.exp(sample.offset)
        return sample.response / exposure, sample.counts * exposure

    def own_descriptives(self, sample: Sample, cells: Ints, count: int) -> Mapping[str, Floats]:
        rates, exposures = self.shown(sample)
        with np.errstate(invalid="ignore"):  # an empty cell
            rate = np.bincount(cells, rates * exposures, count) / np.bincount(cells, exposures, count)
        return {"rate": np.asarray(rate, float)} if self.offsets else {}

    @property
    def assumed(self) -> bool | None:
        return self.stated == "poisson" if self.stated else None

    def doubts(self, engine: Engine) -> Floats:
        return np.array([scatter.against_poisson(_generalised(engine))])

    def _read(self, name: str, rows: _Rows) -> _Read:
        counts = rows.numbers(0, COUNT, "for rates, give the counts, and add `offset(log(exposure))`")
        return counts, np.ones(len(counts)), {}


@dataclass(frozen=True, kw_only=True)
class Ordinal(Generalised):
    """Its categories are those that occur."""

    family = "ordinal"
    has_intercept = False

    def engine(self, design: Design, sample: Sample, named: bool, relaxed: bool) -> Engine:
        assert isinstance(sample, Outcomes)
        if (count := len(sample.categories)) == 1:
            raise SpecError(f"the response is `{next(iter(sample.categories))}` in every row")
        if count > limits.CATEGORIES:
            cause = f"the response has {count:,} distinct values; an ordinal one may have {limits.CATEGORIES}"
            raise SpecError(cause, hint="for a measurement, write `family = gaussian`")
        return self._engine(design, sample, families.Ordinal)

    def described(self, sample: Sample) -> tuple[Floats, Floats]:
        assert isinstance(sample, Outcomes)
        return sample.scores[sample.response.astype(np.intp)], sample.counts

    def _read(self, name: str, rows: _Rows) -> _Read:
        if isinstance(column := rows.columns[0], Factor):
            # Scored in the whole table, so that a group which lacks a category stays on the same scale.
            whole = rows.data.column(*rows.variables[0])
            assert isinstance(whole, Factor)
            scores = dict(zip(whole.levels, _scores(whole.levels), strict=True))
            categories = {level: scores[level] for level in column.levels}
            return column.narrow.astype(float), np.ones(len(column.narrow)), categories
        values, rank = np.unique(column.values, return_inverse=True)
        return rank.astype(float), np.ones(len(rank)), {f"{value:.15g}": value for value in values.tolist()}

    def _mean(self, eta: Floats, posterior: GeneralisedPosterior, sample: Outcomes) -> Floats:
        return posterior.chances(eta) @ sample.scores


@dataclass(frozen=True, kw_only=True)
class Survival(Generalised):
    event: Event | None  # None if no time is censored

    family = "cox"
    has_intercept = False

    @property
    def facts(self) -> Mapping[str, Fact]:
        told = f"{spelling(self.event.node)} = {self.event.label}" if self.event else None
        return {**super().facts, "event": told}

    def engine(self, design: Design, sample: Sample, named: bool, relaxed: bool) -> Engine:
        assert isinstance(sample, Outcomes)
        if not sample.outcomes:
            raise SpecError("every time is censored, so there are no hazards to compare")
        if sample.outcomes > limits.EVENTS:
            raise SpecError(f"there are {sample.outcomes:,.0f} events; the limit is {limits.EVENTS:,}")
        return self._engine(design, sample, Cox)

    def described(self, sample: Sample) -> tuple[Floats, Floats]:
        assert isinstance(sample, Outcomes)
        return sample.extra, sample.counts

    def own_descriptives(self, sample: Sample, cells: Ints, count: int) -> Mapping[str, Floats]:
        assert isinstance(sample, Outcomes)
        order, columns = cells.argsort(), np.array([sample.response, sample.extra, sample.counts])
        groups = np.split(order, np.searchsorted(cells[order], np.arange(1, count)))
        medians = [median_survival(*columns[:, own]) if len(own) else np.nan for own in groups]
        return {"median_survival": np.array(medians)}

    def _read(self, name: str, rows: _Rows) -> _Read:
        times = rows.numbers(0, _TIME)
        return times, self.event.happened(rows.columns[1]) if self.event else np.ones(len(times)), {}


def _scores(levels: Sequence[str]) -> list[float]:
    """The levels' own numbers if they rise, or else their places from 1."""
    with suppress(ValueError):
        if (np.diff(numbers := [float(level) for level in levels]) > 0).all():
            return numbers
    return [float(place + 1) for place in range(len(levels))]


def _generalised(engine: Engine) -> GeneralisedEngine:
    assert isinstance(engine, GeneralisedEngine)
    return engine
