"""Exact integrals for balanced designs: given the precision, each stratum is a separate factor."""

import math
from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.elimination import Elimination
from bayesdsl.evaluators.linear.groups import blocks, totals
from bayesdsl.evaluators.linear.lattice import (
    AXIS_ERROR,
    Axis,
    Integral,
    Precision,
    indices,
    precision_window,
    reach,
    widened,
    windows,
)
from bayesdsl.evaluators.linear.modes import climb, summit
from bayesdsl.evaluators.linear.strata import Strata, StrataLikelihood
from bayesdsl.numerics.logs import log_sum


def separable(strata: Strata, models: Bools, scales: Floats) -> Floats:
    """ln BF of models in which no two terms share a stratum, and some error is left. `scales` is by term.

    Each term is then a one-dimensional integral at each precision, the same in every model that holds it.
    """
    precision = Precision.of(round(strata.df.sum()))
    residual = ~(models @ strata.covers) @ strata.squares
    below, above = reach(precision.shape)
    # Q lies between a model's residual and 1, so these nodes serve every model.
    last = (above - math.log(residual.min())) / precision.step
    nodes = np.arange(math.floor(-below / precision.step), math.ceil(last) + 1)
    tau = precision.tau(nodes)
    table = np.zeros((len(scales) + 2, len(tau)))
    table[-2], table[-1] = -tau, precision.log_weight(nodes)
    widths, squares = strata.covers @ strata.df, strata.covers @ strata.squares
    for term in np.flatnonzero(models.any(axis=0)):
        table[term] = _one_term(
            Axis.of(scales[term], widths[term]), squares[term] * tau, strata.replicates[term]
        )
    uses = np.column_stack([models, residual, np.ones(len(models))])
    return np.concatenate([log_sum(uses[part] @ table, axis=1) for part in blocks(len(uses), len(tau))])


def _one_term(axis: Axis, energy: Floats, replicates: float) -> Floats:
    """ln E v^(-d/2) exp(-energy / v) for v = 1 + replicates * g, at each of these increasing energies."""
    width, nodes = 2 * axis.shape - 1, indices(axis.span(energy[-1], replicates))
    variance = (1 + replicates * axis.g(nodes))[:, None]
    base = axis.log_weight(nodes)[:, None] - width / 2 * np.log(variance)
    return np.concatenate(
        [log_sum(base - energy[part] / variance, axis=0) for part in blocks(len(energy), len(nodes))]
    )


class Entangled:
    """ln BF of models in which terms share strata, as a random slope shares that of its fixed effect.

    Given the precision, each connected group of terms is a separate integral. It is computed over short
    stretches of precisions, in which its g's move little, and is kept for every model that holds the group.
    """

    def __init__(self, strata: Strata, scales: Floats) -> None:
        self._strata, self._scales, self._precision = strata, scales, Precision.of(round(strata.df.sum()))
        self._groups: dict[tuple[int, ...], tuple[StrataLikelihood, list[Axis]]] = {}
        self._tables: dict[tuple[tuple[int, ...], int], Floats] = {}

    def model(self, terms: Sequence[int]) -> tuple[StrataLikelihood, list[Axis]]:
        """Terms with the same strata become one. Each g has a Lévy distribution, so the roots of their
        variances' scales add."""
        strata = self._strata.of(terms)
        _, first, same = np.unique(strata.covers, True, True, axis=0)
        roots = totals(same.ravel(), self._scales[list(terms)] * np.sqrt(strata.replicates))
        likelihood = StrataLikelihood(strata.of(first.tolist()))
        scales = roots / np.sqrt(strata.replicates[first])
        return likelihood, [Axis.of(*each) for each in zip(scales, likelihood.widths, strict=True)]

    def integrate(self, terms: Sequence[int]) -> Integral:
        covers, precision = self._strata.covers[list(terms)], self._precision
        groups = [tuple(terms[place] for place in group) for group in _connected(covers)]
        residual = self._strata.squares[~covers.any(axis=0)].sum()

        def summed(nodes: list[range]) -> tuple[float, list[Floats]]:
            levels = indices(nodes[0])
            logs = precision.log_weight(levels) - residual * precision.tau(levels)
            for group in groups:
                logs += self._table(group, levels)
            total = float(log_sum(logs))
            return total, [np.exp(logs - total)]

        first = precision_window(precision, summit(*self.model(terms)))
        return Integral(widened([precision], [first], summed), (len(terms) + 1) * AXIS_ERROR)

    def _table(self, group: tuple[int, ...], levels: Ints) -> Floats:
        """The log of the group's integral at these consecutive precisions."""
        if group not in self._groups:
            likelihood, axes = self.model(group)
            self._groups[group] = StrataLikelihood(likelihood.strata.covered()), axes
        # A small group's cost is in setting out, and a large one's in each precision.
        length = min(32 if len(group) <= 6 else 8, math.ceil(3 / self._precision.step))
        starts = range(levels[0] // length * length, levels[-1] + 1, length)
        for start in starts:
            if (group, start) not in self._tables:
                tau = self._precision.tau(start + np.arange(length))
                self._tables[group, start] = _linked(*self._groups[group], tau)
        return np.concatenate([self._tables[group, start] for start in starts])[levels - starts[0]]


def seconds(strata: Strata, models: Bools) -> float:
    """A rough forecast of `Entangled`'s time for these models: mostly that of their largest groups."""
    held = (np.flatnonzero(model) for model in models)
    groups = {tuple(terms[group]) for terms in held for group in _connected(strata.covers[terms])}
    return 1e-3 * len(models) + sum(5e-4 * len(group) ** 2.5 for group in groups)


def _linked(likelihood: StrataLikelihood, axes: Sequence[Axis], tau: Floats) -> Floats:
    """The log of the integral over one connected group of g's, at each precision."""
    strata = likelihood.strata
    if len(axes) == 1:
        return _one_term(axes[0], strata.squares.sum() * tau, strata.replicates[0])
    last = climb(
        likelihood, axes, 1 + tau[-1] * (strata.covers @ strata.squares) / strata.replicates, tau[-1]
    )
    ends = zip(windows(axes, climb(likelihood, axes, last.g, tau[0])), windows(axes, last), strict=True)
    first = [range(min(low.start, high.start), max(low.stop, high.stop)) for low, high in ends]
    return widened(axes, first, lambda nodes: Elimination(strata, axes, nodes, tau).summed())


def _connected(covers: Bools) -> list[list[int]]:
    """The terms, grouped by chains of shared strata."""
    linked = covers @ covers.T | np.eye(len(covers), dtype=bool)
    for _ in range(len(covers).bit_length()):
        linked = linked @ linked
    leaders = linked.argmax(axis=1)
    return [np.flatnonzero(leaders == leader).tolist() for leader in np.unique(leaders)]
