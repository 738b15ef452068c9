"""A design's results, under the assumed effect and under the null value, in each of its three modes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Bools, Floats, Ints
from bayesdsl.evaluators.parameter.blocks import narrowed
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis
from bayesdsl.families.design.evaluators import sequential
from bayesdsl.families.design.evaluators.boundaries import boundaries
from bayesdsl.families.design.evaluators.effects import Truth, truth
from bayesdsl.families.design.evaluators.experiments import BivariateNormal, TwoTrials
from bayesdsl.families.design.evaluators.fixed import forecasts, misleading
from bayesdsl.families.design.evaluators.plan import PlannedTest
from bayesdsl.families.design.evaluators.sample_size import SampleSize, smallest
from bayesdsl.interpreter.progress import progress
from bayesdsl.results.evidence import Chances

STATED, NULL = SCENARIOS = 0, 1  # the places of the stated effect and the null value in every pair below
PREFIXES = ("", "null_")  # of their columns and their wording
QUANTILES = {"n_q05": 0.05, "n_q25": 0.25, "n_median": 0.5, "n_q75": 0.75, "n_q95": 0.95}
CURVE = 40  # sample sizes in a figure, or a third as many where each is enumerated


@dataclass(frozen=True)
class Design:
    plan: PlannedTest
    scenarios: tuple[Hypothesis, Hypothesis]
    names: Sequence[str]
    largest: float  # the greatest `n` that can be planned for

    @cached_property
    def truths(self) -> list[Truth]:
        with np.errstate(all="ignore"):
            return [truth(self.plan, effect) for effect in self.scenarios]

    @property
    def verdicts(self) -> Array:
        return np.array([*self.names, "undecided"], dtype=object)


class Characteristics(NamedTuple):
    """The operating characteristics of each row's design, under one true effect."""

    probability: Floats  # of each verdict
    true: Ints  # the hypothesis that holds
    misleading: Floats  # the chance of compelling evidence for one that does not

    @property
    def power(self) -> Floats:
        """The chance of compelling evidence for the hypothesis that holds."""
        return self.probability[np.arange(len(self.true)), self.true]


class Search(NamedTuple):
    n: Floats  # the smallest first group that reaches the goal, or else the best one
    reached: Bools
    obstacle: Array  # why not, as a key of the wording
    steady: Floats  # from where on a discrete test never falls back below the goal
    thorough: bool  # whether every size was tried


class FinalSizes(NamedTuple):
    """The final sample sizes of simulated studies. Each field holds estimates above their standard errors."""

    mean: Floats
    quantiles: Floats  # one for each of QUANTILES


class BySize(NamedTuple):
    n: Array
    chances: Sequence[Floats]  # of each verdict, in each scenario


class Critical(NamedTuple):
    """The ranges of the statistic that are compelling evidence."""

    row: Ints
    hypothesis: Array
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Answer:
    design: Design  # at the sample size that was found, if one was sought
    chances: Chances
    outlooks: tuple[Characteristics, ...]
    search: Search | None = None
    runs: Sequence[Sequence[sequential.Stopping]] = ()  # of a sequential design, by scenario and row

    @property
    def has_critical_values(self) -> bool:
        return not (self.runs or isinstance(self.design.plan.experiment, TwoTrials))

    @cached_property
    def critical(self) -> Critical:
        plan, experiment = self.design.plan, self.design.plan.experiment
        with np.errstate(all="ignore"):
            found = boundaries(plan)
        ends = np.full((len(plan), 1), np.inf)
        low, high = np.hstack([-ends, found.cuts]), np.hstack([found.cuts, ends])
        if experiment.discrete:
            low, high = np.maximum(np.floor(low) + 1, 0), np.minimum(np.floor(high), experiment.n[:, None])
        kept = (found.verdicts != plan.undecided) & (low <= high) & (low < np.inf)
        low, high = (
            np.tanh(end[kept]) if isinstance(experiment, BivariateNormal) else end[kept]
            for end in (low, high)
        )
        return Critical(np.nonzero(kept)[0], self.design.verdicts[found.verdicts[kept]], low, high)

    @cached_property
    def by_size(self) -> BySize:
        """Power curves: each verdict's probability at sample sizes up to twice that of the first row."""
        design, experiment = self.design, self.design.plan.experiment
        count = CURVE // 3 if isinstance(experiment, TwoTrials) else CURVE
        most = min(max(2 * experiment.n[0], 20), design.largest)
        spaced = experiment.least + (most - experiment.least) * np.linspace(0, 1, count) ** 1.5
        n = np.unique(np.append(spaced.round(), experiment.n))
        first = np.zeros(len(n), dtype=np.intp)
        found = forecasts(design.plan.at(n), [narrowed(effect, first) for effect in design.scenarios])
        return BySize(n, [forecast.probability for forecast in found])

    @cached_property
    def stopping(self) -> BySize:
        """At each look of each row in turn, the share of studies that had stopped for each hypothesis."""
        shares = []
        for runs in self.runs:
            stopped, draws = np.vstack([run.counts[:, :-1].cumsum(axis=0) for run in runs]), runs[0].draws
            shares.append(np.column_stack([stopped, draws - stopped.sum(axis=1)]) / draws)
        return BySize(np.concatenate([run.looks for run in self.runs[STATED]]).astype(np.int64), shares)

    @cached_property
    def final_sizes(self) -> list[FinalSizes]:
        return [
            FinalSizes(
                np.array([run.mean() for run in runs]).T,
                np.array([[run.quantile(level) for run in runs] for level in QUANTILES.values()]).swapaxes(
                    1, 2
                ),
            )
            for runs in self.runs
        ]


def fixed(design: Design) -> Answer:
    stated, null = found = forecasts(design.plan, design.scenarios)
    outlooks = tuple(
        Characteristics(each.probability, right.hypothesis, misleading(design.plan, effect, each.probability))
        for each, right, effect in zip(found, design.truths, design.scenarios, strict=True)
    )
    return Answer(
        design, Chances(stated.probability, np.maximum(stated.error, null.error), stated.method), outlooks
    )


def search(design: Design, goal: Floats) -> Answer:
    plan, right = design.plan, design.truths[STATED]
    found: list[SampleSize] = []
    with progress() as advance:
        for row, target in enumerate(right.hypothesis.tolist()):
            found.append(smallest(plan, design.scenarios[STATED], row, target, goal[row], design.largest))
            advance((row + 1) / len(plan))
    n, reached = np.array([one.n for one in found]), np.array([one.reached for one in found])
    # With a share of the effect's distribution elsewhere, or on common ground, no sample is large enough.
    obstacle = np.select(
        [reached, right.share <= goal, right.holders > 1, right.holders == 0],
        np.array([None, "spread", "shared", "outside"]),
        np.array("size", dtype=object),
    )
    sought = Search(
        n, reached, obstacle, np.array([one.steady for one in found]), all(one.thorough for one in found)
    )
    sized = replace(design, plan=replace(plan, experiment=replace(plan.experiment, n=n)))
    return replace(fixed(sized), search=sought)


def monitored(design: Design, schedules: Sequence[Floats], draws: int, seed: int) -> Answer:
    by_row: dict[int, list[sequential.Stopping]] = {}
    with progress() as advance:
        for row, found in sequential.simulate(design.plan, design.scenarios, schedules, draws, seed):
            by_row[row] = found
            advance(len(by_row) / len(schedules))
    runs = list(zip(*(by_row[row] for row in sorted(by_row)), strict=True))
    outlooks = tuple(
        Characteristics(
            np.array([run.probability for run in each]),
            right.hypothesis,
            np.array([run.misled / draws for run in each]),
        )
        for each, right in zip(runs, design.truths, strict=True)
    )
    error = sequential.standard_error(np.hstack([each.probability for each in outlooks]), draws).max(axis=1)
    return Answer(design, Chances(outlooks[STATED].probability, error, "simulation"), outlooks, runs=runs)
