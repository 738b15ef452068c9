"""The answer for a published regression."""

from collections.abc import Iterator

from bayesdsl.families.regression.model import Regression
from bayesdsl.report import estimates, tables
from bayesdsl.report.document import Block
from bayesdsl.report.sections import Section, hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison


def _answer(analysis: Comparison[Regression], words: Words) -> Iterator[Block]:
    found = analysis.model.explained if len(analysis) == 1 else None
    estimate = estimates.positive(found, analysis.model.alternative, analysis, words) if found else ""
    return hypotheses.answer(analysis, words, tables.described(analysis), estimate)


SECTION = Section(_answer, hypotheses.details, hypotheses.figures)
