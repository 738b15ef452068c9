"""The t test, as a likelihood of the standardised effect delta."""

from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Columns, Floats
from bayesdsl.evaluators.parameter.hypotheses import Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.normal_mean import t_columns
from bayesdsl.evaluators.zellner_siow import log_g_mixture
from bayesdsl.numerics.chi import reduced_log_mgf
from bayesdsl.numerics.quadrature import Mark


@dataclass(frozen=True)
class TTest(Likelihood):
    """t ~ noncentral t(df, delta sqrt(n_eff)), where `n_eff` is n, or n1 n2 / (n1 + n2), and df >= 1."""

    t: Floats
    n_eff: Floats
    df: Floats

    @property
    def estimate(self) -> Floats:
        return self.t / np.sqrt(self.n_eff)

    def log_likelihood(self, position: Floats) -> Floats:
        """Against delta = 0 the ratio is exp(-ncp^2 / 2) E exp(z X).

        Here ncp = delta sqrt(n_eff), z = ncp t / sqrt(df + t^2) and X ~ chi(df + 1).
        """
        if not position.any():
            return np.zeros_like(position)
        total = self.df + self.t**2
        z = position * (self.t * np.sqrt(self.n_eff / total))
        # ncp^2 - max(z, 0)^2, as a sum
        excess = position**2 * (self.n_eff * self.df / total) + np.minimum(z, 0) ** 2
        return reduced_log_mgf(self.df + 1, z) - 0.5 * excess

    def peak(self) -> Mark:
        centre = self.estimate * np.sqrt(1 + 0.5 / self.df * self.t**2 / (self.t**2 + 2 * self.df))
        return Mark(centre, np.sqrt((1 + self.t**2 / (2 * self.df)) / self.n_eff))

    def classical(self, null: Floats, side: int) -> Columns:
        return t_columns(self.t, self.df, side)

    def shortcut(self, region: Region) -> tuple[Floats, Floats] | None:
        """A Cauchy prior about 0 is a normal one whose variance has an inverse gamma distribution."""
        (low, high), prior = region.intervals[0], region.prior
        if prior.name != "cauchy" or prior.link:
            return None
        location, scale = prior.arguments
        if not ((low == -np.inf) & (high == np.inf) & (location == 0)).all():
            return None
        total = self.df + self.t**2
        return log_g_mixture(self.t**2 / total, self.df / total, self.df + 1, 1, self.n_eff * scale**2 / 2)
