"""Order and equality constraints on the means of groups."""

from bayesdsl.families.formula import OF_ANY_FORMULA
from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.syntax import tree


def _match(clauses: Clauses, opener: Opener) -> Match:
    return Match.WORD if any(isinstance(part, tree.Index) for part in clauses.parts) else Match.NONE


FAMILY = Family(__name__, OF_ANY_FORMULA, _match)
