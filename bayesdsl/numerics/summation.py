"""Sums with too many terms to add one by one."""

from collections.abc import Callable

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.numerics.logs import log_sum

_NODES = 16
_NEGLIGIBLE = 80.0  # in logs, below the largest term


def log_unimodal_sum(log_term: Callable[[Floats], Floats], last: float) -> float:
    """ln of the sum of the terms 0, 1, ..., last, which rise and fall once.

    `log_term` must be smooth between the integers, though not beyond the ends. The range is cut into
    runs over which it changes little, and each is summed by the Gauss rule for equally spaced points.
    """
    doubling = 2.0 ** np.arange(4, np.log2(last + 1) - 1)
    edges = np.unique([0, *doubling, (last + 1) // 2, *(last + 1 - doubling), last + 1])
    while True:
        start, length = edges[:-1], np.diff(edges)
        values = log_term(start[:, None] + (length[:, None] - 1) * np.linspace(0, 1, 3))
        live = values.max(axis=1) > values.max() - _NEGLIGIBLE
        rough = live & (np.ptp(values, axis=1) > 2) & (length > _NODES)
        if not rough.any():
            break
        edges = np.union1d(edges, (start + length // 2)[rough])
    nodes, weights = _gauss_rule(length[live])
    values = log_term(start[live, None] + nodes)
    return float(log_sum(values + np.log(np.maximum(weights, 1e-300))))


def _gauss_rule(length: Floats) -> tuple[Floats, Floats]:
    """Nodes and weights for a sum over 0, ..., length - 1, from the discrete Chebyshev recurrence."""
    k = np.arange(1, _NODES)
    jacobi = np.zeros((len(length), _NODES, _NODES))
    jacobi[:, k, k - 1] = k / 2 * np.sqrt(np.maximum(length[:, None] ** 2 - k**2, 0) / (4 * k**2 - 1))
    nodes, vectors = np.linalg.eigh(jacobi)
    return nodes + (length[:, None] - 1) / 2, length[:, None] * vectors[:, 0] ** 2
