"""The probability of an order by quadrature, one block at a time.

The recursion carries the density of the largest value so far, jointly with all earlier blocks being in order.
Each step works only where the mode of the cuts says that this value can lie.
"""

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.ranks.laplace import Mode
from bayesdsl.evaluators.ranks.order import Order, density, signed_tail
from bayesdsl.numerics.logs import log_sum

ACCURACY = 3e-7
FEW = 12  # values in a block, up to which its probability has too sharp a corner for a plain Gauss rule
_TINY = 1e-300

_NODES, _WEIGHTS = legendre.leggauss(16)
_SERIES = np.linalg.inv(legendre.legvander(_NODES, len(_NODES) - 1))
# From a function at the nodes to its integral from -1 up to each node.
_RUNNING = legendre.legval(_NODES, legendre.legint(_SERIES, lbnd=-1))


def log_probability(order: Order, delta: float, mode: Mode) -> float:
    """The log probability of the observed ordering at this effect size. It needs two blocks or more."""
    sd, sizes = mode.sd(), order.sizes[:-1]
    # A small block is quicker taken one value at a time, on a grid that resolves single values.
    singly = sizes <= np.maximum(FEW, 2 * np.append(0, mode.rates * sd)[:-1])
    reach = 6.5 * sd + 18 / mode.rates
    extreme = abs(order.means(delta)[0, 0]) + 9
    low = np.maximum(mode.cuts - reach, max(order.floor, -extreme))
    low = np.maximum.accumulate(np.where(singly, np.append(low[0], low[:-1]), low))
    high = np.minimum.accumulate(np.minimum(mode.cuts + reach, extreme)[::-1])[::-1]
    widths = np.where(singly | np.append(singly[1:], False), 8 / mode.rates, 6 / np.sqrt(mode.diagonal))
    edges = _edges(low, high, np.minimum(widths, 1))
    starts, stops = np.searchsorted(edges, low, "right") - 1, np.searchsorted(edges, high)

    half = np.diff(edges)[:, None] / 2
    z = edges[:-1, None] + half * (_NODES + 1) - order.means(delta)[..., None]  # kinds, panels, nodes
    heights, log_weights = density(z), np.log(half * _WEIGHTS)
    logs: Floats = np.zeros(1)
    below, before = order.floor - order.means(delta), slice(0)
    for block, now in enumerate(map(slice, starts, stops)):
        counts = order.counts[:, block]
        if block and singly[block]:
            span = slice(before.start, now.stop)
            logs = _one_by_one(counts, logs, heights[:, span], half[span])[now.start - span.start :]
        else:
            if block:
                below, logs = z[:, before].reshape(2, -1), (logs + log_weights[before]).ravel()
            logs = _at_once(counts, logs, below, z[:, now].reshape(2, -1)).reshape(-1, len(_NODES))
        before = now
    above = np.tensordot(order.counts[:, -1], special.log_ndtr(-z[:, before]), 1)
    return float(log_sum(logs + log_weights[before] + above))


def _edges(low: Floats, high: Floats, widths: Floats) -> Floats:
    """The edges of panels that are no wider than `widths` wherever they meet the window `low` to `high`."""
    edges = [low[0]]
    while (here := edges[-1]) < high[-1]:
        ahead = slice(np.searchsorted(high, here, "right"), None)
        edges.append(np.maximum(here + widths[ahead], low[ahead]).min())
    return np.array(edges)


def _at_once(counts: Floats, log_masses: Floats, below: Floats, z: Floats) -> Floats:
    """The log density of a block's largest value at `z`, if the one before has these masses at `below`."""
    z, below = z[:, :, None], below[:, None]
    between = signed_tail(z) - signed_tail(below) + (np.signbit(below) > np.signbit(z))
    between = np.maximum(np.where(z > below, between, 0), _TINY)
    rate = (counts[:, None, None] * density(z) / between).sum(axis=0)
    return log_sum(np.tensordot(counts, np.log(between), 1) + np.log(rate) + log_masses, axis=1)


def _one_by_one(counts: Floats, logs: Floats, heights: Floats, half: Floats) -> Floats:
    """The same from the log density of the value before, by adding the block's values in every order.

    After each value, `paths` holds a density for each number of the first kind that may have been used.
    """
    first, second = int(counts[0]), int(counts[1])
    top = logs.max()
    paths = np.zeros((1, *heights.shape[1:]))
    paths[0, : len(logs)] = np.exp(logs - top)
    for added in range(1, first + second + 1):
        totals = paths @ _WEIGHTS[:, None] * half
        below = paths @ _RUNNING * half
        below[:, 1:] += totals[:, :-1].cumsum(axis=1)
        paths = np.zeros((len(below) + 1, *heights.shape[1:]))
        paths[:-1] = below * heights[1]
        paths[1:] += below * heights[0]
        paths = paths[int(added > second) : len(paths) - (added > first)]
        if added % 8 == 0:  # a long block would underflow
            largest = paths.max()
            paths, top = paths / largest, top + np.log(largest)
    ways = special.gammaln(counts + 1).sum()
    return np.asarray(np.log(np.maximum(paths[0], _TINY)) + top + ways)
