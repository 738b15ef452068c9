"""An axis's range and its ticks."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bayesdsl.arrays import Floats
from bayesdsl.report.document import Axis, Text
from bayesdsl.report.mathematics import Math, Scripts, Symbol
from bayesdsl.report.notation import with_powers
from bayesdsl.report.numbers import Numbers

MARGIN = 0.05  # of the range, at each end
LARGEST = 1e300  # coordinate, so that a range never overflows


class Ruler:
    """Maps an axis's values to pixels, through coordinates: the values, or on a log axis their logs."""

    def __init__(self, axis: Axis, values: Sequence[ArrayLike]) -> None:
        self.axis = axis
        self.start, self.end = 0.0, 1.0  # pixels, once the layout knows them
        known = np.concatenate([self.coordinates(each) for each in (axis.include, *values)])
        known = np.clip(known[np.isfinite(known)], -LARGEST, LARGEST)
        self.whole = axis.scale == "linear" and bool((known == np.round(known)).all())
        if axis.categories:
            self.low, self.high = -0.5, len(axis.categories) - 0.5
            return
        if axis.limits:
            known = self.coordinates(axis.limits)
            self.whole = False
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        if high - low <= 1e-12 * abs(high) or high - low < 1e-300:
            margin = (
                abs(high) / 10 if axis.scale == "linear" and abs(high) > 1e-290 else 0.5 + abs(high) / 1e6
            )
        else:
            margin = 0 if axis.limits else MARGIN * high - MARGIN * low
        grounded = low == 0 < high and axis.scale == "linear" and 0 in axis.include
        self.low, self.high = low if grounded else low - margin, high + margin

    def coordinates(self, values: ArrayLike) -> Floats:
        numbers = np.atleast_1d(np.asarray(values, dtype=float))
        if self.axis.scale == "log":
            return np.log10(np.where(numbers > 0, numbers, np.nan))
        return numbers / math.log(10) if self.axis.scale == "ln" else numbers

    def pixels(self, coordinates: ArrayLike) -> Floats:
        """Whatever lies beyond the axis is put on its end; whatever is not finite becomes NaN."""
        inside = np.where(np.isfinite(coordinates), np.clip(coordinates, self.low, self.high), np.nan)
        share = (inside - self.low) / (self.high - self.low)
        return np.asarray(self.start + (self.end - self.start) * share, dtype=float)

    def __call__(self, values: ArrayLike) -> Floats:
        return self.pixels(self.coordinates(values))

    def ticks(self, most: int, numbers: Numbers) -> list[tuple[float, Text]]:
        """Round values, as coordinates with their labels."""
        if self.axis.categories:
            return list(enumerate(self.axis.categories))
        if self.axis.scale == "linear":
            return _even(self.low, self.high, most, numbers, least=float(self.whole))
        decades = self.high - self.low
        if decades < 0.8:
            power = math.floor(self.low) if abs(self.low) > 4 else 0
            ticks = _even(10 ** (self.low - power), 10 ** (self.high - power), most, numbers)
            return [
                (
                    power + math.log10(value),
                    [label, "×", _power(1, power, False, numbers)] if power else label,
                )
                for value, label in ticks
                if value > 0
            ]
        leads = (1, 2, 5) if 3 * decades <= most + 1 else (1, 3) if 2 * decades <= most + 1 else (1,)
        if leads == (1,):
            marks = [(1, int(power)) for power, _ in _even(self.low, self.high, most + 1, numbers, least=1)]
        else:
            marks = [
                (lead, power) for power in range(math.floor(self.low), math.ceil(self.high)) for lead in leads
            ]
        marks = [(lead, power) for lead, power in marks if self.low <= power + math.log10(lead) <= self.high]
        ordinary = all(-4 <= power <= 4 for _, power in marks)
        return [(power + math.log10(lead), _power(lead, power, ordinary, numbers)) for lead, power in marks]


def _even(low: float, high: float, most: int, numbers: Numbers, least: float = 0) -> list[tuple[float, Text]]:
    """Multiples of 1, 2 or 5 times a power of ten."""
    rough = max(high / most - low / most, least)
    power = math.floor(math.log10(rough))
    step = next(lead * 10.0**power for lead in (1, 2, 5, 10) if lead * 10.0**power >= rough * 0.999)
    values = [
        index * step for index in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    ]
    decimals = -math.floor(math.log10(step) + 1e-9)
    largest = math.floor(math.log10(max(abs(low), abs(high))))
    if largest < -4 or largest > 6:
        return [
            (value, with_powers(numbers.number(value, max(1, largest + decimals + 1)))) for value in values
        ]
    return [
        (value, numbers.fixed(value, decimals) if decimals > 0 else numbers.count(value)) for value in values
    ]


def _power(lead: int, power: int, ordinary: bool, numbers: Numbers) -> Text:
    if ordinary or power == 0:
        return numbers.exact(lead * 10.0**power)
    base = Symbol("10" if lead == 1 else f"{lead}×10", "number")
    return Math(Scripts(base, above=Math(Symbol(numbers.exact(power), "number"))))
