"""One model: points that stand for the posterior of its g's, and its fixed effects given each point."""

from collections.abc import Iterator
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.linear.approximation import Designs
from bayesdsl.evaluators.linear.coding import codings
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.faults import naming
from bayesdsl.evaluators.linear.functions import Combinations
from bayesdsl.evaluators.linear.grid import DIMENSIONS, Grid
from bayesdsl.evaluators.linear.groups import blocks
from bayesdsl.evaluators.linear.modes import Landscape
from bayesdsl.evaluators.linear.rounds import REPLICATES, SIZES
from bayesdsl.evaluators.linear.sample import Sample
from bayesdsl.evaluators.linear.sampling import Sampler
from bayesdsl.evaluators.linear.variances import UnequalVariances
from bayesdsl.numerics.logs import log_sum

_CUTOFF = 27.0  # over the number of g's: points less probable than exp(-that) are left out
_PILOTS = 17, 61, 257, 257, 257  # rules to try while the weights are uneven
_UNEVEN = 0.5  # their relative variance
_SMALL = 40  # effects
_NANOSECONDS = 2e8  # to spend on sampled points


class Moments(NamedTuple):
    """By (points, functions). The last two are the same for all functions."""

    mean: Floats
    variance: Floats  # in error variances
    unexplained: Floats
    log_det: Floats


class Conditional(NamedTuple):
    """At each point, the effects have this mean, and the covariance root' root times the error variance."""

    g: Floats
    location: Floats
    root: Floats
    unexplained: Floats  # Q
    log_det: Floats  # of V

    def moments(self, weights: Floats | None = None) -> Moments:
        """The posterior moments of the effects, or of these linear functions of them."""
        mean, root = self.location, self.root
        if weights is not None:
            mean, root = mean @ weights.T, np.tensordot(root, weights, (2, 1))
        return Moments(
            mean, np.einsum("pef,pef->pf", root, root), self.unexplained[:, None], self.log_det[:, None]
        )


class Model:
    """The model with these `terms`. Its effects are those of the columns in `basis`."""

    def __init__(self, sample: Sample, terms: Bools, scales: Scales) -> None:
        self._sample, self._terms, self._scales = sample, terms[None], scales
        self.mixed = mixed = sample.mixed(terms, among=terms)
        self.selection = mixed.select(self._terms)
        # Three g's fit a small grid only if none is a random term's, whose tails need many nodes.
        self.sampled = len(mixed.owners) + bool(mixed.random) > DIMENSIONS or isinstance(
            mixed, UnequalVariances
        )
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
                coding: Floats = reduce(np.kron, codings(reduced, term), np.ones((1, 1)))  # type: ignore[arg-type]
                weights[:, place] = functions.terms[term] @ coding
            if parts.numeric and not parts.random:
                column = reduced.columns[parts.column - 1]
                weights[:, place] /= column.spread * column.unit
                if not parts.fixed:  # its column was centred
                    weights[:, place.start] -= intercept * column.mean / column.spread
        weights = weights[:, layout.intercept :] @ self.mixed.fixed.transform @ self.basis
        return weights, intercept * self._response.mean / self._response.spread

    def conditional(self, g: Floats) -> Conditional:
        return Conditional(
            *map(np.concatenate, zip(*self._runs(g, np.eye(self.basis.shape[1])), strict=True))
        )

    def moments(self, g: Floats, weights: Floats, cheaply: bool = False) -> Moments:
        """Moments of linear functions of the effects. `cheaply` allows an emulator, with no intercept."""
        if len(weights) > len(weights.T):  # then solving for the effects is less work
            runs = (given.moments(weights) for given in self._runs(g, np.eye(len(weights.T)), cheaply))
        else:
            runs = (given.moments() for given in self._runs(g, weights, cheaply))
        return Moments(*map(np.concatenate, zip(*runs, strict=True)))

    def _runs(self, g: Floats, weights: Floats, cheaply: bool = False) -> Iterator[Conditional]:
        """With these functions in place of the effects."""
        likelihood = self.landscape.cheapest if cheaply else self.mixed
        centre = weights @ (self.mixed.centre[self.mixed.layout.intercept :, 0] @ self.basis)
        for run in blocks(len(g), self.basis.size // 8):
            with naming(self.mixed.reduced.design, self._terms):
                (factors,), (log_det,) = likelihood.factorise(self.selection, g[None, run])
            root = _solved(factors[:, :-1, :-1], weights.T)
            location = centre + np.einsum("pe,pef->pf", factors[:, -1, :-1], root)
            yield Conditional(g[run], location, root, np.square(factors[:, -1, -1]), log_det)

    @cached_property
    def landscape(self) -> Landscape:
        with naming(self.mixed.reduced.design, self._terms):
            return next(self._sample.landscape(self.mixed, self._terms, self._scales).regions(self._terms))[0]

    @cached_property
    def _piloted(self) -> tuple[Sampler, bool]:
        """A sampler whose proposal has been improved by trials, and whether its weights are then even."""
        sampler = Sampler(self.landscape, self._terms, self._scales, lambda _: None)
        for size in _PILOTS:
            ((_, _, deviations),) = sampler.sample(np.zeros(1, np.intp), size)
            if size * np.mean(np.square(deviations)) < _UNEVEN:
                return sampler, True
        return sampler, False

    @property
    def mixture(self) -> Designs:
        """What suits the posterior of a `sampled` model."""
        return self._piloted[0].mixture(0)

    def draw(self, size: int, mixture: Designs) -> tuple[Floats, Floats]:
        """The g's in replicates of a rule of this size, and each design's part in their log density."""
        with naming(self.mixed.reduced.design, self._terms):
            points, densities = zip(*self._piloted[0].proposal(0, mixture).runs(size), strict=True)
        return np.hstack(points)[0], np.dstack(densities)[:, 0]

    def points(self, depth: float = 0) -> tuple[Floats, Floats]:
        """The g's, shaped (points, g's), and the logs of their weights in an integral over the prior.

        A grid reaches `depth` further down in log density than the posterior needs.
        """
        with naming(self.mixed.reduced.design, self._terms):
            if self.sampled:
                affordable = _NANOSECONDS / REPLICATES / self.landscape.exact_cost
                sizes = SIZES[2 : 4 if self._piloted[1] else 5]
                size = max((size for size in sizes if size < affordable), default=SIZES[1])
                g, densities = self.draw(size, self.mixture)
                return g, -log_sum(densities, axis=0)
            if not self.mixed.owners:
                return np.ones((1, 0)), np.zeros(1)
            cutoff = min(_CUTOFF / len(self.mixed.owners), _CUTOFF / 2 + depth)
            return Grid(self.mixed, self._terms, self._scales, cutoff).points(cutoff + depth)


def _solved(lower: Floats, right: Floats) -> Floats:
    """Many triangular systems with one right side. NumPy's general solver is slow on small ones."""
    if len(right) > _SMALL:
        return np.asarray(np.linalg.solve(lower, right), float)
    lower, solved = np.ascontiguousarray(lower.transpose(1, 2, 0)), np.empty((*right.shape, len(lower)))
    for row, values in enumerate(right):
        solved[row] = (values[:, None] - np.einsum("ep,efp->fp", lower[row, :row], solved[:row])) / lower[
            row, row
        ]
    return solved.transpose(2, 0, 1)
