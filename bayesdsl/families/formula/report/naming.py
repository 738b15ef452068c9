"""What the sentences, tables and figures about linear models share."""

import re
from collections.abc import Iterable

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.numerics.ranking import largest
from bayesdsl.report.document import Text
from bayesdsl.report.evidence import conclusive
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis
from bayesdsl.results.scales import Scale


def names(analysis: Analysis, fact: str) -> list[str]:
    """A fact that lists terms or variables."""
    listed = analysis.facts[fact]
    return list(map(str, listed)) if isinstance(listed, tuple) else []


def readable(terms: str, analysis: Analysis) -> str:
    """A term or a model as a paper prints it: `a:factor(b)` is "a × b". A column's own name is kept whole."""
    columns = sorted((each.name for read in analysis.data for each in read.columns), key=len, reverse=True)
    name = "|".join(map(re.escape, columns))
    column_or_colon = rf"(?P<factor>(?i:(?:as\.)?factor)\()?`?(?P<column>{name})`?(?(factor)\))|:"
    return re.sub(column_or_colon, lambda found: found["column"] or "\u00a0×\u00a0", terms)


def readable_terms(terms: Iterable[str], analysis: Analysis) -> tuple[str, ...]:
    return tuple(readable(term, analysis) for term in terms)


def best_first(analysis: Analysis, count: int) -> Ints:
    """The most probable models of the first row."""
    return largest(analysis.log_posterior.matrix[0], count)


def sides(log_bf: Floats, scale: Scale) -> Floats:
    """1 for evidence in favour, -1 for evidence against, and 0 where it is inconclusive."""
    return np.where(conclusive(log_bf, scale), np.sign(log_bf), 0)


def followed(curve: Columns, analysis: Analysis, words: Words) -> tuple[Floats, list[Text], Floats]:
    """Of a robustness table: the factors on the scales, the models past the baseline, and their ln BF."""
    (_, factors), _, *models = curve.items()
    labels = [as_label(key.partition(":")[2], analysis, words) for key, _ in models]
    return factors, labels, np.column_stack([log_bf for _, log_bf in models])


def in_prose(name: str, analysis: Analysis, words: Words) -> Text:
    if analysis.statements:
        return hypothesis(name)
    return words("null.prose") if name == "1" else words("with_terms", terms=readable(name, analysis))


def as_label(name: str, analysis: Analysis, words: Words) -> Text:
    if analysis.statements or analysis.kind != "models":
        return hypothesis(name)
    return words("null.label") if name == "1" else readable(name, analysis)


def baseline_heading(analysis: Analysis, words: Words) -> Text:
    """Heads Bayes factors against the null model, or against the first of the named ones."""
    if analysis.statements:
        return words("against.named", name=hypothesis(analysis.hypotheses[0]))
    return words("against.null")
