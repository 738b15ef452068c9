"""Exact changes of unit, so that squares and products of data can neither overflow nor underflow."""

import numpy as np

from bayesdsl.arrays import Floats


def near_one(values: Floats) -> Floats:
    """Each row, divided by the power of two that brings its largest size to between 1 and 2."""
    size = np.maximum(values.max(axis=-1, keepdims=True), -values.min(axis=-1, keepdims=True))
    scaled: Floats = values / np.ldexp(0.5, np.frexp(size)[1])
    return scaled
