"""The integral over many g's that depend strongly on one another, by adaptive quasi-Monte Carlo.

A point is y, with scale^2 / g = ln(1 + exp(-y)): both tails of the prior then fall exponentially.
"""

import math
from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.lattice import Axis, Integral, Likelihood, Nodes, Peak
from bayesdsl.numerics.lattice_rules import SIZES
from bayesdsl.numerics.logs import log_sum
from bayesdsl.numerics.mixtures import Mixture
from bayesdsl.numerics.stirling import LOG_ROOT_TWO_PI

_REPLICATES = 12
_STANDARD_ERRORS = 4.0  # in the reported error: Student's t with 11 df exceeds this twice in a thousand
_WARM_UP = (127, 127, 257)  # rules that only serve to fit the mixture
_FORECAST = 8_000  # points in a rule, from which the error is seen to be in reach or not
_BEYOND = 1e12  # times the largest g at a mode: the prior leaves a millionth beyond it
_UNSEEN = 5e-5  # what modes too slight to be sampled may add up to


def integrate(
    likelihood: Likelihood, axes: Sequence[Axis], peaks: Sequence[Peak], tolerance: float
) -> Integral:
    """Take larger rules, each from a better mixture, until the error is small enough or out of reach."""
    sampler, level = _Sampler(likelihood, axes, peaks), SIZES.index(541)
    estimates = log_sum(sampler.sample(SIZES[level], _REPLICATES)[1], axis=1)
    while True:
        total = float(log_sum(estimates)) - math.log(_REPLICATES)
        spread = float(np.exp(estimates - total).std(ddof=1)) / math.sqrt(_REPLICATES)
        error = _STANDARD_ERRORS * spread + _UNSEEN
        needed = math.log2(error / tolerance)  # doublings, if the error fell as 1 / size: it is seldom faster
        if not needed > 0 or (SIZES[level] > _FORECAST and level + needed > len(SIZES) - 1):
            return Integral(total, error)
        doublings = min(1 + (needed > 1.5), len(SIZES) - 1 - level)
        level += doublings
        later = log_sum(sampler.sample(SIZES[level], _REPLICATES)[1], axis=1)
        # Each replicate keeps its earlier estimate, with about the weight that its variance deserves.
        earlier = 3.5**-doublings
        estimates = np.logaddexp(later, estimates + math.log(earlier)) - math.log1p(earlier)


def nodes(likelihood: Likelihood, axes: Sequence[Axis], peaks: Sequence[Peak], size: int) -> Nodes:
    """A weighted sample of the posterior, from about `size` points."""
    g, (logs,) = _Sampler(likelihood, axes, peaks).sample(size, 1)
    return Nodes(g, np.exp(logs - log_sum(logs)))


class _Sampler:
    """Starts with a part of the mixture at each mode, and fits it to each sample before drawing the next."""

    def __init__(self, likelihood: Likelihood, axes: Sequence[Axis], peaks: Sequence[Peak]) -> None:
        self._likelihood, self._squares = likelihood, np.square([axis.scale for axis in axes])
        g, effective = np.array([(peak.g, peak.effective) for peak in peaks]).transpose(1, 0, 2)
        x, self._largest = self._squares / g, _BEYOND * max(g.max(), self._squares.max())
        variance = np.minimum(2 / (effective**2 / [2 * axis.shape - 1 for axis in axes] + x), 6)  # of ln g
        self._half = half = np.array([axis.half_cauchy for axis in axes])
        centres = np.where(half, np.log(g / np.where(half, half, 1) ** 2), -x - np.log(-np.expm1(-x)))
        self._mixture = Mixture(centres, np.sqrt(variance) * np.where(half, 1, x / -np.expm1(-x)))
        self._last: tuple[Floats, Floats] | None = None
        for size in _WARM_UP:
            self.sample(size, _REPLICATES)

    def sample(self, size: int, replicates: int) -> tuple[Floats, Floats]:
        """The g's, and log weights with a row for each replicate, which sums to its estimate."""
        if self._last:
            self._mixture.fit(*self._last, grow=size > _WARM_UP[0])
        y, log_density = self._mixture.draw(size, replicates)
        x = np.logaddexp(0, -np.minimum(y, 300))
        g = np.where(self._half, self._half**2 * np.exp(np.clip(y, -60, 60)), self._squares / x)
        g = np.minimum(g, self._largest)
        log_det, unexplained = self._likelihood.at(g)
        inverse_gamma = -(np.log(x) / 2 + 1.5 * x + y + LOG_ROOT_TWO_PI)
        log_prior = np.where(self._half, y / 2 - np.logaddexp(0, y) - math.log(math.pi), inverse_gamma).sum(
            axis=1
        )
        logs = log_prior - (log_det + self._likelihood.df * np.log(unexplained)) / 2 - log_density
        self._last = y, logs
        return g, logs.reshape(replicates, -1)
