"""`sequential = TRUE`: where the Bayes factor first reached the threshold, in words, tables and a figure."""

import math
from collections.abc import Iterator
from typing import cast

import numpy as np

from bayesdsl.arrays import Columns
from bayesdsl.report import plots, tables
from bayesdsl.report.document import Axis, Column, Figure, Line, Mark, Rule, Table, Text, joined
from bayesdsl.report.notation import bayes_factor, hypothesis
from bayesdsl.report.sequence import step_rows
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

STEPS_SHOWN = 10


def sentence(analysis: Analysis, words: Words) -> Text:
    winner = analysis.facts.get("crossed_for")
    crossing = {**analysis.facts, "hypothesis": hypothesis(str(winner)) if winner else None}
    return words.fitting("sequence.crossed", "sequence.not_crossed", **crossing)


def steps(analysis: Analysis, words: Words) -> Table:
    """Evenly spaced steps of one result, with the two between which it crossed the threshold."""
    table = analysis.tables["sequential"]
    total = len(table["n"])
    crossed = np.flatnonzero(table["n"] == analysis.facts.get("crossed_at"))
    spaced = np.linspace(0, total - 1, STEPS_SHOWN).round().astype(np.intp)
    kept = np.unique([*spaced, *crossed, *np.maximum(crossed - 1, 0)])
    cut = words("sequence.cut", shown=len(kept), total=total) if len(kept) < total else ""
    shown = {name: values[kept] for name, values in _curve(analysis).items()}
    note = joined([words("sequence.note"), cut])
    return tables.table(words("sequence.steps"), shown, words, note=note, hypotheses=analysis.hypotheses)


def crossings(analysis: Analysis, words: Words) -> Table:
    rows, found = tables.shown(len(analysis)), tables.described(analysis)
    winners = [hypothesis(name) if name else words("sequence.never") for name in found["crossed_for"]]
    columns = [
        *tables.row_columns(analysis, rows, words),
        tables.column(words("column.crossed_at"), found["crossed_at"], words, "count"),
        Column(words("column.crossed_for"), winners, numeric=False),
    ]
    caption = words("sequence.crossings", **analysis.facts)
    return Table(caption, columns, tables.cut_note(len(rows), len(analysis), words))


def figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    """One result's Bayes factors after each observation; of several, a line for each."""
    if "sequential" not in analysis.tables:
        return
    curve, threshold = _curve(analysis), float(cast(float, analysis.facts["threshold"]))
    marks: list[Mark] = [
        Rule("y", math.log(bound), words.numbers.exact(bound)) for bound in (threshold, 1 / threshold)
    ]
    if len(analysis) == 1:
        yield plots.bayes_factors("sequential", Axis(), curve, analysis, words, marks)
        return
    row, rows = step_rows(analysis), tables.shown(len(analysis), plots.MOST_CURVES)
    baseline, other = analysis.hypotheses[:2]
    for at, label in enumerate(tables.row_names(analysis, rows, words)):
        marks.append(Line(curve["n"][row == at], curve[f"log_bf:{other}"][row == at], label, at))
    name = bayes_factor(other, baseline)
    y = Axis(words("figure.bayes_factor", name=name), "ln")
    figure = plots.worded("sequences", Axis(words("figure.sequential.x")), y, marks, words, name=name)
    cut = (
        words("figure.curves_cut", shown=len(rows), total=len(analysis)) if len(rows) < len(analysis) else ""
    )
    yield plots.captioned(figure, cut)


def _curve(analysis: Analysis) -> Columns:
    table = analysis.tables["sequential"]
    return {name: values for name, values in table.items() if name == "n" or name.startswith("log_bf:")}
