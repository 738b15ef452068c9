"""One model of one sample: its estimates, its contrasts and their tests. Each is computed when read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayesdsl.arrays import Array, Bools, Floats, Ints
from bayesdsl.evaluators import marginal_means as marginal
from bayesdsl.evaluators.descriptives import by_group, overall
from bayesdsl.evaluators.engine import Combinations, Estimates, Posterior
from bayesdsl.evaluators.generalised.posterior import GeneralisedPosterior
from bayesdsl.evaluators.linear import posterior as linear
from bayesdsl.evaluators.linear.design import Design, Scales, Term
from bayesdsl.evaluators.linear.engine import LinearEngine
from bayesdsl.evaluators.parameter.core import evaluate
from bayesdsl.evaluators.parameter.hypotheses import Point, Prior, Region
from bayesdsl.families.formula import comparisons
from bayesdsl.families.formula.batches import Batch
from bayesdsl.families.formula.coding import Cells
from bayesdsl.families.formula.comparisons import Compared, main_effect
from bayesdsl.families.formula.tables import (
    INTERCEPT,
    Descriptives,
    Differences,
    EffectSizes,
    Estimated,
    concatenated,
    lines_of,
    repeated,
    terms_of,
)
from bayesdsl.results.columns import words
from bayesdsl.results.evidence import Evidence

_DRAWN_ROWS = 2000


def reliable(evidence: Evidence, tolerance: float) -> Bools:
    """The rows whose contrast has a ln BF that is good to the tolerance, and to a small share of its size."""
    with np.errstate(invalid="ignore"):
        size: Floats = np.ptp(evidence.log_marginal, axis=1)
        return np.isfinite(size) & (evidence.error <= tolerance + size / 200)


@dataclass(frozen=True, eq=False)
class Fit:
    batch: Batch  # of one sample
    model: Bools
    scales: Scales  # of one row
    level: float

    @property
    def design(self) -> Design:
        return self.batch.design

    @cached_property
    def posterior(self) -> Posterior:
        return self.batch.engine.posterior(self.model, self.scales)

    @cached_property
    def terms(self) -> Mapping[int, Term]:
        """The model's fixed terms, by their places in the design."""
        return {place: self.design.terms[place] for place in marginal.fixed_terms(self.design, self.model)}

    @cached_property
    def groupings(self) -> list[Term]:
        """What has means to report: each fixed factor, and each interaction of factors."""
        factors = marginal.fixed_factors(self.design)
        crossed = [
            term
            for term in self.design.terms
            if len(term.variables) > 1 and factors.keys() >= set(term.variables)
        ]
        return [*(main_effect(name) for name in factors if name not in self.nests), *crossed]

    @cached_property
    def nests(self) -> Mapping[str, Sequence[str]]:
        return marginal.nests(self.design, self.model)

    def estimates(self, functions: Combinations) -> Estimates:
        return self.posterior.estimates(functions, self.level)

    def predicted(self, functions: Combinations) -> Estimates:
        """Estimates of these linear functions, on the response's own scale."""
        return self.batch.formulas.response.means(
            self.posterior, functions, self.batch.samples[0], self.level
        )

    def cell_means(self, factors: Sequence[str], at: Mapping[str, float] | None = None) -> Estimates:
        return self.predicted(marginal.means(self.design, self.model, factors, at))

    @cached_property
    def coefficients(self) -> Estimated:
        """They form the model's equation, in which numeric variables are centred only inside interactions."""
        design, numeric = self.design, marginal.numeric_variables(self.design)
        described = {name: overall(x, design.weights) for name, x in numeric.items()}
        zero = {name: -mean for name, (mean, _) in described.items()}
        intercept = marginal.means(design, self.model, at=zero)
        centred = {
            at for at, term in self.terms.items() if term.variables[1:] and numeric.keys() & term.variables
        }
        plain = {at: weights for at, weights in intercept.terms.items() if at not in centred}
        functions = [
            intercept._replace(terms=plain),
            *(marginal.effects(design, at) for at in self.terms),
        ]
        response = self.batch.formulas.response
        first = int(not response.has_intercept)
        table = self._estimated([INTERCEPT, *self.terms.values()][first:], functions[first:], self.estimates)
        # The data tell the means of a nest and of its levels, but not how their effects divide these.
        nested = {each for name, outer in self.nests.items() for each in (name, *outer)}
        table = lines_of(table, np.array([nested.isdisjoint(term.variables) for term in table.term]))
        if numeric and not response.has_residual and response.ratio_base:
            # A level's effect is against the average of the levels, and would be misread as an odds ratio.
            slope = np.where(np.equal(table.level, np.array(None)) & (table.term != INTERCEPT), 1, np.nan)
            with np.errstate(over="ignore"):
                ratio, lower, upper = np.exp([table.estimate, table.lower, table.upper]) * slope
            return table._replace(ratio=ratio, ratio_lower=lower, ratio_upper=upper)
        if not numeric or not response.has_residual:
            return table
        spreads = [[described[name][1] for name in term.variables if name in numeric] for term in table.term]
        units = np.array([np.prod(each) if each else np.nan for each in spreads])
        return table._replace(
            standardised=table.estimate * units / overall(design.response, design.weights)[1]
        )

    @cached_property
    def means(self) -> Estimated | None:
        functions = [marginal.means(self.design, self.model, term.variables) for term in self.groupings]
        if not functions:
            return None
        return lines_of(self._estimated(self.groupings, functions, self.predicted), self._real_groups)

    @cached_property
    def differences(self) -> Differences | None:
        """For each factor of two levels, whose own test is the pairwise one."""
        parts = [
            comparisons.pairs(self.design, self.model, name, self._against_first)
            for name in self.comparable(2, 2)
        ]
        return self._differences(parts) if parts else None

    @cached_property
    def post_hoc(self) -> Differences | None:
        names = self.comparable(3, comparisons.MOST_LEVELS)
        if not (
            parts := [comparisons.pairs(self.design, self.model, name, self._against_first) for name in names]
        ):
            return None
        table = self._tested(parts)
        factors = marginal.fixed_factors(self.design)
        odds = np.array([comparisons.prior_odds(len(factors[term.label].levels)) for term in table.term])
        assert table.log_bf is not None
        return table._replace(prior_odds=odds, log_posterior_odds=table.log_bf + np.log(odds))

    def simple_effects(self, interactions: Sequence[Term]) -> Differences | None:
        parts = [
            found
            for term in interactions
            if (found := comparisons.simple_effects(self.design, self.model, term, self._against_first))
        ]
        if not parts:
            return None
        of = terms_of([part.of for part in parts], [len(part.first) for part in parts])
        return self._tested(parts)._replace(of=of, within=np.concatenate([part.within for part in parts]))

    def comparable(self, fewest: int, most: int) -> list[str]:
        """The factors with so many levels whose marginal means the model can tell apart."""
        factors, short, coded = marginal.fixed_factors(self.design), self.batch.shortfalls, self.batch.coded
        # A kept factor gets no random slope, so its levels would be compared against the wrong error.
        doubtful = {name for name in factors if self._paired_by(name)} - {
            name for term in coded.terms if term not in self.terms.values() for name in term.variables
        }
        return [
            term.label
            for place, term in self.terms.items()
            if term.label in factors
            and fewest <= len(factors[term.label].levels) <= most
            and (place not in short or short[place].estimable == short[place].nominal)
            and (coded.tested[place] or term.label not in doubtful)
        ]

    @cached_property
    def effect_sizes(self) -> EffectSizes | None:
        """The classical test of each fixed term, and the share that it explains of what the others leave."""
        engine = self.batch.engine
        if not (self.terms and isinstance(engine, LinearEngine) and (posterior := self._linear)):
            return None
        tests = engine.f_tests(self.model)
        places = tests["term"].tolist()
        shares = np.array([posterior.partial_eta_squared(place, self.level) for place in places]).reshape(
            -1, 3
        )
        terms = terms_of([self.terms[place] for place in places])
        return EffectSizes(terms, tests["F"], tests["df1"], tests["df2"], tests["p_value"], *shares.T)

    @cached_property
    def explained(self) -> Estimates | None:
        """The R^2 of the fixed terms."""
        return self._linear.explained(self.level) if self.terms and self._linear else None

    @cached_property
    def descriptives(self) -> Descriptives:
        """The response, as a whole and in each group, and then each numeric predictor."""
        design, sample = self.design, self.batch.samples[0]
        kind = self.batch.formulas.response
        response, counts = kind.described(sample)

        def whole(term: Term | None, values: Floats, counts: Floats | None) -> Descriptives:
            size = len(values) if counts is None else round(counts.sum())
            mean, sd = overall(values, counts)
            return Descriptives(
                terms_of([term]), words([None]), np.array([size]), np.array([mean]), np.array([sd])
            )

        parts = [whole(None, response, counts)]
        own = [kind.own_descriptives(sample, np.zeros(len(response), np.intp), 1)]
        for term in self.groupings:
            levels, cells = self._levels(term), marginal.cell_codes(design, term.variables)
            found = by_group(response, cells, len(levels), counts)
            parts.append(Descriptives(repeated(term, len(levels)), levels, *found))
            own.append(kind.own_descriptives(sample, cells, len(levels)))
        parts += [
            whole(main_effect(name), x, design.weights)
            for name, x in marginal.numeric_variables(design).items()
        ]
        table = concatenated(parts)
        predictors = np.full(len(marginal.numeric_variables(design)), np.nan)
        columns: dict[str, Any] = {
            name: np.concatenate([*(each[name] for each in own), predictors]) for name in own[0]
        }
        lines = np.concatenate([[True], self._real_groups, np.ones(len(predictors), bool)])
        return lines_of(table._replace(**columns), lines)

    @cached_property
    def drawn_rows(self) -> Ints:
        """Each observation's row, or a fixed sample: a regular one could fall in step with the design."""
        size, weights = self.batch.samples[0].size, self.design.weights
        drawn = (
            np.arange(size)
            if size <= _DRAWN_ROWS
            else np.sort(np.random.default_rng(0).choice(size, _DRAWN_ROWS, False))
        )
        return drawn if weights is None else np.searchsorted(weights.cumsum(), drawn + 0.5)

    def residuals(self) -> tuple[Floats, Floats, Floats]:
        """Of `drawn_rows`: fitted values, residuals, and the normal quantile expected of each."""
        assert self._linear
        fitted = self._linear.fitted(self.drawn_rows)
        residual = self.design.response[self.drawn_rows] - fitted
        ranks = residual.argsort(kind="stable").argsort()
        mean, sd = overall(residual)
        return fitted, residual, mean + sd * special.ndtri((ranks + 0.5) / len(ranks))

    @property
    def _linear(self) -> linear.Posterior | None:
        """The posterior, if it has one residual variance to measure effects against."""
        return self.posterior if isinstance(self.posterior, linear.Posterior) else None

    @property
    def _against_first(self) -> bool:
        """A ratio is read against the first level, and a difference in means as first minus second."""
        return not self.batch.formulas.response.has_residual

    @property
    def _real_groups(self) -> Bools:
        """For each cell of the `groupings`: false where it sets a nested level in a nest not its own."""
        shares = (marginal.shares(self.design, self.model, term.variables) for term in self.groupings)
        return np.concatenate([np.empty(0), *shares]) > 0

    def _levels(self, term: Term) -> Array:
        return words([":".join(cell) or None for cell in marginal.cell_levels(self.design, term.variables)])

    def _estimated(
        self,
        terms: Sequence[Term],
        functions: Sequence[Combinations],
        of: Callable[[Combinations], Estimates],
    ) -> Estimated:
        levels = [self._levels(term) for term in terms]
        found = of(marginal.stacked(functions))
        return Estimated(terms_of(terms, list(map(len, levels))), np.concatenate(levels), *found)

    @cached_property
    def _cells(self) -> Cells:
        return Cells(self.design.variables, len(self.design.response))

    def _paired_by(self, name: str) -> str | None:
        """The random factors that the variable varies within."""
        return (
            ", ".join(
                sorted(
                    each for each in marginal.random_factors(self.design) if self._cells.varies(name, (each,))
                )
            )
            or None
        )

    def _differences(self, parts: Sequence[Compared]) -> Differences:
        functions, units = comparisons.standardised(parts)
        counts = [len(part.first) for part in parts]
        known = np.where(np.concatenate([part.observed for part in parts]), 1, np.nan)
        raw = np.array(self.estimates(functions)) * known / units
        base = self.batch.formulas.response.ratio_base
        with np.errstate(over="ignore"):
            ratios = [None] * 3 if base is None else base**raw
        return Differences(
            terms_of([part.term for part in parts], counts),
            None,
            None,
            np.concatenate([part.first for part in parts]),
            np.concatenate([part.second for part in parts]),
            words([self._paired_by(part.of.label) for part in parts]).repeat(counts),
            *raw,
            *ratios,
            *np.array(self.posterior.estimates(functions, self.level, standardised=True)) * known,
        )

    def _tested(self, parts: Sequence[Compared]) -> Differences:
        """Each contrast against none. Two levels with effects of scale r lie sqrt(2) r apart."""
        table, (functions, units) = self._differences(parts), comparisons.standardised(parts)
        slope = np.equal(table.first, np.array(None))
        scale, zero = np.where(slope, self.scales.numeric, 2**0.5 * self.scales.fixed), np.zeros(len(units))
        if isinstance(self.posterior, GeneralisedPosterior):  # whose whole likelihood would be costly
            evidence, classical = self.posterior.tested(functions, scale), dict[str, Array]()
        else:
            likelihood = self.posterior.contrasts(functions, zero)
            anywhere = Region(((zero - np.inf, zero + np.inf),), Prior("cauchy", (zero, scale)))
            evidence, classical = (
                evaluate(likelihood, [Point(zero), anywhere]),
                dict(likelihood.classical(zero, 0)),
            )
        known = np.where(
            np.isfinite(table.difference)
            & reliable(evidence, self.batch.formulas.response.contrast_tolerance),
            1,
            np.nan,
        )
        classical = {name: values * known for name, values in classical.items()}
        log_bf = known * (evidence.log_marginal[:, 1] - evidence.log_marginal[:, 0])
        return table._replace(
            t=classical.get("t"), df=classical.get("df"), log_bf=log_bf, log_bf_error=known * evidence.error
        )
