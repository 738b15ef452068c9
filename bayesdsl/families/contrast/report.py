"""The answer for contrasts: that of a test of one parameter, with the formula's terms and units."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.families.contrast.model import ContrastTest
from bayesdsl.families.formula.report import profiles, setting
from bayesdsl.families.parameter.report import drawings, estimation
from bayesdsl.report import estimates, tables
from bayesdsl.report.document import Block, Column, Figure, Text, joined
from bayesdsl.report.sections import Section, hypotheses
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison

Result = Comparison[ContrastTest]


def _answer(analysis: Result, words: Words) -> Iterator[Block]:
    model = analysis.model
    held = joined(setting.sentences(model.contrasts.batches, analysis, words))
    ratios = model.ratios(tables.shown(len(analysis)))
    if len(analysis) == 1:
        told = [estimation.sentence(analysis, words), _in_units(analysis, words)]
        yield from hypotheses.answer(analysis, words, estimation.classical(analysis), joined(told), held=held)
        return
    columns = estimation.columns(analysis, words)
    if ratios:
        columns.append(Column(words("estimate.ratio_head"), estimates.ratios(ratios, words)))
    yield from hypotheses.answer(analysis, words, {}, columns=columns, held=held)
    yield from estimation.note(analysis, words)


def _in_units(analysis: Result, words: Words) -> Text:
    first = np.zeros(1, np.intp)
    raw, ratio = analysis.model.raw_estimate(first), analysis.model.ratios(first)
    if raw is None or (analysis.model.framing.in_units and not ratio):
        return ""
    value, as_ratio = estimates.intervals(raw, words)[0], ratio and estimates.ratios(ratio, words)[0]
    return words.fitting("estimate.as_ratio", "estimate.in_units", value=value, ratio=as_ratio)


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
