"""A design, from its clauses to its result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Array, Floats
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.parameter.hypotheses import Point
from bayesdsl.families.design import findings
from bayesdsl.families.design.arguments import NAMES, Arguments
from bayesdsl.families.design.effect import null_value, read_effect
from bayesdsl.families.design.evaluators.experiments import Experiment, KnownVariance, TwoTrials
from bayesdsl.families.design.evaluators.plan import Plan
from bayesdsl.families.design.evaluators.sequential import schedule
from bayesdsl.families.design.study import Study, read_study
from bayesdsl.families.parameter.claims import Claim, constraints, read_claims
from bayesdsl.families.parameter.framing import Framing as Model
from bayesdsl.families.parameter.framing import frame as build
from bayesdsl.families.parameter.notation import notation
from bayesdsl.interpreter.domains import THRESHOLD, whole_from
from bayesdsl.interpreter.question import Analysis, Deferred, Question
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.records import Fact, Note

SETTINGS = (*NAMES, "n", "n1", "n2", "sigma", "sigma2", "paired", "var_equal", "draws", "seed")
DRAWS = 10_000
ENUMERATED_COST = 50  # a look at two proportions costs as much as this many others


def analyse(question: Question) -> Analysis:
    arguments = Arguments(question)
    study = read_study(arguments)
    claims = read_claims(question.checker, study.family)
    effect = read_effect(arguments, study.family.parameter)
    arguments.sweep("threshold", THRESHOLD, 10)
    rows, names = question.rows(), question.names
    enumerated, uncertain = study.kind is TwoTrials, effect.distribution is not None
    _require_manageable(claims, rows, costly=enumerated or uncertain or study.mode != "fixed")
    experiment = study.experiment(rows)
    largest = _largest(arguments, study, experiment, uncertain)
    model = _model(study, claims, rows, experiment)
    if isinstance(experiment, TwoTrials) and model.intercept:
        experiment = replace(experiment, intercept=model.intercept)
    null = null_value(model, rows)
    plan = Plan(experiment, model.hypotheses, rows["threshold"], np.arange(len(rows)))
    design = findings.Design(plan, (effect.numbers(rows), Point(null)), names, largest)

    facts: dict[str, Fact] = {
        "test": study.family.name,
        "design": study.mode,
        "groups": 1 + study.two_groups,
        "parameter": model.parameter.name,
        "distribution": effect.distribution,
        "effect": effect.labels,
    }
    inputs: dict[str, Array] = {**rows.inputs, "threshold": rows["threshold"]}
    if study.mode == "fixed":
        found = findings.fixed(design)
        if study.two_groups:
            inputs |= findings.sizes("n1", experiment, experiment.n)
    elif study.mode == "search":
        found = findings.search(design, rows["power"])
        facts["largest"] = int(largest)
    else:
        draws = int(question.number("draws", whole_from(100, limits.DRAWS), DRAWS))
        seed = int(question.number("seed", whole_from(0), 1))
        found = findings.monitored(design, _schedules(arguments, rows, draws, enumerated), draws, seed)
        facts |= {"draws": draws, "seed": seed}
        inputs |= {"step": rows["step"].astype(np.int64)}
        for name in ("min_n", "max_n"):
            inputs |= findings.sizes(name, experiment, rows[name])
    statements, priors, prior_inputs = notation(claims, model, rows)
    statistics = {**found.statistics, "null": null}
    return Analysis(
        "design",
        "design",
        names,
        found.forecast,
        question.log_prior(rows),
        inputs | prior_inputs,
        rows.varying,
        statements,
        priors,
        lambda chosen: {name: column[chosen] for name, column in statistics.items()},
        facts,
        Deferred(**found.tables),
        Deferred(**found.curves),
        (*study.notes, *found.notes, *_units(claims, model), *_doubts(design)),
    )


def _require_manageable(claims: Sequence[Claim], rows: Rows, costly: bool) -> None:
    if len(claims) > limits.DESIGN_HYPOTHESES:
        raise SpecError(f"a design may have at most {limits.DESIGN_HYPOTHESES} hypotheses", claims[-1].span)
    for claim in claims:
        if claim.name == "undecided":
            raise SpecError("in a design, `undecided` is the name for no verdict", claim.span, "rename it")
    if len(rows) > (most := limits.COSTLY_DESIGN_ROWS if costly else limits.DESIGN_ROWS):
        raise SpecError(f"this design has {len(rows):,} rows; the limit for its kind is {most:,}")


def _largest(arguments: Arguments, study: Study, experiment: Experiment, uncertain: bool) -> float:
    """The greatest first group with which, in every row, both groups are within the limit."""
    most = limits.PLANNED_SIZE
    if isinstance(experiment, TwoTrials):
        most = limits.ENUMERATED_UNCERTAIN_SIZE if uncertain else limits.ENUMERATED_SIZE
    sizes = np.max(experiment.sizes, axis=0)
    if sizes.max() > most:
        cause = f"a group of {sizes.max():,.0f} is too large; the limit for this design is {most:,}"
        raise SpecError(cause, arguments.place(study.size or "ratio"), row=int(sizes.argmax()))
    return float(max(np.floor(most / (sizes / experiment.n).max()), experiment.n.max()))


def _model(study: Study, claims: Sequence[Claim], rows: Rows, experiment: Experiment) -> Model:
    units = study.family.units
    # Stand-ins for the data let hypotheses in the data's units get as far as being recognised.
    given = dict.fromkeys(units.needs if units else (), np.full(len(rows), 2.0))
    if isinstance(experiment, KnownVariance):
        given["sigma"] = experiment.sigma
    model = build(study.family, claims, rows, given)
    if model.scale or any(model.earlier):
        what = (
            "hypotheses about `p1 - p2` or `p1 / p2`"
            if model.scale
            else "an earlier study's posterior as prior"
        )
        raise SpecError(f"a study with {what} cannot be planned")
    if model.in_units:
        cause = "with an unknown variance, a study can be planned only for standardised hypotheses and priors"
        raise SpecError(cause, hint="state them for `delta`, or for one mean give a known `sigma`")
    for claim, hypothesis in zip(claims, model.hypotheses, strict=True):
        ends = (model.parameter.low, model.parameter.high)
        if isinstance(hypothesis, Point) and (extreme := np.isin(hypothesis.value, ends)).any():
            cause = f"`{claim.name}` is at the end of the range, where a Bayes factor can be infinite"
            raise SpecError(cause, claim.span, row=int(extreme.argmax()))
    return model


def _schedules(arguments: Arguments, rows: Rows, draws: int, enumerated: bool) -> list[Floats]:
    least, most, step = rows["min_n"], rows["max_n"], rows["step"]
    if (wrong := least > most).any():
        row = int(wrong.argmax())
        cause = f"`max_n` is {most[row]:.0f}, which is less than `min_n`, {least[row]:.0f}"
        raise SpecError(cause, arguments.place("max_n"), row=row)
    if len(rows) * draws > limits.ROW_DRAWS:
        cause = (
            f"{len(rows):,} rows of {draws:,} draws are too many; the limit is {limits.ROW_DRAWS:,} in all"
        )
        raise SpecError(cause, arguments.place("draws"))
    looks = int((np.ceil((most - least) / step) + 1).sum())
    allowed = min(limits.LOOKS // (ENUMERATED_COST if enumerated else 1), limits.SIMULATED_LOOKS // draws)
    if looks > allowed:
        cause = f"this design has {looks:,} looks at the data; with {draws:,} draws the limit is {allowed:,}"
        raise SpecError(cause, arguments.span, "take a larger `step`")
    return [schedule(*numbers) for numbers in zip(least, most, step, strict=True)]


def _units(claims: Sequence[Claim], model: Model) -> list[Note]:
    """Hypotheses about a mean could suggest that the effect, too, is in the data's units."""
    named = {one.parameter for claim in claims for one in constraints(claim.condition)}
    return [Note("standardised")] if named - {model.parameter} else []


def _doubts(design: findings.Design) -> list[Note]:
    """An effect that no hypothesis allows is most often a slip of sign."""
    stray = np.flatnonzero(design.truths[0].claimants == 0)
    if not stray.size:
        return []
    nearest = design.names[design.truths[0].hypothesis[stray[0]]]
    return [Note("outside" if len(design.plan) == 1 else "some_outside", {"nearest": nearest}, warning=True)]
