"""Hypotheses about one parameter, as numbers. Every array has one element per row."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from bayesdsl.arrays import Floats


@dataclass(frozen=True)
class Prior:
    """A distribution, by its name in the language, on the parameter or on `link`(parameter).

    The link "sine" is sin(pi tau / 2), the correlation that goes with Kendall's tau.
    """

    name: str
    arguments: tuple[Floats, ...] = ()
    link: Literal["logit", "log", "sine"] | None = None


@dataclass(frozen=True)
class Point:
    value: Floats


@dataclass(frozen=True)
class Region:
    """Disjoint intervals (low, high), with `prior` cut to their union and renormalised.

    The ends lie within the parameter's range and may be infinite. An interval may be empty
    (low >= high) in some rows, but not all of a row's intervals.
    """

    intervals: tuple[tuple[Floats, Floats], ...]
    prior: Prior


Hypothesis: TypeAlias = Point | Region
