"""Quantiles of a density, from the panels on which it was integrated."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import chebint

from bayesdsl.arrays import Floats
from bayesdsl.numerics import chebyshev
from bayesdsl.numerics.quadrature import NODES, Panels, Piece
from bayesdsl.numerics.roots import newton


@cache
def _antiderivative() -> tuple[Floats, Floats]:
    """Matrices from the integrand at the nodes to the integral from -1: its series, and its values there."""
    series = chebint(chebyshev.transform(NODES), lbnd=-1).astype(float)
    return series, chebyshev.basis(chebyshev.points(NODES), NODES + 1).T @ series


def invert(pieces: Sequence[Piece], log_total: Floats, probabilities: Sequence[float]) -> Floats:
    """Quantiles shaped (rows, probabilities); NaN in rows whose `log_total` is not finite."""
    result = np.full((len(log_total), len(probabilities)), np.nan)
    if not np.isfinite(log_total).any():
        return result
    panels = Panels.join([piece.panels for piece in pieces])
    integrand = np.concatenate([piece.integrand for piece in pieces], axis=1)
    share = np.exp(np.concatenate([piece.log_mass for piece in pieces]) - log_total[panels.row])
    order = np.lexsort((panels.at(0), panels.row))
    order = order[share[order] > 0]
    row, share = panels.row[order], share[order]
    first = np.flatnonzero(np.diff(row, prepend=-1))
    last = np.append(first[1:], len(row)) - 1

    # One running sum serves all rows, since each adds 1 to it.
    after = np.cumsum(share)
    before = after - share
    target = before[first, None] + np.multiply.outer(after[last] - before[first], probabilities)
    found = np.clip(np.searchsorted(after, target), first[:, None], last[:, None])
    fraction = np.clip((target - before[found]) / share[found], 0, 1).ravel()
    chosen = order[found.ravel()]
    s = _within_panel(integrand[:, chosen], fraction)
    result[row[first]] = panels.take(chosen).at(s).reshape(found.shape)
    return result


def _within_panel(integrand: Floats, fraction: Floats) -> Floats:
    """The s below which each panel has `fraction` of its mass."""
    to_series, to_nodes = _antiderivative()
    cumulative = to_nodes @ integrand
    target = fraction * cumulative[-1]
    right, panel = np.clip((cumulative < target).sum(axis=0), 1, NODES - 1), np.arange(len(target))
    low, high = chebyshev.points(NODES)[right - 1], chebyshev.points(NODES)[right]
    below, above = cumulative[right - 1, panel], cumulative[right, panel]
    start = low + (high - low) * np.fmin(np.fmax((target - below) / (above - below), 0), 1)
    integral, density = to_series @ integrand, chebyshev.transform(NODES) @ integrand

    def excess(s: Floats) -> tuple[Floats, Floats]:
        return chebyshev.evaluate(integral, s) - target, chebyshev.evaluate(density, s)

    return newton(excess, low, high, start, 1e-7)
