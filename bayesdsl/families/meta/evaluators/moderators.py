"""Meta-regression with normal priors on the coefficients, which integrate out exactly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.families.meta.evaluators.studies import Estimates
from bayesdsl.numerics.logs import log_sum


@dataclass(frozen=True)
class Regression:
    """The average of the models that have each of these `subsets` of the columns of `x`.

    The columns are scaled so that each coefficient is normal(0, 1).
    """

    studies: Estimates
    x: Floats
    subsets: Sequence[Bools]

    def __call__(self, mu: Floats, tau: Floats) -> tuple[Floats, float]:
        precision, scores = self._normal_equations(mu, tau)
        gains = []
        for subset in self.subsets:
            root = np.linalg.cholesky(precision[:, subset][..., subset])
            explained = (np.linalg.solve(root, scores[:, subset]) ** 2).sum(axis=1)
            gains.append(explained.T / 2 - np.log(root.diagonal(axis1=1, axis2=2)).sum(axis=1))
        return self.studies(mu, tau)[0] + log_sum(np.array(gains), axis=0) - np.log(len(gains)), 0.0

    def posterior(self, mu: Floats, tau: Floats, contrast: Floats) -> tuple[Floats, Floats]:
        """The mean, shaped (mu, tau), and SD of a weighted sum of the coefficients, given all the columns."""
        precision, scores = self._normal_equations(mu, tau)
        spread = np.linalg.solve(precision, contrast)
        return np.einsum("tc,tcm->mt", spread, scores), np.sqrt(spread @ contrast)

    def _normal_equations(self, mu: Floats, tau: Floats) -> tuple[Floats, Floats]:
        weighted = self.x.T * self.studies.weights(tau)[:, None]
        scores = (weighted @ self.studies.y)[..., None] - weighted.sum(axis=2)[..., None] * mu
        return weighted @ self.x + np.eye(self.x.shape[1]), scores
