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
)
from bayesdsl.report import tables
from bayesdsl.report.document import (
    Column,
    Strong,
    Table,
    Text,
    joined,
)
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


def flagged_rows(analysis: Screened, most: int, words: Words) -> Table:
    rows = flagged(analysis)
    cut = words("rows.cut", shown=most, total=len(rows)) if len(rows) > most else ""
    return of_rows(analysis, most_extreme(analysis, rows, most), words("rows.flagged"), words, cut)


def of_rows(analysis: Screened, rows: Ints, caption: Text, words: Words, more: Text = "") -> Table:
    model = analysis.model
    aside = ~model.fitted.kept[rows]
    columns = _names(analysis, rows, words)
    data = model.data(rows)
    if len(data) <= NARROW:
        columns += [_as_given(name, values, words) for name, values in data.items()]
    if model.regression:
        residuals = model.residuals(rows)
        columns.append(Column(words("column.fitted"), tables.aligned(residuals.fitted, words)))
        columns.append(Column(words("column.z"), tables.aligned(residuals.z, words, 1)))
    else:
        columns.append(Column(words("column.mahalanobis"), tables.aligned(model.distance(rows), words, 1)))
    columns += [
        tables.column(words("symbol.bf"), analysis.log_bf["outlier"][rows], words, "bf"),
        tables.column(
            words("symbol.probability"), analysis.log_posterior["outlier"][rows], words, "log_probability"
        ),
    ]
    if model.standard_error is not None:
        errors = model.standard_error[rows].tolist()
        columns.append(Column(words("column.se"), [words.numbers.number(error, 2) for error in errors]))
    readings = [
        [Strong(words(f"word.{Reading(reading).name}")) if reading else "", "†" * left_out]
        for reading, left_out in zip(model.reading[rows].tolist(), aside.tolist(), strict=True)
    ]
    columns.append(Column(words("column.reading"), readings, numeric=False))
    if any(unusual := [unusual_columns(analysis, row, words) for row in rows]):
        columns.append(Column(words("column.unusual"), unusual, numeric=False))
    dagger = words("rows.aside") if aside.any() else ""
    return Table(caption, columns, joined([words("rows.measure"), words("rows.note"), dagger, more]))


def _as_given(name: str, values: Array, words: Words) -> Column:
    """Data with the decimals that they were recorded to, if those are few."""
    if values.dtype.kind == "f" and np.abs(values).max() < 1e9:
        for decimals in range(5):
            if (values == values.round(decimals)).all():
                return Column(name, [words.numbers.fixed(value, decimals) for value in values.tolist()])
    return tables.column(name, values, words)


def unusual_cells(analysis: Screened, rows: Ints, words: Words) -> Table:
    cells = analysis.model.unusual
    among = np.flatnonzero(np.isin(cells.row, rows))
    at = among[: tables.SHOWN]
    # Each value and what was expected in its place share decimals: two digits of a standard deviation.
    pairs = [
        tables.aligned(np.array([value, expected]), words, 10 * abs((value - expected) / (z or 1)))
        for value, expected, z in zip(cells.value[at], cells.expected[at], cells.z[at], strict=True)
    ]
    columns = [
        *_names(analysis, cells.row[at], words),
        tables.column(
            words("column.variable"),
            np.array(analysis.model.subject.names, dtype=object)[cells.column[at]],
            words,
        ),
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
        tables.column(
            tables.input_heading(analysis, name, words)
            if name in analysis.varying
            else tables.heading(name, words),
            values[chosen],
            words,
            "exact" if name in analysis.varying else None,
        )
        for name, values in table.items()
    ]
    total = len(table["n_outliers"])
    cut = words("samples.cut", shown=len(chosen), total=total) if len(chosen) < total else ""
    return Table(words("samples.caption"), columns, cut)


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
