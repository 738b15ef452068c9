"""The values that a setting may take."""

from dataclasses import dataclass
from math import inf
from typing import Any, overload

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Bools, Floats
from bayesdsl.errors import Span, SpecError
from bayesdsl.interpreter import values
from bayesdsl.syntax import tree


@dataclass(frozen=True)
class Domain:
    """Finite numbers from `low` to `high`. `phrase` completes "`n` must be ..."."""

    phrase: str
    low: float = -inf
    high: float = inf
    open_low: bool = True
    open_high: bool = True
    whole: bool = False

    def settled(self, values: Floats) -> Floats:
        """Whole numbers without the rounding error of their arithmetic: 0.55 * 100 is 55."""
        if not self.whole:
            return values
        return np.where(np.isclose(values, np.round(values), rtol=5e-16, atol=0), np.round(values), values)

    @overload
    def holds(self, values: float) -> bool: ...
    @overload
    def holds(self, values: Floats) -> Bools: ...
    def holds(self, values: Any) -> Any:
        above = values > self.low if self.open_low else values >= self.low
        inside = above & (values < self.high if self.open_high else values <= self.high)
        if self.whole:
            inside &= values == np.floor(values)
        return inside

    def first_outside(self, values: Floats) -> int | None:
        inside = self.holds(values)
        return None if inside.all() else int(inside.argmin())


def whole_from(least: int, most: float = limits.COUNT) -> Domain:
    highest = "1e15" if most == 1e15 else f"{most:,.0f}"
    phrase = f"a whole number from {least} to {highest}"
    return Domain(phrase, least, most, open_low=False, open_high=False, whole=True)


REAL = Domain("a finite number")
POSITIVE = Domain("greater than 0", low=0)
NON_NEGATIVE = Domain("0 or more", low=0, open_low=False)
PROBABILITY = Domain("a probability between 0 and 1, exclusive", 0, 1)
CORRELATION = Domain("a correlation, from -1 to 1", -1, 1, open_low=False, open_high=False)
THRESHOLD = Domain("a Bayes factor greater than 1", low=1)
COUNT = whole_from(0)
SIZE = whole_from(1)


def checked(node: tree.Node, domain: Domain, what: str) -> Floats:
    """The numbers that `node` stands for, all inside `domain`."""
    found = values.numbers(node)
    if domain.whole:
        _check_thousands(node)
        found = found if isinstance(node, tree.Number) else domain.settled(found)
    if (bad := domain.first_outside(found)) is not None:
        items = values.items(node)
        raise outside(found[bad], domain, what, (items[bad] if len(items) == len(found) else node).span)
    return found


def _check_thousands(node: tree.Node) -> None:
    """Refuse a count written as 10.000, which in much of Europe is ten thousand."""
    for item in values.items(node):
        if isinstance(item, tree.Number) and item.text.endswith(".000") and 1 <= item.value < 1000:
            ways = f"{item.value:.0f} or as {item.value:.0f}000"
            raise SpecError(
                f"`{item.text}` could be read two ways, as {ways}", item.span, "leave the point out"
            )


def single(node: tree.Node, domain: Domain, what: str) -> float:
    found = checked(node, domain, what)
    if len(found) > 1:
        raise SpecError(f"{what} takes one value here, not {len(found):,}", node.span)
    return float(found[0])


def outside(value: float, domain: Domain, what: str, span: Span) -> SpecError:
    found = "undefined" if value != value else "too large" if abs(value) == float("inf") else f"{value:.15g}"
    return SpecError(f"{what} must be {domain.phrase}, but it is {found}", span)
