"""Posterior medians with their credible intervals, in a sentence."""

import math

import numpy as np

from bayesdsl.report import tables
from bayesdsl.report.document import Text
from bayesdsl.report.notation import hypothesis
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


def with_interval(found: Estimate, line: int, words: Words) -> Text:
    numbers = np.array([column[line] for column in found])
    median, lower, upper = tables.quantiles(numbers, words, numbers[2] - numbers[1])
    return [median, " ", words("estimate.interval", lower=lower, upper=upper)]
