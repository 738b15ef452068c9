"""The rows split by subject, so that the subjects' random effects are never solved for together."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.groups import project, split_off
from bayesdsl.evaluators.linear.layout import Layout
from bayesdsl.evaluators.linear.reduction import EPSILON, Reduced, Rows

_BLOCK = 2**20
_NOISE = 1e-14  # a singular value, relative to the largest, that is only rounding


class Subjects:
    """W = [shared columns, responses], turned so that a subject's local columns Z = U R fill `depth` rows.

    W' V^-1 W is then outside' outside plus the sum over subjects of inside' (I + R G R')^-1 inside, where
    inside = U' W; the responses' `residual` sums of squares are in neither. Nothing is subtracted, so large
    variances cost no accuracy. Subjects who miss the same cells share a `pattern` R. A `common` pattern's
    rows are `packed` into fewer, and a `spread` of responses.
    """

    def __init__(self, reduced: Reduced, layout: Layout) -> None:
        depth, size, responses = layout.depth, layout.size, len(reduced.responses)
        self.outside, self.residual, tops = np.zeros((0, size + responses)), reduced.within, []
        for rows, sizes in _batches(reduced.rows, layout):
            top, rest = split_off(layout.matrix(reduced, rows), sizes, depth)
            self.outside, left = project(np.vstack([self.outside, rest]), size)
            self.residual = self.residual + left
            tops.append(top)
        triangles, self.inside = np.split(np.concatenate(tops), [depth], axis=2)

        seen: dict[bytes, int] = {}
        self.pattern = np.array([seen.setdefault(r.tobytes(), len(seen)) for r in triangles.round(10) + 0.0])
        self.counts = np.bincount(self.pattern)
        order, ends = np.argsort(self.pattern, kind="stable"), self.counts.cumsum()
        self.triangles = triangles[order[ends - 1]]
        # R G R' is the sum over local terms of g times these, which have the pattern last.
        self._shapes = np.array(
            [np.einsum("pak,pbk->abp", *[self.triangles[:, :, part]] * 2) for part in layout.local.values()]
        )
        self.common = np.flatnonzero((self.counts > 2) & (depth > 0))
        self.spread = np.zeros((len(self.common), depth, depth * responses))
        rare = ~np.isin(self.pattern, self.common)
        packed, patterns = [self.inside[rare]], [self.pattern[rare]]
        for place, pattern in enumerate(self.common):
            members = order[ends[pattern] - self.counts[pattern] : ends[pattern]]
            few, self.spread[place] = _packed(self.inside[members], size)
            packed.append(few)
            patterns.append(np.full(len(few), pattern))
        self.packed, self.packed_pattern = np.concatenate(packed), np.concatenate(patterns)

    def whiteners(self, g: Floats) -> tuple[Floats, Floats]:
        """L^-1 for L L' = I + R G R', shaped (patterns, points, depth, depth), and the total ln det.

        The matrices are small and many, so they are factorised a row at a time, all together.
        """
        matrices = np.tensordot(self._shapes, g, (0, 1))
        inverse, log_det = np.zeros(matrices.shape), np.zeros(matrices.shape[2:])
        least = 1 if g.min() >= 0 else EPSILON
        for row in range(len(matrices)):
            factor = np.einsum("abpn,bpn->apn", inverse[:row, :row], matrices[row, :row])
            pivot = np.maximum(1 + matrices[row, row] - np.einsum("apn,apn->pn", factor, factor), least)
            log_det += np.log(pivot)
            inverse[row, row] = 1 / np.sqrt(pivot)
            inverse[row, :row] = np.einsum("apn,abpn->bpn", factor * -inverse[row, row], inverse[:row, :row])
        return np.ascontiguousarray(inverse.transpose(2, 3, 0, 1)), self.counts @ log_det


def _batches(rows: Rows, layout: Layout) -> Iterator[tuple[Rows, Ints]]:
    """The rows of whole subjects, a few at a time, and how many rows each has."""
    subject, size = layout.subject[rows.cell], layout.depth + layout.size
    order, sizes = np.argsort(subject, kind="stable"), np.bincount(subject)
    length = max(_BLOCK // size, 4 * size)
    if not layout.depth:
        sizes = np.bincount(np.arange(len(order)) // length)
    ends = sizes.cumsum()
    for batch in np.split(np.arange(len(sizes)), np.flatnonzero(np.diff((ends - 1) // length)) + 1):
        yield rows.take(order[ends[batch[0]] - sizes[batch[0]] : ends[batch[-1]]]), sizes[batch]


def _packed(inside: Floats, size: int) -> tuple[Floats, Floats]:
    """A few stand-ins with these subjects' products, and a root of what they leave of each response's.

    Subjects of one pattern and group differ in nothing but the response, so one stands in for them all.
    """
    subjects, depth, _ = inside.shape
    columns, responses = np.split(inside, [size], axis=2)
    lengths = np.maximum(np.linalg.norm(columns, axis=(0, 1)), 1e-100)
    left, singular, _ = np.linalg.svd((columns / lengths).reshape(subjects, -1), full_matrices=False)
    basis = left[:, singular > _NOISE * singular[0]]
    packed = np.tensordot(basis, inside, (0, 0))
    rest = np.zeros((responses.shape[2], subjects + depth, depth))
    rest[:, :subjects] = (responses - np.tensordot(basis, packed[..., size:], 1)).transpose(2, 0, 1)
    return packed, np.asarray(np.linalg.qr(rest, mode="r"), float).transpose(2, 1, 0).reshape(depth, -1)
