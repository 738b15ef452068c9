"""Randomly shifted rank-1 lattice rules on the unit cube, with the same shifts in every run."""

from functools import lru_cache

import numpy as np

from bayesdsl.arrays import Floats, Ints

# Primes that about double, with a primitive root of each. One less has only small factors, for the FFT.
_ROOTS = {
    5: 2, 7: 3, 11: 2, 17: 3, 31: 3, 61: 2, 127: 3, 257: 3, 541: 2, 1009: 11, 2017: 5, 4001: 3, 8101: 6,
    16001: 3, 32401: 7, 65537: 3,
}  # fmt: skip
SIZES = tuple(_ROOTS)
_WEIGHT = 0.05  # of each coordinate: small weights put pairs of coordinates before larger sets


def at_least(size: float) -> int:
    """The smallest of `SIZES` with so many points, or the largest."""
    return min((each for each in SIZES if each >= size), default=SIZES[-1])


def lattice_points(size: int, dimensions: int, replicate: int) -> Floats:
    """One shifted copy, shaped (size, dimensions), of the rule with `size` points: one of `SIZES`.

    Each copy gives an unbiased estimate, so their spread measures the error. The tent map spares integrands
    from having to be periodic (Hickernell 2002).
    """
    points = np.outer(np.arange(size), generator(size, dimensions) / size) + _shift(dimensions, replicate)
    points -= np.floor(points)
    tent: Floats = np.minimum(2 * np.minimum(points, 1 - points), 1 - 1e-12)
    return tent


@lru_cache(maxsize=1024)
def _shift(dimensions: int, replicate: int) -> Floats:
    return np.random.default_rng(replicate).random(dimensions)


@lru_cache(maxsize=256)
def generator(size: int, dimensions: int) -> Ints:
    """By the fast component-by-component construction of Nuyens and Cools (2006)."""
    powers = np.ones(1, np.intp)
    while len(powers) < size - 1:
        powers = np.append(powers, powers * pow(_ROOTS[size], len(powers), size) % size)[: size - 1]
    x = powers / size
    kernel = 2 * np.pi**2 * (x * x - x + 1 / 6)
    spectrum, product, chosen = np.fft.rfft(kernel), np.ones(size - 1), []
    for _ in range(dimensions):
        errors = np.fft.irfft(spectrum * np.fft.rfft(product).conj(), size - 1)
        # Symmetry makes exact ties, which rounding must not settle.
        best = int(np.argmax(errors <= errors.min() + 1e-9 * np.abs(errors).max() + 1e-9))
        chosen.append(best)
        product *= 1 + _WEIGHT * np.roll(kernel, -best)
    return powers[chosen]
