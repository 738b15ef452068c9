"""Formulas: their terms, the models that they allow, and the comparison of those models."""

from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.common import SEQUENTIAL as SEQUENTIAL
from bayesdsl.interpreter.common import STOPPING as STOPPING
from bayesdsl.interpreter.domains import REAL as REAL
from bayesdsl.interpreter.domains import SIZE as SIZE
from bayesdsl.interpreter.domains import Domain as Domain
from bayesdsl.interpreter.domains import whole_from as whole_from
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.settings import Choice as Choice
from bayesdsl.interpreter.settings import Expression
from bayesdsl.interpreter.settings import Swept as Swept
from bayesdsl.syntax import tree

_SETTINGS = tuple(
    Expression(name, "", "", name in ("keep",))
    for name in ["rscale_fixed", "rscale_random", "rscale_numeric", "keep", "model_prior", "slopes"]
)  # LEGACY


def _match(clauses: Clauses, opener: Opener) -> Match:
    if not clauses.hypotheses:
        return Match.SHAPE if clauses.formula and clauses.formula.left else Match.NONE
    models = not all(map(tree.is_prior, clauses.formulas))
    return Match.SHAPE if models and opener.offers("data") else Match.NONE


FAMILY = Family(__name__, _SETTINGS, _match, example="a formula (`y ~ a * b`)")
