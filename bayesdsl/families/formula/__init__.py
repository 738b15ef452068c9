"""Formulas: their terms, the models that they allow, and the comparison of those models."""

from dataclasses import replace

from bayesdsl.families.scales import RSCALE_FIXED, RSCALE_NUMERIC
from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.common import LEVEL
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.settings import Choice, Expression, Flag, Level, Setting
from bayesdsl.syntax import tree

RSCALE_RANDOM = replace(
    RSCALE_FIXED,
    name="rscale_random",
    help="Gives random effects BayesFactor's Cauchy prior with this scale, in place of a half-Cauchy SD.",
    default=None,
    words={**RSCALE_FIXED.words, "nuisance": 1.0},
)
KEEP = Expression(
    "keep",
    "Terms that are in every model, untested.",
    "`~ age + sex`",
    True,
    known_as=("covariates", "adjust"),
)
SLOPES = Flag("slopes", "Adds the random slopes that the tested terms need.", True)
VAR_EQUAL = Flag(
    "var_equal", "Whether all cells or groups share one variance. Without it, that is checked.", None
)
MODEL_PRIOR = Expression(
    "model_prior",
    "The prior probabilities of a formula's submodels.",
    "`uniform` (the default), `bernoulli(p)` or `beta_binomial(a, b)`",
)
DISTRIBUTION: Choice[str | None] = Choice(
    "family",
    "The distribution of the response. Without it, the response's form and values decide.",
    ("gaussian", "binomial", "poisson", "negative_binomial", "ordinal", "cox"),
    None,
    hints={
        "multinomial": "test unordered categories in a table: `~ y + g; H0: independent vs H1: associated`",
        **dict.fromkeys(
            ("lognormal", "gamma"), "for skewed, positive values, put `log()` around the response"
        ),
        **dict.fromkeys(("quasipoisson", "negbin", "nb"), "write `family = negative_binomial`"),
        "logistic": "write `family = binomial`",
    },
)
LINK = Choice(
    "link",
    "The link of a binomial or ordinal response.",
    ("logit", "probit"),
    "logit",
    unused="only binomial and ordinal responses have a choice of link",
)
SUCCESS = Level("success", "The outcome that a binomial response counts, or the event of a survival time.")
OF_THE_RESPONSE: tuple[Setting[object], ...] = (DISTRIBUTION, LINK, SUCCESS)

OF_ANY_FORMULA: tuple[Setting[object], ...] = (
    RSCALE_FIXED,
    RSCALE_RANDOM,
    RSCALE_NUMERIC,
    KEEP,
    SLOPES,
    VAR_EQUAL,
    LEVEL,
)
"""Also of the tests that rest on a formula: orders of means, and contrasts."""


def _match(clauses: Clauses, opener: Opener) -> Match:
    if not clauses.hypotheses:
        return Match.SHAPE if clauses.formula and clauses.formula.left else Match.NONE
    models = not all(map(tree.is_prior, clauses.formulas))
    return Match.SHAPE if models and opener.offers("data") else Match.NONE


# What users of other tools type, and what to write here.
_HINTS = {
    **dict.fromkeys(("posthoc", "post_hoc"), "a formula gives post hoc tests by itself; see also `contrast`"),
    **dict.fromkeys(
        ("random", "whichrandom"), "a random factor is a term of the formula: `y ~ a + (1 | id)`"
    ),
    **dict.fromkeys(("iterations", "iter", "chains"), "remove it: there are no chains to tune"),
    **dict.fromkeys(("ns()", "bs()", "s()"), "there are no splines; for a curve, write `x + I(x^2)`"),
    **dict.fromkeys(
        ("cluster()", "frailty()"), "a Cox model cannot allow for clusters; other models take `+ (1 | id)`"
    ),
    "strata()": "there are no strata; adjust for that column with `keep`, or analyse each stratum with `by`",
}
_SETTINGS = (*OF_ANY_FORMULA, *OF_THE_RESPONSE, MODEL_PRIOR)
FAMILY = Family(__name__, _SETTINGS, _match, example="a formula (`y ~ a * b`)", hints=_HINTS)
