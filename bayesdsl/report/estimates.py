"""Estimates with their credible intervals, rounded for a sentence or a table."""

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.report import tables
from bayesdsl.report.document import Text
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.numbers import MISSING
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis
from bayesdsl.results.records import Estimate

_ALL = slice(None)


def written(
    found: Estimate, words: Words, lines: Ints | slice = _ALL, ratios: bool = False
) -> list[dict[str, str]]:
    """Each line's `median`, `lower` and `upper`. Intervals of like width share their decimals.

    `ratios`, which may also be proportions or scales, keep at least three digits, or two if below 1.
    """
    values = np.column_stack(found)[lines]
    with np.errstate(all="ignore"):  # an interval past the floats has no width
        units = tables.shared(tables.WIDTHS * (values[:, 2] - values[:, 1]))
    write = _as_ratios if ratios else _as_differences
    return [
        dict(zip(Estimate._fields, write(*line, words), strict=True))
        for line in zip(values, units, strict=True)
    ]


def intervals(found: Estimate, words: Words, lines: Ints | slice = _ALL, ratios: bool = False) -> list[Text]:
    """The same as "1.23 [0.45, 2.01]"."""
    return [
        MISSING if each["median"] == MISSING else [each["median"], " ", words("estimate.interval", **each)]
        for each in written(found, words, lines, ratios)
    ]


def positive(found: Estimate, under: str, analysis: Analysis, words: Words) -> Text:
    """A sentence estimating a positive quantity under this hypothesis."""
    named, values = words("parameter", **analysis.facts), written(found, words, ratios=True)[0]
    return words("estimate.under", hypothesis=hypothesis(under), named=named, **values)


def _as_differences(values: Floats, unit: float, words: Words) -> list[str]:
    """An end that would round to 0 gets one more decimal, as readers look to see which side it is on."""
    cells = tables.aligned(values, words, unit)
    hidden = any(end and not cell.strip("0.,") for end, cell in zip(values[1:], cells[1:], strict=True))
    return tables.aligned(values, words, unit / 10) if hidden else cells


def _as_ratios(values: Floats, unit: float, words: Words) -> list[str]:
    units = np.fmin(unit, np.abs(values) * np.where(np.abs(values) < 1, 10, 1))
    return [tables.aligned(value, words, own)[0] for value, own in zip(values[:, None], units, strict=True)]
