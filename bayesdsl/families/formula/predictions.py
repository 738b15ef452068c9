"""What a generalised fit has beside its effects: the family's own parameters, and chances of categories."""

from itertools import pairwise

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators import marginal_means as marginal
from bayesdsl.evaluators.engine import Estimates
from bayesdsl.evaluators.generalised.model import DISPERSION
from bayesdsl.evaluators.generalised.posterior import GeneralisedPosterior
from bayesdsl.families.formula.fit import Fit
from bayesdsl.families.formula.generalised import Outcomes
from bayesdsl.families.formula.tables import CUT_POINT, SIZE, Estimated, terms_of
from bayesdsl.results.columns import words


def parameters(fit: Fit) -> Estimated | None:
    """The cut points, the negative binomial size, and the SD of each random term."""
    posterior, categories = posterior_of(fit), outcomes_of(fit).categories
    cuts = [f"{lower} | {upper}" for lower, upper in pairwise(categories)]
    random = [term for term, held in zip(fit.design.terms, fit.model, strict=True) if held]
    random = [term for term in random if term not in fit.terms.values()]
    terms = [*[CUT_POINT] * len(cuts), *[SIZE] * posterior.family.dispersed, *random]
    values = [*posterior.own.T[: len(cuts)]]
    values += [1 / posterior.variance(DISPERSION)] if posterior.family.dispersed else []
    values += [np.sqrt(posterior.variance(term.label)) for term in random]
    if not terms:
        return None
    levels = words([*cuts, *[None] * (len(terms) - len(cuts))])
    return Estimated(terms_of(terms), levels, *posterior.summary(np.column_stack(values), fit.level))


def probabilities(fit: Fit) -> Estimated | None:
    """The probability of each ordinal category, at each level of each factor."""
    categories, terms = (
        outcomes_of(fit).categories,
        [term for term in fit.groupings if not term.variables[1:]],
    )
    if not (categories and terms):
        return None
    levels = [[cell[0] for cell in marginal.cell_levels(fit.design, term.variables)] for term in terms]
    parts = [np.reshape(chances(fit, term.label), (3, -1)) for term in terms]
    estimate, lower, upper = np.concatenate(parts, axis=1)
    return Estimated(
        terms_of(terms, [len(each) * len(categories) for each in levels]),
        words([level for each in levels for level in each]).repeat(len(categories)),
        estimate,
        lower,
        upper,
        category=np.tile(words(list(categories)), sum(map(len, levels))),
    )


def chances(fit: Fit, factor: str) -> Estimates:
    """The probability of each ordinal category, shaped (levels, categories)."""
    posterior, functions = posterior_of(fit), marginal.means(fit.design, fit.model, [factor])

    def flat(eta: Floats) -> Floats:
        return posterior.chances(eta).reshape(len(eta), -1)

    found = posterior.estimates(functions, fit.level, transform=flat)
    return Estimates(*(each.reshape(len(functions.intercept), -1) for each in found))


def posterior_of(fit: Fit) -> GeneralisedPosterior:
    assert isinstance(fit.posterior, GeneralisedPosterior)
    return fit.posterior


def outcomes_of(fit: Fit) -> Outcomes:
    sample = fit.batch.samples[0]
    assert isinstance(sample, Outcomes)
    return sample
