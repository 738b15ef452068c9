"""The sentences and figures of a test of constraints on means."""

from collections.abc import Iterator

from bayesdsl.arrays import Columns
from bayesdsl.report import plots, tables
from bayesdsl.report.document import Axis, Block, Figure, Intervals, Points, Text
from bayesdsl.report.sections import Section, hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis


def _answer(analysis: Analysis, words: Words) -> Iterator[Block]:
    return hypotheses.answer(
        analysis, words, {}, _means(analysis.tables["means"], words) if len(analysis) == 1 else ""
    )


def _means(found: Columns, words: Words) -> Text:
    unit = 3 * float((found["upper"] - found["lower"]).min())
    cells = (tables.aligned(found[name], words, unit) for name in ("estimate", "lower", "upper"))
    each = [
        words(
            "means.each", level=level, mean=mean, interval=words("estimate.interval", lower=low, upper=high)
        )
        for level, mean, low, high in zip(found["level"].tolist(), *cells, strict=True)
    ]
    return words("means.sentence", means=words.listing(each))


def _figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    return hypotheses.figures(analysis, words, _of_one(analysis, words) if len(analysis) == 1 else ())


def _of_one(analysis: Analysis, words: Words) -> Iterator[Figure]:
    seen, means = analysis.curves["observations"], analysis.curves["means"]
    yield plots.observations(seen["group"], seen["value"], analysis, words)
    rows = tables.shown(len(means["level"]), plots.MOST_CATEGORIES)
    marks = [
        Intervals(rows, means["lower"][rows], means["upper"][rows]),
        Points(rows, means["estimate"][rows]),
    ]
    x = Axis(
        tables.heading("level", words),
        categories=[words.value(level) for level in means["level"][rows].tolist()],
    )
    figure = plots.worded("means", x, Axis(), marks, words, **analysis.facts)
    yield plots.captioned(figure, tables.cut_note(len(rows), len(means["level"]), words))


SECTION = Section(_answer, hypotheses.details, _figures)
