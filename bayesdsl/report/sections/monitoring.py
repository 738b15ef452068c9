"""`sequential = TRUE`: where the Bayes factor first reached the threshold, in words, tables and a figure."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bayesdsl.report import evidence, plots, tables
from bayesdsl.report.document import Axis, Column, Figure, Line, Mark, Rule, Table, Text, joined
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison
from bayesdsl.results.monitoring import Monitoring

STEPS_SHOWN = 10


def sentence(analysis: Comparison[Any], words: Words) -> Text:
    if analysis.monitoring is None:
        return ""
    _, (winner,) = analysis.monitoring.crossings
    crossing = {**analysis.facts, "hypothesis": winner and hypothesis(winner)}
    key = "sequence.crossed" if winner else "sequence.not_crossed"
    return words.fitting(f"{key}_every", key, **crossing)


def table(analysis: Comparison[Any], words: Words) -> Iterator[Table]:
    if analysis.monitoring:
        yield (_steps if len(analysis) == 1 else _crossings)(analysis.monitoring, analysis, words)


def _steps(found: Monitoring, analysis: Comparison[Any], words: Words) -> Table:
    """Evenly spaced steps of one result, with the two between which it crossed the threshold."""
    total = len(found.steps.n)
    crossed = np.flatnonzero(found.steps.n == found.crossings[0])
    spaced = np.linspace(0, total - 1, STEPS_SHOWN).round().astype(np.intp)
    kept = np.unique([*spaced, *crossed, *np.maximum(crossed - 1, 0)])
    cut = words("sequence.cut", shown=len(kept), total=total) if len(kept) < total else ""
    columns = [tables.column(tables.heading("n", words), found.steps.n[kept], words)]
    for at in range(1, len(analysis.hypotheses)):
        name, sign = evidence.directed(analysis, at, 0)
        columns.append(tables.column(name, sign * found.log_bf[kept, at], words, "bf"))
    return Table(words("sequence.steps"), columns, joined([words("sequence.note"), cut]))


def _crossings(found: Monitoring, analysis: Comparison[Any], words: Words) -> Table:
    rows, (at, names) = tables.shown(len(analysis)), found.crossings
    winners = [hypothesis(name) if name else words("sequence.never") for name in names[rows]]
    columns = [
        tables.column(words("column.crossed_at"), at[rows], words, "count"),
        Column(words("column.crossed_for"), winners, numeric=False),
    ]
    caption = words.fitting("sequence.crossings_every", "sequence.crossings", **analysis.facts)
    return tables.by_row(caption, columns, analysis, words)


def figures(analysis: Comparison[Any], words: Words) -> Iterator[Figure]:
    """The Bayes factor against the sample size, with a line for each hypothesis or for each result."""
    if (found := analysis.monitoring) is None:
        return
    threshold, (row, n, _) = found.threshold, found.steps
    marks: list[Mark] = [
        Rule("y", math.log(bound), words.numbers.exact(bound)) for bound in (threshold, 1 / threshold)
    ]
    if len(analysis) == 1:
        traced = evidence.traced(analysis, found.log_bf, range(len(analysis.hypotheses)))
        yield plots.bayes_factors("sequential", Axis(), n, traced, analysis, words, marks)
        return
    rows = tables.shown(len(analysis), plots.MOST_CURVES)
    name, sign = evidence.directed(analysis, 1, 0)
    for at, label in enumerate(tables.row_names(analysis, rows, words)):
        marks.append(Line(n[row == at], sign * found.log_bf[row == at, 1], label, at))
    y = Axis(words("figure.bayes_factor", name=name), "ln")
    figure = plots.worded("sequences", Axis(words("figure.sequential.x")), y, marks, words, name=name)
    yield plots.with_curves_cut(figure, len(rows), len(analysis), words)
