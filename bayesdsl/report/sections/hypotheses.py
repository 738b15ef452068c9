"""The answer for a few named hypotheses, which most families share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from bayesdsl.arrays import Columns, Ints
from bayesdsl.report import evidence, plots, robustness, sample, tables
from bayesdsl.report.document import Block, Column, Figure, Folded, Paragraph, Table, Text, joined
from bayesdsl.report.notation import bayes_factor, hypothesis
from bayesdsl.report.numbers import MISSING
from bayesdsl.report.sections import Section, monitoring, section
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison
from bayesdsl.results.scales import TIE

WIDEST = 9  # columns, beyond which the estimates have a table of their own
MOST_COLUMNS = 6  # hypotheses that get columns of their own in a table of many rows
MOST_RANGES = 3  # of Bayes factors over the rows, in a paragraph

C = TypeVar("C", bound=Comparison[Any])


def standard(
    estimate: Callable[[C, Words], Text] = lambda *_: "",
    held: Callable[[C, Words], Text] = lambda *_: "",
    main_tables: Callable[[C, Words], Iterable[Table]] = lambda *_: (),
    drawings: Callable[[C, Words], Iterable[Figure]] = lambda *_: (),
    styles: Mapping[str, str] | None = None,
) -> Section[C]:
    """The usual report, with a family's own parts added. `estimate` is asked only of a result of one row."""

    def whole_answer(analysis: C, words: Words) -> Iterator[Block]:
        found = (tables.described(analysis), estimate(analysis, words)) if len(analysis) == 1 else ({}, "")
        yield from answer(analysis, words, *found, held=held(analysis, words))
        yield from main_tables(analysis, words)

    def all_figures(analysis: C, words: Words) -> Iterator[Figure]:
        return figures(analysis, words, drawings(analysis, words))

    return Section(whole_answer, details, all_figures, styles=styles or {})


def answer(
    analysis: Comparison[Any],
    words: Words,
    statistics: Columns,
    estimate: Text = "",
    columns: Sequence[Column] = (),
    held: Text = "",
) -> Iterator[Block]:
    """The paragraph and the main table. One row adds its `statistics` and `estimate`; many add `columns`.

    Many rows are tallied, unless `estimate` tells of each. `held` is the sentence on the sample, if its size
    alone says too little.
    """
    if len(analysis) == 1:
        findings = [
            evidence.row_verdict(analysis, 0, words),
            evidence.row_posterior(analysis, 0, words),
            monitoring.sentence(analysis, words),
            estimate,
            robustness.sentence(analysis.model.robustness_curve, analysis, words),
        ]
        main = [_by_hypothesis(analysis, statistics, words)]
    else:
        ranges = (_extremes(at, analysis, words) for at in range(1, len(analysis.hypotheses))[:MOST_RANGES])
        findings = [estimate] if estimate else [_tally(analysis, words), *ranges]
        main = _by_row(analysis, words, columns)
    setting = [
        evidence.compared(analysis, words),
        held or sample.sentence(analysis, words),
        evidence.priors(analysis, words),
    ]
    yield Paragraph(joined([*setting, *findings]), "answer")
    yield from main
    yield from monitoring.table(analysis, words)


def figures(analysis: Comparison[Any], words: Words, own: Iterable[Figure] = ()) -> Iterator[Figure]:
    """The family's `own` figures, among those of monitoring, of many rows and of robustness."""
    yield from monitoring.figures(analysis, words)
    if len(analysis) > 1:
        yield from plots.many_rows(analysis, words)
    yield from own
    yield from robustness.figure(analysis, words)


def details(
    analysis: Comparison[Any], words: Words, statistics: Columns | None = None, described: bool = False
) -> Iterator[Block]:
    """The `statistics` of the rows shown, beside the inputs that differ, and the model's tables.

    `described` says that one of those tables describes the raw data, and so has the inputs already.
    """
    statistics = tables.described(analysis) if statistics is None else statistics
    rows = tables.shown(len(analysis))
    columns = [
        tables.column(tables.input_heading(analysis, name, words), values[rows], words)
        for name, values in analysis.inputs.items()
        if name not in analysis.varying
        and name not in statistics
        and (values[rows] != values[0]).any()
        and not described
    ]
    if statistics := {name: values for name, values in statistics.items() if name not in analysis.varying}:
        columns += tables.table("", statistics, words).columns
    if columns and len(analysis) > 1:
        table = tables.by_row(
            words("table.statistics"), columns, analysis, words, words.get("table_note.statistics")
        )
        # Without raw data they only restate the inputs.
        yield table if described else Folded(table.caption, [table])
    for name in analysis.model.tables():
        if f"table.{name}" in words and (found := analysis.tables[name]):  # the others are only exported
            caption = words(f"table.{name}", **analysis.facts)
            note = words.fitting(f"table_note.{name}", **analysis.facts)
            yield tables.table(caption, found, words, section(analysis).styles, note)
    yield from robustness.table(analysis, words)


def _tally(analysis: Comparison[Any], words: Words) -> Text:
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
        "tally.sentence" if len(parts) > 1 else "tally.none" if undecided else "tally.all",
        total=len(analysis),
        hypothesis=hypothesis(analysis.hypotheses[best[0]]),
        parts=words.listing(parts),
        rule=words(
            "tally.rule",
            grade=words(f"grade.{scale.grades[0]}"),
            scale=words(f"scale.{scale.name}"),
            bound=float(f"{scale.bounds[0]:.3g}"),
        ),
    )


def _extremes(position: int, analysis: Comparison[Any], words: Words) -> Text:
    name, log_bf = evidence.against_baseline(analysis, position)
    rows = np.array([log_bf.argmin(), log_bf.argmax()])
    low, high = map(words.numbers.bf, log_bf[rows].tolist())
    first, last = tables.row_names(analysis, rows, words)
    return words(
        "tally.same" if low == high else "tally.range", name=name, low=low, high=high, first=first, last=last
    )


def _by_hypothesis(analysis: Comparison[Any], statistics: Columns, words: Words) -> Table:
    names, log_bf = analysis.hypotheses, analysis.log_bf.matrix[0]
    # Of two hypotheses, each is set against the other, so that both directions can be read off.
    factors = [
        evidence.equals(bayes_factor(*names), words.numbers.bf(-log_bf[1]))
        if len(names) == 2 and not analysis.presentation.show
        else words("word.baseline")
    ]
    for at in range(1, len(names)):
        name, (shown,) = evidence.against_baseline(analysis, at)
        factors.append(evidence.equals(name, words.numbers.bf(shown)))
    columns = [
        Column(words("column.hypothesis"), [evidence.stated(analysis, name, words) for name in names], False),
        tables.column(words("column.prior_probability"), analysis.log_prior[0], words, "log_probability"),
        Column(words("column.log_bf"), factors),
        tables.column(
            words("column.posterior_probability"), analysis.log_posterior.matrix[0], words, "log_probability"
        ),
    ]
    chosen = analysis.decision[0]
    key = "decision" if evidence.conclusive(analysis.leaders[2], analysis.scale)[0] else "open"
    decision = words(f"table_note.{key}", decision=hypothesis(chosen)) if chosen else words("table_note.tie")
    known = {name: values for name, values in statistics.items() if name not in analysis.inputs}
    computed = [
        tables.in_sentence(column.head, column.cells[0])
        for column in (tables.table("", known, words).columns if known else ())
        if column.cells[0] != MISSING
    ]
    return Table(
        words("table.hypotheses"), columns, joined([decision, tables.given_note(analysis, words, computed)])
    )


def _by_row(analysis: Comparison[Any], words: Words, estimates: Sequence[Column]) -> list[Table]:
    rows = tables.shown(len(analysis))
    names = analysis.hypotheses[:MOST_COLUMNS]
    factors = [evidence.against_baseline(analysis, at) for at in range(1, len(names))]
    other, favoured = map(hypothesis, names[:2][:: analysis.presentation.sign])
    best, _, margin = analysis.leaders
    grades, labels = analysis.scale.grade(margin[rows]), tables.row_columns(analysis, rows, words)
    columns = [
        *labels,
        *(
            tables.column(tables.input_heading(analysis, name, words), values[rows], words, "exact")
            for name, values in analysis.inputs.items()
            if name.startswith("prior_") and name not in analysis.varying  # a default that depends on the row
        ),
        *(tables.column(name, log_bf[rows], words, "bf") for name, log_bf in factors),
        *(
            tables.column(
                evidence.posterior_symbol(name, words),
                analysis.log_posterior[name][rows],
                words,
                "log_probability",
            )
            for name in (names[:1] if len(names) == 2 else names)
        ),
        Column(words("column.most_probable"), _decisions(analysis, rows, words), numeric=False),
        Column(
            words("column.evidence"),
            [
                words("grade.none")
                if lead < evidence.EVEN
                else words("grade.for", grade=words(f"grade.{grade}"), hypothesis=hypothesis(name))
                for lead, grade, name in zip(margin[rows], grades, analysis.names(best[rows]), strict=True)
            ],
            numeric=False,
        ),
    ]
    notes = [
        words(
            "table_note.rows" if len(names) == 2 else "table_note.rows_many",
            name=factors[0][0],
            favoured=favoured,
            other=other if len(names) == 2 else hypothesis(names[0]),
            side=words("word.above" if analysis.presentation.sign < 0 else "word.below"),
        ),
        _prior_probabilities(analysis, words),
        tables.given_note(analysis, words),
        tables.cut_note(len(rows), len(analysis), words),
        words("table_note.hypotheses_cut", count=len(names)) if len(names) < len(analysis.hypotheses) else "",
    ]
    if not estimates or len(columns) + len(estimates) <= WIDEST:
        return [Table(words("table.rows"), [*columns, *estimates], joined(notes))]
    return [
        Table(words("table.rows"), columns, joined(notes)),
        Table(words("table.estimates"), [*labels, *estimates]),
    ]


def _decisions(analysis: Comparison[Any], rows: Ints, words: Words) -> list[Text]:
    return [words("word.undecided") if name is None else hypothesis(name) for name in analysis.decision[rows]]


def _prior_probabilities(analysis: Comparison[Any], words: Words) -> Text:
    if np.ptp(analysis.log_prior) < TIE:
        return words("table_note.equal_priors")
    if np.ptp(analysis.log_prior, axis=0).any():
        return ""  # they are swept, and so have a column
    return words("table_note.priors", priors=evidence.prior_probabilities(analysis, 0, words))
