"""Integrating a g out in closed form, which leaves its effects Cauchy and spares a dimension of sampling.

That pays if the data fix those effects well. Otherwise their posterior has the prior's peak and tails, and is
near normal only given g.
"""

from dataclasses import replace

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised.likelihood import Expansion, Prior
from bayesdsl.evaluators.generalised.mixed import Mixed
from bayesdsl.evaluators.generalised.model import Cauchy, Model, inverse_gamma
from bayesdsl.evaluators.generalised.points import mirrored_normals

_WIDE = 6.0  # a position of a g that leaves its effects to the data
_SHARP = (6.0, 1.0)  # the most that the prior's precision may be of the likelihood's, and that with subjects
_VAGUE = 1.0  # a variance of an effect, over which no likelihood is near normal
_ROUNDS = 3


def collapsed(model: Model, position: Floats, start: Expansion) -> tuple[Model, Expansion]:
    """The model without such g's, judged with the other variances at this position, and a better start."""
    pinned = model.constraint.weights != 0 if model.constraint else False  # a contrast's prior needs its g's
    found = {
        axis: Cauchy(each, columns)
        for axis, each in enumerate(model.variances)
        if each.log_prior is inverse_gamma
        and (columns := model.columns(axis)).any()
        and not (columns & pinned).any()
    }
    if not found:
        return model, start
    position = position.copy()
    position[0, list(found)] = _WIDE
    normal = model.likelihood.fit(model.values(position), model.prior(position), start, 0.1)
    covariance, sharp = np.linalg.inv(normal.precision[0]), _SHARP[isinstance(model.likelihood, Mixed)]
    for axis, (variance, columns) in list(found.items()):
        own = covariance[np.ix_(columns, columns)]
        mode, square, widest = normal.mode[0, columns], variance.scale**2, np.linalg.eigvalsh(own)[-1]
        g = (square + mode @ mode + own.trace()) / (1 + len(mode))
        # A narrow prior makes a second peak at zero, unless the data rule that out.
        peak = (1 + len(mode)) * np.log1p(mode @ mode / square) - mode @ np.linalg.solve(own, mode)
        if not (widest < min(sharp * g, _VAGUE) and (widest < sharp * square or peak < -20)):
            del found[axis]
    if not found:
        return model, start
    free = [axis for axis in range(len(model.variances)) if axis not in found]
    places = np.full(len(model.variances), -1)
    places[free] = range(len(free))
    wide = model.prior(position).precision[0].diagonal() * sum(each.columns for each in found.values())
    cauchy = list(found.values())
    stand_in = _stand_in(cauchy, normal.precision[0] - np.diag(wide), normal.precision[0] @ normal.mode[0])
    variances = [model.variances[axis] for axis in free]
    return replace(
        model, variances=variances, owner=places[model.owner], cauchy=cauchy, stand_in=stand_in
    ), normal.expansion


def _stand_in(cauchy: list[Cauchy], information: Floats, linear: Floats) -> Prior:
    """The normal prior whose slope and curvature are the Cauchy ones, averaged over the posterior.

    The rest of the log posterior is `linear @ x - x @ information @ x / 2`.
    """
    size = len(linear)
    mean, precision = np.zeros(size), np.zeros((size, size))
    for _ in range(_ROUNDS):
        root = np.linalg.inv(np.linalg.cholesky(information + precision))
        centre = (linear + precision @ mean) @ root.T @ root
        points = centre + mirrored_normals(size) @ root
        for variance, columns in cauchy:
            own, width = points[:, columns], columns.sum()
            inverse = 1 / (variance.scale**2 + np.vecdot(own, own))
            slopes = own * inverse[:, None]
            values, axes = np.linalg.eigh(inverse.mean() * np.eye(width) - 2 * slopes.T @ slopes / len(own))
            values = np.maximum(values, 0.02 * inverse.mean())  # far out, the log prior is convex
            precision[np.ix_(columns, columns)] = (width + 1) * axes * values @ axes.T
            mean[columns] = centre[columns] - axes / values @ axes.T @ slopes.mean(axis=0)
    return Prior(mean[None], precision[None], np.zeros(1))
