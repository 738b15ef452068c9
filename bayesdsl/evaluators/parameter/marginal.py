"""A likelihood times a prior, integrated over a region.

The integral runs along the prior's own axis, where the prior has no singularity. Likelihoods are
bounded, so they bring none.
"""

from functools import reduce

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.parameter.blocks import pick
from bayesdsl.evaluators.parameter.hypotheses import Region
from bayesdsl.evaluators.parameter.likelihood import FAR, Likelihood
from bayesdsl.evaluators.parameter.priors import DISTRIBUTIONS, LINKS
from bayesdsl.numerics.axes import IDENTITY, Transform
from bayesdsl.numerics.quadrature import TOLERANCE, Integral, Mark, Piece, integrate

WINDOW = 10.0  # standard errors either side of the likelihood's peak
LEFT_OUT = 1e-11  # the largest share of an integral that may lie outside that window


class CutPrior:
    """A region's prior on its own axis, for a parameter whose likelihood is written on `axis`."""

    def __init__(self, region: Region, axis: Transform) -> None:
        self.axis = axis
        self.distribution = DISTRIBUTIONS[region.prior.name]
        self.arguments = region.prior.arguments
        self.link = LINKS[region.prior.link]
        steps = [step for step in (self.distribution.axis, self.link) if step is not IDENTITY]
        self.shares_axis = steps == ([] if axis is IDENTITY else [axis])
        self.peak = self.distribution.peak(*self.arguments) if self.distribution.peak else None
        self.intervals = [(self.position(low), self.position(high)) for low, high in region.intervals]
        if region.prior.name == "uniform":
            least, most = self.arguments
            self.intervals = [(np.maximum(a, least), np.minimum(b, most)) for a, b in self.intervals]

    def position(self, value: Floats) -> Floats:
        return self.distribution.axis.place(self.link.place(value))

    def value(self, position: Floats) -> Floats:
        return self.link.value(self.distribution.axis.value(position))

    def to_likelihood(self, position: Floats) -> Floats:
        """Map a position on the prior's axis to the likelihood's axis."""
        return position if self.shares_axis else np.clip(self.axis.place(self.value(position)), -FAR, FAR)

    def from_likelihood(self, position: Floats) -> Floats:
        return position if self.shares_axis else self.position(self.axis.value(position))

    def log_kernel(self, rows: Ints | slice, position: Floats) -> Floats:
        return self.distribution.log_kernel(position, *[pick(values, rows) for values in self.arguments])

    def log_mass(self) -> tuple[Floats, Floats]:
        """The log integral of the kernel over the region and its error; 0 for an improper prior."""
        if self.peak is None:
            length = reduce(np.add, [np.where(high > low, high - low, 0) for low, high in self.intervals])
            return np.where(length < np.inf, np.log(length), 0), np.zeros(1)
        if len(self.intervals) == 1:
            low, high = self.intervals[0]
            middle = self.peak.centre if self.distribution.symmetric else np.nan
            halves = 0.5 * (low == -np.inf) + 0.5 * (high == np.inf)
            if (((low == -np.inf) | (low == middle)) & ((high == np.inf) | (high == middle))).all():
                return np.log(halves) - self.distribution.log_constant(*self.arguments), np.zeros(1)
        mass = self.integral()
        return mass.log_value, mass.error

    def integral(self) -> Integral:
        """The integral of the prior's kernel alone, which must have a peak."""
        assert self.peak is not None
        zero = np.zeros(
            np.broadcast(*self.arguments, *(end for ends in self.intervals for end in ends)).shape
        )
        peak = Mark(self.peak.centre + zero, self.peak.width)
        return _sum([integrate(self.log_kernel, a, b, [peak.confined(a, b)]) for a, b in self.intervals])


def integrate_region(likelihood: Likelihood, prior: CutPrior, log_mass: Floats) -> Integral:
    """The marginal likelihood over a region. The prior's kernel integrates to exp(`log_mass`)."""
    peak = likelihood.peak()
    return _sum([_interval(likelihood, peak, prior, log_mass, low, high) for low, high in prior.intervals])


def _interval(
    likelihood: Likelihood, peak: Mark, prior: CutPrior, log_mass: Floats, low: Floats, high: Floats
) -> Integral:
    """First over a window about the likelihood's peak; in rows where that is not enough, over it all."""

    def over(rows: Ints, start: Floats, stop: Floats, marks: list[Mark]) -> Integral:
        def log_f(index: Ints, position: Floats) -> Floats:
            data = likelihood.take(chosen := rows[index]).log_likelihood(prior.to_likelihood(position))
            return data + prior.log_kernel(chosen, position)

        marks = [Mark(pick(centre, rows), pick(width, rows)) for centre, width in marks]
        return integrate(log_f, pick(start, rows), pick(stop, rows), marks, tolerance)

    # A likelihood that is itself approximate is not worth integrating to many more digits.
    tolerance = min(max(float(np.min(likelihood.error())) / 20, TOLERANCE), 1e-5)
    first, last = prior.to_likelihood(low), prior.to_likelihood(high)
    mark = peak.confined(first, last)
    away = np.abs(peak.centre - mark.centre) / peak.width
    reach = peak.width * WINDOW**2 / (np.hypot(away, WINDOW) + away)
    edges = np.array([np.maximum(mark.centre - reach, first), np.minimum(mark.centre + reach, last)])
    start = np.where(edges[0] > first, prior.from_likelihood(edges[0]), low)
    stop = np.where(edges[1] < last, prior.from_likelihood(edges[1]), high)
    mark = Mark(mark.centre, reach / WINDOW)
    if not prior.shares_axis:
        mark = _carried(mark, first, last, prior)

    # Outside the window the likelihood is below its value at the edge, which bounds what is left out.
    outside = np.where([start > low, stop < high], likelihood.log_likelihood(edges), -np.inf).max(axis=0)
    outside += log_mass
    hopeful = (low < high) & (stop - start < np.inf)
    if prior.peak is None:
        hopeful &= high - low < np.inf
    else:
        gap = np.maximum(np.maximum(start - prior.peak.centre, prior.peak.centre - stop), 0)
        hopeful &= prior.peak.width + gap > mark.width / 4  # a spike could hide between the nodes
    count = len(likelihood)
    log_value, error, pieces = np.full(count, -np.inf), np.zeros(count), []
    rows = np.flatnonzero(hopeful)
    if rows.size:
        window = over(rows, start, stop, [mark])
        log_value[rows], error[rows] = window.log_value, window.error
        hopeful &= outside < log_value + np.log(LEFT_OUT)
        pieces = _renumbered(window.pieces, rows)
    rows = np.flatnonzero(~hopeful & (low < high))
    if rows.size:
        whole = over(
            rows, low, high, [mark] if prior.peak is None else [mark, prior.peak.confined(low, high)]
        )
        log_value[rows], error[rows] = whole.log_value, whole.error
        # The window's panels in these rows are superseded.
        pieces = [p._replace(log_mass=np.where(hopeful[p.panels.row], p.log_mass, -np.inf)) for p in pieces]
        pieces += _renumbered(whole.pieces, rows)
    return Integral(log_value, error, pieces)


def _carried(mark: Mark, low: Floats, high: Floats, prior: CutPrior) -> Mark:
    """A mark on the prior's axis, from two points clear of the ends, which may be infinite there."""
    start, stop = np.maximum(mark.centre - mark.width, low), np.minimum(mark.centre + mark.width, high)
    left, right = (prior.from_likelihood(start + share * (stop - start)) for share in (0.25, 0.75))
    return Mark((left + right) / 2, right - left)


def _renumbered(pieces: list[Piece], rows: Ints) -> list[Piece]:
    return [piece._replace(panels=piece.panels._replace(row=rows[piece.panels.row])) for piece in pieces]


def _sum(parts: list[Integral]) -> Integral:
    if len(parts) == 1:
        return parts[0]
    total = reduce(np.logaddexp, [part.log_value for part in parts])
    weights = [np.exp(np.fmax(part.log_value - total, -700)) for part in parts]
    error = reduce(np.add, [part.error * weight for part, weight in zip(parts, weights, strict=True)])
    return Integral(total, error, [piece for part in parts for piece in part.pieces])
