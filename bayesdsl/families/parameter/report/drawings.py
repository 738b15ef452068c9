"""The figures of a test of one parameter."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Ints
from bayesdsl.families.parameter.descriptives import thinned
from bayesdsl.families.parameter.framed import Framed
from bayesdsl.families.parameter.report.estimation import Result, estimates, named, restricted
from bayesdsl.families.parameter.sample import Sample
from bayesdsl.families.parameter.summaries import adjusted
from bayesdsl.report import plots, raw_data, robustness, tables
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
    Tiles,
    joined,
)
from bayesdsl.report.estimates import written
from bayesdsl.report.sections import monitoring
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison
from bayesdsl.results.records import Estimate

MOST_VARIABLES = 25  # of a correlation matrix


def figures(analysis: Result, words: Words) -> Iterator[Figure]:
    yield from monitoring.figures(analysis, words)
    if len(analysis) > 1:
        yield from many(analysis, words)
        return
    if estimates(analysis):
        yield density(analysis, words)
    yield from robustness.figure(analysis, words)
    if (sample := analysis.model.drawn) is not None:
        yield (_observations if sample.other is None else _scatter)(sample, analysis, words)


def _observations(sample: Sample, analysis: Result, words: Words) -> Figure:
    shown = thinned(sample)
    groups = np.full(len(shown), "", dtype=object)
    if shown.level is not None:
        groups = np.array([shown.facts["first"], shown.facts["second"]], dtype=object)[shown.level]
    figure = raw_data.observations(groups, shown.values, analysis, words)
    no_change: list[Mark] = [Rule("y", 0)] if analysis.model.procedure.of_pairs else []
    return figure._replace(marks=[*no_change, *figure.marks])


def _scatter(sample: Sample, analysis: Result, words: Words) -> Figure:
    shown = thinned(adjusted(sample)[0])
    assert shown.other is not None
    key = "figure.scatter.name" if sample.controls is None else "figure.scatter.adjusted"
    x, y = (Axis(words(key, name=shown.facts[name])) for name in "xy")
    spread = raw_data.clusters(shown.values, shown.other)
    across, up = spread or (shown.values, shown.other)
    points = Points(across, up, faint=len(across) > 100)
    figure = plots.worded("scatter", x, y, [points], words, x=x.label, y=y.label)
    return plots.captioned(figure, words("figure.scatter.spread") if spread else "")


def axis(analysis: Comparison[Framed], words: Words) -> Axis:
    return Axis(words("estimate.axis", **named(analysis, words)))


def null_rule(analysis: Comparison[Framed]) -> list[Mark]:
    """A line at the null value, if all the rows have the same."""
    null = analysis.model.framing.common_null
    return [] if null is None else [Rule("x", null)]


def estimate_marks(found: Estimate, lines: Ints) -> list[Mark]:
    """These lines of a forest plot."""
    return [Intervals(lines, found.lower[lines], found.upper[lines]), Points(found.median[lines], lines)]


def density(analysis: Comparison[Framed], words: Words) -> Figure:
    curve, found = analysis.model.densities(), estimates(analysis)
    assert found is not None
    value, posterior = curve["value"], curve["posterior"]
    marks: list[Mark] = [Line(value, posterior, words("figure.posterior_density"))]
    prior = curve["prior"][np.isfinite(curve["prior"])]
    if prior.any():
        marks.append(Line(value, curve["prior"], words("figure.prior_density"), MUTED))
    inside = np.linspace(found.lower[0], found.upper[0], 60)
    marks.append(
        Band(inside, 0 * inside, np.interp(inside, value, posterior), words("estimate.interval_head"))
    )
    null = analysis.model.framing.common_null
    if null is not None and value.min() <= null <= value.max():
        marks.append(Rule("x", null))
    # A prior that is unbounded at the edge of its range must not flatten the posterior.
    peak = posterior[np.isfinite(posterior)].max(initial=0)
    y = Axis(limits=(0, 1.08 * max(peak, min(prior.max(initial=0), 3 * peak))))
    margin = np.ptp(value) / 50
    x = axis(analysis, words)._replace(limits=(value.min() - margin, value.max() + margin))
    figure = plots.worded("density", x, y, marks, words, **named(analysis, words))
    uncut = words("figure.density.uncut") if restricted(analysis) else ""
    more = words("figure.density.estimate", **written(found, words)[0])
    return plots.captioned(figure._replace(alt=joined([figure.alt, more])), joined([uncut, more]))


def many(analysis: Comparison[Framed], words: Words) -> Iterator[Figure]:
    # Groups can be named `x` and `y` too, but only a correlation's are pairs of columns.
    of_pairs = analysis.model.framing.parameter.name in ("rho", "tau") and set(analysis.varying) == {"x", "y"}
    if of_pairs and len(analysis) <= MOST_VARIABLES * (MOST_VARIABLES - 1) // 2:
        yield from _matrix(analysis, words)
    elif plots.grid(analysis) is None:
        yield from _forest(analysis, words)
    yield from plots.many_rows(analysis, words)


def _forest(analysis: Comparison[Framed], words: Words) -> Iterator[Figure]:
    rows = tables.shown(len(analysis), plots.MOST_CATEGORIES)
    if found := estimates(analysis):
        marks = [*null_rule(analysis), *estimate_marks(found, rows)]
        yield plots.by_row(
            "forest", axis(analysis, words), marks, rows, analysis, words, **named(analysis, words)
        )


def _matrix(analysis: Comparison[Framed], words: Words) -> Iterator[Figure]:
    if (medians := analysis.statistics.get("median")) is not None:
        first, second = (analysis.inputs[name].tolist() for name in "xy")
        across, down = list(dict.fromkeys(first)), list(dict.fromkeys(second))
        texts = [words.numbers.fixed(value, 2) for value in medians.tolist()]
        tiles = Tiles(list(map(across.index, first)), list(map(down.index, second)), medians, texts)
        x, y = Axis(categories=across), Axis(categories=down)
        yield plots.worded("matrix", x, y, [tiles], words, count=len(analysis), **named(analysis, words))
