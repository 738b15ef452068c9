"""Contrasts of a formula's marginal means or slopes, each tested as one parameter."""

from bayesdsl.families.formula import OF_ANY_FORMULA, OF_THE_RESPONSE
from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.settings import Expression

CONTRAST = Expression(
    "contrast",
    "A weighted sum of a formula's marginal means or slopes, which the hypotheses are about.",
    "`mu[a] - mu[b]`, `b[x]` or `linear(dose)`; or several in `c(...)`",
    known_as=("contrasts",),
    unused="a contrast takes a formula, and hypotheses about `delta` or `contrast`",
)


def _match(clauses: Clauses, opener: Opener) -> Match:
    about = {"delta", "contrast"} & clauses.words.keys() if clauses.hypotheses else clauses.owns(CONTRAST)
    asked = (clauses.has(CONTRAST) and about) or ("contrast" in clauses.words and clauses.formula)
    return Match.WORD if asked else Match.NONE


FAMILY = Family(__name__, (CONTRAST, *OF_ANY_FORMULA, *OF_THE_RESPONSE), _match)
