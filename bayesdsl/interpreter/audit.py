"""`printed:` clauses: published values beside computed ones."""

import re
from collections.abc import Sequence
from decimal import Context, Decimal, InvalidOperation
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array
from bayesdsl.errors import SpecError, suggestion
from bayesdsl.interpreter import values
from bayesdsl.interpreter.layout import Layout
from bayesdsl.results.analysis import Analysis, Comparison, Forecast
from bayesdsl.results.notation import Notation, Verbatim, applied
from bayesdsl.results.records import Audit, AuditKind, Verdict
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

STANDARD_ERRORS = 3  # how far a printed simulation may lie from the exact value
_EXACT = Context(prec=30, Emax=10**17, Emin=-(10**17), traps=[])  # Bayes factors outrun floats
_USAGE = "write `printed: P(H0) = c(0.924, 0.777)` or `printed: BF(H0, H1) = 0.082`"


class _Quantity(NamedTuple):
    notation: Notation
    kind: AuditKind
    computed: Array
    log_odds: Array | None = None  # the prior's, for a Bayes factor
    by_row: bool = True  # or else it is one value for the whole test


def audits(layout: Layout, analysis: Analysis) -> tuple[Audit, ...]:
    if (parts := len(analysis.presentation.source.printed)) and len(analysis) % parts:
        raise SpecError(f"{parts:,} tables cannot share the {len(analysis):,} rows of this test evenly")
    return tuple(_audit(body, layout, analysis, layout.test.printed_draws) for body in layout.test.printed)


def _audit(body: tree.Node, layout: Layout, analysis: Analysis, draws: float | None) -> Audit:
    if not (isinstance(body, tree.Chain) and body.operators == ("=",)):
        raise SpecError("`printed:` takes a quantity, `=` and the printed values", body.span, _USAGE)
    quantity, listed = body.operands
    notation, kind, computed, odds, by_row = _quantity(quantity, analysis)
    printed = _printed(listed, layout)
    if len(printed) != len(computed):
        cause = f"there must be one value for each row: {len(computed):,}, not {len(printed):,}"
        raise SpecError(cause, listed.span, "write `NA` for a row that was not printed")
    rows = [row for row, text in enumerate(printed) if text != "NA"]
    verdicts: list[Verdict] = []
    for row in rows:
        if kind == "word":
            word = computed[row] or "undecided"
            spellings = map(keyword, [word, *layout.test.wording.translations(word)])
            verdicts.append("agrees" if keyword(printed[row]) in spellings else "differs")
            continue
        shown = _decimal(printed[row], listed)
        value = Decimal(float(computed[row]))
        verdict = _by_rounding(shown, _EXACT.exp(value) if kind == "log_bf" else value)
        if verdict != "agrees" and draws and kind == "probability":
            verdict = _by_simulation(float(shown), float(value), draws) or verdict
        elif verdict != "agrees" and draws and odds is not None and shown > 0:
            logits = np.array([float(_EXACT.ln(shown)), float(value)]) + odds[row]
            simulated, exact = np.exp(-np.logaddexp(0, -logits))
            verdict = _by_simulation(simulated, exact, draws) or verdict
        verdicts.append(verdict)
    return Audit(
        notation,
        kind,
        tuple(rows) if by_row else None,
        tuple(printed[row] for row in rows),
        tuple(computed[rows].tolist()),
        tuple(verdicts),
    )


def _quantity(node: tree.Node, analysis: Analysis) -> _Quantity:
    if tree.is_call(node, "p"):
        assert isinstance(analysis, Comparison | Forecast)
        chances = analysis.probability if isinstance(analysis, Forecast) else analysis.posterior
        name = values.word(
            values.bind(node, ["hypothesis"], 1)["hypothesis"], list(chances), "the hypothesis"
        )
        return _Quantity(applied("P", Verbatim(name)), "probability", chances[name])
    if tree.is_call(node, "bf") and isinstance(analysis, Comparison):
        given = values.bind(node, ["for", "against"], required=2)
        over, under = (
            values.word(given[side], analysis.hypotheses, "the hypothesis") for side in ("for", "against")
        )
        prior = np.broadcast_to(analysis.log_prior, analysis.log_bf.matrix.shape)
        odds = prior[:, analysis.hypotheses.index(over)] - prior[:, analysis.hypotheses.index(under)]
        log_bf = analysis.log_bf[over] - analysis.log_bf[under]
        return _Quantity(applied("BF", Verbatim(over), Verbatim(under)), "log_bf", log_bf, odds)
    if not isinstance(node, tree.Name):
        raise SpecError("this is not a quantity that the test computes", node.span, _USAGE)
    words = (
        {"decision": analysis.decision, "strength": analysis.strength}
        if isinstance(analysis, Comparison)
        else {}
    )
    common = {name: np.array([fact]) for name, fact in analysis.facts.items() if isinstance(fact, float)}
    columns = {**analysis.statistics, **common, **words}
    if node.text not in columns:
        hint = suggestion(node.text, ["P(H0)", "BF(H0, H1)", *columns])
        raise SpecError(f"this test does not compute `{node.text}`", node.span, hint)
    column = columns[node.text]
    kind: AuditKind = "number" if column.dtype.kind in "fiu" else "word"
    return _Quantity((node.text,), kind, column, by_row=node.text not in common)


def _printed(node: tree.Node, layout: Layout) -> Sequence[str]:
    """The values as typed, in the spec or in a column of `cases`: a trailing zero claims a digit."""
    cases, rows = layout.test.cases, layout.rows
    if cases is None or not (isinstance(node, tree.Name) and cases.find(node.text)):
        return [values.text(item) for item in values.items(node)]
    return [text or "NA" for text in cases.written(node.text)[rows.case]]


def _decimal(text: str, node: tree.Node) -> Decimal:
    try:
        if re.fullmatch(r"-?[\d.]{1,40}([eE][-+]?\d{1,15})?", text):
            return Decimal(text)
    except InvalidOperation:
        pass
    raise SpecError(f"the printed value `{text}` is not a number", node.span)


def _by_rounding(printed: Decimal, computed: Decimal) -> Verdict:
    if not computed.is_finite():
        return "differs"
    units = _EXACT.scaleb(_EXACT.abs(_EXACT.subtract(printed, computed)), -int(printed.as_tuple().exponent))
    return "agrees" if units <= Decimal("0.500001") else "last_digit" if units < 1.5 else "differs"


def _by_simulation(printed: float, exact: float, draws: float) -> Verdict | None:
    """An average of `draws` values in [0, 1] has at most the binomial variance, whatever the simulation."""
    if max(printed, exact) < 1 / draws or min(printed, exact) > 1 - 1 / draws:
        return "unresolved"
    return (
        "monte_carlo"
        if abs(printed - exact) <= STANDARD_ERRORS * (exact * (1 - exact) / draws) ** 0.5
        else None
    )
