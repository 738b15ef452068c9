"""`sequential = TRUE`: the Bayes factor after each observation, and where it first became compelling."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.interpreter.domains import THRESHOLD
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.soundness import QUADRATURE, sound_rows
from bayesdsl.interpreter.tables import labelled
from bayesdsl.results.analysis import Analysis, Deferred
from bayesdsl.results.evidence import Evidence

SETTINGS = ("sequential", "threshold")
SUMMARIES = "a sequential analysis needs the observations, not their summaries"
NO_RUNNING_SUMS = "this test cannot be sequential: its Bayes factor does not follow from running statistics"


class Steps(NamedTuple):
    """For every step: the result row that it belongs to, its sample size, and its evidence."""

    row: Ints
    n: Ints
    evidence: Evidence


def wanted(question: Question, obstacle: str | None) -> bool:
    """Whether the test asks to be monitored, which is an error if there is an `obstacle`."""
    asked = question.flag("sequential", False)
    if asked and obstacle:
        hint = "a test of one parameter can be monitored, and so can a table `~ a + b`, from raw data"
        raise SpecError(obstacle, question.place("sequential"), hint)
    return asked


def lay_out(lengths: Ints, group: Ints) -> tuple[Ints, Ints, Ints]:
    """Each step's result row, its sample size, and its place among all the groups' observations in turn."""
    if (steps := int(lengths[group].sum())) > limits.ROWS:
        raise SpecError(f"this sequential analysis has {steps:,} steps; the limit is {limits.ROWS:,}")
    row = np.repeat(np.arange(len(group)), lengths[group])
    step = np.arange(steps) - (np.cumsum(lengths[group]) - lengths[group])[row]
    return row, step + 1, (np.cumsum(lengths) - lengths)[group[row]] + step


def monitored(question: Question, analysis: Analysis, steps: Steps) -> Analysis:
    """The analysis with its table of steps, and with where each row first crossed the threshold."""
    threshold, names = question.number("threshold", THRESHOLD, 10.0), analysis.hypotheses
    row, n, evidence = steps
    if not (sound := sound_rows(evidence, QUADRATURE)).all():
        step = int(sound.argmin())
        cause = f"the Bayes factor after {n[step]:,} observations cannot be computed accurately"
        raise SpecError(cause, question.place("sequential"), row=int(row[step]))
    log_bf = evidence.log_marginal - evidence.log_marginal[:, :1]
    found = {"n": n} | {f"log_bf:{name}": column for name, column in zip(names, log_bf.T, strict=True)}
    labels = {name: analysis.inputs[name] for name in analysis.varying}
    table = labelled(found | {"log_bf_error": evidence.error}, labels, row)
    stopping = _crossings(row, n, log_bf, threshold, names, len(analysis))
    facts = {**analysis.facts, "threshold": threshold}
    if len(analysis) == 1:
        winner = stopping["crossed_for"][0]
        facts |= {"crossed_at": winner and int(stopping["crossed_at"][0]), "crossed_for": winner}

    def describe(chosen: Ints) -> Columns:
        return {**analysis.describe(chosen), **{name: column[chosen] for name, column in stopping.items()}}

    others = {name: partial(analysis.tables.__getitem__, name) for name in analysis.tables}
    tables = Deferred(**others, sequential=lambda: table)
    return replace(analysis, describe=describe, facts=facts, tables=tables)


def _crossings(
    row: Ints, n: Ints, log_bf: Floats, threshold: float, names: Sequence[str], count: int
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
