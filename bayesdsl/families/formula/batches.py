"""A test's samples with their terms and prior scales, ready for an engine. Each row of results is one's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TypeVar

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.errors import RowsError, Span, SpecError
from bayesdsl.evaluators.engine import Engine
from bayesdsl.evaluators.estimability import Shortfall, shortfalls
from bayesdsl.evaluators.linear.design import Design, Factor, Scales
from bayesdsl.evaluators.progress import Advance, share
from bayesdsl.families.formula import RSCALE_RANDOM
from bayesdsl.families.formula.coding import Cells, Coded, code
from bayesdsl.families.formula.formulas import Formulas
from bayesdsl.families.formula.response import Sample
from bayesdsl.families.formula.samples import Samples
from bayesdsl.families.scales import RSCALE_FIXED, RSCALE_NUMERIC, scale_prior
from bayesdsl.interpreter.progress import progress
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.assumptions import REJECTING_LOG_BF
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.notation import applied
from bayesdsl.results.records import PriorUsed

T = TypeVar("T")

HALF_CAUCHY_SCALE = 1.0  # of each random term's SD, in residual SDs
_MOST_VALUES = 2**23  # of the responses in one batch


@dataclass(frozen=True, eq=False)
class Batch:
    """Samples that differ only in their response, so that one engine weighs them together."""

    formulas: Formulas
    coded: Coded
    samples: Sequence[Sample]
    rows: Ints  # of the result, shaped (samples, rows of the prior scales)

    @cached_property
    def design(self) -> Design:
        first = self.samples[0]
        several = len(self.samples) > 1
        response = np.column_stack([one.response for one in self.samples]) if several else first.response
        return Design(response, first.variables, self.coded.terms, first.weights)

    @cached_property
    def doubts(self) -> Floats:
        """For each sample, ln BF against the response's assumption; NaN if that is not checked."""
        response = self.formulas.response
        found = None if response.assumed is False else response.doubts(self._assuming)
        return np.full(len(self.samples), np.nan) if found is None else found

    @cached_property
    def parts(self) -> list["Batch"]:
        """The samples that keep the assumption, and those that drop it."""
        if (dropping := self._dropping).all() or not dropping.any():
            return [self]
        halves = (~dropping, dropping)
        return [
            replace(self, samples=list(compress(self.samples, each)), rows=self.rows[each]) for each in halves
        ]

    @property
    def relaxed(self) -> bool:
        """Whether one of `parts` does without the assumption."""
        return bool(self._dropping.all())

    @cached_property
    def engine(self) -> Engine:
        return self.engine_of(self.design, len(self.formulas.each) > 1) if self.relaxed else self._assuming

    def engine_of(self, design: Design, named: bool) -> Engine:
        return self.formulas.response.engine(design, self.samples[0], named, self.relaxed)

    @cached_property
    def shortfalls(self) -> dict[int, Shortfall]:
        """The terms that lose degrees of freedom, by index, each judged in the last formula that has it."""
        found = dict[int, Shortfall]()
        for held in self.coded.members:
            places, terms = np.flatnonzero(held).tolist(), list(compress(self.coded.terms, held))
            found |= {places[at]: each for at, each in shortfalls(replace(self.design, terms=terms)).items()}
        return found

    def require_estimable(self, factors: set[str], span: Span | None = None) -> None:
        """For a test of the means of these factors."""
        for place, shortfall in self.shortfalls.items():
            if not shortfall.testable and factors == set((term := self.coded.terms[place]).variables):
                hint = "drop the terms that repeat it, or `filter` the groups that can be compared"
                raise SpecError(
                    f"the data cannot estimate `{term.label}`, so its means have no test", span, hint
                )

    def single(self, place: int) -> "Batch":
        if len(self.samples) == 1:
            return self
        return replace(self, samples=[self.samples[place]], rows=self.rows[[place]])

    @cached_property
    def _assuming(self) -> Engine:
        return self.formulas.response.engine(self.design, self.samples[0], len(self.formulas.each) > 1, False)

    @property
    def _dropping(self) -> Bools:
        if (assumed := self.formulas.response.assumed) is None:
            return self.doubts > REJECTING_LOG_BF
        return np.full(len(self.samples), not assumed)


class Batches(Sequence[Batch]):
    def __init__(self, formulas: Formulas, samples: Samples, rows: Rows, level: float) -> None:
        self.formulas, self.rows, self.level, self.misfit = formulas, rows, level, samples.misfit
        places = np.arange(len(rows)).reshape(len(rows.groups), -1)
        self.samples = [samples.each[group] for group in rows.groups.tolist()]

        def scale(name: str, default: float | None) -> Floats:
            return rows[name][places[0]] if name in rows else np.full(places.shape[1], default)

        self.scales = Scales(
            scale(RSCALE_FIXED.name, RSCALE_FIXED.default),
            scale(RSCALE_RANDOM.name, HALF_CAUCHY_SCALE),
            scale(RSCALE_NUMERIC.name, RSCALE_NUMERIC.default),
            half_cauchy=RSCALE_RANDOM.name not in rows,
        )
        alike: dict[int, list[int]] = {}
        for place, sample in enumerate(self.samples):
            alike.setdefault(id(sample.variables) if formulas.response.shares_designs else place, []).append(
                place
            )
        self._batches, faults = list[Batch](), dict[int, SpecError]()
        for members in alike.values():
            first = self.samples[members[0]]
            if fault := _level_fault(formulas, first):
                faults |= dict.fromkeys(places[members, 0].tolist(), fault)
                continue
            coded = code(formulas, Cells(first.variables, first.trials))
            step = max(1, _MOST_VALUES // len(first.response))
            for some in (members[at : at + step] for at in range(0, len(members), step)):
                self._batches.append(Batch(formulas, coded, [self.samples[at] for at in some], places[some]))
        _raise(faults)

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, place: int) -> Batch:  # type: ignore[override]
        return self._batches[place]

    @property
    def relaxed(self) -> bool:
        """Whether any sample does without the assumption."""
        return any(part.relaxed for batch in self for part in batch.parts)

    def of_row(self, row: int) -> tuple[Batch, Scales]:
        """The one sample, and the one row of prior scales."""
        sample, scale = divmod(row, len(self.scales.fixed))
        return self._singles[sample], self.scales[scale : scale + 1]

    def each(self, work: Callable[[Batch, Advance], T]) -> list[tuple[Batch, T]]:
        """Do some work on every batch, with a progress bar. A fault names the sample that has it."""
        done, faults = [], dict[int, SpecError]()
        with progress() as advance:
            for batch, own in shares(self, advance):
                done += _attempts(work, batch, own, faults)
        _raise(faults)
        return done

    def evidence(self, models: Callable[[Batch], Bools]) -> Evidence:
        """The evidence for the same models in every row of the result."""
        count = len(self.samples)

        def weigh(batch: Batch, advance: Advance) -> list[tuple[Batch, Evidence]]:
            return [
                (
                    part,
                    part.engine.evidence(models(part), self.scales, own, others=count - len(part.samples)),
                )
                for part, own in shares(batch.parts, advance)
            ]

        return gathered([part for _, parts in self.each(weigh) for part in parts])

    def rescaled(self, factors: Floats) -> Scales:
        """Every prior scale of the first row, times each factor."""
        fixed, random, numeric = (scale[0] * factors for scale in self.scales)
        return Scales(fixed, random, numeric, self.scales.half_cauchy)

    def priors(self) -> Iterator[PriorUsed]:
        for setting in self.formulas.scales:
            if setting.name in self.rows:
                yield scale_prior(self.rows, setting)
            else:
                yield PriorUsed(("sd_random", "~", *applied("half_cauchy", 0.0, HALF_CAUCHY_SCALE)))

    @cached_property
    def _singles(self) -> dict[int, Batch]:
        return {
            int(first) // len(self.scales.fixed): batch.single(place)
            for batch in self
            for place, first in enumerate(batch.rows[:, 0])
        }


def gathered(parts: Sequence[tuple[Batch, Evidence]]) -> Evidence:
    """The batches' evidence, put in the order of the result's rows."""
    if len(parts) == 1:
        return parts[0][1]
    order = np.concatenate([batch.rows.ravel() for batch, _ in parts]).argsort()
    found = Evidence.stacked([evidence for _, evidence in parts])
    return Evidence(found.log_marginal[order], found.error[order], found.method)


def shares(items: Sequence[T], advance: Advance) -> Iterator[tuple[T, Advance]]:
    """Each item with its own share of a progress bar."""
    for place, item in enumerate(items):
        yield item, share(advance, place, len(items))


def _attempts(
    work: Callable[[Batch, Advance], T], batch: Batch, advance: Advance, faults: dict[int, SpecError]
) -> list[tuple[Batch, T]]:
    try:
        return [(batch, work(batch, advance))]
    except SpecError as fault:
        if len(batch.samples) == 1:
            faults[int(batch.rows[0, 0]) + (fault.row or 0)] = fault
            return []
    singles = map(batch.single, range(len(batch.samples)))
    return [done for single in singles for done in _attempts(work, single, advance, faults)]


def _raise(faults: dict[int, SpecError]) -> None:
    if faults:
        raise RowsError(sorted(faults), faults.__getitem__)


def _level_fault(formulas: Formulas, sample: Sample) -> SpecError | None:
    for name, factor in sample.variables.items():
        if not isinstance(factor, Factor):
            continue
        span, count = formulas.predictors[name].variable.node.span, len(factor.levels)
        if count < 2:
            level = "" if factor.random else f", `{factor.levels[0]}`"
            return SpecError(f"`{name}` has one level only{level}, so it separates no groups", span)
        if count > limits.FIXED_LEVELS and not factor.random:
            cause = f"`{name}` has {count:,} levels; a fixed factor may have {limits.FIXED_LEVELS:,}"
            return SpecError(cause, span, f"if it names subjects or items, write `(1 | {name})`")
    return None
