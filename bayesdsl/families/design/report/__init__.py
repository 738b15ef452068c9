"""A planned study: the sample-size paragraph of a preregistration, with its tables and figures."""

from collections.abc import Iterator

from bayesdsl.families.design.report import drawings, sentences, tabulation
from bayesdsl.families.design.report.naming import Planned
from bayesdsl.report.document import Block, Paragraph
from bayesdsl.report.sections import Section
from bayesdsl.report.wording import Words


def _answer(analysis: Planned, words: Words) -> Iterator[Block]:
    yield Paragraph(sentences.plan(analysis, words), "answer")
    yield tabulation.main(analysis, words)


SECTION = Section(_answer, tabulation.further, drawings.figures)
