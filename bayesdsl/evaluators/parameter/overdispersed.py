"""One rate, or the ratio of two, from counts that scatter more than Poisson ones.

A count is negative binomial with mean rate x exposure and variance mean + (phi mean)^2. The extra scatter
phi = 1 / sqrt(size) is exponential(1), and for two groups the mean log rate is flat. Both are integrated out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Bools, Columns, Floats, Ints
from bayesdsl.evaluators.parameter.classical import z_columns
from bayesdsl.evaluators.parameter.intercept_rules import RULES
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.numerics import chebyshev
from bayesdsl.numerics.axes import LOG, Transform
from bayesdsl.numerics.quadrature import Mark, integrate
from bayesdsl.numerics.roots import newton
from bayesdsl.numerics.stirling import log_rising
from bayesdsl.numerics.trapezoid import stretched

_WIDE_RULE = stretched(0.45, 24, 4)  # over the mean log rate, in its standard errors
_LOG_PHI = np.array([-25.0, 7.0])  # the prior leaves 1e-11 outside
_SCAN = np.array([-40, -15, -9, -6, -3, 0, 3, 5, 7, 10, 15, 40])  # of log phi, in its standard errors
_NEGLIGIBLE = 21.0  # a fall in the log integrand
_TOLERANCE = 1e-8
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
        self._series: dict[float, Floats] = {}

    def __call__(self, x: Floats) -> Floats:
        piece, inside = np.divmod(x / self._length, 1)
        used, which = np.unique(piece, return_inverse=True)
        if new := [start for start in used.tolist() if start not in self._series]:
            nodes = self._length * (np.array(new)[:, None] + (chebyshev.points(_TERMS) + 1) / 2)
            values = self._function(nodes.ravel()).reshape(nodes.shape)
            self._series |= zip(new, values @ chebyshev.transform(_TERMS).T, strict=True)
        series = np.array([self._series[start] for start in used.tolist()]).T
        return chebyshev.evaluate(series.take(which, axis=1), 2 * inside - 1)


@dataclass(frozen=True, eq=False)
class CountSample:
    """The counts behind one result. `side` is each one's group, 0 or 1, if there are two."""

    counts: Floats
    exposure: Floats
    weights: Floats
    side: Array | None

    def log_likelihood(self, position: Floats) -> Floats:
        """The log likelihood of the log rate, or of the log rate ratio."""
        centre, width = self.peak
        return self._tabulated(np.arcsinh(np.clip(position - centre, -_FARTHEST, _FARTHEST) / (2 * width)))

    @cached_property
    def _tabulated(self) -> _Pieces:
        return _Pieces(self._over_scatter, 1.0)

    @cached_property
    def _coefficients(self) -> _Pieces:
        return _Pieces(self._log_coefficients, 0.5)

    @property
    def peak(self) -> Mark:
        """The log of the estimate, with half an event for a group that has none, and its standard error."""
        rates, information, _ = self.fit
        logs = np.log(rates)
        return Mark(logs[0] - logs[1:].sum(), np.sqrt((1 / information).sum()))

    @cached_property
    def fit(self) -> tuple[Floats, Floats, float]:
        """Each group's rate and the information on its log, and phi, by quasi-likelihood.

        phi is the value at which Pearson's statistic equals its degrees of freedom.
        """
        side = np.zeros(len(self.counts), np.intp) if self.side is None else self.side.astype(np.intp)
        weights, least = self.weights, 0.5 / np.bincount(side, self.weights * self.exposure)
        df, scatter = max(weights.sum() - len(least), 1), 0.0  # scatter is phi^2
        for _ in range(100):
            rates = np.bincount(side, weights * self.counts) / np.bincount(side, weights * self.exposure)
            mean = np.where(rates > 0, rates, least)[side] * self.exposure
            weights = self.weights / (1 + scatter * mean)
            pearson = weights @ ((self.counts - mean) ** 2 / mean)
            step = (
                (pearson / df - 1)
                * pearson
                / (weights**2 / self.weights @ (self.counts - mean) ** 2 + 1e-300)
            )
            step = max(step, -scatter / 2)
            scatter += step
            if abs(step) <= 1e-7 * scatter:
                break
        information = np.bincount(side, weights * mean).astype(float)
        return np.where(rates > 0, rates, least), information, float(np.sqrt(max(scatter, 1e-4)))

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
        highest = np.full(len(position), -np.inf)

        def log_f(rows: Ints, log_phi: Floats, rough: bool = False) -> Floats:
            row, flat = np.tile(rows, len(log_phi)), log_phi.ravel()
            logs = self._coefficients(flat) + flat - np.exp(flat)
            given = _GivenScatter(self._cells, position[row], np.exp(-2 * flat))
            if self.side is None:
                return (logs + given.log_likelihood(0.0)).reshape(log_phi.shape)
            # Laplace's approximation serves wherever the integrand is negligible.
            mode, width = given.peak()
            logs += given.log_likelihood(mode) + np.log(width)
            np.maximum.at(highest, row, logs)
            area = np.full(len(logs), np.sqrt(2 * np.pi))
            if not rough and (at := np.flatnonzero(logs > highest[row] - _NEGLIGIBLE)).size:
                needed = _GivenScatter(self._cells, position[row[at]], np.exp(-2 * flat[at]))
                area[at] = needed.area(mode[at], width[at])
            return np.asarray(logs + np.log(area)).reshape(log_phi.shape)

        # A rough scan finds the range of phi that matters, which is mostly one panel of the quadrature.
        rows, centre, width = np.arange(len(position)), np.log(self.fit[-1]), 2 / np.sqrt(self.weights.sum())
        scan = np.union1d(np.clip(centre + width * _SCAN, *_LOG_PHI), _LOG_PHI)
        logs = log_f(rows, scan[:, None].repeat(len(rows), axis=1), rough=True)
        matters = ~(logs < logs.max(axis=0) - _NEGLIGIBLE)
        low, high = (scan[::side][np.maximum(matters[::side].argmax(axis=0) - 1, 0)] for side in (1, -1))
        mark = Mark(np.full(len(rows), centre), np.array([width]))
        return integrate(log_f, low, high, [mark], _TOLERANCE).log_value


class _GivenScatter:
    """The part of the likelihood that depends on the mean log rate, at many positions and sizes."""

    def __init__(self, cells: _Cells, position: Floats, size: Floats) -> None:
        offset = cells.share * position + cells.log_exposure
        self._events, self._trials = cells.total.sum(), cells.total + size * cells.size
        self._linear, self._odds = (cells.total * offset).sum(axis=0), np.exp(offset) / size
        self._start = np.log(self._events / (cells.size * np.exp(offset)).sum(axis=0))
        self._reach = 40 + np.abs(position)

    def log_likelihood(self, mean: Floats | float) -> Floats:
        curved = (self._trials * np.log1p(self._odds * np.exp(mean))).sum(axis=0)
        return np.asarray(self._linear + self._events * mean - curved)

    def peak(self) -> Mark:
        mode = newton(self._derivatives, self._start - 40, self._start + self._reach, self._start, 1e-4)
        return Mark(mode, 1 / np.sqrt(np.maximum(self._derivatives(mode)[1], 0.1)))

    def area(self, mode: Floats, width: Floats) -> Floats:
        """The area under the likelihood, in units of its maximum times `width`."""
        top = self.log_likelihood(mode)
        nodes, weights = next((rule for widest, rule in RULES if width.max() <= widest), _WIDE_RULE)
        return np.asarray(
            weights @ np.exp([self.log_likelihood(mode + node * width) - top for node in nodes])
        )

    def _derivatives(self, mean: Floats) -> tuple[Floats, Floats]:
        """The first two, of minus the log likelihood."""
        odds = self._odds * np.exp(mean)
        expected = self._trials * odds / (1 + odds)
        return expected.sum(axis=0) - self._events, (expected / (1 + odds)).sum(axis=0)


@dataclass(frozen=True)
class OverdispersedRates(Likelihood):
    """`samples` holds a `CountSample` in each row. `observed` is False where a group has no events."""

    samples: Array
    observed: Bools

    axis: ClassVar[Transform] = LOG

    @property
    def estimate(self) -> Floats:
        return np.where(self.observed, np.exp(self.peak().centre), np.nan)

    def log_likelihood(self, position: Floats) -> Floats:
        return np.array(
            [sample.log_likelihood(at) for sample, at in zip(self.samples, position.T, strict=True)]
        ).T

    def peak(self) -> Mark:
        return Mark(*np.array([sample.peak for sample in self.samples]).reshape(-1, 2).T)

    def classical(self, null: Floats, side: int) -> Columns:
        """Wald's test of the log of the quasi-likelihood estimate."""
        return z_columns(np.log(self.estimate / null) / self.peak().width, side)
