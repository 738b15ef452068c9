"""Figures that several kinds of analysis draw."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bayesdsl.arrays import Array, Floats, Ints
from bayesdsl.report import evidence, tables
from bayesdsl.report.document import (
    MUTED,
    Axis,
    Band,
    Figure,
    Intervals,
    Line,
    Mark,
    Points,
    Rule,
    Text,
    joined,
)
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis, Comparison

MOST_CURVES = 6
MOST_CATEGORIES = 40
MARKED = 25  # points of a curve, up to which each gets a marker


def worded(name: str, x: Axis, y: Axis, marks: Sequence[Mark], words: Words, /, **values: object) -> Figure:
    """The figure with the caption, alt text and axis labels of the entries `figure.<name>`."""
    caption, alt = (words(f"figure.{name}.{part}", **values) for part in ("caption", "alt"))
    x, y = (
        axis._replace(label=words.get(f"figure.{name}.{part}", axis.label, **values))
        for part, axis in (("x", x), ("y", y))
    )
    return Figure(name, caption, alt, x, y, marks)


def spacing(values: Array, label: Text) -> Axis:
    """An axis for these values: logarithmic if they are spread more evenly in logs, or else linear."""
    distinct = np.unique(values)
    logarithmic = (
        distinct[0] > 0 and distinct[-1] / 30 > distinct[0] and np.median(distinct) < distinct[-1] / 5
    )
    return Axis(label, "log" if logarithmic else "linear")


def backdrop(x: Array, analysis: Analysis, words: Words) -> list[Mark]:
    """For an axis of Bayes factors: the band in which they are inconclusive, and the line at 1."""
    bound = math.log(analysis.scale.bounds[0])
    return [
        Band([x.min(), x.max()], [-bound] * 2, [bound] * 2, words("figure.inconclusive"), MUTED),
        Rule("y", 0),
    ]


def bayes_factors(
    name: str,
    x: Axis,
    along: Array,
    traced: Sequence[tuple[Text, Floats]],
    analysis: Analysis,
    words: Words,
    extra: Sequence[Mark] = (),
) -> Figure:
    """A figure with a line for each labelled ln BF.

    Its axis includes BF = 1 only if the lines come near it.
    """
    logs = traced[:MOST_CURVES]
    marks: list[Mark] = [
        Line(along, values, label if len(logs) > 1 else "", series)
        for series, (label, values) in enumerate(logs)
    ]
    label, first = logs[0]
    first = first[np.isfinite(first)]
    near = max(math.log(300), np.ptp(first) if len(first) else 0)
    if len(logs) > 1 or np.abs(first).min(initial=np.inf) < near:
        marks[:0] = backdrop(along, analysis, words)
    y = Axis(words("figure.bayes_factor", name=label if len(logs) == 1 else ""), "ln")
    ends = {"start": first[0], "end": first[-1]} if len(first) else {"start": None, "end": None}
    return worded(name, x, y, [*marks, *extra], words, **{**analysis.facts, "name": label, **ends})


def grid(analysis: Analysis) -> tuple[str, Ints] | None:
    """If the rows are a sweep: the input for the horizontal axis, and the rows of each curve along it."""
    inputs = {name: analysis.inputs[name] for name in analysis.varying}
    grouping = {column.name for read in analysis.data if read.role == "data" for column in read.columns}
    sizes = {
        name: len(np.unique(values))
        for name, values in inputs.items()
        if values.dtype.kind in "fiu" and name not in grouping and np.isfinite(values).all()
    }
    for name in sorted(sizes, key=lambda name: (name == analysis.presentation.x_axis, sizes[name]))[::-1]:
        curves = np.argsort(inputs[name], kind="stable")
        if sizes[name] < 2 or len(curves) % sizes[name]:
            continue
        curves = curves.reshape(sizes[name], -1).T
        others = (values for other, values in inputs.items() if other != name)
        if all((values[curves] == values[curves[:, :1]]).all() for values in others):
            return name, curves
    return None


def sweep(
    name: str, values: Floats, y: Axis, analysis: Analysis, words: Words, /, **wording: object
) -> Figure | None:
    """One value for each row, as curves along a swept input; None if the rows are not a sweep."""
    if (found := grid(analysis)) is None:
        return None
    swept, curves = found
    total, along = len(curves), analysis.inputs[swept]
    curves = curves[np.unique(np.linspace(0, total - 1, MOST_CURVES).round().astype(int))]
    others = [other for other in analysis.varying if other != swept]
    labels = tables.row_names(analysis, curves[:, 0], words, others) if others else [""]
    marks = backdrop(along, analysis, words) if y.scale == "ln" else []
    for series, (rows, label) in enumerate(zip(curves, labels, strict=True)):
        marks.append(Line(along[rows], values[rows], label, series))
        if len(rows) <= MARKED:
            marks.append(Points(along[rows], values[rows], series=series))
    x = spacing(along[curves[0]], tables.input_heading(analysis, swept, words))
    figure = worded(name, x, y, marks, words, swept=x.label, **wording)
    return with_curves_cut(figure, len(curves), total, words)


def with_curves_cut(figure: Figure, shown: int, total: int, words: Words) -> Figure:
    """The figure, with a remark in its caption if some curves were left out."""
    return captioned(figure, words("figure.curves_cut", shown=shown, total=total) if shown < total else "")


def captioned(figure: Figure, *more: Text) -> Figure:
    return figure._replace(caption=joined([figure.caption, *more]))


def by_row(
    name: str,
    x: Axis,
    marks: Sequence[Mark],
    rows: Ints,
    analysis: Analysis,
    words: Words,
    /,
    **wording: object,
) -> Figure:
    """A figure with one line for each of these rows, such as a forest plot."""
    names = tables.row_names(analysis, rows, words)
    figure = worded(name, x, Axis(categories=names), marks, words, count=len(rows), **wording)
    return captioned(figure, tables.cut_note(len(rows), len(analysis), words))


def many_rows(analysis: Comparison[Any], words: Words) -> Iterator[Figure]:
    """Each Bayes factor, and for a sweep the baseline's posterior probability, over the rows."""
    baseline = analysis.hypotheses[0]
    for position in range(1, len(analysis.hypotheses))[:MOST_CURVES]:
        name, log_bf = evidence.against_baseline(analysis, position)
        axis = Axis(words("figure.bayes_factor", name=name), "ln")
        wording = {"name": name, "low": log_bf.min(), "high": log_bf.max()}
        if figure := sweep("sweep", log_bf, axis, analysis, words, **wording):
            yield figure
            continue
        if len(analysis) > MOST_CATEGORIES:  # too many to name, so all are drawn in order of size
            rank = np.arange(1, len(analysis) + 1)
            ranked = [*backdrop(rank, analysis, words), Line(rank, np.sort(log_bf))]
            yield worded("ranked", Axis(), axis, ranked, words, count=len(analysis), **wording)
            continue
        rows = np.arange(len(analysis))
        bound = math.log(analysis.scale.bounds[0])
        marks: list[Mark] = [
            Rule("x", -bound),
            Rule("x", bound),
            Intervals(rows, 0 * rows, log_bf, series=MUTED),
            Points(log_bf, rows),
        ]
        yield by_row("rows", axis, marks, rows, analysis, words, **wording)
    label = evidence.posterior_symbol(baseline, words)
    posterior = analysis.posterior[baseline]
    wording = {"name": label, "low": posterior.min(), "high": posterior.max()}
    if figure := sweep("posterior", posterior, Axis(label, limits=(0, 1)), analysis, words, **wording):
        yield figure
