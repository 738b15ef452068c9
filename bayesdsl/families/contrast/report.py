"""The answer for contrasts: that of a test of one parameter, with the formula's terms and units."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.families.contrast.model import ContrastTest
from bayesdsl.families.formula.report import profiles, setting
from bayesdsl.families.parameter.report import drawings, estimation
from bayesdsl.report import estimates, evidence, tables
from bayesdsl.report.document import Block, Column, Figure, Strong, Text, joined
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.sections import Section, hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison

Result = Comparison[ContrastTest]

_TOLD = 5  # contrasts, at most, that the paragraph takes one by one


def _answer(analysis: Result, words: Words) -> Iterator[Block]:
    model = analysis.model
    held = joined(setting.sentences(model.contrasts.batches, analysis, words))
    ratios = model.ratios(tables.shown(len(analysis)))
    if len(analysis) == 1:
        told = [estimation.sentence(analysis, words), *_in_units(analysis, words)]
        yield from hypotheses.answer(analysis, words, estimation.classical(analysis), joined(told), held=held)
        return
    columns = estimation.columns(analysis, words)
    if ratios:
        columns.append(Column(words("estimate.ratio_head"), estimates.intervals(ratios, words, ratios=True)))
    yield from hypotheses.answer(analysis, words, {}, _each(analysis, words), columns, held)
    yield from estimation.note(analysis, words)


def _each(analysis: Result, words: Words) -> Text:
    """A few planned contrasts are a study's findings, so each gets its evidence and its estimate."""
    if list(analysis.varying) != ["contrast"] or len(analysis) > _TOLD or len(analysis.hypotheses) > 2:
        return ""
    best, second, margin = analysis.leaders
    said, names = list[Text](), tables.row_names(analysis, np.arange(len(analysis)), words)
    for row, (contrast, estimate) in enumerate(zip(names, _in_units(analysis, words), strict=True)):
        name, sign = evidence.directed(analysis, best[row], second[row])
        verdict = words(
            "each.conclusive" if evidence.conclusive(margin, analysis.scale)[row] else "each.inconclusive",
            contrast=contrast,
            grade=evidence.grade(margin[row], analysis.scale, words),
            favoured=hypothesis(analysis.hypotheses[best[row]]),
            bf=Strong(evidence.equals(name, words.numbers.bf(sign * margin[row]))),
        )
        said += [verdict, estimate]
    return joined([*said, words("each.scale", scale=words(f"scale.{analysis.scale.name}"))])


def _in_units(analysis: Result, words: Words) -> Iterator[Text]:
    """A sentence for each row. A lone contrast that is tested in its units has had one."""
    rows = np.arange(len(analysis))
    raw, ratio = analysis.model.raw_estimate(rows), analysis.model.ratios(rows)
    if raw is None or (len(rows) == 1 and analysis.model.framing.in_units and not ratio):
        return
    ratios = estimates.intervals(ratio, words, ratios=True) if ratio else [None] * len(rows)
    for value, as_ratio in zip(estimates.intervals(raw, words), ratios, strict=True):
        yield words.fitting("estimate.as_ratio", "estimate.in_units", value=value, ratio=as_ratio)


def _details(analysis: Result, words: Words) -> Iterator[Block]:
    return hypotheses.details(analysis, words, estimation.classical(analysis))


def _figures(analysis: Result, words: Words) -> Iterator[Figure]:
    yield from drawings.figures(analysis, words)
    (fit, _), *others = analysis.model.contrasts.fits
    if others:
        return
    contrasts, response = analysis.model.contrasts.each, words.fitting("response", **analysis.facts)
    factors = list(
        dict.fromkeys(name for each in contrasts for part in each.parts for name in part.place.levels)
    )
    if slope := contrasts[0].slope_of:
        yield profiles.scatter(fit, slope, next(iter(factors), None), response, words)
    elif axes := profiles.axes(fit, factors, len(factors), analysis.presentation.x_axis):
        yield from profiles.groups(fit, axes, response, words)


SECTION = Section(_answer, _details, _figures)
