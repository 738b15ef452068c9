"""What the sentences, tables and figures about a formula share."""

from collections.abc import Iterable
from itertools import compress
from typing import TypeAlias

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.design import Term
from bayesdsl.families.formula.model import ModelComparison
from bayesdsl.families.formula.space import Submodels
from bayesdsl.numerics.ranking import largest
from bayesdsl.report.document import Text
from bayesdsl.report.evidence import conclusive
from bayesdsl.report.notation import hypothesis
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Comparison
from bayesdsl.results.scales import Scale

Models: TypeAlias = Comparison[ModelComparison]

_SPELLED_OUT = 8  # terms in the name of a model, in a sentence


def title(term: Term, analysis: Models) -> str:
    """A term as a paper prints it: `a:factor(b)` is "a × b"."""
    return analysis.model.formulas.title(term.variables)


def titles(terms: Iterable[Term], analysis: Models) -> tuple[str, ...]:
    return tuple(title(term, analysis) for term in terms)


def best_first(analysis: Models, count: int) -> Ints:
    """The most probable models of the first row."""
    return largest(analysis.log_posterior.matrix[0], count)


def sides(log_bf: Floats, scale: Scale) -> Floats:
    """1 for evidence in favour, -1 for evidence against, 0 where it is inconclusive, and NaN for none."""
    return np.sign(log_bf) * conclusive(log_bf, scale)


def in_prose(model: int, analysis: Models, words: Words) -> Text:
    if (terms := _terms(model, analysis)) is None:
        return hypothesis(analysis.hypotheses[model])
    if len(terms) > _SPELLED_OUT:
        return words("with_many_terms", count=len(terms))
    return words("with_terms", terms=" + ".join(terms)) if terms else words("null.prose")


def as_label(model: int, analysis: Models, words: Words) -> Text:
    if (terms := _terms(model, analysis)) is None:
        return hypothesis(analysis.hypotheses[model])
    return " + ".join(terms) or words("null.label")


def baseline_heading(analysis: Models, words: Words) -> Text:
    """Heads Bayes factors against the null model, or against the first of the named ones."""
    way = "against" if analysis.presentation.sign > 0 else "for"
    if analysis.statements:
        return words(f"{way}.named", name=hypothesis(analysis.hypotheses[0]))
    return words(f"{way}.null")


def inclusion_heading(analysis: Models, words: Words) -> Text:
    return words("axis.inclusion" if analysis.presentation.sign > 0 else "axis.exclusion")


def inclusion_symbol(sign: float, words: Words) -> Text:
    return words("bf_incl" if sign > 0 else "bf_excl")


def estimating_model(analysis: Models, words: Words) -> Text:
    return words("estimates.best" if analysis.statements else "estimates.full")


def _terms(model: int, analysis: Models) -> tuple[str, ...] | None:
    """The tested terms of a submodel. A named formula goes by its name."""
    if not isinstance(space := analysis.model.space, Submodels):
        return None
    return titles(compress(space.terms, space.tested(np.array([model]))[0]), analysis)
