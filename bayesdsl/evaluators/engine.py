"""What a formula asks of the evaluator that fits its models, whether they are linear or generalised.

Every model has the linear predictor

    intercept + sum over terms of effect[cell of the term's factors] * product of (x - mean of x),

with the term's numeric variables x in the data's units, and random effects at zero.
"""

from typing import Protocol

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.linear.design import Design, Scales
from bayesdsl.evaluators.linear.functions import Combinations, Estimates, Mixture
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.progress import Advance
from bayesdsl.results.evidence import Evidence

__all__ = ["Combinations", "Engine", "Estimates", "Mixture", "Posterior"]


class Posterior(Protocol):
    """The posterior of one model's effects, in the response's units or on the link's scale."""

    def estimates(self, functions: Combinations, level: float, standardised: bool = False) -> Estimates:
        """Each linear function's estimate and credible interval; if `standardised`, in residual SDs."""

    def mixture(self, functions: Combinations) -> Mixture:
        """The joint posterior of the linear functions, as a mixture of multivariate t distributions."""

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
        advance: Advance = ...,
        rough: bool = False,
        others: int = 0,
    ) -> Evidence:
        """The marginal likelihoods of `models`, shaped (models, terms), under each row of prior `scales`.

        The free constant is the same in every call, so that a search can pool its batches. `advance` is told
        the share that is done. A `rough` value need only be good to a few hundredths. `others` counts
        the test's other samples, which share the time and memory for more than is required.
        """

    def within_reach(self, model: Bools) -> bool:
        """Whether the model can have a posterior. It may have a Bayes factor even if not."""

    def posterior(self, model: Bools, scales: Scales) -> Posterior:
        """The posterior of the model that has these terms, under prior `scales` of one row."""
