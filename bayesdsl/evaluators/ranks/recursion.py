"""The probability of an order by quadrature, one block at a time.

The recursion carries the density of the largest value so far, jointly with all earlier blocks being in order.
Each step works only where the mode of the cuts says that this value can lie.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.ranks.laplace import Mode
from bayesdsl.evaluators.ranks.order import Order, density, signed_tail
from bayesdsl.numerics.logs import log_sum

ACCURACY = 3e-7
FEW = 12  # values in a block, up to which its probability has too sharp a corner for a plain Gauss rule
_FEW_ALIKE = 36  # of one kind, up to which they are added more quickly one by one
_TINY = 1e-300
_STEEPEST = 400.0  # the most by which a log density may change across a shared window, or it would underflow

_NODES, _WEIGHTS = legendre.leggauss(16)
_SERIES = np.linalg.inv(legendre.legvander(_NODES, len(_NODES) - 1))
# From a function at the nodes to its integral from -1 up to each node.
_RUNNING = legendre.legval(_NODES, legendre.legint(_SERIES, lbnd=-1))


def log_probabilities(order: Order, deltas: Floats, modes: Sequence[Mode]) -> Floats:
    """The log probability of the observed ordering at each effect size. It needs two blocks or more.

    Effect sizes whose cuts lie near one another share their nodes, and are worked on together.
    """
    cuts, rates, diagonal, sd = np.array([(m.cuts, m.rates, m.diagonal, m.sd()) for m in modes]).swapaxes(
        0, 1
    )
    sizes, means = order.sizes[:-1], order.means(1.0) * deltas
    # A small block is quicker taken one value at a time, on a grid that resolves single values.
    few = np.where(order.counts[:, :-1].all(axis=0), FEW, _FEW_ALIKE)
    each_singly = sizes <= np.maximum(few, 2 * np.insert((rates * sd)[:, :-1], 0, 0, axis=1))
    singly = each_singly.any(axis=0)
    reach, extreme = 6.5 * sd + 18 / rates, np.abs(means).max() + 9
    low = np.maximum((cuts - reach).min(axis=0), max(order.floor, -extreme))
    low = np.maximum.accumulate(np.where(singly, np.append(low[0], low[:-1]), low))
    high = np.minimum.accumulate(np.minimum((cuts + reach).max(axis=0), extreme)[::-1])[::-1]
    widths = np.minimum(np.where(singly | np.append(singly[1:], False), 8 / rates, 6 / np.sqrt(diagonal)), 1)
    panels, alone = ((high - low) / widths.min(axis=0)).sum(), (2 * reach / widths).sum(axis=1).mean()
    steep = ((high - low) * rates)[:, singly].max(initial=0) > _STEEPEST
    if (half := len(deltas) // 2) and (panels > 1.3 * alone or steep or (each_singly != singly).any()):
        parts = slice(half), slice(half, None)
        return np.concatenate([log_probabilities(order, deltas[part], modes[part]) for part in parts])
    edges = _edges(low, high, widths.min(axis=0))
    starts, stops = np.searchsorted(edges, low, "right") - 1, np.searchsorted(edges, high)
    return _recursion(order, means, edges, [*map(slice, starts, stops)], singly)


def _recursion(order: Order, means: Floats, edges: Floats, windows: Sequence[slice], singly: Bools) -> Floats:
    """`windows` are the panels in which each block's largest value can lie."""
    half, count = np.diff(edges)[:, None] / 2, means.shape[1]
    z = edges[:-1, None] + half * (_NODES + 1) - means[..., None, None]  # kinds, deltas, panels, nodes
    densities, log_weights = density(z), np.log(half * _WEIGHTS)
    logs: Floats = np.zeros((count, 1))
    below, before = order.floor - means[..., None], slice(0)
    for block, now in enumerate(windows):
        counts = order.counts[:, block]
        if block and singly[block]:
            span = slice(before.start, now.stop)
            logs = _one_by_one(counts, logs, densities[:, :, span], half[span])[:, now.start - span.start :]
        else:
            if block:
                below = z[:, :, before].reshape(2, count, -1)
                logs = (logs + log_weights[before]).reshape(count, -1)
            here = z[:, :, now].reshape(2, count, -1)
            each = [_at_once(counts, logs[at], below[:, at], here[:, at]) for at in range(count)]
            logs = np.reshape(each, (count, -1, len(_NODES)))
        before = now
    above = np.tensordot(order.counts[:, -1], special.log_ndtr(-z[:, :, before]), 1)
    return log_sum(logs + log_weights[before] + above, axis=(1, 2))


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


def _one_by_one(counts: Floats, logs: Floats, densities: Floats, half: Floats) -> Floats:
    """The same from the log density of the value before, by adding the block's values in every order.

    After each value, `paths` holds a density for each number of the first kind that may have been used.
    """
    first, second = int(counts[0]), int(counts[1])
    top = logs.max(axis=(1, 2), keepdims=True)
    paths = np.zeros((1, *densities.shape[1:]))
    paths[0, :, : logs.shape[1]] = np.exp(logs - top)
    for added in range(1, first + second + 1):
        masses = (paths * half).reshape(-1, len(_NODES))
        below = (masses @ _RUNNING).reshape(paths.shape)
        totals = (masses @ _WEIGHTS).reshape(*paths.shape[:-1], 1)
        below[:, :, 1:] += totals[:, :, :-1].cumsum(axis=2)
        if first and second:
            paths = np.zeros((len(below) + 1, *densities.shape[1:]))
            paths[:-1] = below * densities[1]
            paths[1:] += below * densities[0]
            paths = paths[int(added > second) : len(paths) - (added > first)]
        else:
            paths = below * densities[int(second > 0)]
        if added % 8 == 0:  # a long block would underflow
            largest = paths.max(axis=(0, 2, 3))[:, None, None]
            paths, top = paths / largest, top + np.log(largest)
    ways = math.lgamma(first + 1) + math.lgamma(second + 1)
    return np.asarray(np.log(np.maximum(paths[0], _TINY)) + (top + ways))
