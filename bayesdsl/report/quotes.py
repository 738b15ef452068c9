"""Single results, to be quoted inside a sentence of a Quarto document or a notebook."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesdsl.errors import SpecError, suggestion
from bayesdsl.report import evidence
from bayesdsl.report.document import Text
from bayesdsl.report.estimates import intervals
from bayesdsl.report.formats import pandoc
from bayesdsl.report.notation import bayes_factor
from bayesdsl.report.runs import plain
from bayesdsl.report.sections import section
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis, Comparison
from bayesdsl.results.records import Estimate


@dataclass(frozen=True)
class Quote:
    """`str()` gives plain text. Quarto takes the Markdown, in which subscripts survive."""

    text: Text

    def __str__(self) -> str:
        return plain(self.text)

    __repr__ = __str__

    def _repr_markdown_(self) -> str:
        return pandoc.inline(self.text)


def quote(what: str, names: Sequence[str], analysis: Analysis, row: int, words: Words) -> Text:
    """One quantity as text.

    The answer paragraph is not among them: it is composed with the whole document.
    """
    quantities = _SHARED | dict(section(analysis).quotes) if isinstance(analysis, Comparison) else {}
    if what not in quantities:
        raise SpecError(f"this test has no `{what}` to quote", hint=suggestion(what, ["answer", *quantities]))
    if not 0 <= row < len(analysis) or np.isnan(analysis.error[row]):
        raise SpecError(f"this test has no result in row {row}; rows count from 0")
    return quantities[what](analysis, row, names, words)


def _places(names: Sequence[str], analysis: Analysis) -> list[int]:
    known = list(analysis.hypotheses)
    for name in names:
        if name not in known:
            raise SpecError(f"no hypothesis is named `{name}`", hint=suggestion(name, known))
    return [known.index(name) for name in names]


def _pair(analysis: Comparison[Any], row: int, names: Sequence[str]) -> tuple[int, int, float]:
    """The two hypotheses to compare, and their ln BF. By default, the best supported and the next."""
    best, second, _ = analysis.leaders
    over, under = [*_places(names, analysis), 0][:2] if names else (best[row], second[row])
    return over, under, analysis.log_bf.matrix[row, over] - analysis.log_bf.matrix[row, under]


def _bf(analysis: Comparison[Any], row: int, names: Sequence[str], words: Words) -> Text:
    over, under, log_bf = _pair(analysis, row, names)
    name = (
        bayes_factor(analysis.hypotheses[over], analysis.hypotheses[under])
        if analysis.statements
        else words("bf")
    )
    return evidence.equals(name, words.numbers.bf(log_bf))


def _strength(analysis: Comparison[Any], row: int, names: Sequence[str], words: Words) -> Text:
    return evidence.grade(_pair(analysis, row, names)[2], analysis.scale, words)


def _posterior(analysis: Comparison[Any], row: int, names: Sequence[str], words: Words) -> Text:
    place = [*_places(names, analysis), 0][0]
    chance = words.numbers.log_probability(analysis.log_posterior.matrix[row, place])
    return evidence.equals(evidence.posterior_symbol(analysis.hypotheses[place], words), chance)


def _estimate(analysis: Comparison[Any], row: int, names: Sequence[str], words: Words) -> Text:
    found = analysis.describe(np.array([row]))
    if not found.keys() >= set(Estimate._fields):
        raise SpecError("this test has no one estimate to quote", hint="take it from `tables`")
    return intervals(Estimate(*(found[name] for name in Estimate._fields)), words)[0]


_SHARED: dict[str, Callable[[Any, int, Sequence[str], Words], Text]] = {
    "bf": _bf,
    "strength": _strength,
    "posterior": _posterior,
    "estimate": _estimate,
}
