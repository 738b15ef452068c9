"""Bayes factors of fixed factors from so many rows that the priors hardly bend across the likelihood.

With least-squares effects b, their covariance S = (X'X)^-1 and W = diag(1 / g), the likelihood given tau is
det(S)^(1/2) det(S + W^-1)^(-1/2) exp(-tau (RSS + b' (S + W^-1)^-1 b)). Without S in the sums, each 1 / g is
gamma distributed and integrates to a Cauchy density. The first power of S adds the mean of
tau b'WSWb - tr(WS) / 2 to the log, and the second is the error.
"""

import math
from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.linear.groups import blocks, triangle
from bayesdsl.evaluators.linear.lattice import AXIS_ERROR, Precision, reach
from bayesdsl.evaluators.linear.subjects import Subjects
from bayesdsl.numerics.logs import log_sum

_RIDGE = 1e-9  # keeps the columns of an empty cell invertible; their error then rules them out
_CLOSE = 1e-8  # a smaller residual is left to methods that look for perfect fits


def is_large(rows: int, columns: int) -> bool:
    """Whether the expansion could be accurate enough to be worth trying."""
    return rows > 2000 + 20 * columns**2


def expand(subjects: Subjects, models: Bools, scales: Floats) -> tuple[Floats, Floats]:
    """ln BF and its error, which may be large, for models of fixed factors. `scales` is by term."""
    parts = blocks(len(models), 4 * subjects.layout.size**2)
    values, errors = np.hstack([_expand(subjects, models[part], scales) for part in parts])
    return values, errors


def _expand(subjects: Subjects, models: Bools, scales: Floats) -> Floats:
    shared, precision = subjects.layout.shared, Precision.of(subjects.reduced.n - 1)
    terms, widths = list(shared), np.array([part.stop - part.start for part in shared.values()])
    owner = np.repeat(np.eye(len(terms)), widths, axis=0)  # shaped (columns, terms)
    held, shapes = models[:, terms], models[:, terms] * (widths + 1) / 2
    effects, covariance, residual, log_det = _least_squares(subjects.root[1:, 1:], held @ owner.T > 0)

    # Each model's precisions, shaped (models, nodes). The Cauchy densities pull them down a little.
    below, above = reach(precision.shape)
    below += 2 * (widths.sum() + len(terms)) / precision.shape
    nodes = np.arange(math.floor(-below / precision.step), math.ceil(above / precision.step) + 1)
    tau = precision.tau(nodes) / np.maximum(residual, _CLOSE)[:, None]
    rates = scales[terms] ** 2 / 2 + tau[:, :, None] * (np.square(effects) @ owner)[:, None]
    constants = np.log(scales[terms] / math.sqrt(2 * math.pi)) + [math.lgamma((k + 1) / 2) for k in widths]
    logs = precision.log_weight(nodes) - precision.tau(nodes) - np.vecdot(np.log(rates), shapes[:, None])

    links = owner.T @ (effects[:, :, None] * covariance * effects[:, None]) @ owner
    means, traces = shapes[:, None] / rates, covariance.diagonal(axis1=1, axis2=2) @ owner
    own = means / rates * links.diagonal(axis1=1, axis2=2)[:, None]  # from the variance of each 1 / g
    logs += tau * (np.vecdot(means @ links, means) + own.sum(axis=2)) - np.vecdot(means, traces[:, None]) / 2
    values = log_sum(logs, axis=1) + held @ constants - log_det / 2
    values -= precision.shape * np.log(np.maximum(residual, _CLOSE))

    # Bounds on the norm of WS and on 2 tau b'WSWb, with each 1 / g above the root of its fourth moment.
    high = (shapes + 2 * held) / rates[:, 0]
    norm = np.sqrt(np.einsum("mj,mjk,mk->m", high, owner.T @ np.square(covariance) @ owner, high))
    pull = 2 * tau[:, -1] * np.einsum("mj,mjk,mk->m", high, np.abs(links), high)
    return np.array([values, np.where(residual > _CLOSE, np.square(norm + pull) / 2 + AXIS_ERROR, np.inf)])


def _least_squares(root: Floats, used: Bools) -> Sequence[Floats]:
    """For each set of `used` columns: b and S with zeros for the others, RSS and ln det(X'X)."""
    count, size = used.shape
    stacked = np.zeros((count, 2 * size + 1, size + 1))
    stacked[:, : size + 1] = root * np.column_stack([used, np.ones(count)])[:, None]
    stacked[:, size + 1 :, :-1] = np.eye(size) * np.where(used, _RIDGE, 1)[:, None]
    factor = triangle(stacked)
    inverse = np.linalg.inv(factor[:, :-1, :-1]) * used[:, None]
    logs = np.log(np.square(factor.diagonal(axis1=1, axis2=2)[:, :-1]))
    return (
        (inverse @ factor[:, :-1, -1:])[..., 0],
        inverse @ inverse.mT,
        factor[:, -1, -1] ** 2,
        logs.sum(axis=1),
    )
