"""The tables of a design."""

from collections.abc import Iterable, Iterator

import numpy as np

from bayesdsl.arrays import Array, Ints
from bayesdsl.families.design.findings import NULL, PREFIXES, QUANTILES, SCENARIOS
from bayesdsl.families.design.report.naming import (
    Planned,
    size_in_words,
    size_name,
    sizes_found,
    supposed,
    verdicts,
)
from bayesdsl.report import tables
from bayesdsl.report.document import Column, Table, Text, joined
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.wording import Words

LOOKS_SHOWN = 12


def main(analysis: Planned, words: Words) -> Table:
    return _by_scenario(analysis, words) if len(analysis) == 1 else _by_row(analysis, words)


def further(analysis: Planned, words: Words) -> Iterator[Table]:
    if analysis.model.answer.runs:
        yield _sizes(analysis, words)
        if len(analysis) == 1:
            yield _stopping(analysis, words)
    elif len(analysis) == 1 and analysis.model.answer.has_critical_values:
        yield from _critical(analysis, words)


def _probabilities(head: Text, values: Array, words: Words) -> Column:
    # Their error is absolute, so a tiny one has no digits to show.
    return tables.column(head, values, words, "p_value")


def _mean_sizes(head: Text, values: Array, words: Words) -> Column:
    return Column(head, [words.numbers.fixed(value, 1) for value in values.tolist()])


def _expected(analysis: Planned, words: Words) -> Text:
    return words("column.expected_n", name=tables.heading(size_name(analysis), words))


def _both(pair: Iterable[Array], rows: Ints) -> Array:
    """Values under the stated effect and then under the null value, for each row in turn."""
    return np.column_stack([values[rows] for values in pair]).ravel()


def _scenarios(analysis: Planned, words: Words) -> Column:
    return Column(words("column.scenario"), [supposed(analysis, each, words) for each in SCENARIOS], False)


def _by_verdict(chances: Array, scenario: int, analysis: Planned, words: Words) -> list[Column]:
    return [
        _probabilities(words(f"column.{PREFIXES[scenario]}outcome", verdict=head), column, words)
        for head, column in zip(verdicts(analysis, words), chances.T, strict=True)
    ]


def _by_scenario(analysis: Planned, words: Words) -> Table:
    row, answer = np.arange(1), analysis.model.answer
    both = np.vstack([outlook.probability for outlook in answer.outlooks])
    misleading = _both((outlook.misleading for outlook in answer.outlooks), row)
    columns = [
        _scenarios(analysis, words),
        *(_probabilities(*each, words) for each in zip(verdicts(analysis, words), both.T, strict=True)),
        _probabilities(words("column.misleading"), misleading, words),
    ]
    if answer.runs:
        means = _both((final.mean[0] for final in answer.final_sizes), row)
        columns.append(_mean_sizes(_expected(analysis, words), means, words))
    return Table(words("table.design"), columns, words("table_note.scenarios"))


def _by_row(analysis: Planned, words: Words) -> Table:
    rows, answer = tables.shown(len(analysis)), analysis.model.answer
    sizes = dict(
        zip((size_name(analysis), "n2"), analysis.model.group_sizes(sizes_found(analysis)), strict=False)
    )
    if not answer.search:  # the first group's size is an input, and only the second's may be news
        second = [] if answer.runs or "n2" in analysis.varying else [*sizes.items()][1:]
        sizes = {name: n for name, n in second if np.ptp(n)}
    columns = [
        tables.column(tables.heading(name, words), n[rows], words, "count") for name, n in sizes.items()
    ]
    for scenario in SCENARIOS:
        columns += _by_verdict(answer.outlooks[scenario].probability[rows], scenario, analysis, words)
        if answer.runs:
            head = words(f"column.{PREFIXES[scenario]}outcome", verdict=_expected(analysis, words))
            columns.append(_mean_sizes(head, answer.final_sizes[scenario].mean[0, rows], words))
    notes = [
        words("table_note.design_rows", null=supposed(analysis, NULL, words)),
        words("table_note.unreached") if answer.search and not answer.search.reached[rows].all() else "",
        tables.given_note(analysis, words, omit=("min_n2", "max_n2")),
    ]
    return tables.by_row(words("table.design"), columns, analysis, words, *notes)


def _sizes(analysis: Planned, words: Words) -> Table:
    rows, finals = tables.shown(len(analysis), tables.SHOWN // 2), analysis.model.answer.final_sizes
    scenarios = Column(
        words("column.scenario"), [words(f"column.{p}case") for p in PREFIXES] * len(rows), False
    )
    mean, se = (_both((final.mean[part] for final in finals), rows) for part in (0, 1))
    columns = [
        *tables.row_columns(analysis, np.repeat(rows, 2), words),
        _scenarios(analysis, words) if len(analysis) == 1 else scenarios,
        _mean_sizes(words("column.mean"), mean, words),
        tables.column(words("column.se"), se, words),
    ]
    for place, name in enumerate(QUANTILES):
        quantile = _both((final.quantiles[place, 0] for final in finals), rows)
        columns.append(tables.column(words(f"column.{name}"), quantile, words, "count"))
    caption = words("table.sizes", name=size_in_words(analysis, words))
    return Table(caption, columns, tables.cut_note(len(rows), len(analysis), words))


def _stopping(analysis: Planned, words: Words) -> Table:
    n, chances = analysis.model.answer.stopping
    looks = np.append(np.arange(0, len(n) - 1, -(-len(n) // LOOKS_SHOWN)), len(n) - 1)
    columns = [tables.column(tables.heading(size_name(analysis), words), n[looks], words)]
    for scenario in SCENARIOS:
        columns += _by_verdict(chances[scenario][looks], scenario, analysis, words)
    cut = words("table_note.looks", shown=len(looks), total=len(n)) if len(looks) < len(n) else ""
    note = words("table_note.design_rows", null=supposed(analysis, NULL, words))
    return Table(words("table.stopped"), columns, joined([note, cut]))


def _critical(analysis: Planned, words: Words) -> Iterator[Table]:
    model, found = analysis.model, analysis.model.answer.critical
    if not (count := len(found.row)):
        return
    ends = np.concatenate([found.low, found.high])
    written = tables.aligned(ends, words, None if model.design.plan.experiment.discrete else _unit(ends))
    columns = [
        Column(words("column.compelling"), [*map(hypothesis, found.hypothesis)], False),
        Column(words("column.from"), written[:count]),
        Column(words("column.to"), written[count:]),
    ]
    caption = words("table.critical_values", statistic=words(f"statistic.{model.framing.parameter.name}"))
    yield Table(caption, columns, words("table_note.critical"))


def _unit(ends: Array) -> float | None:
    """The spread of the critical values, so that those about a large mean can be told apart."""
    finite = ends[np.isfinite(ends)]
    return float(np.ptp(np.quantile(finite, [0.25, 0.75]))) / 3 if len(finite) else None
