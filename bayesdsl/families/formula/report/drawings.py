"""The figures of a comparison of models."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesdsl.families.formula.report import profiles
from bayesdsl.families.formula.report.estimation import leading_interaction, supported
from bayesdsl.families.formula.report.naming import (
    Models,
    as_label,
    baseline_heading,
    best_first,
    inclusion_heading,
    titles,
)
from bayesdsl.families.formula.tables import Effects
from bayesdsl.numerics.ranking import largest
from bayesdsl.report import plots
from bayesdsl.report.document import MUTED, Axis, Bars, Figure, Line, Mark, Points, Rule, Text
from bayesdsl.report.tables import input_heading, shown
from bayesdsl.report.wording import Words

_MODELS = 8
_CATEGORIES = 30
_SERIES = 6


def figures(analysis: Models, words: Words) -> Iterator[Figure]:
    return (_one if len(analysis) == 1 else _many)(analysis, words)


def _one(analysis: Models, words: Words) -> Iterator[Figure]:
    model, sign = analysis.model, analysis.presentation.sign
    yield from _data(analysis, words)
    if len(analysis.hypotheses) > 2:  # two bars would say less than the table
        yield _models(analysis, words)
        if model.effects:
            yield _effects(model.effects, analysis, words)
    if curve := model.robustness_curve:
        labels = _ranked(curve.followed[1:], analysis, words)
        lines = [
            Line(curve.factors, sign * curve.log_bf[:, 1 + at], label, at) for at, label in enumerate(labels)
        ]
        x, y = Axis(words("axis.factor"), "log"), Axis(baseline_heading(analysis, words), "ln")
        yield _figure("leaders", words, x, y, [*lines, Rule("x", 1)])
    if not (model.estimable and model.formulas.response.has_residual):
        return
    fitted, residual, expected = model.fit().residuals()
    y, ends = Axis(words("axis.residual")), [expected.min(), expected.max()]
    yield _figure("residuals", words, Axis(words("axis.fitted")), y, [Rule("y", 0), Points(fitted, residual)])
    marks: list[Mark] = [Line(ends, ends, series=MUTED), Points(expected, residual)]
    yield _figure("quantiles", words, Axis(words("axis.expected")), y, marks)


def _many(analysis: Models, words: Words) -> Iterator[Figure]:
    """The Bayes factor of each effect, or of each named model, over the results."""
    if effects := analysis.model.effects:
        log_bf = effects.log_bf_matched.reshape(len(analysis), -1)
        labels: list[Text] = [*titles(effects.term[: log_bf.shape[1]], analysis)]
        title = inclusion_heading(analysis, words)
    else:
        log_bf, title = analysis.log_bf.matrix[:, 1:], baseline_heading(analysis, words)
        labels = [as_label(at, analysis, words) for at in range(1, len(analysis.hypotheses))]
    drawn = np.sort(largest(np.fmax.reduce(log_bf, initial=-np.inf), _SERIES))
    log_bf = analysis.presentation.sign * log_bf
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


def _ranked(models: Sequence[int], analysis: Models, words: Words) -> list[Text]:
    """Long names are cut, so each of several leading models also has its rank, the same in every figure."""
    ranks = {model: f"{rank}. " for rank, model in enumerate(best_first(analysis, _MODELS).tolist(), 1)}
    return [[ranks.get(model, "") * (len(models) > 1), as_label(model, analysis, words)] for model in models]


def _models(analysis: Models, words: Words) -> Figure:
    best = best_first(analysis, _MODELS)
    bars = Bars(np.arange(len(best)), np.exp(analysis.log_posterior.matrix[0, best]))
    x, y = (
        Axis(words("axis.posterior"), include=(0,)),
        Axis(categories=_ranked(best.tolist(), analysis, words)),
    )
    return _figure("models", words, x, y, [bars], best=as_label(best[0], analysis, words))


def _effects(effects: Effects, analysis: Models, words: Words) -> Figure:
    drawn = np.sort(largest(np.fmax(effects.log_bf_matched, -np.inf), _CATEGORIES))
    matched, across_all, places = (
        effects.log_bf_matched[drawn],
        effects.log_bf_all[drawn],
        np.arange(len(drawn)),
    )
    matched, across_all = (analysis.presentation.sign * logs for logs in (matched, across_all))
    marks: list[Mark] = [Points(matched, places)]
    if any(term.variables[1:] for term in effects.term):  # with no interactions they are the same
        marks = [
            Points(matched, places - 0.12, words("legend.matched")),
            Points(across_all, places + 0.12, words("legend.all"), series=1),
        ]
    x, y = (
        Axis(inclusion_heading(analysis, words), "ln", include=(0,)),
        Axis(categories=titles(effects.term[drawn], analysis)),
    )
    figure = _figure("effects", words, x, y, [Rule("x", 0), *marks])
    return (
        figure._replace(caption=words("figure.effects.turned")) if analysis.presentation.sign < 0 else figure
    )


def _data(analysis: Models, words: Words) -> list[Figure]:
    """The response by group, and against the best-supported numeric variable. An interaction comes first."""
    model, fit = analysis.model, analysis.model.fit()
    formulas = model.formulas
    response, interaction = words.fitting("response", **analysis.facts), leading_interaction(analysis)
    focus = interaction.variables if interaction else ()
    asked = next(
        (name for name, each in formulas.predictors.items() if each.title == analysis.presentation.x_axis), ""
    )
    ranked = list(
        dict.fromkeys(
            [
                asked,
                *focus,
                *(name for term in supported(analysis) for name in term.variables),
                *(name for term in model.tested for name in term.variables),
                *formulas.predictors,
            ]
        )
    )
    factors, numeric = (
        [name for name in ranked if name in names] for names in (formulas.factors, formulas.numeric)
    )
    # A kept factor is drawn only where no factor is tested, and then after the tested slope.
    tested = {asked, *(name for term in model.tested for name in term.variables)}
    factors = [name for name in factors if name in tested] or factors
    found = list[Figure]()
    most = max(2, len(set(factors) & set(focus)))
    if model.estimable and (axes := profiles.axes(fit, factors, most, analysis.presentation.x_axis)):
        found += profiles.groups(fit, axes, response, words)
    if numeric:
        moderator = (
            next((name for name in focus if name != numeric[0]), None) if numeric[0] in focus else None
        )
        figure = profiles.scatter(fit, numeric[0], moderator or next(iter(factors), None), response, words)
        first = moderator or numeric[0] == asked or not tested & set(factors)
        found.insert(0 if first else len(found), figure)
    return found


def _figure(name: str, words: Words, x: Axis, y: Axis, marks: Sequence[Mark], **values: object) -> Figure:
    return plots.worded(name, x, y, marks, words, x=x.label, y=y.label, **values)
