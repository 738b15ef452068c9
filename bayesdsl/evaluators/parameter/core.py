"""Marginal likelihoods of any hypotheses about one parameter."""

from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Floats, every
from bayesdsl.evaluators.parameter.blocks import blocks, narrowed
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Region
from bayesdsl.evaluators.parameter.likelihood import FAR, Likelihood
from bayesdsl.evaluators.parameter.marginal import CutPrior, integrate_region
from bayesdsl.results.evidence import Evidence


def evaluate(likelihood: Likelihood, hypotheses: Sequence[Hypothesis]) -> Evidence:
    """The evidence for each hypothesis: -inf where the data are impossible under it.

    The method is "exact" or "quadrature". A row that could not be computed has an infinite error.
    """
    count = len(likelihood)
    log_marginal, error = np.zeros((count, len(hypotheses))), np.empty(count)
    with np.errstate(all="ignore"):
        for rows, part, cut, _ in blocks(likelihood, hypotheses):
            errors = part.error()
            for column, hypothesis in enumerate(cut):
                if isinstance(hypothesis, Region):
                    log_marginal[rows, column], own = _over_region(part, hypothesis)
                    errors = errors + own
                elif hypothesis.constant != part.zero_at:
                    log_marginal[rows, column] = _at_point(part, hypothesis.value)
            error[rows] = errors
        if not (every(np.isfinite(log_marginal)) and every(np.isfinite(error))):
            error[~(error + log_marginal.max(axis=1) < np.inf)] = np.inf
    return Evidence(log_marginal, error, "quadrature" if np.count_nonzero(error) else "exact")


def _over_region(likelihood: Likelihood, region: Region) -> tuple[Floats, Floats]:
    if (shortcut := likelihood.shortcut(region)) is None:
        return _by_quadrature(likelihood, region)
    value, error = shortcut
    if (rows := np.isnan(value).nonzero()[0]).size:
        error = error + np.zeros(len(value))
        value[rows], error[rows] = _by_quadrature(likelihood.take(rows), narrowed(region, rows))
    return value, error


def _by_quadrature(likelihood: Likelihood, region: Region) -> tuple[Floats, Floats]:
    prior = CutPrior(region, likelihood.axis)
    log_mass, mass_error = prior.log_mass()
    integral = integrate_region(likelihood, prior, log_mass)
    return integral.log_value - log_mass, integral.error + mass_error


def _at_point(likelihood: Likelihood, value: Floats) -> Floats:
    position = np.minimum(np.maximum(likelihood.axis.place(value), -FAR), FAR)
    log_likelihood = likelihood.log_likelihood(position + np.zeros((1, len(likelihood))))[0]
    return np.where(log_likelihood < -1e-20 * FAR, -np.inf, log_likelihood)
