"""Where to evaluate the integral over the g's.

Given the effects, each g is inverse gamma with shape (d + 1) / 2, for a term with d columns. So the
integrand in ln g is a positive mixture of log-gamma densities of one known shape, whatever the data, and
the trapezoid rule's relative error is at most 2 |Gamma(shape + 2 pi i / step)| / Gamma(shape). That fixes
the step beforehand. All that depends on the data is the window of nodes that holds the mass.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.faults import Divergence
from bayesdsl.numerics.stirling import LOG_ROOT_TWO_PI

DROP = 20.0  # the step, and each end of a window, may cost a share exp(-DROP) of the integral
AXIS_ERROR = 4 * math.exp(-DROP)
LARGEST_LOG_G = 120.0  # beyond it no finite integral has mass

Result = TypeVar("Result")


class Likelihood(Protocol):
    """The Bayes factor given the g's: det(V)^(-1/2) Q^(-df/2), with V = I + sum g X X', Q = y' V^-1 y."""

    df: int  # n - 1
    widths: Ints  # the number of columns under each g
    cost: float  # roughly the nanoseconds for one point

    def at(self, g: Floats) -> tuple[Floats, Floats]:
        """ln det(V) and Q, for g shaped (points, g's)."""

    def focus(self, g: Floats, unexplained: float) -> None:
        """Prepare to be accurate near this point, where Q is about `unexplained`. With 0, for good."""


class Integral(NamedTuple):
    log_value: float
    error: float


class Nodes(NamedTuple):
    """The posterior of the g's as weighted points, shaped (points, g's)."""

    g: Floats
    weights: Floats


@cache
def step(shape: float) -> float:
    """The step at which the trapezoid rule integrates a log-gamma density to within 2 exp(-DROP)."""
    frequency = math.sqrt(2 * DROP * shape) + DROP / 2
    for _ in range(8):  # Stirling's formula for -ln |Gamma(shape + i frequency) / Gamma(shape)|
        ratio = frequency / shape
        decay = frequency * math.atan(ratio) - (shape - 0.5) / 2 * math.log1p(ratio * ratio)
        frequency *= (DROP / decay) ** (2 / 3)
    return 2 * math.pi / frequency


def reach(shape: float) -> tuple[float, float]:
    """How far below and above its mode the log of a gamma variable has any mass."""
    normal = 2 * (DROP + 1) / shape
    return math.sqrt(normal) + normal / 2, math.log1p(math.sqrt(normal) + normal / 2)


class Axis(NamedTuple):
    """Nodes at g = scale^2 exp(step * index), for g ~ InvGamma(1/2, scale^2 / 2)."""

    scale: float
    shape: float
    step: float
    half_cauchy: float = 0.0  # the scale of that prior on sqrt(g), where it takes the inverse gamma's place

    @classmethod
    def of(cls, scale: float, width: float) -> "Axis":
        """A negative scale is that of a half-Cauchy prior."""
        shape = (float(width) + 1) / 2
        if scale < 0:
            return cls(-0.1 * float(scale), shape, step(shape + 1), -float(scale))
        return cls(float(scale), shape, step(shape))

    @property
    def floor(self) -> int:
        """The lowest node that can matter: that of effects of zero, known exactly."""
        if self.half_cauchy:
            return math.floor(-45 / self.step)
        return math.floor(-(math.log(2 * self.shape) + reach(self.shape)[1]) / self.step)

    def span(self, energy: float, replicates: float, rest: float = 1) -> range:
        """All the nodes that can matter to a term whose strata have this tau * SS, and variance `rest`."""
        noise = math.sqrt(rest) * (math.sqrt(2 * self.shape - 1) + 3)
        effects = (math.sqrt(2 * energy) + noise) ** 2 / replicates  # at most, squared
        top = math.log((1 + effects / self.scale**2) / (2 * self.shape)) + reach(self.shape)[0]
        return range(self.floor, math.ceil(top / self.step) + 1)

    def g(self, index: Ints) -> Floats:
        g: Floats = self.scale**2 * np.exp(self.step * index)
        return g

    def log_weight(self, index: Ints) -> Floats:
        """The prior probability of each node."""
        position = self.step * index
        if self.half_cauchy:
            position = position + 2 * math.log(self.scale / self.half_cauchy)
            return math.log(self.step / math.pi) + position / 2 - np.logaddexp(0, position)
        logs: Floats = math.log(self.step) - LOG_ROOT_TWO_PI - (position + np.exp(-position)) / 2
        return logs


class Precision(NamedTuple):
    """Nodes at tau = shape exp(step * index), for Q^-shape = E exp(tau (1 - Q)) with tau ~ gamma(shape).

    tau is half the precision of the errors. Given it, separate parts of Q give separate factors.
    """

    shape: float
    step: float

    @classmethod
    def of(cls, df: int) -> "Precision":
        return cls(df / 2, step(df / 2))

    def tau(self, index: Ints) -> Floats:
        tau: Floats = self.shape * np.exp(self.step * index)
        return tau

    def log_weight(self, index: Ints) -> Floats:
        """The weights w for which Q^-shape is the sum of w exp(-tau Q)."""
        constant = math.log(self.step) + self.shape * math.log(self.shape) - math.lgamma(self.shape)
        return constant + self.shape * self.step * index


class Peak(NamedTuple):
    """A mode of the g's, with Q and the effective degrees of freedom of each term there."""

    g: Floats
    unexplained: float
    effective: Floats


def window(axis: Axis, g: float, effective: float) -> range:
    """A first guess at the nodes that hold the mass, from the curvature at the mode."""
    variance = 2 / (effective**2 / (2 * axis.shape - 1) + axis.scale**2 / g)
    centre, normal = math.log(g / axis.scale**2), 7 * math.sqrt(min(variance, 2))
    above = math.hypot(normal, (DROP + 1) / axis.shape)
    return range(
        max(axis.floor, math.floor((centre - normal) / axis.step)),
        math.ceil((centre + above) / axis.step) + 2,
    )


def windows(axes: Sequence[Axis], peak: Peak) -> list[range]:
    return [window(*each) for each in zip(axes, peak.g, peak.effective, strict=True)]


def precision_window(precision: Precision, peak: Peak) -> range:
    below, above = reach(max(precision.shape - peak.effective.sum() / 2, 1))
    centre = -math.log(peak.unexplained)
    low = centre - min(below, 2 * reach(precision.shape)[0])
    return range(math.floor(low / precision.step), math.ceil((centre + above) / precision.step) + 3)


def indices(nodes: range) -> Ints:
    return np.arange(nodes.start, nodes.stop)


def widened(
    axes: Sequence[Axis | Precision],
    nodes: list[range],
    integrate: Callable[[list[range]], tuple[Result, Sequence[Floats]]],
) -> Result:
    """Repeat `integrate`, which also gives each axis's marginal probabilities, until no tail is cut off."""
    while True:
        result, marginals = integrate(nodes)
        wider = []
        for axis, old, marginal in zip(axes, nodes, marginals, strict=True):
            # Precisions are added to those that are known, and needless ones can be the costliest.
            most = len(old) if isinstance(axis, Axis) else min(len(old), math.ceil(2 / axis.step))
            start = old.start - _missing(marginal[0], marginal[1], most)
            stop = old.stop + _missing(marginal[-1], marginal[-2], most)
            if stop * axis.step > 2 * LARGEST_LOG_G:
                raise Divergence
            wider.append(range(max(start, axis.floor) if isinstance(axis, Axis) else start, stop))
        if wider == nodes:
            return result
        nodes = wider


def _missing(last: float, before: float, length: int) -> int:
    """How many more nodes a tail needs if it goes on falling at this rate; at most `length`."""
    if last < math.exp(-DROP - 9):
        return 0
    if before <= last:
        return length
    excess = math.log(last * last / (before - last)) + DROP
    return min(length, math.ceil((1.1 * excess + 2) / math.log(before / last)) + 2) if excess > 0 else 0
