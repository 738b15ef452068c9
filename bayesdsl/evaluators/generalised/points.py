"""Quasi-random points: Sobol' nets under random digital shifts. Each such net is unbiased."""

import math
from functools import lru_cache

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.numerics.logs import log_sum

SEED = 0  # of the shifts. Only a check of the errors changes it.
REPLICATES = 16
_CONFIDENCE = 0.995  # of one look. Stopping at the first that is good enough leaves 0.98 to 0.99.
_BITS = 30
_FIRST = 12  # coordinates
_NOTHING = -1e299  # a log weight below this stands for a weight of 0


class Net:
    """A round's replicates of one net over both variances and coefficients. Coordinates lie along axis 0."""

    def __init__(
        self,
        variances: int,
        shared: int,
        coefficients: int,
        size: tuple[int, int],
        mirrored: bool,
        rng: np.random.Generator,
    ) -> None:
        """`size` is the fits and their points. Neighbouring fits may be `mirrored`.

        The coefficients follow `shared` variances and precede any more, so that like models get like points.
        """
        (fits, points), self._sides, end = size, 1 + mirrored, shared + coefficients
        order = np.r_[: min(variances, shared), end : end + variances - shared, shared:end]
        width = max(variances, shared) + coefficients
        # The fit varies fastest, so that the first point of each fit, with its variances, makes a net too.
        net = _net(width, fits * points)[order].reshape(len(order), points, self._sides, fits // self._sides)
        self._nets = np.split(net.transpose(0, 3, 2, 1).reshape(len(order), fits, points), [variances])
        self._shifts = np.split(_shifts((width, REPLICATES, 1), rng)[order], [variances])

    def variances(self) -> Floats:
        """For each fit of each replicate in turn."""
        uniform = _shifted(self._nets[0][:, None, :: self._sides, 0], self._shifts[0])
        uniform = np.stack([uniform, 1 - uniform][: self._sides], axis=-1)
        return uniform.reshape(len(uniform), math.prod(uniform.shape[1:]))

    def coefficients(self, replicates: Ints, fits: Ints) -> Floats:
        """Shaped (coefficients, fits, points)."""
        return _shifted(self._nets[1][:, fits], self._shifts[1][:, replicates])


def stream(*key: int) -> np.random.Generator:
    """The random numbers behind a result, which are the same in every run."""
    return np.random.default_rng([SEED, *key])


def shifted_net(dimensions: int, size: int, rng: np.random.Generator) -> Floats:
    return _shifted(_net(dimensions, size), _shifts((dimensions, 1), rng))


@lru_cache(maxsize=32)
def mirrored_normals(dimensions: int) -> Floats:
    """A few points that stand for a standard normal distribution, shaped (points, dimensions)."""
    half = special.ndtri(shifted_net(dimensions, 128, np.random.default_rng(0)).T)
    return np.vstack([half, -half])


def widened(uniform: Floats, widening: float) -> tuple[Floats, Floats]:
    """Normal scores whose sum of squares is about so much too large, and log weights that undo that."""
    scores, more = special.ndtri(uniform), widening / max(len(uniform), 2)
    return math.sqrt(1 + more) * scores, (len(scores) * math.log1p(more) - more * (scores**2).sum(axis=0)) / 2


def log_mean(logs: Floats) -> Floats:
    """Along the last axis."""
    return log_sum(logs, axis=-1) - math.log(logs.shape[-1])


def sampling_error(logs: Floats, against: Floats | None = None) -> float:
    """The `half_width` for the log of the replicates' mean, or of its ratio to that of their partners."""
    if logs.max() <= _NOTHING:
        return math.inf
    shares = np.exp(logs - log_sum(logs)) - (0 if against is None else np.exp(against - log_sum(against)))
    return half_width(shares * len(logs))


def half_width(replicates: Floats) -> float:
    """Of a confidence interval for the replicates' mean."""
    count = len(replicates)
    return float(
        special.stdtrit(count - 1, (1 + _CONFIDENCE) / 2) * replicates.std(ddof=1) / math.sqrt(count)
    )


def _net(dimensions: int, size: int) -> NDArray[np.int32]:
    """A digital net as integers shaped (dimensions, size). Nets agree in the coordinates that they share."""
    if dimensions == 1:  # evenly spaced, which a shift leaves them
        return _scrambled(0, size)
    width = _FIRST if dimensions <= _FIRST else max(dimensions, 128 if size <= 2**13 else 0)
    return _scrambled(width, size)[:dimensions]


@lru_cache(maxsize=32)
def _scrambled(dimensions: int, size: int) -> NDArray[np.int32]:
    sobol = scipy.stats.qmc.Sobol(max(dimensions, 1), scramble=dimensions > 0, bits=_BITS, rng=0)
    return np.ascontiguousarray((sobol.random(size).T * 2**_BITS).astype(np.int32))


def _shifts(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.int32]:
    return rng.integers(2**_BITS, size=shape, dtype=np.int32)


def _shifted(points: NDArray[np.int32], shift: NDArray[np.int32]) -> Floats:
    """Strictly inside the unit cube."""
    return np.asarray(((points ^ shift) + 0.5) / 2**_BITS)
