"""A meta-analysis: the answer about its effect, with heterogeneity, bias and moderators beside it."""

from collections.abc import Iterator
from dataclasses import replace

from bayesdsl.families.meta.report import drawings, sentences, tabulation
from bayesdsl.families.meta.report.sentences import Result
from bayesdsl.families.parameter.report import estimation
from bayesdsl.report import robustness, sample, tables
from bayesdsl.report.document import Block, Folded, Paragraph, joined
from bayesdsl.report.sections import Section, hypotheses
from bayesdsl.report.wording import Words


def _answer(analysis: Result, words: Words) -> Iterator[Block]:
    if len(analysis) == 1:
        held = sample.stated(analysis, words, "sample.studies", count=len(analysis.model.studies(0)))
        unmonitored = replace(analysis, monitoring=None)  # the cumulative table below says more
        findings = joined(sentences.findings(analysis, words))
        yield from hypotheses.answer(
            unmonitored, words, {}, findings, held=joined([held, sentences.models(analysis, words)])
        )
        yield from tabulation.estimates(analysis, words)
    else:
        columns = estimation.columns(analysis, words)
        yield from hypotheses.answer(
            analysis, words, {}, columns=columns, held=sentences.models(analysis, words)
        )
        yield from estimation.note(analysis, words, analysis.model.settings.adjusted)
        yield from tabulation.by_row(analysis, words)
    yield from tabulation.moderators(analysis, words)
    yield from tabulation.refitted(analysis, words)


def _details(analysis: Result, words: Words) -> Iterator[Block]:
    yield from tabulation.models(analysis, words)
    yield from robustness.table(analysis, words)
    yield tabulation.classical(analysis, words)
    studies = tables.table(words("caption.studies"), analysis.model.studies_table(), words)
    yield Folded(studies.caption, [studies])
    yield Paragraph(sentences.method(analysis, words), "note")


SECTION = Section(_answer, _details, drawings.figures)
