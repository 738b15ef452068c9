"""The figures of a design."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesdsl.arrays import Columns, Floats
from bayesdsl.families.design.report.naming import (
    PREFIXES,
    power,
    scenario,
    size_in_words,
    size_name,
    verdicts,
)
from bayesdsl.report import plots, tables
from bayesdsl.report.document import MUTED, Axis, Figure, Line, Mark, Points, Rule, Text
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

_PROBABILITY = Axis(limits=(0, 1))


def figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    mode = analysis.facts["design"]
    if len(analysis) > 1:
        yield from _many(analysis, words)
    elif mode == "sequential":
        for prefix in PREFIXES:
            yield _by_size("stopping", _steps(analysis.tables["stopping"]), prefix, [], analysis, words)
    else:
        planned = {**analysis.inputs, **analysis.statistics}[size_name(analysis)][0]
        rules = [Rule("x", planned, words.numbers.count(planned))] if np.isfinite(planned) else []
        goal = [Rule("y", analysis.inputs["power"][0])] if mode == "search" else []
        for prefix in PREFIXES:
            marks = rules if prefix else rules + goal
            yield _by_size("by_size", analysis.curves["by_size"], prefix, marks, analysis, words)


def _steps(table: Columns) -> Columns:
    """Nothing changes between looks, so where they are few the curves are staircases."""
    if len(table["n"]) > 50 or len(table["n"]) == 1:
        return table
    return {
        name: np.repeat(column, 2)[1:] if name == "n" else np.repeat(column, 2)[:-1]
        for name, column in table.items()
    }


def _by_size(
    name: str, curve: Columns, prefix: str, rules: list[Rule], analysis: Analysis, words: Words
) -> Figure:
    marks: list[Mark] = list(rules)
    ends: list[Text] = []
    mark = Line if len(curve["n"]) > 1 else Points
    for series, (verdict, label) in enumerate(verdicts(analysis, words).items()):
        values = curve[f"{prefix}probability_{verdict}"]
        marks.append(mark(curve["n"], values, label, MUTED if verdict == "undecided" else series))
        ends.append([label, ": ", words.numbers.p_value(values[-1])])
    return plots.worded(
        name,
        Axis(size_in_words(analysis, words, "axis")),
        _PROBABILITY,
        marks,
        words,
        scenario=scenario(analysis, prefix, words),
        last=int(curve["n"][-1]),
        ends=words.listing(ends),
    )


def _many(analysis: Analysis, words: Words) -> Iterator[Figure]:
    mode, statistics, size = analysis.facts["design"], analysis.statistics, size_name(analysis)
    if mode == "search":
        if len(found := statistics[size][statistics["reached"]]):
            axis = plots.spacing(found, size_in_words(analysis, words, "axis"))
            yield _over_rows("needed", statistics[size].astype(float), axis, analysis, words)
        return
    axis = _PROBABILITY._replace(label=words("axis.power"))
    yield _over_rows("power", power(analysis, ""), axis, analysis, words)
    if mode == "sequential":
        axis = Axis(size_in_words(analysis, words, "axis"), include=(0,))
        yield _over_rows("expected", statistics["expected_n"], axis, analysis, words)
    else:
        yield from _under_null(axis, analysis, words)


def _under_null(axis: Axis, analysis: Analysis, words: Words) -> Iterator[Figure]:
    """The stated effect makes no difference under the null, so only the first one's rows are drawn."""
    stated = [name for name in analysis.varying if name.startswith("effect") or name == "p1"]
    first = np.ones(len(analysis), dtype=bool)
    for name in stated:
        first &= analysis.inputs[name] == analysis.inputs[name][0]
    inputs = {name: analysis.inputs[name][first] for name in analysis.varying if name not in stated}
    part, values = replace(analysis, inputs=inputs, varying=tuple(inputs)), power(analysis, "null_")[first]
    wording = {"low": values.min(), "high": values.max(), "null": scenario(analysis, "null_", words)}
    if figure := plots.sweep("null_power", values, axis, part, words, **wording):
        yield figure


def _over_rows(name: str, values: Floats, axis: Axis, analysis: Analysis, words: Words) -> Figure:
    wording = {"low": np.nanmin(values), "high": np.nanmax(values)}
    if figure := plots.sweep(name, values, axis, analysis, words, **wording):
        return figure
    rows = tables.shown(len(analysis), plots.MOST_CATEGORIES)
    return plots.by_row(name, axis, [Points(values[rows], rows)], rows, analysis, words, **wording)
