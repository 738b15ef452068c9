"""Hypotheses about one parameter, as numbers. Every array has one element per row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import inf, nan
from typing import Literal, TypeAlias

from bayesdsl.arrays import Floats

Change: TypeAlias = Callable[[Floats], Floats]

_SIDES = {(-inf, 0.0): -1, (-inf, inf): 0, (0.0, inf): 1}


@dataclass(frozen=True)
class Prior:
    """A distribution, by its name in the language, on the parameter or on `link`(parameter).

    The link "sine" is sin(pi tau / 2), the correlation that goes with Kendall's tau.
    """

    name: str
    arguments: tuple[Floats, ...] = ()
    link: Literal["logit", "log", "atanh", "sine"] | None = None

    def each(self, change: Change) -> "Prior":
        return Prior(self.name, tuple(map(change, self.arguments)), self.link)


@dataclass(frozen=True)
class Point:
    value: Floats

    def each(self, change: Change) -> "Point":
        return Point(change(self.value))

    @cached_property
    def compact(self) -> "Point":
        """With one element in place of an array that is the same in all rows."""
        return self.each(_compact)

    @cached_property
    def constant(self) -> float:
        """The value of a `compact` point, or NaN if it has several."""
        return self.value.item() if len(self.value) == 1 else nan


@dataclass(frozen=True)
class Region:
    """Disjoint intervals (low, high), with `prior` cut to their union and renormalised.

    The ends lie within the parameter's range and may be infinite. An interval may be empty
    (low >= high) in some rows, but not all of a row's intervals.
    """

    intervals: tuple[tuple[Floats, Floats], ...]
    prior: Prior

    def each(self, change: Change) -> "Region":
        """The same with every array changed, as by choosing some of its rows."""
        intervals = tuple((change(low), change(high)) for low, high in self.intervals)
        return Region(intervals, self.prior.each(change))

    @cached_property
    def compact(self) -> "Region":
        """With one element for an array that is the same in all rows, and touching intervals joined."""
        intervals: list[tuple[Floats, Floats]] = []
        for ends in self.intervals:
            low, high = map(_compact, ends)
            if intervals and ((intervals[-1][1] == low) & (intervals[-1][0] <= low) & (low <= high)).all():
                low = intervals.pop()[0]
            intervals.append((low, high))
        return Region(tuple(intervals), self.prior.each(_compact))

    @cached_property
    def cauchy_side(self) -> int | None:
        """For a Cauchy prior about 0: 0 over the whole line, -1 or 1 over that half of it. Otherwise None."""
        (low, high), prior = self.intervals[0], self.prior
        if prior.name != "cauchy" or prior.link or prior.arguments[0].any() or len(self.intervals) > 1:
            return None
        return _SIDES.get((low.item(), high.item())) if low.size == high.size == 1 else None


def _compact(values: Floats) -> Floats:
    return values if len(values) == 1 or (values.strides[0] and (values != values[0]).any()) else values[:1]


Hypothesis: TypeAlias = Point | Region
