"""Rival distributions for one sample."""

from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.common import LEVEL
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.settings import Choice, Expression
from bayesdsl.syntax import tree

X = Expression("x", "A sample, typed out.", "`c(...)`", sample=True)
METHOD = Choice(
    "method",
    "How rival distributions are compared. The Poisson and the geometric alone default to `published`.",
    ("published", "fractional"),
    None,
)


def _match(clauses: Clauses, opener: Opener) -> Match:
    """Priors, rival distributions and models all look like `a ~ b`."""
    if not (formulas := clauses.formulas):
        return Match.NONE
    if isinstance(left := formulas[0].left, tree.Name) and left.text == X.name and clauses.has(X):
        return Match.WORD
    rights = [formula.right for formula in formulas if not tree.is_prior(formula)]
    words = [right.text for right in rights if isinstance(right, tree.Name) and right.text != "."]
    if words and opener.offers("data"):  # `y ~ gamma` is a model if the data have such a column
        return Match.NONE if len(words) < len(rights) or any(map(opener.data().find, words)) else Match.WORD
    return Match.WORD if words else Match.NONE


FAMILY = Family(__name__, (X, METHOD, LEVEL), _match)
