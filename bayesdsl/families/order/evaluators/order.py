"""Order and equality constraints on the means of groups.

Groups that a hypothesis calls equal are merged. The merged means have the prior of a one-way ANOVA
(Rouder, Morey, Speckman and Province 2012), cut to the order, so (Klugkist, Laudy and Hoijtink 2005)

    BF(order) = BF(unconstrained) P(order | data) / P(order).

The prior is exchangeable, so P(order) is a share of the permutations. Given g, the differences between
the means are multivariate t, and P(order | data, g) is the chance of an orthant.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import log
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.engine import Combinations
from bayesdsl.evaluators.linear.posterior import Posterior
from bayesdsl.numerics.orthant import log_bound, log_mixture
from bayesdsl.numerics.partial_orders import Order, covers, share
from bayesdsl.numerics.rescaling import near_one

_GAP = 3e3  # nanoseconds that an inequality adds to a bound on a chance
_LIKELY = 0.7  # the chance of a likelier order is not subtracted from 1, which would magnify its error
_FIRST_LOOK = 0.01  # a tolerance that the smallest lattice rule meets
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
    others: Sequence[Order] = ()  # those that make up the rest of space, if they are known and fewer

    @property
    def log_share(self) -> float:
        """ln of the probability of the orders under the unconstrained prior."""
        total = sum(map(share, self.orders))
        return log(total.numerator) - log(total.denominator)


def summarise(response: Floats, codes: Ints, counts: Floats | None = None) -> Groups:
    """The groups' sufficient statistics, centred and scaled to a total sum of squares of 1.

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


def log_bf(
    groups: Groups, constraint: Constraint, scales: Floats, rough: bool = False
) -> tuple[Floats, Floats]:
    """ln BF against equal means, and its error. A `rough` value has three digits, and comes sooner.

    The prior's `scales` only weight the values of g, so they share the costly chances of the order.
    """
    sizes, means, within = groups.merged(constraint.classes)
    if len(sizes) == 1:
        return np.zeros_like(scales), np.zeros_like(scales)
    df = sizes.sum() - 1
    # The trapezoid rule in ln g. The likelihood falls as g^(-classes/2) once g exceeds the squared effects.
    step = min(0.4, 1.0 / len(sizes) ** 0.5)
    largest = max(np.max(scales) ** 2, df * np.ptp(means) ** 2 / within, 1 / sizes.min())
    least = 2 * log(np.min(scales)) - log(60 + 20 * len(sizes))
    log_g = np.arange(least, log(largest) + 2 + 46 / len(sizes), step)
    g = np.exp(log_g)[:, None]
    shrinkage = 1 / (1 + g * sizes)
    precision = (sizes * shrinkage).sum(axis=1, keepdims=True)
    deviations = means - (sizes * shrinkage) @ means[:, None] / precision
    residual = within + (sizes * shrinkage * deviations**2).sum(axis=1, keepdims=True)
    likelihood = np.log(shrinkage).sum(axis=1, keepdims=True) - np.log(precision / sizes.sum())
    likelihood -= df * np.log(residual)
    scale = np.expand_dims(scales, -1)
    log_weight = (likelihood[:, 0] - log_g - scale**2 / g[:, 0]) / 2 + np.log(
        step * scale / (2 * np.pi) ** 0.5
    )
    location = g * sizes * shrinkage * deviations / np.sqrt(residual)

    def moments(gaps: Floats) -> tuple[Floats, Floats]:
        # Given the overall mean, the group means are independent; its own uncertainty adds one rank.
        common = (shrinkage / np.sqrt(precision)) @ gaps.T
        covariance = (gaps * (g * shrinkage)[:, None]) @ gaps.T + common[:, :, None] * common[:, None]
        return location @ gaps.T, covariance

    total, error = _log_mass(log_weight, moments, df, constraint, rough)
    return total - constraint.log_share, error + _TRAPEZOID + 1e-15 * df


def log_chance(
    posterior: Posterior, means: Combinations, constraint: Constraint, rough: bool = False
) -> tuple[Floats, Floats]:
    """ln of the posterior probability that a linear model's `means` obey a constraint, and its error."""
    pieces = [_gaps(order, constraint) for order in constraint.orders]

    def moments(location: Floats, scale: Floats, df: float, gaps: Floats) -> tuple[Floats, Floats]:
        return location @ gaps.T / df**0.5, gaps @ scale @ gaps.T

    def bound(location: Floats, scale: Floats, df: float) -> Floats:
        each = [log_bound(*moments(location, scale, df, gaps), df) for gaps in pieces]
        return np.asarray(np.logaddexp.reduce(each))

    log_weight, (location, scale, df), doubt = posterior.tilted(
        means, bound, _GAP * sum(map(len, pieces)), rough
    )
    total, error = _log_mass(log_weight, partial(moments, location, scale, df), df, constraint, rough)
    return total, error + doubt


def _gaps(order: Order, constraint: Constraint) -> Floats:
    """The differences between the classes' means that the order makes positive."""
    (low, high), identity = np.array(covers(order)).T, np.eye(max(constraint.classes) + 1)
    return np.asarray(identity[high] - identity[low])


def _log_mass(
    log_weight: Floats,
    moments: Callable[[Floats], tuple[Floats, Floats]],
    df: float,
    constraint: Constraint,
    rough: bool,
) -> tuple[Floats, Floats]:
    """ln of the mass that a mixture of multivariate t's gives to the orders, and its error.

    `moments` takes a matrix of differences between the means, and returns their location and scale.
    """
    whole, tolerance = np.logaddexp.reduce(log_weight, axis=-1), 3e-4 if rough else 4e-5

    def within(orders: Sequence[Order], tolerance: float) -> tuple[Floats, Floats]:
        pieces = [
            log_mixture(log_weight, *moments(_gaps(each, constraint)), df, tolerance) for each in orders
        ]
        logs, errors = np.swapaxes(pieces, 0, 1)
        total = np.logaddexp.reduce(logs)
        return total, (np.exp(logs - total) * errors).sum(axis=0)

    if not all(constraint.orders):
        return whole, np.zeros_like(whole)
    if constraint.others:
        # Subtracting the other orders is quicker. The less their chance, the fewer digits it needs.
        logs, error = within(constraint.others, _FIRST_LOOK)
        if (most := float(np.exp(logs + error - whole).max())) < _LIKELY:
            if (enough := tolerance * (1 - most) / max(most, tolerance)) < _FIRST_LOOK:
                logs, error = within(constraint.others, enough)
            chance = np.exp(logs - whole)
            return whole + np.log1p(-chance), error * chance / (1 - chance)
    return within(constraint.orders, tolerance)
