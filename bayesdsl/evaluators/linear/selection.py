"""The fixed columns of a design, and the choice among them that each model makes."""

import math
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.faults import collinear
from bayesdsl.evaluators.linear.products import Products
from bayesdsl.evaluators.linear.reduction import Reduced

_COLLINEAR = 1e-7  # the share of a numeric column's length that the others must leave, as in R's lm


class Selection(NamedTuple):
    """Models with the same random terms. Each has the intercept, its own fixed columns, and then zeros."""

    basis: Floats  # (models, all fixed columns, own columns), orthonormal
    owner: Ints  # (models, own columns but the intercept): which of the fixed terms' g's each has
    held: Bools  # (models, g's), the random terms' first

    def take(self, models: Ints | slice) -> "Selection":
        return Selection(self.basis[models], self.owner[models], self.held[models])

    def restrict(self, products: Products) -> Products:
        """From products of all fixed columns, led by (models or 1, points), to those of each model's own."""
        basis, (gram, cross, squares, log_det, centre) = self.basis[:, None], products
        own, models = basis.mT @ centre, np.zeros((len(basis), 1))
        if centre.any():  # a model's response keeps the effects that the model lacks
            rest = centre - basis @ own
            squares, cross = squares + (rest * (2 * cross + gram @ rest)).sum(axis=-2), cross + gram @ rest
        gram, cross = basis.mT @ gram @ basis, basis.mT @ cross
        return Products(gram, cross, squares + models[..., None], log_det + models, own)

    def factorise(self, products: Products, g: Floats) -> tuple[Floats, Floats]:
        """Cholesky factors of the bordered posterior precisions, and ln det V, given the fixed terms' g's.

        `g` is led by (models, points). Q is the square of a factor's last entry.
        """
        own, precision = self.restrict(products), 1 / g.mT[np.arange(len(g))[:, None], self.owner].mT
        factors = np.asarray(np.linalg.cholesky(own.bordered(precision, slice(1, own.gram.shape[-1]))), float)
        pivots = np.square(factors.diagonal(0, -2, -1)[..., :-1])
        pivots[..., 1:] /= precision
        return factors, own.log_det + np.log(pivots).sum(axis=-1)


class FixedColumns:
    """The intercept, and then columns that each belong to a `term`. `root` has their cross-products.

    They are turned by `transform`, which makes the numeric ones orthogonal, of length sqrt(n).
    """

    def __init__(self, reduced: Reduced, root: Floats, term: Ints) -> None:
        self._design, self.term, self.transform = reduced.design, term, np.eye(root.shape[1])
        self.numeric = 1 + np.flatnonzero([bool(reduced.parts[each].numeric) for each in term.tolist()])
        self.transform[0, 0] = reduced.n**-0.5
        self.condition = 1.0  # of the worst model's numeric columns so far
        if len(self.numeric):
            whole = root[:, self.numeric]
            means, lengths = root[:, 0] @ whole / reduced.n, np.maximum(np.linalg.norm(whole, axis=0), 1e-100)
            _, singular, right = np.linalg.svd((whole - root[:, :1] * means) / lengths, full_matrices=False)
            self._coordinates = singular * right.T  # of each numeric column, centred, over its length
            turn = right.T / np.maximum(singular, 1e-14) / lengths[:, None] * math.sqrt(reduced.n)
            self.transform[np.ix_(self.numeric, self.numeric)] = turn
            self.transform[0, self.numeric] = -means @ turn

    def bases(self, models: Bools) -> tuple[Floats, Ints]:
        """As in `Selection`, and the term of each own column. Refuses collinear numeric columns."""
        used = models[:, self.term]
        slopes, some = _compact(used[:, self.numeric - 1])
        used[:, self.numeric - 1] = False
        (others, real), first = _compact(used), 1 + slopes.shape[1]
        basis = np.zeros((len(models), len(self.transform), first + others.shape[1]))
        basis[:, 0, 0] = 1
        if slopes.size:
            basis[:, self.numeric, 1:first] = self._span(slopes, some)
        basis[np.arange(len(models))[:, None], 1 + others, first + np.arange(real.shape[1])] = real
        return basis, self.term[np.hstack([self.numeric[slopes] - 1, others])]

    def _span(self, slopes: Ints, real: Bools) -> Floats:
        own = self._coordinates[slopes].mT * real[:, None]
        basis, root = np.linalg.qr(own)
        left, lengths = np.abs(root.diagonal(axis1=1, axis2=2)), np.linalg.norm(own, axis=1)
        for model, last in np.argwhere(real & (left <= np.maximum(_COLLINEAR * lengths, 1e-13)))[:1]:
            weights = np.linalg.solve(root[model, :last, :last], root[model, :last, last])
            involved = np.abs(weights) * lengths[model, :last] > _COLLINEAR * lengths[model, last]
            columns = self.numeric[slopes[model, : last + 1][np.append(involved, True)]]
            raise collinear(self._design, np.unique(self.term[columns - 1]).tolist())
        self.condition = max(self.condition, 1 / left[real].min())
        return np.asarray(basis * real[:, None], float)


def _compact(used: Bools) -> tuple[Ints, Bools]:
    """Each row's places that are used, filled up to the longest row's count; and which of them are real."""
    places = np.argsort(~used, axis=1, kind="stable")[:, : used.sum(axis=1).max()]
    return places, np.take_along_axis(used, places, axis=1)
