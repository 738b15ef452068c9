"""The answer for the shares of categories, and those shares beside the stated ones."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.families.multinomial.model import Multinomial
from bayesdsl.report import estimates, plots, sample, tables
from bayesdsl.report.document import Axis, Figure, Intervals, Mark, Points, Table, Text
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.sections import hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison


def _sample(analysis: Comparison[Multinomial], words: Words) -> Text:
    return sample.stated(analysis, words, n=int(analysis.model.counts.sum())) if len(analysis) == 1 else ""


def _furthest(analysis: Comparison[Multinomial], words: Words) -> Text:
    """A sentence on the category that is most standard errors from its first stated proportion."""
    model = analysis.model
    if model.free is None:
        return ""
    (name, stated), *_ = model.stated.items()
    at = int(
        (np.abs(model.counts[0] / model.counts.sum() - stated) / np.sqrt(stated * (1 - stated))).argmax()
    )
    return words(
        "furthest",
        category=model.plan.categories[at],
        null=hypothesis(name),
        stated=stated[at],
        free=hypothesis(model.free),
        found=estimates.intervals(model.estimate, words, np.array([at]), ratios=True)[0],
    )


def _shares(analysis: Comparison[Multinomial], words: Words) -> Iterator[Table]:
    """A main table, since it shows which stated share went with which category."""
    model, columns = analysis.model, analysis.model.shares_table()
    heads = {f"stated:{name}": words("column.stated", hypothesis=hypothesis(name)) for name in model.stated}
    note = words("table_note.shares", hypothesis=hypothesis(model.free)) if model.free else ""
    table = tables.table(words("caption.shares"), columns, words, note=note)
    named = zip(columns, table.columns, strict=True)
    yield table._replace(columns=[one._replace(head=heads.get(name, one.head)) for name, one in named])


def _dots(analysis: Comparison[Multinomial], words: Words) -> Iterator[Figure]:
    if len(analysis) > 1:
        return
    model, categories = analysis.model, analysis.model.plan.categories
    at = tables.shown(len(categories), plots.MOST_CATEGORIES)
    marks: list[Mark] = (
        [Intervals(at, model.estimate.lower[at], model.estimate.upper[at])] if model.free else []
    )
    marks.append(Points(model.counts[0, at] / model.counts.sum(), at, words("figure.observed")))
    for series, (name, shares) in enumerate([*model.stated.items()][: plots.MOST_CURVES - 1], 1):
        marks.append(Points(shares[at], at + 0.2, hypothesis(name), series))
    y = Axis(categories=[words.value(categories[place]) for place in at])
    figure = plots.worded("shares", Axis(include=(0,)), y, marks, words)
    intervals = words("figure.intervals") if model.free else ""
    yield plots.captioned(figure, intervals, tables.cut_note(len(at), len(categories), words))


SECTION = hypotheses.standard(_furthest, _sample, _shares, _dots)
