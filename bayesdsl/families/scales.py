"""The scales of the Cauchy priors on a linear model's effects, which several families take."""

from math import sqrt

from bayesdsl.interpreter.domains import Domain
from bayesdsl.interpreter.rows import Rows
from bayesdsl.interpreter.settings import Swept
from bayesdsl.results.notation import applied
from bayesdsl.results.records import PriorUsed

SCALE = Domain("from 1e-6 to 1e6", 1e-6, 1e6, open_low=False, open_high=False)

# The words are those of R's BayesFactor.
RSCALE_FIXED = Swept(
    "rscale_fixed",
    "The prior scale of the standardised effects of a fixed factor.",
    SCALE,
    1 / 2,
    {"medium": 1 / 2, "wide": sqrt(2) / 2, "ultrawide": 1.0},
)
RSCALE_NUMERIC = Swept(
    "rscale_numeric",
    "The prior scale of the standardised slopes of numeric predictors.",
    SCALE,
    sqrt(2) / 4,
    {"medium": sqrt(2) / 4, "wide": 1 / 2, "ultrawide": sqrt(2) / 2},
)


def scale_prior(rows: Rows, setting: Swept, hypothesis: str | None = None) -> PriorUsed:
    """The Cauchy prior that the scale sets, on the standardised effects of its kind."""
    scale = rows.constant(setting.name)
    effects = setting.name.replace("rscale", "effects")
    notation = (effects, "~", *applied("cauchy", 0.0, "r" if scale is None else scale))
    return PriorUsed(notation, hypothesis, default=not rows.stated(setting.name))
