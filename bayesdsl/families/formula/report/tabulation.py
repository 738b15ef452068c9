"""The tables of a comparison of linear models."""

import numpy as np

from bayesdsl.arrays import Columns
from bayesdsl.families.formula.report.naming import (
    as_label,
    baseline_heading,
    best_first,
    followed,
    names,
    readable,
    readable_terms,
    sides,
)
from bayesdsl.families.formula.report.sentences import model_prior
from bayesdsl.report import evidence
from bayesdsl.report.document import Column, Table, Text, joined
from bayesdsl.report.tables import (
    STYLES,
    by_multiple,
    column,
    cut_note,
    heading,
    in_data_units,
    input_heading,
    row_columns,
    shown,
)
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

MODELS_SHOWN = 12
_SIDES = {1: "for", -1: "against", 0: "inconclusive"}


def models(analysis: Analysis, words: Words) -> Table:
    """The best models, and the baseline wherever it ranks."""
    best = best_first(analysis, MODELS_SHOWN)
    chosen = best if 0 in best else np.append(best, 0)
    log_bf = analysis.log_bf.matrix[0, chosen]
    labels = [
        evidence.stated(analysis, name, words) if analysis.statements else as_label(name, analysis, words)
        for name in analysis.names(chosen)
    ]
    columns = [
        Column(words("column.model"), labels, numeric=False),
        column(words("column.model_prior"), analysis.log_prior[0, chosen], words, "log_probability"),
        column(
            words("column.model_posterior"),
            analysis.log_posterior.matrix[0, chosen],
            words,
            "log_probability",
        ),
        column(baseline_heading(analysis, words), log_bf, words, "bf"),
        column(words("against.best"), log_bf - log_bf[0], words, "bf"),
    ]
    if "fit" in analysis.curves:
        cells = [words.numbers.fixed(r2, 3) for r2 in analysis.curves["fit"]["R2"][chosen].tolist()]
        columns.append(Column(heading("R2", words), cells))
    note = joined([_constant(analysis, words), cut_note(len(chosen), len(analysis.hypotheses), words)])
    return Table(words("table.models"), columns, note)


def results(analysis: Analysis, words: Words) -> Table:
    """For many results: the best model of each."""
    rows = shown(len(analysis))
    posterior, log_bf = analysis.log_posterior.matrix[rows], analysis.log_bf.matrix[rows]
    best, second = np.argsort(-posterior, axis=1, kind="stable")[:, :2].T
    columns = [
        *row_columns(analysis, rows, words),
        *([column(heading("n", words), sizes[rows], words)] if np.ptp(sizes := analysis.inputs["n"]) else []),
        Column(
            words("column.best"), [as_label(name, analysis, words) for name in analysis.names(best)], False
        ),
        column(words("column.model_posterior"), posterior[rows, best], words, "log_probability"),
        column(baseline_heading(analysis, words), log_bf[rows, best], words, "bf"),
        column(words("against.next"), log_bf[rows, best] - log_bf[rows, second], words, "bf"),
    ]
    note = joined([_constant(analysis, words), cut_note(len(rows), len(analysis), words)])
    return Table(words("table.results"), columns, note)


def effects(analysis: Analysis, words: Words) -> Table:
    found = analysis.tables["effects"]
    alike = np.array_equal(found["log_bf_matched"], found["log_bf_all"])
    note = words(f"table_note.effects{'_alike' * alike}", model_prior=model_prior(analysis, words))
    table = _table("effects", found, analysis, words, note)
    log_bf = found["log_bf_matched"][shown(len(found["term"]))]
    grades = [
        words(f"strength.{_SIDES[int(side)]}", grade=evidence.grade(size, analysis.scale, words))
        for size, side in zip(log_bf, sides(log_bf, analysis.scale), strict=True)
    ]
    *before, across_all = table.columns
    strength = Column(words("column.strength"), grades, False)
    if alike:
        return table._replace(columns=[*before[:-1], across_all._replace(head=words("bf_incl")), strength])
    return table._replace(columns=[*before, strength, across_all])


def further(name: str, analysis: Analysis, words: Words) -> Table:
    found = analysis.tables[name]
    model = words("estimates.best" if analysis.statements else "estimates.full")
    notes = [words.get(f"table_note.{name}", model=model)]
    for kind in ("factors", "numeric", "random"):  # each kind of variable may add a sentence
        notes.append(words.get(f"table_note.{name}_{kind}") if analysis.facts[kind] else "")
    return _table(name, found, analysis, words, joined(notes))


def robustness(analysis: Analysis, words: Words) -> Table:
    """A column for each multiple of the prior scales."""
    name = "effects_robustness" if "effects_robustness" in analysis.tables else "robustness"
    found = analysis.tables[name]
    if name == "robustness":
        factors, labels, log_bf = followed(found, analysis, words)
    else:
        factors = np.array(sorted(set(found["factor"])))
        log_bf = found["log_bf_matched"].reshape(len(factors), -1)
        labels = [*readable_terms(found["term"][: log_bf.shape[1]], analysis)]
    lines = [
        (label, column("", logs, words, "bf").cells) for label, logs in zip(labels, log_bf.T, strict=True)
    ]
    columns = by_multiple(
        words("column.model" if name == "robustness" else "column.term"), factors, lines, words
    )
    return Table(words(f"table.{name}", against=baseline_heading(analysis, words)), columns)


def _table(name: str, found: Columns, analysis: Analysis, words: Words, note: Text) -> Table:
    """Columns that are empty throughout are left out."""
    total = len(found["term"])
    rows = shown(total)
    measured = in_data_units(found, rows, words)
    columns = []
    for place, (key, cells) in enumerate(found.items()):
        if place < list(found).index("term"):
            columns.append(
                column(input_heading(analysis, analysis.varying[place], words), cells[rows], words, "exact")
            )
        elif key == "term":
            columns.append(
                Column(heading(key, words), [_term(term, analysis, words) for term in cells[rows]], False)
            )
        elif key in measured:
            columns.append(Column(heading(key, words), measured[key]))
        elif cells.dtype != object:
            columns.append(column(heading(key, words), cells[rows], words, STYLES.get(key)))
        elif any(cells[rows]):
            columns.append(
                Column(heading(key, words), [words.value(cell or "") for cell in cells[rows]], False)
            )
    note = joined([note, cut_note(len(rows), total, words)])
    return Table(words(f"table.{name}"), columns, note)


def _term(term: str | None, analysis: Analysis, words: Words) -> Text:
    if not term:  # the line of descriptives for the response as a whole
        return words.value(analysis.facts["response"] or words("everyone"))
    return words("intercept") if term == "(Intercept)" else readable(term, analysis)


def _constant(analysis: Analysis, words: Words) -> Text:
    terms = readable_terms(names(analysis, "constant"), analysis)
    return words("constant", terms=terms) if terms else ""
