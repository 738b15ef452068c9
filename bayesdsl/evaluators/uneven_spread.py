"""Spread that is uneven in a way that overstates the evidence, and that no model here allows for.

An effect may rest on the observations that vary most: a slope on those at extreme values, or a difference on
a small group of subjects. Or some differences between the levels of a factor vary more than others.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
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
_LEAST_EPSILON = 0.6  # below which the same happens without sphericity
_FALSE_ALARMS = 0.01
_ROUNDING = 1e-20


class Uneven(NamedTuple):
    predictor: str
    unit: str | None  # the random factor whose levels differ in spread; None for the rows
    inflation: float  # the effect's variance by the sandwich formula, over the pooled one


class Aspherical(NamedTuple):
    factor: str
    unit: str
    epsilon: float  # of Huynh and Feldt


def uneven_spread(design: Design, tested: Collection[str]) -> Iterator[Uneven | Aspherical]:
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
        if between.keys() & tested and len(marginal.cell_levels(design, within)) <= _WIDEST:
            # Effects between the units rest on their means, and the interactions on their profiles.
            table = _cell_means(design, factor, within)
            table = np.ma.masked_invalid(table - np.nanmean(table, axis=0))
            means = table.mean(axis=1, keepdims=True)
            for responses in (means, table - means):
                yield from _inflated(between, responses.filled(0), tested, unit)
        for name in within:
            if name in tested and 2 < len(marginal.cell_levels(design, [name])) <= _WIDEST:
                epsilon = _epsilon(_cell_means(design, factor, [name]), between.values())
                yield from [Aspherical(name, unit, epsilon)] if epsilon < _LEAST_EPSILON else ()


def _cell_means(design: Design, unit: Factor, within: list[str]) -> Floats:
    """A row for each unit, with NaN where it lacks a cell. Cells that all of them lack are left out."""
    shape = len(unit.levels), len(marginal.cell_levels(design, within))
    place = unit.codes * shape[1] + marginal.cell_codes(design, within)
    values = design.response / unit_of(np.abs(design.response).max(keepdims=True))
    sums, counts = (np.bincount(place, each, shape[0] * shape[1]).reshape(shape) for each in (values, None))
    return np.asarray((sums / np.where(counts, counts, np.nan))[:, counts.any(axis=0)], float)


def _epsilon(table: Floats, between: Iterable[Factor | Floats]) -> float:
    """Huynh and Feldt's epsilon of the complete rows; 1 unless John's test rejects sphericity."""
    rows, count = np.flatnonzero(~np.isnan(table).any(axis=1)), table.shape[1] - 1
    x = np.column_stack([np.ones(len(rows)), *(_columns(each, rows) for each in between)])
    if len(rows) < x.shape[1] + _FEWEST // 2:
        return 1.0
    profiles = table[rows] - table[rows].mean(axis=1, keepdims=True)
    effects, _, rank, _ = np.linalg.lstsq(x, profiles)
    variances, df = np.linalg.svdvals(profiles - x @ effects) ** 2, len(rows) - int(rank)
    if variances[0] < _ROUNDING:
        return 1.0
    effective = variances.sum() ** 2 / np.square(variances).sum()  # the number of contrasts, in effect
    if special.chdtrc(count * (count + 1) / 2 - 1, df * count * (count / effective - 1) / 2) > _FALSE_ALARMS:
        return 1.0
    return float(((df + 1) * effective - 2) / max(count * (df - effective), _ROUNDING))


def _inflated(
    predictors: Mapping[str, Factor | Floats], responses: Floats, tested: Collection[str], unit: str | None
) -> Iterator[Uneven]:
    """By least squares on the main effects. Absolute residuals must also grow clearly with influence."""
    column_counts = {name: len(x.levels) if isinstance(x, Factor) else 1 for name, x in predictors.items()}
    owners = [name for name, count in column_counts.items() for _ in range(count)]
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
