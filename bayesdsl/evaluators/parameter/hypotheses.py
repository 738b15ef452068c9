"""Hypotheses about one parameter, as numbers. Every array has one element per row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from bayesdsl.arrays import Floats

Change: TypeAlias = Callable[[Floats], Floats]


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


Hypothesis: TypeAlias = Point | Region
