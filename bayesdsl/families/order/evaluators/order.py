"""Order and equality constraints on the means of groups.

Groups that a hypothesis calls equal are merged. The merged means have the prior of a one-way ANOVA
(Rouder, Morey, Speckman and Province 2012), cut to the order, so (Klugkist, Laudy and Hoijtink 2005)

    BF(order) = BF(unconstrained) P(order | data) / P(order).

The prior is exchangeable, so P(order) is a share of the permutations. Given g, the differences between
the means are multivariate t, and P(order | data, g) is the chance of an orthant.
"""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.engine import Mixture
from bayesdsl.numerics.orthant import log_mixture
from bayesdsl.numerics.partial_orders import Order, covers, share
from bayesdsl.numerics.rescaling import near_one

_NORMAL = 1e7  # degrees of freedom that stand for infinitely many
_TRAPEZOID = 2e-8  # bounds the error of the rule in ln g


class Groups(NamedTuple):
    sizes: Floats
    means: Floats
    within: float  # the sum of squares about the means

    def merged(self, classes: Ints) -> "Groups":
        sizes = np.bincount(classes, self.sizes).astype(float)
        means = np.bincount(classes, self.sizes * self.means) / sizes
        return Groups(sizes, means, self.within + float(self.sizes @ (self.means - means[classes]) ** 2))


class Constraint(NamedTuple):
    """Groups of one class have equal means. The classes' means obey one of the disjoint `orders`."""

    classes: Ints
    orders: Sequence[Order]  # each one of `partial_orders.forests`

    @property
    def log_share(self) -> float:
        """ln of the probability of the orders under the unconstrained prior."""
        total = sum(map(share, self.orders))
        return log(total.numerator) - log(total.denominator)


def summarise(response: Floats, codes: Ints, counts: Floats | None = None) -> Groups:
    """The groups, in units of the total sum of squares and about the overall mean.

    Each row stands for `counts` observations.
    """
    counts = np.ones(len(codes)) if counts is None else counts
    if response.min() == response.max():
        raise SpecError("the response has the same value in every row")
    response = near_one(response)
    response = response - response.mean()
    sizes = np.bincount(codes, counts).astype(float)
    means = np.bincount(codes, counts * response) / sizes
    within = float((counts * np.square(response - means[codes])).sum())
    means -= sizes @ means / sizes.sum()
    total = within + sizes @ means**2
    if within < 1e-26 * total:
        raise SpecError("the response does not vary within any group, so its error cannot be estimated")
    return Groups(sizes, means / total**0.5, within / total)


def log_bf(groups: Groups, constraint: Constraint, scale: float, rough: bool = False) -> tuple[float, float]:
    """ln BF against equal means, and its error. A `rough` value has three digits, and comes sooner."""
    sizes, means, within = groups.merged(constraint.classes)
    if len(sizes) == 1:
        return 0.0, 0.0
    df = sizes.sum() - 1
    # The trapezoid rule in ln g. The likelihood falls as g^(-classes/2) once g exceeds the squared effects.
    step = min(0.4, 1.0 / len(sizes) ** 0.5)
    largest = max(scale**2, df * np.ptp(means) ** 2 / within, 1 / sizes.min())
    log_g = np.arange(2 * log(scale) - log(60 + 20 * len(sizes)), log(largest) + 2 + 46 / len(sizes), step)
    g = np.exp(log_g)[:, None]
    shrinkage = 1 / (1 + g * sizes)
    precision = (sizes * shrinkage).sum(axis=1, keepdims=True)
    deviations = means - (sizes * shrinkage) @ means[:, None] / precision
    residual = within + (sizes * shrinkage * deviations**2).sum(axis=1, keepdims=True)
    likelihood = np.log(shrinkage).sum(axis=1, keepdims=True) - np.log(precision / sizes.sum())
    likelihood -= df * np.log(residual)
    log_weight = (likelihood - np.log(g) - scale**2 / g)[:, 0] / 2 + log(step * scale / (2 * np.pi) ** 0.5)
    location = g * sizes * shrinkage * deviations / np.sqrt(residual)

    pieces = []
    for order in constraint.orders:
        if not order:
            pieces.append((float(np.logaddexp.reduce(log_weight)), 0.0))
            continue
        low, high = np.array(covers(order)).T
        gaps = np.eye(len(sizes))[high] - np.eye(len(sizes))[low]
        # Given the overall mean, the group means are independent; its own uncertainty adds one rank.
        common = (shrinkage / np.sqrt(precision)) @ gaps.T
        covariance = (gaps * (g * shrinkage)[:, None]) @ gaps.T + common[:, :, None] * common[:, None]
        pieces.append(log_mixture(log_weight, location @ gaps.T, covariance, df, 3e-4 if rough else 4e-5))
    total, error = _summed(pieces)
    return total - constraint.log_share, error + _TRAPEZOID + 1e-15 * df


def log_chance(means: Mixture, orders: Sequence[Order], rough: bool = False) -> tuple[float, float]:
    """ln P(one of the disjoint orders) under the joint posterior of the means in any model, and its error."""
    weights, location, scale, df = means
    df, pieces, size = min(df, _NORMAL), [], location.shape[1]
    for order in orders:
        low, high = np.array(covers(order)).T
        gaps = np.eye(size)[high] - np.eye(size)[low]
        unit = np.sqrt(np.einsum("gi,ij,gj->g", gaps, scale[weights.argmax()], gaps))
        gaps /= unit[:, None]
        held = weights > 0
        moments = location[held] @ gaps.T / df**0.5, gaps @ scale[held] @ gaps.T
        pieces.append(log_mixture(np.log(weights[held]), *moments, df, 3e-4 if rough else 4e-5))
    return _summed(pieces)


def _summed(pieces: Sequence[tuple[float, float]]) -> tuple[float, float]:
    logs, errors = np.array(pieces).T
    total = float(np.logaddexp.reduce(logs))
    return total, float(np.exp(logs - total) @ errors)
