"""The linear algebra of subjects' random effects, in time linear in the subjects.

"Subjects" are the levels of the grouping that has the most effects. Given the other coefficients they are
independent, so each needs only a small matrix. Arrays about them are shaped (effects, subjects, fits, ...),
and arrays about rows (rows, fits, ...).
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.generalised.families import gram, quadratic_forms

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array


class Products(NamedTuple):
    """The cross products of a weighted regression's columns, for each of several sets of weights."""

    own: Floats  # shaped (effects, effects, fits, subjects)
    across: Floats  # shaped (fits, subjects, effects, other coefficients)
    other: Floats


class Subjects:
    def __init__(self, subject: Ints, z: Floats, x: Floats) -> None:
        """`z` has a column for each of a subject's effects, and `x` for each of the other coefficients."""
        self.shape, self._x = (z.shape[1], int(subject.max()) + 1), x
        member = scipy.sparse.csr_array((np.ones(len(z), np.float32), (np.arange(len(z)), subject)))
        effects, columns = scipy.sparse.csr_array(z), scipy.sparse.csr_array(x)
        sparse = columns.nnz < x.size / 5  # as with items
        self.columns: Floats | csr_array = columns if sparse else x
        self._z, self._sum = _crossed(effects, member), member.T.tocsr()
        self._z_sum = self._z.T
        self._zz, self._zx = _crossed(effects, self._z).T, _crossed(_crossed(member, effects), columns).T
        self._xx = _crossed(columns, columns).T if sparse else None

    def spread(self, effects: Floats) -> Floats:
        """Multiply subjects' effects by the random design Z, which gives a value for each row."""
        return _product(self._z, effects.reshape(-1, *effects.shape[2:]))

    def gather(self, rows: Floats) -> Floats:
        """Multiply rows' values by the transpose of the random design Z, which sums them by effect."""
        return _product(self._z_sum, rows).reshape(*self.shape, *rows.shape[1:])

    def total(self, terms: Floats) -> Floats:
        """Each subject's sum of the terms, of which each observation has one, in its first row."""
        if len(terms) < self._sum.shape[1]:
            self._sum = self._sum[:, : len(terms)]
        return _product(self._sum, terms)

    def products(self, weight: Floats) -> Products:
        (count, subjects), size, weight = self.shape, self._x.shape[1], weight[..., 0]
        other = gram(self._x, weight) if self._xx is None else (self._xx @ weight).T.reshape(-1, size, size)
        return Products(
            (self._zz @ weight).reshape(count, count, subjects, -1).mT,
            np.ascontiguousarray((self._zx @ weight).T).reshape(-1, subjects, count, size),
            other,
        )

    def root(self, products: Products, precision: Floats) -> Floats:
        """Triangular roots of the covariances, given the other coefficients and the prior `precision`.

        They are shaped (fits, subjects, effects, effects). One effect at a time is eliminated for all
        subjects together, where LAPACK would take them singly.
        """
        count, subjects = self.shape
        matrix = np.array(np.broadcast_to(products.own, (count, count, len(precision), subjects)), order="C")
        root = np.zeros_like(matrix)
        root[range(count), range(count)] = 1
        for i in range(count):
            pivot = np.sqrt(np.maximum(matrix[i, i], 0) + precision[:, i, None])
            below = matrix[i + 1 :, i] / pivot
            matrix[i + 1 :, i + 1 :] -= below[:, None] * below
            root[: i + 1, i] /= pivot
            root[: i + 1, i + 1 :] -= root[: i + 1, i, None] * below
        return np.ascontiguousarray(root.transpose(2, 3, 0, 1))

    def variances(self, root: Floats, shared: Floats, precision: Floats) -> Floats:
        """The variances of the rows' linear predictors, when the other coefficients have this precision."""
        covariance = np.asarray(np.linalg.inv(precision), float)
        fits, size = covariance.shape[:2]
        slopes = root @ shared
        across = (slopes.reshape(fits, -1, size) @ covariance).reshape(slopes.shape)
        own = (root @ root.mT + across @ slopes.mT).transpose(2, 3, 1, 0).reshape(-1, fits)
        if self._xx is None:
            fixed = quadratic_forms(self._x, covariance)
        else:
            fixed = self._xx.T @ covariance.reshape(fits, -1).T
        return np.asarray(fixed + self._zz.T @ own - 2 * (self._zx.T @ across.reshape(fits, -1).T))[..., None]


def times(matrices: Floats, effects: Floats) -> Floats:
    """Each subject's matrix times its effects."""
    return np.asarray(matrices @ effects.transpose(2, 1, 0, 3)).transpose(2, 1, 0, 3)


def _crossed(first: "csr_array", second: "csr_array") -> "csr_array":
    """In each row, every product of a column of the first and one of the second, which varies fastest."""
    rows = np.repeat(np.arange(first.shape[0]), np.diff(first.indptr))
    partners = second[rows]
    counts = np.diff(partners.indptr)
    columns = np.repeat(first.indices.astype(np.intp) * second.shape[1], counts) + partners.indices
    return scipy.sparse.csr_array(
        (np.repeat(first.data, counts) * partners.data, columns, partners.indptr[first.indptr]),
        (first.shape[0], first.shape[1] * second.shape[1]),
    )


def _product(matrix: "csr_array | csc_array", values: Floats) -> Floats:
    return np.asarray(matrix @ values.reshape(len(values), -1)).reshape(matrix.shape[0], *values.shape[1:])
