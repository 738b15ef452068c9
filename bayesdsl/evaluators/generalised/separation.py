"""A normal approximation that suits separated data.

A row with no successes, no failures or no counts only walls the linear predictor off on one side. If such
rows are all that bounds some effects, a wide prior leaves the posterior a cone, with its mode at the tip.
Blurring each wall by the uncertainty of its own predictor moves the approximation to the cone's middle.
"""

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised.families import Independent, gram, quadratic_forms
from bayesdsl.evaluators.generalised.likelihood import Fixed, Laplace, Prior, nudged

_UNBOUNDED = 10.0  # a linear predictor's variance, at which its row's likelihood is a sharp wall
_BLUR = 0.5  # the squared blur for each unit of that variance
_SWEEPS = 20


def is_separated(likelihood: Fixed, variances: Floats, normal: Laplace) -> bool:
    """Whether the effects, or subjects who always give one response, separate the data."""
    of_subjects = variances[:, likelihood.family.dispersed : likelihood.variances].max(initial=0)
    of_rows = quadratic_forms(likelihood.x, _inverse(normal.precision)).max()
    return bool(max(of_rows, of_subjects / 10) > _UNBOUNDED)


def blurring(variance: Floats) -> Floats:
    """The factor by which a wall is made wider, for a linear predictor of this variance."""
    return np.asarray((1 + (_BLUR * variance) ** 2) ** 0.25)


def blurred(likelihood: Fixed, variances: Floats, prior: Prior, normal: Laplace) -> Laplace:
    """The same approximation, unless the family has walls and there are no subjects."""
    family, x, own = likelihood.family, likelihood.x, slice(len(likelihood.family.start))
    if type(likelihood) is not Fixed or not isinstance(family, Independent) or family.sides > 1:
        return normal
    walled, dispersion = np.isfinite(family.walls), variances[:, :1]
    walls = np.where(walled, family.walls, 0)

    def suiting(covariance: Floats) -> Floats:
        return blurring(walled * quadratic_forms(x, covariance)[..., None])

    def predictor(point: Floats, blur: Floats) -> Floats:
        return walls + (likelihood.predictor(point[:, None]) - walls) / blur

    mode, precision = normal.mode, normal.precision
    blur = wanted = suiting(_inverse(precision))
    for _ in range(_SWEEPS):
        blur = np.sqrt(blur * wanted)
        score, weight = family.scores(predictor(mode, blur), dispersion)
        gradient = (score / blur)[..., 0].T @ x - np.matvec(prior.precision, mode - prior.mean)
        precision = nudged(gram(x, (weight / blur**2)[..., 0]) + prior.precision)
        extra = family.prior_derivatives(mode[:, own])
        gradient[:, own] += extra.gradient
        precision[:, own, own] += extra.information
        covariance = _inverse(precision)
        step, wanted = np.matvec(covariance, gradient), suiting(covariance)
        length = np.abs((x @ step.T)[..., None] / blur).max(axis=0) / 3 + 1e-300
        mode = mode + step * np.log1p(length) / length
        if length.max() < 0.02 and np.abs(wanted / blur - 1).max() < 0.05:
            break
    peak = family.log_likelihood(predictor(mode, blur), dispersion).sum(axis=0)
    peak += family.log_prior(mode[:, None, own], dispersion) + prior.log_density(mode[:, None])
    return Laplace(mode, precision, peak[:, 0], normal.expansion)


def _inverse(precision: Floats) -> Floats:
    return np.asarray(np.linalg.inv(precision), float)
