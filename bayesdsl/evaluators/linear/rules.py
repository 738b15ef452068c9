"""Trapezoid rules for the g's and for the precision of the errors, and the search for their windows.

Given the effects, each g is about inverse gamma with shape (d + 1) / 2, for a term with d columns. So the
integrand in ln g is a positive mixture of log-gamma densities of one known shape, whatever the data, and
the trapezoid rule's relative error is at most 2 |Gamma(shape + 2 pi i / step)| / Gamma(shape). That fixes
the step beforehand. All that depends on the data is the window of nodes that holds the mass.

The step, and each end of a window, may cost a share exp(-cutoff) of the integral.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.faults import Divergence
from bayesdsl.numerics.stirling import LOG_ROOT_TWO_PI

LARGEST_LOG_G = 150.0  # beyond it no finite integral has mass
_SKETCH = 14  # nodes on which a long window is first tried

Result = TypeVar("Result")


def cutoff_for(error: float, count: int) -> float:
    """The cutoff with which `count` rules keep to this error between them."""
    return math.log(4 * count / error)


@lru_cache(maxsize=1024)
def _step(shape: float, cutoff: float) -> float:
    """The step at which the trapezoid rule integrates a log-gamma density to within 2 exp(-cutoff)."""
    frequency = math.sqrt(2 * cutoff * shape) + cutoff / 2
    for _ in range(8):  # Stirling's formula for -ln |Gamma(shape + i frequency) / Gamma(shape)|
        ratio = frequency / shape
        decay = frequency * math.atan(ratio) - (shape - 0.5) / 2 * math.log1p(ratio * ratio)
        frequency *= (cutoff / decay) ** (2 / 3)
    return 2 * math.pi / frequency


class Rule:
    """Nodes that are evenly spaced in the log of a variable. A window is a range of their indices."""

    first = -(2**62)  # the index of the lowest node that can matter

    def __init__(self, shape: float, cutoff: float) -> None:
        self.shape, self.cutoff, self.step = shape, cutoff, _step(shape, cutoff)
        # How far below and above its mode the log of a gamma variable has any mass.
        drop = cutoff / shape
        self.below = min(math.sqrt(2 * drop) + drop / 2, drop + 1)
        self.above = math.log1p(math.sqrt(2 * drop) + drop)

    def nodes(self, window: range) -> Floats:
        return np.exp(self._positions(window))

    def _positions(self, window: range) -> Floats:
        return np.arange(window.start, window.stop, window.step, dtype=np.float64) * self.step


class Precision(Rule):
    """For tau, which is half the precision of the errors. Given it, the parts of Q give separate factors."""

    def __init__(self, df: float, cutoff: float) -> None:
        super().__init__(df / 2, cutoff)

    def window(self, low: float, high: float) -> range:
        """The nodes that can matter if Q lies between these two."""
        start, stop = math.log(self.shape / high) - self.below, math.log(self.shape / low) + self.above
        return range(math.floor(start / self.step), math.ceil(stop / self.step) + 2)

    def log_weight(self, tau: Floats) -> Floats:
        """The weights w for which Q^(-df/2) is the sum of w exp(-tau Q)."""
        return math.log(self.step) - math.lgamma(self.shape) + self.shape * np.log(tau)


class InverseGamma(Rule):
    """For g ~ InvGamma(1/2, scale^2 / 2) with any of these scales, which makes the effects Cauchy.

    The term has `width` columns, whose squares sum to at most about `replicates` each. If the sum of the
    squared effects is known to be below `largest`, the tail beyond has no features, and gets few nodes: at
    ln g = t + exp(t - start of the tail), for evenly spaced t.
    """

    def __init__(
        self, scales: Sequence[float], width: float, replicates: float, cutoff: float, largest: float
    ) -> None:
        super().__init__((width + 1) / 2, cutoff)
        self.replicates, self._widest = replicates, max(scales)
        self._tail = min(math.log(self._widest**2 + largest) + 2, 2 * LARGEST_LOG_G)
        self.first = self._index(2 * math.log(min(scales)) - math.log(width + 1) - self.above) - 1

    def _index(self, log_g: float) -> int:
        return math.ceil((log_g - special.wrightomega(log_g - self._tail)) / self.step)

    def nodes(self, window: range) -> Floats:
        t = self._positions(window)
        return np.exp(t + np.exp(np.minimum(t - self._tail, 5)))

    def window(self, explained: float) -> range:
        """The nodes that can matter if the term explains at most this sum of squares, in error variances."""
        effects = (explained + 4 * self.shape) / self.replicates
        top = math.log((self._widest**2 + effects) / (2 * self.shape)) + self.below
        return range(self.first, self._index(top) + 3)

    def log_weight(self, g: Floats, scale: Floats | float) -> Floats:
        """The prior probability of each node."""
        ratio, spacing = scale**2 / g, self.step * (1 + special.wrightomega(np.log(g) - self._tail))
        return np.asarray(np.log(spacing) - LOG_ROOT_TWO_PI + (np.log(ratio) - ratio) / 2, float)


class HalfCauchy(InverseGamma):
    """For sqrt(g) ~ half-Cauchy(0, scale), whose density does not vanish at 0.

    The nodes are at sqrt(g) = unit sinh(t), for evenly spaced t. Above the unit, below which neither the
    prior nor the data tell values apart, they are evenly spaced in ln g. The integrand is even in t, so the
    rule loses nothing by ending at 0.
    """

    def __init__(
        self, scales: Sequence[float], width: float, replicates: float, cutoff: float, largest: float
    ) -> None:
        self._unit = min(*scales, replicates**-0.5)
        super().__init__(scales, width, replicates, cutoff, largest)
        self.first = 0

    def _index(self, log_g: float) -> int:
        return math.ceil(2 * math.asinh(math.exp(log_g / 2) / self._unit) / self.step)

    def nodes(self, window: range) -> Floats:
        return np.square(self._unit * np.sinh(self._positions(window) / 2 + self.step / 4))

    def log_weight(self, g: Floats, scale: Floats | float) -> Floats:
        return np.log(self.step / math.pi * scale * np.sqrt(g + self._unit**2) / (g + scale**2))


def refine(
    rules: Sequence[Rule],
    windows: Sequence[range],
    integrate: Callable[[Sequence[range]], tuple[Result, Sequence[Floats]]],
    depth: float = 0,
) -> Result:
    """Repeat `integrate` until it has taken every node that matters, and few others.

    It also returns the log marginal probabilities of each window's nodes. Long windows are first tried on a
    few of their nodes, and narrowed, though not past `depth` below what matters. One with mass at an end is
    widened.
    """
    windows = [_sketch(rule, each.start, each.stop) for rule, each in zip(rules, windows, strict=True)]
    for _ in range(200):
        result, marginals = integrate(windows)
        # Between the nodes of a sketch the log density can be higher, by as much as its curvature allows.
        gaps = [
            (r.shape, r.step * each.step) for r, each in zip(rules, windows, strict=True) if each.step > 1
        ]
        slack = depth + sum(shape * min(gap**2 / 8, gap) for shape, gap in gaps) if gaps else np.inf
        moves = [_moved(*each, slack) for each in zip(rules, windows, marginals, strict=True)]
        if not gaps and not any(widened for _, widened in moves):
            return result
        windows = [window for window, _ in moves]
    raise np.linalg.LinAlgError("the windows do not settle")


def _sketch(rule: Rule, start: int, stop: int, most: int = 2**62) -> range:
    long = stop - start > (rule.below + rule.above) / rule.step + 18
    stride = min(math.ceil((stop - start) / _SKETCH), most) if long else 1
    return range(start, stop + stride - 1, stride)


def _moved(rule: Rule, window: range, logs: Floats, slack: float) -> tuple[range, bool]:
    """The next window, from the log probabilities of this one's nodes, and whether it is wider."""
    kept, span = np.flatnonzero(logs >= min(-rule.cutoff - slack, logs.max())), window[-1] - window[0] + 4
    start, last = window[max(kept[0] - 1, 0)], window[min(kept[-1] + 1, len(window) - 1)]
    low, high = logs[0] if window[0] > rule.first else -np.inf, logs[-1]
    lost = max(low, high) > max(logs.max() - 2, -rule.cutoff)  # the mode may lie far outside
    if lost:
        start, last = window[0], window[-1]
    if low > -rule.cutoff:
        start = max(start - (span if lost else span // 3), rule.first)
    if high > -rule.cutoff:
        if last * rule.step > LARGEST_LOG_G:
            raise Divergence
        last += span if lost else span // 3
    most = 2**62 if lost else math.ceil(window.step / 2)
    return _sketch(rule, start, last + 1, most), max(low, high) > -rule.cutoff
