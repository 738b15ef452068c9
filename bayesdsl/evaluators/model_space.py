"""The submodels of a formula, their prior probabilities, and what they say together about each term.

A model is a bit mask over the varying terms. `contains[j, k]` says that term j contains term k, which
comes before it; marginality allows j only in a model that has k.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.numerics.logs import log_sum

MOST_TERMS = 62  # bits in a mask


@dataclass(frozen=True)
class ModelPrior:
    """`uniform`, `bernoulli(p)` or `beta_binomial(a, b)`: each weighs a model by its number of terms."""

    name: str = "uniform"
    arguments: tuple[float, ...] = ()

    def log_weights(self, terms: int) -> Floats:
        """The log prior probability of one model of each size, up to a constant."""
        size = np.arange(terms + 1.0)
        match self.arguments:
            case (p,):
                return size * float(special.logit(p))
            case (a, b):  # Scott and Berger (2010)
                return special.gammaln(a + size) + special.gammaln(b + terms - size)
        return 0 * size


def containment(terms: Sequence[Collection[str]]) -> Bools:
    """For each pair of terms, given by their variables, whether the first contains the second."""
    sets = [frozenset(term) for term in terms]
    return np.array([[inner < outer for inner in sets] for outer in sets], bool).reshape(len(sets), len(sets))


def submodels(contains: Bools, most: int) -> Ints | None:
    """Every model that respects marginality, from no term to all of them. None if there are over `most`."""
    if len(contains) > MOST_TERMS:
        return None
    models = np.zeros(1, np.intp)
    for term, needed in enumerate(masks(contains).tolist()):
        extended = models[models & needed == needed] if needed else models
        if len(models) + len(extended) > most:
            return None
        models = np.concatenate([models, extended | 1 << term])
    return models


def holds(models: Ints, terms: int) -> Bools:
    """The masks as a (models, terms) table."""
    octets = models.astype("<i8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=terms, bitorder="little").view(bool)


def masks(table: Bools) -> Ints:
    """The rows of such a table as masks."""
    return np.einsum("mt,t->m", table, 1 << np.arange(table.shape[1]))  # type: ignore[no-any-return]


class Sides(NamedTuple):
    """For each term, ln of the summed weights of four sets of models.

    Across all models, every model takes a side. Across matched models (Mathôt 2017; van den Bergh et al.
    2020), those with the term but no interaction that contains it face the same models without the term.
    """

    included: Floats
    excluded: Floats
    matched_included: Floats
    matched_excluded: Floats

    @property
    def log_odds(self) -> Floats:
        return self.included - self.excluded

    @property
    def matched_log_odds(self) -> Floats:
        return self.matched_included - self.matched_excluded


def sides(models: Ints, contains: Bools, log_weights: Floats) -> Sides:
    """The `Sides` of every term over all the submodels, for each row of `log_weights`."""
    sums = np.empty((4, len(log_weights), len(contains)))
    for term, (needed, above) in enumerate(zip(masks(contains), masks(contains.T), strict=True)):
        present = (models & 1 << term).astype(bool)
        sums[::2, :, term], sums[1::2, :, term] = (_total(log_weights, side) for side in (present, ~present))
        if above:
            sums[2, :, term] = _total(log_weights, present & (models & above == 0))
        if needed:
            sums[3, :, term] = _total(log_weights, ~present & (models & needed == needed))
    return Sides(*sums)


def _total(log_weights: Floats, chosen: Bools) -> Floats:
    return log_sum(log_weights.compress(chosen, axis=1), 1)
