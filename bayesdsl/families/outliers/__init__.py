"""`outliers(a, b, c)` and `outliers(y ~ x)`: one result row for each observation."""

from bayesdsl import limits
from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.domains import PROBABILITY, Domain, whole_from
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import NEWDATA, Opener
from bayesdsl.interpreter.settings import Choice, Expression, Flag, Number, Swept

ID = Expression("id", "Names the rows that `outliers()` judges.", "a column", names_columns=True)
P_NONE = Swept(
    "p_none", "The prior probability that a sample has no outlier. It sets `k`.", PROBABILITY, 0.95
)
K = Swept(
    "k",
    "How far out an outlier lies: a squared Mahalanobis distance or, for a formula, standard deviations.",
    Domain("between 1e-6 and 1e6", 1e-6, 1e6, open_low=False, open_high=False),
)
METHOD = Choice(
    "method",
    "With `published`, outliers are judged by one normal model of all the rows, as in the papers.",
    ("unmasked", "published"),
    "unmasked",
)
TRANSFORM = Flag(
    "transform",
    "With `FALSE`, `outliers()` takes columns and errors to be symmetric, and transforms nothing.",
    True,
    unused="nothing is transformed under `method = published` or a stated prior",
)
DRAWS = Number(
    "draws", "Simulates outlier probabilities, in place of the exact ones.", whole_from(2, limits.DRAWS), None
)
SEED = Number("seed", "The seed of that simulation.", whole_from(0), 1.0)


def _match(clauses: Clauses, opener: Opener) -> Match:
    return Match.CALL if clauses.has("outliers()") else Match.NONE


FAMILY = Family(
    __name__,
    (ID, NEWDATA, P_NONE, K, METHOD, TRANSFORM, DRAWS, SEED),
    _match,
    calls=("outliers",),
    example="`outliers(...)`",
    seeks_far_values=True,
)
