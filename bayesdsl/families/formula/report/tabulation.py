"""The tables of a comparison's models and effects."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.regression import RegressionEngine
from bayesdsl.families.formula.model import HALF_AND_TWICE
from bayesdsl.families.formula.report.estimation import share
from bayesdsl.families.formula.report.naming import (
    Models,
    as_label,
    baseline_heading,
    best_first,
    estimating_model,
    inclusion_symbol,
    sides,
    titles,
)
from bayesdsl.families.formula.report.sentences import model_prior
from bayesdsl.families.formula.space import Searched, Submodels
from bayesdsl.families.formula.tables import Effects, EffectSizes
from bayesdsl.report import evidence
from bayesdsl.report.document import Column, Table, Text, joined
from bayesdsl.report.tables import SHOWN, by_multiple, column, cut_note, heading, row_columns, shown
from bayesdsl.report.wording import Words

MODELS_SHOWN = 12
_SIDES = {1: "for", -1: "against", 0: "inconclusive"}


def models(analysis: Models, words: Words) -> Table:
    """The best models, and the baseline wherever it ranks."""
    space, batch = analysis.model.space, analysis.model.batches[0]
    best = best_first(analysis, 5 if isinstance(space, Searched) else MODELS_SHOWN)
    chosen = best if 0 in best else np.append(best, 0)
    log_bf = analysis.log_bf.matrix[0, chosen]
    labels = [
        evidence.stated(analysis, analysis.hypotheses[at], words)
        if analysis.statements
        else as_label(at, analysis, words)
        for at in chosen.tolist()
    ]
    posterior = analysis.log_posterior.matrix[0, chosen]
    columns = [
        Column(words("column.model"), labels, numeric=False),
        column(words("column.model_prior"), analysis.log_prior[0, chosen], words, "log_probability"),
        column(words("column.model_posterior"), posterior, words, "log_probability"),
        column(baseline_heading(analysis, words), analysis.presentation.sign * log_bf, words, "bf"),
        column(words("against.best"), log_bf - log_bf[0], words, "bf"),
    ]
    if isinstance(batch.engine, RegressionEngine):
        explained = batch.engine.explained(space.held(batch, chosen))
        columns.append(
            Column(heading("R2", words), [words.numbers.fixed(r2, 3) for r2 in explained.tolist()])
        )
    cut = cut_note(len(chosen), len(analysis.hypotheses), words)
    if isinstance(space, Searched):
        cut = words("table_note.searched", weighed=space.searches[0].weighed, listed=len(analysis.hypotheses))
    return Table(words("table.models"), columns, joined([_constant(analysis, words), cut]))


def results(analysis: Models, words: Words) -> Table:
    """For many results: the best model of each."""
    rows = shown(len(analysis))
    posterior, log_bf = analysis.log_posterior.matrix[rows], analysis.log_bf.matrix[rows]
    best, second = np.argsort(-posterior, axis=1, kind="stable")[:, :2].T
    columns = [
        *row_columns(analysis, rows, words),
        *([column(heading("n", words), sizes[rows], words)] if np.ptp(sizes := analysis.inputs["n"]) else []),
        Column(words("column.best"), [as_label(at, analysis, words) for at in best.tolist()], False),
        column(words("column.model_posterior"), posterior[rows, best], words, "log_probability"),
        column(
            baseline_heading(analysis, words), analysis.presentation.sign * log_bf[rows, best], words, "bf"
        ),
        column(words("against.next"), log_bf[rows, best] - log_bf[rows, second], words, "bf"),
    ]
    note = joined([_constant(analysis, words), cut_note(len(rows), len(analysis), words)])
    return Table(words("table.results"), columns, note)


def effects(found: Effects, analysis: Models, words: Words) -> Iterator[Table]:
    """Each table speaks of one set of models: matched ones, and then all, unless they are the same."""
    space = analysis.model.space
    assert isinstance(space, Submodels)
    lines = shown(len(found.term))
    if len(analysis) == 1 and len(found.term) > SHOWN:
        lines = np.argsort(-found.log_bf_matched, kind="stable")[:SHOWN]
    labels = [
        *row_columns(analysis, lines // len(space.terms), words),
        Column(words("column.term"), titles(found.term[lines], analysis), False),
    ]
    chances = [
        column(words("column.prior"), found.prior[lines], words, "probability"),
        column(words("column.posterior"), found.posterior[lines], words, "probability"),
    ]
    alike, cut = not space.contains.any(), cut_note(len(lines), len(found.term), words)
    sizes = analysis.model.fit().effect_sizes if len(analysis) == 1 and analysis.model.estimable else None
    told = {"model_prior": model_prior(space, words)}
    note = joined(
        [words(f"table_note.effects{'_alike' * alike}", **told), _sizes_note(sizes, analysis, words), cut]
    )
    columns = [*labels, *chances * alike, *_evidence(found.log_bf_matched[lines], analysis, words)]
    if sizes:
        columns += _sizes(
            sizes, np.array([sizes.term.tolist().index(term) for term in found.term[lines]]), words
        )
    yield Table(words("table.effects" if alike else "table.effects_matched"), columns, note)
    if not alike:
        columns = [*labels, *chances, _inclusion(found.log_bf_all[lines], analysis, words)]
        yield Table(
            words("table.effects_all"), columns, joined([words("table_note.effects_all", **told), cut])
        )


def effect_sizes(sizes: EffectSizes, analysis: Models, words: Words) -> Table:
    """For named formulas, which have no table of effects to carry them."""
    lines = shown(len(sizes.term))
    columns = [
        Column(words("column.term"), titles(sizes.term[lines], analysis), False),
        *_sizes(sizes, lines, words),
    ]
    return Table(words("table.effect_sizes"), columns, _sizes_note(sizes, analysis, words))


def robustness(analysis: Models, words: Words) -> Iterator[Table]:
    """A column for each multiple of the prior scales."""
    labels: list[Text]
    if by_scale := analysis.model.effects_by_scale:
        name, head = "effects_robustness", words("column.term")
        log_bf = by_scale.log_bf_matched.reshape(len(HALF_AND_TWICE), -1)
        labels = [*titles(by_scale.term[: log_bf.shape[1]], analysis)]
    elif found := analysis.model.robustness:
        name, head, log_bf = "robustness", words("column.model"), found.log_bf[:, 1:]
        labels = [as_label(model, analysis, words) for model in found.followed[1:]]
    else:
        return
    sign = analysis.presentation.sign
    lines = [
        (label, column("", sign * logs, words, "bf").cells)
        for label, logs in zip(labels, log_bf.T, strict=True)
    ]
    caption = words(
        f"table.{name}", against=baseline_heading(analysis, words), name=inclusion_symbol(sign, words)
    )
    yield Table(caption, by_multiple(head, HALF_AND_TWICE, lines, words))


def _inclusion(log_bf: Floats, analysis: Models, words: Words) -> Column:
    sign = analysis.presentation.sign
    return column(inclusion_symbol(sign, words), sign * log_bf, words, "bf")


def _evidence(log_bf: Floats, analysis: Models, words: Words) -> list[Column]:
    grades = [
        words("strength.unknown")
        if np.isnan(side)
        else words(f"strength.{_SIDES[int(side)]}", grade=evidence.grade(size, analysis.scale, words))
        for size, side in zip(log_bf, sides(log_bf, analysis.scale), strict=True)
    ]
    return [_inclusion(log_bf, analysis, words), Column(words("column.strength"), grades, False)]


def _sizes(sizes: EffectSizes, lines: Ints, words: Words) -> list[Column]:
    numbers = words.numbers
    tests = [
        words(
            "f_test",
            F=numbers.fixed(f, 2) if f < 1e6 else numbers.number(f),
            df1=numbers.exact(df1),
            df2=numbers.exact(round(df2, 1)),
        )
        if np.isfinite(f + df1 + df2)
        else words.value(None)
        for f, df1, df2 in np.column_stack([sizes.F, sizes.df1, sizes.df2])[lines].tolist()
    ]
    shares = np.column_stack([sizes.eta_squared, sizes.eta_squared_lower, sizes.eta_squared_upper])[lines]
    return [
        Column(words("column.f_test"), tests),
        column(heading("p_value", words), sizes.p_value[lines], words, "p_value"),
        Column(words("column.eta_squared"), [share(each, words) for each in shares]),
    ]


def _sizes_note(sizes: EffectSizes | None, analysis: Models, words: Words) -> Text:
    if not sizes:
        return ""
    said = words("table_note.sizes", model=estimating_model(analysis, words))
    return joined([said, words("table_note.sizes_random") if analysis.model.formulas.random else ""])


def _constant(analysis: Models, words: Words) -> Text:
    terms = titles(analysis.model.constant, analysis)
    return words("constant", terms=terms) if terms else ""
