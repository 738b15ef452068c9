"""What is said and drawn of a generalised response: fitted proportions, rates or survival, over the data."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators import marginal_means as marginal
from bayesdsl.evaluators.descriptives import overall
from bayesdsl.evaluators.engine import Combinations, Estimates
from bayesdsl.evaluators.generalised.cox import kaplan_meier
from bayesdsl.families.formula import predictions
from bayesdsl.families.formula.batches import Batches
from bayesdsl.families.formula.comparisons import AT_SDS
from bayesdsl.families.formula.fit import Fit
from bayesdsl.families.formula.generalised import Counts, Generalised, Ordinal, Outcomes, Survival
from bayesdsl.families.formula.means import as_number
from bayesdsl.report import plots
from bayesdsl.report.document import Axis, Band, Figure, Intervals, Line, Mark, Points, Text
from bayesdsl.report.wording import Words

_SERIES = 6
_BINS = 8
_STEPS = 400  # of an observed survival curve


def sentences(batches: Batches, words: Words) -> Iterator[Text]:
    """What the response is taken to be."""
    response, (sample, *others) = batches.formulas.response, batches.samples
    assert isinstance(sample, Outcomes)
    name, *more = response.outcomes
    yield words.fitting("counted", response=words.get("each_response") if more else name, **response.facts)
    if isinstance(response, Ordinal) and not more:
        yield _ends(batches, words)
    if isinstance(response, Counts) and (response.stated or not batches.relaxed):
        yield words(f"counts.{response.stated or 'poisson'}")
    if all(other is sample for other in others) and (
        isinstance(response, Survival) or sample.outcomes > sample.size
    ):
        yield words("events", count=round(sample.outcomes))
    yield words.fitting("estimates.offset", **response.facts)


def _ends(batches: Batches, words: Words) -> Text:
    """The lowest and the highest category, each with the score that it has in a mean rating."""
    samples = (each for each in batches.samples if isinstance(each, Outcomes))
    names = {score: name for each in samples for name, score in each.categories.items()}
    lowest, highest = (
        words.value(names[score])
        if as_number(names[score]) == score
        else words("scored", name=names[score], score=score)
        for score in (min(names), max(names))
    )
    return words("categories", lowest=lowest, highest=highest)


def groups(fit: Fit, factors: Sequence[str], response: Text, words: Words) -> Iterator[Figure]:
    """The first factor lies along the axis, a second has colours, and a third a figure for each level."""
    kind, levels = (
        fit.batch.formulas.response,
        [marginal.fixed_factors(fit.design)[name].levels for name in factors],
    )
    if isinstance(kind, Survival):
        for name in (name for name, own in zip(factors, levels, strict=True) if len(own) <= _SERIES):
            functions = marginal.means(fit.design, fit.model, [name])
            yield _survival(
                fit,
                name,
                functions,
                marginal.cell_codes(fit.design, [name]),
                _labels(fit, name, words),
                words,
            )
        return
    shape, titles = (*map(len, levels), 1, 1)[:3], tuple(fit.batch.formulas.title([name]) for name in factors)
    fitted = [each.reshape(shape) for each in fit.cell_means(factors)]
    observed = _observed(fit, marginal.cell_codes(fit.design, factors), prod(shape)).reshape(shape)
    x = Axis(titles[0], categories=[words.value(level) for level in levels[0]])
    labels = _labels(fit, factors[1], words) if factors[1:] else [""]
    for page in range(shape[2]):
        marks = _compared(observed[..., page].T, Estimates(*(each[..., page].T for each in fitted)), labels)
        figure = plots.worded(
            "groups", x, _scale(fit, response, words), marks, words, y=response, names=titles[:2]
        )
        within = words("figure.panel", within=_labels(fit, factors[2], words)[page]) if factors[2:] else ""
        yield plots.captioned(figure, within)
    if isinstance(kind, Ordinal) and shape[0] <= _SERIES:
        yield _categories(fit, factors[0], response, words)


def scatter(fit: Fit, name: str, moderator: str | None, response: Text, words: Words) -> Figure:
    """The fitted curve at each level of a `moderator`, over the data in bins."""
    design, formulas = fit.design, fit.batch.formulas
    numeric, factors = marginal.numeric_variables(design), marginal.fixed_factors(design)
    x, title = numeric[name], formulas.title([name])
    centre, sd = overall(x, design.weights)
    if isinstance(formulas.response, Survival):
        functions = [marginal.means(design, fit.model, at={name: sds * sd}) for sds in AT_SDS.values()]
        named: list[Text] = [[title, " = ", words(f"at.{place}")] for place in range(len(AT_SDS))]
        return _survival(fit, name, marginal.stacked(functions), None, named, words)

    by = [moderator] if moderator in factors and len(factors[moderator].levels) <= _SERIES else []
    group, labels = marginal.cell_codes(design, by), _labels(fit, by[0], words) if by else [""]
    # A curve in one variable would be wrong beside a function of it, such as its square.
    alone = not formulas.sharing_a_column(name)
    grid = np.linspace(x.min(), x.max(), 25)
    functions = [marginal.means(design, fit.model, by, {name: value - centre}) for value in grid]
    estimate, lower, upper = (
        each.reshape(len(grid), -1).T for each in fit.predicted(marginal.stacked(functions))
    )
    marks: list[Mark] = []
    for series, label in enumerate(labels):
        own = np.flatnonzero(group == series)
        edges = np.quantile(x[own], np.linspace(0, 1, min(_BINS, max(len(own) // 10, 3)) + 1)[1:-1])
        bins = np.full(len(x), _BINS)
        bins[own] = np.searchsorted(edges, x[own])
        if alone:
            marks += [
                Band(grid, lower[series], upper[series], series=series),
                Line(grid, estimate[series], series=series),
            ]
        marks.append(
            Points(_observed(fit, bins, _BINS, x)[:_BINS], _observed(fit, bins, _BINS)[:_BINS], label, series)
        )
    figure = plots.worded(
        "scatter", Axis(title), _scale(fit, response, words), marks, words, y=response, predictor=title
    )
    return plots.captioned(figure, words("figure.fitted_lines", count=len(labels)) if alone else "")


def _categories(fit: Fit, factor: str, response: Text, words: Words) -> Figure:
    sample, fitted = predictions.outcomes_of(fit), predictions.chances(fit, factor)
    cell = marginal.cell_codes(fit.design, [factor]) * len(sample.categories) + sample.response.astype(
        np.intp
    )
    counts = np.bincount(cell, sample.counts, fitted.mean.size).reshape(fitted.mean.shape)
    marks = _compared(counts / counts.sum(axis=1, keepdims=True), fitted, _labels(fit, factor, words))
    x = Axis(response, categories=[words.value(each) for each in sample.categories])
    name = fit.batch.formulas.title([factor])
    return plots.worded("categories", x, Axis(include=(0,)), marks, words, y=response, name=name)


def _survival(
    fit: Fit, name: str, functions: Combinations, group: Ints | None, labels: Sequence[Text], words: Words
) -> Figure:
    """A figure of fitted survival curves, with the Kaplan-Meier curve of each `group` if there are any."""
    sample, marks = predictions.outcomes_of(fit), list[Mark]()
    times, (estimate, lower, upper) = predictions.posterior_of(fit).survival(functions, fit.level)
    times = np.append(0, times.repeat(2))  # steps: survival falls only at an event
    for series, label in enumerate(labels):
        middle, low, high = (np.append(1, each[series]).repeat(2)[:-1] for each in (estimate, lower, upper))
        marks += [Band(times, low, high, series=series), Line(times, middle, label, series)]
        if group is not None:
            own = group == series
            at, chances = kaplan_meier(sample.response[own], sample.extra[own], sample.counts[own])
            some = slice(None, None, len(at) // _STEPS + 1)
            marks.append(Points(at[some], chances[some], series=series, faint=True))
    title = fit.batch.formulas.title([name])
    figure = plots.worded("survival", Axis(include=(0,)), Axis(limits=(0, 1)), marks, words, name=title)
    key = "figure.kaplan_meier" if len(fit.terms) == 1 else "figure.kaplan_meier_unadjusted"
    return plots.captioned(figure, words(key) if group is not None else "")


def _compared(observed: Floats, fitted: Estimates, labels: Sequence[Text]) -> list[Mark]:
    """Each is shaped (series, places along the axis). An observed value stands just left of its estimate."""
    (estimate, lower, upper), marks, width = fitted, list[Mark](), 0.7 / len(labels)
    for series, label in enumerate(labels):
        places = np.arange(observed.shape[1]) + (series - (len(labels) - 1) / 2) * width
        marks.append(Points(places - min(0.2 * width, 0.06), observed[series], series=series, faint=True))
        if len(labels) > 1:
            marks.append(Line(places, estimate[series], series=series))
        marks += [
            Intervals(places, lower[series], upper[series], series=series),
            Points(places, estimate[series], label, series),
        ]
    return marks


def _observed(fit: Fit, group: Ints, groups: int, values: Floats | None = None) -> Floats:
    """The proportion, rate or mean rating of each group, or else its mean of other `values`."""
    response = fit.batch.formulas.response
    assert isinstance(response, Generalised)
    shown, weights = response.shown(fit.batch.samples[0])
    with np.errstate(invalid="ignore"):
        total = np.bincount(group, weights * (shown if values is None else values), groups)
        return np.asarray(total / np.bincount(group, weights, groups), float)


def _labels(fit: Fit, factor: str, words: Words) -> list[Text]:
    title = fit.batch.formulas.title([factor])
    return [[title, " = ", words.value(level)] for level in marginal.fixed_factors(fit.design)[factor].levels]


def _scale(fit: Fit, response: Text, words: Words) -> Axis:
    label = words.fitting("axis.counted", "axis.mean", y=response, **fit.batch.formulas.response.facts)
    # Accuracies crowd near 1, where an axis from 0 would hide their intervals.
    return Axis(label, include=(0,) if isinstance(fit.batch.formulas.response, Counts) else ())
