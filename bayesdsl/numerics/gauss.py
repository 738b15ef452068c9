"""Gauss rules for distributions that are given as tables, many at once (Golub and Welsch 1969)."""

from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Floats


def rules(x: Floats, chances: Floats, orders: Sequence[int]) -> tuple[Floats, Floats]:
    """The nodes and log weights of the rules of these increasing orders, one after another.

    The values `x` and their `chances` run along the last axis, and so do the results.
    """
    jacobi = np.zeros((*x.shape[:-1], orders[-1] + 1, orders[-1]))
    current, before, length = np.sqrt(chances), np.zeros(1), np.zeros(1)
    for degree in range(orders[-1]):  # Lanczos's recurrence, for the orthogonal polynomials
        ahead = x * current - length * before
        jacobi[..., degree, degree] = np.vecdot(ahead, current)
        ahead -= jacobi[..., degree, degree, None] * current
        length = np.sqrt(np.vecdot(ahead, ahead))[..., None] + 1e-300
        jacobi[..., degree + 1, degree] = length[..., 0]
        before, current = current, ahead / length
    solved = [np.linalg.eigh(jacobi[..., :order, :order]) for order in orders]
    weights = np.square(np.concatenate([vectors[..., 0, :] for _, vectors in solved], axis=-1))
    return np.concatenate([nodes for nodes, _ in solved], axis=-1), np.log(weights + 1e-300)
