"""The posterior of one generalised model, as weighted points. Values are on the link's scale."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.engine import Combinations, Estimates, Mixture
from bayesdsl.evaluators.generalised.cells import Cells
from bayesdsl.evaluators.generalised.contrasts import Contrasts, Curve
from bayesdsl.evaluators.generalised.cox import Cox
from bayesdsl.evaluators.generalised.integration import (
    LOOSEST,
    Integral,
    Integrator,
)
from bayesdsl.evaluators.generalised.model import Constraint, Model, Variance, inverse_gamma
from bayesdsl.evaluators.generalised.profiles import Survey, survey
from bayesdsl.evaluators.linear.faults import inaccurate
from bayesdsl.evaluators.progress import Advance, Progress, share
from bayesdsl.numerics.batches import slices
from bayesdsl.results.evidence import Evidence

_MANY_CONTRASTS = 3  # so many are a table to scan, for which less accuracy will do
_PATIENCE = 0.3  # seconds for each value of a contrast, beyond the loosest accuracy
_SIGMAS = special.ndtr(np.array([-1.0, 0, 1]))
_COMPONENTS = 256
_TIMES = 200  # on a survival curve
_CURVE_ROWS = 10**7  # rows times the curves drawn: many rows leave little spread, and need few


class GeneralisedPosterior:
    def __init__(
        self,
        cells: Cells,
        maps: Mapping[int, Floats],
        model: Model,
        found: Integral,
        accuracy: float,
        progress: Progress,
    ) -> None:
        """`maps` leads from the model's coefficients to those of each of its terms outside the subjects."""
        self._cells, self._maps, self._model, self._accuracy = cells, maps, model, accuracy
        self._survey, self._progress, draws = found.integrator.survey, progress, found.draws
        self._reference = found if found.integrator.relative else None
        self.link, self.family = cells.link, model.likelihood.family
        self.weights = draws.weights.ravel()
        self._points = draws.coefficients.reshape(len(self.weights), -1)
        self._variances = self._survey.model.values(draws.positions).repeat(
            draws.log_weights.shape[1], axis=0
        )

    @property
    def own(self) -> Floats:
        """The family's own coefficients, shaped (points, coefficients)."""
        return self._points[:, : len(self.family.start)]

    def variance(self, name: str) -> Floats:
        """One variance at each posterior point, named by a random term's label or `DISPERSION`."""
        return self._variances[:, [each.name for each in self._survey.model.variances].index(name)]

    def summary(self, values: Floats, level: float) -> Estimates:
        """Medians and intervals of values shaped (points, functions). Separated data have no mean."""
        return Estimates(*self._quantiles(values, np.array([0.5, (1 - level) / 2, (1 + level) / 2])))

    def _quantiles(self, values: Floats, probabilities: Floats) -> Floats:
        found = np.empty((len(probabilities), values.shape[1]))
        for place, column in enumerate(values.T):
            order = column.argsort()
            weights = self.weights[order]
            found[:, place] = np.interp(probabilities, weights.cumsum() - weights / 2, column[order])
        return found

    def _thinned(self, count: int) -> Ints:
        """Points that stand for the posterior with equal weights."""
        shuffled = np.random.default_rng(0).permutation(len(self.weights))
        return shuffled[np.searchsorted(self.weights[shuffled].cumsum(), (np.arange(count) + 0.5) / count)]

    def survival(self, functions: Combinations, level: float) -> tuple[Floats, Estimates]:
        """Of a Cox model: the times of events, and the chance of outliving each, shaped (functions, times).

        Given the effects, each step of the baseline hazard is gamma, about Efron's estimate of it.
        """
        family = self.family
        assert isinstance(family, Cox)
        points = self._points[self._thinned(int(np.clip(_CURVE_ROWS // len(family.source), 100, 1000)))]
        times, events = family.times[::-1], family.events[::-1]
        first = np.unique(np.linspace(0, len(times), _TIMES, endpoint=False).astype(np.intp))
        predictors = (self._survey.model.likelihood.predictor(point[None, None]) for point in points)
        steps = np.array(
            [np.logaddexp.reduceat(family.baseline(eta)[::-1, 0, 0], first) for eta in predictors]
        )
        counts = np.add.reduceat(events, first)
        steps += np.log(np.random.default_rng(0).gamma(counts, 1 / counts, steps.shape))
        logs = (points @ self._rows(functions).T)[..., None] + np.logaddexp.accumulate(steps, axis=1)[:, None]
        chances = np.quantile(
            np.exp(-np.exp(np.minimum(logs, 50))), [0.5, (1 - level) / 2, (1 + level) / 2], axis=0
        )
        return times[np.append(first[1:], len(times)) - 1], Estimates(*chances)

    def chances(self, eta: Floats) -> Floats:
        """Each ordinal category's probability, on a new last axis. `eta` is shaped (points, functions)."""
        return np.diff(self.link.cdf(self.own[:, None, :] - eta[..., None]), prepend=0, append=1)

    def estimates(
        self,
        functions: Combinations,
        level: float,
        standardised: bool = False,
        transform: Callable[[Floats], Floats] = lambda values: values,
    ) -> Estimates:
        rows = self._rows(functions)
        parts = [
            self.summary(transform(self._points @ rows[some].T), level) for some in slices(len(rows), 32)
        ]
        return Estimates(*map(np.concatenate, zip(*parts, strict=True)))

    def mixture(self, functions: Combinations) -> Mixture:
        """Each function's own distribution, for averaging over models. Their correlations are left out."""
        values = self._points @ self._rows(functions).T
        places = self._quantiles(values, (np.arange(_COMPONENTS) + 0.5) / _COMPONENTS)
        widths = np.abs(np.gradient(places, axis=0)) + 1e-12 * np.abs(places) + 1e-150
        scale = widths[:, :, None] ** 2 * np.eye(values.shape[1])
        return Mixture(np.full(_COMPONENTS, 1 / _COMPONENTS), places, scale, np.inf)

    def contrasts(self, functions: Combinations, origin: Floats, rough: bool = False) -> Contrasts:
        rows, curves, aim = self._rows(functions), [], 0.6 * self._aim(rough)
        quantiles = self._quantiles(self._points @ rows.T, _SIGMAS) - origin
        with self._progress() as advance:
            for place, (row, own) in enumerate(zip(rows, quantiles.T, strict=True)):
                function = self._likelihood_of(row, origin[place], _PATIENCE / len(rows))
                curves.append(Curve(function, own, aim, share(advance, place, len(rows))))
        return Contrasts(quantiles[1], (quantiles[2] - quantiles[0]) / 2, np.array(curves, object))

    def tested(self, functions: Combinations, scales: Floats) -> Evidence:
        """For each function, the evidence that it is 0, and that it has a Cauchy prior of its scale."""
        rows, found = self._rows(functions), list[tuple[float, float]]()
        aim = self._aim(len(rows) >= _MANY_CONTRASTS)
        with self._progress() as advance:
            for row, scale in zip(rows, scales.tolist(), strict=True):
                variances = [*self._model.variances, Variance("(contrast)", inverse_gamma, scale)]
                free = replace(self._model, variances=variances, constraint=Constraint(row, 0, None))
                for model in (self._fixed(row, 0), free):
                    own = share(advance, len(found), 2 * len(rows))
                    found.append(self._integrated(model, self._survey, 0.7 * aim, 1 / len(rows), own)[:2])
        values, errors = np.reshape(found, (-1, 2, 2)).transpose(2, 0, 1)
        return Evidence(values, np.hypot(*errors.T), "corrected_laplace")

    def _aim(self, rough: bool) -> float:
        return min(10 * self._accuracy, 3 * LOOSEST) if rough else self._accuracy

    def _likelihood_of(
        self, row: Floats, origin: float, patience: float
    ) -> Callable[[float, float, Advance], tuple[float, float]]:
        """The log likelihood of a contrast and its error, by its value and the accuracy wanted."""
        surveys = dict[float, Survey]()

        def at(delta: float, aim: float, advance: Advance) -> tuple[float, float]:
            like = surveys[min(surveys, key=lambda other: abs(other - delta))] if surveys else self._survey
            found = self._integrated(self._fixed(row, origin + delta), like, aim, patience, advance)
            surveys[delta] = found.integrator.survey
            return found[:2]

        return at

    def _fixed(self, row: Floats, value: float) -> Model:
        """The model in which a contrast has this value."""
        low, _, high = self._quantiles(self._points @ row[:, None], _SIGMAS)[:, 0]
        return replace(self._model, constraint=Constraint(row, value, 1e-6 * min((high - low) / 2, 1) ** 2))

    def _integrated(
        self, model: Model, like: Survey, aim: float, patience: float, advance: Advance
    ) -> Integral:
        with np.errstate(all="ignore"):
            try:
                integrator = Integrator(survey(model, like, like.normal.expansion), self._reference)
                return integrator.integrate(aim, 0.6 * LOOSEST, patience, advance)
            except np.linalg.LinAlgError:
                raise inaccurate(self._cells.design, self._maps) from None

    def _rows(self, functions: Combinations) -> Floats:
        """The functions as weights of the coefficients. Without an intercept, 0 is the data's centre."""
        rows = np.zeros((len(functions.intercept), self._points.shape[1]))
        if self.family.has_intercept:
            rows[:, 0] = functions.intercept
        for term, to_term in self._maps.items():
            if not (coded := self._cells.terms[term]).random:
                weights = functions.terms[term] @ coded.cells if term in functions.terms else 0
                rows += (weights - np.outer(functions.intercept, coded.means)) @ to_term
        return rows
