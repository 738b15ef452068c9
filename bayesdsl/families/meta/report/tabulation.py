"""The tables of a meta-analysis."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns
from bayesdsl.families.meta.refits import Refits
from bayesdsl.families.meta.report.sentences import Result
from bayesdsl.families.parameter.report import estimation
from bayesdsl.report import evidence, tables
from bayesdsl.report.document import Column, Table, Text, joined
from bayesdsl.report.estimates import intervals
from bayesdsl.report.runs import plain
from bayesdsl.report.wording import Words
from bayesdsl.results.columns import labelled


def estimates(analysis: Result, words: Words) -> Iterator[Table]:
    """For a single result: tables of the evidence for heterogeneity and bias, and of the estimates."""
    model = analysis.model
    if model.inclusion:
        log_bf = np.concatenate(list(model.inclusion.values()))
        columns = [
            Column(
                words("column.feature"), [words(f"column.{name}") for name in model.inclusion], numeric=False
            ),
            tables.column(words("column.inclusion"), log_bf, words, "bf"),
            tables.column(words("column.posterior"), special.log_expit(log_bf), words, "log_probability"),
        ]
        yield Table(words("caption.inclusion"), columns, words("table_note.inclusion"))
    if found := estimation.estimates(analysis):
        first = np.zeros(1, np.intp)
        shown = {"mean_effect": found, "overall": model.overall(first)}
        shown |= spread._asdict() if (spread := model.spread(first)) else {}
        if "heterogeneity" not in model.inclusion:
            shown.pop("tau_if_random", None)
        names = [words(f"column.{name}", **estimation.named(analysis, words)) for name in shown]
        cells = [intervals(each, words)[0] for each in shown.values()]
        columns = [
            Column(words("column.quantity"), names, numeric=False),
            Column(words("column.estimated"), cells),
        ]
        yield Table(
            words("caption.estimates"),
            columns,
            joined([_assuming(analysis, words), words("table_note.overall")]),
        )


def by_row(analysis: Result, words: Words) -> Iterator[Table]:
    """For several results: a table of the evidence for heterogeneity and bias, tau and the prediction."""
    model, rows = analysis.model, tables.shown(len(analysis))
    columns = [
        tables.column(words(f"column.log_bf_{name}"), log_bf[rows], words, "bf")
        for name, log_bf in model.inclusion.items()
    ]
    if spread := model.spread(rows):
        heads = (words("column.tau"), words("column.prediction"))
        columns += [
            Column(head, intervals(found, words))
            for head, found in zip(heads, (spread.tau, spread.prediction), strict=True)
        ]
    if columns:
        sizes = tables.column(words("column.count"), analysis.inputs["studies"][rows], words)
        note = _assuming(analysis, words) if spread else ""
        yield tables.by_row(words("caption.by_row"), [sizes, *columns], analysis, words, note)


def moderators(analysis: Result, words: Words) -> Iterator[Table]:
    if analysis.model.settings.moderators:
        yield _worded("moderators", analysis.model.moderators_table(), words)
        if analysis.model.coefficients:
            yield _worded("coefficients", analysis.model.coefficients, words)


def models(analysis: Result, words: Words) -> Iterator[Table]:
    if analysis.model.settings.side:  # or else it only repeats the evidence for heterogeneity
        columns = dict(analysis.model.models_table)
        for name in ("effects", "bias"):
            columns[name] = np.array([plain(words(f"word.{value}")) for value in columns[name]], dtype=object)
        yield _worded("models", columns, words)


def refitted(analysis: Result, words: Words) -> Iterator[Table]:
    if analysis.monitoring:
        yield _refits("cumulative", analysis.model.cumulative, analysis, words)
    if refits := analysis.model.without_each:
        yield _refits("leave_one_out", refits, analysis, words)


def classical(analysis: Result, words: Words) -> Table:
    rows = tables.shown(len(analysis))
    columns = {**analysis.model.classical(rows), **analysis.model.heterogeneity_test(rows)}
    if analysis.model.framing.side:
        columns = {"one_sided" if name == "p_value" else name: values for name, values in columns.items()}
    note = words("table_note.classical_random" if analysis.model.tau else "table_note.classical_common")
    styles = {"Q_df": "exact", "Q_p_value": "p_value", "I2": "percent"}
    return tables.table(
        words("caption.classical"), labelled(columns, analysis.model.rows.names, rows), words, styles, note
    )


def _refits(name: str, refits: Refits, analysis: Result, words: Words) -> Table:
    lines, logs = tables.shown(len(refits.row)), refits.evidence.log_marginal
    columns = tables.row_columns(analysis, refits.row[lines], words)
    columns.append(tables.column(words(f"column.{name}"), refits.study[lines], words))
    for at in range(1, logs.shape[1]):
        head, sign = evidence.directed(analysis, at, 0)
        columns.append(tables.column(head, sign * (logs[lines, at] - logs[lines, 0]), words, "bf"))
    if refits.estimate:
        columns.append(Column(words("column.estimated"), intervals(refits.estimate, words, lines)))
    return Table(words(f"caption.{name}"), columns, tables.cut_note(len(lines), len(logs), words))


def _worded(name: str, columns: Columns, words: Words) -> Table:
    return tables.table(words(f"caption.{name}"), columns, words, note=words(f"table_note.{name}"))


def _assuming(analysis: Result, words: Words) -> Text:
    mixed = words("table_note.mixed") if analysis.model.settings.effects == "averaged" else ""
    return joined([words("estimate.note", assuming=estimation.assuming(analysis, words)), mixed])
