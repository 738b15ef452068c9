"""Increasing maps between a bounded range and an axis on which densities are close to normal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Floats


@dataclass(frozen=True)
class Transform:
    """`position` places values from `low` to `high` on the axis, and `value` is its inverse.

    `log_slope(position)` is ln d value / d position.
    """

    low: float
    high: float
    position: Callable[[Floats], Floats]
    value: Callable[[Floats], Floats]
    log_slope: Callable[[Floats], Floats]

    def place(self, value: Floats) -> Floats:
        """The position of `value`, or of the end of the range that it lies beyond."""
        return (
            value if self is IDENTITY else self.position(np.minimum(np.maximum(value, self.low), self.high))
        )


def _log_logistic(x: Floats) -> Floats:
    tail = -np.abs(x)
    density: Floats = tail - 2 * np.log1p(np.exp(tail))
    return density


IDENTITY = Transform(-np.inf, np.inf, lambda x: x, lambda u: u, np.zeros_like)
LOG = Transform(0.0, np.inf, np.log, np.exp, lambda u: u)
LOGIT = Transform(0.0, 1.0, lambda p: np.log(p / (1 - p)), lambda u: 1 / (1 + np.exp(-u)), _log_logistic)
ATANH = Transform(-1.0, 1.0, np.arctanh, np.tanh, lambda u: np.log(4) + _log_logistic(2 * u))
SINE = Transform(
    -1.0,
    1.0,
    lambda tau: np.sin(np.pi / 2 * tau),
    lambda u: np.arcsin(np.clip(u, -1, 1)) / (np.pi / 2),
    lambda u: np.log(2 / np.pi) - np.log1p(-u * u) / 2,
)
