"""The submodels of a formula, their prior probabilities, and what they say together about each term.

A model is a bit mask over the varying terms. `margins[j]` is the mask of the terms that term j
contains, all of which come before it; marginality allows j only in a model that has them.
"""

from collections.abc import Sequence
from functools import reduce
from math import lgamma
from operator import or_
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.numerics.logs import log_sum

MOST_TERMS = 62  # bits in a mask
_QUICK = 2**16  # models that are worth listing only to say exactly how many too many there are


def submodels(margins: Sequence[int]) -> Ints:
    """Every model that respects marginality, in ascending order: from no term to all of them."""
    models = np.zeros(1, np.intp)
    for term, needed in enumerate(margins):
        models = np.concatenate([models, models[models & needed == needed] | 1 << term])
    return models


def count(margins: Sequence[int], most: int) -> tuple[int, bool]:
    """How many submodels there are, and whether that is exact. Past `most` it may be only a lower bound.

    Terms that no other contains come and go freely, so only the models of the inner ones are listed.
    """
    contained = reduce(or_, margins)
    inner = [term for term in range(len(margins)) if contained >> term & 1]
    if not inner:
        return 2 ** len(margins), True
    # Terms with equally many margins cannot contain one another, so any set of them can occur.
    least = 2 ** int(np.bincount([needed.bit_count() for needed in margins]).max())
    models = np.zeros(1, np.intp)

    def allowing(term: int) -> Bools:
        needed = sum(1 << place for place, other in enumerate(inner) if margins[term] >> other & 1)
        allowed: Bools = models & needed == needed
        return allowed

    for place, term in enumerate(inner):
        if len(models) > (_QUICK if least > most else most) or place == MOST_TERMS:
            return max(least, len(models)), False
        models = np.concatenate([models, models[allowing(term)] | 1 << place])
    free = sum(allowing(term).astype(np.int16) for term in set(range(len(margins))) - set(inner))
    return sum(ways << extra for extra, ways in enumerate(np.bincount(free).tolist())), True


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
