"""Marginal means, slopes and effects of a model, as linear functions of its coefficients."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod

import numpy as np
import scipy  # which loads `linalg` only if it is used

from bayesdsl.arrays import Array, Bools, Floats, Ints
from bayesdsl.evaluators.engine import Combinations
from bayesdsl.evaluators.linear.design import Design, Factor


def fixed_factors(design: Design) -> dict[str, Factor]:
    return {name: x for name, x in design.variables.items() if isinstance(x, Factor) and not x.random}


def random_factors(design: Design) -> dict[str, Factor]:
    return {name: x for name, x in design.variables.items() if isinstance(x, Factor) and x.random}


def numeric_variables(design: Design) -> dict[str, Floats]:
    return {name: x for name, x in design.variables.items() if not isinstance(x, Factor)}


def fixed_terms(design: Design, model: Bools) -> list[int]:
    """The places of the model's terms that have no random factor."""
    random = random_factors(design).keys()
    return [place for place in np.flatnonzero(model).tolist() if not random & design.terms[place].variables]


def cell_levels(design: Design, names: Sequence[str]) -> list[tuple[str, ...]]:
    """The combinations of the levels of those variables that are fixed factors, the last varying fastest."""
    factors = fixed_factors(design)
    return list(product(*(factors[name].levels for name in names if name in factors)))


def cell_codes(design: Design, names: Sequence[str]) -> Ints:
    """Each row's place among those combinations."""
    codes, factors = np.zeros(len(design.response), np.intp), fixed_factors(design)
    for factor in (factors[name] for name in names if name in factors):
        codes *= len(factor.levels)
        codes += factor.codes
    return codes


def nests(design: Design, model: Bools) -> dict[str, list[str]]:
    """The factors that the model nests in others, whose cells do not all hold the same levels of them."""
    factors, terms = fixed_factors(design), [design.terms[place] for place in fixed_terms(design, model)]
    if not any(term.indicators for term in terms):
        return {}
    holding = {name: {term for term in terms if name in term.variables} for name in factors}
    found = {
        name: [other for other in factors if own < holding[other]] for name, own in holding.items() if own
    }
    return {name: outer for name, outer in found.items() if not filled(design, [*outer, name]).all()}


def filled(design: Design, names: Sequence[str]) -> Bools:
    """Which cells of these factors have rows."""
    return np.bincount(cell_codes(design, names), minlength=len(cell_levels(design, names))) > 0


def shares(design: Design, model: Bools, factors: Sequence[str]) -> Floats:
    """Each cell's weight in an average: equal, but a nest's is shared among the levels that occur in it."""
    nested, sizes = nests(design, model), {name: len(x.levels) for name, x in fixed_factors(design).items()}
    axes = _with_nests(factors, nested)
    table = np.ones([sizes[name] for name in axes])
    cells = np.indices(table.shape)
    for name, outer in nested.items():
        own = [axes.index(each) for each in (*outer, name)]
        within = _normalised(filled(design, [*outer, name]).reshape([table.shape[axis] for axis in own]))
        table = table * within[tuple(cells[own])]
    return np.asarray(table.reshape(prod(sizes[name] for name in factors), -1).sum(axis=1) / table.sum())


def means(
    design: Design,
    model: Bools,
    factors: Sequence[str] = (),
    at: Mapping[str, float] | None = None,
    slope_of: str | None = None,
) -> Combinations:
    """The mean in each cell of `factors`, or else its slope in one numeric variable.

    Other factors are averaged by their `shares`. Numeric variables lie `at` these distances from their
    means, and by default at the means themselves.
    """
    if len(axes := _with_nests(factors, nests(design, model))) > len(factors):
        within = _normalised(shares(design, model, axes).reshape(len(cell_levels(design, factors)), -1))
        return combined(scipy.linalg.block_diag(*within), means(design, model, axes, at, slope_of))
    sizes = {name: len(factor.levels) for name, factor in fixed_factors(design).items()}
    cells = prod(sizes[name] for name in factors)
    level = dict(zip(factors, np.indices([sizes[name] for name in factors]), strict=True))
    terms = {}
    for place in fixed_terms(design, model):
        names = design.terms[place].variables
        value = prod((at or {}).get(name, 0.0) for name in names if name not in sizes and name != slope_of)
        if value and slope_of in (None, *names):
            weights = np.full((cells, 1), float(value))
            for name in filter(sizes.__contains__, names):
                size = sizes[name]
                own = np.eye(size)[level[name].ravel()] if name in level else np.full((1, size), 1 / size)
                weights = (weights[:, :, None] * own[:, None, :]).reshape(cells, -1)
            terms[place] = weights
    return Combinations(np.full(cells, float(slope_of is None)), terms)


def effects(design: Design, term: int) -> Combinations:
    """A fixed term's effect in each of its cells, about their mean, or its slope in each."""
    names = design.terms[term].variables
    cells = len(cell_levels(design, names))
    weights = np.eye(cells) - (0 if numeric_variables(design).keys() & names else 1 / cells)
    return Combinations(np.zeros(cells), {term: weights})


def combined(weights: Floats, functions: Combinations) -> Combinations:
    """A weighted sum of the functions for each row of `weights`."""
    return Combinations(weights @ functions.intercept, {t: weights @ w for t, w in functions.terms.items()})


def scaled(factors: Floats, functions: Combinations) -> Combinations:
    """Each function times its own factor."""
    return Combinations(
        factors * functions.intercept, {t: factors[:, None] * w for t, w in functions.terms.items()}
    )


def stacked(parts: Sequence[Combinations]) -> Combinations:
    """The functions of all the parts, in order."""
    widths = {term: weights.shape[1] for part in parts for term, weights in part.terms.items()}
    terms = {
        term: np.vstack([part.terms.get(term, np.zeros((len(part.intercept), width))) for part in parts])
        for term, width in widths.items()
    }
    return Combinations(np.concatenate([part.intercept for part in parts]), terms)


def _with_nests(factors: Sequence[str], nested: Mapping[str, Sequence[str]]) -> list[str]:
    return list(dict.fromkeys([*factors, *(each for name in nested for each in (*nested[name], name))]))


def _normalised(table: Array) -> Floats:
    """Weights that add up to 1 along the last axis, and are equal where it is empty."""
    table = table + ~table.any(axis=-1, keepdims=True)
    return np.asarray(table / table.sum(axis=-1, keepdims=True))
