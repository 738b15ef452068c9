"""A published regression, from its R2 or its F."""

from bayesdsl.families.scales import RSCALE_NUMERIC
from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.common import LEVEL
from bayesdsl.interpreter.domains import NON_NEGATIVE, SIZE, Domain, whole_from
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.settings import Swept

R2 = Swept(
    "R2",
    "The share of variance that a regression explains.",
    Domain("at least 0 and less than 1", 0, 1, open_low=False),
)
N = Swept("n", "The number of observations.", whole_from(3))
PREDICTORS = Swept("predictors", "The number of slopes in a regression.", SIZE)
F = Swept("F", "The F statistic of all the slopes together.", NON_NEGATIVE)
DF1 = Swept("df1", "The degrees of freedom of F's numerator.", SIZE)
DF2 = Swept("df2", "The degrees of freedom of F's denominator.", SIZE)


def _match(clauses: Clauses, opener: Opener) -> Match:
    return Match.WORD if "beta" in clauses.words and not clauses.formulas else Match.NONE


FAMILY = Family(__name__, (R2, N, PREDICTORS, F, DF1, DF2, RSCALE_NUMERIC, LEVEL), _match)
