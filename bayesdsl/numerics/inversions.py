"""Counting the inversions of a sequence without a Python loop over its elements."""

import numpy as np
from numpy.typing import NDArray

from bayesdsl.arrays import Floats, Ints

_DIRECT = 32  # elements that are compared with one another, because sorting so few is slow


def inversions(ranks: NDArray[np.int32]) -> Ints:
    """The pairs out of order among ranks below len(ranks), by position. Where a stretch is above all
    before it and below all after it, its sum is its own count.

    This is a merge sort. In a merge, each element of the right half passes as many larger ones as it
    moves places, so it is enough to mark those elements, in the last bit, and see where they end up.
    """
    count = len(ranks)
    keys = np.arange(0, 2 * (count + -count % _DIRECT), 2, dtype=np.int32)
    keys[:count] = 2 * ranks
    across = keys.reshape(-1, _DIRECT).T.copy()
    near = np.zeros(across.shape, np.uint8)
    for apart in range(1, _DIRECT):
        near[apart:] += across[:-apart] > across[apart:]

    arrived, half = np.zeros(len(keys), np.int8), _DIRECT
    while half < count:
        whole = len(keys) - len(keys) % (2 * half)
        for merged in (keys[:whole].reshape(-1, 2 * half), keys[None, whole:]):
            merged[:, half:] |= 1
            merged.sort()
        arrived += keys.astype(np.int8) & 1
        keys &= -2
        half *= 2
    position = np.arange(count, dtype=np.int32)
    departed = np.bitwise_count(position // _DIRECT)
    counts: Ints = np.multiply(position, departed - arrived[:count], dtype=np.intp)
    counts += near.T.ravel()[:count]
    return counts


def weighted_inversions(ranks: NDArray[np.int32], weights: Floats) -> Floats:
    """For each element, its weight times that of the larger ones before it.

    Two ranks are told apart by their highest differing bit, so each bit in turn counts its own pairs.
    """
    larger, order = np.zeros(len(ranks)), np.arange(len(ranks))
    for bit in reversed(range(int(ranks.max()).bit_length())):
        leading = ranks[order] >> bit
        high = leading & 1
        earlier = np.cumsum(weights[order] * high) - weights[order] * high
        larger[order] += (1 - high) * (earlier - earlier[np.searchsorted(leading >> 1, leading >> 1)])
        order = order[np.argsort(leading, kind="stable")]
    return larger * weights
