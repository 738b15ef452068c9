"""Quasi-random points: Sobol' nets under random digital shifts. Each such net is unbiased."""

from functools import lru_cache

import numpy as np
import scipy
from numpy.typing import NDArray

from bayesdsl.arrays import Floats

_BITS = 30


@lru_cache(maxsize=32)
def net(dimensions: int, size: int) -> NDArray[np.int32]:
    """Shaped (dimensions, size), as whole numbers. Every aligned run of 2^k points is a net too."""
    points = scipy.stats.qmc.Sobol(max(dimensions, 1), scramble=dimensions > 1, bits=_BITS, rng=0).random(
        size
    )
    return np.ascontiguousarray((points.T[:dimensions] * 2**_BITS).astype(np.int32))


def shifts(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.int32]:
    return rng.integers(2**_BITS, size=shape, dtype=np.int32)


def shifted(points: NDArray[np.int32], shift: NDArray[np.int32]) -> Floats:
    """Strictly inside the unit cube."""
    return np.asarray(((points ^ shift) + 0.5) / 2**_BITS)


def shifted_nets(dimensions: int, size: int, copies: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Shaped (dimensions, *copies, size)."""
    points = net(dimensions, size).reshape(dimensions, *[1] * len(copies), size)
    return shifted(points, shifts((dimensions, *copies, 1), rng))
