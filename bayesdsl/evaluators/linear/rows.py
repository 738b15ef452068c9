"""The likelihood from V itself, which is the quickest when there are fewer rows than effects."""

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.groups import blocks
from bayesdsl.evaluators.linear.lattice import Likelihood, Peak
from bayesdsl.evaluators.linear.likelihood import DenseLikelihood
from bayesdsl.evaluators.linear.reduction import EPSILON

_LARGEST = 1e4  # g at the mode: rounding grows with it, and at this size stays below 1e-6 where there is mass


def quickest(likelihood: Likelihood, peak: Peak) -> Likelihood:
    """The same likelihood, for sampling."""
    if not isinstance(likelihood, DenseLikelihood):
        return likelihood
    reduced = likelihood.subjects.reduced
    size = len(reduced.rows.cell)
    suits = _cost(size) < likelihood.cost and peak.g.max() * reduced.n / size < _LARGEST
    return RowLikelihood(likelihood) if suits else likelihood


def _cost(size: int) -> float:
    return 100 + 3 * size**2 + size**3 / 100


class RowLikelihood:
    """A `Likelihood` from the Cholesky factor of [[V, y], [y', 2]], whose last row is V^(-1/2) y."""

    def __init__(self, dense: DenseLikelihood) -> None:
        layout, reduced = dense.subjects.layout, dense.subjects.reduced
        self.df, self.widths, self.cost = dense.df, dense.widths, _cost(len(reduced.rows.cell))
        local, shared = np.split(layout.matrix(reduced, reduced.rows), [layout.depth], axis=1)
        shared, subject = shared @ dense.basis, layout.subject[reduced.rows.cell]
        kernels = [
            local[:, part] @ local[:, part].T * (subject[:, None] == subject)
            for part in layout.local.values()
        ]
        for position in range(dense.locals, len(dense.owners)):
            columns = shared[:, 1:-1][:, dense.owner == position]
            kernels.append(columns @ columns.T)
        contrasts = np.linalg.qr(shared[:, :1], mode="complete").Q[:, 1:]
        self._kernels = np.pad(contrasts.T @ np.array(kernels) @ contrasts, [(0, 0), (0, 1), (0, 1)])
        # Keeps rounding from making a matrix indefinite.
        sizes = np.trace(self._kernels, axis1=1, axis2=2)
        self._kernels += 8 * EPSILON * sizes[:, None, None] * np.eye(len(contrasts))
        self._base = np.eye(len(contrasts))
        self._base[-1] = np.append(shared[:, -1] @ contrasts, 2)

    def at(self, g: Floats) -> tuple[Floats, Floats]:
        log_det, unexplained = np.empty((2, len(g)))
        for part in blocks(len(g), 4 * self._base.size):
            factors = np.linalg.cholesky(np.tensordot(g[part], self._kernels, 1) + self._base)
            log_det[part] = 2 * np.log(factors.diagonal(axis1=1, axis2=2)[:, :-1]).sum(axis=1)
            unexplained[part] = np.vecdot(factors[:, -1, :-1], factors[:, -1, :-1])
        return log_det, unexplained

    def focus(self, g: Floats, unexplained: float) -> None:
        """Q is a sum of squares here."""
