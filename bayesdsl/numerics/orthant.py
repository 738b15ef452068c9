"""The chance that every coordinate of a multivariate t vector is positive, in logs, however small it is.

Genz's separation of variables turns it into a smooth integral. The minimax exponential tilt of Botev and
L'Ecuyer (2015) makes that integrand nearly constant, so the relative error stays small far into the tail.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.lattice_rules import lattice_points
from bayesdsl.numerics.logs import log_sum

_GAUSS_NODES = (4, 7, 11, 16, 23, 32, 45, 64, 100)
_MOST_NODES = 20_000
_LATTICE_POINTS = (31, 257, 1009, 4001, 16001)
_MOST_TERMS = 10**5  # nodes in all the terms of a mixture, beyond which the terms are drawn
_DRAWN = 25  # times the tolerance of one term is that of a mixture whose terms are drawn
_REPLICATES = 8
_BLOCK = 2**15


class _Tilted(NamedTuple):
    """For each vector: it is positive where root @ z + r * offset > 0, with z ~ N(0, I) and r ~ chi(df)."""

    root: Floats  # lower triangular, with a unit diagonal
    offset: Floats
    shift: Floats  # z is drawn around this
    stretch: Floats  # and r is drawn this many times too large

    def only(self, chosen: Bools | slice) -> "_Tilted":
        return _Tilted(*(part[chosen] for part in self))


def log_mixture(
    log_weight: Floats, location: Floats, covariance: Floats, df: float, tolerance: float
) -> tuple[Floats, Floats]:
    """ln of the sum over i of weight[..., i] P(r location[i] + N(0, covariance[i]) > 0), and its error.

    Here r ~ chi(df). Each term is refined only as far as its greatest share of a sum deserves; a lattice
    stops once the term adds less than `tolerance` to the error.
    """
    tilted, logs = _tilt(location, covariance, df)
    errors = np.ones(len(logs))
    dimensions = location.shape[1]
    products = [nodes for nodes in _GAUSS_NODES if nodes**dimensions <= _MOST_NODES]

    mattering = np.count_nonzero(log_weight + logs > (log_weight + logs).max() - 14)
    if log_weight.ndim == 1 and mattering * 8.0**dimensions > _MOST_TERMS:
        return _drawn_mixture(log_weight + logs, tilted, logs, df, _DRAWN * tolerance)

    def shares() -> Floats:
        return special.softmax(log_weight + logs, axis=-1)

    # Gauss-Hermite products while they are affordable, then shifted lattices for whatever is left.
    ladder = [(_gauss_rule, nodes, 1e-8) for nodes in products if len(products) > 2]
    ladder += [(_lattice_rule, points, tolerance) for points in _LATTICE_POINTS]
    for make, size, enough in ladder:
        rough = np.atleast_2d(shares()).max(axis=0) * errors > enough
        if rough.any():
            estimates = _integrals(tilted.only(rough), make(size, dimensions, df), df)
            logs[rough], errors[rough] = _judged(estimates, logs[rough])
    return np.logaddexp.reduce(log_weight + logs, axis=-1), shares() @ errors


def log_bound(location: Floats, covariance: Floats, df: float) -> Floats:
    """An upper bound on each ln P(r location[i] + N(0, covariance[i]) > 0), which stays close in the tail."""
    return _tilt(location, covariance, df)[1]


def _drawn_mixture(
    log_terms: Floats, tilted: _Tilted, bounds: Floats, df: float, tolerance: float
) -> tuple[Floats, Floats]:
    """For many terms, one more coordinate of the lattice draws a term, in proportion to its bound."""
    order = np.argsort(bounds, kind="stable")
    cumulative = special.softmax(log_terms[order]).cumsum()
    for points in _LATTICE_POINTS[1:]:
        estimates = []
        for radius, log_quantiles, log_weights in zip(
            *(np.moveaxis(part, -2, 0) for part in _lattice_rule(points, tilted.root.shape[1] + 1, df)),
            strict=True,
        ):
            drawn = order[np.searchsorted(cumulative[:-1], np.exp(log_quantiles[0]))]
            each = _Tilted(*(np.moveaxis(part[drawn], 0, -1)[None] for part in tilted))
            logs = _integrand(each, _Rule(radius, log_quantiles[1:], log_weights), df)
            estimates.append(log_sum(logs - bounds[drawn], axis=1))
        (mean,), (error,) = _judged(np.transpose(estimates), bounds)
        if error < tolerance:
            break
    return mean + log_sum(log_terms, axis=0), error


def _tilt(location: Floats, covariance: Floats, df: float) -> tuple[_Tilted, Floats]:
    """The saddle point of the log importance weight, and the weight there: an upper bound on the chance.

    With a the standardised truncation points and h = phi(a) / Phi(a), the conditions reduce to
    a + h = r offset + root root' h and r^2 = df + r offset'h. Any tilt gives the same integral.
    """
    # The least likely inequality goes first.
    order = np.argsort(location / np.sqrt(np.einsum("gii->gi", covariance)), axis=1, kind="stable")
    each = np.arange(len(order))[:, None, None]
    root = np.linalg.cholesky(covariance[each, order[:, :, None], order[:, None, :]])
    spread = np.einsum("gii->gi", root).copy()
    root, offset = root / spread[:, :, None], np.take_along_axis(location, order, 1) / spread
    coupling = root @ root.swapaxes(1, 2) - np.eye(order.shape[1])

    def conditions(a: Floats) -> tuple[Floats, Floats, Floats]:
        h = (2 / np.pi) ** 0.5 / special.erfcx(-np.minimum(a, 30) / 2**0.5)
        drift = (offset * h).sum(axis=1, keepdims=True)
        larger = (np.abs(drift) + np.sqrt(drift**2 + 4 * df)) / 2
        r = np.where(drift > 0, larger, df / larger)
        return a - r * offset - np.einsum("gij,gj->gi", coupling, h), h, r

    a = np.zeros_like(offset)
    miss, h, r = conditions(a)
    for _ in range(100):
        if np.abs(miss).max() < 1e-2:
            break
        response = coupling + (r**2 / (r**2 + df))[:, :, None] * offset[:, :, None] * offset[:, None, :]
        jacobian = np.eye(a.shape[1]) + response * np.clip(h * (a + h), 0, 1)[:, None, :]
        a = a - np.linalg.solve(jacobian, miss[:, :, None])[:, :, 0]
        miss, h, r = conditions(a)
    shift, r = np.einsum("gji,gj->gi", root, h) - h, r[:, 0]
    stretch = r / df**0.5
    bound = (
        (special.log_ndtr(a) - shift * (shift / 2 + h)).sum(axis=1) + df * np.log(stretch) + (df - r**2) / 2
    )
    return _Tilted(root, offset, shift, stretch), bound


class _Rule(NamedTuple):
    """Nodes for r and for the quantile of every coordinate but the last, shaped (replicates, nodes)."""

    radius: Floats
    log_quantiles: Floats
    log_weights: Floats


def _judged(estimates: Floats, before: Floats) -> tuple[Floats, Floats]:
    """The estimates and their errors: from the spread of the replicates, or else from the rule before."""
    replicates = estimates.shape[1]
    if replicates == 1:
        return estimates[:, 0], np.abs(estimates[:, 0] - before)
    mean = np.logaddexp.reduce(estimates, axis=1) - np.log(replicates)
    return mean, 4 * estimates.std(axis=1, ddof=1) / replicates**0.5


@lru_cache(maxsize=8)
def _lattice_rule(points: int, dimensions: int, df: float) -> _Rule:
    u = np.stack([lattice_points(points, dimensions, copy).T for copy in range(_REPLICATES)], axis=1)
    radius = np.sqrt(2 * special.gammaincinv(df / 2, u[0]))
    return _Rule(radius, np.log(u[1:]), np.full(radius.shape, -np.log(points)))


@lru_cache(maxsize=8)
def _gauss_rule(nodes: int, dimensions: int, df: float) -> _Rule:
    """A product Gauss rule in normal scores. At small df the chi variable gets more nodes, for the tails."""
    radial, radial_weights = np.polynomial.hermite_e.hermegauss(nodes + 14 * (df < 50))
    scores, weights = np.polynomial.hermite_e.hermegauss(nodes)
    tail = special.ndtr(-np.abs(radial))
    squares = np.where(radial < 0, special.gammaincinv(df / 2, tail), special.gammainccinv(df / 2, tail))
    index = np.indices((len(radial),) + (nodes,) * (dimensions - 1)).reshape(dimensions, 1, -1)
    log_weights = np.log(radial_weights)[index[0]] + np.log(weights)[index[1:]].sum(axis=0)
    log_weights -= dimensions * np.log(2 * np.pi) / 2
    kept = log_weights[0] > -28
    index = index[:, :, kept]
    return _Rule(np.sqrt(2 * squares)[index[0]], special.log_ndtr(scores)[index[1:]], log_weights[:, kept])


def _integrals(tilted: _Tilted, rule: _Rule, df: float) -> Floats:
    """ln of each vector's chance, by each replicate of the rule."""
    runs = slices(len(tilted.root), _BLOCK // rule.radius.size)
    each = _Tilted(*(part[..., None, None] for part in tilted))
    return np.vstack([log_sum(_integrand(each.only(some), rule, df), axis=2) for some in runs])


def _integrand(tilted: _Tilted, rule: _Rule, df: float) -> Floats:
    """ln of each node's term. The last axes of `tilted` broadcast against those of the rule."""
    root, offset, shift, stretch = tilted
    logs = rule.log_weights + df * np.log(stretch) + (1 - stretch**2) * rule.radius**2 / 2
    slack = offset * (stretch * rule.radius)[:, None] + shift
    for i, log_quantile in enumerate(rule.log_quantiles):
        chance = special.log_ndtr(slack[:, i])
        z = shift[:, i] - special.ndtri_exp(chance + log_quantile)
        logs += chance + shift[:, i] * (shift[:, i] / 2 - z)
        slack[:, i + 1 :] += root[:, i + 1 :, i] * z[:, None]
    return np.asarray(logs + special.log_ndtr(slack[:, -1]))
