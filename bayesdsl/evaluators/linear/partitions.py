"""The strata of a balanced design that is not a full table: Latin squares, fractions, counterbalanced lists.

Each set of factors partitions the cells. If the partitions are orthogonal to one another, then they and their
suprema have one stratum each: what varies between its classes but not those of a coarser one (Tjur 1984).
"""

import math
from itertools import combinations as subsets
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.groups import combinations, parents, totals
from bayesdsl.evaluators.linear.reduction import Reduced

_MOST = 200  # partitions: every pair is compared
_WORK = 1e9  # those pairs times the cells


class Partition(NamedTuple):
    """Each cell's class. Classes are numbered as they first occur, so equal partitions have equal codes."""

    codes: Ints
    classes: int

    @classmethod
    def of(cls, codes: Ints, classes: int) -> "Partition":
        return cls(*combinations([(_least(codes, classes, np.arange(len(codes))), len(codes))], len(codes)))

    def sizes(self) -> Ints:
        """Of each cell's class."""
        return np.bincount(self.codes)[self.codes]

    def refines(self, other: "Partition") -> bool:
        return self.classes >= other.classes and parents(*self, other.codes) is not None

    def supremum(self, other: "Partition") -> "Partition | None":
        """The finest partition that both refine; None unless they cross in proportion within its classes."""
        joined = Partition.of(_least(*other, self.codes), self.classes)
        crossed = Partition(*combinations([self, other], len(self.codes)))
        proportional = np.array_equal(crossed.sizes() * joined.sizes(), self.sizes() * other.sizes())
        return joined if proportional and self.refines(joined) else None


def _least(codes: Ints, classes: int, values: Ints) -> Ints:
    """For each cell, the least value in its class."""
    least = np.full(classes, len(codes))
    np.minimum.at(least, codes, values)
    return least[codes]


def decompose(reduced: Reduced) -> tuple[Floats, Floats, Floats] | None:
    """The df and sum of squares of each stratum between cells, and each term's eigenvalue of X X' there.

    Cells must have equal counts. None if the design is not orthogonal.
    """
    cells = len(reduced.counts)
    most = min(_MOST, math.isqrt(int(2 * _WORK / cells)))
    if any(2 ** len(parts.fixed) > most for parts in reduced.parts):
        return None
    kernels = [_kernel(reduced, term) for term in range(len(reduced.parts))]
    given: dict[frozenset[str], Partition] = {}
    for names in dict.fromkeys([frozenset(), frozenset(reduced.levels), *(n for k in kernels for n in k)]):
        given[names] = Partition.of(*reduced.grouping(sorted(names)))
        if len(given) > most or np.ptp(given[names].sizes()):
            return None
    partitions = _closed(list(given.values()), most)
    if partitions is None:
        return None

    rest, (df, squares) = reduced.rows.values[:cells, -1], np.zeros((2, len(partitions)))
    for place, each in enumerate(partitions):
        means = totals(each.codes, rest)[each.codes] / each.sizes()
        rest, squares[place] = rest - means, np.square(means).sum()
        df[place] = each.classes - df[:place] @ [each.refines(other) for other in partitions[:place]]
    spans = {
        names: reduced.n / each.classes * np.array([each.refines(other) for other in partitions])
        for names, each in given.items()
    }
    eigenvalues = np.zeros((len(kernels), len(partitions)))
    for row, kernel in zip(eigenvalues, kernels, strict=True):
        row += sum(weight * spans[names] for names, weight in kernel.items())
    kept = np.flatnonzero(df)[1:]  # the first is the intercept
    return df[kept], squares[kept], eigenvalues[:, kept]


def _kernel(reduced: Reduced, term: int) -> dict[frozenset[str], float]:
    """X X' as a weighted sum of the matrices that say whether two rows agree on these factors.

    It is a product over factors: of that matrix for indicators, and of it less 1 / levels for contrasts.
    """
    parts, indicators = reduced.parts[term], reduced.design.terms[term].indicators
    contrasted = [name for name in parts.fixed if name not in indicators]
    return {
        frozenset(parts.fixed + parts.random) - set(left): math.prod(-1 / reduced.levels[n] for n in left)
        for size in range(0 if parts.numeric else len(contrasted) + 1)
        for left in subsets(contrasted, size)
    }


def _closed(given: list[Partition], most: int) -> list[Partition] | None:
    """With all their suprema, coarsest first; None if two are not orthogonal, or there are too many."""
    seen = {each.codes.tobytes(): each for each in given}
    partitions = list(seen.values())
    for place, each in enumerate(partitions):
        for other in partitions[:place]:
            if each.refines(other) or other.refines(each):
                continue
            joined = each.supremum(other)
            if joined is None or len(partitions) > most:
                return None
            if seen.setdefault(joined.codes.tobytes(), joined) is joined:
                partitions.append(joined)
    return sorted(partitions, key=lambda each: each.classes)
