"""One standardised effect common to several studies (Rouder and Morey 2011)."""

from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Columns, Floats
from bayesdsl.evaluators.parameter.classical import z_columns
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.t_test import TTest
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.quadrature import Mark

CELLS = 2**15  # nodes times rows times studies evaluated together


@dataclass(frozen=True)
class CommonEffect(Likelihood):
    """The product of the studies' t likelihoods. The arrays are shaped (rows, studies)."""

    t: Floats
    n_eff: Floats
    df: Floats

    @property
    def estimate(self) -> Floats:
        """The inverse-variance weighted mean of the studies' effects."""
        return self._pooled().centre

    def _pooled(self) -> Mark:
        weight = self.n_eff / (1 + self.t**2 / (2 * self.df))
        total = weight.sum(axis=1)
        return Mark((weight * self.t / np.sqrt(self.n_eff)).sum(axis=1) / total, 1 / np.sqrt(total))

    def log_likelihood(self, position: Floats) -> Floats:
        total = np.zeros_like(position)
        for some in slices(self.t.shape[1], CELLS // position.size):
            t, n_eff, df = (values[:, some].T for values in (self.t, self.n_eff, self.df))
            studies = TTest(t.ravel(), n_eff.ravel(), df.ravel())
            terms = studies.log_likelihood(np.tile(position, len(t)))
            total += terms.reshape(len(position), *t.shape).sum(axis=1)
        return total

    def peak(self) -> Mark:
        """The mode and width of the likelihood, by Newton's method from the inverse-variance estimate."""
        centre, width = self._pooled()
        for _ in range(30):
            below, here, above = self.log_likelihood(centre + width * np.array([[-1.0], [0.0], [1.0]]))
            curvature = np.clip(2 * here - below - above, 0.01, None)
            step = (above - below) / (2 * curvature)
            centre, width = centre + step * width, width / np.sqrt(curvature)
            if not (np.abs(step) > 0.5).any():
                break
        return Mark(centre, width)

    def classical(self, null: Floats, side: int) -> Columns:
        """The fixed-effect z test."""
        pooled = self._pooled()
        return z_columns((pooled.centre - null) / pooled.width, side)
