"""A planned study: the sample-size paragraph of a preregistration, with its tables and figures."""

from collections.abc import Iterator

from bayesdsl.families.design.report import sentences, tabulation
from bayesdsl.report.document import Block, Figure, Paragraph
from bayesdsl.report.sections import Section
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis


def answer(analysis: Analysis, words: Words) -> Iterator[Block]:
    yield Paragraph(sentences.plan(analysis, words), "answer")
    yield tabulation.main(analysis, words)


def details(analysis: Analysis, words: Words) -> Iterator[Block]:
    return tabulation.further(analysis, words)


def figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    from bayesdsl.families.design.report import drawings

    return drawings.figures(analysis, words)


SECTION = Section(answer, details, figures)
