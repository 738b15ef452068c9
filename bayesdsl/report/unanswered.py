"""The `by` groups that have no result."""

import numpy as np

from bayesdsl.arrays import Ints
from bayesdsl.report import tables
from bayesdsl.report.document import Column, Table, Text
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Incomplete


def sentences(analysis: Incomplete, words: Words) -> list[Text]:
    """Sentences that count the groups with no result, lest the answer seem to speak of all the data."""
    rows, total = _first_rows(analysis)
    told = [words("unanswered.count", count=len(rows), total=total)]
    if total - len(rows) == 1:
        (name,) = tables.row_names(analysis, analysis.places[:1], words, analysis.grouping)
        told.append(words("unanswered.only", group=name))
    return told


def table(analysis: Incomplete, words: Words) -> Table:
    """A table of the groups that have no result, with the reason for each."""
    rows, _ = _first_rows(analysis)
    shown = rows[tables.shown(len(rows))]
    columns = tables.row_columns(analysis, shown, words)[: len(analysis.grouping)]
    reasons = Column(words("unanswered.reason"), analysis.reasons[shown].tolist(), numeric=False)
    return Table(
        words("unanswered.caption"), [*columns, reasons], tables.cut_note(len(shown), len(rows), words)
    )


def _first_rows(analysis: Incomplete) -> tuple[Ints, int]:
    """The first row of each group that has no result, and the number of all the groups."""
    labels = [analysis.inputs[name].tolist() for name in analysis.grouping]
    firsts: dict[tuple[object, ...], int] = {}
    for row, group in enumerate(zip(*labels, strict=True)):
        firsts.setdefault(group, row)
    return np.array([row for row in firsts.values() if analysis.reasons[row]]), len(firsts)
