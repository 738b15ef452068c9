"""The figures of the data with a fit's estimates: means by group, and lines against a numeric variable."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesdsl.evaluators import marginal_means as marginal
from bayesdsl.evaluators.descriptives import overall
from bayesdsl.families.formula.comparisons import AT_SDS
from bayesdsl.families.formula.fit import Fit
from bayesdsl.families.formula.report import generalised
from bayesdsl.report import plots, raw_data
from bayesdsl.report.document import MUTED, Axis, Figure, Intervals, Line, Mark, Points, Text
from bayesdsl.report.wording import Words

_CATEGORIES = 30
_SERIES = 6
_PANELS = 4


def axes(fit: Fit, factors: Sequence[str], most: int, x_axis: str | None) -> list[str]:
    """As many of the first factors as can be drawn. By default the axis has the most levels."""
    sizes = {name: len(factor.levels) for name, factor in marginal.fixed_factors(fit.design).items()}
    asked = [name for name in sizes if fit.batch.formulas.title([name]) == x_axis]
    for count in range(min(most, 3), 0, -1):
        chosen = sorted(
            list(dict.fromkeys([*asked, *factors]))[:count],
            key=lambda name: (name not in asked, -sizes[name]),
        )
        along, colours, panels = (*map(sizes.__getitem__, chosen), 1, 1, 1)[:3]
        crossed = count == 1 or not fit.nests.keys() & chosen
        if crossed and along * colours <= _CATEGORIES and colours <= _SERIES and panels <= _PANELS:
            return chosen
    return []


def groups(fit: Fit, factors: Sequence[str], response: Text, words: Words) -> Iterator[Figure]:
    """The first factor lies along the axis, a second has colours, and a third a figure for each level."""
    design, formulas = fit.design, fit.batch.formulas
    if not formulas.response.has_residual:
        yield from generalised.groups(fit, factors, response, words)
        return
    levels = [marginal.fixed_factors(design)[name].levels for name in factors]
    shape = (*map(len, levels), 1, 1)[:3]
    estimate, lower, upper = (each.reshape(shape) for each in fit.cell_means(factors))
    along, colour, panel = np.unravel_index(marginal.cell_codes(design, factors)[fit.drawn_rows], shape)
    values, titles = design.response[fit.drawn_rows], tuple(formulas.title([name]) for name in factors)
    width = 0.7 / shape[1]

    def named(factor: int, level: int) -> Text:
        return [titles[factor], " = ", words.value(levels[factor][level])] if factor < len(factors) else ""

    for page in range(shape[2]):
        marks: list[Mark] = []
        for series in range(shape[1]):
            offset, own = (series - (shape[1] - 1) / 2) * width, (colour == series) & (panel == page)
            jitter = 0.35 * width * raw_data.jitter(own.sum())
            places, cells = np.arange(shape[0]) + offset + 0.15 * width, np.s_[:, series, page]
            marks.append(
                Points(along[own] + offset - 0.2 * width + jitter, values[own], series=series, faint=True)
            )
            if shape[1] > 1:  # lines that are not parallel show the interaction
                marks.append(Line(places, estimate[cells], series=series))
            marks.append(Intervals(places, lower[cells], upper[cells], series=series))
            marks.append(Points(places, estimate[cells], named(1, series), series))
        x = Axis(titles[0], categories=[words.value(level) for level in levels[0]])
        figure = plots.worded("groups", x, Axis(response), marks, words, y=response, names=titles[:2])
        yield plots.captioned(figure, words("figure.panel", within=named(2, page)) if shape[2] > 1 else "")


def scatter(fit: Fit, name: str, moderator: str | None, response: Text, words: Words) -> Figure:
    """A scatter plot, with a fitted line at each level of a `moderator`, or at three of its values."""
    design, formulas = fit.design, fit.batch.formulas
    if not formulas.response.has_residual:
        return generalised.scatter(fit, name, moderator, response, words)
    numeric, factors = marginal.numeric_variables(design), marginal.fixed_factors(design)
    x, y = numeric[name][fit.drawn_rows], design.response[fit.drawn_rows]
    centre, marks = overall(numeric[name], design.weights)[0], list[Mark]()
    # A line in one variable would be wrong beside a function of it, such as its square.
    lines = not formulas.sharing_a_column(name) and fit.batch.engine.within_reach(fit.model)
    by_level = moderator in factors and len(factors[moderator].levels) <= _SERIES
    held: list[tuple[Text, dict[str, float]]] = [("", {})]
    if moderator and by_level:
        held = [
            ([formulas.title([moderator]), " = ", words.value(level)], {})
            for level in factors[moderator].levels
        ]
    elif moderator in numeric:
        sd = overall(numeric[moderator], design.weights)[1]
        held = [
            ([formulas.title([moderator]), " = ", words(f"at.{int(sds) + 1}")], {moderator: sds * sd})
            for sds in AT_SDS.values()
        ]
    if not by_level:
        marks.append(Points(x, y, series=MUTED if len(held) > 1 else 0))
    for series, (label, at) in enumerate(held):
        own = (
            factors[moderator].narrow[fit.drawn_rows] == series
            if moderator and by_level
            else np.ones(len(x), bool)
        )
        if by_level:
            marks.append(Points(x[own], y[own], label, series))
        if lines and own.any():
            ends = [x[own].min(), x[own].max()]
            cells = [
                fit.cell_means([moderator] if moderator and by_level else [], {**at, name: end - centre})
                for end in ends
            ]
            marks.append(
                Line(
                    ends, [each.mean[series * by_level] for each in cells], "" if by_level else label, series
                )
            )
    title = formulas.title([name])
    figure = plots.worded("scatter", Axis(title), Axis(response), marks, words, y=response, predictor=title)
    return plots.captioned(figure, words("figure.fitted_lines", count=len(held)) if lines else "")
