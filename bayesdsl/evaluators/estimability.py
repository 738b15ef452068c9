"""How much of each term of fixed factors the filled cells of a design can estimate."""

from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np
import scipy  # which loads `linalg` only if it is used

from bayesdsl import limits
from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.design import Design
from bayesdsl.evaluators.marginal_means import fixed_factors

_LEAST = 1 / 4  # of a crossed term's degrees of freedom; with no more, its Bayes factor is mostly its prior


class Shortfall(NamedTuple):
    estimable: int  # degrees of freedom that the term adds to all the terms that do not contain it
    nominal: int  # those it would have with every cell filled
    testable: bool


def shortfalls(design: Design) -> dict[int, Shortfall]:
    """The terms that lose degrees of freedom to empty cells or to other terms, keyed by their index."""
    factors = fixed_factors(design)
    terms = {place: term for place, term in enumerate(design.terms) if factors.keys() >= set(term.variables)}
    if len(factors) < 2 or not terms:
        return {}
    cell, count = np.zeros(len(design.response), np.intp), 1
    for factor in factors.values():
        cell, count = cell * len(factor.levels) + factor.narrow, count * len(factor.levels)
        if count > len(cell):
            found, cell = np.unique(cell, return_inverse=True)
            count = len(found)
    example = np.full(count, -1)
    example[cell] = np.arange(len(cell))
    example = example[example >= 0]
    sizes = {name: len(factor.levels) for name, factor in factors.items()}
    width = sum(prod(sizes[name] for name in term.variables) for term in terms.values())
    if len(example) == prod(sizes.values()) or width > 2 * limits.LINEAR_EFFECTS:
        return {}

    def coded(name: str, indicators: bool) -> Floats:
        coding: Floats = scipy.linalg.helmert(sizes[name], full=indicators).T[factors[name].narrow[example]]
        return coding

    blocks = [
        reduce(scipy.linalg.khatri_rao, [coded(name, name in term.indicators).T for name in term.variables])
        for term in terms.values()
    ]
    owner = np.repeat(list(terms), [len(block) for block in blocks])
    columns = np.vstack(blocks)
    columns -= columns.mean(axis=1, keepdims=True)
    gram = columns @ columns.T

    def rank(places: list[int]) -> int:
        held = np.isin(owner, places)
        return int((np.linalg.eigvalsh(gram[np.ix_(held, held)]) > 1e-11 * gram.trace()).sum())

    if rank(list(terms)) == len(owner):
        return {}
    found_short = {}
    for place, term in terms.items():
        others = [at for at, other in terms.items() if not set(term.variables) <= set(other.variables)]
        estimable, nominal = rank([*others, place]) - rank(others), int((owner == place).sum())
        # A nested factor often has levels of its own in each nest, which leaves most cells empty by design.
        if not estimable or (estimable < nominal and not term.indicators):
            found_short[place] = Shortfall(estimable, nominal, estimable > _LEAST * nominal)
    return found_short
