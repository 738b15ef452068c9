"""The one pass over the rows: from a design to a few weighted rows with the same cross-products."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear.design import Design, Factor, Term
from bayesdsl.evaluators.linear.groups import combinations, project, split_off, totals
from bayesdsl.numerics.rescaling import unit_of

EPSILON = float(np.finfo(float).eps)
_PERFECT = 1e-20  # a smaller share of unexplained variance leaves too few digits to compute with


class Rows(NamedTuple):
    """Weighted rows. `values` holds the weight and then each product of numeric variables."""

    cell: Ints
    values: Floats
    responses: Floats  # a column for each

    def take(self, chosen: Ints | slice) -> "Rows":
        return Rows(self.cell[chosen], self.values[chosen], self.responses[chosen])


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
    """A design's sufficient statistics, for responses that are centred and have a sum of squares of 1.

    A cell is a combination of levels of all the factors. `rows` begins with one row for each cell, its
    means times the root of its count. The rest have weight 0, and carry the variation of the numeric
    variables within cells.
    """

    design: Design
    parts: Sequence[Parts]  # of each term
    columns: Sequence[Column]  # the products of numeric variables
    responses: Sequence[Column]
    levels: Mapping[str, int]
    codes: Mapping[str, Ints]  # each factor's level in each cell
    cell: Ints  # of each row of the data
    counts: Floats  # of the observations in each cell
    rows: Rows
    within: Floats  # each response's sum of squares that is not in `rows`, and that no term can explain

    @cached_property
    def n(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def negligible(self) -> Floats:
        """For each response, the residual sum of squares of a fit that is perfect but for rounding."""
        offsets = np.array([each.mean / each.spread for each in self.responses])
        return np.asarray(np.maximum(_PERFECT, (4 * EPSILON) ** 2 * (16 + self.n * offsets**2)), float)

    @cached_property
    def within_cells(self) -> tuple[Floats, Floats]:
        """Each cell's triangle for its numeric variables, and the sums of squares that it leaves."""
        cell, numeric = self.cell, len(self.columns)
        deviations = _cell_means([*self.columns, *self.responses], self.design.weights, cell, self.counts)[1]
        triangles = np.zeros((len(self.counts), 0, len(self.responses)))
        if numeric:
            order = np.argsort(cell, kind="stable")
            (triangles, deviations), cell = (
                split_off(deviations[order], np.bincount(cell), numeric),
                cell[order],
            )
        return triangles, totals(cell, np.square(deviations.T)).T

    def by_cell(self) -> Rows:
        """Rows that pool nothing. Each cell has its mean, its triangle, and one for its other spread."""
        (triangles, squares), cells, numeric = self.within_cells, len(self.counts), len(self.columns)
        values = np.zeros((cells, numeric + 2, numeric + 1 + squares.shape[1]))
        values[:, 0], values[:, 1:-1, 1:] = np.hstack(self.rows.take(slice(cells))[1:]), triangles
        values[:, -1, numeric + 1 :], cell = np.sqrt(squares), np.arange(cells).repeat(numeric + 2)
        return Rows(cell, *np.split(values.reshape(len(cell), -1), [numeric + 1], axis=1))

    def only(self, responses: Ints) -> "Reduced":
        if len(responses) == len(self.responses):
            return self
        rows = self.rows._replace(responses=self.rows.responses[:, responses])
        columns = [self.responses[each] for each in responses.tolist()]
        return replace(self, responses=columns, rows=rows, within=self.within[responses])

    def grouping(self, factors: Sequence[str]) -> tuple[Ints, int]:
        """Each cell's number among the combinations of these factors that occur, and how many do."""
        return combinations([(self.codes[name], self.levels[name]) for name in factors], len(self.counts))

    def original(self, rows: Ints) -> Rows:
        """These rows of the data, each with weight 1."""
        values = np.column_stack([np.ones(len(rows)), *(column.centred[rows] for column in self.columns)])
        return Rows(self.cell[rows], values, np.column_stack([each.centred[rows] for each in self.responses]))


def reduce(design: Design, cells_of: Sequence[str] = ()) -> Reduced:
    """The cells are those of the terms' factors, and of these further ones."""
    length, weights = len(design.response), design.weights
    used = {name for term in design.terms for name in term.variables}.union(cells_of)
    factors = {name: v for name, v in design.variables.items() if name in used and isinstance(v, Factor)}
    levels = {name: len(factor.levels) for name, factor in factors.items()}
    cell, cells = combinations([(factor.narrow, levels[name]) for name, factor in factors.items()], length)
    codes = dict(zip(factors, _codes(list(factors.values()), cell, cells), strict=True))
    counts = np.bincount(cell, weights).astype(float)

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
    responses = _centred(design.response.T, weights)

    # Within cells only the numeric columns vary, so cells that share their slopes can be pooled.
    sloped = {name for part in parts if part.numeric for name in part.fixed + part.random}
    pool, _ = combinations([(codes[name], levels[name]) for name in factors if name in sloped], cells)
    means, deviations = _cell_means([*columns, *responses], weights, cell, counts)
    rows, within = _weighted_rows(means, deviations, len(columns), cell, pool)
    return Reduced(design, parts, columns, responses, levels, codes, cell, counts, rows, within)


def _codes(factors: Sequence[Factor], cell: Ints, cells: int) -> list[Ints]:
    """Each factor's level in each cell."""
    sizes = [len(factor.levels) for factor in factors]
    if cells == math.prod(sizes):
        return list(np.indices(sizes).reshape(len(sizes), cells))
    example = np.empty(cells, np.intp)
    example[cell] = np.arange(len(cell))
    return [factor.narrow[example].astype(np.intp) for factor in factors]


def _weighted(values: Floats, weights: Floats | None) -> Floats:
    return values if weights is None else values * weights


def _centred(values: Floats, weights: Floats | None, name: str | None = None) -> list[Column]:
    """A variable with this name, or else the responses, each along the last axis."""
    values = np.atleast_2d(values)
    unit = unit_of(np.maximum(values.max(axis=1), -values.min(axis=1)))
    centred = np.divide(values, unit[:, None], order="C")
    n = values.shape[1] if weights is None else weights.sum()
    mean = _weighted(centred, weights).sum(axis=1) / n
    centred -= mean[:, None]
    centred -= _weighted(centred, weights).sum(axis=1, keepdims=True) / n
    spread = np.sqrt(_weighted(np.square(centred), weights).sum(axis=1))
    for place in np.flatnonzero(spread <= 2 * EPSILON * np.abs(mean) * math.sqrt(n)).tolist():
        cause = f"{name or 'the response'} has the same value in every row"
        raise SpecError(cause, row=None if name else place)
    centred /= spread[:, None]
    return list(map(Column, centred, mean.tolist(), spread.tolist(), unit.tolist()))


def _product(design: Design, term: Term, names: Sequence[str], standardised: bool) -> Column:
    """The numeric part of a term: a product of centred variables, each with variance 1 in a random slope."""
    weights = design.weights
    each = [_centred(np.asarray(design.variables[name], float), weights, f"`{name}`")[0] for name in names]
    if len(each) == 1 and not standardised:
        return each[0]._replace(mean=0.0)
    product = np.prod([variable.centred for variable in each], axis=0)
    if standardised:
        n = len(product) if weights is None else weights.sum()
        return Column(product * n ** (len(each) / 2), 0.0, 1.0, 1.0)
    (column,) = _centred(product, weights, f"the numeric part of `{term.label}`")
    return column._replace(unit=column.unit * math.prod(variable.spread * variable.unit for variable in each))


def _cell_means(
    columns: Sequence[Column], weights: Floats | None, cell: Ints, counts: Floats
) -> tuple[Floats, Floats]:
    """The cell means of a constant and of each column, and the deviations from them, all weighted."""
    deviations = np.array([column.centred for column in columns])
    means = totals(cell, _weighted(deviations, weights)) / counts
    deviations -= means.take(cell, axis=1, mode="clip")
    # A long running sum loses digits that matter when the cells differ far more than their rows do.
    means = np.vstack([np.ones(len(counts)), means + totals(cell, _weighted(deviations, weights)) / counts])
    return (means * np.sqrt(counts)).T, (deviations if weights is None else deviations * weights**0.5).T


def _weighted_rows(
    means: Floats, deviations: Floats, numeric: int, cell: Ints, pool: Ints
) -> tuple[Rows, Floats]:
    if pool.any():
        order = np.argsort(pool[cell], kind="stable")
        triangles, rest = split_off(deviations[order], np.bincount(pool[cell]), numeric)
        within = np.square(rest.T).sum(axis=1)
    else:
        triangle, within = project(deviations, numeric)
        triangles = triangle[None]
    example = np.empty(len(triangles), np.intp)
    example[pool] = np.arange(len(pool))
    pools, lines = np.nonzero(triangles.any(axis=2))
    values = np.zeros((len(pool) + len(pools), means.shape[1]))
    values[: len(pool)], values[len(pool) :, 1:] = means, triangles[pools, lines]
    cells = np.concatenate([np.arange(len(pool)), example[pools]])
    return Rows(cells, values[:, : numeric + 1], values[:, numeric + 1 :]), within
