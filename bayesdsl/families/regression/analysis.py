"""`H0: beta = 0 vs H1: beta != 0`, from a published regression's `R2`, `n` and `predictors`."""

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.association import variance_explained
from bayesdsl.evaluators.zellner_siow import log_g_mixture
from bayesdsl.families.formula.priors import declare_scale, scale_prior
from bayesdsl.interpreter.domains import SIZE, Domain, whole_from
from bayesdsl.interpreter.opposites import read_opposites
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.tables import ROBUSTNESS, against_baseline
from bayesdsl.results.analysis import Analysis, Deferred
from bayesdsl.results.evidence import Evidence
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

SETTINGS = ("R2", "n", "predictors", "rscale_numeric")
_SHARE = Domain("at least 0 and less than 1", 0, 1, open_low=False)
_USAGE = "write `H0: beta = 0 vs H1: beta != 0`"


def analyse(question: Question) -> Analysis:
    relations = read_opposites(question, ("=", "!="), _relation, _USAGE)
    if "<formula>" in question.clauses:
        hint = "with data, write the formula alone, or `H0: y ~ 1 vs H1: y ~ x1 + x2`"
        raise SpecError("hypotheses about `beta` take `R2`, `n` and `predictors`", question.span, hint)
    question.sweep("R2", _SHARE)
    question.sweep("n", whole_from(3))
    question.sweep("predictors", SIZE)
    declare_scale(question, "rscale_numeric")
    rows = question.rows()
    r2, n, predictors, scale = (rows[name] for name in SETTINGS)
    if (saturated := n < predictors + 2).any():
        row = int(saturated.argmax())
        cause = f"`n` must be at least `predictors` + 2 = {predictors[row] + 2:.0f}, but it is {n[row]:.0f}"
        raise SpecError(cause, question.place("n"), row=row)

    def weigh(scale: Floats) -> Evidence:
        log_bf, error = log_g_mixture(r2, 1 - r2, n - 1, predictors, n * scale**2 / 2)
        return Evidence(log_bf[:, None] * np.equal(relations, "!="), error, "zellner_siow")

    def robustness() -> Columns:
        tried = scale * ROBUSTNESS
        log_bf = against_baseline(question.names, weigh(tried).log_marginal)
        return {"factor": ROBUSTNESS, "rscale_numeric": tried, **log_bf}

    def estimate() -> Columns:
        return variance_explained(r2[0], n[0], predictors[0], scale[0])

    def describe(chosen: Ints) -> Columns:
        explained, df1 = r2[chosen], predictors[chosen]
        df2 = n[chosen] - df1 - 1
        f = explained / df1 / ((1 - explained) / df2)
        return {"F": f, "df1": df1, "df2": df2, "p_value": special.fdtrc(df1, df2, f)}

    return Analysis(
        "comparison",
        "regression",
        question.names,
        weigh(scale),
        question.log_prior(rows),
        rows.inputs,
        rows.varying,
        {name: ("beta", relation, 0.0) for name, relation in zip(question.names, relations, strict=True)},
        (scale_prior(question, rows, "rscale_numeric", question.names[relations.index("!=")]),),
        describe,
        tables=Deferred(robustness=robustness, estimate=estimate) if len(rows) == 1 else Deferred(),
    )


def _relation(body: tree.Node) -> str:
    """Of beta to 0."""
    match body:
        case tree.Chain(
            operands=(tree.Name(text=name), tree.Number(value=0)), operators=("=" | "!=" as sign,)
        ) if keyword(name) == "beta":
            return sign
    raise SpecError("`R2` can only test all the slopes together against 0", body.span, _USAGE)
