"""Balanced designs: the analysis of variance that diagonalises every model at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.coding import rotated
from bayesdsl.evaluators.linear.groups import parents, places, totals
from bayesdsl.evaluators.linear.reduction import Reduced

_LARGEST = 2**24  # terms times strata
_MERGED = 256  # with more strata than this, it pays to merge those that all terms treat alike


@dataclass(frozen=True, eq=False)
class Strata:
    """Orthogonal subspaces. In each, V is 1 plus the sum of replicates * g over the terms that cover it."""

    df: Floats
    squares: Floats  # the response's sum of squares in each
    covers: Bools  # shaped (terms, strata)
    replicates: Floats  # rows for each of a term's effects

    def of(self, terms: Sequence[int]) -> "Strata":
        """Those of one model, with strata that it treats alike merged."""
        covers, merged = np.unique(self.covers[list(terms)], axis=1, return_inverse=True)
        df, squares = totals(merged.ravel(), self.df), totals(merged.ravel(), self.squares)
        return Strata(df, squares, covers, self.replicates[list(terms)])

    def covered(self) -> "Strata":
        kept = self.covers.any(axis=0)
        return Strata(self.df[kept], self.squares[kept], self.covers[:, kept], self.replicates)


class StrataLikelihood:
    """The `Likelihood` of the model with all the terms of these strata."""

    def __init__(self, strata: Strata) -> None:
        self.strata = strata
        self.df = round(strata.df.sum())
        self.widths = (strata.covers @ strata.df).astype(np.intp)
        self._loadings = strata.covers * strata.replicates[:, None]

    def at(self, g: Floats) -> tuple[Floats, Floats]:
        variances = 1 + g @ self._loadings
        return np.log(variances) @ self.strata.df, (1 / variances) @ self.strata.squares

    def focus(self, g: Floats, unexplained: float) -> None:
        """Sums of positive numbers are accurate everywhere."""


class _Dimension(NamedTuple):
    """A factor as one dimension of a full table. A nested factor is numbered within its `outer` factors."""

    codes: Ints
    size: int
    outer: frozenset[str]


def stratify(reduced: Reduced) -> Strata | None:
    """The strata of a design whose cells fill a table, equally; else None. Numeric terms cover nothing.

    Stratum s is the interaction of the factors whose bits are set in s, but 0 is the variation within cells.
    """
    cells, count = len(reduced.counts), 2 ** len(reduced.levels)
    if not reduced.levels or np.ptp(reduced.counts) or count * len(reduced.parts) > _LARGEST:
        return None
    table = _table(reduced)
    if table is None:
        return None
    sizes = [dimension.size for dimension in table.values()]
    bits = {name: count >> (place + 1) for place, name in enumerate(table)}

    response = reduced.rows.values[:, -1]
    effects = np.empty(sizes)
    effects[tuple(dimension.codes for dimension in table.values())] = response[:cells]
    for size in sizes:  # each turn moves the first dimension to the end
        effects = rotated(effects.reshape(size, -1)).T
    stratum = np.zeros(1, np.intp)
    for size in sizes:
        stratum = (2 * stratum[:, None] + (np.arange(size) > 0)).ravel()
    df = np.bincount(stratum, minlength=count).astype(float)
    squares = totals(stratum, np.square(effects).ravel(), count)
    df[0], squares[0] = reduced.n - cells, np.square(response[cells:]).sum()
    squares[squares <= reduced.rounding] = 0

    # A term covers the strata that hold all its contrasts and any of the factors that it codes by indicators.
    needed, allowed, replicates = [], [], []
    for term, parts in zip(reduced.design.terms, reduced.parts, strict=True):
        whole = set(parts.random).union(term.indicators, *(table[name].outer for name in parts.random))
        contrasted = set(parts.fixed) - term.indicators
        needed.append(count if parts.numeric else sum(bits[name] for name in contrasted))
        allowed.append(sum(bits[name] for name in whole | contrasted))
        replicates.append(reduced.n / math.prod(table[name].size for name in whole | contrasted))
        if whole & contrasted and not parts.numeric:
            return None  # a random slope for a factor that is constant within subjects
    every, need, allow = np.arange(count), np.array(needed)[:, None], np.array(allowed)[:, None]
    covers = (every & need == need) & (every | allow == allow) & (every > 0)
    strata = Strata(df, squares, covers, np.array(replicates))
    return strata.of(range(len(covers))) if count > _MERGED else strata


def _table(reduced: Reduced) -> dict[str, _Dimension] | None:
    random = {name for parts in reduced.parts for name in parts.random}
    names = sorted(reduced.levels, key=lambda name: (name in random, reduced.levels[name]))
    table = {}
    for place, name in enumerate(names):
        codes, levels = reduced.codes[name], reduced.levels[name]
        table[name] = _Dimension(codes, levels, frozenset())
        if name in random:
            outer = [
                other for other in names[:place] if parents(codes, levels, reduced.codes[other]) is not None
            ]
            if outer and (parent := parents(codes, levels, reduced.grouping(outer)[0])) is not None:
                within = places(parent)
                table[name] = _Dimension(within[codes], int(within.max()) + 1, frozenset(outer))
    return table if math.prod(dimension.size for dimension in table.values()) == len(reduced.counts) else None
