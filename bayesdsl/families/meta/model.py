"""A meta-analysis, in every row of its result."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy  # which loads `linalg` only if it is used
from scipy import special

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.parameter.blocks import pick
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.families.meta import refits
from bayesdsl.families.meta.evaluators.common_effect import CommonEffect
from bayesdsl.families.meta.evaluators.ensemble import Averaged
from bayesdsl.families.meta.evaluators.posterior import Posterior, over_hypotheses
from bayesdsl.families.meta.evaluators.studies import TStatistics
from bayesdsl.families.meta.refits import Refits
from bayesdsl.families.meta.settings import Settings
from bayesdsl.families.meta.studies import Studies, StudySets
from bayesdsl.families.parameter.framed import Framed
from bayesdsl.families.parameter.notation import notation, tokens
from bayesdsl.numerics.logs import log_sum
from bayesdsl.results.assumptions import Assumption
from bayesdsl.results.columns import joined, labelled, stacked, words
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.model import Description, Exports, Steps
from bayesdsl.results.notation import applied
from bayesdsl.results.records import Estimate, Fact, Note, PriorUsed, quantile_levels

REJECTING_P = 0.01  # of Cochran's Q, against a stated common effect


class Heterogeneity(NamedTuple):
    """How the studies' true effects vary: their SD, and the effect in a new study."""

    tau: Estimate
    tau_if_random: Estimate
    prediction: Estimate


@dataclass(frozen=True, kw_only=True)
class MetaAnalysis(Framed):
    settings: Settings
    collections: StudySets
    tau: Prior | None

    def studies(self, row: int) -> Studies:
        return self.collections.each[int(self._group[row])]

    @cached_property
    def fits(self) -> tuple[Ints, Ints]:
        """The first row of each distinct fit, and each row's fit.

        Rows share one if studies and tau's prior agree.
        """
        keys = np.column_stack(np.broadcast_arrays(self._group, *(self.tau.arguments if self.tau else ())))
        _, first, kind = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return first, kind.ravel()

    @cached_property
    def likelihood(self) -> Likelihood:
        exact = self.studies(0).exact
        plain = not (self.tau or self.settings.adjusted) and len(self.fits[0]) == 1
        if plain and isinstance(exact, TStatistics):  # cheap enough to need no interpolation
            return CommonEffect(
                *(np.broadcast_to(x, (len(self.rows), len(x))) for x in (exact.t, exact.n_eff, exact.df))
            )
        return self.averaged

    @cached_property
    def averaged(self) -> Averaged:
        return self._fitted(None)

    def description(self) -> Description:
        settings = self.settings
        statements, priors, inputs = notation(self.claims, self.framing, self.rows)
        if self.tau:
            stated = tokens(settings.tau.arguments, self.rows) if settings.tau else ()
            arguments = stated or [float(values[0]) for values in self.tau.arguments]
            subject = applied(self.tau.link, "tau") if self.tau.link else ("tau",)
            priors += (PriorUsed((*subject, "~", *applied(self.tau.name, *arguments)), default=not stated),)
        facts: dict[str, Fact] = {
            "parameter": settings.parameter,
            "one_sided": bool(self.framing.side),
            "null": self.framing.common_null,
            "effects": settings.effects,
            "favoured": {1: "positive", -1: "negative"}.get(settings.side),
            "moderators": settings.moderators or None,
            "given": self.studies(0).form,
        }
        return Description("meta", "parameter", statements, priors, facts, self._notes(), inputs)

    def running(self) -> Steps:
        return Steps(self.cumulative.row, self.cumulative.size, self.cumulative.evidence)

    @cached_property
    def inclusion(self) -> dict[str, Floats]:
        """ln BF for heterogeneity and for bias, where the models differ in them. The prior odds are 1."""
        if self.settings.effects != "averaged" and not self.settings.side:
            return {}
        members = self.averaged.ensembles[0]
        features = {
            "heterogeneity": [one.random for one in members],
            "bias": [one.kind != "plain" for one in members],
        }
        return {
            name: self._compared(
                *(self.averaged.among(np.flatnonzero(np.equal(has, side)).tolist()) for side in (True, False))
            )
            for name, has in features.items()
            if len(set(has)) > 1
        }

    @cached_property
    def moderation(self) -> dict[str, Floats]:
        """ln BF for each moderator, over the models with and without the others."""
        names = self.settings.moderators
        return {
            name: self._compared(
                *(
                    self._fitted([(side,) if one == name else (False, True) for one in names])
                    for side in (True, False)
                )
            )
            for name in names
        }

    def spread(self, rows: Ints) -> Heterogeneity | None:
        """Estimates of tau and a prediction interval, under the prior that the effect's estimate assumes."""
        if self.tau is None or self.framing.estimating is None:
            return None
        for row in rows:
            if row not in self._spreads:
                posterior = self._posterior(self.averaged, row)
                prediction = self.averaged.axis.value(posterior.prediction(self._levels))
                self._spreads[row] = np.array([*posterior.tau(self._levels), prediction])
        return Heterogeneity(
            *(Estimate(*part) for part in np.stack([self._spreads[row] for row in rows], axis=-1))
        )

    def overall(self, rows: Ints) -> Estimate:
        """The mean effect averaged over the hypotheses too, each weighted by its posterior probability."""
        framing, likelihood = self.framing.take(rows), self.likelihood.take(rows)
        chances = special.softmax((self.evidence.log_marginal + self.rows.log_prior)[rows], axis=1)
        return Estimate(
            *over_hypotheses(likelihood, framing.earlier, framing.hypotheses, chances, self._levels).T
        )

    @cached_property
    def coefficients(self) -> Columns:
        """The moderators' effects in the models that have them all."""
        if self.framing.estimating is None:
            return {}
        settings, parts = self.settings, {}
        terms = [(True,)] * len(settings.moderators)
        full = self._fitted(terms)
        for row in range(len(self.rows)):
            studies, posterior = self.studies(row), self._posterior(full, row)
            codings = [settings.coding(moderator) for moderator in studies.moderators]
            contrasts = scipy.linalg.block_diag(*(one.effects for one in codings))
            regression = settings.regression(studies, terms)
            found = [posterior.coefficient(regression, contrast, self._levels) for contrast in contrasts]
            parts[row] = {
                "moderator": words(settings.moderators).repeat([len(one.levels) for one in codings]),
                "level": words([level for one in codings for level in one.levels]),
                **Estimate(*np.transpose(found))._asdict(),
            }
        return stacked(parts, self.rows.names)

    @cached_property
    def cumulative(self) -> Refits:
        return self._refitted(refits.up_to)

    @cached_property
    def without_each(self) -> Refits | None:
        several = any(len(studies) > 1 for studies in self._sets)
        return self._refitted(refits.all_but) if self.settings.leave_one_out and several else None

    def heterogeneity_test(self, rows: Ints) -> Columns:
        """Cochran's Q, and the share I2 of the variance that it puts down to heterogeneity."""
        groups, place = np.unique(self._group[rows], return_inverse=True)
        q, df = np.array(
            [(one.estimates.q(), len(one) - 1) for one in (self.collections.each[g] for g in groups)]
        )[place].T
        q = np.where(df > 0, q, np.nan)
        return {"Q": q, "Q_df": df, "Q_p_value": special.chdtrc(df, q), "I2": 1 - df / np.maximum(q, df)}

    def statistics(self, rows: Ints) -> Columns:
        columns, spread = dict(super().statistics(rows)), self.spread(rows)
        columns |= {f"log_bf_{name}": logs[rows] for name, logs in self.inclusion.items()}
        estimates = spread._asdict() if spread else {}
        if self.framing.estimating is not None:
            estimates["overall"] = self.overall(rows)
        for name, estimate in estimates.items():
            columns |= {f"{name}_{part}": values for part, values in estimate._asdict().items()}
        return {**columns, **self.heterogeneity_test(rows)}

    def tables(self) -> Exports:
        tables: Exports = {"studies": self.studies_table}
        if self.settings.effects == "averaged" or self.settings.side:
            tables["models"] = lambda: self.models_table
        if self.settings.moderators:
            tables |= {"moderators": self.moderators_table, "coefficients": lambda: self.coefficients}
        if self.settings.leave_one_out:
            tables["leave_one_out"] = lambda: self.without_each.table(self.rows) if self.without_each else {}
        if self.settings.sequential:
            tables["cumulative"] = lambda: self.cumulative.table(self.rows)
        return tables

    def studies_table(self) -> Columns:
        owners = self.rows.groups.repeat([len(studies) for studies in self._sets])
        return labelled(joined([studies.table() for studies in self._sets]), self.collections.labels, owners)

    @cached_property
    def models_table(self) -> Columns:
        members, count = self.averaged.ensembles[0], len(self.rows)
        found = self._over_hypotheses(self.averaged.among([at]) for at in range(len(members)))
        columns = {
            "effects": np.tile(words(["random" if member.random else "common" for member in members]), count),
            "bias": np.tile(words([member.kind for member in members]), count),
            "prior": np.tile(np.exp([member.model.log_prior for member in members]), count),
            "posterior": special.softmax(found.log_marginal, axis=1).ravel(),
        }
        return labelled(columns, self.rows.names, np.arange(count).repeat(len(members)))

    def moderators_table(self) -> Columns:
        log_bf = np.column_stack(list(self.moderation.values()))
        columns = {
            "moderator": np.tile(words(self.settings.moderators), len(log_bf)),
            "log_bf": log_bf.ravel(),
        }
        columns["posterior"] = special.expit(log_bf.ravel())
        return labelled(columns, self.rows.names, np.arange(len(log_bf)).repeat(log_bf.shape[1]))

    @cached_property
    def _sets(self) -> list[Studies]:
        """The studies of each `by` group that has a result."""
        return [self.collections.each[group] for group in self.rows.groups]

    @cached_property
    def _group(self) -> Ints:
        return self.rows.group

    @cached_property
    def _spreads(self) -> dict[int, Floats]:
        return {}

    @property
    def _levels(self) -> Floats:
        return np.array(quantile_levels(self.level))

    def _tau_of(self, row: int) -> Prior | None:
        return self.tau and self.tau.each(lambda values: pick(values, np.array([row])))

    def _fitted(self, terms: Sequence[Sequence[bool]] | None) -> Averaged:
        first, kind = self.fits
        members = [self.settings.members(self.studies(row), self._tau_of(row), terms) for row in first]
        return self.settings.likelihood(kind, [self.studies(row) for row in first], members)

    def _over_hypotheses(self, likelihoods: Iterable[Averaged]) -> Evidence:
        """A column for each likelihood: its marginal likelihood, averaged over the hypotheses."""
        found = [self.framing.evaluate(likelihood) for likelihood in likelihoods]
        logs = [log_sum(each.log_marginal + self.rows.log_prior, axis=1) for each in found]
        return Evidence(np.column_stack(logs), np.sum([each.error for each in found], axis=0), "quadrature")

    def _compared(self, having: Averaged, without: Averaged) -> Floats:
        """The log Bayes factor between two sets of models; NaN where it cannot be computed accurately."""
        found = self._over_hypotheses([without, having])
        return np.where(found.accurate(self.tolerance), np.diff(found.log_marginal)[:, 0], np.nan)

    def _posterior(self, likelihood: Averaged, row: int) -> Posterior:
        framing, one = self.framing.take(np.array([row])), likelihood.take(np.array([row]))
        region, earlier = framing.estimation
        with np.errstate(all="ignore"):
            return Posterior.of(one, region, earlier)

    def _refitted(self, kept: refits.Subset) -> Refits:
        rows, names, subsets = zip(
            *refits.subsets(map(self.studies, range(len(self.rows))), kept), strict=True
        )
        members = [
            self.settings.members(one, self._tau_of(at)) for at, one in zip(rows, subsets, strict=True)
        ]
        likelihood = self.settings.likelihood(np.arange(len(rows)), subsets, members)
        framing = self.framing.take(np.array(rows))
        evidence, estimate = framing.evaluate(likelihood), None
        if not (sound := evidence.accurate(self.tolerance)).all():
            name = names[int(sound.argmin())]
            raise SpecError(f"at study {name}, the Bayes factor cannot be computed accurately")
        if framing.estimating is not None:
            estimate = Estimate(*framing.quantiles(likelihood, quantile_levels(self.level)).T)
        return Refits(np.array(rows), words(names), np.array([*map(len, subsets)]), evidence, estimate)

    def _notes(self) -> tuple[Note, ...]:
        notes, settings, each = list[Note](), self.settings, self._sets
        if self.collections.uninformative:
            notes.append(Note("uninformative", {"count": self.collections.uninformative}))
        for names in (Counter(studies.names.tolist()) for studies in each):
            if repeated := [name for name, count in names.items() if count > 1]:
                notes.append(Note("repeated_studies", {"name": repeated[0]}, warning=True))
                break
        if settings.adjusted and each[0].form != "estimates":
            notes.append(Note(f"approximated.{each[0].form}"))
        pooled = (one.estimates.pooled(one.estimates.moment_tau()).centre[0] for one in each)
        if settings.side and not settings.direction_stated and any(estimate < 0 for estimate in pooled):
            notes.append(Note("direction", warning=True))
        if not (self.tau or settings.moderators) and max(map(len, each)) > 1:
            test = self.heterogeneity_test(np.arange(len(self.rows)))
            rejected = test["Q_p_value"] < REJECTING_P
            notes.append(Assumption.checked("common_effect", True, rejected, q=test["Q"], df=test["Q_df"]))
        return tuple(notes)
