"""The figures of a test of one parameter."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Columns
from bayesdsl.families.parameter.report.estimation import estimates, named, restricted, written_estimates
from bayesdsl.report import plots, robustness, tables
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
from bayesdsl.report.sections import monitoring
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

MOST_VARIABLES = 25  # of a correlation matrix


def figures(analysis: Analysis, words: Words) -> Iterator[Figure]:
    yield from monitoring.figures(analysis, words)
    if len(analysis) > 1:
        yield from _many(analysis, words)
        return
    if (
        any(prior.hypothesis for prior in analysis.priors)
        and (curve := analysis.curves.get("density"))
        and len(curve["value"])
    ):
        yield _density(curve, analysis, words)
    yield from robustness.figure(analysis, words)
    if curve := analysis.curves.get("observations"):
        figure = plots.observations(curve["group"], curve["value"], analysis, words)
        no_change: list[Mark] = [Rule("y", 0)] if analysis.family == "paired" else []
        yield figure._replace(marks=[*no_change, *figure.marks])
    if curve := analysis.curves.get("scatter"):
        yield _scatter(curve, analysis, words)


def _scatter(curve: Columns, analysis: Analysis, words: Words) -> Figure:
    x, y = (Axis(plots.fact(analysis, name)) for name in "xy")
    spread = plots.clusters(curve["x"], curve["y"])
    across, up = spread or (curve["x"], curve["y"])
    points = Points(across, up, faint=len(across) > 100)
    figure = plots.worded("scatter", x, y, [points], words, x=x.label, y=y.label)
    return plots.captioned(figure, words("figure.scatter.spread") if spread else "")


def _axis(analysis: Analysis, words: Words) -> Axis:
    return Axis(words("estimate.axis", **named(analysis, words)))


def _density(curve: Columns, analysis: Analysis, words: Words) -> Figure:
    value, posterior = curve["value"], curve["posterior"]
    marks: list[Mark] = [Line(value, posterior, words("figure.posterior_density"))]
    prior = curve["prior"][np.isfinite(curve["prior"])]
    if prior.any():
        marks.append(Line(value, curve["prior"], words("figure.prior_density"), MUTED))
    if found := estimates(analysis):
        inside = np.linspace(found["lower"][0], found["upper"][0], 60)
        marks.append(
            Band(inside, 0 * inside, np.interp(inside, value, posterior), words("estimate.interval_head"))
        )
    null = analysis.facts.get("null")
    if isinstance(null, float) and value.min() <= null <= value.max():
        marks.append(Rule("x", null))
    # A prior that is unbounded at the edge of its range must not flatten the posterior.
    peak = posterior[np.isfinite(posterior)].max(initial=0)
    y = Axis(limits=(0, 1.08 * max(peak, min(prior.max(initial=0), 3 * peak))))
    written = {name: cells[0] for name, cells in written_estimates(analysis, words).items()}
    margin = np.ptp(value) / 50
    x = _axis(analysis, words)._replace(limits=(value.min() - margin, value.max() + margin))
    figure = plots.worded("density", x, y, marks, words, **named(analysis, words))
    uncut = words("figure.density.uncut") if restricted(analysis) else ""
    more = words("figure.density.estimate", **written) if written else ""
    return plots.captioned(figure._replace(alt=joined([figure.alt, more])), joined([uncut, more]))


def _many(analysis: Analysis, words: Words) -> Iterator[Figure]:
    # Groups can be named `x` and `y` too, but only a correlation's are pairs of columns.
    of_pairs = analysis.facts["parameter"] in ("rho", "tau") and set(analysis.varying) == {"x", "y"}
    if of_pairs and len(analysis) <= MOST_VARIABLES * (MOST_VARIABLES - 1) // 2:
        yield from _matrix(analysis, words)
    elif plots.grid(analysis) is None:
        yield from _forest(analysis, words)
    yield from plots.many_rows(analysis, words)


def _forest(analysis: Analysis, words: Words) -> Iterator[Figure]:
    rows = tables.shown(len(analysis), plots.MOST_CATEGORIES)
    if found := {name: values[rows] for name, values in estimates(analysis).items()}:
        null = analysis.facts.get("null")
        marks: list[Mark] = [Rule("x", null)] if isinstance(null, float) else []
        marks += [
            Intervals(rows, found["lower"], found["upper"]),
            Points(found["median"], rows),
        ]
        yield plots.by_row(
            "forest", _axis(analysis, words), marks, rows, analysis, words, **named(analysis, words)
        )


def _matrix(analysis: Analysis, words: Words) -> Iterator[Figure]:
    if (medians := analysis.statistics.get("median")) is not None:
        first, second = (analysis.inputs[name].tolist() for name in "xy")
        across, down = list(dict.fromkeys(first)), list(dict.fromkeys(second))
        texts = [words.numbers.fixed(value, 2) for value in medians.tolist()]
        tiles = Tiles(list(map(across.index, first)), list(map(down.index, second)), medians, texts)
        x, y = Axis(categories=across), Axis(categories=down)
        yield plots.worded("matrix", x, y, [tiles], words, count=len(analysis), **named(analysis, words))
