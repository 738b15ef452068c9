import numpy as np
import pytest

from bayesdsl.numerics.piecewise import interpolated


def test_a_sharp_step_is_resolved_with_few_evaluations():
    asked = []

    def step(x):
        asked.append(len(x))
        return 50 * np.tanh(1000 * (x - 0.3)) + np.exp(x)

    points = np.concatenate([np.linspace(-5, 20, 50_000), np.linspace(0.29, 0.31, 50_000)])
    found = interpolated(step, points, 1e-10)
    assert sum(asked) < 2_000
    np.testing.assert_allclose(found, step(points), rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("points", [np.full(100, 2.0), np.array([1.0, 3.0]), np.linspace(0, 1e4, 500)])
def test_points_that_are_not_worth_it_are_evaluated_directly(points):
    assert np.array_equal(interpolated(np.sin, points, 1e-10), np.sin(points))
