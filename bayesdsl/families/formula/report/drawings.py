"""The figures of a comparison of linear models."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesdsl.families.formula.report.naming import (
    as_label,
    baseline_heading,
    best_first,
    followed,
    readable,
    readable_terms,
)
from bayesdsl.numerics.ranking import largest
from bayesdsl.report import plots
from bayesdsl.report.document import MUTED, Axis, Bars, Figure, Intervals, Line, Mark, Points, Rule, Text
from bayesdsl.report.runs import plain
from bayesdsl.report.tables import input_heading, shown
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

_MODELS = 8
_CATEGORIES = 30
_SERIES = 6


def one(analysis: Analysis, words: Words) -> Iterator[Figure]:
    yield from _data(analysis, words)
    if len(analysis.hypotheses) > 2:  # two bars would say less than the table
        yield _models(analysis, words)
    if "effects" in analysis.tables and len(analysis.hypotheses) > 2:
        yield _effects(analysis, words)
    factors, labels, log_bf = followed(analysis.curves["robustness"], analysis, words)
    if len(labels) > 1:
        labels = _ranked(labels, analysis, words)
    lines = [Line(factors, log_bf[:, series], label, series) for series, label in enumerate(labels)]
    x, y = Axis(words("axis.factor"), "log"), Axis(baseline_heading(analysis, words), "ln")
    yield _figure("leaders", words, x, y, [*lines, Rule("x", 1)])
    if "residuals" not in analysis.curves:
        return
    fitted, residual, expected = analysis.curves["residuals"].values()
    y, ends = Axis(words("axis.residual")), [expected.min(), expected.max()]
    yield _figure("residuals", words, Axis(words("axis.fitted")), y, [Rule("y", 0), Points(fitted, residual)])
    marks: list[Mark] = [Line(ends, ends, series=MUTED), Points(expected, residual)]
    yield _figure("quantiles", words, Axis(words("axis.expected")), y, marks)


def many(analysis: Analysis, words: Words) -> Iterator[Figure]:
    """The Bayes factor of each effect, or of each named model, over the results."""
    if "effects" in analysis.tables:
        effects = analysis.tables["effects"]
        log_bf = effects["log_bf_matched"].reshape(len(analysis), -1)
        labels: list[Text] = [*readable_terms(effects["term"][: log_bf.shape[1]], analysis)]
        title = words("axis.inclusion")
    else:
        log_bf, title = analysis.log_bf.matrix[:, 1:], baseline_heading(analysis, words)
        labels = [as_label(name, analysis, words) for name in analysis.hypotheses[1:]]
    drawn = np.sort(largest(log_bf.max(axis=0), _SERIES))
    y, swept = Axis(title, "ln"), plots.grid(analysis)
    if swept and len(analysis.varying) == 1:
        along = analysis.inputs[swept[0]][rows := swept[1][0]]
        lines = [
            Line(along, log_bf[rows, place], labels[place], series) for series, place in enumerate(drawn)
        ]
        x = plots.spacing(along, input_heading(analysis, swept[0], words))
        yield _figure("scales", words, x, y, [*plots.backdrop(along, analysis, words), *lines])
    elif swept:
        each = (plots.sweep("scale", log_bf[:, at], y, analysis, words, name=labels[at]) for at in drawn)
        yield from filter(None, each)
    else:
        rows = shown(len(analysis), _CATEGORIES)
        points = [
            Points(log_bf[rows, place], rows, labels[place], series) for series, place in enumerate(drawn)
        ]
        yield plots.by_row(
            "results", y._replace(include=(0,)), [Rule("x", 0), *points], rows, analysis, words
        )


def _ranked(labels: Sequence[Text], analysis: Analysis, words: Words) -> list[Text]:
    """Long names are cut, so each leading model also has its rank, the same in every figure."""
    leading = [as_label(name, analysis, words) for name in analysis.names(best_first(analysis, _MODELS))]
    ranks = {plain(label): f"{rank}. " for rank, label in enumerate(leading, 1)}
    return [[ranks.get(plain(label), ""), label] for label in labels]


def _models(analysis: Analysis, words: Words) -> Figure:
    best = best_first(analysis, _MODELS)
    labels = [as_label(name, analysis, words) for name in analysis.names(best)]
    bars = Bars(np.arange(len(best)), np.exp(analysis.log_posterior.matrix[0, best]))
    x = Axis(words("axis.posterior"), include=(0,))
    return _figure(
        "models", words, x, Axis(categories=_ranked(labels, analysis, words)), [bars], best=labels[0]
    )


def _effects(analysis: Analysis, words: Words) -> Figure:
    effects = analysis.tables["effects"]
    drawn = np.sort(largest(effects["log_bf_matched"], _CATEGORIES))
    matched, across_all, places = (
        effects["log_bf_matched"][drawn],
        effects["log_bf_all"][drawn],
        np.arange(len(drawn)),
    )
    marks: list[Mark] = [Points(matched, places)]
    if not np.array_equal(matched, across_all):  # with no interactions they are the same
        marks = [
            Points(matched, places - 0.12, words("legend.matched")),
            Points(across_all, places + 0.12, words("legend.all"), series=1),
        ]
    x, y = (
        Axis(words("axis.inclusion"), "ln", include=(0,)),
        Axis(categories=readable_terms(effects["term"][drawn], analysis)),
    )
    return _figure("effects", words, x, y, [Rule("x", 0), *marks])


def _data(analysis: Analysis, words: Words) -> Iterator[Figure]:
    """The response by group with the estimated means, and against the best-supported numeric predictor."""
    seen = analysis.curves["observations"]
    response = Axis(words.value(analysis.facts["response"]))
    groups: Sequence[str] = [""]
    if "cells" in analysis.curves:
        cells = analysis.curves["cells"]
        factors = {
            readable(key.partition(":")[2], analysis): [
                plain(words.value(level)) for level in dict.fromkeys(cells[key])
            ]
            for key in cells
            if ":" in key
        }
        (name, groups), *second = factors.items()
        if len(cells["estimate"]) <= _CATEGORIES:
            series = [f"{second[0][0]} = {level}" for level in second[0][1]] if second else [""]
            marks = [mark for place in range(len(series)) for mark in _group_marks(analysis, place, series)]
            yield _figure(
                "groups", words, Axis(name, categories=groups), response, marks, names=tuple(factors)
            )
        group = seen["cell"] // (len(cells["estimate"]) // len(groups))
    if numeric := [key[2:] for key in seen if key.startswith("x:")]:
        if "effects" in analysis.tables:
            support = dict(
                zip(*(analysis.tables["effects"][key] for key in ("term", "log_bf_all")), strict=True)
            )
            numeric.sort(key=lambda name: -support.get(name, -np.inf))
        x, y = seen[f"x:{numeric[0]}"], seen["value"]
        marks = [Points(x, y)]
        if 1 < len(groups) <= _SERIES:
            marks = [
                Points(x[group == code], y[group == code], f"{name} = {level}", code)
                for code, level in enumerate(groups)
            ]
        yield _figure(
            "scatter", words, Axis(label := readable(numeric[0], analysis)), response, marks, predictor=label
        )


def _group_marks(analysis: Analysis, place: int, series: Sequence[str]) -> Iterator[Mark]:
    """One level of the second factor, across the levels of the first."""
    seen, cells, count = analysis.curves["observations"], analysis.curves["cells"], len(series)
    width = 0.7 / count
    offset = (place - (count - 1) / 2) * width
    own = seen["cell"] % count == place
    jitter = 0.35 * width * plots.jitter(own.sum())
    yield Points(
        seen["cell"][own] // count + offset - 0.2 * width + jitter,
        seen["value"][own],
        series=place,
        faint=True,
    )
    estimate, lower, upper = (cells[key][place::count] for key in ("estimate", "lower", "upper"))
    positions = np.arange(len(estimate)) + offset + 0.15 * width
    yield Intervals(positions, lower, upper, series=place)
    yield Points(positions, estimate, series[place], place)


def _figure(name: str, words: Words, x: Axis, y: Axis, marks: Sequence[Mark], **values: object) -> Figure:
    return plots.worded(name, x, y, marks, words, x=x.label, y=y.label, **values)
