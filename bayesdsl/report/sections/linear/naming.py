"""How the section on linear models refers to models and to their Bayes factors."""

import numpy as np

from bayesdsl.arrays import Ints
from bayesdsl.report.document import Code, Text
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis


def best_first(analysis: Analysis, count: int) -> Ints:
    """The most probable models of the first row, found without sorting them all."""
    ranks = -analysis.log_posterior.matrix[0]
    best = np.argpartition(ranks, count)[:count] if len(ranks) > count else np.arange(len(ranks))
    return best[np.lexsort((best, ranks[best]))]


def in_prose(name: str, analysis: Analysis, words: Words) -> Text:
    if analysis.statements:
        return hypothesis(name)
    return words("null.prose") if name == "1" else Code(name)


def as_label(name: str, analysis: Analysis, words: Words) -> Text:
    if analysis.statements:
        return hypothesis(name)
    return words("null.label") if name == "1" else name


def baseline_heading(analysis: Analysis, words: Words) -> Text:
    """Heads Bayes factors against the null model, or against the first of the named ones."""
    if analysis.statements:
        return words("against.named", name=hypothesis(analysis.hypotheses[0]))
    return words("against.null")
