"""The results as one CSV table: a line for each row, or for each of its models or sequential steps."""

import re
from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Columns, Floats, row_count
from bayesdsl.report.exports.cells import Cells, blocks, cells, interleaved
from bayesdsl.report.numbers import Numbers
from bayesdsl.results.analysis import Analysis, Results
from bayesdsl.results.columns import Flat, repeated

# A spreadsheet would run text that starts like this as a formula. A plain number is safe.
_FORMULA = re.compile(r"(?![-+]?\d+\.?\d*\Z)(\s*[-=+@]|[\t\r])")
_QUOTED = re.compile(r'[",;\t\r\n]')


def as_csv(results: Results) -> str:
    tables = [_numbered(number, analysis) for number, analysis in enumerate(results.analyses, 1)]
    names = list(dict.fromkeys(name for table in tables for name in table.columns))
    return "".join(
        [",".join(map(_cell, names)), "\n", *(text for table in tables for text in _lines(table, names))]
    )


def _numbered(number: int, analysis: Analysis) -> Flat:
    table = analysis.flat()
    return table._replace(
        columns=repeated(table.length, analysis=number, title=analysis.title) | table.columns
    )


def data_as_csv(table: Columns) -> str:
    """A table of observations, with NA for its gaps, since a line of one empty cell would be lost."""
    lines = [",".join(map(_cell, table)), "\n"]
    for rows in blocks(row_count(table)):
        columns = (cells(column[rows], lambda cell: _cell(cell) or "NA", "NA") for column in table.values())
        parts = [part for column in columns for part in (column, ",")]
        lines.append(interleaved([*parts[:-1], "\n"], rows.stop - rows.start))
    return "".join(lines)


def _lines(table: Flat, names: list[str]) -> Iterator[str]:
    for rows in blocks(table.length):
        parts: list[Cells] = []
        for name in names:
            parts += [_column(name, table, rows) if name in table.columns else "", ","]
        yield interleaved([*parts[:-1], "\n"], rows.stop - rows.start)


def _column(name: str, table: Flat, rows: slice) -> Cells:
    values = table.columns[name][rows]
    return _bayes_factors(values) if name in table.logs else cells(values, _cell, "")


def _bayes_factors(logs: Floats) -> Cells:
    beyond = np.abs(logs) > 700
    texts = cells(np.exp(np.where(beyond, 0, logs)), _cell, "")
    if not beyond.any():
        return texts
    texts = [texts] * len(logs) if isinstance(texts, str) else texts
    numbers = Numbers()
    for row, log in zip(np.flatnonzero(beyond).tolist(), logs[beyond].tolist(), strict=True):
        texts[row] = numbers.bf(log, 6).replace("−", "-")
    return texts


def _cell(value: object) -> str:
    text = "" if value is None or value != value else str(value)
    if isinstance(value, str) and _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _QUOTED.search(text) else text
