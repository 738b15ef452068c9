"""Goodness of fit: the shares of several categories against stated ones."""

from bayesdsl.families.contingency import CONCENTRATION
from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.common import LEVEL, SEQUENTIAL, STOPPING
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.settings import Expression
from bayesdsl.syntax import tree

COUNTS = Expression(
    "counts", "How often each category was seen.", "`c(315, 108)`, or `c(round = 315, wrinkled = 108)`"
)


def _match(clauses: Clauses, opener: Opener) -> Match:
    words, formula = clauses.words.keys(), clauses.formula
    if (
        clauses.formulas
        or not words & {"p", "equal"}
        or any(isinstance(part, tree.Index) for part in clauses.parts)
    ):
        return Match.NONE
    # `p = 0.5` is a test of one proportion, whatever the formula.
    categories = formula and not formula.left and any(isinstance(part, tree.Call) for part in clauses.parts)
    return (
        Match.WORD if categories or clauses.has(COUNTS) or words & {"equal", "unconstrained"} else Match.NONE
    )


FAMILY = Family(__name__, (COUNTS, CONCENTRATION, SEQUENTIAL, STOPPING, LEVEL), _match)
