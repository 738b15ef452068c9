"""The tables of a design."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Array, Ints
from bayesdsl.families.design.report.naming import (
    PREFIXES,
    chances,
    scenario,
    size_in_words,
    size_name,
    verdicts,
)
from bayesdsl.report import tables
from bayesdsl.report.document import Column, Table, Text, joined
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

LOOKS_SHOWN = 12
_QUANTILES = ("n_q05", "n_q25", "n_median", "n_q75", "n_q95")


def main(analysis: Analysis, words: Words) -> Table:
    return _by_scenario(analysis, words) if len(analysis) == 1 else _by_row(analysis, words)


def further(analysis: Analysis, words: Words) -> Iterator[Table]:
    if analysis.facts["design"] == "sequential":
        yield _sizes(analysis, words)
        if len(analysis) == 1:
            yield _stopping(analysis, words)
    elif len(analysis) == 1 and "critical" in analysis.tables:
        yield from _critical(analysis, words)


def _probabilities(head: Text, values: Array, words: Words) -> Column:
    # Their error is absolute, so a tiny one has no digits to show.
    return tables.column(head, values, words, "p_value")


def _mean_sizes(head: Text, values: Array, words: Words) -> Column:
    return Column(head, [words.numbers.fixed(value, 1) for value in values.tolist()])


def _expected(analysis: Analysis, words: Words) -> Text:
    return words("column.expected_n", name=tables.heading(size_name(analysis), words))


def _both(analysis: Analysis, name: str, rows: Ints) -> Array:
    """A statistic under the stated effect and then under the null value, for each row in turn."""
    return np.column_stack([analysis.statistics[prefix + name][rows] for prefix in PREFIXES]).ravel()


def _scenarios(analysis: Analysis, words: Words) -> Column:
    return Column(words("column.scenario"), [scenario(analysis, prefix, words) for prefix in PREFIXES], False)


def _by_scenario(analysis: Analysis, words: Words) -> Table:
    row, both = np.arange(1), np.vstack([chances(analysis, prefix) for prefix in PREFIXES])
    heads = verdicts(analysis, words).values()
    columns = [
        _scenarios(analysis, words),
        *(_probabilities(head, column, words) for head, column in zip(heads, both.T, strict=True)),
        _probabilities(words("column.misleading"), _both(analysis, "misleading", row), words),
    ]
    if analysis.facts["design"] == "sequential":
        columns.append(_mean_sizes(_expected(analysis, words), _both(analysis, "expected_n", row), words))
    return Table(words("table.design"), columns, words("table_note.scenarios"))


def _by_row(analysis: Analysis, words: Words) -> Table:
    rows, statistics, mode = tables.shown(len(analysis)), analysis.statistics, analysis.facts["design"]
    columns = tables.row_columns(analysis, rows, words)
    sizes = {name: statistics[name] for name in ("n", "n1", "n2") if name in statistics}
    if "n2" in analysis.inputs and "n2" not in analysis.varying and np.ptp(analysis.inputs["n2"]):
        sizes["n2"] = analysis.inputs["n2"]
    columns += [
        tables.column(tables.heading(name, words), n[rows], words, "count") for name, n in sizes.items()
    ]
    for prefix in PREFIXES:
        heads = [
            words(f"column.{prefix}outcome", verdict=head) for head in verdicts(analysis, words).values()
        ]
        columns += [
            _probabilities(head, column, words)
            for head, column in zip(heads, chances(analysis, prefix)[rows].T, strict=True)
        ]
        if mode == "sequential":
            head = words(f"column.{prefix}outcome", verdict=_expected(analysis, words))
            columns.append(_mean_sizes(head, statistics[f"{prefix}expected_n"][rows], words))
    notes = [
        words("table_note.design_rows", null=scenario(analysis, "null_", words)),
        words("table_note.unreached") if mode == "search" and not statistics["reached"][rows].all() else "",
        tables.given_note(analysis, words, omit=("min_n2", "max_n2")),
        tables.cut_note(len(rows), len(analysis), words),
    ]
    return Table(words("table.design"), columns, joined(notes))


def _sizes(analysis: Analysis, words: Words) -> Table:
    rows = tables.shown(len(analysis), tables.SHOWN // 2)
    scenarios = Column(
        words("column.scenario"), [words(f"column.{p}case") for p in PREFIXES] * len(rows), False
    )
    columns = [
        *tables.row_columns(analysis, np.repeat(rows, 2), words),
        _scenarios(analysis, words) if len(analysis) == 1 else scenarios,
        _mean_sizes(words("column.mean"), _both(analysis, "expected_n", rows), words),
        tables.column(words("column.se"), _both(analysis, "expected_n_se", rows), words),
        *(tables.column(words(f"column.{q}"), _both(analysis, q, rows), words, "count") for q in _QUANTILES),
    ]
    caption = words("table.sizes", name=size_in_words(analysis, words))
    return Table(caption, columns, tables.cut_note(len(rows), len(analysis), words))


def _stopping(analysis: Analysis, words: Words) -> Table:
    table = analysis.tables["stopping"]
    total = len(table["n"])
    looks = np.append(np.arange(0, total - 1, -(-total // LOOKS_SHOWN)), total - 1)
    columns = [tables.column(tables.heading(size_name(analysis), words), table["n"][looks], words)]
    columns += [
        _probabilities(
            words(f"column.{prefix}outcome", verdict=head), table[f"{prefix}probability_{name}"][looks], words
        )
        for prefix in PREFIXES
        for name, head in verdicts(analysis, words).items()
    ]
    cut = words("table_note.looks", shown=len(looks), total=total) if len(looks) < total else ""
    note = words("table_note.design_rows", null=scenario(analysis, "null_", words))
    return Table(words("table.stopped"), columns, joined([note, cut]))


def _critical(analysis: Analysis, words: Words) -> Iterator[Table]:
    table = analysis.tables["critical"]
    if not (count := len(table["row"])):
        return
    ends = np.concatenate([table["from"], table["to"]])
    written = tables.aligned(ends, words, _unit(ends) if analysis.facts["test"] != "proportion" else None)
    columns = [
        Column(words("column.compelling"), [hypothesis(name) for name in table["hypothesis"]], False),
        Column(words("column.from"), written[:count]),
        Column(words("column.to"), written[count:]),
    ]
    caption = words("table.critical_values", statistic=words(f"statistic.{analysis.facts['parameter']}"))
    yield Table(caption, columns, words("table_note.critical"))


def _unit(ends: Array) -> float | None:
    """The spread of the critical values, so that those about a large mean can be told apart."""
    finite = ends[np.isfinite(ends)]
    return float(np.ptp(np.quantile(finite, [0.25, 0.75]))) / 3 if len(finite) else None
