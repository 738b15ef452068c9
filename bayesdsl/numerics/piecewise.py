"""A costly smooth function of one variable at very many points, by piecewise Chebyshev interpolation."""

from collections.abc import Callable

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.numerics import chebyshev
from bayesdsl.numerics.batches import slices

_NODES = chebyshev.points(10)
_TO_CHEBYSHEV = chebyshev.transform(len(_NODES))
_TO_POWERS = np.linalg.inv(np.vander(_NODES))  # highest first, for Horner's rule
_BLOCK = 16_384  # points evaluated at once, to stay in cache
_MOST_HALVINGS = 24


def interpolated(function: Callable[[Floats], Floats], points: Floats, tolerance: float) -> Floats:
    """`function(points)` to within `tolerance * max(1, |value|)`.

    Panels are halved until their last two Chebyshev coefficients are that small. Once this has cost
    as much as the points themselves would, they are evaluated directly.
    """
    left, width = np.array([points.min()]), float(np.ptp(points))
    panels: list[Floats] = []
    budget = len(points)
    while len(left):
        budget -= len(left) * len(_NODES)
        if budget < 0 or width == 0 or len(panels) > _MOST_HALVINGS:
            return function(points)
        nodes = left[:, None] + width * (_NODES + 1) / 2
        values = function(nodes.ravel()).reshape(nodes.shape)
        remainder = np.abs(values @ _TO_CHEBYSHEV[-2:].T).sum(axis=1)
        done = remainder <= tolerance * np.maximum(1, np.abs(values).min(axis=1))
        panels.append(np.column_stack([left, np.full(len(left), 2 / width), values @ _TO_POWERS.T])[done])
        width /= 2
        left = np.concatenate([left[~done], left[~done] + width])
    table = np.concatenate(panels)
    starts, stretch, *coefficients = table[table[:, 0].argsort()].T.copy()
    # Every panel is a whole number of the narrowest, so a table finds it without a search.
    owner = np.arange(len(starts), dtype=np.int32).repeat(np.rint(stretch.max() / stretch).astype(np.intp))
    result = np.zeros(len(points))
    for some in slices(len(points), _BLOCK):
        block, total = points[some], result[some]
        cell = ((block - starts[0]) * (stretch.max() / 2)).astype(np.intp)
        panel = owner.take(cell, mode="clip").astype(np.intp)
        inside = (block - starts[panel]) * stretch[panel] - 1
        for coefficient in coefficients:
            total *= inside
            total += coefficient.take(panel)
    return result
