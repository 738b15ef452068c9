"""Adaptive quadrature of positive functions given by their logs, for many rows at once.

The caller marks the places where the integrand has a feature. Each mark owns the stretch of the
axis nearest to it, under the map x = centre + width sinh(v), which resolves the feature and reaches
far tails in a few steps. Stretches are cut into panels, each with a Clenshaw-Curtis rule, and a
panel is halved until the last Chebyshev coefficients of the integrand vanish beside the row's total.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.numerics import chebyshev
from bayesdsl.numerics.batches import slices

NODES = 49
TOLERANCE = 1e-9  # of a panel's error estimate, relative to the whole integral
ROUNDING = 2e-16  # of a log integrand, relative to its size
SPREAD = 2.5  # the map is close to linear within this many of a mark's widths
NEAR = 2.5  # the first panel of a mark covers |v| < NEAR: some 15 widths
FARTHEST = 300.0  # in v; soon after it the square of x overflows
ROUNDS = 80
CROWD = 64  # open panels in one row: so many mean noise, which halving does not cure
CHUNK = 384  # panels evaluated together, so that the temporaries stay in the cache

_POINTS = chebyshev.points(NODES)[:, None]
_MOMENTS = np.array([0 if degree % 2 else 2 / (1 - degree**2) for degree in range(NODES)])
_RULE = np.vstack([_MOMENTS @ chebyshev.transform(NODES), chebyshev.transform(NODES)[-4:] / NODES])

LogIntegrand: TypeAlias = Callable[[Ints, Floats], Floats]
"""Called with row indices shaped (panels,), which may repeat, and points shaped (nodes, panels)."""


class Mark(NamedTuple):
    """A peak or a bend of an integrand in each row, with about the standard deviation of a peak."""

    centre: Floats
    width: Floats

    def confined(self, low: Floats, high: Floats) -> "Mark":
        """The highest point of a peak within an interval, and the distance over which it falls from there."""
        centre = np.minimum(np.maximum(self.centre, low), high)
        return Mark(centre, self.width / (1 + np.abs(self.centre - centre) / self.width))


class Panels(NamedTuple):
    """Stretches x = centre + scale sinh(middle + half s), for s from -1 to 1, and the row of each."""

    row: Ints
    centre: Floats
    scale: Floats
    middle: Floats
    half: Floats

    def take(self, chosen: Ints | Bools | slice) -> "Panels":
        return Panels(*(field[chosen] for field in self))  # type: ignore[arg-type]

    def at(self, s: Floats | float) -> Floats:
        return self.centre + self.scale * np.sinh(self.middle + self.half * s)

    @staticmethod
    def join(parts: Sequence["Panels"]) -> "Panels":
        return parts[0] if len(parts) == 1 else Panels(*map(np.concatenate, zip(*parts, strict=True)))


class Piece(NamedTuple):
    """Finished panels: the log of their integrals, and the integrand in s at the nodes, up to a factor."""

    panels: Panels
    log_mass: Floats
    integrand: Floats


@dataclass(frozen=True)
class Integral:
    """The log of each row's integral, and an estimate of the error in that log (inf if it failed)."""

    log_value: Floats
    error: Floats
    pieces: list[Piece]


def integrate(
    log_f: LogIntegrand, low: Floats, high: Floats, marks: Sequence[Mark], tolerance: float = TOLERANCE
) -> Integral:
    """Integrate exp(log_f) from `low` to `high`, which may be infinite; an empty range gives -inf.

    The first mark's centre has one element per row; the other arrays broadcast against it. Between
    marks the integrand may peak anywhere. Towards an infinite end it must fall after the last mark.
    """
    count = len(marks[0].centre)
    log_value, log_error = np.full(count, -np.inf), np.full(count, -np.inf)
    pieces = []
    with np.errstate(all="ignore"):
        panels, outward = _first_panels(low, high, marks)
        failed = (low < high) & ~np.isfinite(sum(mark.centre + mark.width for mark in marks))
        for remaining in reversed(range(ROUNDS)):
            if not len(row := panels.row):
                break
            logs, top, integrand = _sample(log_f, panels)
            sums = _RULE @ integrand
            log_unit = top + np.log(panels.half * panels.scale)
            log_mass = log_unit + np.log(sums[0])
            roughness = np.abs(sums[1:]).sum(axis=0) / sums[0]
            total = _accumulate(log_value, row, log_mass)
            negligible = total[row] + np.log(tolerance)

            # The nodes themselves are rounded, which tells where the integrand is steep.
            steepness = 1 + np.abs(integrand[0] - integrand[-1]) / (4 * panels.half * sums[0])
            grain = ROUNDING * np.abs(panels.centre / panels.scale) * steepness
            log_doubt = log_mass + np.log(roughness + grain)
            rough = roughness > tolerance + ROUNDING * np.abs(top) + grain
            split = rough & (log_doubt > negligible)
            if (unseen := np.flatnonzero(rough & ~split & (roughness > 1e-4))).size:
                split[unseen] = log_doubt[unseen] + _hidden_rise(logs[:, unseen]) > negligible[unseen]
            following = []
            if outward.any():
                edge = np.where(outward > 0, logs[-1], logs[0]) + np.log(panels.scale)
                unfinished = (outward != 0) & (edge > negligible - 8)
                stuck = unfinished & ((np.abs(panels.middle) + 4 * panels.half > FARTHEST) | (not remaining))
                failed[row[stuck]] = True
                following.append(_extended(panels, outward, unfinished & ~stuck))
            if split.any():
                split &= (np.bincount(row)[row] < CROWD) & bool(remaining)
                following.append(_halved(panels.take(split)))
                done = ~split
                piece = Piece(panels.take(done), log_mass[done], integrand[:, done])
                log_value = _accumulate(log_value, piece.panels.row, piece.log_mass)
                log_doubt = log_doubt[done]
            else:
                piece, log_value = Piece(panels, log_mass, integrand), total
            pieces.append(piece)
            log_error = _accumulate(log_error, piece.panels.row, np.fmax(log_doubt, -np.inf))
            if not following:
                break
            panels = Panels.join([part for part, _ in following])
            outward = np.concatenate([direction for _, direction in following])
        error = np.exp(log_error - log_value) + ROUNDING * np.abs(log_value)
        error[log_value == -np.inf] = 0
        error[failed | np.isnan(error)] = np.inf
    return Integral(log_value, error, pieces)


def _accumulate(log_totals: Floats, row: Ints, log_terms: Floats) -> Floats:
    totals = log_totals.copy()
    np.logaddexp.at(totals, row, log_terms)
    return totals


def _sample(log_f: LogIntegrand, panels: Panels) -> tuple[Floats, Floats, Floats]:
    """The log integrand in v at the nodes (less ln scale), each panel's largest, and the ratios to that."""
    count = len(panels.row)
    logs, top, integrand = np.empty((NODES, count)), np.empty(count), np.empty((NODES, count))
    for chunk in slices(count, CHUNK):
        part = panels.take(chunk) if count > CHUNK else panels
        v = part.middle + part.half * _POINTS
        values = log_f(part.row, part.centre + part.scale * np.sinh(v)) + np.log(np.cosh(v))
        logs[:, chunk] = values
        top[chunk] = largest = np.maximum(values.max(axis=0), -1e300)
        values -= largest
        # exp is many times slower where it underflows.
        np.exp(np.maximum(values, -600, out=values), out=integrand[:, chunk])
    top[top == -1e300] = -np.inf
    return logs, top, integrand


def _hidden_rise(logs: Floats) -> Floats:
    """How far a peak between two nodes could rise above the highest node, if its log is a parabola."""
    best, panel = logs.argmax(axis=0), np.arange(logs.shape[1])
    inner = np.clip(best, 1, NODES - 2)
    curvature = 2 * logs[inner, panel] - logs[inner - 1, panel] - logs[inner + 1, panel]
    return np.where(inner == best, curvature / 2, 0)


def _halved(panels: Panels) -> tuple[Panels, Floats]:
    half = panels.half / 2
    halves = [panels._replace(middle=panels.middle + step, half=half) for step in (-half, half)]
    return Panels.join(halves), np.zeros(2 * len(half))


def _extended(panels: Panels, outward: Floats, chosen: Bools) -> tuple[Panels, Floats]:
    """The next panels towards an infinite end, each half as long again as the last."""
    last, direction = panels.take(chosen), outward[chosen]
    return last._replace(middle=last.middle + 2.5 * direction * last.half, half=1.5 * last.half), direction


def _first_panels(low: Floats, high: Floats, marks: Sequence[Mark]) -> tuple[Panels, Floats]:
    """Up to three panels for each mark, and the direction (-1, 0 or 1) in which each is open."""
    zero = np.zeros(len(marks[0].centre))
    marks = [Mark(centre + zero, SPREAD * width + zero) for centre, width in marks]
    parts, directions = [], []
    for index, (centre, scale) in enumerate(marks):
        start, stop = low, high
        for rival in range(len(marks)):
            if rival != index:
                first, second = marks[min(index, rival)], marks[max(index, rival)]
                border = _border(first, second)
                below = (first.centre <= second.centre) == (index < rival)
                start = np.where(below, start, np.maximum(start, border))
                stop = np.where(below, np.minimum(stop, border), stop)
        left, right = np.arcsinh((start - centre) / scale), np.arcsinh((stop - centre) / scale)
        spans = [(np.maximum(left, -NEAR), np.minimum(right, NEAR), zero)]
        if (left < -NEAR).any():
            inner, endless = np.minimum(right, -NEAR), left == -np.inf
            spans.append((np.where(endless, inner - NEAR, left), inner, zero - endless))
        if (right > NEAR).any():
            inner, endless = np.maximum(left, NEAR), right == np.inf
            spans.append((inner, np.where(endless, inner + NEAR, right), zero + endless))
        for begin, end, outward in spans:
            row = np.flatnonzero(begin < end)
            parts.append(Panels(row, centre[row], scale[row], (begin + end)[row] / 2, (end - begin)[row] / 2))
            directions.append(outward[row])
    return Panels.join(parts), np.concatenate(directions)


def _border(first: Mark, second: Mark) -> Floats:
    """Where the two maps have equally spaced nodes; infinite if the marks share a centre."""
    gap = second.centre - first.centre
    shift = (second.width - first.width) * ((second.width + first.width) / gap)
    return first.centre + (gap + np.where(np.isnan(shift), np.inf, shift)) / 2
