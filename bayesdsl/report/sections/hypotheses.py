"""The answer for a few named hypotheses, which the kinds `parameter` and `comparison` share."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesdsl.arrays import Array, Columns, Ints
from bayesdsl.report import evidence, tables
from bayesdsl.report.document import Block, Column, Paragraph, Table, Text, joined
from bayesdsl.report.notation import bayes_factor, hypothesis
from bayesdsl.report.numbers import MISSING
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

MOST_COLUMNS = 6  # hypotheses that get columns of their own in a table of many rows


def answer(
    analysis: Analysis, words: Words, statistics: Columns, estimate: Text = "", columns: Sequence[Column] = ()
) -> Iterator[Block]:
    """The paragraph and the main table. One row adds its `statistics` and `estimate`; many add `columns`."""
    if len(analysis) == 1:
        findings = [
            evidence.row_verdict(analysis, 0, words),
            evidence.row_posterior(analysis, 0, words),
            estimate,
        ]
        table = _by_hypothesis(analysis, statistics, words)
    else:
        findings = [_tally(analysis, words), _extremes(analysis, words)]
        table = _by_row(analysis, words, columns)
    sentences = [evidence.compared(analysis, words), *findings, evidence.priors(analysis, words)]
    yield Paragraph(joined([*sentences, _robustness(analysis, words)]), "answer")
    yield table


def details(analysis: Analysis, words: Words, statistics: Columns) -> Iterator[Table]:
    """The `statistics` of the rows shown, beside the inputs that differ, and the family's own tables."""
    rows = tables.shown(len(analysis))
    columns = [
        tables.column(tables.input_heading(analysis, name, words), values[rows], words)
        for name, values in analysis.inputs.items()
        if name not in analysis.varying
        and name not in statistics
        and not _constant(values[rows])
        and "descriptives" not in analysis.tables
    ]
    if statistics := {name: values for name, values in statistics.items() if name not in analysis.varying}:
        columns += tables.table("", statistics, words).columns
    if columns and len(analysis) > 1:
        note = joined([words.get("table_note.statistics"), tables.cut_note(len(rows), len(analysis), words)])
        yield Table(words("table.statistics"), [*tables.row_columns(analysis, rows, words), *columns], note)
    yield from tables.named_tables(analysis, words)


def _constant(values: Array) -> bool:
    return bool((values == values[0]).all())


def _tally(analysis: Analysis, words: Words) -> Text:
    scale = analysis.scale
    best, _, margin = analysis.leaders
    wins = np.bincount(best[evidence.conclusive(margin, scale)], minlength=len(analysis.hypotheses)).tolist()
    parts = [
        words("tally.favour", count=count, hypothesis=hypothesis(name))
        for name, count in zip(analysis.hypotheses, wins, strict=True)
        if count
    ]
    if undecided := len(analysis) - sum(wins):
        parts.append(words("tally.inconclusive", count=undecided))
    return words(
        "tally.sentence",
        total=len(analysis),
        parts=words.listing(parts),
        scale=words(f"scale.{scale.name}"),
        bound=float(f"{scale.bounds[0]:.3g}"),
    )


def _extremes(analysis: Analysis, words: Words) -> Text:
    baseline, other = analysis.hypotheses[:2]
    log_bf = analysis.log_bf[other]
    rows = np.array([log_bf.argmin(), log_bf.argmax()])
    low, high = map(words.numbers.bf, log_bf[rows].tolist())
    first, last = tables.row_names(analysis, rows, words)
    name = bayes_factor(other, baseline)
    return words(
        "tally.same" if low == high else "tally.range", name=name, low=low, high=high, first=first, last=last
    )


def _robustness(analysis: Analysis, words: Words) -> Text:
    """Whether the conclusion, or the lack of one, survives halving and doubling the prior's width."""
    table = analysis.tables.get("robustness") if len(analysis) == 1 else None
    if not table:
        return ""
    reasonable = np.abs(np.log2(table["factor"])) < 1.001
    log_bf = np.column_stack(
        [table.get(f"log_bf:{name}", 0 * table["factor"]) for name in analysis.hypotheses]
    )
    log_bf = log_bf[reasonable & np.isfinite(log_bf).all(axis=1)]
    if len(log_bf) < 2:
        return ""
    (best,), (second,), margin = analysis.leaders
    ordered = np.sort(log_bf, axis=1)
    conclusive = evidence.conclusive(ordered[:, -1] - ordered[:, -2], analysis.scale)
    if evidence.conclusive(margin, analysis.scale)[0]:
        key = "holds" if (conclusive & (log_bf.argmax(axis=1) == best)).all() else "depends"
    else:
        key = "depends" if conclusive.any() else "inconclusive"
    ratios = log_bf[:, best] - log_bf[:, second]
    name = bayes_factor(analysis.hypotheses[best], analysis.hypotheses[second])
    return words(f"robustness.{key}", name=name, low=ratios.min(), high=ratios.max())


def _by_hypothesis(analysis: Analysis, statistics: Columns, words: Words) -> Table:
    names, log_bf = analysis.hypotheses, analysis.log_bf.matrix[0]
    # Of two hypotheses, each is set against the other, so that both directions can be read off.
    against = [1, 0] if len(names) == 2 else [0] * len(names)
    factors = [
        evidence.equals(bayes_factor(name, names[other]), words.numbers.bf(log_bf[at] - log_bf[other]))
        if at != other
        else words("word.baseline")
        for at, (name, other) in enumerate(zip(names, against, strict=True))
    ]
    columns = [
        Column(words("column.hypothesis"), [evidence.stated(analysis, name, words) for name in names], False),
        tables.column(words("column.prior_probability"), analysis.log_prior[0], words, "log_probability"),
        Column(words("column.log_bf"), factors),
        tables.column(
            words("column.posterior_probability"), analysis.log_posterior.matrix[0], words, "log_probability"
        ),
    ]
    decision = words("table_note.decision", decision=_decisions(analysis, np.arange(1), words)[0])
    known = {name: values for name, values in statistics.items() if name not in analysis.inputs}
    computed = [
        evidence.equals(column.head, column.cells[0])
        for column in (tables.table("", known, words).columns if known else ())
        if column.cells[0] != MISSING
    ]
    listed = words("table_note.computed", values=words.listing(computed)) if computed else ""
    return Table(words("table.hypotheses"), columns, joined([decision, _given(analysis, words), listed]))


def _by_row(analysis: Analysis, words: Words, extra: Sequence[Column]) -> Table:
    rows = tables.shown(len(analysis))
    names = analysis.hypotheses[:MOST_COLUMNS]
    best, _, margin = analysis.leaders
    grades = analysis.scale.grade(margin[rows])
    columns = [
        *tables.row_columns(analysis, rows, words),
        *(
            tables.column(bayes_factor(name, names[0]), analysis.log_bf[name][rows], words, "bf")
            for name in names[1:]
        ),
        *(
            tables.column(
                evidence.posterior_symbol(name, words),
                analysis.log_posterior[name][rows],
                words,
                "log_probability",
            )
            for name in (names[:1] if len(names) == 2 else names)
        ),
        Column(words("column.decision"), _decisions(analysis, rows, words), numeric=False),
        Column(
            words("column.evidence"),
            [
                words("grade.none")
                if grade == "none"
                else words("grade.for", grade=words(f"grade.{grade}"), hypothesis=hypothesis(name))
                for grade, name in zip(grades, analysis.names(best[rows]), strict=True)
            ],
            numeric=False,
        ),
        *extra,
    ]
    notes = [
        words(
            "table_note.rows",
            name=bayes_factor(names[1], names[0]),
            favoured=hypothesis(names[1]),
            other=hypothesis(names[0]),
        ),
        _prior_probabilities(analysis, words),
        _given(analysis, words),
        tables.cut_note(len(rows), len(analysis), words),
        words("table_note.hypotheses_cut", count=len(names)) if len(names) < len(analysis.hypotheses) else "",
    ]
    return Table(words("table.rows"), columns, joined(notes))


def _decisions(analysis: Analysis, rows: Ints, words: Words) -> list[Text]:
    return [words("word.undecided") if name is None else hypothesis(name) for name in analysis.decision[rows]]


def _prior_probabilities(analysis: Analysis, words: Words) -> Text:
    if np.ptp(analysis.log_prior) < 1e-12:
        return words("table_note.equal_priors")
    if np.ptp(analysis.log_prior, axis=0).any():
        return ""  # they are swept, and so have a column
    return words("table_note.priors", priors=evidence.prior_probabilities(analysis, 0, words))


def _given(analysis: Analysis, words: Words) -> Text:
    """The numbers that all rows share."""
    given = [
        evidence.equals(tables.input_heading(analysis, name, words), words.numbers.exact(float(values[0])))
        for name, values in analysis.inputs.items()
        if name not in analysis.varying and values.dtype.kind in "fiu" and _constant(values)
    ]
    return words("table_note.given", values=words.listing(given)) if given else ""
