"""A published regression, from its R2."""

from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.common import LEVEL
from bayesdsl.interpreter.common import SEQUENTIAL as SEQUENTIAL
from bayesdsl.interpreter.common import STOPPING as STOPPING
from bayesdsl.interpreter.domains import REAL as REAL
from bayesdsl.interpreter.domains import SIZE, Domain, whole_from
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.scales import RSCALE_NUMERIC
from bayesdsl.interpreter.settings import Choice as Choice
from bayesdsl.interpreter.settings import Expression as Expression
from bayesdsl.interpreter.settings import Swept
from bayesdsl.syntax import tree as tree

R2 = Swept(
    "R2",
    "The share of variance that a regression explains.",
    Domain("at least 0 and less than 1", 0, 1, open_low=False),
)
N = Swept("n", "The number of observations.", whole_from(3))
PREDICTORS = Swept("predictors", "The number of slopes in a regression.", SIZE)


def _match(clauses: Clauses, opener: Opener) -> Match:
    return Match.WORD if "beta" in clauses.words and not clauses.formulas else Match.NONE


FAMILY = Family(__name__, (R2, N, PREDICTORS, RSCALE_NUMERIC, LEVEL), _match)
