"""Where the columns of a design go, and whether it is small enough to fit.

The subjects are the groups of whichever random term makes the work least. The random terms nested in them are
local. Every other term is shared, and has columns in one dense matrix [random terms, 1, fixed terms].
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear.coding import columns, crossed, width
from bayesdsl.evaluators.linear.faults import named
from bayesdsl.evaluators.linear.groups import parents, places
from bayesdsl.evaluators.linear.reduction import Reduced, Rows


class Layout(NamedTuple):
    """Which terms are local, and where the columns of every term are."""

    subject: Ints  # of each cell
    local: dict[int, slice]
    shared: dict[int, slice]
    group: dict[int, Ints]  # of each cell, for random terms; numbered within the subject for local terms
    column_counts: dict[int, int]  # the number of each term's columns, over all subjects
    intercept: int  # its place among the shared columns: after the random terms and before the fixed ones
    size: int  # the number of shared columns

    @property
    def depth(self) -> int:
        """The number of each subject's own columns."""
        return max((part.stop for part in self.local.values()), default=0)

    @property
    def subjects(self) -> int:
        return int(self.subject.max()) + 1

    def cost(self, subjects: int) -> float:
        """Roughly the nanoseconds to integrate out the random effects once, with this many subjects."""
        columns = self.depth + self.size
        return subjects * self.depth * columns * (4 + columns / 40) + self.intercept**2 * (3 + self.size / 60)

    def matrix(self, reduced: Reduced, rows: Rows) -> Floats:
        """The local columns, then the shared ones, then the responses."""
        blocks = [self._columns(reduced, term, rows) for term in [*self.local, *self.shared]]
        blocks.insert(len(self.group), rows.values[:, :1])
        return np.hstack([*blocks, rows.responses])

    def _columns(self, reduced: Reduced, term: int, rows: Rows) -> Floats:
        block = columns(reduced, term, rows)
        if term not in self.group:
            return block
        group = self.group[term]
        return crossed([(group[rows.cell, None] == np.arange(group.max() + 1)).astype(float), block])


def within_reach(reduced: Reduced, terms: Sequence[int]) -> bool:
    """Whether `lay_out` accepts these terms. An orthogonal design can have Bayes factors even if not."""
    return not _too_large(reduced, _cheapest(reduced, terms))


def lay_out(reduced: Reduced, terms: Sequence[int]) -> Layout:
    """The cheapest layout of these terms; refuses one that is too large."""
    layout = _cheapest(reduced, terms)
    if _too_large(reduced, layout):
        parts = layout.shared | layout.local
        widest = max(parts, key=lambda term: parts[term].stop - parts[term].start)
        raise SpecError(
            f"this design is too large: {layout.depth + layout.size:,} effects must be estimated "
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
    return min(layouts, key=lambda each: each.cost(each.subjects))


def _layout(
    reduced: Reduced, terms: Sequence[int], groupings: dict[int, tuple[Ints, int]], subject: Ints
) -> Layout:
    local, shared, groups, depth, size = {}, {}, {}, 0, 0
    column_counts = {term: width(reduced, term) for term in terms}
    # Intercepts come first: elimination is most accurate when the largest variances lead.
    for term in sorted(groupings, key=lambda term: len(reduced.design.terms[term].variables)):
        (group, count), each = groupings[term], column_counts[term]
        column_counts[term] *= count
        if (parent := parents(group, count, subject)) is None:
            groups[term], shared[term] = group, slice(size, size := size + column_counts[term])
        else:
            groups[term] = places(parent)[group]
            local[term] = slice(depth, depth := depth + each * int(np.bincount(parent).max()))
    intercept, size = size, size + 1
    for term in terms:
        if term not in groupings:
            shared[term] = slice(size, size := size + column_counts[term])
    return Layout(subject, local, shared, groups, column_counts, intercept, size)
