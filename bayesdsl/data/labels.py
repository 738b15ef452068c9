"""Stored columns to factors, and the rule that says which columns are factors."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bayesdsl.arrays import Array
from bayesdsl.data import numerals
from bayesdsl.data.columns import CellError, Cells, Factor, Numbers, Stored
from bayesdsl.data.faults import refuse
from bayesdsl.data.numerals import MISSING, MISSING_NUMBER, SPREADSHEET_ERROR, TRUTH, Convention
from bayesdsl.data.spelling import alphabetical, lower_cases, number_label, quoted, tidy, tidy_all

_PADDED = re.compile(r"0[0-9]+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_PLACEHOLDER = re.compile(r"[-–—?*_/.]+")
_TWO_CAPITALS = re.compile(r"[A-Z]{2}")
EXACT_DIGITS = 15  # a float keeps this many
_SPELLED = re.compile(rf"\x00\s*(?:{_PADDED.pattern}|\d{{{EXACT_DIGITS + 1},}})\s*\x00")
MEASUREMENT_VALUES = 5  # this many distinct numbers are measurements, whatever share of the cells is text


def is_numeric(stored: Stored) -> bool:
    if isinstance(stored, Cells):
        return holds_numbers(stored)
    return not (is_labelled(stored) or (np.isnan(stored.values[0]) and np.isnan(stored.values).all()))


def holds_numbers(cells: Cells) -> bool:
    """R's rule, but a column that is mostly numbers is numeric, so that its stray cells get reported."""
    if cells.declared or _are_codes(cells) or MISSING_NUMBER.issuperset(cells.distinct):
        return False
    if numerals.are_bare(cells.distinct):
        return True
    texts = tidy_all(cells.distinct)
    if all(text[:1].isalpha() and text[0] not in "iI" for text in texts):  # words or ids, and none is Inf
        return False
    numbers: list[int] = []
    words: list[int] = []
    for index, text in enumerate(texts):
        if text not in MISSING_NUMBER:
            (numbers if numerals.is_quantity(text) else words).append(index)
    if not (numbers and words):
        return bool(numbers)
    if all(numerals.DATE.fullmatch(texts[index]) or _PLACEHOLDER.fullmatch(texts[index]) for index in words):
        return True  # numbers, among dashes for gaps, or some of which a spreadsheet took for dates
    counts = cells.counts()
    varied = len(numbers) >= MEASUREMENT_VALUES and len(numbers) > len(words)
    return bool(varied or counts[numbers].sum() >= counts[words].sum())


def _are_codes(cells: Cells) -> bool:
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
    texts = (cell for cell in cells.distinct if isinstance(cell, str))
    return bool(_SPELLED.search("\0".join(["", *texts, ""])))


def is_labelled(numbers: Numbers) -> bool:
    """Whether value labels name most of the values. Labels on just the ends of a scale leave it numeric."""
    if not numbers.labels:
        return False
    values = np.unique(numbers.values[~np.isnan(numbers.values)])
    return bool(2 * np.isin(values, list(numbers.labels)).sum() > values.size)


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
    if values.dtype == np.float32:  # 0.1, not 0.10000000149
        distinct = distinct.astype(str).astype(float)
    return Factor(codes, level_names(distinct.tolist(), numbers.labels or {}))


def cells_to_factor(cells: Cells, convention: Convention, gaps: frozenset[str]) -> Factor:
    """`gaps` are those that the spec names, and are emptied already. With "" among them, NA is a label."""
    texts = tidy_all(cells.distinct)
    if cells.declared:
        return _recoded(cells, texts, [text for text in dict.fromkeys(texts) if text])
    if words := {gap.casefold(): gap for gap in gaps - MISSING if not numerals.is_number(gap)}:
        refuse(_near_gaps(cells, texts, words))
    if not ("" in gaps or MISSING.isdisjoint(texts)):
        _check_gaps(cells, texts)
        texts = ["" if text in MISSING else text for text in texts]
    present = [text for text in dict.fromkeys(texts) if text]
    if all(text in TRUTH for text in present):
        texts = [text.upper() for text in texts]
        return _recoded(cells, texts, sorted(set(texts) - {""}))
    if all(map(numerals.is_number, present)):
        if not spelling_matters(cells) and (factor := _by_value(cells, texts, convention)):
            return factor
        if all(text.isdecimal() for text in present):
            return _recoded(cells, texts, sorted(present, key=_digit_order))
    if _may_be_faulty(present):
        refuse(_faulty_labels(cells, texts))
    return _recoded(cells, texts, alphabetical(present))


def _by_value(cells: Cells, texts: list[str], convention: Convention) -> Factor | None:
    """Levels that are numbers, so that 0,5 is the level 0.5, and 1.0 the level 1."""
    try:
        values = numerals.to_numbers(cells, convention)
    except CellError:
        return None  # their values are in doubt, but as labels they need none
    spellings: dict[float, str] = {}
    for index, value in enumerate(values[:-1].tolist()):
        text = numerals.numeral(texts[index]).replace(",", ".")
        if value % 1 > 0 and (other := spellings.setdefault(value, text)) != text:
            cause = f"{quoted(text)} and {quoted(other)} could be one group or two"
            raise CellError(cells.first_row(index), cause, "write them alike, or give them clearer labels")
    factor = numbers_to_factor(Numbers(values))
    return Factor(cells.by_row(factor.narrow), factor.levels)


def _digit_order(text: str) -> tuple[int, str, str]:
    digits = text.lstrip("0")
    return len(digits), digits, text


def _check_gaps(cells: Cells, texts: list[str]) -> None:
    """Refuse words that may be labels or missing values: among EU and AS, NA may be North America."""
    if "NA" in texts and (others := set(texts) - MISSING) and all(map(_TWO_CAPITALS.fullmatch, others)):
        cause = f"`NA` could be a gap, or a label like {quoted(min(others))}"
        hint = 'add `missing = "NA"` to the spec if it is a gap, or `missing = ""` if it is a label'
        raise CellError(cells.first_row(texts.index("NA")), cause, hint)


def _near_gaps(cells: Cells, texts: list[str], gaps: Mapping[str, str]) -> Iterator[CellError]:
    for index, text in enumerate(texts):
        if gap := gaps.get(text.casefold()):
            cause = f"the label {quoted(text)} differs only in case from {quoted(gap)}, which `missing` names"
            yield CellError(cells.first_row(index), cause, "add it to `missing` if it is a gap, or rename it")


def _may_be_faulty(labels: list[str]) -> bool:
    """A quick look for what `_faulty_labels` finds, since a column of ids has a million labels."""
    joined = "".join(labels)
    if "#" in joined or "Err:" in joined or not joined.isprintable():
        return True
    stems = lower_cases("\0".join(label.rstrip(".,;") for label in labels))[0].replace("ı", "i")
    return len(set(stems.split("\0"))) < len(labels)


def _faulty_labels(cells: Cells, texts: list[str]) -> Iterator[CellError]:
    """Labels that are not labels, and pairs that are more likely one group than two."""

    def unfit(row: int) -> CellError:
        text = texts[cells.codes[row]]
        if text.isprintable():
            return numerals.spreadsheet_fault(row, text)
        return CellError(
            row, f"{quoted(text)} holds a control character", "correct it, or leave the cell empty"
        )

    strays = [
        at for at, text in enumerate(texts) if SPREADSHEET_ERROR.fullmatch(text) or _CONTROL.search(text)
    ]
    yield from numerals.faulty_cells(cells, strays, unfit)
    counts, seen, listed = cells.counts().tolist(), dict[str, str](), set[str]()
    # The commonest spelling is taken for the right one. polars lists them in no fixed order.
    for index in sorted(range(len(texts)), key=lambda index: (counts[index], texts[index]), reverse=True):
        text = texts[index]
        for key in lower_cases(text.rstrip(".,;") or text):
            if (usual := seen.setdefault(key, text)) != text and text not in listed:
                listed.add(text)
                respect = "case" if {*lower_cases(text)} & {*lower_cases(usual)} else "punctuation"
                cause = f"the labels {quoted(text)} and {quoted(usual)} differ only in {respect}"
                hint = "spell them alike if they are one group, and rename one if they are two"
                hint += "; `mutate(x = tolower(x))` merges them" * (respect == "case")
                yield CellError(cells.first_row(index), cause, hint)


def _recoded(cells: Cells, texts: Sequence[str], levels: Sequence[str]) -> Factor:
    position = dict(zip(levels, range(len(levels)), strict=True))
    if len(texts) == len(levels) and all(map(str.__eq__, texts, levels)):
        return Factor(cells.codes, tuple(levels))
    recode = [position.get(text, -1) for text in (*texts, "")]
    return Factor(cells.by_row(np.array(recode, np.min_scalar_type(-1 - len(levels)))), tuple(levels))


def level_names(values: Sequence[float], labels: Mapping[float, str]) -> tuple[str, ...]:
    if not labels:
        return tuple(map(number_label, values))
    names = [tidy(labels.get(value, "")) or number_label(value) for value in values]
    uses = Counter(names)
    return tuple(
        f"{name} ({number_label(value)})" if uses[name] > 1 else name
        for name, value in zip(names, values, strict=True)
    )


def texts(cells: Cells) -> Array:
    """Each row's cell as tidied text, "" where it is empty."""
    return cells.by_row(np.array([*tidy_all(cells.distinct), ""], dtype=object))
