"""Stated shares of categories against a Dirichlet prior on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.errors import RowsError, SpecError
from bayesdsl.families.contingency import CONCENTRATION, dirichlet
from bayesdsl.families.contingency.counts import check_size, frequencies
from bayesdsl.families.contingency.evaluators.fixed_margins import ROUNDING
from bayesdsl.families.contingency.running import running
from bayesdsl.interpreter.family import Groups, Plan
from bayesdsl.interpreter.observations import Dataset
from bayesdsl.interpreter.rows import Rows
from bayesdsl.numerics.stirling import deviance, gamma_excess
from bayesdsl.results.columns import labelled, words
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.model import Description, Exports, Model, Steps
from bayesdsl.results.notation import Notation, applied
from bayesdsl.results.records import Estimate
from bayesdsl.results.robustness import PriorWidth
from bayesdsl.syntax import tree

Shares: TypeAlias = tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Tallies(Groups):
    counts: Floats  # shaped (groups, categories)
    arrivals: Ints | None = None  # each line's category in the data, numbered through the groups in turn


@dataclass(frozen=True)
class MultinomialPlan(Plan[Tallies]):
    shares: tuple[Shares | None, ...]  # under each hypothesis; None where they are unconstrained
    categories: tuple[str, ...]
    source: tuple[float, ...] | tree.Formula | None
    variable: str | None
    level: float

    def observe(self, data: Dataset) -> Tallies:
        if not isinstance(formula := self.source, tree.Formula):
            return Tallies(counts=np.array([self.source]))
        (seen, weights), size = frequencies(data, [formula.right], formula.left), len(self.categories)
        check_size(seen.groups, 1, size)
        places = {category: place for place, category in enumerate(self.categories)}
        category = np.array([places[level] for level in seen.factor(0).levels])[seen.factor(0).codes]
        cell = seen.group * size + category
        counts = np.bincount(cell, weights, seen.groups * size).reshape(-1, size)
        return Tallies(labels=seen.labels, counts=counts.astype(float), arrivals=cell)

    def model(self, groups: Tallies, rows: Rows) -> "Multinomial":
        check_size(len(rows), 1, len(self.categories))
        if (empty := np.flatnonzero(groups.counts.sum(axis=1)[rows.group] == 0)).size:
            raise RowsError(empty.tolist(), lambda row: SpecError("the counts are all 0"))
        return Multinomial(self, rows, groups)


@dataclass(frozen=True)
class Multinomial(Model):
    plan: MultinomialPlan
    rows: Rows
    tallies: Tallies

    @cached_property
    def counts(self) -> Floats:
        return self.tallies.counts[self.rows.group]

    @cached_property
    def stated(self) -> dict[str, Floats]:
        """The shares of each hypothesis that states them."""
        return {
            name: np.array(one)
            for name, one in zip(self.rows.hypotheses, self.plan.shares, strict=True)
            if one
        }

    @cached_property
    def free(self) -> str | None:
        """The hypothesis that leaves the shares unconstrained."""
        return next((name for name in self.rows.hypotheses if name not in self.stated), None)

    def description(self) -> Description:
        return Description(
            "multinomial",
            statements=dict(zip(self.rows.hypotheses, map(_statement, self.plan.shares), strict=True)),
            priors=(dirichlet.prior(self.rows, self.free),) if self.free else (),
            facts={"categories": self.plan.categories, "variable": self.plan.variable},
        )

    def evaluate(self) -> Evidence:
        return self._evidence_of(self.counts, self._concentration)

    def prior_width(self) -> PriorWidth | None:
        return dirichlet.width(self.rows) if self.free else None

    def rescaled(self, factors: Floats) -> Evidence:
        return self._evidence_of(self.counts, self._concentration * factors)

    def running(self) -> Steps:
        def evidence_of(tables: Floats, rows: Ints) -> Evidence:
            return self._evidence_of(tables[:, 0], self._concentration[rows])

        assert self.tallies.arrivals is not None
        return running(self.tallies.arrivals, self.counts[:, None], self.rows.group, evidence_of)

    def statistics(self, rows: Ints) -> Columns:
        """Pearson's chi-squared test against the first hypothesis that states proportions."""
        counts, df = self.counts[rows], np.full(len(rows), len(self.plan.categories) - 1.0)
        expected = counts.sum(axis=1, keepdims=True) * next(iter(self.stated.values()))
        chi2 = ((counts - expected) ** 2 / expected).sum(axis=1)
        return {"n": counts.sum(axis=1), "chi2": chi2, "df": df, "p_value": special.chdtrc(df, chi2)}

    @cached_property
    def estimate(self) -> Estimate:
        """Posterior quantiles of the unconstrained proportions, for each result's categories in turn."""
        return dirichlet.shares(self.counts + self._concentration[:, None], self.plan.level)

    def tables(self) -> Exports:
        return {"shares": self.shares_table}

    def shares_table(self) -> Columns:
        count, size = self.counts.shape
        columns = {
            "category": np.tile(words(self.plan.categories), count),
            "count": self.counts.ravel().astype(np.int64),
            "share": (self.counts / self.counts.sum(axis=1, keepdims=True)).ravel(),
            **{f"stated:{name}": np.tile(shares, count) for name, shares in self.stated.items()},
            **(self.estimate._asdict() if self.free else {}),
        }
        return labelled(columns, self.rows.names, np.arange(count).repeat(size))

    @cached_property
    def _concentration(self) -> Floats:
        return self.rows[CONCENTRATION.name]

    def _evidence_of(self, counts: Floats, concentration: Floats) -> Evidence:
        """ln BF of each stated set of proportions against the Dirichlet prior, written as deviances."""
        size, shapes = counts.shape[1], counts + concentration[:, None]
        total = shapes.sum(axis=1)
        common = gamma_excess(shapes).sum(axis=1) - gamma_excess(total)
        common -= size * gamma_excess(concentration) - gamma_excess(size * concentration)
        logs = np.zeros((len(shapes), len(self.plan.shares)))
        for column, shares in enumerate(self.plan.shares):
            if shares:
                misfit = deviance(shapes, np.outer(total, shares)).sum(axis=1)
                logs[:, column] = -common - misfit - concentration * np.log(size * np.array(shares)).sum()
        largest = np.abs(logs).max(axis=1)
        return Evidence(
            logs, ROUNDING * (largest + size * np.log1p(total) + np.sqrt(total * largest)), "dirichlet"
        )


def _statement(shares: Shares | None) -> Notation:
    if shares is None:
        return ("unconstrained",)
    return ("equal",) if min(shares) == max(shares) else ("p", "=", *applied("", *shares)[1:])
