"""The answer for contrasts: that of a test of one parameter, with the formula's terms and units."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Columns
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
        told = [estimation.sentence(analysis, words), *_delta(analysis, words)]
        for sentence in _in_units(analysis, words):
            stated = any(claim.prior for claim in model.claims)
            told += [sentence, words("estimate.own_priors") if stated else ""]
        told.append(_trend(analysis, words))
        yield from hypotheses.answer(analysis, words, _classical(analysis), joined(told), held=held)
        return
    columns = estimation.columns(analysis, words)
    if ratios:
        plain = all(map(model.contrasts.is_one_comparison, range(len(ratios.median))))
        head = words("estimate.ratio_head" if plain else "estimate.antilog_head")
        columns.append(Column(head, estimates.intervals(ratios, words, ratios=True)))
    told = [_each(analysis, words), _trend(analysis, words)]
    yield from hypotheses.answer(analysis, words, {}, joined(told), columns, held)
    yield from estimation.note(analysis, words)


def _classical(analysis: Result) -> Columns:
    """A generalised model has no maximum likelihood estimate to set beside its z."""
    found = estimation.classical(analysis)
    if analysis.model.contrasts.batches.formulas.response.has_residual:
        return found
    return {name: column for name, column in found.items() if name not in ("d", "estimate")}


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
    for row, (value, as_ratio) in enumerate(zip(estimates.intervals(raw, words), ratios, strict=True)):
        key = (
            "estimate.as_ratio" if analysis.model.contrasts.is_one_comparison(row) else "estimate.as_antilog"
        )
        yield words.fitting(key, "estimate.in_units", value=value, ratio=as_ratio)


def _delta(analysis: Result, words: Words) -> Iterator[Text]:
    """How a lone contrast was rescaled to make delta, if it was."""
    if analysis.model.framing.in_units:
        return
    contrasts = analysis.model.contrasts
    if not np.isclose(size := contrasts.functions[0].size, 1):
        yield words("estimate.rescaled", size=float(f"{size:.3g}"))
    if name := contrasts.each[0].slope_of:
        yield words("estimate.per_sd", name=contrasts.batches.formulas.title([name]))


def _trend(analysis: Result, words: Words) -> Text:
    has_trend = any(contrast.has_trend for contrast in analysis.model.contrasts.each)
    return words("estimate.trend") if has_trend else ""


def _details(analysis: Result, words: Words) -> Iterator[Block]:
    return hypotheses.details(analysis, words, _classical(analysis))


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
