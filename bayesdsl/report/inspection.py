"""A table as a test will see it, for the terminal."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesdsl.arrays import Array, row_count
from bayesdsl.report import reading
from bayesdsl.report.document import Block, Chapter, Column, Document, Paragraph, Table, Text
from bayesdsl.report.formats import terminal
from bayesdsl.report.wording import Words
from bayesdsl.results.records import ColumnSummary, Inspection

ROWS = 10  # that are shown
LEVELS = 8
CELL_WIDTH = 24


def as_text(inspections: Sequence[Inspection], lang: str, with_rows: bool) -> str:
    words = Words(lang, "steps")
    chapters = [
        Chapter(
            words("shown.tests", tests=each.tests, count=len(each.tests))
            if inspections[1:]
            else reading.source(each.read, words),
            list(_blocks(each, words, with_rows)),
        )
        for each in inspections
    ]
    return terminal.render(Document("", [], chapters), words)


def _blocks(inspection: Inspection, words: Words, with_rows: bool) -> Iterator[Block]:
    yield from reading.table_blocks(inspection.read, words)
    summaries = inspection.summaries
    kinds = [_kind(each, words) for each in summaries]
    yield Table(
        words("shown.columns"),
        [
            Column(words("shown.name"), [each.name for each in summaries], numeric=False),
            Column(words("shown.kind"), kinds, numeric=False),
            Column(words("shown.gaps"), [words.value(each.gaps) for each in summaries]),
            Column(words("shown.values"), [_values(each, words) for each in summaries], numeric=False),
        ],
    )
    for cause, hint in (each.fault for each in summaries if each.fault):
        yield Paragraph(f"{cause}; {hint}" if hint else cause, "note")
    if with_rows:
        height = row_count(inspection.cells)
        caption = (
            words("shown.first_rows", shown=ROWS, count=height) if height > ROWS else words("shown.rows")
        )
        yield Table(caption, [_column(name, cells[:ROWS], words) for name, cells in inspection.cells.items()])


def _kind(summary: ColumnSummary, words: Words) -> Text:
    if summary.fault:
        return words("shown.refused")
    if summary.extremes:
        return words("shown.numbers")
    return words("shown.ordered" if summary.ordered else "shown.factor" if summary.levels else "shown.empty")


def _values(summary: ColumnSummary, words: Words) -> Text:
    if summary.extremes:
        low, high = (words.numbers.exact(end, 6) for end in summary.extremes)
        return words("shown.range", low=low, high=high)
    if len(summary.levels) > LEVELS:
        return words("shown.levels", count=len(summary.levels), first=_cut(next(iter(summary.levels))))
    return words.series(
        [[_cut(level), " (", words.value(count), ")"] for level, count in summary.levels.items()]
    )


def _column(name: str, cells: Array, words: Words) -> Column:
    if cells.dtype == object:
        return Column(name, [_cut(cell) or "NA" for cell in cells], numeric=False)
    return Column(name, ["NA" if np.isnan(cell) else words.numbers.exact(cell, 6) for cell in cells.tolist()])


def _cut(text: str) -> str:
    return text if len(text) <= CELL_WIDTH else text[: CELL_WIDTH - 3] + "..."
