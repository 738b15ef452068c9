"""`H0: beta = 0 vs H1: beta != 0`, from a published regression's `R2`, `n` and `predictors`, or its F."""

from bayesdsl.errors import SpecError
from bayesdsl.families.regression import DF1, DF2, PREDICTORS, R2, F, N
from bayesdsl.families.regression.model import RegressionPlan
from bayesdsl.families.scales import RSCALE_NUMERIC
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.common import LEVEL
from bayesdsl.interpreter.opposites import read_opposites
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

_USAGE = "write `H0: beta = 0 vs H1: beta != 0`"


def check(checker: Checker) -> RegressionPlan:
    relations = read_opposites(checker, ("=", "!="), _relation, _USAGE)
    if checker.written.formula:
        hint = "with data, write the formula alone, or `H0: y ~ 1 vs H1: y ~ x1 + x2`"
        raise SpecError(
            "hypotheses about `beta` take `R2`, `n` and `predictors`, or `F`, `df1` and `df2`", hint=hint
        )
    if checker.given(F) and checker.given(R2) and checker.written.owns(F) == checker.written.owns(R2):
        raise SpecError("give `R2` or `F`, but not both", checker.written.place(F))
    from_f = checker.written.owns(F) or (not checker.given(R2) and any(map(checker.given, (F, DF1, DF2))))
    for setting in (*((F, DF1, DF2) if from_f else (R2, N, PREDICTORS)), RSCALE_NUMERIC):
        checker.sweep(setting)
    return RegressionPlan(tuple(relations), checker.get(LEVEL))


def _relation(body: tree.Node) -> str:
    """Whether a hypothesis says `beta = 0` or `beta != 0`."""
    match body:
        case tree.Chain(
            operands=(tree.Name(text=name), tree.Number(value=0)), operators=("=" | "!=" as sign,)
        ) if keyword(name) == "beta":
            return sign
    raise SpecError("`R2` or `F` can only test all the slopes together against 0", body.span, _USAGE)
