"""The Bayes factor of a model given its g's: det(V)^(-1/2) Q^(-df/2).

Here V = I + sum g X X' over the model's terms, and Q = y' V^-1 y, both taken orthogonal to the intercept.
The random terms are integrated out first, once for all the models that differ only in their fixed terms.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.coding import columns
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.faults import collinear, perfect_fit
from bayesdsl.evaluators.linear.groups import blocks, totals
from bayesdsl.evaluators.linear.layout import lay_out
from bayesdsl.evaluators.linear.reduction import EPSILON, Reduced
from bayesdsl.evaluators.linear.rules import HalfCauchy, InverseGamma
from bayesdsl.evaluators.linear.subjects import Subjects

_COLLINEAR = 1e-7  # the share of a numeric column's length that the others must leave, as in R's lm
_DEPENDENT = 1e-10  # an eigenvalue of X' X, relative to the largest, that counts as 0
_CLOSE = 1e-3  # a fit that leaves less of the variance is close enough for Q to lose digits


class Products(NamedTuple):
    """X' V^-1 X, X' V^-1 y, y' V^-1 y and ln det V, where V has the terms integrated out so far.

    Each has the same leading axes, for points and models. There may be several responses y. Each is held
    as its residual from X `centre`, so that Q does not cancel when effects are large.
    """

    gram: Floats
    cross: Floats
    squares: Floats
    log_det: Floats
    centre: Floats

    def bordered(self, precision: Floats, columns: slice) -> Floats:
        """The matrices [X, y]' V^-1 [X, y] of one response, with these columns' prior precisions added."""
        top = np.concatenate([self.gram, self.cross], axis=-1)
        matrix = np.concatenate([top, np.concatenate([self.cross.mT, self.squares[..., None]], -1)], -2)
        jitter = 1 + EPSILON * (matrix.shape[-1] + 3)  # keeps rounding from making a matrix indefinite
        np.einsum("...ii->...i", matrix)[:] *= jitter
        if matrix.shape[:-2] != precision.shape[:-1]:
            matrix = np.broadcast_to(matrix, precision.shape[:-1] + matrix.shape[-2:]).copy()
        np.einsum("...ii->...i", matrix)[..., columns] += precision
        if (centre := self.centre[..., columns, 0]).any():
            matrix[..., -1, columns] -= precision * centre  # only the lower triangle is read
            matrix[..., -1, -1] += (precision * centre**2).sum(axis=-1) * jitter
        return matrix


class LeastSquares(NamedTuple):
    """The generalised least-squares fit of all fixed columns, at several points in the random terms' g's."""

    effects: Floats
    covariance: Floats  # in error variances
    unexplained: Floats
    log_det: Floats  # of V and of X' V^-1 X, as in the restricted likelihood


class Selection(NamedTuple):
    """Models with the same random terms, by their fixed columns: the intercept first, and zeros to fill up."""

    basis: Floats  # (models, all fixed columns, own columns), orthonormal
    owner: Ints  # (models, own columns but the intercept): which of the fixed g's each has
    held: Bools  # (models, g's), the random terms' first

    def take(self, models: Ints | slice) -> "Selection":
        return Selection(self.basis[models], self.owner[models], self.held[models])

    def restrict(self, products: Products) -> Products:
        """From products of all fixed columns, led by (models or 1, points), to those of each model's own."""
        basis, (gram, cross, squares, log_det, centre) = self.basis[:, None], products
        own = basis.mT @ centre
        if centre.any():  # a model's response keeps the effects that the model lacks
            rest = centre - basis @ own
            squares = squares + (rest * (2 * cross + gram @ rest)).sum(axis=-2)
            cross = cross + gram @ rest
        models = np.zeros((len(basis), 1))
        return Products(
            basis.mT @ gram @ basis, basis.mT @ cross, squares + models[..., None], log_det + models, own
        )


class MixedModel:
    """These random terms, with any of these fixed ones.

    There is a g for each of `owners`: the random terms, the local ones first, and then each fixed term of
    factors. Last, the fixed terms with a numeric variable share one, over orthogonal columns of length
    sqrt(n) (Zellner and Siow).
    """

    def __init__(self, reduced: Reduced, terms: Sequence[int]) -> None:
        self.reduced, self.df = reduced, reduced.n - 1
        self.layout = layout = lay_out(reduced, terms)
        self.subjects = subjects = Subjects(reduced, layout)
        self.random = [*layout.local, *(term for term in layout.shared if term in layout.group)]
        fixed = [term for term in terms if term not in layout.group]
        numeric = [term for term in fixed if reduced.parts[term].numeric]
        self.leading = len(self.random)  # the g's that come before the fixed terms'
        self.owners = [[term] for term in self.random + fixed if term not in numeric] + [numeric] * bool(
            numeric
        )
        self.widths = np.array([sum(layout.widths[term] for term in each) for each in self.owners], np.intp)
        self.term = np.repeat(
            np.array(fixed, np.intp), [layout.widths[term] for term in fixed]
        )  # of each column
        self._numeric = 1 + np.flatnonzero(np.isin(self.term, numeric))

        # The fixed columns are turned by `transform`, which makes the numeric ones orthogonal.
        start, size = layout.intercept, layout.size
        # `root` has the cross-products of the shared columns as they were.
        self.root = np.vstack([subjects.outside[:, :size], subjects.packed[..., :size].reshape(-1, size)])
        self.transform, self._condition = np.eye(size - start), 1.0
        self.transform[0, 0] = reduced.n**-0.5
        if numeric:
            self._orthogonalise()
        self._outside, self._packed = subjects.outside.copy(), subjects.packed.copy()
        for rows in (self._outside, self._packed):
            rows[..., start:size] = rows[..., start:size] @ self.transform
        self.centre, outside = np.zeros((size, len(reduced.responses))), self._outside
        if not self.random and self.residual.min() < _CLOSE:
            self.centre = np.linalg.lstsq(outside[:, :size], outside[:, size:], 1e-8)[0].astype(float)
            outside = np.hstack([outside[:, :size], outside[:, size:] - outside[:, :size] @ self.centre])
        self._products = outside[:, :size].T @ outside
        self._squares = np.square(outside[:, size:]).sum(axis=0) + self.residual

    @property
    def residual(self) -> Floats:
        """For each response, a lower bound on Q."""
        return self.subjects.residual

    def _orthogonalise(self) -> None:
        rows, n = self.root[:, self.layout.intercept : self.layout.size], self.reduced.n
        whole = rows[:, self._numeric]
        means = rows[:, 0] @ whole / n
        self._lengths = np.maximum(np.linalg.norm(whole, axis=0), 1e-100)
        _, singular, right = np.linalg.svd((whole - rows[:, :1] * means) / self._lengths, full_matrices=False)
        self._coordinates = singular[:, None] * right  # of each numeric column, centred, over its length
        turn = right.T / np.maximum(singular, 1e-14) / self._lengths[:, None] * math.sqrt(n)
        self.transform[np.ix_(self._numeric, self._numeric)] = turn
        self.transform[0, self._numeric] = -means @ turn

    @cached_property
    def replicates(self) -> list[float]:
        """For each g, about the most that the squares of one of its columns sum to."""
        reduced, found = self.reduced, []
        for term, *_ in self.owners:
            if term in self.random:
                own, group = (
                    columns(reduced, term, reduced.rows),
                    reduced.grouping(reduced.parts[term].random)[0],
                )
                squares = totals(group[reduced.rows.cell], np.square(own).mean(axis=1))
            else:
                squares = np.square(self.root[:, self.layout.shared[term]]).sum(axis=0)
            found.append(
                reduced.n if term not in self.random and reduced.parts[term].numeric else squares.max()
            )
        return [max(float(each), 1e-9) for each in found]

    def scales(self, scales: Scales) -> Floats:
        """The scale of each g's prior, shaped (rows, g's)."""
        parts = [self.reduced.parts[term] for term, *_ in self.owners]
        kinds = np.array([1 if each.random else 2 if each.numeric else 0 for each in parts], np.intp)
        return np.array([scales.fixed, scales.random, scales.numeric], float).T[:, kinds]

    def half_cauchy(self, scales: Scales) -> Bools:
        """Which g's have that prior on their roots."""
        return (np.arange(len(self.widths)) < self.leading) & scales.half_cauchy

    def rules(self, scales: Scales, selection: Selection, cutoff: float) -> list[InverseGamma]:
        """One for each g, which serves these models under all rows of `scales`."""
        widths, half_cauchy = self.widths.copy(), self.half_cauchy(scales)
        if len(self._numeric):  # the models may hold few of the numeric columns
            widths[-1] = selection.basis[:, self._numeric].any(axis=1).sum(axis=1).max()
        return [
            (HalfCauchy if half_cauchy[place] else InverseGamma)(
                scale, max(min(float(widths[place]), self.df), 1), self.replicates[place], cutoff
            )
            for place, scale in enumerate(self.scales(scales).T.tolist())
        ]

    def held(self, models: Bools) -> Bools:
        """Which g's each of these models has. `models` is shaped (models, the design's terms)."""
        held = np.ones((len(self.widths), len(models)), bool)
        for place, terms in enumerate(self.owners, len(held) - len(self.owners)):
            held[place] = models[:, terms].any(axis=1)
        return held.T

    def select(self, models: Bools) -> Selection:
        """Refuses a model whose numeric columns are collinear, or that fits perfectly."""
        used, owner = models[:, self.term], np.zeros(models.shape[1], np.intp)
        for place, terms in enumerate(self.owners):
            owner[terms] = place - len(self.random)
        numeric = used[:, self._numeric - 1]
        used[:, self._numeric - 1] = False
        (slopes, some), (others, real) = _compact(numeric), _compact(used)
        basis = np.zeros((len(models), len(self.transform), 1 + slopes.shape[1] + others.shape[1]))
        basis[:, 0, 0] = 1
        if slopes.size:
            basis[:, self._numeric, 1 : 1 + slopes.shape[1]] = self._span(slopes, some)
        basis[np.arange(len(models))[:, None], 1 + others, 1 + slopes.shape[1] + np.arange(real.shape[1])] = (
            real
        )
        owners = owner[self.term[np.hstack([self._numeric[slopes] - 1, others])]]
        if self.residual.min() < 1e-8:
            for model, each in zip(models, basis, strict=True):
                self._check_fit(model, each)
        return Selection(basis, owners, self.held(models))

    def _span(self, slopes: Ints, real: Bools) -> Floats:
        """An orthonormal basis for each model's numeric columns."""
        own = self._coordinates.T[slopes].mT * real[:, None]
        basis, root = np.linalg.qr(own)
        left, centred = np.abs(root.diagonal(axis1=1, axis2=2)), np.linalg.norm(own, axis=1)
        for model, last in np.argwhere(real & (left <= np.maximum(_COLLINEAR * centred, 1e-13)))[:1]:
            weights = np.linalg.solve(root[model, :last, :last], root[model, :last, last])
            involved = np.append(
                np.abs(weights) * centred[model, :last] > _COLLINEAR * centred[model, last], True
            )
            terms = self.term[self._numeric[slopes[model, : last + 1][involved]] - 1]
            raise collinear(self.reduced.design, np.unique(terms).tolist())
        self._condition = max(self._condition, 1 / left[real].min())
        return np.asarray(basis * real[:, None], float)

    def _check_fit(self, model: Bools, basis: Floats) -> None:
        """Refuse a model whose least-squares fit leaves degrees of freedom but no residual."""
        start, size, subjects = self.layout.intercept, self.layout.size, self.subjects
        own = np.hstack([self._outside[:, :start], self._outside[:, start:size] @ basis])
        left, singular, _ = np.linalg.svd(own, full_matrices=False)
        span, responses = left[:, singular > 1e-10 * math.sqrt(self.reduced.n)], self._outside[:, size:]
        residual = self.residual + np.square(responses - span @ (span.T @ responses)).sum(axis=0)
        rank = span.shape[1] + subjects.counts @ subjects.triangles.any(axis=2).sum(axis=1)
        if rank <= self.df and (perfect := residual <= self.reduced.negligible).any():
            fault = perfect_fit(self.reduced.design, np.flatnonzero(model).tolist())
            fault.row = int(perfect.argmax())
            raise fault

    def rounding(self) -> Floats:
        """For each response, the rounding error in ln BF that comes from how closely the models fit."""
        unexplained = np.where(self.residual > self.reduced.negligible, self.residual, 1e-4)
        cancelled = self.df / unexplained if self.random and self._squares.max() > 1e-3 else 0
        error: Floats = 4 * EPSILON * (cancelled + self._condition * np.sqrt(self.df / unexplained))
        return error

    @property
    def cost(self) -> float:
        """Roughly the nanoseconds for a point of `over_random`."""
        return self.layout.cost(len(self.subjects.packed))

    def monotone(self, g: Floats, log_det: Floats, unexplained: Floats) -> tuple[Floats, Floats]:
        """ln det V and Q in a unit in which V grows with every g, as it does here in that of the errors."""
        return log_det, unexplained

    def batches(self, points: int) -> list[slice]:
        """Runs of points to take together. Subjects count for less: their small steps need long runs."""
        return blocks(points, self.layout.size**2 + (self._packed.size + self.subjects.triangles.size) // 4)

    def over_subjects(self, g: Floats) -> Products:
        """The products of the shared columns at each point in the g's of the local terms."""
        size, subjects, count = self.layout.size, self.subjects, len(g)
        products = np.repeat(self._products[None], count, axis=0)
        squares, log_det = np.repeat(self._squares[None], count, axis=0), np.zeros(count)
        if self.layout.local:
            whiteners, log_det = subjects.whiteners(g)
            depth = self.layout.depth
            whiteners = whiteners.reshape(-1, count * depth, depth)
            white = (whiteners[subjects.packed_pattern] @ self._packed).reshape(
                len(self._packed), count, depth, -1
            )
            white = white.swapaxes(0, 1).reshape(count, -1, white.shape[-1])
            own, responses = white[..., :size], white[..., size:]
            products[..., :size] += own.mT @ own
            products[..., size:] += own.mT @ responses
            spread = (whiteners[subjects.common] @ subjects.spread).reshape(
                -1, count, depth**2, squares.shape[1]
            )
            squares += np.square(responses).sum(axis=1) + np.einsum("pnar,pnar->nr", spread, spread)
        centre = np.broadcast_to(self.centre, (count, *self.centre.shape))
        return Products(products[..., :size], products[..., size:], squares, log_det, centre)

    def over_random(self, g: Floats) -> Products:
        """For one response, the products of the fixed columns at each point in the random terms' g's."""
        start, locals_, parts = self.layout.intercept, len(self.layout.local), []
        for batch in self.batches(len(g)):
            products = self.over_subjects(g[batch, :locals_])
            if start:
                precision = np.repeat(1 / g[batch, locals_:], self.widths[locals_ : len(self.random)], axis=1)
                matrix = products.bordered(precision, slice(start))
                rest = matrix[:, start:, start:].copy()
                # Only the factor's first columns are wanted. The others may be singular as they stand.
                np.einsum("nii->ni", matrix)[:, start:] += self.reduced.n
                factor = np.linalg.cholesky(matrix)[..., :start]
                rest -= factor[:, start:] @ factor[:, start:].mT
                np.einsum("nii->ni", rest)[:] += 64 * EPSILON * np.square(factor[:, start:]).sum(axis=2)
                log_det = products.log_det + np.log(np.square(factor.diagonal(0, 1, 2)) / precision).sum(
                    axis=1
                )
                products = Products(
                    rest[:, :-1, :-1],
                    rest[:, :-1, -1:],
                    rest[:, -1, -1:],
                    log_det,
                    products.centre[:, start:],
                )
            parts.append(products)
        return Products(*(np.concatenate(each) for each in zip(*parts, strict=True)))

    @cached_property
    def gram(self) -> Floats:
        """X' X of the fixed columns."""
        fixed = self.root[:, self.layout.intercept :] @ self.transform
        return fixed.T @ fixed

    @cached_property
    def estimable(self) -> tuple[Floats, Floats]:
        """Bases for the combinations of the fixed effects that the data estimate, and for the others."""
        values, vectors = np.linalg.eigh(self.gram)
        known = values > _DEPENDENT * values[-1]
        return vectors[:, known], vectors[:, ~known]

    def least_squares(self, g: Floats) -> LeastSquares:
        known, (gram, cross, squares, log_det, centre) = self.estimable[0], self.over_random(g)
        gram = known.T @ gram @ known
        covariance = known @ np.linalg.inv(gram) @ known.T
        effects = covariance @ cross
        unexplained = np.maximum(squares[:, 0] - (effects * cross).sum(axis=(1, 2)), 1e-300)
        return LeastSquares(
            (effects + centre)[..., 0], covariance, unexplained, log_det + np.linalg.slogdet(gram)[1]
        )

    def factorise(self, selection: Selection, g: Floats) -> tuple[Floats, Floats]:
        """Cholesky factors of the bordered posterior precisions, and ln det V, for g led by (models, points).

        Q is the square of a factor's last entry.
        """
        count, which = self.leading, np.zeros((1, 1), np.intp)
        random = g[:1, 0, :count]
        if count:  # points that differ only in their fixed g's share the costly part
            rows = np.ascontiguousarray(g[..., :count]).reshape(-1, count)
            _, first, which = np.unique(rows.view(f"V{rows[0].nbytes}").reshape(g.shape[:2]), True, True)
            random = rows[first]
        own = selection.restrict(Products(*(each[which] for each in self.over_random(random))))
        precision = 1 / g[..., count:].mT[np.arange(len(g))[:, None], selection.owner].mT
        factors = np.asarray(np.linalg.cholesky(own.bordered(precision, slice(1, own.gram.shape[-1]))), float)
        pivots = np.square(factors.diagonal(0, -2, -1)[..., :-1])
        pivots[..., 1:] /= precision
        return factors, own.log_det + np.log(pivots).sum(axis=-1)

    def at(self, selection: Selection, g: Floats) -> tuple[Floats, Floats]:
        """ln det V and Q, for g shaped (models, points, g's)."""
        log_det, unexplained = np.empty((2, *g.shape[:2]))
        size = selection.basis[0].size // 2
        for some in blocks(len(g), g.shape[1] * size):
            for part in blocks(g.shape[1], size):
                factors, log_det[some, part] = self.factorise(selection.take(some), g[some, part])
                unexplained[some, part] = np.square(factors[..., -1, -1])
        return log_det, unexplained


def _compact(used: Bools) -> tuple[Ints, Bools]:
    """Each row's places that are used, filled up to the longest row's count; and which of them are real."""
    places = np.argsort(~used, axis=1, kind="stable")[:, : used.sum(axis=1).max()]
    return places, np.take_along_axis(used, places, axis=1)
