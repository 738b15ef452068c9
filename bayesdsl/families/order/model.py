"""Bayes factors for constraints on the means of a formula's groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators import marginal_means as marginal
from bayesdsl.evaluators.descriptives import by_group
from bayesdsl.evaluators.linear.design import Factor, Scales, Term
from bayesdsl.evaluators.linear.posterior import Posterior
from bayesdsl.evaluators.progress import Advance
from bayesdsl.families.formula import notes
from bayesdsl.families.formula.batches import Batch, Batches
from bayesdsl.families.formula.fit import Fit, reliable
from bayesdsl.families.order.constraints import Claims, statement
from bayesdsl.families.order.evaluators import order
from bayesdsl.families.scales import RSCALE_FIXED
from bayesdsl.interpreter.progress import tracked
from bayesdsl.numerics.batches import slices
from bayesdsl.results.columns import stacked, words
from bayesdsl.results.evidence import LARGEST, Evidence
from bayesdsl.results.model import Description, Exports, Model
from bayesdsl.results.robustness import PriorWidth

_SCALES = 1_000  # of the prior, that are weighed together


class Means(NamedTuple):
    """Each group's observed mean and SD, and its posterior estimate without any constraint."""

    level: Array
    n: Ints
    mean: Floats
    sd: Floats
    estimate: Floats
    lower: Floats
    upper: Floats


class Marginals(NamedTuple):
    """Log marginal likelihoods and their errors, each shaped (prior scales, hypotheses)."""

    log_marginal: Floats
    unordered: Floats  # the same with the hypothesis's equalities alone
    error: Floats


class OrderTest(Model):
    tolerance = LARGEST  # `reliable` decides instead

    def __init__(self, batches: Batches, claims: Claims) -> None:
        self.batches, self.claims = batches, claims
        self._constraints: dict[tuple[Sequence[str], ...], list[order.Constraint]] = {}
        batches.each(lambda batch, _: self.constraints(batch))

    def description(self) -> Description:
        batches, formulas = self.batches, self.batches.formulas
        return Description(
            "order",
            statements={each.label.text: statement(each.body) for each in self.claims.hypotheses},
            priors=tuple(batches.priors()),
            facts=notes.facts(batches) | {"group": formulas.title(self.claims.factors)},
            notes=tuple(notes.notes(batches)),
        )

    def constraints(self, batch: Batch) -> list[order.Constraint]:
        """The hypotheses, read against the sample's own levels."""
        factors = marginal.fixed_factors(batch.design)
        if (levels := tuple(factors[name].levels for name in self.claims.factors)) not in self._constraints:
            self._constraints[levels] = self.claims.constraints(levels)
        return self._constraints[levels]

    def evaluate(self) -> Evidence:
        logs, _, errors = self._marginals
        evidence = Evidence(logs, errors[:, 0] + errors[:, 1:].max(axis=1), "orthant")
        kept = reliable(evidence, self.batches.formulas.response.contrast_tolerance)
        return replace(evidence, error=np.where(kept, evidence.error, np.inf))

    def prior_width(self) -> PriorWidth:
        if len(self.batches.formulas.scales) > 1:
            return PriorWidth(tabulated=2 ** np.arange(-2.0, 3))
        return PriorWidth(RSCALE_FIXED.name, self.batches.scales.fixed[0])

    def rescaled(self, factors: Floats) -> Evidence:
        found = self._marginals_of(self.batches[0], self.batches.rescaled(factors), rough=True).log_marginal
        found[factors == 1] = self.evidence.log_marginal
        return Evidence(found, np.zeros(len(found)), self.evidence.method)

    def fit(self, row: int = 0) -> Fit:
        batch, scales = self.batches.of_row(row)
        return Fit(batch, np.ones(len(batch.coded.terms), bool), scales, self.batches.level)

    @cached_property
    def first_means(self) -> Means:
        return self._means(0)

    def tables(self) -> Exports:
        exports: Exports = {"means": partial(self._each_row, lambda row: self._means(row)._asdict())}
        if any(any(constraint.orders) for constraint in self.constraints(self.batches[0])):
            exports["orders"] = partial(self._each_row, self._chances)
        return exports

    @cached_property
    def _marginals(self) -> Marginals:
        def marginals(batch: Batch, advance: Advance) -> Marginals:
            parts = []
            for place in range(len(batch.samples)):
                parts.append(self._marginals_of(batch.single(place), self.batches.scales))
                advance(len(parts) / len(batch.samples))
            return Marginals(*np.concatenate(parts, axis=1))

        batches, parts = zip(*self.batches.each(marginals), strict=True)
        rows = np.concatenate([batch.rows.ravel() for batch in batches])
        return Marginals(*np.concatenate(parts, axis=1)[:, rows.argsort()])

    def _marginals_of(self, batch: Batch, scales: Scales, rough: bool = False) -> Marginals:
        design, constraints = batch.design, self.constraints(batch)
        cell = marginal.cell_codes(design, self.claims.factors)
        if not (sizes := np.bincount(cell, minlength=len(constraints[0].classes))).all():
            empty = marginal.cell_levels(design, self.claims.factors)[sizes.argmin()]
            cause = f"the group `{', '.join(empty)}` has no rows, so the means cannot be ordered"
            raise SpecError(
                cause, hint="`filter` out one of its levels, or test other groups with a `contrast`"
            )
        batch.require_estimable(set(self.claims.factors))
        for name, outer in marginal.nests(design, np.ones(len(design.terms), bool)).items():
            if {name, *outer} & set(self.claims.factors):
                cause = f"`{name}` has other levels in each of its nests, so these means cannot be ordered"
                raise SpecError(cause, hint="test a `contrast`, or make sampled levels a random term")
        others = [term for term in design.terms if not set(term.variables) <= set(self.claims.factors)]
        if others or batch.relaxed:
            return _Merged(batch, others, cell, constraints).marginals(scales, rough)
        groups = order.summarise(design.response, cell, design.weights)
        free = [constraint._replace(orders=[frozenset()]) for constraint in constraints]
        parts = [
            [order.log_bf(groups, each, scales.fixed[some], rough) for each in constraints + free]
            for some in slices(len(scales.fixed), _SCALES)
        ]
        found = np.concatenate(parts, axis=2).transpose(2, 0, 1)
        ordered, unordered = np.split(found, 2, axis=1)
        return Marginals(ordered[..., 0], unordered[..., 0], ordered[..., 1])

    def _means(self, row: int) -> Means:
        fit, factors = self.fit(row), self.claims.factors
        design, levels = (
            fit.design,
            words([":".join(cell) for cell in marginal.cell_levels(fit.design, factors)]),
        )
        observed = by_group(
            design.response, marginal.cell_codes(design, factors), len(levels), design.weights
        )
        return Means(levels, *observed, *fit.cell_means(factors))

    def _chances(self, row: int) -> Columns:
        """The probability of each order before and after the data, given the hypothesis's equalities."""
        constraints = self.constraints(self.batches.of_row(row)[0])
        ordered = [place for place, constraint in enumerate(constraints) if any(constraint.orders)]
        prior = np.array([constraints[place].log_share for place in ordered])
        ratio = (self._marginals.log_marginal[row] - self._marginals.unordered[row])[ordered]
        return {
            "hypothesis": words(self.batches.rows.hypotheses)[ordered],
            "prior": np.exp(prior),
            "log_posterior": np.minimum(prior + ratio, 0),
            "log_bf": ratio,
        }

    def _each_row(self, make: Callable[[int], Columns]) -> Columns:
        rows = self.batches.rows
        return stacked({row: make(row) for row in tracked(range(len(rows)))}, rows.names)


@dataclass(frozen=True)
class _Merged:
    """The models for constraints beside other terms.

    Groups that a hypothesis calls equal become one level.
    """

    batch: Batch
    others: Sequence[Term]
    cell: Ints
    constraints: Sequence[order.Constraint]

    def marginals(self, scales: Scales, rough: bool) -> Marginals:
        batch, partitions = self.batch, list(dict.fromkeys(tuple(each.classes) for each in self.constraints))
        label = ":".join(
            dict.fromkeys(
                name for term in batch.coded.terms if term not in self.others for name in term.variables
            )
        )
        factors = {
            f"{label} {place}": Factor(np.array(classes)[self.cell], tuple(map(str, range(max(classes) + 1))))
            for place, classes in enumerate(partitions)
            if max(classes)
        }
        terms = (*self.others, *(Term((name,), label) for name in factors))
        merged = replace(batch.design, variables={**batch.design.variables, **factors}, terms=terms)
        engine = batch.engine_of(merged, named=True)
        names = [f"{label} {partitions.index(tuple(each.classes))}" for each in self.constraints]
        models = np.array(
            [[term in self.others or term.variables == (name,) for term in terms] for name in names]
        )
        distinct, which = np.unique(models, axis=0, return_inverse=True)
        found = engine.evidence(distinct, scales, rough=rough)
        unordered = found.log_marginal[:, which.ravel()]
        log_marginal, error = unordered.copy(), np.tile(found.error[:, None] / 2, len(names))
        unit = np.ptp(merged.response)  # in which squares cannot overflow
        for row in tracked(range(len(error))):
            for place, (name, constraint) in enumerate(zip(names, self.constraints, strict=True)):
                if any(constraint.orders):
                    posterior = engine.posterior(models[place], scales[row : row + 1])
                    assert isinstance(posterior, Posterior)  # only a normal response has orders
                    means = marginal.means(merged, models[place], [name])
                    means = marginal.scaled(means.intercept / unit, means)
                    chance, chance_error = order.log_chance(posterior, means, constraint, rough)
                    log_marginal[row, place] += chance - constraint.log_share
                    error[row, place] += chance_error
        return Marginals(log_marginal, unordered, error)
