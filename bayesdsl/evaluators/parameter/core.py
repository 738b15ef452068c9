"""Marginal likelihoods of any hypotheses about one parameter."""

from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.parameter.blocks import blocks
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point
from bayesdsl.evaluators.parameter.likelihood import FAR, Likelihood
from bayesdsl.evaluators.parameter.marginal import CutPrior, integrate_region
from bayesdsl.results.evidence import Evidence


def evaluate(likelihood: Likelihood, hypotheses: Sequence[Hypothesis]) -> Evidence:
    """The evidence for each hypothesis: -inf where the data are impossible under it.

    The method is "exact" or "quadrature". A row that could not be computed has an infinite error.
    """
    log_marginal = np.empty((len(likelihood), len(hypotheses)))
    error = np.zeros(len(likelihood))
    exact = True
    with np.errstate(all="ignore"):
        for rows, part, cut, _ in blocks(likelihood, hypotheses):
            for column, hypothesis in enumerate(cut):
                if isinstance(hypothesis, Point):
                    value, doubt = _at_point(part, hypothesis.value), None
                elif shortcut := part.shortcut(hypothesis):
                    value, doubt = shortcut
                else:
                    prior = CutPrior(hypothesis, part.axis)
                    log_mass, mass_error = prior.log_mass()
                    integral = integrate_region(part, prior, log_mass)
                    value, doubt = integral.log_value - log_mass, integral.error + mass_error
                log_marginal[rows, column] = value
                if doubt is not None and doubt.any():
                    error[rows] += doubt
                    exact = False
        error[~(error + log_marginal.max(axis=1) < np.inf)] = np.inf
    return Evidence(log_marginal, error, "exact" if exact else "quadrature")


def _at_point(likelihood: Likelihood, value: Floats) -> Floats:
    position = np.minimum(np.maximum(likelihood.axis.place(value), -FAR), FAR)
    log_likelihood = likelihood.log_likelihood(position + np.zeros((1, len(likelihood))))[0]
    return np.where(log_likelihood < -1e-20 * FAR, -np.inf, log_likelihood)
