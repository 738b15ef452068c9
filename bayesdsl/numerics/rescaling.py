"""Exact changes of unit, so that squares and products of data can neither overflow nor underflow."""

import numpy as np

from bayesdsl.arrays import Floats


def unit_of(size: Floats) -> Floats:
    """The power of two that brings `size` to between 1 and 2."""
    return np.ldexp(0.5, np.frexp(size)[1])


def near_one(values: Floats) -> Floats:
    """Each row, in the unit of its largest size."""
    return values / unit_of(
        np.maximum(values.max(axis=-1, keepdims=True), -values.min(axis=-1, keepdims=True))
    )
