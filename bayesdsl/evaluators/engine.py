"""What a formula asks of the evaluator that fits its models, whether they are linear or generalised.

Every model has the linear predictor

    intercept + sum over terms of effect[cell of the term's factors] * product of (x - mean of x),

with the term's numeric variables x in the data's units, and random effects at zero.
"""

from collections.abc import Callable
from typing import Protocol

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.linear.design import Design, Scales
from bayesdsl.evaluators.linear.functions import Combinations, Estimates, Mixture
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.results.evidence import Evidence

__all__ = ["Combinations", "Engine", "Estimates", "Mixture", "Posterior"]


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
