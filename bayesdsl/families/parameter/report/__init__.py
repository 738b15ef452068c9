"""A test of one parameter: the hypotheses' answer, with an estimate and the figures that suit it."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.families.parameter.report import drawings, estimation, trials
from bayesdsl.families.parameter.report.estimation import Result
from bayesdsl.report import sample, tables
from bayesdsl.report.document import Block, Text, joined
from bayesdsl.report.sections import Section, hypotheses
from bayesdsl.report.wording import Words


def _answer(analysis: Result, words: Words) -> Iterator[Block]:
    model = analysis.model
    proportions = model.proportions(tables.shown(len(analysis)))
    if len(analysis) == 1:
        estimates = [
            estimation.sentence(analysis, words),
            estimation.raw_sentence(analysis, words),
            trials.sentence(proportions, analysis, words) if proportions else "",
        ]
        classical = estimation.classical(analysis)
        yield from hypotheses.answer(
            analysis, words, classical, joined(estimates), held=_sample(analysis, words)
        )
        return
    columns = [
        *estimation.columns(analysis, words),
        *(trials.columns(proportions, words) if proportions else ()),
    ]
    if "n" in analysis.inputs and any(read.partly for read in analysis.data):  # the results differ in it
        sizes = analysis.inputs["n"][tables.shown(len(analysis))]
        columns.insert(0, tables.column(tables.heading("n", words), sizes, words))
    yield from hypotheses.answer(analysis, words, {}, columns=columns)
    yield from estimation.note(analysis, words)
    if model.arms:
        yield trials.arms_table(model.arms, words)


def _details(analysis: Result, words: Words) -> Iterator[Block]:
    return hypotheses.details(analysis, words, estimation.classical(analysis), analysis.model.described)


def _sample(analysis: Result, words: Words) -> Text:
    """The sizes of the groups, with their means in the data's units; or their events and exposures."""
    given = analysis.inputs
    values: dict[str, object] = {name: column.item(0) for name, column in given.items()}
    for group in ("", "1", "2"):
        names = (f"xbar{group}", f"sd{group}")
        found = np.array([given[name][0] if name in given else np.nan for name in names])
        if np.isfinite(found).all():
            values.update(zip(names, tables.aligned(found, words, found[1]), strict=True))
    return sample.sentence(analysis, words, "sample.means", "sample.sizes", "sample.mean", **values)


SECTION = Section(_answer, _details, drawings.figures)
