"""The ratio of two normal variances (Dablander, van den Bergh, Wagenmakers and Ly 2024)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats
from bayesdsl.evaluators.parameter.classical import p_value
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.numerics.axes import LOG, Transform
from bayesdsl.numerics.quadrature import Mark
from bayesdsl.numerics.special import log_beta_kernel


def variances_prior(null: Floats) -> Prior:
    """ratio / (ratio + null) ~ beta(1/2, 1/2). For equal variances, that is the first group's share."""
    half = np.full_like(null, 0.5)
    return Prior("beta_prime", (half, half, null))


@dataclass(frozen=True)
class TwoVariances(Likelihood):
    """(sd1 / sd2)^2 / ratio ~ F(n1 - 1, n2 - 1), for positive sds and samples of at least 2.

    That is what is left under flat priors on the means and on the log of the common scale.
    A size need not be whole: heavy tails make a sample count as a smaller one.
    """

    sd1: Floats
    n1: Floats
    sd2: Floats
    n2: Floats

    axis: ClassVar[Transform] = LOG

    @property
    def estimate(self) -> Floats:
        return (self.sd1 / self.sd2) ** 2

    def log_likelihood(self, position: Floats) -> Floats:
        df1, df2 = self.n1 - 1, self.n2 - 1
        return log_beta_kernel(df1 / 2, df2 / 2, np.log(df1 / df2) + (self.peak().centre - position))

    def peak(self) -> Mark:
        return Mark(2 * np.log(self.sd1 / self.sd2), np.sqrt(2 / (self.n1 - 1) + 2 / (self.n2 - 1)))

    def classical(self, null: Floats, side: int) -> Columns:
        with np.errstate(all="ignore"):
            f, df1, df2 = self.estimate / null, self.n1 - 1, self.n2 - 1
        below, above = np.array([special.fdtr(df1, df2, f), special.fdtrc(df1, df2, f)], dtype=float)
        return {"F": f, "df1": df1, "df2": df2, "p_value": p_value(below, above, side)}
