"""A Gaussian process for what the variances' profiles miss, such as two that can stand in for each other."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from bayesdsl.arrays import Floats

_LENGTH = 2.0  # the kernel's scale, in about SDs
_AMPLITUDES = (0.01, 0.1, 1, 10, 100)  # variances of the process to try
_DEEP = 12.0  # how far below its peak a log density need be matched
_HIGHEST = 8.0  # correction


class Seen(NamedTuple):
    """Points at which the posterior has been weighed, in pairs."""

    coordinates: Floats  # shaped (points, variances)
    log_posterior: Floats
    log_profiles: Floats
    noise: Floats  # the variance of each log posterior
    opposed: Floats  # the signed SD of more noise, which the two points of a pair share


class Correction:
    """The log of the posterior over the profiles: `coefficients` times the product of each `factor`."""

    def __init__(self, seen: Seen) -> None:
        coordinates, logs, profiles, noise, opposed = seen
        self.seen, self._points = seen, coordinates.T
        depth = logs.max() - logs - len(self._points) / 2  # below a typical point
        profiles = profiles + np.median((logs - profiles)[depth <= np.quantile(depth, 0.3)])
        floor = np.minimum(profiles, logs + depth - _DEEP)
        excess = np.minimum(np.maximum(logs, floor) - profiles, _HIGHEST)
        kernel = math.prod(self.factor(axis, each) for axis, each in enumerate(self._points))
        noise = np.diag(noise + 1e-4 + 1e-3 * np.clip(depth, 0, 30) ** 3)  # deep points count for less
        noise += np.outer(opposed, opposed) * np.kron(np.eye(len(logs) // 2), np.ones((2, 2)))

        def fitted(amplitude: float) -> tuple[float, Floats]:
            """The log marginal likelihood of the process, and its coefficients."""
            root = scipy.linalg.cho_factor(amplitude * kernel + noise, check_finite=False)
            found = scipy.linalg.cho_solve(root, excess, check_finite=False)
            return -found @ excess / 2 - np.log(root[0].diagonal()).sum(), amplitude * found

        self.coefficients = max(map(fitted, _AMPLITUDES), key=lambda each: each[0])[1]
        matched = np.clip(kernel @ self.coefficients, -30, 30)
        self.bounds = float(matched.min()) - 1, float(matched.max()) + 1  # beyond which it is not believed

    def factor(self, axis: int, coordinates: Floats) -> Floats:
        """Shaped (coordinates, points seen). Its constant part favours corrections of few variances."""
        squares = np.subtract.outer(coordinates, self._points[axis].astype(coordinates.dtype)) ** 2
        return np.asarray((1 + np.exp(squares / (-2 * _LENGTH**2))) / 2)
