"""Roots of many functions at once. SciPy's vectorised Newton method keeps no bracket."""

from collections.abc import Callable

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.errors import SpecError

STEPS = 200


def newton(
    function: Callable[[Floats], tuple[Floats, Floats]],
    low: Floats,
    high: Floats,
    start: Floats,
    tolerance: Floats | float,
) -> Floats:
    """The root of a function that is negative at `low` and positive at `high`, by safeguarded Newton steps.

    `function` returns its values and slopes. A step that leaves the bracket, or gains too little,
    is replaced by bisection. Each element stops after its first step shorter than `tolerance`.
    It is an error if any does not.
    """
    x, moving, last = start, np.ones(start.shape, bool), high - low
    with np.errstate(all="ignore"):
        for _ in range(STEPS):
            value, slope = function(x)
            low, high = np.where(value <= 0, x, low), np.where(value >= 0, x, high)
            step = value / slope
            trusted = (x - step >= low) & (x - step <= high) & (np.abs(step) <= 0.75 * last)
            step = np.where(trusted, step, x - (low + high) / 2) * moving
            x, last = x - step, np.abs(step)
            moving &= (last > tolerance) | np.isnan(value)
            if not moving.any():
                return x
    raise SpecError(f"a numerical search did not converge in {STEPS} steps, so no result is given")
