"""Quasi-random points: Sobol' nets under random digital shifts. Each such net is unbiased."""

import math
from functools import lru_cache

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.numerics.logs import log_sum

REPLICATES = 8
_BITS = 30
_FIRST = 12  # coordinates
_NOTHING = -1e299  # a log weight below this stands for a weight of 0


def net(dimensions: int, size: int) -> NDArray[np.int32]:
    """A digital net as integers shaped (dimensions, size). Every aligned run of 2^k points is one too.

    Nets agree in the coordinates that they share, so that like models get like points.
    """
    if dimensions == 1:  # evenly spaced, which a shift leaves them
        return _scrambled(0, size)
    return _scrambled(_FIRST if dimensions <= _FIRST else max(dimensions, 128 if size <= 2**13 else 0), size)[
        :dimensions
    ]


@lru_cache(maxsize=32)
def _scrambled(dimensions: int, size: int) -> NDArray[np.int32]:
    sobol = scipy.stats.qmc.Sobol(max(dimensions, 1), scramble=dimensions > 0, bits=_BITS, rng=0)
    return np.ascontiguousarray((sobol.random(size).T * 2**_BITS).astype(np.int32))


def shifts(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.int32]:
    return rng.integers(2**_BITS, size=shape, dtype=np.int32)


def shifted(points: NDArray[np.int32], shift: NDArray[np.int32]) -> Floats:
    """Strictly inside the unit cube."""
    return np.asarray(((points ^ shift) + 0.5) / 2**_BITS)


def shifted_nets(dimensions: int, size: int, copies: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Randomly shifted copies of a digital net, shaped (dimensions, *copies, size)."""
    points = net(dimensions, size).reshape(dimensions, *[1] * len(copies), size)
    return shifted(points, shifts((dimensions, *copies, 1), rng))


@lru_cache(maxsize=32)
def mirrored_normals(dimensions: int) -> Floats:
    """A few points that stand for a standard normal distribution, shaped (points, dimensions)."""
    half = special.ndtri(shifted_nets(dimensions, 128, (), np.random.default_rng(0)).T)
    return np.vstack([half, -half])


def sampling_error(logs: Floats, against: Floats | None = None) -> float:
    """The `half_width` for the log of the replicates' mean, or of its ratio to that of their partners."""
    if logs.max() <= _NOTHING:
        return math.inf
    shares = np.exp(logs - log_sum(logs)) - (0 if against is None else np.exp(against - log_sum(against)))
    return half_width(shares * len(logs))


def half_width(replicates: Floats) -> float:
    """The half-width of a 98% confidence interval for the replicates' mean."""
    count = len(replicates)
    return float(special.stdtrit(count - 1, 0.99) * replicates.std(ddof=1) / math.sqrt(count))
