"""The probability of an order by Laplace's method, in time linear in the number of blocks.

Given cuts between the blocks, their counts have the likelihood of an ordinal probit model, which is concave
in the cuts and has a tridiagonal Hessian. The order's probability is the integral of that likelihood times
the rate at which values crowd against each cut from below.
"""

from typing import NamedTuple

import numpy as np
import scipy  # which loads `linalg` only if it is used
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.ranks.order import Order, density, signed_tail

STEPS = 200


class Mode(NamedTuple):
    """The most likely cuts, the rate at each, and the Hessian of minus the log likelihood there."""

    cuts: Floats
    log_likelihood: float
    rates: Floats
    gradient: Floats
    diagonal: Floats
    off_diagonal: Floats

    def pivots(self, direction: int = 1) -> Floats:
        return _factored(self.diagonal[::direction], self.off_diagonal[::direction])[0][::direction]

    def sd(self) -> Floats:
        return 1 / np.sqrt(np.maximum(self.pivots() + self.pivots(-1) - self.diagonal, 1e-30))


def find_mode(order: Order, delta: float, start: Floats | None = None) -> Mode:
    """The mode of the latent cut points by Newton's method, from `start` or their values at delta = 0."""
    if start is None:
        below = np.cumsum(order.sizes)[:-1] / order.sizes.sum()
        start = special.ndtri((1 + below) / 2 if order.signed else below)
    here = _at(order, delta, start)
    for _ in range(STEPS):
        step = scipy.linalg.lapack.dpttrs(*_factored(here.diagonal, here.off_diagonal), here.gradient)[0]
        if (gain := step @ here.gradient / 2) < 1e-6:
            return here._replace(log_likelihood=here.log_likelihood + gain)
        # No gap between two cuts may shrink to less than a tenth of itself.
        shrinking = -np.diff(step, prepend=0) / np.diff(here.cuts, prepend=order.floor)
        step *= min(1, 0.9 / max(shrinking.max(), 0.9), 3 / np.abs(step).max())
        least = here.log_likelihood * (1 + 1e-12)  # allowing for rounding
        while (there := _at(order, delta, here.cuts + step)).log_likelihood < least:
            step /= 2
        here = there
    return here._replace(log_likelihood=np.nan)


def log_probability(order: Order, mode: Mode) -> float:
    """Up to a term that depends on neither delta nor the blocks' sizes.

    The width of a block of m values is nearly a gamma variable, for which the error of the method is known.
    """
    sizes, repeats = order.repeats
    stirling = repeats @ (special.gammaln(sizes) - (sizes - 0.5) * np.log(sizes) + sizes)
    return float(mode.log_likelihood + np.log(mode.rates / np.sqrt(mode.pivots())).sum() + stirling)


def _at(order: Order, delta: float, cuts: Floats) -> Mode:
    z = np.concatenate([[order.floor], cuts, [np.inf]]) - order.means(delta)
    mass = np.maximum(np.diff(signed_tail(z)) + np.diff(~np.signbit(z)), 1e-300)
    z = z[:, 1:-1]
    densities = density(z)
    under, over = densities / mass[:, :-1], densities / mass[:, 1:]
    up, down = order.counts[:, :-1] * under, order.counts[:, 1:] * over
    rates = up.sum(axis=0)
    diagonal = (up * (under + z) + down * (over - z)).sum(axis=0)
    off_diagonal = -(down[:, :-1] * under[:, 1:]).sum(axis=0)
    log_likelihood = float((order.counts * np.log(mass)).sum())
    return Mode(cuts, log_likelihood, rates, rates - down.sum(axis=0), diagonal, off_diagonal)


def _factored(diagonal: Floats, off_diagonal: Floats) -> tuple[Floats, Floats]:
    # SciPy's wrapper wants an off-diagonal element even of a 1 x 1 matrix.
    pivots, multipliers, _ = scipy.linalg.lapack.dpttrf(
        diagonal, off_diagonal if len(off_diagonal) else np.zeros(1)
    )
    return pivots, multipliers
