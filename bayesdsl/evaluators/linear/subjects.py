"""Unbalanced data, split by subject so that their random effects are never solved for together."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.groups import split_off, triangle
from bayesdsl.evaluators.linear.layout import Layout
from bayesdsl.evaluators.linear.reduction import Reduced, Rows

_BLOCK = 2**20
_NOISE = 1e-14  # a singular value, relative to the largest, that is only rounding


def _packed(inside: Floats) -> tuple[Floats, Floats]:
    """A few stand-ins with these subjects' products, and a root of what they leave of the response's.

    Subjects of one pattern and group differ in nothing but the response, so one stands in for them all.
    """
    subjects, depth, _ = inside.shape
    lengths = np.maximum(np.linalg.norm(inside[..., :-1], axis=(0, 1)), 1e-100)
    left, singular, _ = np.linalg.svd((inside[..., :-1] / lengths).reshape(subjects, -1), full_matrices=False)
    basis = left[:, singular > _NOISE * singular[0]]
    packed = np.tensordot(basis, inside, (0, 0))
    rest = np.vstack([inside[..., -1] - basis @ packed[..., -1], np.zeros((depth, depth))])
    return packed, triangle(rest).T


class Subjects:
    """The shared matrix W, turned so that each subject's local columns Z = U R fill only `depth` rows.

    W' V^-1 W is then outside' outside plus the sum over subjects of inside' (I + R G R')^-1 inside, where
    inside = U' W. Nothing is subtracted, so large variances cost no accuracy. Subjects who miss the same
    cells share a `pattern` R. A `common` pattern's rows are `packed` into fewer, and a `spread` of responses.
    """

    def __init__(self, reduced: Reduced, layout: Layout) -> None:
        self.reduced, self.layout = reduced, layout
        self.apart = 0  # dimensions that were taken out of W, to be treated as strata
        depth, size = layout.depth, layout.size
        self.outside, tops = np.zeros((size, size)), []
        for rows, sizes in self._batches():
            top, rest = split_off(layout.matrix(reduced, rows), sizes, depth)
            self.outside = triangle(np.vstack([self.outside, rest]))
            tops.append(top)
        triangles, self.inside = np.split(np.concatenate(tops), [depth], axis=2)

        keys = np.column_stack(
            [np.zeros(len(triangles)), triangles.reshape(len(triangles), -1).round(10) + 0.0]
        )
        records = np.ascontiguousarray(keys).view(f"V{keys[0].nbytes}").ravel()
        _, examples, self.pattern, self.counts = np.unique(records, True, True, True)
        self.triangles = triangles[examples]
        # R G R' is the sum over local terms of g times these, which have the pattern last.
        self.shapes = np.array(
            [np.einsum("pak,pbk->abp", *[self.triangles[:, :, part]] * 2) for part in layout.local.values()]
        )
        self.common = np.flatnonzero((self.counts > 1) & (depth > 0))
        self.spread = np.zeros((len(self.common), depth, depth))
        rare = ~np.isin(self.pattern, self.common)
        packed, patterns = [self.inside[rare]], [self.pattern[rare]]
        order, ends = np.argsort(self.pattern, kind="stable"), self.counts.cumsum()
        for place, pattern in enumerate(self.common):
            members = order[ends[pattern] - self.counts[pattern] : ends[pattern]]
            few, self.spread[place] = _packed(self.inside[members])
            packed.append(few)
            patterns.append(np.full(len(few), pattern))
        self.packed, self.packed_pattern = np.concatenate(packed), np.concatenate(patterns)
        rest = np.linalg.norm(self.spread) * np.eye(1, size, size - 1)
        self.root = triangle(np.vstack([self.outside, self.packed.reshape(-1, size), rest]))  # of W' W

    def _batches(self) -> Iterator[tuple[Rows, Ints]]:
        """The rows of whole subjects, a few at a time, and how many rows each has."""
        rows, size = self.reduced.rows, self.layout.depth + self.layout.size
        subject = self.layout.subject[rows.cell]
        order, sizes = np.argsort(subject, kind="stable"), np.bincount(subject)
        length = max(_BLOCK // size, 4 * size)
        if not self.layout.depth:
            sizes = np.bincount(np.arange(len(order)) // length)
        ends = sizes.cumsum()
        for batch in np.split(np.arange(len(sizes)), np.flatnonzero(np.diff((ends - 1) // length)) + 1):
            chosen = order[ends[batch[0]] - sizes[batch[0]] : ends[batch[-1]]]
            yield Rows(rows.cell[chosen], rows.values[chosen]), sizes[batch]

    def whiteners(self, g: Floats) -> tuple[Floats, Floats]:
        """L^-1 for L L' = I + R G R', shaped (depth, depth, patterns, points), and the total ln det.

        The matrices are small and many, so they are factorised a row at a time, all together.
        """
        matrices = np.tensordot(self.shapes, g, (0, 1))
        inverse, log_det = np.zeros(matrices.shape), np.zeros(matrices.shape[2:])
        for row in range(len(matrices)):
            factor = np.einsum("abpn,bpn->apn", inverse[:row, :row], matrices[row, :row])
            pivot = 1 + np.maximum(matrices[row, row] - np.einsum("apn,apn->pn", factor, factor), 0)
            log_det += np.log(pivot)
            inverse[row, row] = 1 / np.sqrt(pivot)
            inverse[row, :row] = np.einsum("apn,abpn->bpn", factor * -inverse[row, row], inverse[:row, :row])
        return inverse, self.counts @ log_det
