"""Kendall's tau (van Doorn, Ly, Marsman and Wagenmakers 2018)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from bayesdsl.arrays import Columns, Floats
from bayesdsl.evaluators.parameter.classical import z_columns
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.numerics.axes import IDENTITY, Transform
from bayesdsl.numerics.quadrature import Mark


@dataclass(frozen=True)
class Kendall(Likelihood):
    """Without ties, the standardised statistic is normal(1.5 tau sqrt(n), 1).

    `tau` is the sample's, and `null_se` its standard error under independence, if the ties are known.
    Ties widen the likelihood by as much as they widen that standard error.
    """

    tau: Floats
    n: Floats
    null_se: Floats | None = None

    axis: ClassVar[Transform] = replace(IDENTITY, low=-1.0, high=1.0)

    @property
    def estimate(self) -> Floats:
        return self.tau

    @property
    def _se(self) -> Floats:
        untied = np.sqrt((4 * self.n + 10) / (9 * self.n * (self.n - 1)))
        return untied if self.null_se is None else self.null_se

    def log_likelihood(self, position: Floats) -> Floats:
        centre, width = self.peak()
        return -0.5 * ((position - centre) / width) ** 2

    def peak(self) -> Mark:
        """The statistic is tau n (n - 1) / 2 over sqrt(n (n - 1) (2 n + 5) / 18)."""
        shrinkage = np.sqrt((self.n - 1) / (self.n + 2.5))
        return Mark(self.tau * shrinkage, self._se * shrinkage)

    def classical(self, null: Floats, side: int) -> Columns:
        """The normal approximation, as in R's cor.test(exact = FALSE)."""
        return z_columns((self.tau - null) / self._se, side)

    def place(self, prior: Prior) -> Prior:
        """The stretched beta is that of Pearson's rho, which is sin(pi tau / 2) in a normal population."""
        return replace(prior, link="sine") if prior.name == "stretched_beta" and not prior.link else prior
