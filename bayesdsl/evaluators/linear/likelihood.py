"""The Bayes factor of any one model given its g's, at scattered points or on a grid."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.faults import collinear, perfect_fit
from bayesdsl.evaluators.linear.groups import blocks, triangle
from bayesdsl.evaluators.linear.reduction import EPSILON
from bayesdsl.evaluators.linear.subjects import Subjects

_COLLINEAR = 1e-7  # the share of a numeric column's length that the others must leave, as in R's lm


class DenseLikelihood:
    """A `Likelihood` from the cross-products of [1, shared columns, response] under the local terms.

    There is a g for each of `owners`: the local terms, then the shared ones from the widest down. The fixed
    terms with a numeric variable have one g, over orthogonal columns of length sqrt(n) (Zellner and Siow).
    """

    def __init__(self, subjects: Subjects, terms: Sequence[int]) -> None:
        self.subjects, self.df = subjects, subjects.reduced.n - 1
        layout, parts = subjects.layout, subjects.reduced.parts
        numeric = [term for term in terms if parts[term].numeric and not parts[term].random]
        shared = [[term] for term in terms if term in layout.shared and term not in numeric]
        shared += [numeric] if numeric else []
        shared.sort(key=lambda owner: -sum(layout.widths[term] for term in owner))
        self.locals = len(layout.local)
        self.owners = [[term] for term in layout.local] + shared
        self.widths = np.array([sum(layout.widths[term] for term in owner) for owner in self.owners], np.intp)
        self.owner = np.repeat(np.arange(self.locals, len(self.owners)), self.widths[self.locals :])

        # The model's columns are W @ basis.
        self.size = len(self.owner) + 2
        self.cost = layout.cost(self.size, len(subjects.counts), len(subjects.packed))
        self.basis, self._condition = np.zeros((layout.size, self.size)), 1.0
        self.basis[0, 0], self.basis[-1, -1] = (self.df + 1) ** -0.5, 1
        for position, owner in enumerate(shared, self.locals):
            source = np.r_[*(layout.shared[term] for term in owner)]
            target = 1 + np.flatnonzero(self.owner == position)
            if owner is numeric:
                self.basis[np.ix_(np.append(0, source), target)] = self._orthogonal(numeric, source)
            else:
                self.basis[source, target] = 1
        self._outside, self._packed = subjects.outside @ self.basis, subjects.packed @ self.basis
        self._products = self._outside.T @ self._outside
        # The response is held as its residual from `centre`, lest Q cancel when effects are large.
        self.centre, self._focus = np.zeros(self.size - 1), 1.0
        self._jitter = 1 + EPSILON * (self.size + 4)  # keeps rounding from making a matrix indefinite
        self._check_fit(terms)

    def batches(self, points: int) -> list[slice]:
        """Runs of points to take together. Subjects count for less: their small steps need long runs."""
        return blocks(points, self.size**2 // 2 + (self._packed.size + self.subjects.triangles.size) // 3)

    def _orthogonal(self, terms: Sequence[int], source: Ints) -> Floats:
        factor = triangle(self.subjects.root[:, np.append(0, source)])
        whole, centred = np.linalg.norm(factor, axis=0), np.linalg.norm(factor[1:], axis=0)
        dependent = np.abs(factor.diagonal()) <= np.maximum(_COLLINEAR * centred, 1e-13 * whole)
        if dependent.any():
            last = int(dependent.argmax())
            weights = np.abs(np.linalg.solve(factor[:last, :last], factor[:last, last]) * centred[:last])
            involved = np.append(weights[1:] > _COLLINEAR * centred[last], True)
            owner = np.repeat(terms, [self.subjects.layout.widths[term] for term in terms])
            raise collinear(self.subjects.reduced.design, np.unique(owner[:last][involved]).tolist())
        self._condition = float((whole / np.abs(factor.diagonal())).max())
        return np.linalg.inv(factor)[:, 1:] * math.sqrt(self.df + 1)

    def _check_fit(self, terms: Sequence[int]) -> None:
        """Refuse a model whose least-squares fit leaves degrees of freedom but no residual."""
        subjects, negligible = self.subjects, self.subjects.reduced.negligible
        if subjects.outside[-1, -1] ** 2 > 1e-8:  # not even all the terms together come close
            return
        lengths = np.linalg.norm(subjects.root @ self.basis[:, :-1], axis=0)
        scaled = self._outside[:, :-1] / np.maximum(lengths, 1e-8)
        left, singular, _ = np.linalg.svd(scaled, full_matrices=False)
        span, response = left[:, singular > 1e-10], subjects.outside[:, -1]
        residual = response - span @ (span.T @ response)
        rank = span.shape[1] + subjects.apart + subjects.counts @ subjects.triangles.any(axis=2).sum(axis=1)
        if rank <= self.df and residual @ residual <= negligible:
            raise perfect_fit(subjects.reduced.design, terms)
        if rank > self.df and not self.locals:
            # Saturated: Q falls to 0 along a slow tail. Start from the exact fit, and stay if it is unique.
            self.focus(np.full(len(self.owners), 1e8), 0.0)
            self._focus = float(self.size - 1 > rank)

    def _absorbed(self, g: Floats) -> tuple[Floats, Floats]:
        """The cross-products and ln det, with the local terms integrated out."""
        local = g[:, : self.locals]
        fresh = np.append(True, (local[1:] != local[:-1]).any(axis=1))  # a run of equal points is done once
        products, log_det = np.repeat(self._products[None], fresh.sum(), axis=0), np.zeros(1)
        if self.locals:
            inverse, log_det = self.subjects.whiteners(local[fresh])
            depth, count = len(inverse), len(log_det)
            whiteners = inverse.transpose(2, 0, 3, 1).reshape(-1, depth * count, depth)
            white = (whiteners[self.subjects.packed_pattern] @ self._packed).reshape(-1, count, self.size)
            products += white.transpose(1, 2, 0) @ white.transpose(1, 0, 2)
            spread = (whiteners[self.subjects.common] @ self.subjects.spread).reshape(-1, count, depth)
            products[:, -1, -1] += np.einsum("kna,kna->n", spread, spread)
        products.reshape(len(products), -1)[:, :: self.size + 1] *= self._jitter
        run = fresh.cumsum() - 1
        return products[run], log_det[run]

    def factorised(self, g: Floats) -> tuple[Floats, Floats]:
        """Cholesky factors of the cross-products with the priors added, and the ln det of all else."""
        products, log_det = self._absorbed(g)
        prior, centre = 1 / g[:, self.owner], self.centre[1:]
        products.reshape(len(g), -1)[:, self.size + 1 : -1 : self.size + 1] += prior
        products[:, -1, 1:-1] -= prior * centre  # only the lower triangle is read
        products[:, -1, -1] += prior @ (centre * centre * self._jitter)
        log_det += np.log(g[:, self.locals :]) @ self.widths[self.locals :]
        return np.asarray(np.linalg.cholesky(products), float), log_det

    def at(self, g: Floats) -> tuple[Floats, Floats]:
        log_det, unexplained = np.empty(len(g)), np.empty(len(g))
        # Nodes lie on a lattice, so many of them share the costly part: the g's of the local terms.
        order = np.argsort(np.log(g[:, : self.locals]) @ np.sqrt(np.arange(self.locals) + np.pi))
        for part in (order[batch] for batch in self.batches(len(g))):
            factors, rest = self.factorised(g[part])
            pivots = np.square(factors.diagonal(axis1=1, axis2=2))
            log_det[part], unexplained[part] = rest + np.log(pivots[:, :-1]).sum(axis=1), pivots[:, -1]
        return log_det, unexplained

    def focus(self, g: Floats, unexplained: float) -> None:
        if unexplained >= self._focus / 30:
            return
        factor = self.factorised(g[None])[0][0]
        move = np.linalg.solve(factor[:-1, :-1].T, factor[-1, :-1])
        self.centre, self._focus = self.centre + move, unexplained
        self._outside[:, -1] -= self._outside[:, :-1] @ move
        self._packed[..., -1] -= self._packed[..., :-1] @ move
        self._products = self._outside.T @ self._outside

    def rounding(self, g: Floats) -> float:
        """The rounding error in the log likelihood near g, from how much of each pivot cancels."""
        factor = self.factorised(g[None])[0][0]
        lost = np.square(factor).sum(axis=1) / np.square(factor.diagonal())
        error = (self._jitter - 1) * (2 * lost[:-1].sum() + self.df * lost[-1])
        if self.locals:
            inverse = self.subjects.whiteners(g[None, : self.locals])[0]
            diagonal = np.einsum("taap,t->ap", self.subjects.shapes, g[: self.locals])
            lost = np.einsum("ap,aapn,aapn->p", diagonal, inverse, inverse)
            error += 4 * EPSILON * (lost @ self.subjects.counts)
        # Numeric columns are known only as well as they can be told apart.
        return float(error + EPSILON * self._condition * math.sqrt(self.df) / factor[-1, -1])

    def on_grid(self, values: Sequence[Floats]) -> Floats:
        """The log likelihood at every combination of these values of the g's.

        Terms are integrated out in turn, each through the eigenvalues of its block, which serve all values
        of its g. So the widest terms are factorised the fewest times, and the last costs no matrix work.
        """
        points, logs = np.array(list(product(*values[: self.locals]))), []
        for part in self.batches(len(points)):
            products, log_det = self._absorbed(points[part])
            intercept = products[:, :1, :1]
            products = products[:, 1:, 1:] - products[:, 1:, :1] * products[:, :1, 1:] / intercept
            logs.append(self._descend(products, log_det + np.log(intercept.ravel()), values, self.locals))
        return np.concatenate(logs).reshape([len(each) for each in values])

    def _descend(self, products: Floats, log_det: Floats, values: Sequence[Floats], position: int) -> Floats:
        if position == len(values):
            unexplained = np.maximum(products.ravel(), EPSILON**3)
            likelihood: Floats = -(log_det + self.df * np.log(unexplained)) / 2
            return likelihood
        g, width = values[position], self.widths[position]
        rest, centre = len(products[0]) - width, self.centre[1:][self.owner == position]
        logs = []
        for part in blocks(len(products), len(g) * rest * max(rest, width)):
            block = products[part]
            eigenvalues, vectors = np.linalg.eigh(block[:, :width, :width])
            eigenvalues = np.maximum(eigenvalues, 0)[:, :, None]
            link, shift = vectors.mT @ block[:, :width, width:], (centre @ vectors)[:, :, None]
            shrink = 1 / (1 + eigenvalues * g)  # shaped (batch, width, g)
            if rest > 1:
                weighted = link.mT[:, None] * (shrink * g).mT[:, :, None]
                left = block[:, None, width:, width:] - weighted @ link[:, None]
                cross = shrink.mT @ (shift * link)
                left[:, :, -1] += cross
                left[:, :, :, -1] += cross
                left[:, :, -1, -1] += ((shift * shift * eigenvalues).mT @ shrink)[:, 0]
            else:  # the same for the response alone, without a matrix product at every node
                pulled = (shift * (shift * eigenvalues + 2 * link)).mT @ shrink
                left = block[:, width:, width:] + pulled - np.square(link).mT @ shrink * g
            deeper = log_det[part, None] - np.log(shrink).sum(axis=1)
            logs.append(self._descend(left.reshape(-1, rest, rest), deeper.ravel(), values, position + 1))
        return np.concatenate(logs)
