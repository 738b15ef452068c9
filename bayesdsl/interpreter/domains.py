"""The values that a setting may take."""

from dataclasses import dataclass
from math import inf

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Bools, Floats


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

    def holds(self, values: Floats) -> Bools:
        above = values > self.low if self.open_low else values >= self.low
        inside = above & (values < self.high if self.open_high else values <= self.high)
        if self.whole:
            inside &= values == np.floor(values)
        return inside

    def first_outside(self, values: Floats) -> int | None:
        inside = self.holds(values)
        return None if inside.all() else int(inside.argmin())


def whole_from(least: int, most: float = limits.COUNT) -> Domain:
    return Domain(f"a whole number from {least} to {most:,.0f}".replace("1,000,000,000,000,000", "1e15"),
                  least, most, open_low=False, open_high=False, whole=True)  # fmt: skip


REAL = Domain("a finite number")
POSITIVE = Domain("greater than 0", low=0)
NON_NEGATIVE = Domain("0 or more", low=0, open_low=False)
PROBABILITY = Domain("a probability between 0 and 1, exclusive", 0, 1)
CORRELATION = Domain("a correlation, from -1 to 1", -1, 1, open_low=False, open_high=False)
THRESHOLD = Domain("a Bayes factor greater than 1", low=1)
COUNT = whole_from(0)
SIZE = whole_from(1)
