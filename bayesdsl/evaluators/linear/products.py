"""Cross-products of columns and responses, and the ways to integrate terms out of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.groups import blocks
from bayesdsl.evaluators.linear.reduction import EPSILON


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
        size = self.gram.shape[-1] + 1
        matrix, jitter = np.empty((*self.log_det.shape, size, size)), 1 + EPSILON * (size + 3)
        matrix[..., :-1, :-1], matrix[..., -1, -1:] = self.gram, self.squares
        matrix[..., :-1, -1] = matrix[..., -1, :-1] = self.cross[..., 0]
        _diagonal(matrix)[:] *= jitter  # keeps rounding from making a matrix indefinite
        if matrix.shape[:-2] != precision.shape[:-1]:
            matrix = np.broadcast_to(matrix, (*precision.shape[:-1], size, size)).copy()
        _diagonal(matrix)[..., columns] += precision
        if (centre := self.centre[..., columns, 0]).any():
            matrix[..., -1, columns] -= precision * centre  # only the lower triangle is read
            matrix[..., -1, -1] += (precision * centre**2).sum(axis=-1) * jitter
        return matrix

    def without(self, precision: Floats) -> "Products":
        """For one response: integrate out the leading columns, which have these prior precisions."""
        count = precision.shape[1]
        matrix = self.bordered(precision, slice(count))
        rest = matrix[:, count:, count:].copy()
        # Only the factor's first columns are wanted. The others may be singular as they stand.
        _diagonal(matrix)[:, count:] += 1 + _diagonal(rest)
        factor = np.linalg.cholesky(matrix)[..., :count]
        taken = factor[:, count:] @ factor[:, count:].mT
        _diagonal(taken)[:] *= 1 - 64 * EPSILON
        rest -= taken
        log_det = self.log_det + np.log(np.square(factor.diagonal(0, 1, 2)) / precision).sum(axis=1)
        return Products(
            rest[:, :-1, :-1], rest[:, :-1, -1:], rest[:, -1, -1:], log_det, self.centre[:, count:]
        )

    def without_intercept(self) -> "Products":
        """Integrate out the first column, whose prior is flat."""
        gram, cross, squares, log_det, centre = self
        pivot = np.maximum(gram[:, :1, :1], EPSILON**3)
        along, squares = gram[:, 1:, :1] / pivot, squares - np.square(cross[:, 0]) / pivot[:, 0]
        gram, cross = gram[:, 1:, 1:] - along * gram[:, :1, 1:], cross[:, 1:] - along * cross[:, :1]
        return Products(gram, cross, squares, log_det + np.log(pivot.ravel()), centre[:, 1:])

    def on_grid(self, column_counts: Ints, values: Sequence[Floats]) -> Iterator["Products"]:
        """Integrate out the leading terms in turn, at every combination of these values of their g's.

        The eigenvalues of a term's block serve all values of its g. The results come in runs, in order.
        """
        if not len(column_counts):
            yield self
            return
        width, (_, size, responses) = int(column_counts[0]), self.cross.shape
        rest = size - width
        for batch in blocks(len(self.gram), len(values[0]) * (rest + 1) * (size + responses)):
            gram, cross, squares, log_det, centre = (each[batch, None] for each in self)
            eigenvalues, vectors = np.linalg.eigh(gram[..., :width, :width])
            eigenvalues = np.maximum(eigenvalues, 0)
            links, fits, centres = (
                vectors.mT @ each[:, :, :width] for each in (gram[..., width:], cross, centre)
            )
            for some in (
                blocks(len(values[0]), rest * (size + responses)) if len(gram) == 1 else [slice(None)]
            ):
                kept = 1 / (1 + values[0][some, None] * eigenvalues)  # shaped (batch, g, width)
                gains = kept * values[0][some, None]
                weighted = links.mT * gains[:, :, None]
                left = squares - gains @ np.square(fits[:, 0]), cross[:, :, width:] - weighted @ fits
                if centres.any():
                    shift = centres * (centres * eigenvalues[..., None] + 2 * fits)
                    left = left[0] + kept @ shift[:, 0], left[1] + links.mT * kept[:, :, None] @ centres
                parts = gram[..., width:, width:] - weighted @ links, left[1], left[0]
                logs, centre_left = log_det - np.log(kept).sum(axis=2), centre[:, :, width:]
                flat = flattened(Products(*parts, logs, np.broadcast_to(centre_left, left[1].shape)))
                yield from flat.on_grid(column_counts[1:], values[1:])


def flattened(products: Products) -> Products:
    """The same products, with their two leading axes joined."""
    return Products(*(each.reshape(products.log_det.size, *each.shape[2:]) for each in products))


def _diagonal(matrices: Floats) -> Floats:
    """A view that can be written to."""
    return np.asarray(np.einsum("...ii->...i", matrices))
