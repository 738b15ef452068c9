"""Points in the g's with the likelihood at them, for each model by itself or from a pool.

The costly part of the likelihood depends on the random terms' g's alone. So each model gives some points in
those to a pool, and weighs all of the pool by its own posterior. Where the posteriors overlap, every point
then serves every model, and most of their errors cancel.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.likelihood import log_likelihood
from bayesdsl.evaluators.linear.modes import Landscape
from bayesdsl.evaluators.linear.products import Products
from bayesdsl.evaluators.linear.proposal import Proposal
from bayesdsl.evaluators.linear.rounds import uniform_points
from bayesdsl.evaluators.linear.selection import Selection
from bayesdsl.numerics import lattice_rules
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

_POINTS = 2**14  # of a model, times its designs, to take at once


class Weighed(NamedTuple):
    """A run of points, by (models, points)."""

    g: Floats
    log_densities: Floats  # as those of `Proposal`, with the designs first
    log_likelihood: Floats


def apart(landscape: Landscape, selection: Selection, proposal: Proposal, size: int) -> Iterator[Weighed]:
    """Each model's own points, with the cheapest form of the likelihood."""
    for g, densities in proposal.runs(size):
        yield Weighed(g, densities, log_likelihood(*landscape.cheapest.at(selection, g), landscape.mixed.df))


def pooled(landscape: Landscape, selection: Selection, proposal: Proposal, size: int) -> Iterator[Weighed]:
    """The true likelihood, for about the work of a rule of this size for a third of the models.

    The random terms' g's are the same for all. The others are each model's own, given those.
    """
    mixed, (models, dimensions), count = landscape.mixed, selection.held.shape, landscape.mixed.leading
    uniform = uniform_points(lattice_rules.at_least(size * max(models / 3, 1)), dimensions + 3)
    for run in slices(len(uniform), _POINTS // proposal.size):
        source, first, second = np.split(uniform[run], [1, count + 2], axis=1)
        drawn = proposal.draw(np.pad(first, ((0, 0), (0, dimensions - count)), constant_values=0.5))
        random = drawn[(source[:, 0] * models).astype(np.intp), np.arange(len(first)), :count]
        g, marginals = proposal.completed(random, second)
        products = Products(*(each[None] for each in mixed.over_random(random)))
        factors, log_det = selection.factorise(products, g[..., count:])
        yield Weighed(
            g,
            proposal.log_densities(g) - marginals + log_sum(marginals, axis=0) - np.log(models),
            log_likelihood(log_det, np.square(factors[..., -1, -1]), mixed.df),
        )
