from fractions import Fraction
from itertools import permutations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdsl.numerics.partial_orders import covers, extended, forests, outside, share

ALL = list(permutations(range(6)))
PAIRS = st.lists(st.permutations(range(6)).map(lambda each: tuple(each[:2])), max_size=9)
ORDERS = PAIRS.map(lambda pairs: extended(frozenset(), [tuple(sorted(pair)) for pair in pairs]))
QUICK = settings(max_examples=40)


def obeying(pairs):
    return [ranks for ranks in ALL if all(ranks[low] < ranks[high] for low, high in pairs)]


@given(PAIRS)
@QUICK
def test_share_counts_permutations_and_contradictions_have_none(pairs):
    order = extended(frozenset(), pairs)
    assert (0 if order is None else share(order)) == Fraction(len(obeying(pairs)), len(ALL))


@given(ORDERS | st.just(frozenset((low, high) for low in range(3) for high in range(3, 6))))
@QUICK
def test_forests_partition_an_order_into_independent_inequalities(order):
    pieces = list(forests(order))
    assert sorted(ranks for piece in pieces for ranks in obeying(piece)) == obeying(order)
    for pairs in filter(None, map(covers, pieces)):
        assert np.linalg.matrix_rank([np.eye(6)[high] - np.eye(6)[low] for low, high in pairs]) == len(pairs)


@given(st.lists(PAIRS.map(lambda pairs: extended(frozenset(), pairs[:3])).filter(bool), max_size=3))
@QUICK
def test_outside_partitions_the_complement(orders):
    inside = {ranks for order in orders for ranks in obeying(order)}
    assert sorted(ranks for piece in outside(orders) for ranks in obeying(piece)) == sorted(set(ALL) - inside)
