"""How numbers are written, once for every format."""

import math

MISSING = "–"
_LN10 = math.log(10)


class Numeral(str):
    """A number that has been written, as against the user's text that looks like one."""


class Numbers:
    """Number formats with one language's marks."""

    def __init__(self, decimal: str = ".", thousands: str = ",", percent: str = "{}%") -> None:
        self.decimal = decimal
        self._marks = str.maketrans({".": decimal, ",": thousands})
        self._percent = percent

    def local(self, digits: str) -> str:
        """A number written in Python's way, with this language's marks and a true minus sign."""
        digits = digits.translate(self._marks)
        if digits.startswith("-"):
            digits = "−" + digits[1:] if digits.strip("-0.,") else digits[1:]
        return Numeral(digits)

    def count(self, value: float) -> str:
        # Grouping starts at five digits, so that a year or a row number reads as usual.
        return self.local(f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}")

    def fixed(self, value: float, decimals: int) -> str:
        return self.local(f"{value:.{decimals}f}") if math.isfinite(value) else _not_finite(value)

    def number(self, value: float, digits: int = 3) -> str:
        """A computed value to `digits` significant figures, keeping every digit before the decimal mark."""
        if not math.isfinite(value):
            return _not_finite(value)
        if value == 0:
            return "0"
        scientific = f"{value:.{digits - 1}e}"
        exponent = int(scientific.partition("e")[2])
        if not -5 < exponent < max(6, digits):
            return self.local(scientific)
        return self.local(f"{value:,.{max(digits - 1 - exponent, 0)}f}")

    def exact(self, value: float, digits: int = 10) -> str:
        """A value that the user gave, with no padding. One that never ends, as sqrt(2)/2, is cut short."""
        if not math.isfinite(value):
            return _not_finite(value)
        if value == round(value) and abs(value) < 1e15:
            return self.count(value)
        if float(f"{value:.{digits}g}") != float(f"{value:.14g}"):
            return self.number(value, max(3, min(digits, len(f"{abs(value):.0f}") + 2)))
        return self.local(f"{value:.{digits}g}")

    def bf(self, log_value: float, digits: int = 3) -> str:
        """A positive number of any size, from its natural log, to `digits` figures: more may not be known."""
        if not math.isfinite(log_value):
            return "0" if log_value < 0 else _not_finite(log_value)
        if abs(log_value) < 700:
            return self.number(float(f"{math.exp(log_value):.{digits}g}"), digits)
        power = log_value / _LN10
        if abs(power) > 1e11:  # a float no longer holds the leading digits
            return f"10^{self.number(power, digits)}"
        exponent = math.floor(power)
        mantissa, _, carry = f"{10 ** (power - exponent):.{digits - 1}e}".partition("e")
        return self.local(f"{mantissa}e{exponent + int(carry):+d}")

    def log_probability(self, log_value: float) -> str:
        """A probability from its natural log: a tiny one keeps its size."""
        if -math.inf < log_value < math.log(0.000995):
            return self.bf(log_value, 2)
        return self.probability(math.exp(log_value))

    def probability(self, value: float) -> str:
        """Three decimals, or four below 0.1, but never a 0 or a 1 that is only rounding."""
        if value >= 0.9995:
            return "> " + self.local("0.999")
        if value <= 0:
            return "< " + self.local("0.001")
        return self.number(value, 2) if value < 0.000995 else self.fixed(value, 4 if value < 0.09995 else 3)

    def p_value(self, value: float) -> str:
        if 0.001 <= value < 0.1:
            return self.fixed(value, 3)
        return self.probability(0 if value < 0.001 else value)

    def percent(self, share: float) -> str:
        return self._percent.format(self.exact(float(f"{100 * share:.3g}")))


def _not_finite(value: float) -> str:
    return MISSING if math.isnan(value) else "∞" if value > 0 else "−∞"
