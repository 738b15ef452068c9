"""What a comparison of linear models offers beyond its Bayes factors. Each part is computed when read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from bayesdsl.arrays import Array, Bools, Columns, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators import model_space
from bayesdsl.evaluators.linear.design import Factor, Scales
from bayesdsl.families.formula import estimates
from bayesdsl.families.formula.fit import Fit
from bayesdsl.families.formula.space import Named, Submodels
from bayesdsl.interpreter.progress import progress
from bayesdsl.interpreter.question import Deferred
from bayesdsl.interpreter.rows import Rows
from bayesdsl.interpreter.tables import ROBUSTNESS, labelled, row_labels, stacked, words
from bayesdsl.numerics.ranking import largest
from bayesdsl.results.evidence import Evidence

if TYPE_CHECKING:
    from bayesdsl.evaluators.linear.posterior import Posterior

HALF_AND_TWICE = np.array([0.5, 1, 2])
_LEADERS = 5  # models that are followed across prior scales
# With no more models than this, by their method, the effects are followed too.
_FOLLOWED, _FOLLOWED_OTHERWISE = {"subsets": 2**14, "balanced": 200, "large_sample": 200}, 32


@dataclass(frozen=True)
class Comparison:
    fits: Sequence[Fit]
    space: Submodels | Named
    rows: Rows
    sample_labels: Columns
    scales: Scales
    evidence: Evidence
    log_prior: Floats
    _posteriors: dict[int, "Posterior"] = field(default_factory=dict)

    @cached_property
    def estimable(self) -> bool:
        """There can be Bayes factors, yet no estimates: of a vast balanced design or collinear slopes."""
        if self.fits[0].unexplained is not None:
            try:
                for row in range(0, len(self.rows), len(self.rows) // len(self.fits)):
                    if self._fit(row).nearly_collinear:
                        self._posterior(row)
            except SpecError:
                return False
            return True
        from bayesdsl.evaluators.linear.layout import within_reach

        models = {
            (self._fit(row), tuple(np.flatnonzero(self._estimating(row)).tolist()))
            for row in range(len(self.rows))
        }
        return all(within_reach(fit.reduced, terms) for fit, terms in models)

    def tables(self) -> Deferred:
        makers: dict[str, Callable[[], Columns]] = {}
        design = self.fits[0].design
        if isinstance(self.space, Submodels):
            makers["effects"] = partial(self._effects, self.space)
        if len(self.rows) == 1:
            makers["robustness"] = partial(self._leaders, HALF_AND_TWICE)
            if isinstance(self.space, Submodels) and self._follows_all:
                makers["effects_robustness"] = partial(self._effects_by_scale, self.space)
        if any(estimates.post_hoc_factors(fit.design) for fit in self.fits):
            makers["post_hoc"] = partial(self._each_row, self._post_hoc)
        if self.estimable:
            makers["coefficients"] = partial(self._each_row, self._coefficients)
        if self.estimable and estimates.groupings(design):
            makers["means"] = partial(self._each_row, self._means)
        makers["descriptives"] = self._descriptives
        return Deferred(**makers)

    def curves(self) -> Deferred:
        """For the figures of a single result."""
        if len(self.rows) > 1:
            return Deferred()
        design, unexplained = self.fits[0].design, self.fits[0].unexplained
        makers: dict[str, Callable[[], Columns]] = {
            "robustness": partial(self._leaders, ROBUSTNESS),
            "observations": partial(estimates.observations, design),
        }
        if self.estimable:
            makers["residuals"] = lambda: estimates.residuals(design, self._posterior(0))
        if self.estimable and estimates.groupings(design):
            makers["cells"] = lambda: estimates.cells(design, self._posterior(0))
        if unexplained is not None:
            makers["fit"] = lambda: {"R2": 1 - unexplained}
        return Deferred(**makers)

    def _fit(self, row: int) -> Fit:
        return self.fits[row * len(self.fits) // len(self.rows)]

    def _joint(self, row: int) -> Floats:
        joint: Floats = self.evidence.log_marginal[row] + self.log_prior[row % len(self.log_prior)]
        return joint

    def _each_row(self, make: Callable[[int], Columns]) -> Columns:
        return stacked({row: make(row) for row in range(len(self.rows))}, row_labels(self.rows))

    def _descriptives(self) -> Columns:
        """Once for each sample, whatever is swept."""
        parts = {place: estimates.descriptives(fit.design) for place, fit in enumerate(self.fits)}
        return stacked(parts, self.sample_labels)

    def _estimating(self, row: int) -> Bools:
        """The terms of the model that gives the estimates: the full one, or the best of named ones."""
        model = self._joint(row).argmax() if isinstance(self.space, Named) else -1
        held: Bools = self._fit(row).space.held(np.array([model]))[0]
        return held

    def _posterior(self, row: int) -> "Posterior":
        from bayesdsl.evaluators.linear.posterior import posterior

        if row not in self._posteriors:
            self._posteriors[row] = posterior(self._fit(row).reduced, self._estimating(row), self.scales, row)
        return self._posteriors[row]

    def _coefficients(self, row: int) -> Columns:
        return estimates.coefficients(self._fit(row).design, self._estimating(row), self._posterior(row))

    def _means(self, row: int) -> Columns:
        return estimates.means(self._fit(row).design, self._posterior(row))

    def _post_hoc(self, row: int) -> Columns:
        # Two levels with effects of scale r lie sqrt(2) r apart, so each t test has the formula's own prior.
        return estimates.post_hoc(self._fit(row).design, 2**0.5 * float(self.scales.fixed[row]))

    def _effects(self, space: Submodels) -> Columns:
        table = self._inclusion(space, self.evidence.log_marginal)
        return labelled(table, row_labels(self.rows), np.arange(len(self.rows)).repeat(len(space.margins)))

    def _inclusion(self, space: Submodels, log_marginal: Floats) -> dict[str, Array]:
        found = model_space.inclusion(space.masks, space.margins, self.log_prior[0], log_marginal)
        return {
            "term": np.tile(words([term.label for term in space.varying]), len(log_marginal)),
            "prior": np.tile(np.exp(-np.logaddexp(0, -found.prior_odds)), len(log_marginal)),
            "posterior": np.exp(-np.logaddexp(0, -found.posterior_odds)).ravel(),
            "log_bf_matched": found.log_bf_matched.ravel(),
            "log_bf_all": found.log_bf_all.ravel(),
        }

    @property
    def _follows_all(self) -> bool:
        most = _FOLLOWED.get(self.evidence.method, _FOLLOWED_OTHERWISE)
        return isinstance(self.space, Submodels) and len(self.space.masks) <= most

    @cached_property
    def _half_and_twice(self) -> Floats:
        return self._rescaled(HALF_AND_TWICE, slice(None))

    def _rescaled(self, factors: Floats, models: Ints | slice) -> Floats:
        """ln BF against the first of `models`, with the scales of the effects under test multiplied."""
        others = factors[factors != 1]
        fixed, random, numeric = (scale * others for scale in self.scales)
        if not self._tests_random_terms():
            random = np.full(len(others), self.scales.random[0])
        with progress() as advance:
            scales = Scales(fixed, random, numeric)
            found = self.fits[0].evidence(scales, models, advance, rough=True).log_marginal
        found = np.insert(found, int((factors < 1).sum()), self.evidence.log_marginal[0, models], axis=0)
        return found - found[:, :1]

    def _tests_random_terms(self) -> bool:
        variables = self.fits[0].design.variables
        tested = (variables[name] for term in self.space.varying for name in term.variables)
        return any(isinstance(variable, Factor) and variable.random for variable in tested)

    def _leaders(self, factors: Floats) -> Columns:
        """The best models against the baseline, best first."""
        models = np.array([0, *(1 + largest(self.evidence.log_marginal[0, 1:], _LEADERS))])
        shared = factors is HALF_AND_TWICE and self._follows_all
        log_bf = self._half_and_twice[:, models] if shared else self._rescaled(factors, models)
        names = self.space.names
        return {"factor": factors} | {
            f"log_bf:{names[m]}": log_bf[:, place] for place, m in enumerate(models)
        }

    def _effects_by_scale(self, space: Submodels) -> Columns:
        table = self._inclusion(space, self._half_and_twice)
        return {"factor": np.repeat(HALF_AND_TWICE, len(space.margins))} | table
