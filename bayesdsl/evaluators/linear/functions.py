"""Linear functions of a model's effects, and summaries of their posterior."""

from collections.abc import Mapping
from typing import NamedTuple

from bayesdsl.arrays import Floats


class Combinations(NamedTuple):
    """Linear functions of the intercept and the fixed effects, such as marginal means and contrasts.

    `terms` maps a fixed term's place in the design to its weights, shaped (functions, cells). Its cells are
    the combinations of its factors' levels, the last factor varying fastest; with no factor it has one.
    """

    intercept: Floats  # (functions,)
    terms: Mapping[int, Floats]


class Estimates(NamedTuple):
    """Posterior means and central credible intervals."""

    mean: Floats
    lower: Floats
    upper: Floats


class Mixture(NamedTuple):
    """A joint posterior, as multivariate t distributions with `df` degrees of freedom (infinite: normal)."""

    weights: Floats  # (components,), summing to 1
    location: Floats  # (components, functions)
    scale: Floats  # (components, functions, functions)
    df: float
