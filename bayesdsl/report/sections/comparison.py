"""Any other comparison of a few hypotheses. A curve's columns say how it is drawn: see docs/extending.md."""

import math
from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Columns
from bayesdsl.report import evidence, plots, tables
from bayesdsl.report.document import (
    MUTED,
    Axis,
    Bars,
    Block,
    Figure,
    Intervals,
    Line,
    Mark,
    Points,
    Text,
    joined,
)
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.sections import hypotheses, monitoring
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

FEWEST_COUNTED = 5  # observations that make a histogram


def answer(analysis: Analysis, words: Words) -> Iterator[Block]:
    statistics = tables.sample_statistics(analysis) if len(analysis) == 1 else {}
    estimate = _estimate(analysis, statistics, words) if len(analysis) == 1 else ""
    return hypotheses.answer(analysis, words, statistics, estimate)


def details(analysis: Analysis, words: Words) -> Iterator[Block]:
    return hypotheses.details(analysis, words, tables.sample_statistics(analysis))


def figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    yield from monitoring.figures(analysis, words)
    if len(analysis) > 1:
        yield from plots.many_rows(analysis, words)
    for name in analysis.curves:
        if name == "robustness" or not (curve := analysis.curves[name]):
            continue
        if "observed" not in curve or curve["observed"].sum() >= FEWEST_COUNTED:
            yield _drawn(name, curve, analysis, words)
    if len(analysis) == 1:
        yield from plots.robustness(analysis, words)


def _estimate(analysis: Analysis, statistics: Columns, words: Words) -> Text:
    """The sentence for whichever kind of estimate the family has."""
    if found := analysis.tables.get("estimate"):
        return _posterior(found, analysis, words)
    if "means" in analysis.tables:
        return _means(analysis.tables["means"], words)
    if "fits" in analysis.tables:
        return _best_fit(analysis.tables["fits"], analysis, words)
    values = {name: column.tolist()[0] for name, column in statistics.items() if column[0] == column[0]}
    shares = (
        _furthest_shares(analysis.tables["shares"], analysis, words) if "shares" in analysis.tables else ""
    )
    return joined([words.fitting("estimate", **{**analysis.facts, **values}), shares])


def _posterior(found: Columns, analysis: Analysis, words: Words) -> Text:
    """A positive quantity, to as many digits as tell the ends of its interval apart."""
    values = {name: float(column[0]) for name, column in found.items()}
    digits = 2 - math.floor(math.log10(max(1 - values["lower"] / values["upper"], 1e-13)))
    return words(
        "estimate.under",
        hypothesis=hypothesis(str(analysis.priors[0].hypothesis)),
        named=words("parameter", **analysis.facts),
        **{name: words.numbers.number(value, max(digits, 3)) for name, value in values.items()},
    )


def _means(found: Columns, words: Words) -> Text:
    unit = 3 * float((found["upper"] - found["lower"]).min())
    cells = (tables.aligned(found[name], words, unit) for name in ("estimate", "lower", "upper"))
    each = [
        words(
            "means.each", level=level, mean=mean, interval=words("estimate.interval", lower=low, upper=high)
        )
        for level, mean, low, high in zip(found["level"].tolist(), *cells, strict=True)
    ]
    return words("means.sentence", means=words.listing(each))


def _best_fit(found: Columns, analysis: Analysis, words: Words) -> Text:
    best = analysis.hypotheses[analysis.leaders[0][0]]
    values = [
        evidence.equals(found["parameter"][line], _with_interval(found, line, words))
        for line in np.flatnonzero(found["hypothesis"] == best).tolist()
    ]
    return words("best_fit", hypothesis=hypothesis(best), count=len(values), values=words.listing(values))


def _furthest_shares(found: Columns, analysis: Analysis, words: Words) -> Text:
    """The category whose share differs most, at its least and its greatest."""
    medians = found["median"].reshape(-1, len(set(found["category"])))
    if not (ranges := np.ptp(medians, axis=0)).any():
        return ""
    category = ranges.argmax()
    order = np.argsort(medians[:, category], kind="stable")
    least, most = order[[0, -1]] * medians.shape[1] + category
    return words(
        "shares.cols" if analysis.facts["sampling"] == "cols" else "shares.rows",
        hypothesis=hypothesis(str(analysis.priors[0].hypothesis)),
        category=found["category"][category],
        low=_with_interval(found, least, words),
        first=found["within"][least],
        high=_with_interval(found, most, words),
        last=found["within"][most],
    )


def _with_interval(found: Columns, line: int, words: Words) -> Text:
    numbers = np.array([found[name][line] for name in ("median", "lower", "upper")])
    median, lower, upper = tables.quantiles(numbers, words, numbers[2] - numbers[1])
    return [median, " ", words("estimate.interval", lower=lower, upper=upper)]


def _drawn(name: str, curve: Columns, analysis: Analysis, words: Words) -> Figure:
    if list(curve) == ["group", "value"]:
        return plots.observations(curve, analysis, words)
    (first, along), *series = curve.items()
    x = Axis(_label(first, words))
    if any(column.startswith("log_bf:") for column in curve):
        return plots.bayes_factors(name, x, curve, analysis, words)
    marks: list[Mark]
    if "observed" in curve and along.dtype.kind in "fi":
        return plots.worded(name, x, Axis(), _fitted(curve, words), words, **analysis.facts)
    if along.dtype.kind == "f":
        marks = [Line(along, values, _label(column, words), at) for at, (column, values) in enumerate(series)]
        return plots.worded(name, x, Axis(), marks, words, **analysis.facts)
    rows = tables.shown(len(along), plots.MOST_CATEGORIES)
    if "estimate" in curve:
        marks = [
            Intervals(rows, curve["lower"][rows], curve["upper"][rows]),
            Points(rows, curve["estimate"][rows]),
        ]
    else:
        width = 0.8 / len(series)
        marks = [
            Bars(rows - 0.4 + width * (at + 0.5), values[rows], _label(column, words), at, 0.9 * width)
            for at, (column, values) in enumerate(series)
        ]
    x = x._replace(categories=[words.value(value) for value in along[rows].tolist()])
    figure = plots.worded(name, x, Axis(), marks, words, **analysis.facts)
    return plots.captioned(figure, tables.cut_note(len(rows), len(along), words))


def _fitted(curve: Columns, words: Words) -> list[Mark]:
    """A histogram under the distributions fitted to it."""
    (_, along), *series = curve.items()
    step = float(along[1] - along[0]) if len(along) > 1 else 1
    marks: list[Mark] = [Bars(along, curve["observed"], _label("observed", words), MUTED, 0.9 * step)]
    for at, (column, values) in enumerate(each for each in series if each[0] != "observed"):
        marks.append(Line(along, values, _label(column, words), at))
        if along.dtype.kind == "i" and len(along) <= plots.MARKED:
            marks.append(Points(along, values, series=at))
    return marks


def _label(column: str, words: Words) -> Text:
    return column.partition(":")[2] or tables.heading(column, words)
