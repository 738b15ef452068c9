"""Posterior medians with their credible intervals, in a sentence."""

import math
from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.report import tables
from bayesdsl.report.document import Text
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.numbers import MISSING
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis
from bayesdsl.results.records import Estimate


def positive(found: Estimate, under: str, analysis: Analysis, words: Words) -> Text:
    """A sentence estimating a positive quantity, with enough digits to tell its interval's ends apart."""
    values = {name: float(column[0]) for name, column in found._asdict().items()}
    digits = 2 - math.floor(math.log10(max(1 - found.lower[0] / found.upper[0], 1e-13)))
    return words(
        "estimate.under",
        hypothesis=hypothesis(under),
        named=words("parameter", **analysis.facts),
        **{name: words.numbers.number(value, max(digits, 3)) for name, value in values.items()},
    )


def intervals(found: Estimate, words: Words, lines: Ints | slice = slice(None)) -> list[Text]:
    """Each estimate as "1.23 [0.45, 2.01]". Those whose intervals are of like width share their decimals."""
    return [_written(tables.aligned(values, words, unit), words) for values, unit in _lines(found, lines)]


def ratios(found: Estimate, words: Words, lines: Ints | slice = slice(None)) -> list[Text]:
    """The same for ratios, proportions and scales. Each keeps at least three digits, or two if below 1."""

    def written(value: float, unit: float) -> str:
        least = abs(value) if abs(value) >= 1 else 10 * abs(value)
        return tables.aligned(np.array([value]), words, np.fmin(unit, least))[0]

    return [_written([written(x, unit) for x in values], words) for values, unit in _lines(found, lines)]


def _lines(found: Estimate, lines: Ints | slice) -> Iterator[tuple[Floats, float]]:
    values = np.column_stack(found)[lines]
    with np.errstate(invalid="ignore"):  # both ends of a vast ratio may be infinite
        return zip(values, tables.shared(tables.WIDTHS * (values[:, 2] - values[:, 1])), strict=True)


def _written(numbers: list[str], words: Words) -> Text:
    middle, lower, upper = numbers
    return (
        middle if middle == MISSING else [middle, " ", words("estimate.interval", lower=lower, upper=upper)]
    )
