"""A test of one parameter: the hypotheses' answer, with an estimate and the figures that suit it."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.families.parameter.report.estimation import classical, named, restricted, written_estimates
from bayesdsl.report import sample, tables
from bayesdsl.report.document import Block, Column, Figure, Text
from bayesdsl.report.sections import Section, hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis


def answer(analysis: Analysis, words: Words) -> Iterator[Block]:
    written = written_estimates(analysis, words)
    if len(analysis) == 1:
        estimate = _estimate(written, analysis, words) if written else ""
        yield from hypotheses.answer(
            analysis, words, classical(analysis), estimate, held=_sample(analysis, words)
        )
    else:
        columns = _intervals(written, analysis, words) if written else []
        if "n" in analysis.inputs and any(read.partly for read in analysis.data):  # the results differ in it
            sizes = analysis.inputs["n"][tables.shown(len(analysis))]
            columns = [tables.column(tables.heading("n", words), sizes, words), *columns]
        yield from hypotheses.answer(analysis, words, {}, columns=columns)


def details(analysis: Analysis, words: Words) -> Iterator[Block]:
    return hypotheses.details(analysis, words, classical(analysis), "descriptives" in analysis.tables)


def figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    from bayesdsl.families.parameter.report import drawings

    return drawings.figures(analysis, words)


def _estimate(written: dict[str, list[str]], analysis: Analysis, words: Words) -> Text:
    return words(
        "estimate.uncut" if restricted(analysis) else "estimate.sentence",
        named=words("estimate.named", **named(analysis, words)),
        **{name: cells[0] for name, cells in written.items()},
    )


def _sample(analysis: Analysis, words: Words) -> Text:
    """The sizes of the groups, with their means in the data's units."""
    given = {**tables.described(analysis), **analysis.inputs}
    values: dict[str, object] = {name: int(given[name][0]) for name in ("n", "n1", "n2") if name in given}
    for group in ("", "1", "2"):
        names = (f"xbar{group}", f"sd{group}")
        found = np.array([given[name][0] if name in given else np.nan for name in names])
        if np.isfinite(found).all():
            values.update(zip(names, tables.aligned(found, words, found[1]), strict=True))
    return sample.sentence(analysis, words, "sample.means", "sample.sizes", "sample.mean", **values)


def _intervals(written: dict[str, list[str]], analysis: Analysis, words: Words) -> list[Column]:
    ends = zip(written["lower"], written["upper"], strict=True)
    intervals = [words("estimate.interval", lower=lower, upper=upper) for lower, upper in ends]
    return [
        Column(words("estimate.head", **named(analysis, words)), written["median"]),
        Column(words("estimate.interval_head"), intervals),
    ]


SECTION = Section(answer, details, figures)
