"""Balanced designs: the analysis of variance that diagonalises every model at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear import partitions
from bayesdsl.evaluators.linear.coding import rotated
from bayesdsl.evaluators.linear.groups import parents, places, totals
from bayesdsl.evaluators.linear.reduction import Reduced

_LARGEST = 2**24  # terms times strata
_MERGED = 256  # with more strata than this, it pays to merge those that all terms treat alike
_ROUNDING = 1e-13  # of an eigenvalue, for each row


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
        self.cost = 5.0 * len(strata.df)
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
    """The strata of an orthogonal design with equal cells; else None. Numeric terms cover nothing."""
    if not reduced.levels or np.ptp(reduced.counts):
        return None
    found = _factorial(reduced) or partitions.decompose(reduced)
    if found is None:
        return None
    cells, (df, squares, eigenvalues) = len(reduced.counts), found
    covers, replicates = eigenvalues > _ROUNDING * reduced.n, eigenvalues.max(axis=1)
    numeric = np.array([bool(parts.numeric) for parts in reduced.parts])
    uneven = np.abs(eigenvalues - covers * replicates[:, None]).max(initial=0) > _ROUNDING * reduced.n
    if uneven or not (covers.any(axis=1) | numeric).all():
        return None  # some of a term's columns repeat one another, or the intercept
    # First comes the variation within cells, which no term covers.
    squares = np.append(np.square(reduced.rows.values[cells:, -1]).sum(), squares)
    squares[squares <= reduced.rounding] = 0
    strata = Strata(np.append(reduced.n - cells, df), squares, np.insert(covers, 0, False, 1), replicates)
    return strata.of(range(len(covers))) if len(df) > _MERGED else strata


def _factorial(reduced: Reduced) -> tuple[Floats, Floats, Floats] | None:
    """As `partitions.decompose`, but in one pass, for cells that fill a table.

    Stratum s is the interaction of the factors whose bits are set in s.
    """
    count = 2 ** len(reduced.levels)
    table = _table(reduced) if count * len(reduced.parts) <= _LARGEST else None
    if table is None:
        return None
    sizes = [dimension.size for dimension in table.values()]
    bits = {name: count >> (place + 1) for place, name in enumerate(table)}

    effects = np.empty(sizes)
    effects[tuple(each.codes for each in table.values())] = reduced.rows.values[: effects.size, -1]
    for size in sizes:  # each turn moves the first dimension to the end
        effects = rotated(effects.reshape(size, -1)).T
    stratum = np.zeros(1, np.intp)
    for size in sizes:
        stratum = (2 * stratum[:, None] + (np.arange(size) > 0)).ravel()
    df = np.bincount(stratum, minlength=count).astype(float)
    squares = totals(stratum, np.square(effects).ravel(), count)

    # A term covers the strata that hold all its contrasts and any of the factors that it codes by indicators.
    every, eigenvalues = np.arange(count), np.zeros((len(reduced.parts), count))
    for row, term, parts in zip(eigenvalues, reduced.design.terms, reduced.parts, strict=True):
        if parts.numeric:
            continue
        whole = set(parts.random).union(term.indicators, *(table[name].outer for name in parts.random))
        contrasted = set(parts.fixed) - term.indicators
        if whole & contrasted:
            return None  # a random slope for a factor that is constant within subjects
        needed, allowed = (sum(bits[name] for name in names) for names in (contrasted, whole | contrasted))
        covered = (every & needed == needed) & (every | allowed == allowed)
        row[covered] = reduced.n / math.prod(table[name].size for name in whole | contrasted)
    return df[1:], squares[1:], eigenvalues[:, 1:]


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
