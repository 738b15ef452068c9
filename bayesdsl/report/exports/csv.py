"""The results as one CSV table: a line for each row, or for each of its models or sequential steps."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats
from bayesdsl.report.exports.cells import Cells, blocks, cells, directions, interleaved, prior_text
from bayesdsl.report.numbers import Numbers
from bayesdsl.results.analysis import Analysis, Comparison, Forecast, Incomplete, Results
from bayesdsl.results.columns import labelled
from bayesdsl.results.monitoring import Monitoring

# A spreadsheet would run text that starts like this as a formula. A plain number is safe.
_FORMULA = re.compile(r"(?![-+]?\d+\.?\d*\Z)(\s*[-=+@]|[\t\r])")
_QUOTED = re.compile(r'[",;\t\r\n]')


def as_csv(results: Results) -> str:
    tables = [_table(number, analysis) for number, analysis in enumerate(results.analyses, 1)]
    names = list(dict.fromkeys(name for table in tables for name in table))
    return "".join(
        [",".join(map(_cell, names)), "\n", *(text for table in tables for text in _lines(table, names))]
    )


def _lines(table: Columns, names: list[str]) -> Iterator[str]:
    for rows in blocks(len(table["analysis"])):
        parts: list[Cells] = []
        for name in names:
            parts += [_column(name, table, rows) if name in table else "", ","]
        yield interleaved([*parts[:-1], "\n"], rows.stop - rows.start)


def _column(name: str, table: Columns, rows: slice) -> Cells:
    if name.startswith("bf_") and table[name] is table.get(f"log_{name}"):
        return _bayes_factors(table[name][rows])
    return cells(table[name][rows], _cell, "")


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


def _table(number: int, analysis: Analysis) -> Columns:
    """Columns `bf_...` hold natural logs, like their `log_bf_...`, until they are written."""
    if isinstance(analysis, Incomplete) and analysis.answered.monitoring:
        analysis = analysis.answered  # a group with no result has no steps
    statistics = analysis.statistics
    if isinstance(analysis, Comparison) and analysis.monitoring:
        analysis, statistics = _by_step(analysis, analysis.monitoring), {}
    long = isinstance(analysis, Comparison) and analysis.model.many_hypotheses
    repeats = len(analysis.hypotheses) if long else 1

    def each_row(columns: Columns) -> dict[str, Array]:
        return {name: np.repeat(values, repeats) if long else values for name, values in columns.items()}

    def constant(**values: object) -> dict[str, Array]:
        return {
            name: np.broadcast_to(np.array(value), len(analysis) * repeats) for name, value in values.items()
        }

    first = constant(analysis=number, title=analysis.title)
    results = _by_model(analysis) if long and isinstance(analysis, Comparison) else _by_row(analysis)
    results |= each_row({"error": analysis.error})
    if isinstance(analysis, Incomplete):
        results |= each_row({"reason": analysis.reasons})
    results |= constant(
        baseline=analysis.hypotheses[0], prior=prior_text(analysis), scale=analysis.scale.name
    )
    inputs = {
        f"input_{name}" if name in first or name in results else name: values
        for name, values in analysis.inputs.items()
    }
    table = first | each_row(inputs) | results
    for name, values in statistics.items():
        if not (name in inputs and np.array_equal(inputs[name], values)):
            table |= each_row({f"computed_{name}" if name in table else name: values})
    return table


def _by_step(analysis: Analysis, found: Monitoring) -> Analysis:
    """A sequential analysis with a row for each observation, in place of one for the last."""
    row, n, evidence = found.steps
    return replace(
        analysis,
        outcome=evidence,
        log_prior=analysis.log_prior[row] if len(analysis.log_prior) > 1 else analysis.log_prior,
        inputs=labelled({"n": n}, {name: analysis.inputs[name] for name in analysis.varying}, row),
    )


def _by_row(analysis: Analysis) -> dict[str, Array]:
    if isinstance(analysis, Forecast):
        return {f"probability_{name}": values for name, values in analysis.probability.items()}
    assert isinstance(analysis, Comparison)
    baseline, *others = analysis.hypotheses
    columns: dict[str, Array] = {}
    for name in others:
        columns[f"log_bf_{name}_vs_{baseline}"] = columns[f"bf_{name}_vs_{baseline}"] = analysis.log_bf[name]
    columns |= {f"posterior_{name}": values for name, values in analysis.posterior.items()}
    return columns | {"decision": analysis.decision} | directions(analysis)


def _by_model(analysis: Comparison[Any]) -> dict[str, Array]:
    log_bf = analysis.log_bf.matrix.ravel()
    return {
        "model": np.tile(np.array(list(analysis.hypotheses), dtype=object), len(analysis)),
        "log_bf_vs_baseline": log_bf,
        "bf_vs_baseline": log_bf,
        "prior_probability": np.exp(
            np.broadcast_to(analysis.log_prior, analysis.log_bf.matrix.shape)
        ).ravel(),
        "posterior": analysis.posterior.matrix.ravel(),
    }
