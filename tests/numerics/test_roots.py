import numpy as np
import pytest

from bayesdsl import SpecError
from bayesdsl.numerics.roots import newton


def test_a_useless_slope_falls_back_on_bisection():
    squares = np.array([2.0, 50.0])
    found = newton(lambda x: (x**2 - squares, 0 * x), np.zeros(2), squares, np.ones(2), 1e-12)
    assert found == pytest.approx(np.sqrt(squares))


def test_no_convergence_is_an_error():
    with pytest.raises(SpecError, match="did not converge"):
        newton(lambda x: (x * np.nan, x * np.nan), np.zeros(1), np.ones(1), np.full(1, 0.1), 1e-12)
