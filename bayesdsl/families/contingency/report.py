"""The answer for a contingency table, and the shares of its rows as bars."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.families.contingency.model import Contingency, Shares
from bayesdsl.report import estimates, plots, sample, tables
from bayesdsl.report.document import Axis, Bars, Figure, Text, joined
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.sections import hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison

MOST_SERIES = 8  # columns that a bar chart can tell apart


def _sample(analysis: Comparison[Contingency], words: Words) -> Text:
    return sample.sentence(analysis, words, n=int(analysis.model.cells[0].sum()))


def _estimate(analysis: Comparison[Contingency], words: Words) -> Text:
    model = analysis.model
    if model.odds_ratio:
        return estimates.positive(model.odds_ratio, model.alternative, analysis, words)
    known = {name: float(value) for name, (value,) in tables.described(analysis).items() if value == value}
    shares = _furthest_shares(model.shares, analysis, words) if model.shares else ""
    return joined([words.fitting("estimate", **known), shares])


def _furthest_shares(shares: Shares, analysis: Comparison[Contingency], words: Words) -> Text:
    """A sentence on the category whose proportion differs most, with its lowest and highest estimate."""
    medians = shares.estimate.median.reshape(len(shares.wholes), -1)
    if not (ranges := np.ptp(medians, axis=0)).any():
        return ""
    part = int(ranges.argmax())
    least, most = ends = np.argsort(medians[:, part], kind="stable")[[0, -1]]
    low, high = estimates.intervals(shares.estimate, words, ends * len(shares.parts) + part, ratios=True)
    return words(
        "shares.cols" if analysis.model.plan.sampling == "cols" else "shares.rows",
        hypothesis=hypothesis(analysis.model.alternative),
        category=shares.parts[part],
        low=low,
        first=shares.wholes[least],
        high=high,
        last=shares.wholes[most],
    )


def _bars(analysis: Comparison[Contingency], words: Words) -> Iterator[Figure]:
    """A bar chart of the proportions within each row of the table, or each column if `x_axis` asks."""
    (table, down, across), names = analysis.model.first, analysis.model.plan.source.names
    if turned := names[1] is not None and names[1] == analysis.presentation.x_axis:
        table, down, across = table.T, across, down
    if len(analysis) > 1 or len(across) > MOST_SERIES:
        return
    rows, width = tables.shown(len(down), plots.MOST_CATEGORIES), 0.8 / len(across)
    shares = table[rows] / np.maximum(table[rows].sum(axis=1, keepdims=True), 1)
    marks = [
        Bars(rows - 0.4 + width * (at + 0.5), shares[:, at], level, at, 0.9 * width)
        for at, level in enumerate(across)
    ]
    name = names[turned] or tables.heading("level", words)
    x = Axis(name, categories=[words.value(down[row]) for row in rows])
    figure = plots.worded(
        "shares", x, Axis(), marks, words, part=words(f"word.{'column' if turned else 'row'}")
    )
    yield plots.captioned(figure, tables.cut_note(len(rows), len(down), words))


SECTION = hypotheses.standard(_estimate, _sample, drawings=_bars)
