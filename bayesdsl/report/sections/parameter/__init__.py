"""A test of one parameter: the hypotheses' answer, with an estimate and the figures that suit it."""

from collections.abc import Iterator

from bayesdsl.report.document import Block, Column, Figure, Text, joined
from bayesdsl.report.sections import hypotheses
from bayesdsl.report.sections.parameter import monitoring
from bayesdsl.report.sections.parameter.estimation import classical, named, restricted, written_estimates
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis


def answer(analysis: Analysis, words: Words) -> Iterator[Block]:
    written, sequential = written_estimates(analysis, words), "sequential" in analysis.tables
    if len(analysis) == 1:
        crossing = monitoring.sentence(analysis, words) if sequential else ""
        findings = joined([crossing, _estimate(written, analysis, words) if written else ""])
        yield from hypotheses.answer(analysis, words, classical(analysis), findings)
    else:
        columns = _intervals(written, analysis, words) if written else []
        yield from hypotheses.answer(analysis, words, {}, columns=columns)
    if sequential:
        yield (monitoring.steps if len(analysis) == 1 else monitoring.crossings)(analysis, words)


def details(analysis: Analysis, words: Words) -> Iterator[Block]:
    return hypotheses.details(analysis, words, classical(analysis))


def figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    from bayesdsl.report.sections.parameter import drawings

    return drawings.figures(analysis, words)


def _estimate(written: dict[str, list[str]], analysis: Analysis, words: Words) -> Text:
    return words(
        "estimate.uncut" if restricted(analysis) else "estimate.sentence",
        named=words("estimate.named", **named(analysis, words)),
        **{name: cells[0] for name, cells in written.items()},
    )


def _intervals(written: dict[str, list[str]], analysis: Analysis, words: Words) -> list[Column]:
    ends = zip(written["lower"], written["upper"], strict=True)
    intervals = [words("estimate.interval", lower=lower, upper=upper) for lower, upper in ends]
    return [
        Column(words("estimate.head", **named(analysis, words)), written["median"]),
        Column(words("estimate.interval_head"), intervals),
    ]
