import numpy as np
import pytest

from bayesdsl.numerics.trapezoid import Trapezoid

RULE = Trapezoid(0.4 * np.arange(-30, 31), np.full(61, 0.4))


def test_a_resolved_peak_is_exact_and_says_so():
    value, error = RULE(1000 - RULE.nodes**2 / 2)
    assert value == pytest.approx(1000 + np.log(2 * np.pi) / 2, abs=1e-12, rel=0)
    assert error < 1e-15


@pytest.mark.parametrize("sd", [0.25, 0.3, 4])
def test_the_error_covers_a_peak_too_narrow_or_too_wide_wherever_it_falls(sd):
    value, error = RULE(-(((RULE.nodes - np.linspace(0, 0.4, 41)) / sd) ** 2) / 2)
    assert (np.abs(value - np.log(sd * np.sqrt(2 * np.pi))) < 2 * error).all()
