"""Finds a predictor whose effect rests on observations that vary more than the rest.

A pooled variance then understates the effect's uncertainty. Cells of factors can have variances of their
own, so this looks where no model allows for it: at slopes, and at groups of subjects in a mixed model.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators import marginal_means as marginal
from bayesdsl.evaluators.linear.design import Design, Factor
from bayesdsl.numerics.rescaling import unit_of

_FEWEST, _MOST = 16, 5000  # units that are looked at; of more, a fixed sample is
_WIDEST = 100  # columns of predictors, or cells of a subject
_HARMFUL = 1.7  # times the pooled variance of an effect, from which on false evidence becomes common
_FALSE_ALARMS = 0.01


class Uneven(NamedTuple):
    predictor: str
    unit: str | None  # the random factor whose levels differ in spread; None for the rows
    inflation: float  # the effect's variance by the sandwich formula, over the pooled one


def uneven_spread(design: Design, tested: Collection[str]) -> Iterator[Uneven]:
    """Among the `tested` variables. The design has one response and no weights."""
    fixed: dict[str, Factor | Floats] = {
        **marginal.fixed_factors(design),
        **marginal.numeric_variables(design),
    }
    if not (random := marginal.random_factors(design)):
        slopes = [name for name in tested if not isinstance(fixed.get(name), Factor)]
        yield from _inflated(fixed, design.response[:, None], slopes, None)
    for unit, factor in random.items():
        example = np.empty(len(factor.levels), np.intp)
        example[factor.codes] = np.arange(len(factor.codes))
        between, within = dict[str, Factor | Floats](), list[str]()
        for name, variable in fixed.items():
            values = variable.narrow if isinstance(variable, Factor) else variable
            if (values[example][factor.codes] == values).all():
                own = values[example]
                between[name] = Factor(own, variable.levels) if isinstance(variable, Factor) else own
            elif isinstance(variable, Factor):
                within.append(name)
        for response in _by_unit(design, factor, within) if between.keys() & tested else ():
            yield from _inflated(between, response, tested, unit)


def _by_unit(design: Design, unit: Factor, within: list[str]) -> Iterator[Floats]:
    """Each unit's mean, and its profile over the cells within it, on which the interactions rest."""
    cells, size = len(marginal.cell_levels(design, within)), len(unit.levels)
    if cells > _WIDEST:
        return
    place = unit.codes * cells + marginal.cell_codes(design, within)
    sums, counts = (
        np.bincount(place, each, size * cells).reshape(size, -1) for each in (design.response, None)
    )
    table = np.ma.array(sums / np.maximum(counts, 1), mask=counts == 0)
    table = table - table.mean(axis=0)
    yield table.mean(axis=1, keepdims=True).filled(0)
    yield (table - table.mean(axis=1, keepdims=True)).filled(0)


def _inflated(
    predictors: Mapping[str, Factor | Floats], responses: Floats, tested: Collection[str], unit: str | None
) -> Iterator[Uneven]:
    """By least squares on the main effects. Absolute residuals must also grow clearly with influence."""
    widths = {name: len(x.levels) if isinstance(x, Factor) else 1 for name, x in predictors.items()}
    owners = [name for name, width in widths.items() for _ in range(width)]
    size, checked = min(len(responses), _MOST), np.flatnonzero([name in tested for name in owners])
    if not len(checked) or len(owners) > min(_WIDEST, size / 4) or size < _FEWEST:
        return
    rows = np.random.default_rng(0).choice(len(responses), size, False) if size == _MOST else np.arange(size)
    x, y = np.column_stack([_columns(each, rows) for each in predictors.values()]), responses[rows]
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    x, y = x / unit_of(np.abs(x).max(axis=0)), y / unit_of(np.abs(y).max(keepdims=True))
    influence = np.linalg.pinv(x.T @ x, 1e-10, hermitian=True) @ x.T
    leverage = 1 / size + (x.T * influence).sum(axis=0)
    squares = np.square(y - x @ (influence @ y)).sum(axis=1) / np.maximum(1 - leverage, 0.01)
    weights = np.square(influence[checked])
    inflation = weights @ squares / (weights.sum(axis=1) * squares.mean() + 1e-300)
    for place in np.flatnonzero(inflation > _HARMFUL):
        r = np.corrcoef(weights[place], np.sqrt(squares))[0, 1]
        p_value = special.betainc(size / 2 - 1, size / 2 - 1, (1 - r) / 2)
        if p_value * len(checked) < _FALSE_ALARMS:
            yield Uneven(owners[checked[place]], unit, float(inflation[place]))


def _columns(variable: Factor | Floats, rows: Ints) -> Floats:
    return (
        np.eye(len(variable.levels))[variable.narrow[rows]]
        if isinstance(variable, Factor)
        else variable[rows]
    )
