"""The sentences and figures of a test of constraints on means."""

from collections.abc import Iterator

from bayesdsl.evaluators import marginal_means as marginal
from bayesdsl.families.formula.report import setting
from bayesdsl.families.order.model import Means, OrderTest
from bayesdsl.report import plots, raw_data, tables
from bayesdsl.report.document import Axis, Block, Figure, Intervals, Mark, Points, Text, joined
from bayesdsl.report.sections import Section, hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison


def _answer(analysis: Comparison[OrderTest], words: Words) -> Iterator[Block]:
    means = _means(analysis.model.first_means, words) if len(analysis) == 1 else ""
    held = joined(setting.sentences(analysis.model.batches, analysis, words))
    return hypotheses.answer(analysis, words, {}, means, held=held)


def _means(found: Means, words: Words) -> Text:
    each = [
        words(
            "means.item",
            level=level,
            mean=setting.interval(found.estimate, found.lower, found.upper, line, words),
        )
        for line, level in enumerate(found.level.tolist())
    ]
    return words("means.sentence", means=words.listing(each))


def _figures(analysis: Comparison[OrderTest], words: Words) -> Iterator[Figure]:
    return hypotheses.figures(analysis, words, _of_one(analysis, words) if len(analysis) == 1 else ())


def _of_one(analysis: Comparison[OrderTest], words: Words) -> Iterator[Figure]:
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


SECTION = Section(_answer, hypotheses.details, _figures)
