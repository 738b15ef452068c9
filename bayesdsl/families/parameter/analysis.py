"""Any test of one parameter, from its clauses to its result."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bayesdsl.errors import SpecError
from bayesdsl.evaluators.parameter.core import evaluate
from bayesdsl.evaluators.parameter.hypotheses import Point
from bayesdsl.families.parameter.choice import choose
from bayesdsl.families.parameter.claims import Claim, read_claims
from bayesdsl.families.parameter.extras import estimates, tables_and_curves
from bayesdsl.families.parameter.families import DOMAINS, FAMILIES
from bayesdsl.families.parameter.model import Model, build
from bayesdsl.families.parameter.notation import notation
from bayesdsl.families.parameter.observed import observe
from bayesdsl.families.parameter.published import published
from bayesdsl.families.parameter.sequential import trajectories
from bayesdsl.interpreter import sequential
from bayesdsl.interpreter.question import Analysis, Deferred, Question
from bayesdsl.interpreter.soundness import QUADRATURE, require_sound
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.records import Fact, Note
from bayesdsl.syntax import tree

_FLAGS = dict.fromkeys(family.flag[0] for family in FAMILIES if family.flag)
SETTINGS = (*DOMAINS, *_FLAGS, "x", "y", "paired", "success", "family", "method", *sequential.SETTINGS)


def analyse(question: Question) -> Analysis:
    if not question.has("<hypotheses>"):
        _assume_correlations(question)
    choice = choose(question)
    family, names = choice.family, question.names
    claims, stepwise, by_the_paper = list[Claim](), False, False
    with question.gathering():  # `observe` raises these faults, with those of the numbers
        claims = read_claims(question, family)
    with question.gathering():
        by_the_paper = question.word("method", ("default", "published"), "default") == "published"
        raw = choice.raw and family.raw and family.raw[0] != "studies"
        stepwise = sequential.wanted(question, None if raw else sequential.SUMMARIES)
    observed = observe(question, choice, keep_samples=stepwise)
    rows, given = observed.rows, observed.given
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
    relaxed = "relaxed" in given and given["relaxed"].all()
    analysis = Analysis(
        "parameter",
        family.assumed.relaxed if family.assumed and family.assumed.relaxed and relaxed else family.name,
        names,
        evidence,
        log_prior,
        {**rows.inputs, **prior_inputs},
        rows.varying,
        statements,
        priors,
        partial(estimates, model, likelihood),
        facts,
        Deferred(**tables),
        Deferred(**curves),
        (*observed.notes, *([Note("parameter.in_units")] if model.in_units else [])),
    )
    return sequential.monitored(question, analysis, trajectories(model, observed)) if stepwise else analysis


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
