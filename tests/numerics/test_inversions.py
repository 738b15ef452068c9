import numpy as np
import pytest

from bayesdsl.numerics.inversions import inversions


@pytest.mark.parametrize("sizes", [(1,), (2,), (64,), (65,), (3, 1, 50, 17, 200)])
def test_each_stretch_holds_its_own_count(sizes):
    parts = [np.random.default_rng(size).permutation(size) for size in sizes]
    starts = np.cumsum([0, *sizes[:-1]])
    counts = inversions(np.concatenate([part + start for part, start in zip(parts, starts, strict=True)]))
    expected = [np.triu(part[:, None] > part).sum() for part in parts]
    assert np.add.reduceat(counts, starts).tolist() == expected
