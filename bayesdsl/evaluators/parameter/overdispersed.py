"""One rate, or the ratio of two, from counts that scatter more than Poisson ones.

A count is negative binomial with mean rate x exposure and variance mean + (phi mean)^2. The extra scatter
phi = 1 / sqrt(size) is exponential(1), and for two groups the mean log rate is flat. Both are integrated out.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.evaluators.parameter.classical import z_columns
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.numerics import chebyshev
from bayesdsl.numerics.axes import LOG, Transform
from bayesdsl.numerics.quadrature import Mark, integrate
from bayesdsl.numerics.roots import newton
from bayesdsl.numerics.stirling import log_rising
from bayesdsl.numerics.trapezoid import stretched

_NODES, _WEIGHTS = stretched(0.45, 24, 4)  # over the mean log rate, in its standard errors
_LOG_PHI = np.array([[-25.0], [7.0]])  # the prior leaves 1e-11 outside
_TERMS = 16  # of the Chebyshev series on each piece of an interpolated function
_FARTHEST = 100.0  # from the estimate, in the log rate; the likelihood is taken as level beyond


class _Cells(NamedTuple):
    """A sample as a few weighted exposures, each shaped (cells, 1)."""

    share: Floats  # of the parameter, in the cell's log rate
    log_exposure: Floats
    total: Floats  # of the counts
    size: Floats  # the number of counts


class _Pieces:
    """A costly smooth function, interpolated on pieces of one `length` that are made when first needed."""

    def __init__(self, function: Callable[[Floats], Floats], length: float) -> None:
        self._function, self._length = function, length
        self._series: dict[int, Floats] = {}

    def __call__(self, x: Floats) -> Floats:
        piece, inside = np.divmod(x / self._length, 1)
        values = np.empty(len(x))
        for start in map(int, np.unique(piece)):
            if start not in self._series:
                nodes = self._length * (start + (chebyshev.points(_TERMS) + 1) / 2)
                self._series[start] = chebyshev.transform(_TERMS) @ self._function(nodes)
            values[piece == start] = self._series[start] @ chebyshev.basis(
                2 * inside[piece == start] - 1, _TERMS
            )
        return values


@dataclass(frozen=True, eq=False)
class CountSample:
    """The counts behind one result. `side` is each one's group, 0 or 1, if there are two."""

    counts: Floats
    exposure: Floats
    weights: Floats
    side: Array | None

    def log_likelihood(self, position: Floats) -> Floats:
        """Of the log rate or the log ratio."""
        centre, width = self.peak
        return self._tabulated(np.arcsinh(np.clip(position - centre, -_FARTHEST, _FARTHEST) / (2 * width)))

    @cached_property
    def _tabulated(self) -> _Pieces:
        return _Pieces(self._over_scatter, 1.0)

    @cached_property
    def _coefficients(self) -> _Pieces:
        return _Pieces(self._log_coefficients, 0.5)

    @cached_property
    def peak(self) -> Mark:
        """The Poisson estimate, with a standard error that allows for the extra scatter."""
        totals, exposures, squares, phi = self._moments
        totals = np.maximum(totals, 0.5)
        logs = np.log(totals / exposures)
        variance = 1 / totals + phi**2 * squares / exposures**2
        return Mark(logs[0] - logs[1:].sum(), np.sqrt(variance.sum()))

    @cached_property
    def _moments(self) -> tuple[Floats, Floats, Floats, float]:
        """Each group's sums of the counts, exposures and squared exposures; and an estimate of phi."""
        side = np.zeros(len(self.counts), np.intp) if self.side is None else self.side
        summed = (self.counts, self.exposure, self.exposure**2)
        totals, exposures, squares = np.array(
            [np.bincount(side, self.weights * values) for values in summed], float
        )
        mean = (totals / exposures)[side] * self.exposure
        excess = self.weights @ ((self.counts - mean) ** 2 - self.counts) / (self.weights @ mean**2)
        return totals, exposures, squares, float(np.sqrt(max(excess, 1e-4)))

    @cached_property
    def _cells(self) -> _Cells:
        """The likelihood is smooth in the log exposure, so Chebyshev nodes can stand for all its values."""
        groups = [(1.0, slice(None))] if self.side is None else [(0.5 - g, self.side == g) for g in (0, 1)]
        cells = []
        for share, rows in groups:
            logs, weights = np.log(self.exposure[rows]), self.weights[rows]
            sums = np.array([weights * self.counts[rows], weights])
            nodes, cell = np.unique(logs, return_inverse=True)
            if len(nodes) <= (count := 8 + int(3 * np.ptp(logs))):
                sums = np.array([np.bincount(cell, each) for each in sums])
            else:
                middle, half = (nodes[-1] + nodes[0]) / 2, np.ptp(nodes) / 2
                basis = chebyshev.basis(np.clip((logs - middle) / half, -1, 1), count)
                nodes, sums = (
                    middle + half * chebyshev.points(count),
                    sums @ basis.T @ chebyshev.transform(count),
                )
            cells.append([np.full(len(nodes), share), nodes, *sums])
        return _Cells(*np.hstack(cells)[..., None])

    def _log_coefficients(self, log_phi: Floats) -> Floats:
        """The part of the log likelihood that does not depend on the rates."""
        values, frequencies = self._histogram
        return frequencies @ (log_rising(np.exp(-2 * log_phi), values) + 2 * log_phi * values)

    @cached_property
    def _histogram(self) -> tuple[Floats, Floats]:
        values, value = np.unique(self.counts, return_inverse=True)
        return values[:, None], np.bincount(value, self.weights).astype(float)

    def _over_scatter(self, place: Floats) -> Floats:
        """The log likelihood at places on the stretched axis of `log_likelihood`."""
        position = self.peak.centre + 2 * self.peak.width * np.sinh(place)

        def log_f(rows: Ints, log_phi: Floats) -> Floats:
            flat = log_phi.ravel()
            rest = self._over_rate(np.tile(position[rows], len(log_phi)), np.exp(-2 * flat))
            return (self._coefficients(flat) + rest + flat - np.exp(flat)).reshape(log_phi.shape)

        mark = Mark(np.full(len(position), np.log(self._moments[-1])), 2 / np.sqrt([self.weights.sum()]))
        return integrate(log_f, _LOG_PHI[0], _LOG_PHI[1], [mark]).log_value

    def _over_rate(self, position: Floats, size: Floats) -> Floats:
        """The rest of the log likelihood at each position and size, over the mean log rate of two groups."""
        cells = self._cells
        offset, trials = cells.share * position + cells.log_exposure, cells.total + size * cells.size
        linear, odds = (cells.total * offset).sum(axis=0), np.exp(offset) / size

        def log_f(mean: Floats | float) -> Floats:
            curved = (trials * np.log1p(odds * np.exp(mean))).sum(axis=0)
            return np.asarray(linear + cells.total.sum() * mean - curved)

        def descent(mean: Floats) -> tuple[Floats, Floats]:
            chance = special.expit(np.log(odds) + mean)
            return (trials * chance).sum(axis=0) - cells.total.sum(), (trials * chance * (1 - chance)).sum(
                axis=0
            )

        if self.side is None:
            return log_f(0.0)
        start = np.log(cells.total.sum() / (cells.size * np.exp(offset)).sum(axis=0))
        mode = newton(descent, start - 40, start + 40 + np.abs(position), start, 1e-7)
        top, width = log_f(mode), 1 / np.sqrt(np.maximum(descent(mode)[1], 0.1))
        area = sum(
            weight * np.exp(log_f(mode + node * width) - top)
            for node, weight in zip(_NODES, _WEIGHTS, strict=True)
        )
        return np.asarray(top + np.log(area * width))


@dataclass(frozen=True)
class OverdispersedRates(Likelihood):
    """`samples` holds a `CountSample` for each row, and `estimate` the observed rate or ratio."""

    samples: Array
    estimate: Floats = field()

    axis: ClassVar[Transform] = LOG

    def log_likelihood(self, position: Floats) -> Floats:
        return np.array(
            [sample.log_likelihood(at) for sample, at in zip(self.samples, position.T, strict=True)]
        ).T

    def peak(self) -> Mark:
        return Mark(*np.array([sample.peak for sample in self.samples]).reshape(-1, 2).T)

    def classical(self, null: Floats, side: int) -> Columns:
        """Wald's test of the log, with the standard error of `peak`."""
        with np.errstate(all="ignore"):
            return z_columns(
                np.log(np.where(self.estimate > 0, self.estimate, np.nan) / null) / self.peak().width, side
            )
