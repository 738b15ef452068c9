"""The Bayes factor of a model given its g's: det(V)^(-1/2) Q^(-df/2).

Here V = I + sum g X X' over the model's terms, and Q = y' V^-1 y, both taken orthogonal to the intercept.
The random terms are integrated out first, in a way that serves all models that differ only in fixed terms.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.linear.approximation import probes
from bayesdsl.evaluators.linear.coding import columns
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.faults import perfect_fit
from bayesdsl.evaluators.linear.groups import blocks, totals
from bayesdsl.evaluators.linear.layout import lay_out
from bayesdsl.evaluators.linear.products import Products
from bayesdsl.evaluators.linear.reduction import EPSILON, Reduced
from bayesdsl.evaluators.linear.rules import HalfCauchy, InverseGamma
from bayesdsl.evaluators.linear.selection import FixedColumns, Selection
from bayesdsl.evaluators.linear.subjects import Subjects
from bayesdsl.numerics.batches import slices

_DEPENDENT = 1e-10  # an eigenvalue of X' X, relative to the largest, that counts as 0
_CLOSE = 1e-3  # a fit that leaves less of the variance is close enough for Q to lose digits
ROUNDED = 1e-12  # a saturated model whose Q is less at a mode has a part that fits perfectly


def log_likelihood(log_det: Floats, unexplained: Floats, df: float) -> Floats:
    logs = np.log(unexplained)
    logs *= -df / 2  # in place, since a grid for many responses is large
    logs -= log_det / 2
    return logs


class LeastSquares(NamedTuple):
    """The generalised least-squares fit of all fixed columns, at several points in the random terms' g's."""

    effects: Floats
    covariance: Floats  # in error variances
    unexplained: Floats
    log_det: Floats  # of V and of X' V^-1 X, as in the restricted likelihood


class MixedModel:
    """These random terms, with any of these fixed ones.

    There is a g for each of `owners`. The `leading` ones are the random terms', the local ones first. Then
    each fixed term of factors has one. Last, the fixed terms with a numeric variable share one, over
    orthogonal columns of length sqrt(n) (Zellner and Siow).
    """

    ratios = 0  # of error variances, which would come before all other g's

    def __init__(self, reduced: Reduced, terms: Sequence[int], whole: FixedColumns | None = None) -> None:
        """A part of the rows takes the fixed columns of the `whole`."""
        self.reduced, self.df = reduced, reduced.n - 1
        self.layout = layout = lay_out(reduced, terms)
        self.subjects = subjects = Subjects(reduced, layout)
        self.residual = subjects.residual  # for each response, a lower bound on Q
        self.saturated = self.residual <= reduced.negligible
        self.random = [*layout.local, *(term for term in layout.shared if term in layout.group)]
        fixed = [term for term in terms if term not in layout.group]
        numeric = [term for term in fixed if reduced.parts[term].numeric]
        self.owners = [[term] for term in self.random + fixed if term not in numeric]
        self.owners += [numeric] if numeric else []
        self.leading = len(self.random)
        self.column_counts = np.array(
            [sum(layout.column_counts[term] for term in each) for each in self.owners], np.intp
        )

        start, size = layout.intercept, layout.size
        self._outside, self._packed = outside, packed = subjects.outside.copy(), subjects.packed.copy()
        root = np.vstack([outside[:, start:size], packed[..., start:size].reshape(-1, size - start)])
        term = np.repeat(np.array(fixed, np.intp), [layout.column_counts[term] for term in fixed])
        self.fixed = whole or FixedColumns(reduced, root, term)
        for rows in (outside[:, start:size], packed[..., start:size], root):
            rows[:] = rows @ self.fixed.transform
        self.gram = root.T @ root  # X' X of the fixed columns
        self.centre = np.zeros((size, len(reduced.responses)))
        if not (self.random or whole) and self.residual.min() < _CLOSE:
            self.centre[:] = np.linalg.lstsq(outside[:, :size], outside[:, size:], 1e-8)[0]
        responses = outside[:, size:] - outside[:, :size] @ self.centre
        self._products = outside[:, :size].T @ np.hstack([outside[:, :size], responses])
        self._squares = np.square(responses).sum(axis=0) + self.residual

    @cached_property
    def replicates(self) -> list[float]:
        """For each g, about the most that the squares of one of its columns sum to."""
        reduced, rows, found = self.reduced, self.reduced.rows, []
        for term in self.random:
            group = reduced.grouping(reduced.parts[term].random)[0][rows.cell]
            found.append(totals(group, np.square(columns(reduced, term, rows)).mean(axis=1)).max())
        squares = self.gram.diagonal()[1:]
        found += [squares[self.fixed.term == term].max() for term, *_ in self.owners[len(self.random) :]]
        return [max(float(each), 1e-9) for each in found]

    @cached_property
    def estimable(self) -> tuple[Floats, Floats, Floats]:
        """Bases for what the data tell of the fixed effects and for what they do not; X' X's eigenvalues."""
        values, vectors = np.linalg.eigh(self.gram)
        known = values > _DEPENDENT * values[-1]
        return vectors[:, known], vectors[:, ~known], values

    def scales(self, scales: Scales) -> Floats:
        """The scale of each g's prior, shaped (rows, g's)."""
        parts = [self.reduced.parts[term] for term, *_ in self.owners]
        kinds = np.array([1 if each.random else 2 if each.numeric else 0 for each in parts], np.intp)
        return np.array(list(scales), float).T[:, kinds]

    def half_cauchy(self, scales: Scales) -> Bools:
        """Which g's have that prior on their roots."""
        return (np.arange(len(self.column_counts)) < self.leading) & scales.half_cauchy

    def rules(self, scales: Scales, selection: Selection, cutoff: float) -> list[InverseGamma]:
        """One for each g, which serves these models under all rows of `scales`."""
        column_counts, largest = self.column_counts.astype(float), math.inf
        if len(self.fixed.numeric):  # the models may hold few of the numeric columns
            column_counts[-1] = selection.basis[:, self.fixed.numeric].any(axis=1).sum(axis=1).max()
        if not self.leading and self.residual.min() > _CLOSE and not self.estimable[1].size:
            explained = self.df * (1 / self.residual.min() - 1) + len(self.gram)
            largest = explained / self.estimable[2][1:].min(initial=self.df)
        kinds = [HalfCauchy if each else InverseGamma for each in self.half_cauchy(scales)]
        each = zip(
            kinds,
            self.scales(scales).T.tolist(),
            np.clip(column_counts, 1, self.df),
            self.replicates,
            strict=True,
        )
        return [kind(scale, width, size, cutoff, largest) for kind, scale, width, size in each]

    def held(self, models: Bools) -> Bools:
        """Which g's each of these models has. `models` is shaped (models, the design's terms)."""
        held = np.ones((len(self.column_counts), len(models)), bool)
        for place, terms in enumerate(self.owners, len(held) - len(self.owners)):
            held[place] = models[:, terms].any(axis=1)
        return held.T

    def select(self, models: Bools) -> Selection:
        """Refuses a model whose numeric columns are collinear, or that fits perfectly."""
        (basis, terms), owner = self.fixed.bases(models), np.zeros(models.shape[1], np.intp)
        for place, owned in enumerate(self.owners, -len(self.random)):
            owner[owned] = place
        if self.residual.min() < 1e-8:
            for model, each in zip(models, basis, strict=True):
                self._check_fit(model, each)
        return Selection(basis, owner[terms], self.held(models))

    def _check_fit(self, model: Bools, basis: Floats) -> None:
        """Refuse a model whose least-squares fit leaves degrees of freedom but no residual."""
        random, fixed, responses = np.split(self._outside, [self.layout.intercept, self.layout.size], axis=1)
        left, singular, _ = np.linalg.svd(np.hstack([random, fixed @ basis]), full_matrices=False)
        span = left[:, singular > 1e-10 * math.sqrt(self.reduced.n)]
        residual = self.residual + np.square(responses - span @ (span.T @ responses)).sum(axis=0)
        rank = span.shape[1] + self.subjects.counts @ self.subjects.triangles.any(axis=2).sum(axis=1)
        if rank <= self.df and (perfect := residual <= self.reduced.negligible).any():
            raise perfect_fit(self.reduced.design, np.flatnonzero(model).tolist(), int(perfect.argmax()))

    def rounding(self) -> Floats:
        """For each response, the rounding error in ln BF that comes from how closely the models fit."""
        closeness = self.df / np.where(self.saturated, 1e-4, self.residual)
        cancelled = closeness * (bool(self.random) and self._squares.max() > _CLOSE)
        return np.asarray(4 * EPSILON * (cancelled + self.fixed.condition * np.sqrt(closeness)), float)

    @property
    def cost(self) -> float:
        """Roughly the nanoseconds for a point of `over_random`."""
        return self.layout.cost(len(self._packed))

    def batches(self, points: int) -> list[slice]:
        """Runs of points to take together. Subjects count for less: their small steps need long runs."""
        size = self.layout.size**2 + (self._packed.size + self.subjects.triangles.size) // 4
        return slices(points, max(2**17 // size, min(2**20 // size, 6)))

    def over_subjects(self, g: Floats) -> Products:
        """The products of the shared columns at each point in the g's of the local terms."""
        size, subjects, count, depth = self.layout.size, self.subjects, len(g), self.layout.depth
        gram, cross = np.split(np.broadcast_to(self._products, (count, *self._products.shape)), [size], 2)
        squares, log_det = np.tile(self._squares, (count, 1)), np.zeros(count)
        if depth:
            whiteners, log_det = subjects.whiteners(g)
            whiteners = whiteners.reshape(-1, count * depth, depth)
            white = whiteners[subjects.packed_pattern] @ self._packed
            white = white.reshape(len(white), count, -1).swapaxes(0, 1).reshape(count, len(white) * depth, -1)
            own, responses = white[..., :size], white[..., size:]
            gram, cross = gram + own.mT @ own, cross + own.mT @ responses
            spread = whiteners[subjects.common] @ subjects.spread
            spread = spread.reshape(-1, count, depth**2, squares.shape[1])
            squares += np.square(responses).sum(axis=1) + np.einsum("pnar,pnar->nr", spread, spread)
        return Products(gram, cross, squares, log_det, np.broadcast_to(self.centre, cross.shape))

    def over_random(self, g: Floats) -> Products:
        """For one response, the products of the fixed columns at each point in the `leading` g's."""
        locals_, parts = len(self.layout.local), []
        for batch in self.batches(len(g)):
            products = self.over_subjects(g[batch, :locals_])
            precision = np.repeat(1 / g[batch, locals_:], self.column_counts[locals_ : self.leading], axis=1)
            parts.append(products.without(precision) if precision.size else products)
        return Products(*map(np.concatenate, zip(*parts, strict=True)))

    def least_squares(self, g: Floats) -> LeastSquares:
        known, (gram, cross, squares, log_det, centre) = self.estimable[0], self.over_random(g)
        gram = known.T @ gram @ known
        covariance = known @ np.linalg.inv(gram) @ known.T
        effects, log_det = covariance @ cross, log_det + np.linalg.slogdet(gram)[1]
        unexplained = np.maximum(squares[:, 0] - (effects * cross).sum(axis=(1, 2)), 1e-300)
        return LeastSquares((effects + centre)[..., 0], covariance, unexplained, log_det)

    def random_variance(self, g: Floats) -> Floats:
        """At each point, what the random terms add to the variance of all the rows, in error variances."""
        squares = [np.square(columns(self.reduced, term, self.reduced.rows)).sum() for term in self.random]
        return np.asarray(g[:, : len(squares)] @ np.array(squares), float)

    def random_effects(self, g: Floats, fixed: Floats) -> tuple[Floats, Floats]:
        """Given the g's and the fixed effects: the effects of all shared columns, and each subject's."""
        layout, subjects, g = self.layout, self.subjects, g[: len(self.random)]
        start, locals_ = layout.intercept, len(layout.local)
        (gram,), (cross,), *_ = self.over_subjects(g[None, :locals_])
        prior = np.diag(np.repeat(1 / g[locals_:], self.column_counts[locals_ : len(g)]))
        shared = np.linalg.solve(
            gram[:start, :start] + prior, cross[:start, 0] - gram[:start, start:] @ fixed
        )
        shared = np.append(shared, self.fixed.transform @ fixed)
        if not locals_:
            return shared, np.zeros((len(subjects.pattern), 0))
        # G R' (I + R G R')^-1, times each subject's residuals from the shared terms
        whitener = subjects.whiteners(g[None, :locals_])[0][:, 0]
        variances = np.repeat(g[:locals_], [part.stop - part.start for part in layout.local.values()])
        gain = variances[:, None] * (whitener @ subjects.triangles).mT @ whitener
        return shared, np.einsum(
            "sab,sb->sa", gain[subjects.pattern], subjects.inside @ np.append(-shared, 1)
        )

    def factorise(self, selection: Selection, g: Floats) -> tuple[Floats, Floats]:
        """As `Selection.factorise`, given all the g's."""
        count, which, random = self.leading, np.zeros((1, 1), np.intp), g[:1, 0, :0]
        if count:  # points that differ only in their fixed terms' g's share the costly part
            rows = np.ascontiguousarray(g[..., :count]).reshape(-1, count)
            _, first, which = np.unique(rows.view(f"V{rows[0].nbytes}").reshape(g.shape[:2]), True, True)
            random = rows[first]
        return selection.factorise(
            Products(*(each[which] for each in self.over_random(random))), g[..., count:]
        )

    def at(self, selection: Selection, g: Floats) -> tuple[Floats, Floats]:
        """ln det V and Q, for g shaped (models, points, g's)."""
        log_det, unexplained = np.empty((2, *g.shape[:2]))
        size = selection.basis[0].size // 2
        for some in blocks(len(g), g.shape[1] * size):
            for part in blocks(g.shape[1], size):
                factors, log_det[some, part] = self.factorise(selection.take(some), g[some, part])
                unexplained[some, part] = np.square(factors[..., -1, -1])
        return log_det, unexplained

    def probes(self, g: Floats) -> Floats:
        """The points about each of these at which an orthogonal design is matched."""
        return probes(g)

    def monotone(self, g: Floats, log_det: Floats, unexplained: Floats) -> tuple[Floats, Floats]:
        """ln det V and Q in a unit in which V grows with every g, as it does here in that of the errors."""
        return log_det, unexplained
