"""Bayes factors of linear models against the intercept alone, and the choice of how to integrate each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear import grid
from bayesdsl.evaluators.linear.coding import width
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.effect_sampling import MOST_EFFECTS, EffectSampler
from bayesdsl.evaluators.linear.faults import in_rows, inaccurate, naming, too_many_variances
from bayesdsl.evaluators.linear.reduction import EPSILON, Reduced
from bayesdsl.evaluators.linear.rounds import ROUGH, SETTLED, WORST, Estimator, Rounds
from bayesdsl.evaluators.linear.rules import cutoff_for
from bayesdsl.evaluators.linear.sample import Sample
from bayesdsl.evaluators.linear.sampling import RULE_ERROR, Sampler
from bayesdsl.evaluators.linear.variances import CellVariances, UnequalVariances, variance_groups
from bayesdsl.evaluators.progress import Advance
from bayesdsl.numerics.batches import slices
from bayesdsl.results.evidence import Evidence

METHODS = ("balanced", "grid", "quasi_monte_carlo")  # from the most exact
_BALANCED, _BLOCKS, _GRID, _SAMPLED = range(4)
_SECONDS = np.array([1e-6, 1e-5, 1e-4, 1e-3])  # about the least that each takes for a model
_EXACT, _ROUGH_SUM = 4e-7, 2e-3  # errors of a grid
_RESPONSES, _ROWS = 48, 32  # to take together


def routes(sample: Sample, models: Bools) -> Ints:
    """How to integrate each model: the first of these that applies.

    1. The analysis of variance of a balanced factorial.
    2. Grids of up to three g's: one for each orthogonal block of the terms, or one for them all.
    3. Sampling, which also serves all models with unequal variances.
    """
    route = np.full(len(models), _SAMPLED)
    if issubclass(sample.kind, UnequalVariances):
        return route
    if sample.strata:
        route[sample.strata.separates(models)] = _BALANCED
    if not route.any():
        return route
    route[(route == _SAMPLED) & (sample.count(models) <= grid.DIMENSIONS)] = _GRID
    # Blocks would save nothing on a few fixed terms, and would cost digits in a close fit.
    splittable = (route == _SAMPLED) | (route == _GRID) & (models @ sample.random)
    if splittable.any() and len(sample.blocks) > 1:
        counts = np.array([sample.count(models & block) for block in sample.blocks])
        route[splittable & (counts.max(axis=0) <= grid.DIMENSIONS)] = _BLOCKS
    return route


def compare(
    sample: Sample, models: Bools, scales: Scales, advance: Advance, rough: bool, others: int
) -> Evidence:
    """For `models` shaped (models, terms): a row for each response and, within it, each row of `scales`.

    The error is that of ln BF against the first model.
    """
    route, responses, rows = routes(sample, models), len(sample.reduced.responses), len(scales.fixed)
    seconds, done = responses * rows * _SECONDS[route].sum(), 0.0
    if seconds > limits.LINEAR_SECONDS:
        raise SpecError(
            f"fitting {responses * rows * len(models):,} models would take over {seconds / 3600:,.1f} hours",
            hint="name the few models to compare, move terms into `keep`, or use fewer responses or scales",
        )

    def progress(work: float) -> None:
        nonlocal done
        advance(min((done := done + work) / seconds, 0.999))

    log_bf, error = np.empty((responses, rows, len(models))), np.empty((responses, rows))
    for some in slices(responses, _RESPONSES):
        own = sample.only(np.arange(responses)[some])
        for similar in _similar(scales, rough):
            integrals = _Integrals(own, models, scales[similar], rough, progress)
            with in_rows(some.start, rows):
                log_bf[some, similar], error[some, similar] = integrals.run(
                    route, len(similar) / rows / (responses + others)
                )
    advance(1)
    return Evidence(log_bf.reshape(-1, len(models)), error.ravel(), METHODS[[0, 1, 1, 2][route.max()]])


def _similar(scales: Scales, rough: bool) -> Iterator[Ints]:
    """Sets of rows whose scales are close enough to share nodes, modes and an emulator's correction."""
    if len(scales.fixed) == 1:
        yield np.zeros(1, np.intp)
        return
    logs, spans = np.log(list(scales)).T, np.log([100, 100 if rough or scales.half_cauchy else 3, 100])
    _, group = np.unique(np.round((logs - np.median(logs, axis=0)) / spans), axis=0, return_inverse=True)
    for rows in (np.flatnonzero(group == each) for each in range(group.max() + 1)):
        yield from (rows[some] for some in slices(len(rows), _ROWS))


@dataclass
class _Integrals:
    """Fills in ln BF and a bound on all of its error but sampling's, shaped (responses, rows, models)."""

    sample: Sample
    models: Bools
    scales: Scales
    rough: bool
    progress: Advance

    def __post_init__(self) -> None:
        self._design, self._tolerance = self.sample.reduced.design, _ROUGH_SUM if self.rough else _EXACT
        shape = len(self.sample.reduced.responses), len(self.scales.fixed), len(self.models)
        self._log_bf, self._bound = np.zeros((2, *shape))

    def run(self, route: Ints, share: float) -> tuple[Floats, Floats]:
        """ln BF, and its largest error against the first model. A response gets this `share` of the time."""
        anova, blocks, grids, sampled = (np.flatnonzero(route == each) for each in range(4))
        errors, n = np.zeros_like(self._bound), self.sample.reduced.n
        if len(grids):
            self._on_grids(grids)
        for some in self._together() if len(grids) < len(route) else ():
            own = self.sample.only(some) if len(blocks) + len(sampled) else self.sample
            with in_rows(first := int(some[0])):
                if len(anova):
                    self._balanced(first, anova)
                if len(blocks):
                    self._in_blocks(own, first, blocks)
                if len(sampled):
                    errors[some] = self._sampled(own, some, sampled, share * len(some))
        self._bound += 4 * EPSILON * (n * math.log(n) + np.abs(self._log_bf))  # large logs cancel
        errors += (bound := np.hypot(self._bound, self._bound[..., :1]))
        for response, _, model in np.argwhere(~(bound <= (ROUGH if self.rough else WORST)))[:1]:
            raise inaccurate(self._design, np.flatnonzero(self.models[model]).tolist(), response)
        for response, _, _ in np.argwhere(~(errors <= SETTLED * (2 if self.rough else 1)))[:1]:
            raise too_many_variances(self._design, self.models.shape[1], response)
        return self._log_bf, errors.max(axis=2)

    def _together(self) -> list[Ints]:
        """Sets of responses. Apart from the grids, only the sampler of effects takes several at once."""
        reduced = self.sample.reduced
        if self.sample.kind is not CellVariances or not _few_effects(reduced, self.models).all():
            return list(np.arange(len(reduced.responses))[:, None])
        groups = [variance_groups(reduced.counts, each)[0] for each in reduced.within_cells[1].T]
        _, kind = np.unique(groups, axis=0, return_inverse=True)
        return [np.flatnonzero(kind == each) for each in range(kind.max() + 1)]

    def _done(self, route: int, models: float) -> None:
        self.progress(_SECONDS[route] * models * len(self.scales.fixed))

    def _balanced(self, response: int, chosen: Ints) -> None:
        assert self.sample.strata
        found = self.sample.strata.integrate(
            self.sample.reduced, response, self.models[chosen], self.scales.fixed
        )
        self._log_bf[response][:, chosen], self._bound[response][:, chosen] = found
        self._done(_BALANCED, len(chosen))

    def _on_grids(self, chosen: Ints) -> None:
        cutoff = cutoff_for(self._tolerance, grid.DIMENSIONS)
        for batch, nodes in grid.grids(self.sample, self.models[chosen], self.scales, cutoff):
            with naming(self._design, self.models[chosen[batch]]):
                self._log_bf[..., chosen[batch]] = nodes.integrate()[0].transpose(2, 0, 1)
            self._bound[..., chosen[batch]] = self._tolerance + nodes.mixed.rounding()[:, None, None]
            self._done(_GRID, len(batch) * len(self._log_bf))

    def _in_blocks(self, sample: Sample, response: int, chosen: Ints) -> None:
        with naming(self._design, models := self.models[chosen]):
            cutoff = cutoff_for(self._tolerance, int(sample.count(models).max()) + 1)
            self._log_bf[response][:, chosen], rounding = grid.integrate_blocks(
                sample, models, self.scales, cutoff
            )
        self._bound[response][:, chosen] = self._tolerance + rounding
        self._done(_BLOCKS, len(chosen))

    def _sampled(self, sample: Sample, responses: Ints, chosen: Ints, share: float) -> Floats:
        """Returns the sampling errors. Finding the modes counts as a quarter of the work."""
        estimators, count = list[tuple[Estimator, Ints]](), len(self.models)
        with naming(self._design, self.models[chosen]):
            for mixed, members in sample.by_random_terms(self.models[chosen]):
                members, models = chosen[members], self.models[chosen[members]]
                self._bound[responses[:, None], :, members] = RULE_ERROR + mixed.rounding()[:, None, None]
                if isinstance(mixed, CellVariances):
                    few = _few_effects(sample.reduced, models)
                    estimators.append((EffectSampler(mixed, models[few], self.scales), members[few]))
                    members, models = members[~few], models[~few]
                for region, some in (
                    sample.landscape(mixed, models, self.scales).regions(models) if len(models) else ()
                ):
                    sampler = Sampler(
                        region, models[some], self.scales, lambda k: self._done(_SAMPLED, k / 4)
                    )
                    estimators.append((sampler, members[some]))
            known, bound = (each[responses].reshape(-1, count) for each in (self._log_bf, self._bound))
            rounds, work = (
                Rounds(estimators, known, np.hypot(bound, bound[:, :1])),
                len(responses) * len(chosen),
            )
            found = rounds.run(self.rough, share, lambda step: self._done(_SAMPLED, 0.75 * step * work))
        self._log_bf[responses], errors = np.reshape(found, (2, len(responses), -1, count))
        return np.asarray(errors, float)


def _few_effects(reduced: Reduced, models: Bools) -> Bools:
    return np.asarray(models @ [width(reduced, term) for term in range(models.shape[1])] < MOST_EFFECTS)
