"""A design, from its clauses to its plan."""

from bayesdsl import limits
from bayesdsl.errors import SpecError
from bayesdsl.families.design import BOUND, DRAWS, SEED
from bayesdsl.families.design.arguments import Arguments
from bayesdsl.families.design.effect import read_effect
from bayesdsl.families.design.model import StudyPlan
from bayesdsl.families.design.study import read_study
from bayesdsl.families.parameter.reading import read_claims
from bayesdsl.interpreter.checker import Checker


def check(checker: Checker) -> StudyPlan:
    arguments = Arguments(checker)
    study = read_study(arguments)
    claims = read_claims(checker, study.procedure)
    effect = read_effect(arguments, study.procedure.parameter)
    arguments.sweep(BOUND)
    if len(claims) > limits.DESIGN_HYPOTHESES:
        raise SpecError(f"a design may have at most {limits.DESIGN_HYPOTHESES} hypotheses", claims[-1].span)
    for claim in claims:
        if claim.name == "undecided":
            raise SpecError("in a design, `undecided` is the name for no verdict", claim.span, "rename it")
    draws, seed = (
        int(checker.get(each) if study.mode == "sequential" else each.default) for each in (DRAWS, SEED)
    )
    return StudyPlan(study, tuple(claims), effect, draws, seed, arguments.span, arguments.place(DRAWS))
