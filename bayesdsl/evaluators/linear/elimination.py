"""A sum over the nodes of g's that share strata, one g at a time, so that only those that share one meet."""

import math
from collections.abc import Iterable, Sequence
from string import ascii_letters
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.faults import TooEntangled
from bayesdsl.evaluators.linear.groups import blocks
from bayesdsl.evaluators.linear.lattice import Axis, indices
from bayesdsl.evaluators.linear.potentials import Potential, Stratum, summed_out
from bayesdsl.evaluators.linear.strata import Strata

_TABLE = 2**22  # nodes in the largest table for one precision
_SMALL = 2**14  # nodes in a table that costs less than a series
_TERMS = 50  # einsum has 52 names for dimensions
_FLOOR = -300.0  # below the peak of a table; products of two stay in range
_DISAGREE = 1e110  # a probability over a sum of such products: beyond this, the floor could show

Scope = frozenset[int]


class _Turn(NamedTuple):
    """Sum out one term, from the product of two halves. Each is a sum of log tables, listed by number."""

    term: int
    halves: tuple[list[int], list[int]]


class Elimination:
    """Variable elimination over connected terms. Arrays have a dimension for each term, and last for tau.

    Tables are numbered: the terms' priors, then the potentials, then what each turn leaves.
    """

    def __init__(self, strata: Strata, axes: Sequence[Axis], nodes: list[range], tau: Floats) -> None:
        if len(axes) > _TERMS:
            raise TooEntangled
        self._nodes, self._precisions = list(nodes), len(tau)
        self._potentials: list[Potential] = [
            Stratum(frozenset(np.flatnonzero(cover).tolist()), df, squares * tau)
            for cover, df, squares in zip(strata.covers.T, strata.df, strata.squares, strict=True)
        ]
        leaves, scopes = self._leaves()
        self._largest, self._turns = self._plan(scopes)
        if self._largest > _SMALL:  # the cheapest start can be a trap, as when subjects cross items
            starts = sorted(set[int]().union(*scopes))
            self._largest, self._turns = min(self._plan(scopes, start) for start in starts)
        if self._largest > _TABLE:
            raise TooEntangled

        def variances(term: int) -> Floats:
            variance: Floats = strata.replicates[term] * axes[term].g(indices(self._nodes[term]))
            return variance

        # A leaf's marginal is never seen, so it takes every node that could matter.
        for term, others in reversed(leaves.items()):
            rest, energy = (
                1 + sum(variances(each)[-1] for each in others),
                strata.covers[term] @ strata.squares,
            )
            self._nodes[term] = axes[term].span(energy * tau[-1], strata.replicates[term], rest)
        self._variances = [variances(term) for term in range(len(axes))]
        self._priors = [axis.log_weight(indices(each)) for axis, each in zip(axes, self._nodes, strict=True)]
        for term in leaves:
            own = [each for each in self._potentials if term in each.terms]
            self._potentials = [each for each in self._potentials if term not in each.terms]
            self._potentials.append(summed_out(term, own, self._variances, self._priors[term]))

    def _size(self, scope: Iterable[int]) -> int:
        return math.prod(len(self._nodes[term]) for term in scope)

    def _leaves(self) -> tuple[dict[int, Scope], list[Scope]]:
        """In order, the terms to sum out by series, each with its companions; and the potentials left."""
        leaves: dict[int, Scope] = {}
        scopes = [each.terms for each in self._potentials]
        while True:
            for term in range(len(self._nodes)):
                own = {scope for scope in scopes if term in scope}
                if len(own) == 1 and len(scope := own.pop()) > 2 and self._size(scope) > _SMALL:
                    leaves[term] = scope - {term}
                    scopes = [*(each for each in scopes if term not in each), leaves[term]]
                    break
            else:
                return leaves, scopes

    def _plan(self, potentials: list[Scope], start: int | None = None) -> tuple[int, list[_Turn]]:
        """The size of the largest table, and the turns, chosen greedily to keep tables small."""
        scopes = [*(frozenset([term]) for term in range(len(self._nodes))), *potentials]
        turns, largest, left = [], 1, set[int]().union(*potentials)
        waiting = list(range(len(scopes)))

        def joint(tables: Iterable[int]) -> Scope:
            return frozenset[int]().union(*(scopes[table] for table in tables))

        while left:
            own = {term: [table for table in waiting if term in scopes[table]] for term in sorted(left)}
            term = min(own, key=lambda each: (each != start, self._size(joint(own[each]))))
            halves: tuple[list[int], list[int]] = ([], [])
            for table in sorted(own[term], key=lambda each: -self._size(scopes[each])):
                holding = [half for half in halves if scopes[table] <= joint(half)]
                min(holding or halves, key=lambda half: self._size(joint([*half, table]))).append(table)
            scopes.append(joint(own[term]) - {term})
            waiting = [*(table for table in waiting if table not in own[term]), len(scopes) - 1]
            largest = max(largest, self._size(scopes[-1]), *(self._size(joint(half)) for half in halves))
            turns.append(_Turn(term, halves))
            left.remove(term)
        return largest, turns

    def summed(self) -> tuple[Floats, list[Floats]]:
        """At each tau: the log of the sum over the g's. And each g's probabilities, averaged over tau."""
        logs, marginals = [], [np.zeros(len(each)) for each in self._nodes]
        parts, seen = blocks(self._precisions, self._largest // 8 + 1), 0
        for place, part in enumerate(parts):
            # The g's move little between precisions, so some of them suffice to show the tails.
            shown = place % 8 == 0 or part == parts[-1]
            logs.append(self._pass(part, marginals if shown else None))
            seen += shown * len(logs[-1])
        return np.concatenate(logs), [each / seen for each in marginals]

    def _along(self, term: int, values: Floats) -> Floats:
        return values.reshape([-1 if each == term else 1 for each in range(len(self._nodes) + 1)])

    def _pass(self, part: slice, marginals: list[Floats] | None) -> Floats:
        """Forwards for the sum, then backwards for the probabilities, which are added to `marginals`."""
        tables = [self._along(term, prior) for term, prior in enumerate(self._priors)]
        nothing = self._along(0, np.zeros(1))
        for each in self._potentials:
            variance = sum((self._along(term, self._variances[term]) for term in each.terms), nothing + 1)
            tables.append(each.logs(variance, part))
        steps = []
        for term, halves in self._turns:
            logs = [sum((tables[table] for table in reversed(half)), nothing) for half in halves]
            peaks = [each.max(axis=term, keepdims=True) for each in logs]
            first, second = (np.exp(np.maximum(a - b, _FLOOR)) for a, b in zip(logs, peaks, strict=True))
            total = _product(first, second, np.broadcast_shapes(*(each.shape for each in peaks)))
            steps.append((len(tables), first, second, total))
            tables.append(np.log(total) + peaks[0] + peaks[1])
        if marginals is None:
            return tables[-1].ravel()

        chances = {len(tables) - 1: np.ones(tables[-1].shape)}  # of the terms of each table
        for (term, halves), (made, first, second, total) in zip(self._turns[::-1], steps[::-1], strict=True):
            ratio = chances.pop(made) / total
            if ratio.max() > _DISAGREE:
                raise TooEntangled
            for half, own, other in zip(halves, (first, second), (second, first), strict=True):
                if half:
                    joint = own * _product(ratio, other, (*own.shape[:-1], ratio.shape[-1]))
                    chances |= {table: _margin(joint, tables[table].shape) for table in half}
            marginals[term] += chances[term].sum(axis=-1).ravel()
        return tables[-1].ravel()


def _product(first: Floats, second: Floats, shape: tuple[int, ...]) -> Floats:
    """The product, summed over the dimensions that have length 1 in `shape`, and broadcastable to it."""
    if second.size == 1:
        return _margin(first, shape)
    left, right, kept = (
        "".join(name for name, size in zip(ascii_letters, each, strict=False) if size > 1)
        for each in (first.shape, second.shape, shape)
    )
    product: Floats = np.einsum(f"{left},{right}->{kept}", first.squeeze(), second.squeeze(), optimize=True)
    return product.reshape(shape)


def _margin(table: Floats, shape: tuple[int, ...]) -> Floats:
    """Summed over the terms that have length 1 in `shape`."""
    summed = tuple(place for place, size in enumerate(shape[:-1]) if size < table.shape[place])
    margin: Floats = table.sum(axis=summed, keepdims=True) if summed else table
    return margin
