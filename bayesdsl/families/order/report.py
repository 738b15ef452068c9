"""The sentences and figures of a test of constraints on means."""

from collections.abc import Iterator

from bayesdsl.evaluators import marginal_means as marginal
from bayesdsl.families.formula.report import setting
from bayesdsl.families.order.model import OrderTest
from bayesdsl.report import estimates, plots, raw_data, tables
from bayesdsl.report.document import Axis, Figure, Intervals, Mark, Points, Text, joined
from bayesdsl.report.sections import hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison
from bayesdsl.results.records import Estimate


def _sample(analysis: Comparison[OrderTest], words: Words) -> Text:
    return joined(setting.sentences(analysis.model.batches, analysis, words))


def _means(analysis: Comparison[OrderTest], words: Words) -> Text:
    found = analysis.model.first_means
    means = estimates.intervals(Estimate(found.estimate, found.lower, found.upper), words)
    each = [
        words("means.item", level=level, mean=mean) for level, mean in zip(found.level, means, strict=True)
    ]
    return words("means.sentence", means=words.listing(each))


def _figures(analysis: Comparison[OrderTest], words: Words) -> Iterator[Figure]:
    if len(analysis) > 1:
        return
    means, fit = analysis.model.first_means, analysis.model.fit()
    rows = tables.shown(len(means.level), plots.MOST_CATEGORIES)
    marks: list[Mark] = [
        Intervals(rows, means.lower[rows], means.upper[rows]),
        Points(rows, means.estimate[rows]),
    ]
    x = Axis(categories=[words.value(level) for level in means.level[rows].tolist()])
    figure = plots.worded("means", x, Axis(), marks, words, **analysis.facts)
    yield plots.captioned(figure, tables.cut_note(len(rows), len(means.level), words))
    cell = marginal.cell_codes(fit.design, analysis.model.claims.factors)[fit.drawn_rows]
    by_level = cell.argsort(kind="stable")
    yield raw_data.observations(
        means.level[cell[by_level]], fit.design.response[fit.drawn_rows[by_level]], analysis, words
    )


SECTION = hypotheses.standard(_means, _sample, drawings=_figures)
