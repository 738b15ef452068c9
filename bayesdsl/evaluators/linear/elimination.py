"""A sum over the nodes of g's that share strata, one g at a time, so that only those that share one meet."""

import math
from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.groups import blocks
from bayesdsl.evaluators.linear.lattice import Axis, indices
from bayesdsl.evaluators.linear.strata import Strata
from bayesdsl.numerics.logs import log_sum

_TABLE = 2**24  # nodes in the largest table for one precision
_TERMS = 60  # NumPy allows an array 64 dimensions


class TooEntangled(Exception):
    """So many g's share strata that their joint table of nodes is out of reach."""


class Elimination:
    """Variable elimination over connected terms. Arrays have a dimension for each term, and last for tau."""

    def __init__(self, strata: Strata, axes: Sequence[Axis], nodes: list[range]) -> None:
        self.sizes = [len(each) for each in nodes]
        members = [set(np.flatnonzero(cover).tolist()) for cover in strata.covers.T]
        self.order, self.largest = self._plan(members)
        if self.largest > _TABLE or len(axes) > _TERMS:
            raise TooEntangled

        # What each term brings when its turn comes: a part free of tau, and the part of Q.
        self.base, self.unexplained, variances = [], [], []
        for place, (axis, each) in enumerate(zip(axes, nodes, strict=True)):
            index = indices(each).reshape([-1 if other == place else 1 for other in range(len(axes) + 1)])
            self.base.append(axis.log_weight(index))
            self.unexplained.append(np.zeros(1))
            variances.append(strata.replicates[place] * axis.g(index))
        for df, squares, inside in zip(strata.df, strata.squares, members, strict=True):
            first = min(inside, key=self.order.index)
            variance = sum((variances[place] for place in inside), np.ones(1))
            self.base[first] = self.base[first] - df / 2 * np.log(variance)
            self.unexplained[first] = self.unexplained[first] + squares / variance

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
        """At each tau: the log of the sum over the g's, and each g's probabilities, averaged over tau."""
        logs, conditionals = zip(
            *(self._pass(tau[part]) for part in blocks(len(tau), self.largest)), strict=True
        )
        return np.concatenate(logs), [
            np.concatenate(each).mean(axis=0) for each in zip(*conditionals, strict=True)
        ]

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


def _margin(table: Floats, kept: Sequence[int]) -> Floats:
    margin: Floats = table.sum(
        axis=tuple(each for each in range(table.ndim - 1) if each not in kept), keepdims=True
    )
    return margin
