"""Tests of one parameter. `families.py` lists them; every other module here serves them all."""

from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.common import SEQUENTIAL, STOPPING
from bayesdsl.interpreter.domains import REAL as REAL
from bayesdsl.interpreter.domains import SIZE as SIZE
from bayesdsl.interpreter.domains import Domain as Domain
from bayesdsl.interpreter.domains import whole_from as whole_from
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.settings import Choice as Choice
from bayesdsl.interpreter.settings import Expression
from bayesdsl.interpreter.settings import Swept as Swept
from bayesdsl.syntax import tree as tree

_SETTINGS = tuple(
    Expression(name, "", "")
    for name in [
        "t",
        "xbar",
        "xbar1",
        "xbar2",
        "estimate",
        "n",
        "n1",
        "n2",
        "sd",
        "sd1",
        "sd2",
        "sigma",
        "sigma2",
        "se",
        "df",
        "exposure",
        "exposure1",
        "exposure2",
        "successes",
        "successes1",
        "successes2",
        "count",
        "count1",
        "count2",
        "r",
        "var_equal",
        "family",
        "x",
        "y",
        "success",
        "method",
    ]
)  # LEGACY
_PAIRED = Expression(
    "paired",
    "",
    "",
    True,
    unused="pairs are `y ~ g; paired = id` or the `t, n` of differences; an ANOVA takes `+ (1 | id)`",
)

# What users of other tools type, and what to write here.
_HINTS = {
    "prior": "write `prior: delta ~ cauchy(0, 1)`, with a colon",
    "prior_scale": "write `prior: delta ~ cauchy(0, 1)`",
    "rscale": "write `prior: delta ~ cauchy(0, 1)`; a formula takes `rscale_fixed` and the like",
    "alternative": "state it in the hypotheses: `H0: delta = 0 vs H1: delta > 0`",
    "mu": "state it in the hypotheses: `H0: mu = 5 vs H1: mu != 5`; the sample mean is `xbar`",
    "mean": "did you mean `xbar`?",
    "s": "did you mean `sd`?",
    "var": "did you mean `sigma2`?",
    "variance": "did you mean `sigma2`?",
    "rho": "the sample correlation is `r`",
    "tau": "the sample correlation is `r`, for Kendall's too",
}


def _match(clauses: Clauses, opener: Opener) -> Match:
    return Match.POSSIBLE if clauses.hypotheses or clauses.formula else Match.NONE


FAMILY = Family(
    __name__,
    (*_SETTINGS, _PAIRED, SEQUENTIAL, STOPPING),
    _match,
    ("meta",),
    "hypotheses (`H0: mu = 0 vs H1: mu != 0`)",
    _HINTS,
)
