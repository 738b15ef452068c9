"""The integral over a few g's, by the trapezoid rule on every axis."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.faults import TooEntangled
from bayesdsl.evaluators.linear.lattice import (
    AXIS_ERROR,
    Axis,
    Integral,
    Nodes,
    Peak,
    indices,
    widened,
    windows,
)
from bayesdsl.evaluators.linear.likelihood import DenseLikelihood
from bayesdsl.numerics import gauss

DIMENSIONS = 3  # for which a grid is always within reach
_LARGEST = 2e7  # nodes in a grid with more
_COARSE = 1.5  # times the step of a Bayes factor, for estimates


class Grid(NamedTuple):
    integral: Integral
    values: list[Floats]  # of each g
    chances: Floats  # the posterior probability of each combination


def nodes(likelihood: DenseLikelihood, axes: Sequence[Axis], peak: Peak) -> Nodes:
    """A product of Gauss rules for the marginal posteriors of the g's, weighted to match their joint one.

    The rules are for a variable in which estimates are smooth: it goes as ln g where the prior outweighs
    the data, and as g^(-1/2) where they outweigh it. Each combination's weight is the posterior mean of its
    Lagrange polynomial, so a few may be just below 0.
    """
    axes = [axis._replace(step=axis.step * _COARSE) for axis in axes]
    grid, chosen = integrate(likelihood, axes, peak), []
    weights = grid.chances
    for place, (axis, g, marginal) in enumerate(
        zip(axes, grid.values, _marginals(grid.chances), strict=True)
    ):
        share = np.clip(peak.effective[place] / (2 * axis.shape - 1), 1e-9, 0.999)
        even = peak.g[place] * (1 - share) / share  # the g at which the effects are shrunk by half
        spread = math.sqrt(marginal @ np.square(np.log(g) - marginal @ np.log(g)))
        values = np.arcsinh(np.sqrt(even / g))
        x, _ = gauss.rules(values, marginal, [min(int(3.5 + 4.5 * spread), len(g) // 2)])
        x = np.clip(x, values[-1], values[0])
        others = ~np.eye(len(x), dtype=bool)
        lagrange = np.where(others, (values[:, None, None] - x) / (x[:, None] - x + ~others), 1).prod(axis=2)
        weights = np.tensordot(weights, lagrange, (0, 0))
        chosen.append(even / np.square(np.sinh(x)))
    return Nodes(
        np.column_stack([each.ravel() for each in np.meshgrid(*chosen, indexing="ij")]), weights.ravel()
    )


def _marginals(chances: Floats) -> list[Floats]:
    every = range(chances.ndim)
    return [chances.sum(axis=tuple(other for other in every if other != kept)) for kept in every]


def integrate(likelihood: DenseLikelihood, axes: Sequence[Axis], peak: Peak) -> Grid:
    def summed(nodes: list[range]) -> tuple[Grid, list[Floats]]:
        if len(axes) > DIMENSIONS and math.prod(map(len, nodes)) > _LARGEST:
            raise TooEntangled
        values = [axis.g(indices(each)) for axis, each in zip(axes, nodes, strict=True)]
        logs = likelihood.on_grid(values)
        for axis, index in zip(axes, np.ix_(*map(indices, nodes)), strict=True):
            logs += axis.log_weight(index)
        top = logs.max()
        chances = np.exp(np.maximum(logs - top, -300))
        total = chances.sum()
        chances /= total
        return Grid(
            Integral(float(top + np.log(total)), len(axes) * AXIS_ERROR), values, chances
        ), _marginals(chances)

    return widened(axes, windows(axes, peak), summed)
