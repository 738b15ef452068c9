"""Tests of one parameter. `procedures.py` lists them; every other module here serves them all."""

from bayesdsl.families.parameter.ranked import is_ranked
from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.common import EVERY, LEVEL, SEQUENTIAL, STOPPING
from bayesdsl.interpreter.domains import CORRELATION, COUNT, NON_NEGATIVE, POSITIVE, REAL, SIZE
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.settings import Choice, Expression, Flag, Level, Swept, Vector

_OF_A_SAMPLE = (
    Swept("n", "The number of observations or pairs.", SIZE),
    Swept("xbar", "The sample's mean.", REAL, known_as=("mean",)),
    Swept("sd", "The sample's standard deviation.", NON_NEGATIVE, known_as=("s",)),
    Swept("successes", "The number of successes.", COUNT),
    Swept("count", "The number of events.", COUNT),
    Swept("exposure", "The time or size over which events were counted.", POSITIVE),
)
_OF_GROUPS = (
    Swept(f"{each.name}{side}", f"The same as `{each.name}`, for the {which} of two groups.", each.domain)
    for each in _OF_A_SAMPLE
    for side, which in ((1, "first"), (2, "second"))
)
SUMMARIES = {
    setting.name: setting
    for setting in (
        *_OF_A_SAMPLE,
        *_OF_GROUPS,
        Swept("t", "The t statistic.", REAL),
        Swept("r", "The sample's correlation, Pearson's or Kendall's.", CORRELATION),
        Swept("sigma", "The population's standard deviation, if it is known.", POSITIVE),
        Swept("sigma2", "The population's variance, if it is known.", POSITIVE, known_as=("var", "variance")),
        Swept("estimate", "An estimate of `theta`.", REAL),
        Swept("se", "The standard error of `estimate`, or of Kendall's `r` under independence.", POSITIVE),
        Swept("df", "The degrees of freedom of that standard error, for `estimate`.", POSITIVE),
    )
}

X = Vector("x", "The observations, typed out.", REAL, sample=True)
Y = Vector("y", "The observations of a second group, or the partners of `x`.", REAL, sample=True)
PAIRED = Expression(
    "paired",
    "Compares two measurements of each subject.",
    "the column of ids; or `TRUE`, for `x` and `y` or for summaries of differences",
    names_columns=True,
    unused="pairs are `y ~ g; paired = id` or the `t, n` of differences; an ANOVA takes `+ (1 | id)`",
)
SUCCESS = Level("success", "The outcome that a proportion counts.")
REFERENCE = Level(
    "reference",
    "The group that each of the others is compared with.",
    known_as=("control",),
    unused="a formula compares every pair; for one of them, write `contrast = mu[new] - mu[control]`",
)
EXPOSURES = Expression(
    "exposure",
    "The exposure of each raw count.",
    "a column, or a number",
    True,
    unused="in a comparison of models, add it to the formula: `+ offset(log(exposure))`",
)
KEEP = Expression(
    "keep",
    "What a partial correlation holds constant.",
    "`~ z1 + z2`",
    True,
    unused="to compare groups adjusted for covariates, add `contrast = mu[a] - mu[b]`, and test `delta`",
)
VAR_EQUAL = Flag("var_equal", "Whether two groups share one variance. Without it, that is checked.", None)
DISTRIBUTION: Choice[str | None] = Choice(
    "family",
    "The distribution of raw data, for variances, correlations and rates. Without it, that is checked.",
    ("gaussian", "poisson", "negative_binomial"),
    None,
)
METHOD = Choice("method", "`published` repeats the papers' own formula.", ("default", "published"), "default")

# What users of other tools type, and what to write here.
_HINTS = {
    "prior": "write `prior: delta ~ cauchy(0, 1)`, with a colon",
    "prior_scale": "write `prior: delta ~ cauchy(0, 1)`",
    "rscale": "write `prior: delta ~ cauchy(0, 1)`; a formula takes `rscale_fixed` and the like",
    "alternative": "state it in the hypotheses: `H0: delta = 0 vs H1: delta > 0`",
    "mu": "state it in the hypotheses: `H0: mu = 5 vs H1: mu != 5`; the sample mean is `xbar`",
    "rho": "the sample correlation is `r`",
    "tau": "the sample correlation is `r`, for Kendall's too",
}


def _match(clauses: Clauses, opener: Opener) -> Match:
    if not clauses.formulas and is_ranked(clauses.formula):
        return Match.WORD
    return Match.POSSIBLE if clauses.hypotheses or clauses.formula else Match.NONE


_DATA = (X, Y, PAIRED, SUCCESS, REFERENCE, EXPOSURES, KEEP)
FAMILY = Family(
    __name__,
    (*SUMMARIES.values(), *_DATA, VAR_EQUAL, DISTRIBUTION, METHOD, SEQUENTIAL, STOPPING, EVERY, LEVEL),
    _match,
    example="hypotheses (`H0: mu = 0 vs H1: mu != 0`)",
    hints=_HINTS,
)
