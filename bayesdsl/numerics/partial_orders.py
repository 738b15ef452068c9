"""Regions of space cut out by inequalities between coordinates.

An order is a set of pairs (low, high), each saying that x[low] < x[high].
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache
from itertools import combinations
from math import prod
from typing import TypeAlias

Pair: TypeAlias = tuple[int, int]
Order: TypeAlias = frozenset[Pair]
"""Closed: it holds every pair that follows from its others."""


def extended(order: Order, pairs: Iterable[Pair]) -> Order | None:
    """The order with these pairs too, or None if they contradict it or one another."""
    for low, high in pairs:
        if low == high or (high, low) in order:
            return None
        below = {low, *(first for first, second in order if second == low)}
        above = {high, *(second for first, second in order if first == high)}
        order |= {(first, second) for first in below for second in above}
    return order


def covers(order: Order) -> list[Pair]:
    """The pairs that do not follow from the others."""
    members = {member for pair in order for member in pair}
    return sorted(
        (low, high)
        for low, high in order
        if not any((low, middle) in order and (middle, high) in order for middle in members)
    )


def outside(orders: Iterable[Order], within: Order = frozenset()) -> Iterator[Order]:
    """Disjoint orders that make up the part of `within` where none of `orders` holds.

    An order fails at its first inequality, or else at its second, and so on. So the chance that it
    fails is a sum of positive terms, however near to 1 the chance that it holds.
    """
    possible = [order for order in orders if extended(within, order) is not None]
    if not possible:
        yield within
        return
    pairs = covers(possible[0])
    for place, (low, high) in enumerate(pairs):
        piece = extended(within, [*pairs[:place], (high, low)])
        if piece is not None:
            yield from outside(possible[1:], piece)


def forests(order: Order) -> Iterator[Order]:
    """Disjoint orders that make up this one, each with linearly independent inequalities."""
    looped = set(pairs := covers(order))
    while True:  # strip the leaves; what remains lies on cycles, or between them
        ends = [member for pair in looped for member in pair]
        leaves = {pair for pair in looped if min(map(ends.count, pair)) == 1}
        if not leaves:
            break
        looped -= leaves
    if not looped:
        yield order
        return
    free = (pair for pair in combinations(sorted(set(ends)), 2) if not {pair, pair[::-1]} & order)
    # Two members with a neighbour in common: ordering them takes an inequality out of the cycle.
    pair = max(free, key=lambda two: _neighbours_shared(pairs, *two))
    for choice in (pair, pair[::-1]):
        yield from forests(extended(order, [choice]) or order)


def _neighbours_shared(pairs: list[Pair], first: int, second: int) -> int:
    return sum(
        (low == first and (second, high) in pairs) or (high == first and (low, second) in pairs)
        for low, high in pairs
    )


def share(order: Order) -> Fraction:
    """The share of all permutations that obey the order: its probability under an exchangeable prior."""

    @cache
    def of(members: frozenset[int]) -> Fraction:
        pairs = [pair for pair in order if members.issuperset(pair)]
        parts = _connected(pairs)
        if parts != [members]:
            return prod(map(of, parts), start=Fraction(1))
        # Each member is equally likely to be the least, and so is each to be the greatest.
        ends = min((members - {pair[side] for pair in pairs} for side in (0, 1)), key=len)
        return sum((of(members - {end}) for end in ends), Fraction(0)) / len(members)

    return of(frozenset(member for pair in order for member in pair))


def _connected(pairs: list[Pair]) -> list[frozenset[int]]:
    parts: list[frozenset[int]] = []
    for pair in pairs:
        touched = [part for part in parts if not part.isdisjoint(pair)]
        parts = [part for part in parts if part.isdisjoint(pair)] + [frozenset(pair).union(*touched)]
    return parts
