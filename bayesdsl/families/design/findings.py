"""Answers a design in each of its three modes, under the stated effect and under the null value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats
from bayesdsl.evaluators.parameter.blocks import narrowed
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis
from bayesdsl.families.design.evaluators import sequential
from bayesdsl.families.design.evaluators.boundaries import boundaries
from bayesdsl.families.design.evaluators.effects import Truth, truth
from bayesdsl.families.design.evaluators.experiments import Experiment, Pairs, TwoTrials
from bayesdsl.families.design.evaluators.fixed import forecasts, misleading
from bayesdsl.families.design.evaluators.plan import Plan
from bayesdsl.families.design.evaluators.sample_size import Found, smallest
from bayesdsl.interpreter.progress import progress
from bayesdsl.results.evidence import Chances
from bayesdsl.results.records import Note

PREFIXES = ("", "null_")  # of the columns under the stated effect and under the null value
QUANTILES = {"n_q05": 0.05, "n_q25": 0.25, "n_median": 0.5, "n_q75": 0.75, "n_q95": 0.95}
CURVE = 40  # sample sizes in a figure, or a third as many where each is enumerated


@dataclass(frozen=True)
class Design:
    plan: Plan
    scenarios: tuple[Hypothesis, Hypothesis]  # the stated effect and the null value
    names: Sequence[str]
    largest: float  # the greatest `n` that can be planned for

    @cached_property
    def truths(self) -> list[Truth]:
        with np.errstate(all="ignore"):
            return [truth(self.plan, effect) for effect in self.scenarios]

    @property
    def verdicts(self) -> Array:
        return np.array([*self.names, "undecided"], dtype=object)


@dataclass(frozen=True)
class Findings:
    forecast: Chances
    statistics: dict[str, Array]
    tables: dict[str, Callable[[], Columns]] = field(default_factory=dict)
    curves: dict[str, Callable[[], Columns]] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()


def fixed(design: Design) -> Findings:
    stated, null = forecasts(design.plan, design.scenarios)
    forecast = Chances(stated.probability, np.maximum(stated.error, null.error), stated.method)
    misled = [
        misleading(design.plan, effect, found.probability)
        for effect, found in zip(design.scenarios, (stated, null), strict=True)
    ]
    findings = Findings(forecast, _rates(design, null.probability, misled))
    if not isinstance(design.plan.experiment, TwoTrials):
        findings.tables["critical"] = lambda: _critical(design)
    if len(design.plan) == 1:
        findings.curves["by_size"] = lambda: _by_size(design)
    return findings


def search(design: Design, goal: Floats) -> Findings:
    plan, right = design.plan, design.truths[0]
    found: list[Found] = []
    with progress() as advance:
        for row, target in enumerate(right.hypothesis.tolist()):
            found.append(smallest(plan, design.scenarios[0], row, target, goal[row], design.largest))
            advance((row + 1) / len(plan))
    n = np.array([one.n for one in found])
    experiment = replace(plan.experiment, n=n)
    findings = fixed(replace(design, plan=replace(plan, experiment=experiment)))
    reached = np.array([one.reached for one in found])
    statistics = sizes("n1" if len(experiment.sizes) == 2 else "n", experiment, np.where(reached, n, np.nan))
    # With a share of the effect's distribution elsewhere, or on common ground, no sample is large enough.
    obstacle = np.select(
        [reached, right.share <= goal, right.claimants > 1, right.claimants == 0],
        np.array([None, "spread", "shared", "outside"]),
        np.array("size", dtype=object),
    )
    statistics |= {"reached": reached, "obstacle": obstacle}
    if not reached.all():
        statistics |= sizes("best_n", experiment, np.where(reached, np.nan, n))
    if experiment.discrete:
        statistics |= sizes("steady_n", experiment, np.array([one.steady for one in found]))
    notes = () if all(one.thorough for one in found) else (Note("sawtooth_sampled"),)
    return replace(findings, statistics=statistics | findings.statistics, notes=notes)


def monitored(design: Design, schedules: Sequence[Floats], draws: int, seed: int) -> Findings:
    runs: list[list[sequential.Stopping]] = []
    with progress() as advance:
        for row, looks in enumerate(schedules):
            runs.append(sequential.simulate(design.plan, design.scenarios, row, looks, draws, seed))
            advance((row + 1) / len(schedules))
    chances = [np.array([run[scenario].probability for run in runs]) for scenario in (0, 1)]
    misled = [np.array([run[scenario].misled / draws for run in runs]) for scenario in (0, 1)]
    statistics = _rates(design, chances[1], misled)
    for prefix, scenario, probability in zip(PREFIXES, zip(*runs, strict=True), chances, strict=True):
        shares = {f"probability_{name}": probability[:, at] for at, name in enumerate(design.verdicts)}
        for name, share in {**shares, "misleading": statistics[f"{prefix}misleading"]}.items():
            statistics[f"{prefix}{name}_se"] = sequential.standard_error(share, draws)
        summaries = {"expected_n": [run.mean() for run in scenario]}
        summaries |= {name: [run.quantile(level) for run in scenario] for name, level in QUANTILES.items()}
        for name, pairs in summaries.items():
            statistics[prefix + name], statistics[f"{prefix}{name}_se"] = np.array(pairs).T.copy()
    error = sequential.standard_error(np.hstack(chances), draws).max(axis=1)
    tables = {"stopping": lambda: _stopping(design, runs)}
    return Findings(Chances(chances[0], error, "simulation"), statistics, tables)


def sizes(name: str, experiment: Experiment, n: Floats) -> dict[str, Array]:
    """A column of sample sizes, NaN where there is none, and as `<name>2` any second group's."""
    groups = replace(experiment, n=n).sizes
    labels = (name, f"{name.removesuffix('1')}2")
    return {
        label: size if np.isnan(size).any() else size.astype(np.int64)
        for label, size in zip(labels, groups, strict=False)
    }


def _rates(design: Design, null: Floats, misled: Sequence[Floats]) -> dict[str, Array]:
    """The probabilities under the null; in both cases, the true hypothesis and the misleading rate."""
    columns: dict[str, Array] = {
        f"null_probability_{name}": column.copy()
        for name, column in zip(design.verdicts, null.T, strict=True)
    }
    for prefix, right, rate in zip(PREFIXES, design.truths, misled, strict=True):
        columns[f"{prefix}true"] = design.verdicts[right.hypothesis]
        columns[f"{prefix}misleading"] = rate
    return columns


def _critical(design: Design) -> Columns:
    """The ranges of the statistic that are compelling evidence, with the result row of each."""
    experiment = design.plan.experiment
    with np.errstate(all="ignore"):
        found = boundaries(design.plan)
    ends = np.full((len(design.plan), 1), np.inf)
    low, high = np.hstack([-ends, found.cuts]), np.hstack([found.cuts, ends])
    if experiment.discrete:
        low, high = np.maximum(np.floor(low) + 1, 0), np.minimum(np.floor(high), experiment.n[:, None])
    kept = (found.verdicts != design.plan.undecided) & (low <= high) & (low < np.inf)
    low, high = (np.tanh(end[kept]) if isinstance(experiment, Pairs) else end[kept] for end in (low, high))
    verdicts = design.verdicts[found.verdicts[kept]]
    return {"row": np.nonzero(kept)[0] + 1, "hypothesis": verdicts, "from": low, "to": high}


def _by_size(design: Design) -> Columns:
    """The probabilities for samples up to twice the planned size."""
    experiment = design.plan.experiment
    count = CURVE // 3 if isinstance(experiment, TwoTrials) else CURVE
    most = min(max(2 * experiment.n[0], 20), design.largest)
    spaced = experiment.least + (most - experiment.least) * np.linspace(0, 1, count) ** 1.5
    n = np.unique(np.append(spaced.round(), experiment.n))
    first = np.zeros(len(n), dtype=np.intp)
    found = forecasts(design.plan.at(n), [narrowed(effect, first) for effect in design.scenarios])
    return {"n": n, **_labelled(design, [forecast.probability for forecast in found])}


def _stopping(design: Design, runs: Sequence[Sequence[sequential.Stopping]]) -> Columns:
    """For each result row and look, the share of studies that had stopped for each hypothesis by then."""
    shares = []
    for scenario in zip(*runs, strict=True):
        stopped = np.vstack([run.counts[:, :-1].cumsum(axis=0) for run in scenario])
        draws = scenario[0].draws
        shares.append(np.column_stack([stopped, draws - stopped.sum(axis=1)]) / draws)
    looks = [run[0].looks.astype(np.int64) for run in runs]
    row = np.repeat(np.arange(len(runs)) + 1, list(map(len, looks)))
    return {"row": row, "n": np.concatenate(looks), **_labelled(design, shares)}


def _labelled(design: Design, chances: Sequence[Floats]) -> Columns:
    return {
        f"{prefix}probability_{name}": column.copy()
        for prefix, probability in zip(PREFIXES, chances, strict=True)
        for name, column in zip(design.verdicts, probability.T, strict=True)
    }
