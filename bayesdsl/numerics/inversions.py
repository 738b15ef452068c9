"""Counting the inversions of a permutation without a Python loop over its elements."""

import numpy as np

from bayesdsl.arrays import Ints


def inversions(permutation: Ints) -> Ints:
    """The pairs out of order, each credited to a position between the two, in O(n log n).

    So where the permutation keeps a stretch of positions to itself, the stretch's sum is its own count.
    This is a radix sort from the top bit: in each block, every 0 passes the 1s that precede it.
    """
    values = permutation.astype(np.int32)
    position = np.arange(len(values), dtype=np.int32)
    counts = np.zeros(len(values), dtype=np.intp)
    for level in reversed(range((len(values) - 1).bit_length())):
        bit = (values >> level) & 1
        start = position & (-2 << level)
        ones_before = np.cumsum(bit, dtype=np.int32) - bit - (start >> 1)  # earlier blocks are half 1s
        passed = ones_before * (1 - bit)
        counts += passed
        target = position - passed + bit * (start + (1 << level) + ones_before - position)
        values[target] = values.copy()
    return counts
