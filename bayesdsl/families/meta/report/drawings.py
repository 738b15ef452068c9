"""The figures of a meta-analysis."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from bayesdsl.evaluators.parameter.priors import LINKS
from bayesdsl.families.meta.refits import Refits
from bayesdsl.families.meta.report.sentences import Result
from bayesdsl.families.parameter.report import drawings, estimation
from bayesdsl.report import plots, robustness, tables
from bayesdsl.report.document import MUTED, Axis, Figure, Intervals, Line, Mark, Points, Text, joined
from bayesdsl.report.sections import monitoring
from bayesdsl.report.wording import Words
from bayesdsl.results.records import Estimate

LABELLED = 15  # studies in a funnel plot
SHORT = 4  # letters of a name that fits between its curves; with longer ones, the studies are numbered


def figures(analysis: Result, words: Words) -> Iterator[Figure]:
    if len(analysis) > 1:
        yield from drawings.many(analysis, words)
        yield from monitoring.figures(analysis, words)
        return
    yield _forest(analysis, words)
    if len(analysis.model.studies(0)) > 1:
        yield _funnel(analysis, words)
    if estimation.estimates(analysis):
        yield drawings.density(analysis, words)
    yield from robustness.figure(analysis, words)
    yield from monitoring.figures(analysis, words)
    if (refits := analysis.model.without_each) and refits.estimate:
        yield _without_each(refits, refits.estimate, analysis, words)


def _forest(analysis: Result, words: Words) -> Figure:
    model, studies = analysis.model, analysis.model.studies(0)
    at, value = tables.shown(len(studies)), LINKS[model.settings.scale.link].value
    y, reach = studies.estimates.y[at], special.ndtri((1 + model.level) / 2) * studies.estimates.se[at]
    observed = Estimate(value(y), value(y - reach), value(y + reach))
    marks = [*drawings.null_rule(analysis), *drawings.estimate_marks(observed, at)]
    names: list[Text] = [words.value(name) for name in studies.names[at]]
    spread = model.spread(np.zeros(1, np.intp))
    for key, found in (
        ("pooled", estimation.estimates(analysis)),
        ("new_study", spread and spread.prediction),
    ):
        if found:
            marks += [
                Intervals([len(names)], found.lower, found.upper, series=1),
                Points(found.median, [len(names)], series=1),
            ]
            names.append(words(f"figure.{key}"))
    figure = plots.worded(
        "studies", _axis(analysis, words), Axis(categories=names), marks, words, count=len(at)
    )
    corrected = words("figure.corrected") if model.settings.side else ""
    peto = words("figure.peto") if studies.has_empty_cells else ""
    return plots.captioned(figure, corrected, peto, tables.cut_note(len(at), len(studies), words))


def _funnel(analysis: Result, words: Words) -> Figure:
    """Precision runs upwards. The curves are where a study's two-sided p-value is 0.05."""
    model, studies = analysis.model, analysis.model.studies(0)
    precision, link = 1 / studies.estimates.se, LINKS[model.settings.scale.link]
    precisions = np.geomspace(0.85 * precision.min(), 1.1 * precision.max(), 60)
    edge = special.ndtri(0.975) / precisions
    marks: list[Mark] = [
        Line(-edge, precisions, words("figure.significant"), MUTED),
        Line(edge, precisions, series=MUTED),
    ]
    if found := estimation.estimates(analysis):
        marks.append(Line(link.place(found.median).repeat(2), precisions[[0, -1]], words("figure.pooled"), 1))
    furthest = np.argsort(-np.abs(studies.estimates.y - studies.estimates.pooled(0).centre) * precision)
    named = {at: studies.names[at] for at in sorted(furthest[:LABELLED].tolist())}
    key: list[Text] = []
    if max(map(len, named.values())) > SHORT:
        key = [f"{name} ({at + 1})" for at, name in named.items()]
        named = {at: str(at + 1) for at in named}
    marks.append(
        Points(studies.estimates.y, precision, names=[named.get(at, "") for at in range(len(studies))])
    )
    x = Axis(words("figure.scale.z")) if model.settings.scale.link else _axis(analysis, words)
    figure = plots.worded("funnel", x, Axis(), marks, words, count=len(studies))
    some = words("figure.funnel.some") if len(named) < len(studies) else ""
    return plots.captioned(figure, some, key and words("figure.funnel.key", studies=joined(key, "; ")))


def _without_each(refits: Refits, found: Estimate, analysis: Result, words: Words) -> Figure:
    at = tables.shown(len(refits.row))
    marks = [*drawings.null_rule(analysis), *drawings.estimate_marks(found, at)]
    y = Axis(categories=[words.value(name) for name in refits.study[at]])
    figure = plots.worded("leave_one_out", _axis(analysis, words), y, marks, words)
    return plots.captioned(figure, tables.cut_note(len(at), len(refits.row), words))


def _axis(analysis: Result, words: Words) -> Axis:
    return Axis(words(f"figure.scale.{analysis.model.settings.parameter}"))
