import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bayesdsl.numerics.ranking import largest


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=20), st.integers(1, 8))
def test_it_is_the_start_of_a_stable_sort(values, count):
    expected = sorted(range(len(values)), key=lambda place: -values[place])[:count]
    assert largest(np.array(values, dtype=float), count).tolist() == expected
