"""The one pass over the rows: from a design to a few weighted rows with the same cross-products."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear.design import Design, Factor, Term
from bayesdsl.evaluators.linear.groups import combinations, split_off, triangle
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.rescaling import unit_of

EPSILON = float(np.finfo(float).eps)
_PERFECT = 1e-20  # a smaller share of unexplained variance leaves too few digits to compute with


class Rows(NamedTuple):
    """Weighted rows. `values` holds the weight, each product of numeric variables, and last the response."""

    cell: Ints
    values: Floats


class Column(NamedTuple):
    """A variable or a product of them, as `(centred * spread + mean) * unit`."""

    centred: Floats
    mean: float
    spread: float
    unit: float


class Parts(NamedTuple):
    """A term's variables by kind. `column` finds its numeric part in `Rows.values`, and is 0 without one."""

    fixed: tuple[str, ...]
    random: tuple[str, ...]
    numeric: tuple[str, ...]
    column: int


@dataclass(frozen=True, eq=False)
class Reduced:
    """A design's sufficient statistics, for a response that is centred and has a sum of squares of 1.

    A cell is a combination of levels of all the factors. `rows` begins with one row for each cell, its
    means times the root of its count; the rest have weight 0 and carry the variation within cells.
    """

    design: Design
    parts: Sequence[Parts]  # of each term
    columns: Sequence[Column]  # the numeric products and the response
    levels: Mapping[str, int]
    codes: Mapping[str, Ints]  # each factor's level in each cell
    cell: Ints  # of each row of the data
    counts: Ints
    rows: Rows

    @property
    def n(self) -> int:
        return len(self.cell)

    @property
    def rounding(self) -> float:
        """A sum of squares up to this is no more than the rounding of the response."""
        response = self.columns[-1]
        return (4 * EPSILON) ** 2 * (16 + self.n * (response.mean / response.spread) ** 2)

    @property
    def negligible(self) -> float:
        """A fit that leaves no larger a residual sum of squares counts as perfect."""
        return max(_PERFECT, self.rounding)

    def grouping(self, factors: Sequence[str]) -> tuple[Ints, int]:
        """Each cell's number among the combinations of these factors that occur, and how many do."""
        return combinations([(self.codes[name], self.levels[name]) for name in factors], len(self.counts))

    def original(self, rows: Ints) -> Rows:
        """These rows of the data, each with weight 1."""
        values = [np.ones(len(rows)), *(column.centred[rows] for column in self.columns)]
        return Rows(self.cell[rows], np.column_stack(values))


def reduce(design: Design) -> Reduced:
    n = len(design.response)
    used = {name for term in design.terms for name in term.variables}
    factors = {name: v for name, v in design.variables.items() if name in used and isinstance(v, Factor)}
    levels = {name: len(factor.levels) for name, factor in factors.items()}
    cell, cells = combinations([(factor.narrow, levels[name]) for name, factor in factors.items()], n)
    codes = dict(zip(factors, _codes(list(factors.values()), cell, cells), strict=True))
    counts = np.bincount(cell)

    products: dict[tuple[tuple[str, ...], bool], int] = {}
    parts, columns = [], []
    for term in design.terms:
        fixed = tuple(name for name in term.variables if name in factors and not factors[name].random)
        random = tuple(name for name in term.variables if name in factors and factors[name].random)
        numeric = tuple(sorted(name for name in term.variables if name not in factors))
        if numeric and (numeric, bool(random)) not in products:
            columns.append(_product(design, term, numeric, standardised=bool(random)))
            products[numeric, bool(random)] = len(columns)
        parts.append(Parts(fixed, random, numeric, products.get((numeric, bool(random)), 0)))
    columns.append(_centred(design.response, "the response"))

    # Within cells only the numeric columns vary, so cells that share their slopes can be pooled.
    sloped = {name for part in parts if part.numeric for name in part.fixed + part.random}
    pool, _ = combinations([(codes[name], levels[name]) for name in factors if name in sloped], cells)
    rows = _weighted_rows(columns, cell, counts, pool)
    return Reduced(design, parts, columns, levels, codes, cell, counts, rows)


def _codes(factors: Sequence[Factor], cell: Ints, cells: int) -> list[Ints]:
    """Each factor's level in each cell."""
    sizes = [len(factor.levels) for factor in factors]
    if cells == math.prod(sizes):
        return list(np.indices(sizes).reshape(len(sizes), cells))
    example = np.empty(cells, np.intp)
    example[cell] = np.arange(len(cell))
    return [factor.narrow[example].astype(np.intp) for factor in factors]


def _scaled(values: Floats) -> tuple[Floats, float]:
    """Divided by a power of two, which is exact, so that squares neither overflow nor vanish."""
    unit = float(unit_of(max(values.max(), -values.min())))
    return values / unit, unit


def _length(values: Floats) -> float:
    """Summed in short runs, since the Bayes factor multiplies its error by n."""
    return math.sqrt(math.fsum(values[run] @ values[run] for run in slices(len(values), 4096)))


def _centred(values: Floats, name: str) -> Column:
    centred, unit = _scaled(np.asarray(values, float))
    mean = float(centred.sum()) / len(centred)
    centred -= mean
    centred -= centred.sum() / len(centred)
    spread = _length(centred)
    if spread <= 2 * EPSILON * abs(mean) * math.sqrt(len(centred)):
        raise SpecError(f"{name} has the same value in every row")
    centred /= spread
    return Column(centred, mean, spread, unit)


def _product(design: Design, term: Term, names: Sequence[str], standardised: bool) -> Column:
    """The numeric part of a term: a product of centred variables, which in a random slope have variance 1."""
    product, unit = np.ones(len(design.response)), 1.0
    for name in names:
        variable = np.asarray(design.variables[name], float)
        if standardised:
            product *= _centred(variable, f"`{name}`").centred * math.sqrt(len(product))
        else:
            scaled, power = _scaled(variable)
            product *= scaled - scaled.mean()
            unit *= power
    if standardised:
        return Column(product, 0.0, 1.0, 1.0)
    column = _centred(
        product, f"the numeric part of `{term.label}`" if term.variables[1:] else f"`{term.label}`"
    )
    return column._replace(unit=column.unit * unit)


def _weighted_rows(columns: Sequence[Column], cell: Ints, counts: Ints, pool: Ints) -> Rows:
    means, within = np.ones((len(counts), len(columns) + 1)), np.empty((len(columns), len(cell)))
    for index, column in enumerate(columns):
        mean = np.bincount(cell, column.centred) / counts
        np.subtract(column.centred, mean.take(cell, out=within[index], mode="clip"), out=within[index])
        # A long running sum loses digits that matter when the cells differ far more than their rows do.
        means[:, index + 1] = mean + np.bincount(cell, within[index]) / counts

    if pool.any():
        order = np.argsort(pool[cell], kind="stable")
        triangles, _ = split_off(within.T[order], np.bincount(pool[cell]), len(columns))
    elif len(columns) > 1:
        triangles = triangle(within.T)[None]
    else:
        triangles = np.full((1, 1, 1), _length(within[0]))
    example = np.empty(len(triangles), np.intp)
    example[pool] = np.arange(len(counts))
    pools, lines = np.nonzero(triangles.any(axis=2))
    values = np.zeros((len(counts) + len(pools), len(columns) + 1))
    values[: len(counts)] = means * np.sqrt(counts)[:, None]
    values[len(counts) :, 1:] = triangles[pools, lines]
    return Rows(np.concatenate([np.arange(len(counts)), example[pools]]), values)
