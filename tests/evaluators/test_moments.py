from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdsl.evaluators.moments import Whole


def exact(values):
    values = [Fraction(value) for value in values]
    mean = sum(values) / len(values)
    return float(mean), float(sum((value - mean) ** 2 for value in values))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    seed=st.integers(0, 2**32),
    sizes=st.tuples(st.integers(2, 200), st.integers(2, 200)),
    gap=st.sampled_from([0, 1, 20, 1e4, 1e9]),
    ratio=st.sampled_from([1e-8, 0.05, 1, 30, 1e8]),
)
def test_each_side_keeps_its_digits_however_the_sides_differ(seed, sizes, gap, ratio):
    random = np.random.default_rng(seed)
    side = random.permutation(np.repeat([0, 1], sizes))
    values = 100 + gap * side + random.normal(size=len(side)) * np.where(side, ratio, 1)
    (means,), ((squares,),) = Whole(len(side), side, 2).moments(values)
    for one in (0, 1):
        mean, spread = exact(values[side == one])
        assert means[one, 0] == pytest.approx(mean, rel=1e-15, abs=1e-13 * spread**0.5)
        assert squares[one, 0] == pytest.approx(spread, rel=1e-12, abs=0)


def test_a_last_short_block_counts_once():
    values = np.arange(25_001.0)
    (means,), ((squares,),) = Whole(len(values), values % 2 == 1, 2).moments(values)
    counts = np.array([12_501, 12_500])
    assert means[:, 0] == pytest.approx([12_500, 12_500], rel=1e-14)
    assert squares[:, 0] == pytest.approx(counts * (counts**2 - 1) / 3, rel=1e-14)  # of steps of 2
