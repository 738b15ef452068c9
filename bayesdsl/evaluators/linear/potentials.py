"""The factors of a balanced model's integrand, given the precision.

Each depends on the g's through one variance: 1 plus replicates * g over its terms. A term that occurs with
one set of others only, as a fixed effect does with its random slopes, leaves another such factor when it is
summed out. That is a smooth function of one variable, so a series gives it at every node of the others.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.faults import TooEntangled
from bayesdsl.evaluators.linear.groups import blocks
from bayesdsl.evaluators.linear.lattice import AXIS_ERROR
from bayesdsl.numerics import chebyshev
from bayesdsl.numerics.logs import log_sum

_POINTS = [2**power + 1 for power in range(6, 14)]  # of a series: each set holds the one before


class Stratum(NamedTuple):
    terms: frozenset[int]
    df: float
    energy: Floats  # the sum of squares times each tau

    def logs(self, variance: Floats, part: slice) -> Floats:
        """At variances shaped (..., 1) and this part of the precisions, which replace the last dimension."""
        logs: Floats = self.energy[part] / -variance - self.df / 2 * np.log(variance)
        return logs


class Series(NamedTuple):
    """A Chebyshev series in the log of the variance, for each precision."""

    terms: frozenset[int]
    centre: float
    radius: float
    coefficients: Floats

    def logs(self, variance: Floats, part: slice) -> Floats:
        x = np.clip((np.log(variance).ravel() - self.centre) / self.radius, -1, 1)
        count = len(self.coefficients)
        runs = blocks(len(x), count // 16 + 1)
        logs = np.concatenate([chebyshev.basis(x[run], count).T @ self.coefficients[:, part] for run in runs])
        return logs.reshape(*variance.shape[:-1], -1)


Potential = Stratum | Series


def summed_out(
    term: int, potentials: Sequence[Potential], variances: Sequence[Floats], log_prior: Floats
) -> Series:
    """Sum over one term's nodes. `variances` holds replicates * g at the nodes of each term."""
    others = potentials[0].terms - {term}
    low, high = (np.log1p(sum(variances[each][end] for each in others)) for end in (0, -1))
    centre, radius = (high + low) / 2, (high - low) / 2

    def exact(x: Floats) -> Floats:
        variance = (np.exp(centre + radius * x)[:, None] + variances[term])[:, :, None]
        tables = (
            sum((each.logs(variance[run], slice(None)) for each in potentials), log_prior[:, None])
            for run in blocks(len(x), 8 * len(log_prior))
        )
        return np.concatenate([log_sum(table, axis=1) for table in tables])

    values = exact(chebyshev.points(_POINTS[0]))
    for count in _POINTS:
        if count > len(values):
            values = np.insert(values, np.arange(1, len(values)), exact(chebyshev.points(count)[1::2]), 0)
        level = values.mean(axis=0)  # taken out, so that its rounding does not pass for a tail
        # By FFT: a huge effect can take thousands of degrees, too many for `chebyshev.transform`.
        spectrum = np.fft.rfft(np.vstack([values[::-1], values[1:-1]]) - level, axis=0).real
        # The trapezoid rule's own ripple is spread over many degrees, so those are judged by their sum.
        highest = spectrum * (np.arange(count) > 0.75 * count)[:, None]
        if np.abs(np.fft.irfft(highest, axis=0)).max() < AXIS_ERROR:
            coefficients = spectrum / (count - 1)
            coefficients[[0, -1]] /= 2
            coefficients[0] += level
            return Series(others, centre, radius, chebyshev.trimmed(coefficients, AXIS_ERROR / 100))
    raise TooEntangled
