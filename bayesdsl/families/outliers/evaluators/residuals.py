"""A regression's fitted values, and the verdict on errors that are skewed whatever the response's power."""

from dataclasses import replace

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.families.outliers.evaluators.posterior import Method, Posterior, posterior
from bayesdsl.families.outliers.evaluators.samples import Variables, batches


def fitted_values(fitted: Posterior, rows: Ints) -> Floats:
    """The fitted response in its own units, given the predictors that each row has."""
    models, found = fitted.models, np.empty(len(rows))
    for batch, places in batches(fitted.population[rows], len(models.variables.columns)):
        predicted, scale = models.predicted(batch, *models.scaled(batch, rows[places])), models.scale[batch]
        found[places] = models.powers[batch[:, None], -1].undo(
            scale.origin[:, -1:] + scale.unit[:, -1:] * predicted[:, -1]
        )
    return found


def allow_for_skew(fitted: Posterior, weights: Floats | Bools, method: Method) -> None:
    """Screen the residuals as a column of their own.

    If they are skewed, judge them after a power transform.
    """
    response, sample = fitted.models.variables.columns[-1], fitted.sample
    z = np.copysign(fitted.size, response - fitted_values(fitted, np.arange(len(sample))))
    second = posterior(
        Variables(["residual"], [z]), sample, weights, replace(method, adaptive=True, transform=True)
    )
    first = np.searchsorted(second.models.sample, fitted.models.sample)
    skewed = second.models.skewed[first, 0] & (np.bincount(second.models.sample) == 1)
    skewed &= fitted.recording.added_sd[:, -1] == 0
    if method.transform:
        rows = np.flatnonzero(skewed[sample] & ~np.isnan(z))
        fitted.size[rows] = second.size[rows]
        fitted.errors.distance[rows] = (
            second.errors.distance[rows] * second.errors.df[rows] / fitted.errors.df[rows]
        )
    fitted.models.error_skew[skewed] = second.models.log_skew[first[skewed], 0]
