"""Contingency tables: independence against association."""

from typing import Literal, TypeAlias, get_args

from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.common import EVERY, LEVEL, SEQUENTIAL, STOPPING
from bayesdsl.interpreter.domains import Domain
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.settings import Choice, Expression, Swept

Sampling: TypeAlias = Literal["joint", "rows", "cols", "poisson", "both"]
CLAIMS = ("independent", "associated")

TABLE = Expression("table", "The counts of a two-way table.", "`rbind(c(10, 20), c(30, 40))`, or `cbind()`")
SAMPLING: Choice[Sampling] = Choice(
    "sampling", "Which totals of a table the design fixed.", get_args(Sampling), "joint"
)
CONCENTRATION = Swept(
    "concentration",
    "The Dirichlet prior's count in each cell. A larger one expects a weaker association.",
    Domain("from 1 to 1,000,000", 1, 1e6, open_low=False, open_high=False),
    1.0,
)


def _match(clauses: Clauses, opener: Opener) -> Match:
    return Match.WORD if clauses.words.keys() & CLAIMS and not clauses.formulas else Match.NONE


FAMILY = Family(__name__, (TABLE, SAMPLING, CONCENTRATION, SEQUENTIAL, STOPPING, EVERY, LEVEL), _match)
