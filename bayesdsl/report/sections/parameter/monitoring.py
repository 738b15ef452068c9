"""`sequential = TRUE`: where the Bayes factor first reached the threshold, in words and tables."""

import numpy as np

from bayesdsl.report import tables
from bayesdsl.report.document import Column, Table, Text, joined
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.sections.parameter.estimation import described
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
    shown = {
        name: values[kept] for name, values in table.items() if name == "n" or name not in analysis.varying
    }
    note = joined([words("sequence.note"), cut])
    return tables.table(words("sequence.steps"), shown, words, note=note, hypotheses=analysis.hypotheses)


def crossings(analysis: Analysis, words: Words) -> Table:
    rows, found = tables.shown(len(analysis)), described(analysis)
    winners = [hypothesis(name) if name else words("sequence.never") for name in found["crossed_for"]]
    columns = [
        *tables.row_columns(analysis, rows, words),
        tables.column(words("column.crossed_at"), found["crossed_at"], words, "count"),
        Column(words("column.crossed_for"), winners, numeric=False),
    ]
    caption = words("sequence.crossings", **analysis.facts)
    return Table(caption, columns, tables.cut_note(len(rows), len(analysis), words))
