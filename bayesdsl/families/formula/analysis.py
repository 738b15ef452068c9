"""Compares linear models: all the submodels of a formula, or formulas named as hypotheses."""

from collections.abc import Sequence

import numpy as np

from bayesdsl import limits
from bayesdsl.errors import SpecError
from bayesdsl.evaluators import model_space
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.families.formula import priors, space
from bayesdsl.families.formula.fit import Fit
from bayesdsl.families.formula.plan import Plan
from bayesdsl.families.formula.samples import blaming
from bayesdsl.families.formula.tables import Comparison
from bayesdsl.interpreter.expansion import expanded, idle_powers
from bayesdsl.interpreter.progress import progress
from bayesdsl.interpreter.question import Analysis, Question
from bayesdsl.interpreter.rows import Rows
from bayesdsl.interpreter.variables import spelling, term_name
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.notation import Verbatim
from bayesdsl.results.records import Fact, Note
from bayesdsl.syntax import tree

SETTINGS = (*priors.DEFAULT_SCALES, "keep", "model_prior")


def analyse(question: Question) -> Analysis:
    left, rights = _sides(question)
    stated = [name for name in priors.DEFAULT_SCALES if name in question.own.clauses]
    for name in stated:  # before the data, so that their faults are listed with those of the columns
        priors.declare_scale(question, name)
    shapes = None
    with question.gathering():
        shapes = priors.model_prior(question) if len(rights) == 1 else None
    written = [*rights, _kept(question)]
    *formulas, keep = expanded(question.data, left, written)
    plan = Plan(question, left, [*formulas, keep])
    coded = [plan.code(formula, keep) for formula in formulas]
    regression = not plan.factors and not plan.random
    models = space.named(question.names, coded) if len(coded) > 1 else space.submodels(coded[0], regression)

    in_use = set(map(plan.scale, models.terms))
    settings = [name for name in priors.DEFAULT_SCALES if name in in_use]
    question.used -= set(stated) - in_use
    for name in settings:
        if name not in stated:
            priors.declare_scale(question, name)
    rows = plan.samples.rows(question)
    if len(rows) * len(models.names) > 2 * limits.ROWS:
        raise SpecError(
            f"{len(rows):,} rows of {len(models.names):,} models each are too many results; "
            f"the limit is {2 * limits.ROWS:,}",
            hint="use fewer terms, groups or prior scales",
        )
    scales = Scales(
        *(
            rows[name] if name in in_use else np.full(len(rows), r)
            for name, r in priors.DEFAULT_SCALES.items()
        )
    )

    facts: dict[str, Fact] = {
        "design": _design_name(plan),
        "response": plan.samples.response,
        "terms": tuple(term.label for term in models.varying),
        "factors": tuple(plan.factors),
        "numeric": tuple(plan.numeric),
        "random": tuple(plan.random),
        "units": plan.units,
    }
    statements = {}
    if isinstance(models, space.Named):
        log_prior = question.log_prior(rows)
        for name, right in zip(models.names, rights, strict=True):
            statements[name] = (Verbatim(spelling(left)), "~", Verbatim(spelling(right)))
        facts["constant"] = tuple(term_name(term) for term in keep.fixed)
    else:
        if shapes is None:
            log_prior = np.full((1, len(models.masks)), -np.log(len(models.masks)))
        else:
            log_prior = model_space.beta_binomial(models.masks, len(models.margins), *shapes)[None]
        facts["constant"] = tuple(term.label for term in models.constant)
        facts["beta_binomial"] = shapes

    fits, evidence = _evaluate(plan, models, rows, scales)
    comparison = Comparison(fits, models, rows, plan.samples.labels, scales, evidence, log_prior)
    return Analysis(
        "models",
        "models",
        models.names,
        evidence,
        log_prior,
        rows.inputs,
        rows.varying,
        statements,
        tuple(priors.scale_prior(question, rows, name) for name in settings),
        facts=facts,
        tables=comparison.tables(),
        curves=comparison.curves(),
        notes=(
            *idle_powers(*written),
            *plan.notes(models.terms),
            *([] if comparison.estimable else [Note("no_slopes" if regression else "no_estimates")]),
        ),
    )


def _sides(question: Question) -> tuple[tree.Node, list[tree.Node]]:
    """The response, and the right-hand side of each formula."""
    left, rights = None, []
    bodies: list[tree.Node | None] = [hypothesis.body for hypothesis in question.hypotheses]
    for formula in bodies or [question.formula]:
        assert isinstance(formula, tree.Formula)
        if formula.left is None:
            raise SpecError("this formula has no response", formula.span, "write it before the `~`")
        if left is not None and spelling(formula.left) != spelling(left):
            raise SpecError(
                f"models can be compared only on the same response, which here is `{spelling(left)}`",
                formula.left.span,
            )
        left = formula.left
        rights.append(formula.right)
    assert left is not None
    return left, rights


def _kept(question: Question) -> tree.Node:
    node = question.node("keep")
    if isinstance(node, tree.Formula):
        if node.left is not None:
            raise SpecError("`keep` takes no response", node.left.span, "write `keep = ~ age + sex`")
        node = node.right
    return node or tree.Number(question.span, 1.0, "1")


def _evaluate(
    plan: Plan, models: space.Submodels | space.Named, rows: Rows, scales: Scales
) -> tuple[Sequence[Fit], Evidence]:
    fits: list[Fit] = []
    parts: list[Evidence] = []
    samples = plan.samples
    with progress() as advance:
        for sample, stretch in zip(samples.each, samples.stretches(rows), strict=True):
            with blaming(stretch):
                fitted = models.only(plan.needed(len(fits), models.terms))
                fit = Fit(plan.design(sample, fitted.terms), fitted)
                own = Scales(*(scale[stretch] for scale in scales))
                parts.append(
                    fit.evidence(own, advance=lambda done: advance((len(fits) + done) / len(samples.each)))
                )
            fits.append(fit)
    marginals, errors = (
        np.vstack([part.log_marginal for part in parts]),
        np.hstack([part.error for part in parts]),
    )
    # Samples may need different methods; the least exact one is named.
    return fits, Evidence(marginals, errors, max(parts, key=lambda part: part.error.max()).method)


def _design_name(plan: Plan) -> str:
    if plan.random:
        return "mixed"
    return "ancova" if plan.factors and plan.numeric else "anova" if plan.factors else "regression"
