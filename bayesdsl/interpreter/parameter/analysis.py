"""Any test of one parameter, from its clauses to its result."""

from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Array, Columns, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.parameter.core import evaluate
from bayesdsl.evaluators.parameter.hypotheses import Point
from bayesdsl.interpreter.domains import THRESHOLD
from bayesdsl.interpreter.parameter.choice import choose
from bayesdsl.interpreter.parameter.claims import Claim, read_claims
from bayesdsl.interpreter.parameter.extras import estimates, tables_and_curves
from bayesdsl.interpreter.parameter.families import DOMAINS, FAMILIES
from bayesdsl.interpreter.parameter.model import Model, build
from bayesdsl.interpreter.parameter.notation import notation
from bayesdsl.interpreter.parameter.observed import Observed, observe, require_answerable
from bayesdsl.interpreter.parameter.published import published
from bayesdsl.interpreter.parameter.sequential import crossings, trajectories
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.soundness import QUADRATURE, require_sound, sound_rows
from bayesdsl.results.analysis import Analysis, Deferred
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.records import Fact, Note
from bayesdsl.syntax import tree

_FLAGS = dict.fromkeys(family.flag[0] for family in FAMILIES if family.flag)
SETTINGS = (*DOMAINS, *_FLAGS, "x", "y", "paired", "success", "method", "sequential", "threshold")


def analyse(question: Question) -> Analysis:
    if not question.has("<hypotheses>"):
        _assume_correlations(question)
    choice = choose(question)
    family, names = choice.family, question.names
    claims, sequential, by_the_paper = list[Claim](), False, False
    with question.gathering():  # `observe` raises these faults, with those of the numbers
        claims = read_claims(question, family)
    with question.gathering():
        by_the_paper = question.word("method", ("default", "published"), "default") == "published"
        sequential = question.flag("sequential", False)
        if sequential and not (choice.raw and family.raw and family.raw[0] != "studies"):
            cause = "a sequential analysis needs the observations, not their summaries"
            raise SpecError(cause, question.place("sequential"))
    observed = observe(question, choice, keep_samples=sequential)
    rows, given = observed.rows, observed.given
    require_answerable(question, family, given)
    log_prior = question.log_prior(rows)
    model = build(family, claims, rows, given)
    statements, priors, prior_inputs = notation(claims, model, rows)
    null = model.null
    facts: dict[str, Fact] = {"parameter": model.parameter.name, "one_sided": bool(model.side)}
    facts |= observed.facts
    facts["null"] = (
        float(null[0]) if (len(null) == 1 or null.min() == null.max()) and np.isfinite(null[0]) else None
    )
    if by_the_paper and (evidence := published(question, claims, model, given, log_prior)):
        return Analysis(
            "parameter",
            "normal_mean_published",
            names,
            evidence,
            log_prior,
            rows.inputs,
            rows.varying,
            statements,
            facts=facts,
        )

    likelihood = model.likelihood(given)
    evidence = evaluate(likelihood, model.hypotheses)
    _require_possible(evidence, claims, model)
    require_sound(evidence, names, QUADRATURE)
    tables, curves = tables_and_curves(model, likelihood, observed, names)
    stopping: Columns = {}
    if sequential:
        steps, stopping, more_facts = _monitor(question, model, observed)
        tables["sequential"] = lambda: steps
        facts |= more_facts

    def describe(chosen: Ints) -> Columns:
        return {
            **estimates(model, likelihood, chosen),
            **{name: column[chosen] for name, column in stopping.items()},
        }

    return Analysis(
        "parameter",
        family.name,
        names,
        evidence,
        log_prior,
        {**rows.inputs, **prior_inputs},
        rows.varying,
        statements,
        priors,
        describe,
        facts,
        Deferred(**tables),
        Deferred(**curves),
        (*observed.notes, *([Note("parameter.in_units")] if model.in_units else [])),
    )


def _assume_correlations(question: Question) -> None:
    """`~ x + y + z` alone tests each correlation against zero."""
    span = question.clauses["<formula>"].span
    sides = (tree.Name(span, "rho"), tree.Number(span, 0.0, "0"))
    question.clauses["<hypotheses>"] = tree.Versus(
        span,
        tuple(
            tree.Labelled(span, tree.Name(span, name), tree.Chain(span, sides, (operator,)))
            for name, operator in (("H0", "="), ("H1", "!="))
        ),
    )


def _require_possible(evidence: Evidence, claims: Sequence[Claim], model: Model) -> None:
    for claim, hypothesis, column in zip(claims, model.hypotheses, evidence.log_marginal.T, strict=True):
        if isinstance(hypothesis, Point) and column.min() == -np.inf:
            row = int(column.argmin())
            if hypothesis.value[row] in (model.parameter.low, model.parameter.high):
                cause = f"these data are impossible under `{claim.name}`: the Bayes factor is infinite"
                raise SpecError(cause, claim.span, row=row)


def _monitor(
    question: Question, model: Model, observed: Observed
) -> tuple[Columns, Columns, dict[str, Fact]]:
    """The table of steps, where each row first crossed the threshold, and the facts to report."""
    threshold, rows = question.number("threshold", THRESHOLD, 10.0), observed.rows
    row, n, evidence = trajectories(model, observed)
    if not (sound := sound_rows(evidence, QUADRATURE)).all():
        step = int(sound.argmin())
        cause = f"the Bayes factor after {n[step]:,} observations cannot be computed accurately"
        raise SpecError(cause, question.place("sequential"), row=int(row[step]))
    log_bf = evidence.log_marginal - evidence.log_marginal[:, :1]
    inputs = rows.inputs
    steps: dict[str, Array] = {name: inputs[name][row] for name in rows.varying if name != "n"}
    steps |= {"n": n} | {
        f"log_bf:{name}": column for name, column in zip(question.names, log_bf.T, strict=True)
    }
    stopping = crossings(row, n, log_bf, threshold, question.names, len(rows))
    facts: dict[str, Fact] = {"threshold": threshold}
    if len(rows) == 1:
        winner = stopping["crossed_for"][0]
        facts |= {"crossed_at": winner and int(stopping["crossed_at"][0]), "crossed_for": winner}
    return steps, stopping, facts
