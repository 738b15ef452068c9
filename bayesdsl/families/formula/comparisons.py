"""Which means and slopes a fit compares: pairs of levels, and the simple effects behind an interaction."""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Bools, Floats
from bayesdsl.evaluators import marginal_means as marginal
from bayesdsl.evaluators.descriptives import overall
from bayesdsl.evaluators.engine import Combinations
from bayesdsl.evaluators.linear.design import Design, Term
from bayesdsl.families.formula.tables import repeated
from bayesdsl.results.columns import words

MOST_LEVELS = 50  # of a factor whose levels are compared in pairs
_MOST_SIMPLE = 200  # simple effects of one interaction
AT_SDS = {"-1 SD": -1.0, "mean": 0.0, "+1 SD": 1.0}  # where a numeric variable is held for simple slopes


class Compared(NamedTuple):
    """Contrasts of one variable, `of`."""

    term: Term
    of: Term
    within: (
        Array  # for each, the levels of the term's other factors, then the places of its numeric variables
    )
    first: Array
    second: Array
    functions: Combinations
    unit: float  # makes each function a standardised one: 1, or the SD of a slope's variable
    observed: Bools  # whether the cells that each compares hold any data


def main_effect(name: str) -> Term:
    return Term((name,), name)


def prior_odds(levels: int) -> float:
    """The odds that two given means differ, if all are equal with probability 1/2.

    Westfall, Johnson and Utts (1997): each mean is a common one with probability (1/2)^(1/levels).
    """
    return float(2 ** (2 / levels) - 1)


def pairs(design: Design, model: Bools, name: str, against_first: bool, term: Term | None = None) -> Compared:
    """Each level of a factor minus each later one, within every cell of the other factors of `term`.

    If `against_first`, it is the later minus the earlier, as readers expect of an odds ratio.
    """
    others = [other for other in term.variables if other != name] if term else []
    levels, cells = words(marginal.fixed_factors(design)[name].levels), marginal.cell_levels(design, others)
    first, second = np.triu_indices(len(levels), 1)[:: -1 if against_first else 1]
    weights = np.kron(np.eye(len(cells)), np.eye(len(levels))[first] - np.eye(len(levels))[second])
    within, first, second = (
        np.fromiter(cells, object).repeat(len(first)),
        np.tile(levels[first], len(cells)),
        np.tile(levels[second], len(cells)),
    )
    observed = np.abs(weights) @ ~marginal.filled(design, [*others, name]) == 0
    # A nested factor is compared only among the levels that share a nest.
    lines = observed if name in marginal.nests(design, model) and observed.any() else slice(None)
    return Compared(
        term or main_effect(name),
        main_effect(name),
        within[lines],
        first[lines],
        second[lines],
        marginal.combined(weights[lines].astype(float), marginal.means(design, model, [*others, name])),
        1.0,
        observed[lines],
    )


def simple_effects(design: Design, model: Bools, term: Term, against_first: bool) -> Compared | None:
    """The simple effects of an interaction's first numeric variable, or else of its smallest factor."""
    factors, numeric = marginal.fixed_factors(design), marginal.numeric_variables(design)
    sizes = {name: len(factors[name].levels) if name in factors else len(AT_SDS) for name in term.variables}
    if slopes := [name for name in term.variables if name in numeric]:
        name, *moderators = slopes
        fits = prod(sizes.values()) // len(AT_SDS) <= _MOST_SIMPLE
        return _slopes(design, model, term, name, moderators) if fits else None
    # The factor that a nested term has indicators for is the nest, not the effect.
    if not (crossed := [name for name in sizes if name not in term.indicators]):
        return None
    name = min(crossed, key=sizes.__getitem__)
    fits = prod(sizes.values()) * (sizes[name] - 1) // 2 <= _MOST_SIMPLE
    return pairs(design, model, name, against_first, term) if fits else None


def spread(design: Design, name: str) -> float:
    return overall(marginal.numeric_variables(design)[name], design.weights)[1]


def _slopes(design: Design, model: Bools, term: Term, name: str, moderators: Sequence[str]) -> Compared:
    factors = [each for each in term.variables if each in marginal.fixed_factors(design)]
    cells = marginal.cell_levels(design, factors)
    filled = np.bincount(marginal.cell_codes(design, factors), minlength=len(cells)) > 1
    parts, within = [], []
    for places in product(AT_SDS, repeat=len(moderators)):
        at = {
            each: AT_SDS[place] * spread(design, each) for each, place in zip(moderators, places, strict=True)
        }
        parts.append(marginal.means(design, model, factors, at, slope_of=name))
        within += [(*cell, *places) for cell in cells]
    none = repeated(None, len(within))
    functions, observed = marginal.stacked(parts), np.tile(filled, len(parts))
    return Compared(
        term,
        main_effect(name),
        np.fromiter(within, object),
        none,
        none,
        functions,
        spread(design, name),
        observed,
    )


def standardised(parts: Sequence[Compared]) -> tuple[Combinations, Floats]:
    """The functions of all the parts, scaled so that over the residual SD each is a delta, and the scales."""
    units = np.concatenate([np.full(len(part.first), part.unit) for part in parts])
    return marginal.scaled(units, marginal.stacked([part.functions for part in parts])), units
