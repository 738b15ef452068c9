"""How the rows of an outlier analysis are chosen and named, for its sentences, tables and figures."""

from typing import TypeAlias

import numpy as np

from bayesdsl.arrays import Ints
from bayesdsl.families.outliers.evaluators.explanation import Unusual
from bayesdsl.families.outliers.model import Reading, Screening
from bayesdsl.report import tables
from bayesdsl.report.document import Text, joined
from bayesdsl.report.wording import LISTED, Words
from bayesdsl.results.analysis import Comparison

Screened: TypeAlias = Comparison[Screening]


def read_as(analysis: Screened, reading: Reading) -> Ints:
    return np.flatnonzero(analysis.model.reading == reading)


def flagged(analysis: Screened) -> Ints:
    return np.flatnonzero(analysis.model.reading > Reading.ordinary)


def most_extreme(analysis: Screened, rows: Ints, count: int) -> Ints:
    """At most `count` of these rows, in file order."""
    odds = analysis.log_posterior["ordinary"][rows]
    return np.sort(rows[np.argsort(odds, kind="stable")[:count]])


def name_of(value: object) -> str:
    """An identifier as it was written: its digits are not grouped, and a missing one is empty."""
    return "" if value != value else f"{value:.16g}" if isinstance(value, float) else str(value)


def label(analysis: Screened, row: int) -> str:
    """The row's `id`, or its number in the file if it has none."""
    header = analysis.model.identifier
    return (name_of(analysis.inputs[header][row]) if header else "") or str(analysis.inputs["row"][row])


def listed(analysis: Screened, rows: Ints, words: Words, most: int = LISTED) -> Text:
    """The rows as prose, with runs of numbers joined: "1–14, 20 and 31". A long list is cut."""
    firsts = lasts = np.arange(len(rows))
    if analysis.model.identifier is None:
        steps = np.diff(analysis.inputs["row"][rows], prepend=-1, append=-1) == 1
        inner = np.pad(steps[:-1] & steps[1:], 1)  # has a neighbour on both sides
        firsts = np.flatnonzero(~(inner[:-2] | inner[1:-1]))
        lasts = np.flatnonzero(~(inner[2:] | inner[1:-1]))
    shown = most - 1 if len(firsts) > most else most
    items = [
        joined([label(analysis, rows[end]) for end in sorted({first, last})], "–")
        for first, last in zip(firsts[:shown], lasts[:shown], strict=True)
    ]
    if len(firsts) > most:
        items.append(words("list.more", count=len(rows) - int(firsts[shown])))
    return words.listing([words.series(items[:-1]), items[-1]] if items[1:] else items)


def unusual_columns(analysis: Screened, row: int, words: Words) -> Text:
    """What makes a flagged row unusual, with each column's direction. Nothing if there is only one column."""
    model = analysis.model
    if model.regression or len(model.columns) == 1:
        return ""
    cells, names = model.unusual, model.target.names
    own = range(*np.searchsorted(cells.row, [row, row + 1]))
    named = [words("high" if cells.z[at] > 0 else "low", column=names[cells.column[at]]) for at in own]
    return joined([*named, "…" if own and cells.more[own[0]] else ""], words("list.separator"))


def value_and_expected(cells: Unusual, at: int, words: Words) -> list[str]:
    """An unusual value and what was expected in its place, both to two digits of a standard deviation."""
    value, expected = cells.value[at], cells.expected[at]
    spread = abs((value - expected) / (cells.z[at] or 1))
    # A transformed column's spread can far exceed the smaller of the two.
    return tables.aligned(np.array([value, expected]), words, 10 * min(spread, abs(expected) or spread))
