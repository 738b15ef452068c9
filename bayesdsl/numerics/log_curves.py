"""A costly log likelihood of one variable, interpolated wherever an integral may depend on it."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.numerics import chebyshev
from bayesdsl.numerics.quadrature import Mark

PANELS = 100  # more than this mean noise, which halving does not cure
_STEPS = np.geomspace(1e-9, 1, 200)  # from the mode, in lengths of the whole curve

Function: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
"""From points to the values there, and their errors."""


class _Panel(NamedTuple):
    low: float
    high: float
    values: Floats  # at Chebyshev points
    errors: Floats
    series: Floats  # the coefficients of their interpolant

    @property
    def points(self) -> Floats:
        return _points(self.low, self.high, len(self.values))

    @property
    def remainder(self) -> float:
        """The error of interpolation."""
        return float(np.abs(self.series[-2:]).sum())

    def outward_slope(self, side: int) -> float:
        """At the lower (-1) or upper (1) end."""
        degree = np.arange(len(self.series))
        return float(self.series @ (side**degree * degree**2)) * 2 / (self.high - self.low)


class LogCurve:
    """Piecewise Chebyshev interpolation of `function` between -`limit` and `limit`, built on demand.

    The first panel runs from `low` to `high`, and should hold the peak.
    """

    def __init__(self, function: Function, low: float, high: float, tolerance: float, limit: float) -> None:
        self._function, self._tolerance, self._limit = function, tolerance, limit
        self._centre = (low + high) / 2
        self._step = 2 * (high - low)  # the least by which it is extended
        self._panels = [self._sampled(max(low, -limit), min(high, limit))]
        self.cover(0.0, 0.0)
        self.peak, self.top = self._peak()

    def cover(self, low: float, high: float) -> float:
        """Make it accurate from the peak to both points, and beyond until it is negligible. The error."""
        depth = negligible(self._tolerance)
        while len(panels := self._panels) <= 2 * PANELS:
            first, last = panels[0], panels[-1]
            at = np.concatenate([_points(panel.low, panel.high, 33) for panel in panels])
            peak = at[self(at).argmax()]
            left, right = self(np.array([min(low, peak), max(high, peak)]))
            # Not from the peak: on a level tail, rounding can put that at the very end.
            before, after = (max(2 * abs(end - self._centre), self._step) for end in (first.low, last.high))
            if first.low > -self._limit and (low < first.low or first.values[0] > left - depth):
                panels.insert(0, self._sampled(max(first.low - before, -self._limit), first.low))
                continue
            if last.high < self._limit and (high > last.high or last.values[-1] > right - depth):
                panels.append(self._sampled(last.high, min(last.high + after, self._limit)))
                continue
            # An error counts in proportion to the likelihood, beside the least that a hypothesis rests on.
            shares = [
                np.exp(np.minimum(p.values - np.where(p.points < peak, left, right), 0)) for p in panels
            ]
            doubts = np.array(
                [
                    p.remainder * (1 if p.low <= peak <= p.high else s.max() ** 0.5)
                    for p, s in zip(panels, shares, strict=True)
                ]
            )
            own = np.array([(p.errors * s).max() for p, s in zip(panels, shares, strict=True)])
            rounding = 1e-14 * np.array([np.abs(panel.values).max() for panel in panels])
            excess = doubts / (self._tolerance + own + rounding)
            if not excess.max() > 1 or len(panels) > PANELS:
                return float(doubts.max() + own.max()) if max(-low, high) <= self._limit else np.inf
            worst = int(excess.argmax())
            panels[worst : worst + 1] = self._refined(panels[worst])
        return np.inf  # it never fell away, as when its steps are lost in rounding

    def __call__(self, x: Floats) -> Floats:
        """Beyond its panels the curve goes on as a power of the distance, and never rises."""
        first, last = self._panels[0], self._panels[-1]
        inside = np.clip(x, first.low, last.high)
        edges = np.array([first.low, *(panel.high for panel in self._panels)])
        series = np.zeros((max(len(panel.series) for panel in self._panels), len(self._panels)))
        for column, panel in zip(series.T, self._panels, strict=True):
            column[: len(panel.series)] = panel.series
        flat = inside.ravel()
        at = edges[1:-1].searchsorted(flat) if first is not last else np.zeros(1, np.intp)
        along = 2 * (flat - edges[at]) / (edges[at + 1] - edges[at]) - 1
        values = chebyshev.evaluate(series[:, at], along).reshape(x.shape)
        if (x == inside).all():
            return values
        length = last.high - first.low
        falls = -np.where(x < inside, first.outward_slope(-1), last.outward_slope(1))
        return values - np.maximum(falls, 0) * length * np.log1p(np.abs(x - inside) / length)

    def _peak(self) -> tuple[Mark, float]:
        """The mode with its standard error, or the place where a monotone curve bends; and the maximum."""
        at = np.concatenate([_points(panel.low, panel.high, 65) for panel in self._panels])
        best = int(self(at).argmax())
        at = np.linspace(at[max(best - 2, 0)], at[min(best + 2, len(at) - 1)], 257)
        mode = at[self(at).argmax()]
        top = self(np.array([mode]))[0]
        steps = (self._panels[-1].high - self._panels[0].low) * _STEPS
        bends = []
        for side in (-1, 1):
            fall = np.maximum.accumulate(top - self(mode + side * steps))
            if fall[-1] > 2:
                near, far = np.interp([0.5, 2], fall, steps)
                bends.append((far - near, mode + side * near))
        width, bend = min(bends, default=(steps[-1], mode))
        return Mark(np.array([mode if len(bends) == 2 else bend]), np.array([width])), float(top)

    def _sampled(self, low: float, high: float) -> _Panel:
        return _panel(low, high, *self._function(_points(low, high, 9)))

    def _refined(self, panel: _Panel) -> list[_Panel]:
        """A more accurate replacement for the panel: one with twice the points, or its two halves."""
        low, high, count = panel.low, panel.high, 2 * len(panel.values) - 1
        if count > 17 and (count > 33 or panel.remainder**2 > self._tolerance):
            return [self._sampled(low, (low + high) / 2), self._sampled((low + high) / 2, high)]
        both = np.empty((2, count))
        both[:, ::2] = panel.values, panel.errors
        both[:, 1::2] = self._function(_points(low, high, count)[1::2])
        return [_panel(low, high, both[0], both[1])]


def negligible(tolerance: float) -> float:
    """How far one log density must be below another to be left out beside it."""
    return float(3 - np.log(tolerance))


def _points(low: float, high: float, count: int) -> Floats:
    return low + (high - low) * (chebyshev.points(count) + 1) / 2


def _panel(low: float, high: float, values: Floats, errors: Floats) -> _Panel:
    return _Panel(low, high, values, errors, chebyshev.transform(len(values)) @ values)
