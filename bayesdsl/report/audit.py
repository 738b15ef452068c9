"""A publication's printed values, set beside the computed ones."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np

from bayesdsl.arrays import Ints
from bayesdsl.report import tables
from bayesdsl.report.document import Block, Column, Paragraph, Strong, Table, Text, joined
from bayesdsl.report.evidence import directed, posterior_symbol, scale_table
from bayesdsl.report.notation import bayes_factor, hypothesis
from bayesdsl.report.runs import plain
from bayesdsl.report.sections import section
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis, Forecast
from bayesdsl.results.notation import Verbatim
from bayesdsl.results.records import Audit, Verdict

SIDE_BY_SIDE = 3  # quantities in one table
_MARKS: dict[Verdict, str] = {
    "agrees": "✓",
    "last_digit": "≈",
    "monte_carlo": "~",
    "unresolved": "?",
    "differs": "✗",
}


def _tally(audits: Sequence[Audit], words: Words) -> Text:
    """How many printed values met each verdict."""
    counts = _counts(audits)
    parts = [
        words(f"audit.count.{verdict}", count=counts[verdict]) for verdict in _MARKS if verdict in counts
    ]
    if counts.keys() == {"agrees"}:
        return words("audit.all", count=counts.total())
    return words("audit.tally", count=counts.total(), verdicts=words.listing(parts)) if parts else ""


def overview(titled: Sequence[tuple[Text, Analysis]], words: Words) -> Iterator[Block]:
    """For several audited tests: the whole count, and each test's. No printed value is counted twice."""
    seen, fresh = set[object](), list[tuple[Text, list[Audit]]]()
    for title, analysis in titled:
        numbers = analysis.presentation.source.printed
        values = {(numbers, audit.quantity, audit.printed): audit for audit in analysis.audits}
        if audits := [audit for key, audit in values.items() if not (numbers and key in seen)]:
            fresh.append((title, audits))
        seen |= values.keys()
    yield Paragraph(_tally([audit for _, audits in fresh for audit in audits], words))
    counts = [_counts(audits) for _, audits in fresh]
    columns = [
        Column(_marked(verdict, words), [str(count[verdict] or "") for count in counts])
        for verdict in _MARKS
        if any(count[verdict] for count in counts)
    ]
    tests = Column(words("audit.test"), [title for title, _ in fresh], numeric=False)
    yield Table(words("audit.overview"), [tests, *columns])


def blocks(analysis: Analysis, remark: Sequence[Block], words: Words) -> Iterator[Block]:
    """An audited test's report: the tally of verdicts, the spec's note, and the tables of values."""
    yield Paragraph(Strong(_tally(analysis.audits, words)))
    yield from remark
    source = analysis.presentation.source
    if source.scale:
        yield _scale(analysis, words)._replace(number=str(source.scale))
    if source.data:
        yield _data(analysis, words)._replace(number=str(source.data))
    runs: dict[tuple[int, ...], list[Audit]] = {}
    for audit in analysis.audits:
        if audit.rows and len(audit.rows) > 1:
            runs.setdefault(audit.rows, []).append(audit)
    parts = np.split(np.arange(len(analysis)), len(source.printed) or 1)
    for number, part in zip_longest(map(str, source.printed), parts, fillvalue=""):
        for rows, audits in runs.items():
            places = np.flatnonzero(np.isin(rows, part))
            for start in range(0, len(audits) if len(places) else 0, SIDE_BY_SIDE):
                table = _runs(audits[start : start + SIDE_BY_SIDE], np.array(rows), places, analysis, words)
                yield table._replace(number=number)
    if singles := [audit for audit in analysis.audits if len(audit.printed) == 1]:
        names = [_quantity(audit, analysis, words) for audit in singles]
        for position, audit in enumerate(singles):
            if audit.rows and len(analysis) > 1:
                (row,) = tables.row_names(analysis, np.array(audit.rows), words)
                names[position] = [names[position], " (", row, ")"]
        printed, computed = zip(
            *(_pair(audit, 0, analysis.hypotheses, words) for audit in singles), strict=True
        )
        columns = [
            Column(words("audit.quantity"), names, numeric=False),
            Column(words("audit.printed"), printed),
            Column(words("audit.computed"), computed),
            Column(
                words("audit.agreement"),
                [_marked(audit.verdicts[0], words) for audit in singles],
                numeric=False,
            ),
        ]
        yield Table(words("audit.singles"), columns)


def _scale(analysis: Analysis, words: Words) -> Table:
    """The scale of evidence as a table of the grades against the baseline, in the direction of `show`."""
    baseline, (name, sign) = hypothesis(analysis.hypotheses[0]), directed(analysis, 1, 0)
    ranges = scale_table(analysis.scale, words).columns[sign < 0].cells
    readings = [
        words("audit.scale.against", grade=words(f"grade.{grade}"), hypothesis=baseline)
        for grade in analysis.scale.grades
    ]
    columns = [
        Column(name, ["≥ 1" if sign < 0 else "≤ 1", *ranges]),
        Column(
            words("audit.scale.reading"), [words("audit.scale.for", hypothesis=baseline), *readings], False
        ),
    ]
    return Table(words("audit.scale.caption"), columns)


def _data(analysis: Analysis, words: Words) -> Table:
    columns = [
        tables.column(name, values, words, "exact")
        for name, values in section(analysis).data(analysis, tables.shown(len(analysis))).items()
        if name not in analysis.varying
    ]
    return tables.by_row(words("audit.data"), columns, analysis, words)


def _runs(audits: Sequence[Audit], rows: Ints, places: Ints, analysis: Analysis, words: Words) -> Table:
    """A table of printed and computed values at these `places`. Inputs common to all go into its caption."""
    # If the table must be cut, it keeps the values that differ.
    differs = np.any([np.array(audit.verdicts)[places] == "differs" for audit in audits], axis=0)
    kept = places[np.sort(np.argsort(~differs, kind="stable")[tables.shown(len(places))])].tolist()
    labels = tables.row_columns(analysis, rows[kept], words)
    columns = [column for column in labels if len({*map(plain, column.cells)}) > 1]
    shared = [tables.in_sentence(each.head, each.cells[0]) for each in labels if each not in columns]
    quantities = [_quantity(audit, analysis, words) for audit in audits]
    for audit, quantity in zip(audits, quantities, strict=True):
        printed, computed = zip(*(_pair(audit, at, analysis.hypotheses, words) for at in kept), strict=True)
        columns += [
            Column(words("audit.printed_value", quantity=quantity), printed),
            Column(words("audit.computed"), computed),
            Column("", [_MARKS[audit.verdicts[at]] for at in kept], numeric=False),
        ]
    met = {audit.verdicts[at] for audit in audits for at in kept}
    key = [_marked(verdict, words) for verdict in _MARKS if verdict in met]
    cut = words("audit.cut", shown=len(kept), total=len(places)) if len(kept) < len(places) else ""
    caption = joined([words("audit.caption"), shared and ["(", words.series(shared), ")"]])
    return Table(caption, columns, joined([[joined(key, "; "), "."], cut]))


def _counts(audits: Sequence[Audit]) -> Counter[Verdict]:
    return Counter(verdict for audit in audits for verdict in audit.verdicts)


def _marked(verdict: Verdict, words: Words) -> Text:
    return [_MARKS[verdict], " ", words(f"audit.verdict.{verdict}")]


def _quantity(audit: Audit, analysis: Analysis, words: Words) -> Text:
    names = [token.text for token in audit.quantity if isinstance(token, Verbatim)]
    if audit.kind == "log_bf" and len(names) == 2:
        return words.get(f"audit.bf.{names[0]}.{names[1]}") or bayes_factor(*names)
    if audit.kind == "probability" and len(names) == 1 and not isinstance(analysis, Forecast):
        return words.get(f"audit.probability.{names[0]}") or posterior_symbol(names[0], words)
    return words.notation(audit.quantity) if names else tables.heading(str(audit.quantity[0]), words)


def _pair(audit: Audit, at: int, hypotheses: Sequence[str], words: Words) -> tuple[Text, Text]:
    """The printed value, and the computed one to a digit more."""
    printed, computed = audit.printed[at], audit.computed[at]
    if audit.kind == "word" or computed is None or isinstance(computed, str):
        prefix = "grade" if audit.quantity == ("strength",) else "word"
        first, second = (
            words.get(f"{prefix}.{name}", hypothesis(name) if name in hypotheses else name)
            for name in (printed, str(computed or "undecided"))
        )
        return first, second
    numbers = words.numbers
    mantissa, scientific, _ = printed.lower().partition("e")
    digits = min(max(len(mantissa.replace(".", "").lstrip("-0")) + 1, 3), 15)
    if audit.verdicts[at] in ("monte_carlo", "unresolved"):  # further digits could not be compared
        write = numbers.bf if audit.kind == "log_bf" else numbers.number
        return numbers.local(printed), write(computed, 4 if audit.verdicts[at] == "monte_carlo" else 3)
    decimals = min(len(mantissa.partition(".")[2]) + 1, 15)
    if audit.kind == "log_bf" and (scientific or abs(computed) > 20):
        return numbers.local(printed), numbers.bf(computed, digits)
    value = math.exp(computed) if audit.kind == "log_bf" else computed
    if audit.kind == "probability" and not 0 < value < 1 - 1e-9:
        return numbers.local(printed), numbers.probability(value)
    if scientific or 0 < abs(value) < 10.0**-decimals:
        return numbers.local(printed), numbers.number(value, digits if scientific else 2)
    while audit.kind == "probability" and round(value, decimals) == 1:
        decimals += 1
    return numbers.local(printed), numbers.fixed(value, decimals)
