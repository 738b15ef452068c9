"""A comparison of models: its Bayes factors, and all that it offers beside them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.evaluators import marginal_means as marginal
from bayesdsl.evaluators.linear.design import Term
from bayesdsl.evaluators.model_space import Sides
from bayesdsl.families.formula import averaged, comparisons, notes, predictions
from bayesdsl.families.formula.batches import Batches
from bayesdsl.families.formula.fit import Fit
from bayesdsl.families.formula.generalised import Ordinal
from bayesdsl.families.formula.space import Listed, Named, Searched, Space, Submodels
from bayesdsl.families.formula.tables import Differences, Effects, Estimated, Table, exported, terms_of
from bayesdsl.interpreter.progress import progress, tracked
from bayesdsl.numerics.ranking import largest
from bayesdsl.results.columns import labelled, stacked
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.model import Description, Exports, Model
from bayesdsl.results.records import Note
from bayesdsl.results.robustness import FACTORS, PriorWidth

HALF_AND_TWICE = np.array([0.5, 1, 2])
REPORTED = 20  # first results, whose estimates a report shows and whose posteriors are kept
_LEADERS = 5  # models that are followed across prior scales
_FOLLOWED, _FOLLOWED_REGRESSIONS = 200, 2**14  # with no more models, the effects are followed too


class ModelComparison(Model):
    many_hypotheses = True

    def __init__(self, batches: Batches, space: Callable[[], Space]) -> None:
        self.batches, self._space = batches, space
        self.formulas = batches.formulas
        self.tolerance = self.formulas.response.tolerance
        self._fits: dict[int, Fit] = {}
        self._simple_effects: dict[int, Differences | None] = {}

    @property
    def wording(self) -> tuple[str, ...]:
        return self.formulas.response.wording("models")

    @cached_property
    def space(self) -> Space:
        return self._space()

    def evaluate(self) -> Evidence:
        return self.space.evidence

    def description(self) -> Description:
        space, batches = self.space, self.batches
        facts = notes.facts(batches) | {
            "terms": tuple(term.label for term in self.tested),
            "constant": tuple(term.label for term in self.constant),
        }
        told = list(notes.notes(batches))
        if isinstance(space, Named):
            told += notes.same_span(batches, tuple(space.names))
        if isinstance(space, Submodels):
            arguments = space.prior.arguments
            facts["beta_binomial"] = arguments if space.prior.name == "beta_binomial" else None
            facts["bernoulli"] = arguments[0] if space.prior.name == "bernoulli" else None
        if isinstance(space, Searched):
            facts["inclusion_error"] = max(each.error for each in space.searches)
            facts["models_weighed"] = max(each.weighed for each in space.searches)
        if not self.estimable:
            told.append(Note("no_slopes" if self.formulas.is_regression else "no_estimates"))
        return Description(
            "models",
            "models",
            space.statements if isinstance(space, Named) else {},
            tuple(batches.priors()),
            facts,
            tuple(told),
            hypotheses=space.names,
            log_prior=space.log_prior,
        )

    @cached_property
    def tested(self) -> list[Term]:
        """The terms that some models have and others lack."""
        return list(compress(self.batches[0].coded.terms, self.batches[0].coded.tested))

    @cached_property
    def constant(self) -> list[Term]:
        """The terms that every submodel has, or that `keep` adds to named formulas."""
        coded = self.batches[0].coded
        if isinstance(self.space, Named):
            return [term for term in coded.terms if term.variables in self.formulas.each[0].kept]
        return list(compress(coded.terms, ~coded.tested))

    @cached_property
    def estimable(self) -> bool:
        """There can be Bayes factors, yet no estimates: of a vast balanced design, or of collinear slopes."""
        return all(
            batch.engine.within_reach(model)
            for batch in (part for whole in self.batches for part in whole.parts)
            for model in {
                model.tobytes(): model
                for model in (self.space.estimating(batch, row) for row in batch.rows.ravel().tolist())
            }.values()
        )

    def fit(self, row: int = 0) -> Fit:
        """The model that gives a row's estimates."""
        if row in self._fits:
            return self._fits[row]
        batch, scales = self.batches.of_row(row)
        fit = Fit(batch, self.space.estimating(batch, row), scales, self.batches.level)
        return self._fits.setdefault(row, fit) if row < REPORTED else fit

    def post_hoc_fit(self, row: int) -> Fit:
        """Of named formulas, the most probable of those that have the most factors to compare."""
        best = self.fit(row)
        if not isinstance(self.space, Named):
            return best
        models = best.batch.coded.members[np.argsort(-self.space.joint(row), kind="stable")]
        fits = [best, *(replace(best, model=model) for model in models[1:])]
        return max(fits, key=lambda fit: len(fit.comparable(3, comparisons.MOST_LEVELS)))

    @cached_property
    def effects(self) -> Effects | None:
        """A line for each tested term in each row."""
        if not isinstance(space := self.space, Submodels):
            return None
        table = self._inclusion(space, space.sides, np.arange(len(self.batches.rows)))
        if isinstance(space, Searched):
            errors = np.concatenate([np.hypot(*each.side_errors[2:]) for each in space.searches])
            return table._replace(log_bf_error=errors)
        return table

    def interactions(self, row: int) -> list[Term]:
        """The tested interactions that the data favour at all, the most favoured first."""
        terms = [term for term in self.tested if term in self.fit(row).terms.values()]
        if self.effects:
            log_bf = self.effects.log_bf_matched.reshape(-1, len(terms))[row]
            terms = [terms[place] for place in np.argsort(-log_bf, kind="stable") if log_bf[place] > 0]
        return [term for term in terms if len(term.variables) > 1]

    def simple_effects(self, row: int = 0) -> Differences | None:
        if row not in self._simple_effects:
            self._simple_effects[row] = self.fit(row).simple_effects(self.interactions(row)[:_LEADERS])
        return self._simple_effects[row]

    @property
    def averages(self) -> bool:
        """Whether effects are averaged over the submodels, which takes a fit of each that matters."""
        design = self.batches[0].design
        size = sum(len(marginal.cell_levels(design, term.variables)) for term in design.terms)
        simple = len(self.batches.rows) == 1 and not self.formulas.random
        simple = simple and not marginal.nests(design, np.ones(len(design.terms), bool))
        return (
            isinstance(self.space, Submodels) and simple and size <= averaged.MOST_EFFECTS and self.estimable
        )

    @cached_property
    def averaged(self) -> Estimated | None:
        if not (self.averages and isinstance(self.space, Submodels)):
            return None
        return averaged.average(self.space, 0, self.fit(), special.expit(self.space.sides.log_odds[0]))

    def tables(self) -> Exports:
        exports: Exports = {}
        names, firsts = (
            self.batches.rows.names,
            [self.post_hoc_fit(int(batch.rows[0, 0])) for batch in self.batches],
        )
        if self.effects_are_followed:
            exports["effects_robustness"] = self._effects_robustness
        if isinstance(self.space, Submodels):
            owners = np.arange(len(self.batches.rows)).repeat(len(self.tested))
            exports = {"effects": lambda: labelled(exported(self.effects), names, owners)} | exports
        offered: dict[str, tuple[bool, Callable[[int], Table | None]]] = {
            "effect_sizes": (self.formulas.response.has_residual, lambda row: self.fit(row).effect_sizes),
            "differences": (
                any(fit.comparable(2, 2) for fit in firsts),
                lambda row: self.fit(row).differences,
            ),
            "post_hoc": (
                any(fit.comparable(3, comparisons.MOST_LEVELS) for fit in firsts),
                lambda row: self.post_hoc_fit(row).post_hoc,
            ),
            "simple_effects": (any(term.variables[1:] for term in self.tested), self.simple_effects),
            "coefficients": (True, lambda row: self.fit(row).coefficients),
            "averaged": (self.averages, lambda _: self.averaged),
            "means": (bool(firsts[0].groupings), lambda row: self.fit(row).means),
            "probabilities": (
                isinstance(self.formulas.response, Ordinal) and bool(firsts[0].groupings),
                lambda row: predictions.probabilities(self.fit(row)),
            ),
            "parameters": (
                not self.formulas.response.has_residual,
                lambda row: predictions.parameters(self.fit(row)),
            ),
        }
        if self.estimable:
            exports |= {name: partial(self._each_row, make) for name, (has, make) in offered.items() if has}
        return exports | {"descriptives": self._descriptives}

    def prior_width(self) -> PriorWidth:
        leaders = 1 + largest(self.evidence.log_marginal[0, 1:], _LEADERS)
        return PriorWidth(tabulated=HALF_AND_TWICE, drawn=FACTORS, followed=np.array([0, *leaders]))

    def rescaled(self, factors: Floats) -> Evidence:
        """Rough values will do to show how much the prior matters, so none is dropped for its error."""
        models = self.prior_width().followed
        assert models is not None
        shared = np.array_equal(factors, HALF_AND_TWICE) and self.effects_are_followed
        logs = self._half_and_twice[:, models] if shared else self._rescaled(factors, models)
        return Evidence(logs, np.zeros(len(logs)), self.evidence.method)

    @property
    def effects_are_followed(self) -> bool:
        """Whether there are few enough models to weigh them all under other prior scales."""
        most = _FOLLOWED_REGRESSIONS if self.formulas.is_regression else _FOLLOWED
        return (
            isinstance(self.space, Listed) and len(self.batches.rows) == 1 and len(self.space.masks) <= most
        )

    @cached_property
    def effects_by_scale(self) -> Effects | None:
        """A line for each term at each of `HALF_AND_TWICE` times the prior scales."""
        if not (self.effects_are_followed and isinstance(self.space, Listed)):
            return None
        return self._inclusion(self.space, self.space.sides_given(self._half_and_twice), np.zeros(3, np.intp))

    def _inclusion(self, space: Submodels, sides: Sides, rows: Ints) -> Effects:
        known = np.ones((len(self.batches.rows), len(space.terms)))
        for batch in self.batches:
            for place, shortfall in batch.shortfalls.items():
                if batch.coded.tested[place] and not shortfall.testable:
                    known[batch.rows.ravel(), place - len(batch.coded.terms)] = np.nan
        prior, known = space.prior_sides, known[rows]
        return Effects(
            np.tile(terms_of(space.terms), len(rows)),
            np.tile(special.expit(prior.log_odds[0]), len(rows)),
            (known * special.expit(sides.log_odds)).ravel(),
            (known * (sides.matched_log_odds - prior.matched_log_odds)).ravel(),
            (known * (sides.log_odds - prior.log_odds)).ravel(),
        )

    @cached_property
    def _half_and_twice(self) -> Floats:
        return self._rescaled(HALF_AND_TWICE, slice(None))

    def _rescaled(self, factors: Floats, models: Ints | slice) -> Floats:
        batch, scales = self.batches[0], self.batches.rescaled(factors[factors != 1])
        with progress() as advance:
            found = batch.engine.evidence(
                self.space.held(batch, models), scales, advance, rough=True
            ).log_marginal
        return np.insert(found, int((factors < 1).sum()), self.evidence.log_marginal[0, models], axis=0)

    def _effects_robustness(self) -> Columns:
        return {"factor": HALF_AND_TWICE.repeat(len(self.tested)), **exported(self.effects_by_scale)}

    def _each_row(self, make: Callable[[int], Table | None]) -> Columns:
        parts = {row: exported(make(row)) for row in tracked(range(len(self.batches.rows)))}
        return stacked(parts, self.batches.rows.names) if any(parts.values()) else {}

    def _descriptives(self) -> Columns:
        """The table of descriptive statistics, given once for each sample, whatever is swept."""
        rows = self.batches.rows
        firsts = range(0, len(rows), len(self.batches.scales.fixed))
        parts = {row: exported(self.fit(row).descriptives) for row in firsts}
        return stacked(parts, {name: rows.names[name] for name in rows.labels})
