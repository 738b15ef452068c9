"""What a formula asks of the evaluator that fits its models, whether they are linear or generalised.

Every model has the linear predictor

    intercept + sum over terms of effect[cell of the term's factors] * product of (x - mean of x),

with the term's numeric variables x in the data's units, and random effects at zero.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.linear.design import Design, Scales
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.results.evidence import Evidence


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


class Posterior(Protocol):
    """Of one model. Values are in the response's units, or on the link's scale."""

    def estimates(self, functions: Combinations, level: float, standardised: bool = False) -> Estimates:
        """Of each function, or if `standardised` of each over the residual SD."""

    def mixture(self, functions: Combinations) -> Mixture:
        """Of the functions together."""

    def contrasts(self, functions: Combinations, origin: Floats) -> Likelihood:
        """A row for each function: the likelihood of delta = (function - origin) / residual SD.

        The other effects keep their prior, given delta. The functions have no intercept.
        """


class Engine(Protocol):
    """One sample, ready to weigh any model made of its design's terms."""

    @property
    def design(self) -> Design: ...

    def evidence(
        self,
        models: Bools,
        scales: Scales,
        advance: Callable[[float], None] = ...,
        rough: bool = False,
    ) -> Evidence:
        """Of `models`, shaped (models, terms), under each row of `scales`.

        The free constant is the same in every call, so that a search can pool its batches. `advance` is told
        the share that is done. A `rough` value need only be good to about 0.02.
        """

    def within_reach(self, model: Bools) -> bool:
        """Whether the model can have a posterior. It may have a Bayes factor even if not."""

    def posterior(self, model: Bools, scales: Scales) -> Posterior:
        """Of the model that holds these terms, under `scales` of one row."""
