"""Printed values beside computed ones."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from bayesdsl.report import tables
from bayesdsl.report.document import Block, Column, Paragraph, Strong, Table, Text, joined
from bayesdsl.report.evidence import posterior_symbol
from bayesdsl.report.notation import bayes_factor, hypothesis
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis
from bayesdsl.results.evidence import Forecast
from bayesdsl.results.notation import Verbatim
from bayesdsl.results.records import Audit, Verdict

_MARKS: dict[Verdict, str] = {
    "agrees": "✓",
    "last_digit": "≈",
    "monte_carlo": "≈",
    "unresolved": "?",
    "differs": "✗",
}


def tally(audits: Sequence[Audit], words: Words) -> Text:
    """How many printed values met each verdict."""
    counts = Counter(verdict for audit in audits for verdict in audit.verdicts)
    parts = [
        words(f"audit.count.{verdict}", count=counts[verdict]) for verdict in _MARKS if verdict in counts
    ]
    return words("audit.tally", count=counts.total(), verdicts=words.listing(parts)) if parts else ""


def blocks(analysis: Analysis, remark: Sequence[Block], words: Words) -> Iterator[Block]:
    """The count, the spec's own explanation, a table for each run of values and one for the single values."""
    yield Paragraph(Strong(tally(analysis.audits, words)))
    yield from remark
    for audit in analysis.audits:
        if len(audit.printed) > 1:
            yield _run(audit, analysis, words)
    if singles := [audit for audit in analysis.audits if len(audit.printed) == 1]:
        names = [_quantity(audit, analysis, words) for audit in singles]
        for position, audit in enumerate(singles):
            if audit.rows and len(analysis) > 1:
                (row,) = tables.row_names(analysis, np.array(audit.rows), words)
                names[position] = [names[position], " (", row, ")"]
        compared = _columns([(audit, 0) for audit in singles], words)
        yield Table(
            words("audit.singles"), [Column(words("audit.quantity"), names, numeric=False), *compared]
        )


def _run(audit: Audit, analysis: Analysis, words: Words) -> Table:
    # If the table must be cut, it keeps the values that differ.
    order = np.argsort([verdict != "differs" for verdict in audit.verdicts], kind="stable")
    kept = np.sort(order[tables.shown(len(order))])
    return Table(
        words("audit.caption", quantity=_quantity(audit, analysis, words)),
        [
            *tables.row_columns(analysis, np.array(audit.rows)[kept], words),
            *_columns([(audit, position) for position in kept], words),
        ],
        words("audit.cut", shown=len(kept), total=len(order)) if len(kept) < len(order) else "",
    )


def _columns(values: Sequence[tuple[Audit, int]], words: Words) -> list[Column]:
    printed, computed = zip(*(_pair(audit, at, words) for audit, at in values), strict=True)
    verdicts: list[Text] = []
    for audit, at in values:
        text = joined([_MARKS[audit.verdicts[at]], words(f"audit.verdict.{audit.verdicts[at]}")])
        verdicts.append(Strong(text) if audit.verdicts[at] == "differs" else text)
    return [
        Column(words("audit.printed"), printed),
        Column(words("audit.computed"), computed),
        Column(words("audit.agreement"), verdicts, numeric=False),
    ]


def _quantity(audit: Audit, analysis: Analysis, words: Words) -> Text:
    names = [token.text for token in audit.quantity if isinstance(token, Verbatim)]
    if audit.kind == "log_bf" and len(names) == 2:
        return bayes_factor(*names)
    if audit.kind == "probability" and len(names) == 1 and not isinstance(analysis.outcome, Forecast):
        return posterior_symbol(names[0], words)
    return words.notation(audit.quantity) if names else tables.heading(str(audit.quantity[0]), words)


def _pair(audit: Audit, at: int, words: Words) -> tuple[Text, Text]:
    """The printed value, and the computed one to a digit more."""
    printed, computed = audit.printed[at], audit.computed[at]
    if audit.kind == "word" or computed is None or isinstance(computed, str):
        prefix = "grade" if audit.quantity == ("strength",) else "word"
        first, second = (
            words.get(f"{prefix}.{name}", hypothesis(str(name)))
            for name in (printed, computed or "undecided")
        )
        return first, second
    numbers = words.numbers
    mantissa, scientific, _ = printed.lower().partition("e")
    digits = min(max(len(mantissa.replace(".", "").lstrip("-0")) + 1, 3), 15)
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
