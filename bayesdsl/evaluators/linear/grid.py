"""The integral over a few g's, by the trapezoid rule on every axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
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

DIMENSIONS = 3  # at most


class Grid(NamedTuple):
    integral: Integral
    values: list[Floats]  # of each g
    chances: Floats  # the posterior probability of each combination

    def nodes(self, size: int) -> Nodes:
        """About `size` combinations: the probable ones as they are, and a systematic sample of the rest."""
        chances = self.chances.ravel()
        least = 1 / size
        for _ in range(20):  # towards the probability above which `size` are kept in all
            least = max(1e-9, least * np.minimum(chances / least, 1).sum() / size)
        kept = np.flatnonzero(np.diff(np.rint(np.minimum(chances / least, 1).cumsum()), prepend=0))
        places = np.unravel_index(kept, self.chances.shape)
        g = np.column_stack([values[index] for values, index in zip(self.values, places, strict=True)])
        weights = np.maximum(chances[kept], least)
        return Nodes(g, weights / weights.sum())


def integrate(likelihood: DenseLikelihood, axes: Sequence[Axis], peak: Peak) -> Grid:
    every = range(len(axes))

    def summed(nodes: list[range]) -> tuple[Grid, list[Floats]]:
        values = [axis.g(indices(each)) for axis, each in zip(axes, nodes, strict=True)]
        logs = likelihood.on_grid(values)
        for axis, index in zip(axes, np.ix_(*map(indices, nodes)), strict=True):
            logs += axis.log_weight(index)
        top = logs.max()
        chances = np.exp(np.maximum(logs - top, -300))
        total = chances.sum()
        chances /= total
        marginals = [chances.sum(axis=tuple(other for other in every if other != kept)) for kept in every]
        return Grid(Integral(float(top + np.log(total)), len(axes) * AXIS_ERROR), values, chances), marginals

    return widened(axes, windows(axes, peak), summed)
