"""A test of one parameter after each observation, from running summaries."""

from dataclasses import replace
from functools import reduce

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.parameter.core import evaluate
from bayesdsl.families.parameter.model import Model, rows_of
from bayesdsl.families.parameter.observed import Observed, checked, unanswerable
from bayesdsl.families.parameter.samples import Sample
from bayesdsl.families.parameter.summaries import summarise
from bayesdsl.interpreter.sequential import Steps, lay_out


def trajectories(model: Model, observed: Observed) -> Steps:
    """The steps that have an answer."""
    raw = model.family.raw
    assert raw is not None
    parts = [summarise(part, *raw, running=True) for sample in observed.samples for part in _by_group(sample)]
    lengths = np.array([len(next(iter(part.values()))) for part in parts])
    row, n, source = lay_out(lengths, observed.rows.group)
    given: dict[str, Floats] = {name: column[row] for name, column in observed.given.items()}
    given |= {name: np.concatenate([part[name] for part in parts])[source] for name in parts[0]}
    # The first steps have too few observations, or no spread yet.
    usable = ~reduce(
        np.logical_or, (rows for _, rows in unanswerable(model.family, given)), np.zeros(len(row), bool)
    )
    chosen, given = rows_of(model, row[usable]), {name: column[usable] for name, column in given.items()}
    likelihood = chosen.likelihood(checked(model.family, given, observed.stated)[0])
    return Steps(row[usable], n[usable], evaluate(likelihood, chosen.hypotheses))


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
            weights=None if sample.weights is None else sample.weights[rows],
            level=None if sample.level is None else sample.level[rows],
        )
        for rows in np.split(order, ends)
    ]
