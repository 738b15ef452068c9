"""The figures of a design."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.families.design.findings import NULL, SCENARIOS, STATED, BySize
from bayesdsl.families.design.report.naming import (
    Planned,
    size_in_words,
    sizes_found,
    supposed,
    verdicts,
)
from bayesdsl.report import plots, tables
from bayesdsl.report.document import MUTED, Axis, Figure, Line, Mark, Points, Rule, Text
from bayesdsl.report.wording import Words

_PROBABILITY = Axis(limits=(0, 1))


def figures(analysis: Planned, words: Words) -> Iterator[Figure]:
    answer = analysis.model.answer
    if len(analysis) > 1:
        yield from _many(analysis, words)
    elif answer.runs:
        for scenario in SCENARIOS:
            yield _by_size("stopping", _steps(answer.stopping), scenario, [], analysis, words)
    else:
        (planned,) = sizes_found(analysis)
        rules = [Rule("x", planned, words.numbers.count(planned))] if np.isfinite(planned) else []
        goal = [Rule("y", analysis.inputs["power"][0])] if answer.search else []
        yield _by_size("by_size", answer.by_size, STATED, rules + goal, analysis, words)
        yield _by_size("by_size", answer.by_size, NULL, rules, analysis, words)


def _steps(curve: BySize) -> BySize:
    """The curves as step functions, if there are few looks: nothing changes between them."""
    if not 1 < len(curve.n) <= 50:
        return curve
    return BySize(curve.n.repeat(2)[1:], [each.repeat(2, axis=0)[:-1] for each in curve.chances])


def _by_size(
    name: str, curve: BySize, scenario: int, rules: list[Rule], analysis: Planned, words: Words
) -> Figure:
    marks: list[Mark] = list(rules)
    ends: list[Text] = []
    mark = Line if len(curve.n) > 1 else Points
    for series, label in enumerate(verdicts(analysis, words)):
        values = curve.chances[scenario][:, series]
        marks.append(mark(curve.n, values, label, series if series < len(analysis.hypotheses) else MUTED))
        ends.append([label, ": ", words.numbers.p_value(values[-1])])
    return plots.worded(
        name,
        Axis(size_in_words(analysis, words, "axis")),
        _PROBABILITY,
        marks,
        words,
        scenario=supposed(analysis, scenario, words),
        last=int(curve.n[-1]),
        ends=words.listing(ends),
    )


def _many(analysis: Planned, words: Words) -> Iterator[Figure]:
    answer, size = analysis.model.answer, size_in_words(analysis, words, "axis")
    if found := answer.search:
        if found.reached.any():
            axis = plots.spacing(found.n[found.reached], size)
            yield _over_rows("needed", sizes_found(analysis), axis, analysis, words)
        return
    axis = _PROBABILITY._replace(label=words("axis.power"))
    yield _over_rows("power", answer.outlooks[STATED].power, axis, analysis, words)
    if answer.runs:
        yield _over_rows(
            "expected", answer.final_sizes[STATED].mean[0], Axis(size, include=(0,)), analysis, words
        )
    else:
        yield from _under_null(axis, analysis, words)


def _under_null(axis: Axis, analysis: Planned, words: Words) -> Iterator[Figure]:
    """The power under the null, over a sweep. It does not depend on the effect, so one effect is drawn."""
    stated = [name for name in analysis.varying if name.startswith("effect") or name == "p1"]
    first = np.ones(len(analysis), dtype=bool)
    for name in stated:
        first &= analysis.inputs[name] == analysis.inputs[name][0]
    inputs = {name: analysis.inputs[name][first] for name in analysis.varying if name not in stated}
    part, values = (
        replace(analysis, inputs=inputs, varying=tuple(inputs)),
        analysis.model.answer.outlooks[NULL].power[first],
    )
    wording = {"low": values.min(), "high": values.max(), "null": supposed(analysis, NULL, words)}
    if figure := plots.sweep("null_power", values, axis, part, words, **wording):
        yield figure


def _over_rows(name: str, values: Floats, axis: Axis, analysis: Planned, words: Words) -> Figure:
    wording = {"low": np.nanmin(values), "high": np.nanmax(values)}
    if figure := plots.sweep(name, values, axis, analysis, words, **wording):
        return figure
    rows = tables.shown(len(analysis), plots.MOST_CATEGORIES)
    return plots.by_row(name, axis, [Points(values[rows], rows)], rows, analysis, words, **wording)
