"""Unbalanced designs: split the data by subject, so that their random effects are never solved for together.

The subjects are the groups of whichever random term makes the work least. The random terms nested in them are
local. Every other term is shared, and has columns in one dense matrix [1, shared terms, response].
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear.coding import columns, contrasts, crossed, width
from bayesdsl.evaluators.linear.faults import named
from bayesdsl.evaluators.linear.groups import parents, places, split_off, triangle
from bayesdsl.evaluators.linear.reduction import Reduced, Rows

_BLOCK = 2**20
_NOISE = 1e-14  # a singular value, relative to the largest, that is only rounding


class Layout(NamedTuple):
    """Which terms are local, and where the columns of every term are."""

    subject: Ints  # of each cell
    local: dict[int, slice]
    shared: dict[int, slice]
    group: dict[int, Ints]  # of each cell, for random terms; numbered within the subject for local terms
    widths: dict[int, int]  # of each term, over all subjects

    @property
    def depth(self) -> int:
        return max((part.stop for part in self.local.values()), default=0)

    @property
    def size(self) -> int:
        return max((part.stop for part in self.shared.values()), default=1) + 1

    @property
    def subjects(self) -> int:
        return int(self.subject.max()) + 1

    def cost(self, size: int) -> float:
        """Roughly the nanoseconds for one point in g, with `size` shared columns."""
        kinds = min(self.subjects, 40)  # a guess at how many patterns of missing cells there are
        kept = min(self.subjects, kinds * self.depth * size) * self.depth
        local = kinds * self.depth**2 * (self.depth / 2 + 6) + kept * size * (2 + (size + self.depth) / 25)
        return 300 + 3 * size**2 + size**3 / 100 + local

    def matrix(self, reduced: Reduced, rows: Rows) -> Floats:
        """The local columns, then the shared ones."""
        blocks = [self._columns(reduced, term, rows) for term in [*self.local, *self.shared]]
        blocks.insert(len(self.local), rows.values[:, :1])
        return np.hstack([*blocks, rows.values[:, -1:]])

    def _columns(self, reduced: Reduced, term: int, rows: Rows) -> Floats:
        block = columns(reduced, term, rows)
        if term not in self.group:
            return block
        groups = int(self.group[term].max()) + 1
        coding = contrasts(groups) if term in self.shared and is_intercept(reduced, term) else np.eye(groups)
        return crossed([coding[self.group[term][rows.cell]], block])


def is_intercept(reduced: Reduced, term: int) -> bool:
    """Whether this is a random intercept. The mean of its effects merges with the fixed one."""
    return not (reduced.parts[term].fixed or reduced.parts[term].numeric)


def within_reach(reduced: Reduced, terms: Sequence[int]) -> bool:
    """Whether `lay_out` accepts these terms. A balanced design can have Bayes factors even if not."""
    return not _too_large(reduced, _cheapest(reduced, terms))


def lay_out(reduced: Reduced, terms: Sequence[int]) -> Layout:
    """The cheapest layout of these terms; refuses one that is too large."""
    layout = _cheapest(reduced, terms)
    if _too_large(reduced, layout):
        parts = layout.shared | layout.local
        widest = max(parts, key=lambda term: parts[term].stop - parts[term].start)
        raise SpecError(
            f"this design is too large: {layout.depth + layout.size - 1:,} effects must be estimated "
            f"together from {len(reduced.counts):,} cells, {parts[widest].stop - parts[widest].start:,} "
            f"of them for {named(reduced.design, [widest])}",
            hint="drop that term, merge or sample its levels, or make a factor with many levels random",
        )
    return layout


def _too_large(reduced: Reduced, layout: Layout) -> bool:
    size = layout.depth + layout.size
    return (
        size > limits.LINEAR_EFFECTS
        or len(reduced.rows.cell) * size * (size + 30 * layout.depth) > limits.LINEAR_PRODUCTS
        or layout.subjects * layout.depth * size > limits.LINEAR_NUMBERS
    )


def _cheapest(reduced: Reduced, terms: Sequence[int]) -> Layout:
    groupings = {
        term: reduced.grouping(reduced.parts[term].random) for term in terms if reduced.parts[term].random
    }
    choices = [subject for subject, _ in groupings.values()] or [np.zeros(len(reduced.counts), np.intp)]
    layouts = [_layout(reduced, terms, groupings, subject) for subject in choices]
    return min(layouts, key=lambda each: each.cost(each.size))


def _layout(
    reduced: Reduced, terms: Sequence[int], groupings: dict[int, tuple[Ints, int]], subject: Ints
) -> Layout:
    layout, depth, size = Layout(subject, {}, {}, {}, {}), 0, 1
    # Intercepts come first: elimination is most accurate when the largest variances lead.
    for term in sorted(terms, key=lambda term: not is_intercept(reduced, term)):
        each = layout.widths[term] = width(reduced, term)
        if term in groupings:
            group, count = groupings[term]
            layout.group[term] = group
            layout.widths[term] = each * count - is_intercept(reduced, term)
            if (parent := parents(group, count, subject)) is not None:
                layout.group[term] = places(parent)[group]
                layout.local[term] = slice(depth, depth + each * int(np.bincount(parent).max()))
                depth = layout.local[term].stop
                continue
        layout.shared[term] = slice(size, size + layout.widths[term])
        size = layout.shared[term].stop
    return layout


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
