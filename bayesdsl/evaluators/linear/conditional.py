"""One model: points that stand for the posterior of its g's, and its fixed effects given each point."""

from collections.abc import Iterator
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.engine import Combinations
from bayesdsl.evaluators.linear.approximation import Orthogonal
from bayesdsl.evaluators.linear.coding import codings
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.faults import naming
from bayesdsl.evaluators.linear.grid import Grid
from bayesdsl.evaluators.linear.groups import blocks
from bayesdsl.evaluators.linear.likelihood import MixedModel
from bayesdsl.evaluators.linear.modes import Landscape
from bayesdsl.evaluators.linear.sampling import REPLICATES, SIZES, Sampler
from bayesdsl.evaluators.linear.variances import CellVariances

_ON_A_GRID = 2  # g's, at most
_CUTOFF = 13.0  # points less probable than exp(-_CUTOFF) are left out
_NANOSECONDS = 2e8  # to spend on sampled points


class Conditional(NamedTuple):
    """At each point, the effects have this mean, and the covariance root' root times the error variance."""

    location: Floats
    root: Floats
    unexplained: Floats  # Q
    log_det: Floats  # of V

    def log_likelihood(self, df: float) -> Floats:
        return -(self.log_det + df * np.log(self.unexplained)) / 2

    def moments(self, weights: Floats) -> tuple[Floats, Floats]:
        """Those of linear functions, shaped (points, functions). Their variances are in error variances."""
        roots = (self.root.reshape(-1, weights.shape[1]) @ weights.T).reshape(
            len(self.root), -1, len(weights)
        )
        return self.location @ weights.T, np.einsum("pef,pef->pf", roots, roots)


class Model:
    """The model with all the terms of `mixed`. Its effects are those of the columns in `basis`."""

    def __init__(self, mixed: MixedModel, terms: Bools, scales: Scales) -> None:
        self.mixed, self.scales, self._terms = mixed, scales, terms[None]
        self.selection = mixed.select(self._terms)
        self.basis, (self._response,) = self.selection.basis[0], mixed.reduced.responses
        self.unit = self._response.spread * self._response.unit  # of the response, as the models see it

    def weights(self, functions: Combinations) -> tuple[Floats, Floats]:
        """The functions as weights on the effects, and constants to add, both in `unit`s."""
        reduced, layout, intercept = self.mixed.reduced, self.mixed.layout, functions.intercept
        weights = np.zeros((len(intercept), layout.size))
        weights[:, layout.intercept] = intercept
        for term, place in layout.shared.items():
            parts = reduced.parts[term]
            if term in functions.terms:
                weights[:, place] = functions.terms[term] @ reduce(
                    np.kron, codings(reduced, term), np.ones((1, 1))
                )
            if parts.numeric and not parts.random:
                column = reduced.columns[parts.column - 1]
                weights[:, place] /= column.spread * column.unit
                if not parts.fixed:  # its column was centred
                    weights[:, place.start] -= intercept * column.mean / column.spread
        weights = weights[:, layout.intercept :] @ self.mixed.transform @ self.basis
        return weights, intercept * self._response.mean / self._response.spread

    def conditionals(self, g: Floats) -> Iterator[Conditional]:
        """For runs of these points."""
        centre = self.mixed.centre[self.mixed.layout.intercept :, 0] @ self.basis
        for run in blocks(len(g), self.basis.size // 8):
            with naming(self.mixed.reduced.design, self._terms):
                (factors,), (log_det,) = self.mixed.factorise(self.selection, g[None, run])
            root = np.asarray(np.linalg.inv(factors[:, :-1, :-1]), float)
            yield Conditional(
                centre + (factors[:, -1:, :-1] @ root)[:, 0], root, np.square(factors[:, -1, -1]), log_det
            )

    @property
    def sampled(self) -> bool:
        return len(self.mixed.owners) > _ON_A_GRID or isinstance(self.mixed, CellVariances)

    @cached_property
    def sampler(self) -> Sampler:
        sampler = Sampler(Landscape(self.mixed, self._terms, self.scales), self._terms, self.scales)
        list(sampler.sample(np.zeros(1, np.intp), SIZES[1]))  # which may improve its proposal
        return sampler

    def points(
        self, depth: float = 0, others: Orthogonal | None = None, most: int = SIZES[3]
    ) -> tuple[Floats, Floats]:
        """The g's, shaped (points, g's), and the logs of their weights in an integral over the prior.

        A grid reaches `depth` further down in log density than the posterior needs. Sampled points come in
        replicates of at `most` this size, and from the `others` as well.
        """
        with naming(self.mixed.reduced.design, self._terms):
            if self.sampled:
                affordable = [
                    size
                    for size in SIZES
                    if SIZES[1] <= size <= most
                    and size * REPLICATES * self.sampler.landscape.exact_cost < _NANOSECONDS
                ]
                return self.sampler.weighted(max(affordable, default=SIZES[1]), others)
            if not self.mixed.owners:
                return np.ones((1, 0)), np.zeros(1)
            g, prior, logs = Grid(self.mixed, self._terms, self.scales, _CUTOFF + min(depth, 7)).points(depth)
            kept = logs > logs.max() - _CUTOFF - depth
            return g[kept], prior[kept]
