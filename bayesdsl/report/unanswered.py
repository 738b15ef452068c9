"""The `by` groups that have no result."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.report import tables
from bayesdsl.report.document import Block, Column, Paragraph, Table, joined
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Incomplete


def blocks(analysis: Incomplete, words: Words) -> Iterator[Block]:
    """How many there are, and each one's reason."""
    labels = [analysis.inputs[name].tolist() for name in analysis.grouping]
    firsts: dict[tuple[object, ...], int] = {}
    for row, group in enumerate(zip(*labels, strict=True)):
        firsts.setdefault(group, row)
    rows = np.array([row for row in firsts.values() if analysis.reasons[row]])
    told = [words("unanswered.count", count=len(rows), total=len(firsts))]
    if len(firsts) - len(rows) == 1:
        (name,) = tables.row_names(analysis, analysis.places[:1], words, analysis.grouping)
        told.append(words("unanswered.only", group=name))
    yield Paragraph(joined(told))
    shown = rows[tables.shown(len(rows))]
    columns = tables.row_columns(analysis, shown, words)[: len(analysis.grouping)]
    reasons = Column(words("unanswered.reason"), analysis.reasons[shown].tolist(), numeric=False)
    yield Table(
        words("unanswered.caption"), [*columns, reasons], tables.cut_note(len(shown), len(rows), words)
    )
