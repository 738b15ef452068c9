"""A planned study: its experiment and hypotheses in each row, and the answer when it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.errors import Span, SpecError
from bayesdsl.evaluators.parameter.hypotheses import Point
from bayesdsl.families.design import exports, findings
from bayesdsl.families.design.effect import StatedEffect, null_value
from bayesdsl.families.design.evaluators.experiments import Experiment, KnownVariance, TwoTrials
from bayesdsl.families.design.evaluators.plan import PlannedTest
from bayesdsl.families.design.evaluators.sequential import schedule
from bayesdsl.families.design.study import Study
from bayesdsl.families.parameter.claims import Claim, constraints
from bayesdsl.families.parameter.framing import Framing, frame
from bayesdsl.families.parameter.notation import notation
from bayesdsl.interpreter.family import Groups, Plan
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.evidence import Chances
from bayesdsl.results.model import Description, Exports, Planning
from bayesdsl.results.records import Fact, Note

ENUMERATED_COST = 50  # a look at two proportions costs as much as this many others


@dataclass(frozen=True)
class StudyPlan(Plan[Groups]):
    study: Study
    claims: tuple[Claim, ...]
    effect: StatedEffect
    draws: int
    seed: int
    span: Span  # of the call
    draws_span: Span

    def model(self, groups: Groups, rows: Rows) -> "PlannedStudy":
        study = self.study
        costly = study.kind is TwoTrials or self.effect.distribution or study.mode != "fixed"
        if len(rows) > (most := limits.COSTLY_DESIGN_ROWS if costly else limits.DESIGN_ROWS):
            raise SpecError(f"this design has {len(rows):,} rows; the limit for its kind is {most:,}")
        experiment = study.experiment(rows)
        largest = _largest(self, rows, experiment)
        framing = _framing(study, self.claims, rows, experiment)
        if isinstance(experiment, TwoTrials) and framing.intercept:
            experiment = replace(experiment, intercept=framing.intercept)
        null = null_value(framing, rows)
        rule = PlannedTest(experiment, framing.hypotheses, rows["threshold"], np.arange(len(rows)))
        design = findings.Design(rule, (self.effect.numbers(rows), Point(null)), rows.hypotheses, largest)
        schedules = _schedules(self, rows) if study.mode == "sequential" else []
        return PlannedStudy(self, rows, framing, null, design, schedules)


@dataclass(frozen=True)
class PlannedStudy(Planning):
    plan: StudyPlan
    rows: Rows
    framing: Framing
    null: Floats
    design: findings.Design
    schedules: Sequence[Floats]  # the looks of each row of a sequential design

    @cached_property
    def answer(self) -> findings.Answer:
        if self.schedules:
            return findings.monitored(self.design, self.schedules, self.plan.draws, self.plan.seed)
        if self.plan.study.mode == "search":
            return findings.search(self.design, self.rows["power"])
        return findings.fixed(self.design)

    def group_sizes(self, n: Floats) -> Sequence[Floats]:
        """The size of each group in each row, when the first group has `n`."""
        return replace(self.design.plan.experiment, n=n).sizes

    def forecast(self) -> Chances:
        return self.answer.chances

    def description(self) -> Description:
        plan, study, rows, experiment = self.plan, self.plan.study, self.rows, self.design.plan.experiment
        facts: dict[str, Fact] = {
            "test": study.test,
            "design": study.mode,
            "groups": 1 + study.two_groups,
            "parameter": self.framing.parameter.name,
            "distribution": plan.effect.distribution,
            "effect": plan.effect.labels,
        }
        inputs: dict[str, Array] = {"threshold": rows["threshold"]}
        notes = list(study.notes)
        if self.answer.search:
            facts["largest"] = int(self.design.largest)
            notes += [] if self.answer.search.thorough else [Note("sawtooth_sampled")]
        elif self.schedules:
            facts |= {"draws": plan.draws, "seed": plan.seed}
            inputs["step"] = rows["step"].astype(np.int64)
            for name in ("min_n", "max_n"):
                inputs |= exports.sizes(name, experiment, rows[name])
        elif study.two_groups:
            inputs |= exports.sizes("n1", experiment, experiment.n)
        statements, priors, prior_inputs = notation(plan.claims, self.framing, rows)
        notes += [*_units(plan.claims, self.framing), *_unsupported_effect(self.design)]
        return Description("design", "design", statements, priors, facts, tuple(notes), inputs | prior_inputs)

    def statistics(self, rows: Ints) -> Columns:
        return {
            name: column[rows]
            for name, column in (exports.statistics(self.answer) | {"null": self.null}).items()
        }

    def tables(self) -> Exports:
        return exports.tables(self.answer)


def _largest(plan: StudyPlan, rows: Rows, experiment: Experiment) -> float:
    """The greatest size of the first group at which both groups are within the limit in every row."""
    most = limits.PLANNED_SIZE
    if isinstance(experiment, TwoTrials):
        most = limits.ENUMERATED_UNCERTAIN_SIZE if plan.effect.distribution else limits.ENUMERATED_SIZE
    sizes = np.max(experiment.sizes, axis=0)
    if sizes.max() > most:
        cause = f"a group of {sizes.max():,.0f} is too large; the limit for this design is {most:,}"
        raise SpecError(
            cause, rows.spans.get(plan.study.size or "ratio") or plan.span, row=int(sizes.argmax())
        )
    return float(max(np.floor(most / (sizes / experiment.n).max()), experiment.n.max()))


def _framing(study: Study, claims: Sequence[Claim], rows: Rows, experiment: Experiment) -> Framing:
    units = study.procedure.units
    # Stand-ins for the data let hypotheses in the data's units get as far as being recognised.
    given = dict.fromkeys(units.needs if units else (), np.full(len(rows), 2.0))
    if isinstance(experiment, KnownVariance):
        given["sigma"] = experiment.sigma
    framing = frame(study.procedure, claims, rows, given)
    if framing.scale or any(framing.earlier):
        what = (
            "hypotheses about `p1 - p2` or `p1 / p2`"
            if framing.scale
            else "an earlier study's posterior as prior"
        )
        raise SpecError(f"a study with {what} cannot be planned")
    if framing.in_units:
        cause = "with an unknown variance, a study can be planned only for standardised hypotheses and priors"
        raise SpecError(cause, hint="state them for `delta`, or for one mean give a known `sigma`")
    for claim, hypothesis in zip(claims, framing.hypotheses, strict=True):
        ends = (framing.parameter.low, framing.parameter.high)
        if isinstance(hypothesis, Point) and (extreme := np.isin(hypothesis.value, ends)).any():
            cause = f"`{claim.name}` is at the end of the range, where a Bayes factor can be infinite"
            raise SpecError(cause, claim.span, row=int(extreme.argmax()))
    return framing


def _schedules(plan: StudyPlan, rows: Rows) -> list[Floats]:
    draws, enumerated = plan.draws, plan.study.kind is TwoTrials
    least, most, step = rows["min_n"], rows["max_n"], rows["step"]
    if (wrong := least > most).any():
        row = int(wrong.argmax())
        cause = f"`max_n` is {most[row]:.0f}, which is less than `min_n`, {least[row]:.0f}"
        raise SpecError(cause, rows.spans["max_n"], row=row)
    if len(rows) * draws > limits.ROW_DRAWS:
        cause = (
            f"{len(rows):,} rows of {draws:,} draws are too many; the limit is {limits.ROW_DRAWS:,} in all"
        )
        raise SpecError(cause, plan.draws_span)
    looks = int((np.ceil((most - least) / step) + 1).sum())
    allowed = min(limits.LOOKS // (ENUMERATED_COST if enumerated else 1), limits.SIMULATED_LOOKS // draws)
    if looks > allowed:
        cause = f"this design has {looks:,} looks at the data; with {draws:,} draws the limit is {allowed:,}"
        raise SpecError(cause, plan.span, "take a larger `step`")
    return [schedule(*numbers) for numbers in zip(least, most, step, strict=True)]


def _units(claims: Sequence[Claim], framing: Framing) -> list[Note]:
    """A note that the effect is standardised, where hypotheses about a mean might suggest otherwise."""
    named = {one.parameter for claim in claims for one in constraints(claim.condition)}
    return [Note("standardised")] if named - {framing.parameter} else []


def _unsupported_effect(design: findings.Design) -> list[Note]:
    """A warning if no hypothesis contains the assumed effect, which is most often a slip of sign."""
    stray = np.flatnonzero(design.truths[0].holders == 0)
    if not stray.size:
        return []
    nearest = design.names[design.truths[0].hypothesis[stray[0]]]
    return [Note("outside" if len(design.plan) == 1 else "some_outside", {"nearest": nearest}, warning=True)]
