import numpy as np
import pytest

from bayesdsl.numerics.lattice_rules import SIZES, lattice_points


@pytest.mark.parametrize("size", SIZES)
def test_every_coordinate_is_evenly_spread(size):
    points = np.sort(lattice_points(size, 5, 3), axis=0)
    assert points.min() >= 0 and points.max() < 1
    assert np.abs(points - (np.arange(size)[:, None] + 0.5) / size).max() <= 1 / size


def test_a_smooth_integral_is_far_more_accurate_than_by_random_points():
    values = np.array([np.exp(lattice_points(4001, 8, each).mean(axis=1)) for each in range(8)])
    errors = values.mean(axis=1) - (8 * np.expm1(1 / 8)) ** 8
    assert np.abs(errors).max() < values.std() / 4001**0.5 / 100
    assert len(set(errors)) == 8
