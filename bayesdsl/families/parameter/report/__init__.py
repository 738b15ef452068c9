"""A test of one parameter: the hypotheses' answer, with an estimate and the figures that suit it."""

from collections.abc import Iterator

from bayesdsl.families.parameter.report.estimation import classical, named, restricted, written_estimates
from bayesdsl.report import tables
from bayesdsl.report.document import Block, Column, Figure, Text
from bayesdsl.report.sections import hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis


def answer(analysis: Analysis, words: Words) -> Iterator[Block]:
    written = written_estimates(analysis, words)
    if len(analysis) == 1:
        estimate = _estimate(written, analysis, words) if written else ""
        yield from hypotheses.answer(analysis, words, classical(analysis), estimate)
    else:
        columns = _intervals(written, analysis, words) if written else []
        if "n" in analysis.inputs and any(read.partly for read in analysis.data):  # the results differ in it
            sizes = analysis.inputs["n"][tables.shown(len(analysis))]
            columns = [tables.column(tables.heading("n", words), sizes, words), *columns]
        yield from hypotheses.answer(analysis, words, {}, columns=columns)


def details(analysis: Analysis, words: Words) -> Iterator[Block]:
    return hypotheses.details(analysis, words, classical(analysis))


def figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    from bayesdsl.families.parameter.report import drawings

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
