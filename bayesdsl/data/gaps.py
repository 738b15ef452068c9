"""Cells that stand for a gap: those that the spec names, and words such as `null`."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bayesdsl.data import labels, numerals
from bayesdsl.data.columns import CellError, Cells, Numbers, Stored
from bayesdsl.data.numerals import Convention
from bayesdsl.data.spelling import tidy, tidy_all


def without_named(stored: Stored, gaps: frozenset[str], convention: Convention) -> Stored:
    """The column, emptied of the cells that the spec calls missing."""
    if not gaps:
        return stored
    codes = {numerals.rough_value(gap, ".") for gap in gaps if numerals.is_number(gap)}
    # A column of single precision, such as Stata's float, holds 999.9 as 999.900024.
    codes |= {float(np.float32(code)) for code in codes if code % 1 and abs(code) < 2**23}
    if isinstance(stored, Numbers):
        labelled = [code for code, label in (stored.labels or {}).items() if tidy(label) in gaps - {""}]
        low, high = stored.ends
        within = [code for code in (*codes, *labelled) if low <= code <= high]
        return stored.without(within) if within else stored
    mark = convention.likely(stored.distinct)
    cells = [
        "" if tidy(cell) in gaps or numerals.rough_value(cell, mark) in codes else cell
        for cell in stored.distinct
    ]
    return replace(stored, distinct=cells)


def without_doubtful(cells: Cells, columns: Iterable[Stored]) -> Cells:
    """A word such as `null` is a gap among labels if one of the table's `columns` has it among numbers."""
    if cells.declared or not (words := _doubtful(cells)):
        return cells
    for other in columns:
        if isinstance(other, Cells) and _doubtful(other) >= words and labels.holds_numbers(other):
            return replace(cells, distinct=["" if tidy(cell) in words else cell for cell in cells.distinct])
    word = min(words)
    raise CellError(
        cells.first_row(tidy_all(cells.distinct).index(word)),
        f"`{word}` could be a gap, or a label",
        f'add `missing = "{word}"` to the spec if it is a gap, or `missing = ""` if it is a label',
    )


def _doubtful(cells: Cells) -> frozenset[str]:
    return numerals.DOUBTFUL_GAPS.intersection(tidy_all(cells.distinct))
