"""Checks a test of one parameter: which procedure it asks for, its hypotheses, and where its data are."""

from bayesdsl.errors import SpecError, listing
from bayesdsl.families.parameter import DISTRIBUTION, METHOD, SUMMARIES, VAR_EQUAL
from bayesdsl.families.parameter.choice import Choice, choose
from bayesdsl.families.parameter.claims import Claim
from bayesdsl.families.parameter.plan import ParameterPlan
from bayesdsl.families.parameter.procedure import Stance
from bayesdsl.families.parameter.reading import read_claims
from bayesdsl.families.parameter.sources import read_source
from bayesdsl.interpreter import sequential
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.common import EVERY, LEVEL
from bayesdsl.syntax import tree


def check(checker: Checker) -> ParameterPlan:
    written, choice = checker.written, choose(checker)
    procedure = choice.procedure
    raw = procedure.raw if choice.raw else None
    claims, published, every, level = tuple[Claim, ...](), None, None, LEVEL.default
    stance: Stance = "unstated"
    with checker.gathering():
        claims = read_claims(checker, procedure)
    with checker.gathering():
        level, stance = checker.get(LEVEL), _stance(checker, choice)
        published = written.place(METHOD) if checker.get(METHOD) == "published" else None
        if checker.sequential(None if raw else sequential.SUMMARIES):
            every = int(checker.get(EVERY))
    for name in choice.settings:
        checker.sweep(SUMMARIES[name])
    return ParameterPlan(
        name=procedure.name,
        claims=claims,
        settings={name: written.place(name) for name in choice.settings},
        source=read_source(checker, *raw) if raw else None,
        stance=stance,
        every=every,
        level=level,
        published=published,
        every_column=written.formula is not None and "." in tree.words(written.formula),
    )


def _stance(checker: Checker, choice: Choice) -> Stance:
    """What the spec says about the procedure's assumption."""
    assumed = choice.procedure.assumed
    if choice.procedure.var_equal is not None:
        return "stated" if checker.get(VAR_EQUAL) else "unstated"
    if assumed is None or (stated := checker.get(DISTRIBUTION)) is None:
        return "unstated"
    allowed = assumed.distributions[: None if choice.raw else 1]
    if stated not in allowed:
        ways = listing((f"`family = {name}`" for name in allowed), "or")
        cause = f"with these inputs, this test takes only {ways}"
        raise SpecError(cause, checker.written.place(DISTRIBUTION))
    return "stated" if stated == allowed[0] else "dropped"
