"""Posterior means and intervals of one model, in the data's units.

Given the g's, the effects have a multivariate t distribution with n - 1 degrees of freedom. The posterior is
the mixture of these over weighted points in the g's.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.classical import Classical
from bayesdsl.evaluators.linear.conditional import Conditional, Model
from bayesdsl.evaluators.linear.contrasts import Contrasts, contrast_likelihood
from bayesdsl.evaluators.linear.emulator import Emulator
from bayesdsl.evaluators.linear.functions import Combinations, Estimates, Mixture
from bayesdsl.evaluators.linear.likelihood import log_likelihood
from bayesdsl.evaluators.linear.tilted import Tilted
from bayesdsl.evaluators.progress import Progress
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.rescaling import unit_of
from bayesdsl.numerics.student_mixture import quantile
from bayesdsl.numerics.threads import one_thread

_GOLDEN, _DRAWS = 2584, 4181  # Fibonacci numbers, which make a good lattice rule in two dimensions
_PREDICTED = 37  # of those draws, at which the random effects are predicted
_BLOCK = 2**20


class Posterior:
    def __init__(self, model: Model, classical: Classical, progress: Progress) -> None:
        self._progress = progress
        self._model, self._mixed, self._classical = model, model.mixed, classical

    @cached_property
    def _points(self) -> tuple[Floats, Conditional]:
        """The probabilities of points in the g's, and the effects' distribution at each."""
        g, logs = self._model.points()
        given = self._model.conditional(g)
        return special.softmax(logs + log_likelihood(given.log_det, given.unexplained, self._mixed.df)), given

    @one_thread()
    def estimates(self, functions: Combinations, level: float, standardised: bool = False) -> Estimates:
        (chances, given), (weights, offset) = self._points, self._model.weights(functions)
        df, sizes, parts = self._mixed.df, unit_of(np.abs(weights).max(axis=1)), []
        for some in slices(len(weights), _BLOCK // max(given.location.size, _DRAWS * standardised)):
            location, variance = (each.T for each in given.moments(weights[some] / sizes[some, None])[:2])
            location = location + (offset / sizes)[some, None]
            if standardised:  # given the residual SD as well, they are normal
                (points, sd), even = self._draws, np.full(_DRAWS, 1 / _DRAWS)
                parts.append(_summary(even, location[:, points] / sd, variance[:, points], 1e12, level))
            else:
                parts.append(_summary(chances, location, variance * given.unexplained / df, df, level))
        return Estimates(*np.hstack(parts) * sizes * (1 if standardised else self._model.unit))

    @one_thread()
    def mixture(self, functions: Combinations) -> Mixture:
        chances, given = self._points
        return Mixture(chances, *self._given(functions, given))

    @one_thread()
    def tilted(
        self,
        functions: Combinations,
        log_chance: Callable[[Floats, Floats, float], Floats],
        cost: float,
        rough: bool,
    ) -> tuple[Floats, tuple[Floats, Floats, float], float]:
        """The `mixture` with components enough for the chance of an event, however small.

        `log_chance` bounds that chance, from the components' location, scale and df, in `cost` nanoseconds
        for each. The result is the logs of the weights, those three, and the error that the choice of
        components leaves in ln of the chance.
        """
        logs, given, error = Tilted(
            self._model, lambda at: log_chance(*self._given(functions, at)), cost
        ).points(rough)
        return logs, self._given(functions, given), error

    def _given(self, functions: Combinations, given: Conditional) -> tuple[Floats, Floats, float]:
        (weights, offset), unit, df = self._model.weights(functions), self._model.unit, self._mixed.df
        roots = given.root @ weights.T * (unit * np.sqrt(given.unexplained / df))[:, None, None]
        return (given.location @ weights.T + offset) * unit, roots.mT @ roots, df

    @one_thread()
    def contrasts(self, functions: Combinations, origin: Floats, standardised: bool = True) -> Contrasts:
        """Unless `standardised`, it is of each function in the response's units, and is best at `origin`."""
        weights, _ = self._model.weights(functions)
        with self._progress() as advance:
            return contrast_likelihood(self._model, self._classical, weights, origin, standardised, advance)

    @cached_property
    def _draws(self) -> tuple[Ints, Floats]:
        """Equally likely points, each with a residual SD."""
        chances, given = self._points
        order, steps = np.argsort(given.unexplained, kind="stable"), np.arange(_DRAWS) + 0.5
        points = order[np.searchsorted(chances[order].cumsum(), steps / _DRAWS)]
        return points, np.sqrt(given.unexplained[points] / _chi_squares(self._mixed.df))

    @cached_property
    def _effects(self) -> Floats:
        """The effects in residual SDs at each of the `_draws`, with fixed normal numbers."""
        (points, sd), given = self._draws, self._points[1]
        effects = np.random.default_rng(0).normal(size=(_DRAWS, given.location.shape[1]))
        for some in slices(_DRAWS, _BLOCK // given.root[0].size):
            effects[some] = (effects[some, None] @ given.root[points[some]])[:, 0]
        return np.asarray((effects + given.location[points] / sd[:, None]) @ self._model.basis.T, float)

    @one_thread()
    def residual_sd(self, level: float) -> Estimates:
        return _sample_summary(self._draws[1] * self._model.unit, level)

    @one_thread()
    def explained(self, level: float) -> Estimates:
        """R2: the share of an observation's variance that is due to the fixed effects."""
        mixed, reduced = self._mixed, self._mixed.reduced
        gram = mixed.gram - np.outer(mixed.gram[0], mixed.gram[0]) / mixed.gram[0, 0]
        fixed = ((self._effects @ gram) * self._effects).sum(axis=1)
        random = mixed.random_variance(self._points[1].g[self._draws[0]])
        return _sample_summary(fixed / (fixed + random + reduced.n), level)

    @one_thread()
    def partial_eta_squared(self, term: int, level: float) -> Estimates:
        """lambda / (lambda + N), for the noncentrality lambda of the term's F test.

        N is the number of rows, or with random terms the sum of the test's two degrees of freedom.
        """
        test, (points, _) = self._classical.hypothesis(term), self._draws
        if not len(test):
            return Estimates(*np.full((3, 1), np.nan))
        random = self._mixed.random
        effects, covariance = self._effects @ test.T, test @ self._flat_covariance @ test.T
        if self._mixed.leading:
            scaled = np.linalg.solve(covariance[points], effects[..., None])[..., 0]
        else:
            scaled = np.linalg.solve(covariance[0], effects.T).T
        noncentrality = (effects * scaled).sum(axis=1)
        count = sum(self._classical.f_test(term)[1:]) if random else self._mixed.reduced.n
        return _sample_summary(noncentrality / (noncentrality + count), level)

    @cached_property
    def _flat_covariance(self) -> Floats:
        """The covariance of the generalised least-squares effects at each point, or one if all agree."""
        count = self._mixed.leading
        g = self._points[1].g[: None if count else 1, :count]
        if self._model.sampled and isinstance(emulator := self._model.landscape.cheapest, Emulator):
            return emulator.covariance(g)
        return self._mixed.least_squares(g).covariance

    @one_thread()
    def fitted(self, rows: Ints) -> Floats:
        mixed, (chances, given) = self._mixed, self._points
        layout, reduced, fixed = mixed.layout, mixed.reduced, self._model.basis @ (chances @ given.location)
        # The random effects are averaged over a few equally likely points.
        some = self._draws[0][_DRAWS // _PREDICTED // 2 :: _DRAWS // _PREDICTED]
        effects = [mixed.random_effects(g, fixed) for g in given.g[some]]
        shared, own = (np.mean(each, axis=0) for each in zip(*effects, strict=True))
        result = np.empty(len(rows))
        for run in slices(len(rows), _BLOCK // (layout.depth + layout.size)):
            part = reduced.original(rows[run])
            local, others = np.split(layout.matrix(reduced, part)[:, :-1], [layout.depth], axis=1)
            result[run] = others @ shared + (local * own[layout.subject[part.cell]]).sum(axis=1)
        response = reduced.responses[0]
        return (result * response.spread + response.mean) * response.unit


@lru_cache(maxsize=4)
def _chi_squares(df: float) -> Floats:
    return np.asarray(special.chdtri(df, (np.arange(_DRAWS) * _GOLDEN % _DRAWS + 0.5) / _DRAWS), float)


def _summary(chances: Floats, location: Floats, squared_scale: Floats, df: float, level: float) -> Floats:
    """Means and intervals of mixtures of t distributions, whose components run along the last axis."""
    scale = np.sqrt(squared_scale + 1e-200)  # a function of terms that the model lacks is 0 for certain
    ends = (quantile(chances, location, scale, df, (1 + sign * level) / 2) for sign in (-1, 1))
    return np.array([location @ chances, *ends])


def _sample_summary(values: Floats, level: float) -> Estimates:
    return Estimates(
        *np.append(values.mean(), np.quantile(values, [(1 - level) / 2, (1 + level) / 2]))[:, None]
    )
