"""Where the columns of an unbalanced design go, and whether it is small enough to fit.

The subjects are the groups of whichever random term makes the work least. The random terms nested in them are
local. Every other term is shared, and has columns in one dense matrix [1, shared terms, response].
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear.coding import columns, contrasts, crossed, width
from bayesdsl.evaluators.linear.faults import named
from bayesdsl.evaluators.linear.groups import parents, places
from bayesdsl.evaluators.linear.reduction import Reduced, Rows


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

    def cost(self, size: int, patterns: int = 40, packed: int | None = None) -> float:
        """Roughly the nanoseconds for one point in g, with `size` shared columns.

        Without the counts that `Subjects` finds, it guesses at the patterns of missing cells.
        """
        kinds = min(self.subjects, patterns)
        kept = (packed or min(self.subjects, kinds * self.depth * size)) * self.depth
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
