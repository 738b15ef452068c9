"""Least squares on chosen rows, for many samples of one size at once.

Values are shaped (samples, columns, rows) and are of order one. The triangular root of the sums of squares
comes from a QR decomposition, so a row far from the rest costs half as many digits. A long sample whose
columns are far from collinear has digits to spare, and takes the quicker Cholesky decomposition.
"""

from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.families.outliers.evaluators.records import ArrayRecord
from bayesdsl.numerics.batches import slices

RIDGE = 1e-13  # a spread given to every column, so that a root can be inverted whatever the rows
_CELLS = 60_000  # of one sample taken at once, to stay in cache
_WELL_CONDITIONED = 1e-3  # the least eigenvalue of a correlation matrix, which then costs three digits


@dataclass(frozen=True)
class Scatter(ArrayRecord):
    count: Floats  # (samples,): the total weight
    centre: Floats  # (samples, columns)
    root: Floats  # (samples, columns, columns): upper triangular, with root' root the sums of squares

    @property
    def whitener(self) -> Floats:
        """Takes deviations from the centre to coordinates whose sums of squares are the identity."""
        return np.asarray(np.linalg.inv(self.root), dtype=float).swapaxes(1, 2)

    @property
    def pivots(self) -> Floats:
        """The root of each column's sum of squares about its regression on those before it."""
        return np.abs(np.diagonal(self.root, axis1=1, axis2=2))

    @property
    def conditional_sd(self) -> Floats:
        """The standard deviation of each column, given all the others."""
        sd: Floats = 1 / np.sqrt(np.square(self.whitener).sum(axis=1) * self.count[:, None])
        return sd

    def distances(self, values: Floats) -> tuple[Floats, Floats]:
        """Each row's squared distance, in two parts: over all columns but the last, and the last given those.

        For a response in the last column these are the leverage less 1 / count, and residual^2 / RSS.
        """
        return self._squares(values, self.whitener[:, :-1]), self._squares(values, self.whitener[:, -1:])

    def whole_distances(self, values: Floats) -> Floats:
        """Each row's squared distance over all the columns."""
        return self._squares(values, self.whitener)

    def residuals(self, values: Floats) -> Floats:
        """The residuals of the last column, regressed on the others."""
        contrast = self.whitener[:, -1:] * self.root[:, -1:, -1:]
        residuals: Floats = (contrast @ values - contrast @ self.centre[:, :, None])[:, 0]
        return residuals

    def dependent(self, rounding: Floats) -> Bools:
        """Which columns are linear functions of earlier ones, to ten digits or to their `rounding`."""
        noise = np.sqrt(self.count)[:, None] * np.maximum(rounding, 10 * RIDGE)
        dependent: Bools = self.pivots <= np.maximum(1e-10 * np.linalg.norm(self.root, axis=1), noise)
        return dependent

    def _squares(self, values: Floats, directions: Floats) -> Floats:
        """The sum of the squares of each row's deviations along these directions."""
        squares = np.empty(values[:, 0].shape)
        for block in _blocks(values):
            along = directions @ (values[:, :, block] - self.centre[:, :, None])
            np.einsum("sjr,sjr->sr", along, along, out=squares[:, block])
        return squares


def fit(values: Floats, weights: Bools | Floats, added_sd: Floats | float = 0.0) -> Scatter:
    """The weighted mean and scatter matrix. `added_sd` regularises it, as noise in each column would."""
    samples, columns, _ = values.shape
    mass = weights.astype(float)
    count = mass.sum(axis=1)
    centre = (values @ mass[:, :, None])[:, :, 0] / count[:, None]
    factor = weights if weights.dtype == bool else np.sqrt(mass)
    root = np.eye(columns) * ((added_sd + RIDGE) * np.sqrt(count)[:, None])[:, :, None]
    blocks = _blocks(values)
    if len(blocks) > 1:
        squares = root * root
        for block in blocks:
            part = values[:, :, block] - centre[:, :, None]
            part *= factor[:, None, block]
            squares += part @ part.swapaxes(1, 2)
        size = np.sqrt(np.diagonal(squares, axis1=1, axis2=2))
        if np.linalg.eigvalsh(squares / size[:, None] / size[:, :, None]).min() > _WELL_CONDITIONED:
            return Scatter(count, centre, np.linalg.cholesky(squares, upper=True))
    for block in blocks:
        part = values[:, :, block]
        stacked = np.empty((samples, columns, columns + part.shape[2]))
        stacked[:, :, :columns] = root.swapaxes(1, 2)
        np.subtract(part, centre[:, :, None], out=stacked[:, :, columns:])
        stacked[:, :, columns:] *= factor[:, None, block]
        root = root_of(stacked.swapaxes(1, 2))
    return Scatter(count, centre, root)


def root_of(rows: Floats) -> Floats:
    """The upper triangular R with R' R = rows' rows."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _blocks(values: Floats) -> list[slice]:
    _, columns, rows = values.shape
    return slices(rows, max(_CELLS // columns, 8 * columns))
