"""Bayes factors of linear models against the intercept alone, and the choice of how to integrate each."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear import balanced, grid, sampling
from bayesdsl.evaluators.linear.coding import orthogonal_blocks
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.effect_sampling import EffectSampler
from bayesdsl.evaluators.linear.faults import inaccurate, naming
from bayesdsl.evaluators.linear.groups import distinct_rows
from bayesdsl.evaluators.linear.likelihood import MixedModel
from bayesdsl.evaluators.linear.modes import Landscape
from bayesdsl.evaluators.linear.reduction import EPSILON, Reduced
from bayesdsl.evaluators.linear.rounds import ROUGH, WORST, Rounds
from bayesdsl.evaluators.linear.rules import cutoff_for
from bayesdsl.evaluators.linear.variances import CellVariances
from bayesdsl.numerics.batches import slices
from bayesdsl.results.evidence import Evidence

METHODS = ("balanced", "grid", "quasi_monte_carlo")  # from the most exact
_BALANCED, _BLOCKS, _GRID, _SAMPLED = range(4)
_SECONDS = np.array([1e-6, 1e-5, 1e-4, 1e-3])  # the least that each route takes for a model

_EXACT, _ROUGH_SUM = 4e-7, 2e-3  # errors of a grid
_RESPONSES, _ROWS = 64, 32  # to take together


class Sample:
    """Reduced data, with what the routes find out about its design."""

    def __init__(self, reduced: Reduced, cell_variances: bool = False) -> None:
        self.reduced, self.cell_variances, self._mixed = reduced, cell_variances, dict[bytes, MixedModel]()
        self.random = np.array([bool(parts.random) for parts in reduced.parts], bool)
        self.numeric = np.array([bool(parts.numeric) for parts in reduced.parts], bool) & ~self.random

    @cached_property
    def strata(self) -> balanced.Strata | None:
        return balanced.stratify(self.reduced)

    @cached_property
    def blocks(self) -> list[Bools]:
        return orthogonal_blocks(self.reduced)

    def only(self, responses: slice) -> "Sample":
        reduced = self.reduced.only(responses)
        return self if reduced is self.reduced else Sample(reduced, self.cell_variances)

    def mixed(self, model: Bools, among: Bools | bool = True) -> MixedModel:
        """For the model's random terms, with any fixed terms `among` these."""
        terms = np.where(self.random, model, among)
        if terms.tobytes() not in self._mixed:
            self._mixed[terms.tobytes()] = (CellVariances if self.cell_variances else MixedModel)(
                self.reduced, np.flatnonzero(terms).tolist()
            )
        return self._mixed[terms.tobytes()]

    def count(self, models: Bools) -> Ints:
        """The number of each model's g's."""
        return np.count_nonzero(models & ~self.numeric, axis=1) + models @ self.numeric


def routes(sample: Sample, models: Bools) -> Ints:
    """How to integrate each model: the first of these that applies. The intercept alone needs none.

    1. The analysis of variance of a balanced factorial.
    2. Grids of up to three g's: one for each orthogonal block of the terms, or one for them all.
    3. Sampling, which also serves all models with a variance for each cell.
    """
    if sample.cell_variances:
        return np.full(len(models), _SAMPLED)
    route = np.where(models.any(axis=1), _SAMPLED, _BALANCED)
    if sample.strata:
        route[sample.strata.separates(models)] = _BALANCED
    few = sample.count(models) <= grid.DIMENSIONS
    route[(route == _SAMPLED) & few] = _GRID
    # Blocks spare few fixed terms nothing, and would cost digits in a close fit.
    splittable = (route == _SAMPLED) | (route == _GRID) & (models @ sample.random)
    if splittable.any() and len(sample.blocks) > 1:
        counts = np.array([sample.count(models & block) for block in sample.blocks])
        route[splittable & (counts.max(axis=0) <= grid.DIMENSIONS)] = _BLOCKS
    return route


def compare(
    sample: Sample, models: Bools, scales: Scales, advance: Callable[[float], None], rough: bool
) -> Evidence:
    """For `models` shaped (models, terms): a row for each response and, within it, each row of `scales`.

    The error is that of ln BF against the first model.
    """
    route, responses, rows = routes(sample, models), len(sample.reduced.responses), len(scales.fixed)
    seconds = responses * rows * _SECONDS[route].sum()
    if seconds > limits.LINEAR_SECONDS:
        raise SpecError(
            f"fitting {responses * rows * len(models):,} models would take over {seconds / 3600:,.1f} hours",
            hint="name the few models to compare, move terms into `keep`, or use fewer responses or scales",
        )
    progress, parts = _Progress(advance, seconds), []
    for some in slices(responses, _RESPONSES):
        own = sample.only(some)
        values, errors = np.empty((2, len(own.reduced.responses), rows, len(models)))
        for similar in _similar(scales):
            try:
                tally = _Tally(own, models, scales[similar], rough, progress, len(similar) / rows / responses)
                values[:, similar], errors[:, similar] = tally.run(route)
            except SpecError as fault:
                fault.row = (some.start + (fault.row or 0)) * rows
                raise
        parts.append((values.reshape(-1, len(models)), errors.max(axis=2).ravel()))
    advance(1)
    log_bf, error = map(np.concatenate, zip(*parts, strict=True))
    return Evidence(log_bf, error, METHODS[[0, 1, 1, 2][route.max()]])


def _similar(scales: Scales) -> Iterator[Ints]:
    """Sets of rows whose scales are close enough to share nodes."""
    if len(scales.fixed) == 1:
        yield np.zeros(1, np.intp)
        return
    logs = np.log(list(scales)).T
    _, group = np.unique(
        np.round((logs - np.median(logs, axis=0)) / math.log(100)), axis=0, return_inverse=True
    )
    for each in range(group.max() + 1):
        rows = np.flatnonzero(group == each)
        yield from (rows[some] for some in slices(len(rows), _ROWS))


class _Progress:
    def __init__(self, advance: Callable[[float], None], total: float) -> None:
        self._advance, self._total, self._done = advance, total, 0.0

    def add(self, work: float) -> None:
        self._done += work
        self._advance(min(self._done / self._total, 0.999))


class _Tally:
    """Fills in ln BF, a bound on its error, and its sampling error against the first model: each led by (responses, rows, models)."""

    def __init__(
        self, sample: Sample, models: Bools, scales: Scales, rough: bool, progress: _Progress, share: float
    ) -> None:
        self._sample, self._models, self._scales, self._rough = sample, models, scales, rough
        self._progress, self._share, self._design = progress, share, sample.reduced.design
        shape = len(sample.reduced.responses), len(scales.fixed), len(models)
        self._log_bf, self._bound, self._sampling_error = np.zeros((3, *shape))
        self._tolerance = _ROUGH_SUM if rough else _EXACT

    def run(self, route: Ints) -> tuple[Floats, Floats]:
        """ln BF, and its error against the first model."""
        filled = self._models.any(axis=1)
        chosen = [np.flatnonzero((filled | (each == _SAMPLED)) & (route == each)) for each in range(4)]
        self._on_grids(chosen[_GRID])
        for response in range(len(self._log_bf)):
            try:
                if len(chosen[_BALANCED]):
                    self._balanced(response, chosen[_BALANCED])
                if len(chosen[_BLOCKS]) + len(chosen[_SAMPLED]):
                    sample = self._sample.only(slice(response, response + 1))
                    self._in_blocks(sample, response, chosen[_BLOCKS])
                    self._sampled(sample, response, chosen[_SAMPLED])
            except SpecError as fault:
                fault.row = response
                raise
        n = self._sample.reduced.n
        self._bound += filled * 4 * EPSILON * (n * math.log(n) + np.abs(self._log_bf))  # large logs cancel
        errors = np.hypot(self._bound, self._bound[..., :1]) + self._sampling_error
        for response, _, model in np.argwhere(~(errors <= 1.001 * (ROUGH if self._rough else WORST)))[:1]:
            fault = inaccurate(self._design, np.flatnonzero(self._models[model]).tolist())
            fault.row = response
            raise fault
        return self._log_bf, errors

    def _done(self, route: int, models: float) -> None:
        self._progress.add(_SECONDS[route] * models * len(self._scales.fixed))

    def _balanced(self, response: int, chosen: Ints) -> None:
        reduced, strata, models = self._sample.reduced, self._sample.strata, self._models[chosen]
        assert strata
        self._log_bf[response][:, chosen], least = balanced.integrate(
            reduced, strata, models, self._scales.fixed, response
        )
        rounding = 4 * EPSILON * math.sqrt(reduced.n / least)
        self._bound[response][:, chosen] = (models.sum(axis=1) + 1) * balanced.ERROR + rounding
        self._done(_BALANCED, len(chosen))

    def _by_random_terms(self, sample: Sample, chosen: Ints) -> Iterator[tuple[MixedModel, Ints]]:
        for terms, members in distinct_rows(self._models[chosen] & sample.random):
            yield sample.mixed(terms), chosen[members]

    def _on_grids(self, chosen: Ints) -> None:
        cutoff = cutoff_for(self._tolerance, grid.DIMENSIONS)
        for mixed, members in self._by_random_terms(self._sample, chosen):
            for batch, nodes in grid.grids(mixed, self._models[members], self._scales, cutoff):
                with naming(self._design, self._models[members[batch]]):
                    self._log_bf[..., members[batch]] = nodes.integrate().transpose(2, 0, 1)
                self._bound[..., members[batch]] = self._tolerance + mixed.rounding()[:, None, None]
                self._done(_GRID, len(batch) * len(self._log_bf))

    def _in_blocks(self, sample: Sample, response: int, chosen: Ints) -> None:
        if not len(chosen):
            return
        models = self._models[chosen]
        split = [(partial(sample.mixed, among=block), models & block) for block in self._sample.blocks]
        with naming(self._design, models):
            cutoff = cutoff_for(self._tolerance, int(sample.count(models).max()) + 1)
            log_bf, rounding = grid.integrate_blocks(split, self._scales, cutoff)
        self._log_bf[response][:, chosen], self._bound[response][:, chosen] = (
            log_bf,
            self._tolerance + rounding,
        )
        self._done(_BLOCKS, len(chosen))

    def _sampled(self, sample: Sample, response: int, chosen: Ints) -> None:
        if not len(chosen):
            return
        bound, samplers = self._bound[response], []
        for mixed, members in self._by_random_terms(sample, chosen):
            with naming(self._design, models := self._models[members]):
                if isinstance(mixed, CellVariances):
                    samplers.append((EffectSampler(mixed, models, self._scales), members))
                else:
                    for region, some in Landscape(mixed, models, self._scales).regions(models):
                        sampler = sampling.Sampler(
                            region, models[some], self._scales, lambda count: self._done(_SAMPLED, count / 4)
                        )
                        samplers.append((sampler, members[some]))
            bound[:, members] = sampling.RULE_ERROR + mixed.rounding()
        with naming(self._design, self._models[chosen]):
            rounds = Rounds(samplers, self._log_bf[response], np.hypot(bound, bound[:, :1]), self._rough)
            self._log_bf[response], self._sampling_error[response] = rounds.run(
                self._share, lambda share: self._done(_SAMPLED, 0.75 * share * len(chosen))
            )
