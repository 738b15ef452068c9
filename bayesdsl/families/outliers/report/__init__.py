"""Outliers: the answer, the rows, what makes the flagged ones unusual, and figures by row."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.families.outliers.report import sentences, tabulation
from bayesdsl.families.outliers.report.naming import (
    flagged,
    listed,
    most_extreme,
    unusual_columns,
)
from bayesdsl.report import tables
from bayesdsl.report.document import (
    Block,
    Figure,
    Folded,
    Paragraph,
)
from bayesdsl.report.sections import Section
from bayesdsl.report.wording import LISTED, Words
from bayesdsl.results.analysis import Analysis

SMALL = 200  # rows, up to which a report lists them all
MOST_FLAGGED = 500  # that a report lists


def answer(analysis: Analysis, words: Words) -> Iterator[Block]:
    yield Paragraph(sentences.summary(analysis, words), "answer")
    if analysis.facts["settings"] != 1:
        yield tabulation.samples(analysis, words)
    if len(analysis) <= tables.SHOWN:
        yield tabulation.of_rows(analysis, np.arange(len(analysis)), words("rows.all"), words)
    elif len(flagged(analysis)):
        yield tabulation.flagged_rows(analysis, tables.SHOWN, words)


def details(analysis: Analysis, words: Words) -> Iterator[Block]:
    rows = most_extreme(analysis, flagged(analysis), tables.SHOWN)
    if len(rows) and unusual_columns(analysis, rows[0], words):
        cells = tabulation.unusual_cells(analysis, rows, words)
        yield cells if len(cells.rows) <= LISTED else Folded(cells.caption, [cells])
    if analysis.facts["settings"] == 1 and analysis.facts["by"]:
        yield tabulation.samples(analysis, words)
    for name in ("descriptives", "robustness"):
        if table := analysis.tables.get(name):
            yield tables.table(words(f"table.{name}"), table, words, {"p_none": "exact"})
    aside = np.flatnonzero(analysis.curves["rows"]["set_aside"])
    if tables.SHOWN < len(analysis) <= SMALL:
        yield Folded(
            words("rows.all"),
            [tabulation.of_rows(analysis, np.arange(len(analysis)), words("rows.all"), words)],
        )
    elif len(analysis) > SMALL and len(flagged(analysis)) > tables.SHOWN:
        yield Folded(words("rows.more"), [tabulation.flagged_rows(analysis, MOST_FLAGGED, words)])
    if len(analysis) > SMALL and len(aside) > LISTED and analysis.facts["settings"] == 1:
        yield Folded(words("aside.heading"), [Paragraph(listed(analysis, aside, words, MOST_FLAGGED))])
    if len(rows):
        yield Folded(words("needed.heading"), [tabulation.prior_needed(analysis, rows, words)])


def figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    from bayesdsl.families.outliers.report import drawings

    return drawings.figures(analysis, words)


SECTION = Section(answer, details, figures)
