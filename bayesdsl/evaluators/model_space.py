"""The submodels of a formula, their prior probabilities, and what they say together about each term.

A model is a bit mask over the varying terms. `margins[j]` is the mask of the terms that term j
contains, all of which come before it; marginality allows j only in a model that has them.
"""

from collections.abc import Sequence
from math import lgamma
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.numerics.logs import log_sum

MOST_TERMS = 62  # bits in a mask
_COUNTED = 2**16  # partial models that `count` will list


def submodels(margins: Sequence[int]) -> Ints:
    """Every model that respects marginality, in ascending order: from no term to all of them."""
    models = np.zeros(1, np.intp)
    for term, needed in enumerate(margins):
        models = np.concatenate([models, models[models & needed == needed] | 1 << term])
    return models


def count(margins: Sequence[int]) -> tuple[int, bool]:
    """How many submodels there are, and whether that is exact or only a lower bound.

    Terms that no other contains come and go freely, so only the models of the others are listed.
    """
    contained = 0
    for needed in margins:
        contained |= needed
    inner = [term for term in range(len(margins)) if contained >> term & 1]

    def renumbered(mask: int) -> int:
        return sum(1 << place for place, term in enumerate(inner) if mask >> term & 1)

    models = np.zeros(1, np.intp)
    for place, term in enumerate(inner):
        if len(models) > _COUNTED or place == MOST_TERMS:
            # Terms with equally many margins cannot contain one another.
            widest = int(np.bincount([needed.bit_count() for needed in margins]).max())
            return max(2**widest, _completions(models, margins, inner[:place])), False
        needed = renumbered(margins[term])
        models = np.concatenate([models, models[models & needed == needed] | 1 << place])
    return _completions(models, margins, inner), True


def _completions(models: Ints, margins: Sequence[int], listed: Sequence[int]) -> int:
    """The number of ways to add, to `models` of the `listed` terms, other terms whose margins they hold."""
    free = np.zeros(len(models), np.intp)
    for term, needed in enumerate(margins):
        mask = sum(1 << place for place, margin in enumerate(listed) if needed >> margin & 1)
        if term not in listed and mask.bit_count() == needed.bit_count():
            free += models & mask == mask
    return sum(ways << extra for extra, ways in enumerate(np.bincount(free).tolist()))


def holds(models: Ints, terms: int) -> Bools:
    """The masks as a (models, terms) table."""
    return (models[:, None] >> np.arange(terms) & 1).astype(bool)


def beta_binomial(models: Ints, terms: int, a: float, b: float) -> Floats:
    """ln P(model) = ln B(a + size, b + terms - size) + constant (Scott and Berger 2010)."""
    by_size = np.array([lgamma(a + size) + lgamma(b + terms - size) for size in range(terms + 1)])
    weights: Floats = by_size[np.bitwise_count(models)]
    return weights - log_sum(weights)


class Inclusion(NamedTuple):
    """For each term. The odds are natural logs, and all but the first are shaped (rows, terms)."""

    prior_odds: Floats
    posterior_odds: Floats
    log_bf_all: Floats
    log_bf_matched: Floats


def inclusion(models: Ints, margins: Sequence[int], log_prior: Floats, log_bf: Floats) -> Inclusion:
    """Inclusion Bayes factors: the change in odds between models with a term and models without it.

    Across all models, every model takes a side. Across matched models (Mathôt 2017; van den Bergh et al.
    2020), those with the term but no interaction that contains it face the same models without the term.
    """
    joint = np.vstack([log_prior, log_bf + log_prior])  # the prior is the posterior given no data
    overall, matched = np.empty((2, len(joint), len(margins)))
    for term, needed in enumerate(margins):
        above = sum(1 << other for other, margin in enumerate(margins) if margin >> term & 1)
        present = (models & 1 << term).astype(bool)
        overall[:, term] = matched[:, term] = _log_odds(joint, present, ~present)
        if needed or above:
            sides = present & (models & above == 0), ~present & (models & needed == needed)
            matched[:, term] = _log_odds(joint, *sides)
    return Inclusion(overall[0], overall[1:], overall[1:] - overall[0], matched[1:] - matched[0])


def _log_odds(joint: Floats, one: Bools, other: Bools) -> Floats:
    return log_sum(joint.compress(one, axis=1), 1) - log_sum(joint.compress(other, axis=1), 1)
