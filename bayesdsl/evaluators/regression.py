"""The engine for models whose terms are all numeric. They have one g, so millions of them are cheap."""

from functools import cached_property, reduce

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.errors import SpecError
from bayesdsl.evaluators import model_space, subsets, zellner_siow
from bayesdsl.evaluators.linear.design import Design, Scales
from bayesdsl.evaluators.linear.engine import LinearEngine
from bayesdsl.evaluators.marginal_means import numeric_variables
from bayesdsl.evaluators.progress import Advance
from bayesdsl.numerics.rescaling import unit_of
from bayesdsl.results.evidence import Evidence

_COLLINEAR = 1e-6  # with less left of a column, Bayes factors keep their digits, but slopes may not


class RegressionEngine(LinearEngine):
    """Weighs submodels by their R^2. Estimates from one model are those of any linear model."""

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self._n = len(design.response) if design.weights is None else round(design.weights.sum())
        self._contains = model_space.containment([term.variables for term in design.terms])
        variables = numeric_variables(design)

        def column(names: tuple[str, ...]) -> tuple[Floats, float]:
            """With its unit. Variables are centred before they are multiplied."""
            if len(names) == 1:
                return variables[names[0]], 1.0
            units = [float(unit_of(np.abs(variables[name]).max())) for name in names]
            scaled = [variables[name] / unit for name, unit in zip(names, units, strict=True)]
            centred = [x - np.average(x, weights=design.weights) for x in scaled]
            return reduce(np.multiply, centred), float(np.prod(units))

        self._columns, self._units = zip(*(column(term.variables) for term in design.terms), strict=True)

    @cached_property
    def _triangles(self) -> list[subsets.Triangle]:
        """One for each response."""
        labels, responses = [term.label for term in self.design.terms], np.atleast_2d(self.design.response.T)
        return [subsets.triangle(self._columns, each, labels, self.design.weights) for each in responses]

    def evidence(
        self,
        models: Bools,
        scales: Scales,
        advance: Advance = lambda _: None,
        rough: bool = False,
        others: int = 0,
    ) -> Evidence:
        sizes = np.einsum("mt->m", models, dtype=np.intp)
        some = sizes > 0
        log_bf = np.zeros((len(self._triangles), len(scales.numeric), len(models)))
        error = np.zeros(log_bf.shape[:2])
        for response, (factor, rounding, _) in enumerate(self._triangles):
            rest = subsets.unexplained(factor, models, self._contains)[some]
            for row, scale in enumerate(scales.numeric):
                log_bf[response, row, some], own = zellner_siow.log_bf_of_models(
                    rest, self._n, sizes[some], scale
                )
                error[response, row] = 2 * (own + rounding)
                advance((response + (row + 1) / len(scales.numeric)) / len(log_bf))
        return Evidence(log_bf.reshape(-1, len(models)), error.ravel(), "subsets")

    def within_reach(self, model: Bools) -> bool:
        if np.abs(self._triangles[0].factor.diagonal()[:-1]).min() < _COLLINEAR:
            try:
                self.posterior(model, Scales(*np.ones((3, 1))))
            except SpecError:
                return False
        return True

    def explained(self, models: Bools) -> Floats:
        """The R^2 of each model."""
        return 1 - subsets.unexplained(self._triangles[0].factor, models, self._contains)

    def slopes(self, models: Bools, scale: float) -> tuple[Floats, Floats]:
        """The posterior mean and SD of each term's slope in each model; 0 where it lacks the term.

        Given g, slopes shrink by s = g / (1 + g). The means of 1 - s and of its square are ratios of Bayes
        factors, to those of the same R^2 with two and four more predictors.
        """
        factor, _, lengths = self._triangles[0]
        terms, n = models.shape[1], self._n
        fits, spreads, rests = [], [], []
        for places, triangles in subsets.factorised(factor, models):
            inverse = np.linalg.inv(triangles[:, :-1, :-1])
            fit, spread = np.zeros((2, len(places), 2 * terms + 1))
            np.put_along_axis(fit, places, (inverse @ triangles[:, :-1, -1:])[..., 0], axis=1)
            np.put_along_axis(spread, places, np.square(inverse).sum(axis=2), axis=1)
            fits.append(fit[:, :terms])
            spreads.append(spread[:, :terms])
            rests.append(np.minimum(triangles[:, -1:, -1] ** 2, 1))
        fit, spread, rest = map(np.vstack, (fits, spreads, rests))
        sizes = np.maximum(models.sum(axis=1, keepdims=True), 1) + np.array([0, 2, 4])
        log_bf = zellner_siow.log_bf(rest, n, sizes, scale)[0]
        lost, squared = np.exp(log_bf[:, 1:] - log_bf[:, :1]).T[:, :, None]
        residual = rest * (1 - lost) + (1 - rest) * (lost - squared)  # the mean of s (1 - s R^2)
        variance = residual * spread / max(n - 3, 1) + np.maximum(squared - lost**2, 0) * fit**2
        unit = lengths[-1] / lengths[:-1] / self._units
        return (1 - lost) * fit * unit, np.sqrt(variance) * unit
