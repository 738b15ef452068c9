"""Numbers such as -99 and 999, which stand for a gap in many files and are real values in others."""

import re
from collections.abc import Mapping

import numpy as np

from bayesdsl.arrays import Array, Floats
from bayesdsl.data.columns import CellError, Factor, Numbers
from bayesdsl.data.spelling import name_key, number_label, quoted, tidy
from bayesdsl.errors import listing

FEWEST_OTHERS = 5
MOST_LEVELS = 12  # a factor with more is a column of ids, among which 999 is a subject

_NINES = [10.0**digits - 1 for digits in range(2, 10)]
_LONG = [code for nines in _NINES for code in (nines, nines - 1, nines - 2, nines / 9 * 8, nines / 9 * 7)]
_LONG += [99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
CODES = frozenset([*_LONG, *(-code for code in _LONG), 9.0, -9.0, -8.0, -7.0, -1.0])
_AMONG_WORDS = re.compile(r"-?9{2,}|-9+[78]?|-7{2,}|-8{2,}")
_NO_ANSWER = re.compile(  # of a label's `name_key`, so with no spaces and no dotless i
    r"(?:i?do(?:n['’]?t|not)know|dk\b|refus(?:ed|al)\b|noanswer|notanswered|noresponse|notasked|prefernotto"
    r"|(?:not|in)applicable|doesnotapply|n/a$|missing$|bilmiyor|cevap(?:siz|yok)|yanit(?:siz|yok)|reddetti)"
)


def ends_in_code(numbers: Numbers) -> bool:
    """A quick look at the least value and the greatest, which clears nearly every column."""
    return not CODES.isdisjoint(map(_typed, numbers.ends))


def _suspected(values: Floats) -> list[float]:
    """The codes that lie so far outside the other values that they are unlikely to be measurements."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    low, high = 0, len(distinct)
    while low < high and distinct[low] < 0 and _typed(distinct[low]) in CODES - {-1}:
        low += 1
    while low < high and _typed(distinct[high - 1]) in CODES:
        high -= 1
    low += low + 1 < high and distinct[low] == -1 and distinct[low + 1] > 1
    others, total = distinct[low:high], counts[low:high].sum()
    if len(others) < 2 or total < FEWEST_OTHERS:
        return []
    outer = {_typed(distinct[at]): counts[at] for at in (*range(low), *range(high, len(distinct)))}
    far = {code: count for code, count in outer.items() if _is_far(code, count, others, total)}
    # One 77 or 98, with no other code beside it, is more likely a long tail.
    return [] if sum(far.values()) == 1 and 9 < min(far) < 99 else list(far)


def check_numbers(values: Floats) -> None:
    if codes := _suspected(values):
        coded = np.isin(values, codes) | np.isin(values, np.array(codes, np.float32))
        low, high = np.nanmin(values[~coded]), np.nanmax(values[~coded])
        raise _fault(coded, codes, f"the other values run from {low:.6g} to {high:.6g}")


def non_answers(labels: Mapping[float, str]) -> list[float]:
    """The codes whose value labels are such as "Don't know" and "Refused"."""
    return [code for code, label in labels.items() if _NO_ANSWER.match(name_key(label))]


def check_value_labels(numbers: Numbers) -> None:
    """Refuse a non-answer that lies beyond the ends of the scale. Between them, it is the midpoint."""
    labels = numbers.labels or {}
    if not (suspects := non_answers(labels)):
        return
    scale = np.setdiff1d([*labels, *np.unique(numbers.values[~np.isnan(numbers.values)])], suspects)
    outside = [code for code in suspects if not (scale.size and scale[0] < code < scale[-1])]
    if (coded := np.isin(numbers.values, outside)).any():
        row, named = int(coded.argmax()), ", ".join(f'"{tidy(labels[code])}"' for code in outside)
        code = float(numbers.values[row])
        raise CellError(
            row,
            f"{quoted(labels[code])} would count as the number {number_label(code)}",
            f'add `missing = c({named})` to the spec, or `missing = ""` to take every value as it is',
        )


def check_labels(factor: Factor) -> None:
    """Refuse a code that would be a group, whether the other groups are numbers or words."""
    if len(factor.levels) > MOST_LEVELS:
        return
    numbered = [level for level in factor.levels if re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", level)]
    if len(numbered) == len(factor.levels):
        if CODES.intersection(values := [*map(float, numbered)]) and len(factor.narrow) > 3 * len(values):
            check_numbers(np.array([*values, np.nan])[factor.narrow])
    elif numbered and all(map(_AMONG_WORDS.fullmatch, numbered)):
        coded = np.isin(factor.narrow, [factor.levels.index(level) for level in numbered])
        raise _fault(coded, [*map(float, numbered)], "the other labels are words")


def _is_far(code: float, count: int, others: Array, total: int) -> bool:
    if -code in _NINES and others[0] >= 0:
        return True
    if 0 < code < 1.5 * others[-1] or 1.5 * others[0] < code < 0:
        return False  # the years 95, 96 and 97
    distance, spread = max(others[0] - code, code - others[-1]), others[-1] - others[0]
    if code == 9 and not (others[0] in (0, 1) and (np.diff(others) == 1).all() and total > 3 * count + 10):
        return False  # a 9 is a code only beside the points of a short scale
    # A long tail can end in a code by chance, but hardly twice.
    return bool(distance >= spread if count > 1 or code < -1 < others[0] else distance > 3 * spread)


def _typed(value: float) -> float:
    """999.9 for the 999.900024 of single precision."""
    value = float(value)
    return float(f"{value:.7g}") if value % 1 and value == float(np.float32(value)) else value


def _fault(coded: Array, codes: list[float], others: str) -> CellError:
    typed, count = [*map(number_label, codes)], np.count_nonzero(coded)
    named = typed[0] if len(typed) == 1 else f"c({', '.join(typed)})"
    hint = f'add `missing = {named}` to the spec if so, or `missing = ""` to take every value as it is'
    if max(codes) > 0:  # `missing = 99` would also remove subject 99
        hint += (
            f"; if it is real in other columns, such as ids, write `mutate(x = na_if(x, {named}))` instead"
        )
    return CellError(
        int(coded.argmax()),
        f"{listing(typed)} could stand for a gap ({count:,} row{'s' * int(count > 1)}), since {others}",
        hint,
    )
