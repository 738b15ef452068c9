"""Outliers: the answer, the rows, what makes the flagged ones unusual, and figures by row."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.families.outliers.report import drawings, sentences, tabulation
from bayesdsl.families.outliers.report.naming import Screened, flagged, listed, most_extreme, unusual_columns
from bayesdsl.report import tables
from bayesdsl.report.document import Block, Folded, Paragraph
from bayesdsl.report.sections import Section
from bayesdsl.report.wording import LISTED, Words

SMALL = 200  # rows, up to which a report lists them all
MOST_FLAGGED = 500  # that a report lists


def answer(analysis: Screened, words: Words) -> Iterator[Block]:
    model = analysis.model
    yield Paragraph(sentences.summary(analysis, words), "answer")
    if model.samples.sweeps != 1:
        yield tabulation.samples(analysis, words)
    if len(analysis) <= tables.SHOWN and not analysis.presentation.short:
        yield tabulation.all_rows(analysis, words)
    elif len(flagged(analysis)):
        yield tabulation.flagged_rows(analysis, tables.SHOWN, words)
    if model.several_populations:
        yield tabulation.populations(analysis, words)


def details(analysis: Screened, words: Words) -> Iterator[Block]:
    model = analysis.model
    rows = most_extreme(analysis, flagged(analysis), tables.SHOWN)
    if len(rows) and unusual_columns(analysis, rows[0], words):
        cells = tabulation.unusual_cells(analysis, rows, words)
        yield cells if len(cells.rows) <= LISTED else Folded(cells.caption, [cells])
    if model.samples.sweeps == 1 and model.samples.grouping:
        yield tabulation.samples(analysis, words)
    if not model.samples.labels:
        yield tabulation.descriptives(analysis, words)
    if model.fitted.models.powers.used.any():
        yield tabulation.transformations(analysis, words)
    if (other := model.other_priors) and not model.by_the_paper:
        yield tables.table(words("table.robustness"), other._asdict(), words, {"p_none": "exact"})
    aside = np.flatnonzero(~model.fitted.kept)
    if tables.SHOWN < len(analysis) <= SMALL:
        yield Folded(words("rows.all"), [tabulation.all_rows(analysis, words)])
    elif len(analysis) > SMALL and len(flagged(analysis)) > tables.SHOWN:
        yield Folded(words("rows.more"), [tabulation.flagged_rows(analysis, MOST_FLAGGED, words)])
    if len(analysis) > SMALL and len(aside) > LISTED and model.samples.sweeps == 1:
        yield Folded(words("aside.heading"), [Paragraph(listed(analysis, aside, words, MOST_FLAGGED))])
    if steps := sentences.steps(analysis, words):
        yield Folded(words("steps.heading"), [Paragraph(steps)])
    if len(rows):
        yield Folded(words("needed.heading"), [tabulation.prior_needed(analysis, rows, words)])


SECTION = Section(answer, details, drawings.figures, data=lambda analysis, rows: analysis.model.data(rows))
