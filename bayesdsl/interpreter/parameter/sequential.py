"""`sequential = TRUE`: the Bayes factor after each observation, and where it first became compelling."""

from dataclasses import replace
from functools import reduce

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.parameter.core import evaluate
from bayesdsl.interpreter.parameter.model import Model, rows_of
from bayesdsl.interpreter.parameter.observed import Observed, unanswerable
from bayesdsl.interpreter.parameter.samples import Sample
from bayesdsl.interpreter.parameter.summaries import summarise
from bayesdsl.results.evidence import Evidence


def trajectories(model: Model, observed: Observed) -> tuple[Ints, Ints, Evidence]:
    """For every step that has an answer: the result row it belongs to, its sample size, and its evidence."""
    raw = model.family.raw
    assert raw is not None
    parts = [summarise(part, *raw, running=True) for sample in observed.samples for part in _by_group(sample)]
    lengths = np.array([len(next(iter(part.values()))) for part in parts])
    group = observed.rows.group
    if (steps := int(lengths[group].sum())) > limits.ROWS:
        raise SpecError(f"this sequential analysis has {steps:,} steps; the limit is {limits.ROWS:,}")
    row = np.repeat(np.arange(len(group)), lengths[group])
    step = np.arange(steps) - (np.cumsum(lengths[group]) - lengths[group])[row]
    source = (np.cumsum(lengths) - lengths)[group[row]] + step
    given: dict[str, Floats] = {name: column[row] for name, column in observed.given.items()}
    given |= {name: np.concatenate([part[name] for part in parts])[source] for name in parts[0]}
    # The first steps have too few observations, or no spread yet.
    usable = ~reduce(
        np.logical_or, (rows for _, rows in unanswerable(model.family, given)), np.zeros(steps, bool)
    )
    chosen = rows_of(model, row[usable])
    likelihood = chosen.likelihood({name: column[usable] for name, column in given.items()})
    return row[usable], step[usable] + 1, evaluate(likelihood, chosen.hypotheses)


def _by_group(sample: Sample) -> list[Sample]:
    if sample.group is None:
        return [sample]
    order = np.argsort(sample.group, kind="stable")
    ends = np.cumsum(np.bincount(sample.group, minlength=sample.groups))[:-1]
    return [
        replace(
            sample,
            values=sample.values[rows],
            other=None if sample.other is None else sample.other[rows],
            level=None if sample.level is None else sample.level[rows],
        )
        for rows in np.split(order, ends)
    ]


def crossings(
    row: Ints, n: Ints, log_bf: Floats, threshold: float, names: tuple[str, ...], count: int
) -> Columns:
    """For each result row, the first n at which one hypothesis led all the others by `threshold`."""
    ranked = np.sort(log_bf, axis=1)
    crossed = np.flatnonzero(ranked[:, -1] - ranked[:, -2] >= np.log(threshold))
    rows, first = np.unique(row[crossed], return_index=True)
    at = np.full(count, np.nan)
    winner: Array = np.full(count, None)
    at[rows] = n[crossed[first]]
    winner[rows] = np.array(names, dtype=object)[log_bf[crossed[first]].argmax(axis=1)]
    return {"crossed_at": at, "crossed_for": winner}
