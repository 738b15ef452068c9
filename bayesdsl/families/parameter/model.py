"""Any test of one parameter, in every row of its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from bayesdsl import limits
from bayesdsl.arrays import Array, Columns, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.ranks import LatentRanks
from bayesdsl.evaluators.parameter.two_proportions import TwoProportions
from bayesdsl.families.parameter import descriptives, trials
from bayesdsl.families.parameter.framed import Framed
from bayesdsl.families.parameter.framing import Framing
from bayesdsl.families.parameter.notation import Stated
from bayesdsl.families.parameter.procedure import Numbers, Procedure, Stance, relaxed
from bayesdsl.families.parameter.procedures import PROCEDURES
from bayesdsl.families.parameter.sample import Sample
from bayesdsl.families.parameter.summaries import running_summaries
from bayesdsl.interpreter import sequential
from bayesdsl.interpreter.family import Groups
from bayesdsl.results.assumptions import Assumption
from bayesdsl.results.columns import joined
from bayesdsl.results.model import Description, Exports, Steps
from bayesdsl.results.records import Estimate, Fact, Note


@dataclass(frozen=True, kw_only=True)
class Samples(Groups):
    """A group is one response or pair of variables, within one `by` group."""

    numbers: Numbers = field(default_factory=dict)  # every summary of raw data, shown or not
    facts: Mapping[str, str] = field(default_factory=dict)  # the names that all groups share
    notes: tuple[Note, ...] = ()
    kept: Sequence[Sample] = ()  # the first, for a figure; all of them if summaries are not enough

    @cached_property
    def each(self) -> list[Sample]:
        """The observations of each group."""
        return [part for sample in self.kept for part in sample.by_group()]


@dataclass(frozen=True, kw_only=True)
class OneParameter(Framed):
    name: str  # of the procedure
    stated: Stated
    samples: Samples
    given: Numbers
    assumption: Assumption | None
    stance: Stance
    controls: tuple[str, ...]  # what a partial correlation holds constant
    every: int | None

    @property
    def tolerance(self) -> float:  # type: ignore[override]
        return self.procedure.tolerance

    @property
    def procedure(self) -> Procedure:
        return PROCEDURES[self.name]

    @cached_property
    def likelihood(self) -> Likelihood:
        return self._likelihood(self.framing, self.given, self.rows.group, None)

    def description(self) -> Description:
        framing, assumed = self.framing, self.procedure.assumed
        statements, priors, inputs = self.stated
        facts: dict[str, Fact] = {"parameter": framing.parameter.name, "one_sided": bool(framing.side)}
        facts |= {**self.samples.facts, "null": framing.common_null}
        if self.controls:
            facts["kept"] = self.controls
        if self.every and self.every > 1:
            facts["every"] = self.every
        notes = [*self.samples.notes, self.assumption] if self.assumption else [*self.samples.notes]
        if framing.in_units:
            notes.append(Note("parameter.in_units"))
        if any(framing.earlier):
            notes.append(Note("parameter.replication"))
        if self.stance == "dropped":
            notes.append(Note("parameter.negative_binomial"))
        if isinstance(self.likelihood, LatentRanks):
            notes += [Note("separated")] * bool(np.isnan(self.likelihood.estimate).any())
            notes += [Note("spreads_differ", warning=True)] * self.likelihood.spreads_differ
        family = assumed.relaxed if assumed and assumed.relaxed and relaxed(self.given).all() else self.name
        return Description(
            "partial_correlation" if self.controls else family,
            "parameter",
            statements,
            priors,
            facts,
            tuple(notes),
            inputs,
        )

    def running(self) -> Steps:
        """Each look takes the data so far as a test of their own, with its own check of the assumption."""
        procedure, every = self.procedure, self.every
        assert procedure.raw and every
        samples = [self.samples.each[group] for group in self.rows.groups]
        looks = [np.minimum(np.arange(every, len(one) + every, every), len(one)) for one in samples]
        place = np.searchsorted(self.rows.groups, self.rows.group)
        row, _, source = sequential.lay_out(np.array([len(each) for each in looks]), place)
        parts = [
            running_summaries(one, *procedure.raw, each) for one, each in zip(samples, looks, strict=True)
        ]
        given = {name: column[row] for name, column in self.given.items()}
        given |= {name: column[source] for name, column in joined(parts).items()}
        usable = procedure.answerable(given)  # the first looks have too few observations, or no spread yet
        row, length = row[usable], np.concatenate(looks)[source[usable]]
        checked, _ = procedure.checked({name: column[usable] for name, column in given.items()}, self.stance)
        framing = self.framing.take(row)
        evidence = framing.evaluate(self._likelihood(framing, checked, self.rows.group[row], length))
        return Steps(row, checked["observations"].astype(np.intp), evidence)

    def statistics(self, rows: Ints) -> Columns:
        raw = zip(("raw_estimate", "raw_lower", "raw_upper"), self.raw_estimate(rows) or (), strict=False)
        return {**super().statistics(rows), **dict(raw)}

    def raw_estimate(self, rows: Ints) -> Estimate | None:
        """A t test's mean or difference in the data's units. With a flat prior, this is the t interval."""
        units = self.procedure.units
        if units is None or self.framing.in_units or not self.given.keys() >= set(units.needs):
            return None
        with np.errstate(all="ignore"):
            estimate, se, df = units.student({name: column[rows] for name, column in self.given.items()})
            reach = se * special.stdtrit(df, (1 + self.level) / 2)
            return Estimate(estimate, estimate - reach, estimate + reach)

    def proportions(self, rows: Ints) -> trials.Proportions | None:
        if not isinstance(self.likelihood, TwoProportions):
            return None
        return trials.proportions(self.likelihood.take(rows), self.framing.take(rows), self.level)

    @cached_property
    def arms(self) -> trials.Arms | None:
        if isinstance(self.likelihood, TwoProportions) and "first" in self.samples.labels:
            return trials.arms(
                self.samples.labels, self.samples.numbers, self.samples.facts["second"], self.rows.groups
            )
        return None

    @property
    def described(self) -> bool:
        """Whether there are raw data whose groups a table can describe."""
        return bool(self.samples.kept) and self.samples.kept[0].other is None

    @property
    def drawn(self) -> Sample | None:
        """The observations of a lone result, if a figure can show them."""
        raw, group = self.procedure.raw, self.rows.groups[0]
        if raw is None or raw[1] == "successes" or group >= len(self.samples.each):
            return None  # only the first response's observations are sure to be kept
        return self.samples.each[int(group)]

    def tables(self) -> Exports:
        tables: Exports = {}
        if self.described:
            tables["descriptives"] = lambda: descriptives.table(
                self.rows, self.samples.facts, self.samples.each if self.procedure.ranked else ()
            )
        if isinstance(self.likelihood, TwoProportions):
            tables["proportions"] = self._proportions_table
        if arms := self.arms:
            tables["arms"] = arms.table
        return tables

    def _proportions_table(self) -> Columns:
        found = self.proportions(np.arange(min(len(self.rows), trials.MOST_ESTIMATED)))
        return found.table(self.rows.names) if found else {}

    def _likelihood(self, framing: Framing, given: Numbers, groups: Ints, lengths: Ints | None) -> Likelihood:
        """Of rows that hold so many first observations of these groups, or else all of them."""
        procedure = self.procedure
        if procedure.from_sample is None:
            return framing.likelihood(procedure, given)
        needed = np.flatnonzero(relaxed(given) if procedure.assumed else np.ones(len(groups)))
        keys = [(groups[row], None if lengths is None else lengths[row]) for row in needed]
        if len(distinct := set(keys)) > limits.WHOLE_SAMPLES:
            most = limits.WHOLE_SAMPLES
            cause = f"{len(distinct):,} results need all their observations; the limit is {most:,}"
            raise SpecError(cause, hint=None if lengths is None else "look less often, as with `every = 100`")
        made = {key: procedure.from_sample(self.samples.each[key[0]].take(slice(key[1]))) for key in distinct}
        samples: Array = np.full(len(groups), None)
        for row, key in zip(needed, keys, strict=True):
            samples[row] = made[key]
        return framing.likelihood(procedure, {**given, "sample": samples})
