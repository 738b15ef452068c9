"""The tables of an outlier analysis."""

import numpy as np

from bayesdsl.arrays import Array, Ints
from bayesdsl.families.outliers.model import Reading
from bayesdsl.families.outliers.report.naming import (
    Screened,
    flagged,
    most_extreme,
    name_of,
    unusual_columns,
    value_and_expected,
)
from bayesdsl.report import tables
from bayesdsl.report.document import Column, Strong, Table, Text, joined
from bayesdsl.report.review import SOUGHT, log_prior_needed
from bayesdsl.report.wording import Words

NARROW = 8  # variables, up to which their values stand in the table of rows


def _names(analysis: Screened, rows: Ints, words: Words) -> list[Column]:
    """The group, number and `id` of each row, and the swept values."""
    columns = dict(zip(analysis.varying, tables.row_columns(analysis, rows, words), strict=True))
    for name in ("row", analysis.model.identifier):
        if isinstance(name, str):
            head = words("column.row") if name == "row" else name
            columns[name] = Column(
                head, [name_of(value) for value in analysis.inputs[name][rows].tolist()], name == "row"
            )
    return list(columns.values())


def all_rows(analysis: Screened, words: Words) -> Table:
    return _of_rows(analysis, np.arange(len(analysis)), words("rows.all"), words)


def flagged_rows(analysis: Screened, most: int, words: Words) -> Table:
    rows = flagged(analysis)
    cut = words("rows.cut", shown=most, total=len(rows)) if len(rows) > most else ""
    return _of_rows(analysis, most_extreme(analysis, rows, most), words("rows.flagged"), words, cut)


def _of_rows(analysis: Screened, rows: Ints, caption: Text, words: Words, more: Text = "") -> Table:
    model = analysis.model
    aside = ~model.fitted.kept[rows]
    columns = _names(analysis, rows, words)
    readings = [
        [_reading(Reading(reading), words), "†" * left_out]
        for reading, left_out in zip(model.reading[rows].tolist(), aside.tolist(), strict=True)
    ]
    columns += [
        Column(words("column.reading"), readings, numeric=False),
        tables.column(
            words("symbol.probability"), analysis.log_posterior["outlier"][rows], words, "log_probability"
        ),
    ]
    if model.standard_error is not None:
        errors = model.standard_error[rows].tolist()
        columns.append(Column(words("column.se"), [words.numbers.number(error, 2) for error in errors]))
    columns.append(tables.column(words("symbol.bf"), analysis.log_bf["outlier"][rows], words, "bf"))
    if model.regression:
        residuals = model.residuals(rows)
        columns.append(Column(words("column.z"), tables.aligned(residuals.z, words, 1)))
        columns.append(Column(words("column.fitted"), tables.aligned(residuals.fitted, words)))
    else:
        columns.append(Column(words("column.mahalanobis"), tables.aligned(model.fitted.size[rows], words, 1)))
    if model.several_populations:
        numbers = model.population_numbers[model.fitted.population[rows]]
        columns.append(tables.column(words("column.population"), numbers, words))
    if any(unusual := [unusual_columns(analysis, row, words) for row in rows]):
        columns.append(Column(words("column.unusual"), unusual, numeric=False))
    if len(model.columns) <= NARROW:
        columns += [_as_given(name, values, words) for name, values in model.data(rows).items()]
    dagger = words("rows.aside") if aside.any() else ""
    return Table(caption, columns, joined([words("rows.measure"), words("rows.note"), dagger, more]))


def _reading(reading: Reading, words: Words) -> Text:
    word = words(f"word.{reading.name}")
    return Strong(word) if reading > Reading.ordinary else word if reading == Reading.unscreened else ""


def _as_given(name: str, values: Array, words: Words) -> Column:
    """Data with the decimals that they were recorded to, if those are few."""
    if values.dtype.kind == "f" and np.abs(there := values[~np.isnan(values)]).max(initial=0) < 1e9:
        for decimals in range(5):
            if (there == there.round(decimals)).all():
                return Column(name, [words.numbers.fixed(value, decimals) for value in values.tolist()])
    return tables.column(name, values, words)


def unusual_cells(analysis: Screened, rows: Ints, words: Words) -> Table:
    cells = analysis.model.unusual
    among = np.flatnonzero(np.isin(cells.row, rows))
    at = among[: tables.SHOWN]
    pairs = [value_and_expected(cells, place, words) for place in at]
    variables = np.array(analysis.model.target.names, dtype=object)[cells.column[at]]
    columns = [
        *_names(analysis, cells.row[at], words),
        tables.column(words("column.variable"), variables, words),
        Column(words("column.value"), [value for value, _ in pairs]),
        Column(words("column.expected"), [expected for _, expected in pairs]),
        Column(words("column.z"), tables.aligned(cells.z[at], words, 10)),
    ]
    cut = words("cells.cut", shown=len(at), total=len(cells.z)) if len(at) < len(cells.z) else ""
    return Table(words("cells.caption"), columns, joined([words("cells.note"), cut]))


def samples(analysis: Screened, words: Words) -> Table:
    """The groups and swept values; if they are too many to list, those with most outliers."""
    table = analysis.model.summary()
    chosen = np.sort(np.argsort(-table["n_outliers"], kind="stable")[: tables.SHOWN])
    columns = [
        tables.column(tables.input_heading(analysis, name, words), values[chosen], words, "exact")
        if name in analysis.varying
        else tables.column(tables.heading(name, words), values[chosen], words)
        for name, values in table.items()
    ]
    total = len(table["n_outliers"])
    cut = words("samples.cut", shown=len(chosen), total=total) if len(chosen) < total else ""
    return Table(words("samples.caption"), columns, cut)


def descriptives(analysis: Screened, words: Words) -> Table:
    """Each variable's means and standard deviations, with the decimals that its smaller spread needs."""
    table = dict(analysis.model.descriptives())
    variables = tables.column(words("column.variable"), table.pop("variable"), words)
    lines = [
        tables.aligned(np.array(line), words, min(line[1::2])) for line in zip(*table.values(), strict=True)
    ]
    columns = [Column(tables.heading(name, words), cells) for name, *cells in zip(table, *lines, strict=True)]
    return Table(words("table.descriptives"), [variables, *columns])


def populations(analysis: Screened, words: Words) -> Table:
    return tables.table(words("table.populations"), analysis.model.population_table(), words)


def transformations(analysis: Screened, words: Words) -> Table:
    table, note = analysis.model.transformations(), words("table_note.transformations")
    return tables.table(
        words("table.transformations"), table, words, {"power": "number", "origin": "number"}, note
    )


def prior_needed(analysis: Screened, rows: Ints, words: Words) -> Table:
    used = np.broadcast_to(analysis.log_prior[:, 1], len(analysis))[rows]
    columns = [
        tables.column(words("column.prior_probability"), used, words, "log_probability"),
        tables.column(
            words("review.needed_column"), log_prior_needed(analysis, rows, 1), words, "log_probability"
        ),
    ]
    caption = words("needed.caption", sought=words.numbers.percent(SOUGHT))
    return Table(caption, [*_names(analysis, rows, words), *columns])
