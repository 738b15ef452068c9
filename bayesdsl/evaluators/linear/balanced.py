"""Exact integrals for balanced designs. Given the precision, the integrand has one factor for each stratum."""

import math
from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.lattice import (
    AXIS_ERROR,
    Axis,
    Integral,
    Precision,
    climb,
    indices,
    precision_window,
    reach,
    widened,
    windows,
)
from bayesdsl.evaluators.linear.strata import Strata, StrataLikelihood
from bayesdsl.numerics.logs import log_sum

_BLOCK = 2**17  # numbers in an array that stays in the cache
_SLICE = 2**24  # nodes for one precision
_NODES = 2**29  # nodes in all


class TooEntangled(Exception):
    """So many g's share strata that their joint table of nodes is out of reach."""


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
    return np.concatenate([log_sum(uses[part] @ table, axis=1) for part in _blocks(len(uses), len(tau))])


def _one_term(axis: Axis, energy: Floats, replicates: float) -> Floats:
    """ln E v^(-d/2) exp(-energy / v) for v = 1 + replicates * g, at each of these increasing energies."""
    width = 2 * axis.shape - 1
    effects = (math.sqrt(2 * energy[-1]) + math.sqrt(width) + 3) ** 2 / replicates  # at most, squared
    top = math.log((1 + effects / axis.scale**2) / (2 * axis.shape)) + reach(axis.shape)[0]
    nodes = np.arange(axis.floor, math.ceil(top / axis.step) + 1)
    variance = (1 + replicates * axis.g(nodes))[:, None]
    base = axis.log_weight(nodes)[:, None] - width / 2 * np.log(variance)
    return np.concatenate(
        [log_sum(base - energy[part] / variance, axis=0) for part in _blocks(len(energy), len(nodes))]
    )


def _blocks(length: int, size: int) -> list[slice]:
    rows = max(1, _BLOCK // size)
    return [slice(start, start + rows) for start in range(0, length, rows)]


def entangled(likelihood: StrataLikelihood, axes: Sequence[Axis]) -> Integral:
    """ln BF of any one model, summing out one g at a time so that only g's that share a stratum meet."""
    strata, precision = likelihood.strata, Precision.of(likelihood.df)
    peak = climb(likelihood, axes)
    groups = _connected(strata.covers)
    residual = strata.squares[~strata.covers.any(axis=0)].sum()

    def integrate(nodes: list[range]) -> tuple[float, list[Floats]]:
        tau = precision.tau(indices(nodes[-1]))
        logs = precision.log_weight(indices(nodes[-1])) - residual * tau
        given_tau: dict[int, Floats] = {}
        for group in groups:
            part, conditionals = _Group(strata, group, axes, nodes).summed(tau)
            logs += part
            given_tau |= zip(group, conditionals, strict=True)
        total = float(log_sum(logs))
        chance = np.exp(logs - total)
        return total, [*(chance @ given_tau[term] for term in range(len(axes))), chance]

    first = [*windows(axes, peak), precision_window(precision, peak)]
    return Integral(widened([*axes, precision], first, integrate), (len(axes) + 1) * AXIS_ERROR)


def _connected(covers: Bools) -> list[list[int]]:
    """The terms, grouped by chains of shared strata."""
    linked = covers @ covers.T | np.eye(len(covers), dtype=bool)
    for _ in range(len(covers).bit_length()):
        linked = linked @ linked
    leaders = linked.argmax(axis=1)
    return [np.flatnonzero(leaders == leader).tolist() for leader in np.unique(leaders)]


class _Group:
    """Variable elimination over linked terms. Arrays have a dimension for each term, and last for tau."""

    def __init__(self, strata: Strata, terms: list[int], axes: Sequence[Axis], nodes: list[range]) -> None:
        self.sizes = [len(nodes[term]) for term in terms]
        covered = np.flatnonzero(strata.covers[terms].any(axis=0))
        members = [set(np.flatnonzero(strata.covers[terms, stratum]).tolist()) for stratum in covered]
        self.order, self.largest = self._plan(members)
        if self.largest > _SLICE or self.largest * len(nodes[-1]) > _NODES or len(terms) > 60:
            raise TooEntangled

        def along(place: int, values: Floats) -> Floats:
            return values.reshape([-1 if each == place else 1 for each in range(len(terms) + 1)])

        # What each term brings when its turn comes: a part free of tau, and the part of Q.
        self.base, self.unexplained, variances = [], [], []
        for place, term in enumerate(terms):
            index = indices(nodes[term])
            self.base.append(along(place, axes[term].log_weight(index)))
            self.unexplained.append(along(place, np.zeros(1)))
            variances.append(along(place, strata.replicates[term] * axes[term].g(index)))
        for stratum, inside in zip(covered, members, strict=True):
            first = min(inside, key=self.order.index)
            variance = sum((variances[place] for place in inside), np.ones(1))
            self.base[first] = self.base[first] - strata.df[stratum] / 2 * np.log(variance)
            self.unexplained[first] = self.unexplained[first] + strata.squares[stratum] / variance

    def _plan(self, members: list[set[int]]) -> tuple[list[int], int]:
        """Greedily, the order that keeps tables small, and the size of the largest."""
        order: list[int] = []
        largest, left = 1, set(range(len(self.sizes)))
        while left:
            tables = {place: {place}.union(*(each for each in members if place in each)) for place in left}
            size, place = min(
                (math.prod(self.sizes[each] for each in tables[place]), place) for place in left
            )
            members = [*(each for each in members if place not in each), tables[place] - {place}]
            order.append(place)
            left.remove(place)
            largest = max(largest, size)
        return order, largest

    def summed(self, tau: Floats) -> tuple[Floats, list[Floats]]:
        """At each tau: the log of the sum over the g's, and each g's probabilities, shaped (tau, nodes)."""
        logs, conditionals = zip(
            *(self._pass(tau[part]) for part in _blocks(len(tau), self.largest)), strict=True
        )
        return np.concatenate(logs), [np.concatenate(each) for each in zip(*conditionals, strict=True)]

    def _pass(self, tau: Floats) -> tuple[Floats, list[Floats]]:
        inbox: dict[int, list[Floats]] = {place: [] for place in self.order}
        joint, receiver = {}, {}
        for turn, place in enumerate(self.order):
            table = sum(inbox[place], self.base[place] - self.unexplained[place] * tau)
            message = log_sum(table, axis=place, keepdims=True)
            table -= message
            joint[place] = np.exp(np.maximum(table, -300, out=table), out=table)  # as yet, given later g's
            later = [other for other in self.order[turn + 1 :] if message.shape[other] > 1]
            if later:
                receiver[place] = later[0]
                inbox[later[0]].append(message)
        for place in reversed(self.order[:-1]):
            kept = [each for each, size in enumerate(joint[place].shape) if size > 1]
            joint[place] *= _margin(joint[receiver[place]], kept)
        margins = [
            _margin(joint[place], [place]).reshape(size, -1).T for place, size in enumerate(self.sizes)
        ]
        return message.ravel(), margins


def _margin(table: Floats, kept: Sequence[int] | Ints) -> Floats:
    margin: Floats = table.sum(
        axis=tuple(each for each in range(table.ndim - 1) if each not in kept), keepdims=True
    )
    return margin
