"""Stored columns to factors, and the rule that says which columns are factors."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from bayesdsl.arrays import Array
from bayesdsl.data import numerals
from bayesdsl.data.columns import CellError, Cells, Factor, Numbers
from bayesdsl.data.numerals import MISSING, MISSING_NUMBER, SPREADSHEET_ERROR, TRUTH, Convention
from bayesdsl.data.spelling import alphabetical, lower_cases, number_label, quoted, tidy

_PADDED = re.compile(r"0[0-9]+")
EXACT_DIGITS = 15  # a float keeps this many
MEASUREMENT_VALUES = 5  # this many distinct numbers are measurements, whatever share of the cells is text


def holds_numbers(cells: Cells) -> bool:
    """R's rule, but a column that is mostly numbers is numeric, so that its stray cells get reported."""
    if cells.declared or are_codes(cells):
        return False
    kinds = {
        index: numerals.is_quantity(cell)
        for index, cell in enumerate(cells.distinct)
        if tidy(cell) not in MISSING_NUMBER
    }
    numbers = [index for index, kind in kinds.items() if kind]
    words = [index for index, kind in kinds.items() if not kind]
    if not (numbers and words):
        return not words
    counts = cells.counts()
    varied = len(numbers) >= MEASUREMENT_VALUES and len(numbers) > len(words)
    return bool(varied or counts[numbers].sum() >= counts[words].sum())


def are_codes(cells: Cells) -> bool:
    """Whether the cells are digits filled out with zeros to a common width, as in 01, 02, ... 12."""
    texts = {}
    for index, cell in enumerate(cells.distinct):
        if (text := tidy(cell)).isdigit():
            texts[index] = text
        elif text not in MISSING_NUMBER:
            return False
    padded = [index for index, text in texts.items() if _PADDED.fullmatch(text)]
    if not padded:
        return False
    if len(texts) >= MEASUREMENT_VALUES and cells.counts()[padded].sum() == 1:
        return False  # one 07 among ages is a slip of the hand
    filled = min(map(len, texts.values())) == min(len(texts[index]) for index in padded)
    return filled or len({text.lstrip("0") for text in texts.values()}) < len(texts)


def spelling_matters(cells: Cells) -> bool:
    """Whether turning the cells into floats would lose leading zeros or the end of a long id."""
    texts = (cell.strip() for cell in cells.distinct if isinstance(cell, str))
    return any(text.isdigit() and (len(text) > EXACT_DIGITS or _PADDED.fullmatch(text)) for text in texts)


def is_labelled(numbers: Numbers) -> bool:
    """Whether value labels name every value. Labels on just the ends of a scale leave it numeric."""
    values = numbers.values
    return bool(numbers.labels and (np.isin(values, list(numbers.labels)) | np.isnan(values)).all())


def numbers_to_factor(numbers: Numbers) -> Factor:
    values = numbers.values
    if (
        values.dtype.kind == "i"
        and values.size
        and int(values.max()) - (low := int(values.min())) < values.size
    ):
        # Group codes and serial numbers can be counted, which is far quicker than sorting them.
        offsets = np.subtract(values, low, dtype=np.intp)
        occurs = np.bincount(offsets) > 0
        distinct, codes = np.flatnonzero(occurs) + low, (np.cumsum(occurs) - 1)[offsets]
    else:
        distinct = np.unique(values)
        distinct = distinct[~np.isnan(distinct)]
        codes = np.searchsorted(distinct, values)
        codes[codes == distinct.size] = -1
    return Factor(codes, _level_names(distinct.tolist(), numbers.labels or {}))


def cells_to_factor(cells: Cells, convention: Convention) -> Factor:
    texts = [tidy(cell) for cell in cells.distinct]
    if cells.declared:
        return _recoded(cells.codes, texts, [text for text in dict.fromkeys(texts) if text])
    texts = ["" if text in MISSING else text for text in texts]
    present = [text for text in dict.fromkeys(texts) if text]
    if all(text in TRUTH for text in present):
        texts = [text.upper() for text in texts]
        return _recoded(cells.codes, texts, sorted(set(texts) - {""}))
    if all(map(numerals.is_number, present)):
        if not spelling_matters(cells):
            with suppress(_Unreadable):
                return _by_value(cells, texts, convention)
        if all(text.isdecimal() for text in present):
            return _recoded(cells.codes, texts, sorted(present, key=_digit_order))
    _check_labels(cells, texts)
    return _recoded(cells.codes, texts, sorted(present, key=alphabetical))


class _Unreadable(Exception):
    """Cells that look like numbers but have no sure values. As labels they need none."""


def _by_value(cells: Cells, texts: list[str], convention: Convention) -> Factor:
    """Levels that are numbers, so that 0,5 is the level 0.5, and 1.0 the level 1."""
    try:
        values = numerals.to_numbers(cells, convention)
    except CellError as error:
        raise _Unreadable from error
    spellings: dict[float, str] = {}
    for index, value in enumerate(values[:-1].tolist()):
        text = numerals.numeral(texts[index]).replace(",", ".")
        if value % 1 > 0 and (other := spellings.setdefault(value, text)) != text:
            cause = f"{quoted(text)} and {quoted(other)} could be one group or two"
            raise CellError(cells.first_row(index), cause, "write them alike, or give them clearer labels")
    factor = numbers_to_factor(Numbers(values))
    return Factor(factor.codes[cells.codes], factor.levels)


def _digit_order(text: str) -> tuple[int, str, str]:
    digits = text.lstrip("0")
    return len(digits), digits, text


def _check_labels(cells: Cells, texts: list[str]) -> None:
    seen: dict[str, int] = {}
    for index, text in enumerate(texts):
        if SPREADSHEET_ERROR.fullmatch(text):
            cause = f"{quoted(text)} is a spreadsheet error, not a label"
            raise CellError(cells.first_row(index), cause, "correct it, or leave the cell empty")
        for key in lower_cases(text):
            if texts[other := seen.setdefault(key, index)] != text:
                counts = cells.counts()
                rare, usual = sorted((index, other), key=lambda code: counts[code])
                cause = f"the labels {quoted(texts[rare])} and {quoted(texts[usual])} differ only in case"
                hint = "spell them alike if they are one group, and rename one if they are two"
                raise CellError(cells.first_row(rare), cause, hint)


def _recoded(codes: Array, texts: Sequence[str], levels: Sequence[str]) -> Factor:
    position = {level: code for code, level in enumerate(levels)}
    recode = np.array([position.get(text, -1) for text in (*texts, "")], dtype=np.intp)
    return Factor(recode[codes], tuple(levels))


def _level_names(values: Sequence[float], labels: Mapping[float, str]) -> tuple[str, ...]:
    names = [tidy(labels.get(value, "")) or number_label(value) for value in values]
    uses = Counter(names)
    return tuple(
        f"{name} ({number_label(value)})" if uses[name] > 1 else name
        for name, value in zip(names, values, strict=True)
    )
