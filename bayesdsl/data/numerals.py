"""Cells to numbers: decimal marks, thousands separators, missing values, and what is refused."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from math import nan
from string import ascii_lowercase
from typing import NamedTuple, SupportsInt

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.data.columns import Cell, CellError, Cells
from bayesdsl.data.faults import refuse
from bayesdsl.data.spelling import quoted, tidy
from bayesdsl.errors import listing

# Excel translates #N/A, and SPSS exports #NULL!.
MISSING = frozenset(
    {
        "",
        "NA",
        "N/A",
        "n/a",
        ".",
        "NaN",
        "nan",
        "<NA>",
        "#NULL!",
        "#N/A",
        "#YOK",
        "#NV",
        "#N/D",
        "#N/B",
        "\\N",
    }
)
# Programs write these for a gap, but `null` is a genotype and a condition too.
DOUBTFUL_GAPS = frozenset({"null", "NULL", "Null", "undefined", "na", "N/a", "n.a.", "N.A."})
# Among labels these could be sodium or a name, but among numbers they can only be gaps. SPSS writes a
# comma where that is the decimal mark, and Stata has .a to .z.
MISSING_NUMBER = MISSING.union(
    DOUBTFUL_GAPS,
    ("Na", ","),
    map("".join, product(("", "+", "-"), "nN", "aA", "nN")),  # as polars reads them in a large file
    (f".{letter}" for letter in ascii_lowercase),
)
TRUTH = {"FALSE": 0.0, "False": 0.0, "false": 0.0, "TRUE": 1.0, "True": 1.0, "true": 1.0}
# In any language: #DIV/0!, #DEĞER!, #¿NOMBRE?; a column too narrow for its number; LibreOffice's own.
SPREADSHEET_ERROR = re.compile(r"#[¡¿]?[A-ZÀ-ÞĞİŞ.]{2,12}(?:/0)?[!?]|#GETTING_DATA|####+|Err:[57][0-9]{2}")
UNCALCULATED, MERGED = "#UNCALCULATED!", "#MERGED!"  # stand for the cells of a workbook that have no value
INFINITE = "the value is infinite"
OTHER_MARK = {".": ",", ",": "."}

_SIGNS = str.maketrans("−–‐‑－’", "-----'")
_BARE = re.compile(r"[0-9eE+\-., ]*")
_BARE_LIST = re.compile(r"(?:-?+[0-9]++(?:[.,][0-9]++)?+(?:[eE][+-]?+[0-9]++)?+\x00)*+")
TWO_WAYS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_INFINITE = re.compile(r"[+-]?(?:inf|infinity|∞)", re.IGNORECASE)
_WITH_SYMBOL = re.compile(r"[+-]?[%$€£₺] ?[+-]?[0-9][0-9., ]*|[+-]?[0-9.,][0-9., ]*(?:[%$€£₺]|TL)")
DATE = re.compile(r"[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{1,4}(?:[ T].*)?|[0-9]{1,2}:[0-9]{2}(?::[0-9.]+)?")
_NUMERAL = {
    mark: re.compile(
        rf"[+-]?(?:(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"
        rf"|[1-9][0-9]{{0,2}}([{other} '])[0-9]{{3}}(?:\1[0-9]{{3}})*(?:[{mark}][0-9]*)?)"
    )
    for mark, other in OTHER_MARK.items()
}
_ONLY_UNDER = {
    mark: re.compile(rf"\x00 ?(?=[0-9+\- ']*+[.,])(?!{TWO_WAYS.pattern} ?\x00){pattern.pattern} ?\x00")
    for mark, pattern in _NUMERAL.items()
}
_TELLING_CELLS = 10_000
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_SAY_WHICH = 'add `decimal = ","` or `decimal = "."` to the spec to say which is the decimal mark'


class Convention(NamedTuple):
    """What is known of a file's decimal mark: `stated` by the spec, or `usual` in its other columns."""

    stated: str | None = None
    usual: Callable[[], str | None] = lambda: None
    semicolons: bool = False

    def likely(self, cells: Sequence[Cell] = ()) -> str:
        """The best guess at the mark in these cells, for uses where a wrong one does no silent harm."""
        return self.stated or evident_mark(cells) or self.usual() or ("," if self.semicolons else ".")


def numeral(cell: str) -> str:
    return tidy(cell) if cell.isascii() else tidy(cell).translate(_SIGNS)


def is_number(cell: Cell) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return not isinstance(cell, str) or bool(_marks(numeral(cell)))


def are_bare(cells: Sequence[Cell]) -> bool:
    """Whether every cell is missing or a number in the plainest form, found with one search for them all."""
    texts = [cell for cell in cells if isinstance(cell, str) and cell not in MISSING_NUMBER]
    return bool(_BARE_LIST.fullmatch("\0".join([*texts, ""])))


def is_quantity(cell: Cell) -> bool:
    """Whether the cell was meant as a number, readable or not."""
    if not isinstance(cell, str):
        return True
    text = numeral(cell)
    if text[:1].isalpha():
        return bool(_INFINITE.fullmatch(text))
    return bool(_marks(text) or _WITH_SYMBOL.fullmatch(text) or _INFINITE.fullmatch(text))


def with_point(cell: str, mark: str) -> str | None:
    """The digits of a number under `mark`, written as Python writes them; None if it is no such number."""
    text = numeral(cell)
    return text.translate(_TO_PYTHON[mark]) if _NUMERAL[mark].fullmatch(text) else None


def rough_value(cell: Cell, mark: str) -> float:
    """The cell's value under `mark`, NaN if it has none, with no check that `mark` is right."""
    return float(with_point(cell, mark) or nan) if isinstance(cell, str) else cell


def evident_mark(cells: Iterable[Cell]) -> str | None:
    """The decimal mark, if some cells can be read with it alone and none need the other."""
    texts = [cell for cell in islice(cells, _TELLING_CELLS) if isinstance(cell, str)]
    joined = numeral("\0".join(["", *texts, ""]))
    found = [mark for mark, pattern in _ONLY_UNDER.items() if pattern.search(joined)]
    return found[0] if len(found) == 1 else None


def to_numbers(cells: Cells, convention: Convention) -> Floats:
    """The value of each distinct cell, and a last NaN for the code -1."""
    values = bare_numbers(cells.distinct, convention)
    if values is None:
        values = _written_numbers(cells, convention)
    if (infinite := np.isinf(values)).any():
        refuse(map(infinite_value, np.flatnonzero(cells.by_row(infinite))))
    return values


def faulty_cells(
    cells: Cells, indices: Sequence[int], fault: Callable[[int], CellError]
) -> Iterator[CellError]:
    """The `fault` of the first row that holds each of these distinct cells, from the top down."""
    rows = np.flatnonzero(np.isin(cells.codes, indices))
    _, firsts, counts = np.unique(cells.codes[rows], return_index=True, return_counts=True)
    for at in np.argsort(firsts):
        error, others = fault(int(rows[firsts[at]])), counts[at] - 1
        if others:
            error.cause += f" (the same in {others:,} more row{'s' * int(others > 1)})"
        yield error


def spreadsheet_fault(row: int, text: str) -> CellError:
    """The fault of a cell that matches `SPREADSHEET_ERROR`."""
    if text == UNCALCULATED:
        hint = "open the workbook in a spreadsheet program, recalculate it and save it"
        return CellError(row, "the cell has a formula that was never calculated", hint)
    if text == MERGED:
        hint = "unmerge the cells, and write the number wherever it applies"
        return CellError(
            row, "the cell is merged with a number, which could count once or in each cell", hint
        )
    return CellError(row, f"{quoted(text)} is a spreadsheet error", "correct it, or leave the cell empty")


def infinite_value(row: SupportsInt) -> CellError:
    return CellError(int(row), INFINITE, "correct it, or leave the cell empty if it is missing")


def _marks(text: str) -> str:
    """The decimal marks under which the text is a number."""
    return ("." if _NUMERAL["."].fullmatch(text) else "") + ("," if _NUMERAL[","].fullmatch(text) else "")


def bare_numbers(distinct: Sequence[Cell], convention: Convention) -> Floats | None:
    """The usual column, at the speed of `float`: digits and one kind of mark, which is plainly decimal.

    It ends in a further NaN, as that of `to_numbers` does.
    """
    texts = [cell for cell in distinct if isinstance(cell, str) and cell not in MISSING_NUMBER]
    joined = "".join(texts)
    mark = convention.stated or ("," if "," in joined else ".")
    if OTHER_MARK[mark] in joined or not _BARE.fullmatch(joined):
        return None
    if mark in joined and all(TWO_WAYS.fullmatch(text.strip()) for text in texts if mark in text):
        return None
    cells = distinct
    if mark == "," or len(texts) < len(distinct):
        cells = [
            nan if cell in MISSING_NUMBER else cell.replace(",", ".") if isinstance(cell, str) else cell
            for cell in distinct
        ]
    with suppress(ValueError):
        return np.array([*map(float, cells), nan])
    return None


def _written_numbers(cells: Cells, convention: Convention) -> Floats:
    values = np.array([nan if isinstance(cell, str) else cell for cell in (*cells.distinct, "")], dtype=float)
    texts = {
        index: text
        for index, cell in enumerate(cells.distinct)
        if isinstance(cell, str) and (text := numeral(cell)) not in MISSING_NUMBER
    }
    if np.isnan(values).all() and all(text in TRUTH for text in texts.values()):
        values[list(texts)] = [TRUTH[text] for text in texts.values()]
        return values
    marks = {index: _marks(text) for index, text in texts.items()}
    if strays := [index for index, found in marks.items() if not found]:
        if len(strays) == len(texts) > 1 and np.isnan(values).all():
            _refuse_labels(cells, texts)
        refuse(faulty_cells(cells, strays, lambda row: _not_a_number(row, cells.distinct[cells.codes[row]])))
    mark = _decimal_mark(cells, texts, marks, convention)
    values[list(texts)] = [float(text.translate(_TO_PYTHON[mark])) for text in texts.values()]
    return values


def _decimal_mark(cells: Cells, texts: dict[int, str], marks: dict[int, str], convention: Convention) -> str:
    """The column's decimal mark. Where the cells leave room for doubt, that is an error."""
    needing = {mark: [index for index, found in marks.items() if found == mark] for mark in ".,"}
    mark = convention.stated or max(needing, key=lambda mark: len(needing[mark]))

    def clash(row: int) -> CellError:
        shown = texts[cells.codes[cells.first_row(*needing[mark])]] if needing[mark] else ""
        reason = "the spec says" if convention.stated else f"{quoted(shown)} shows"
        cause = (
            f"{quoted(texts[cells.codes[row]])} is not a number if, as {reason}, the decimal mark is `{mark}`"
        )
        return CellError(row, cause, "use one decimal mark throughout the column")

    if clashing := needing[OTHER_MARK[mark]]:
        refuse(faulty_cells(cells, clashing, clash))
    doubtful = [index for index, text in texts.items() if TWO_WAYS.fullmatch(text)]
    if convention.stated or not doubtful:
        return mark
    if any(OTHER_MARK[mark] in texts[index] for index in needing[mark]):
        return mark  # a cell such as 1,234.5 shows what both marks are for
    if not needing[mark]:
        # Semicolons separate where commas are decimal. But beside 850, 1,234 may be a thousand and more.
        shown = map(tidy, cells.distinct)  # with those that a workbook stores as numbers
        whole = any(text.isdigit() and (convention.semicolons or len(text) == 3) for text in shown)
        mark = convention.usual() or ("" if whole else "," if convention.semicolons else ".")
    if unclear := [index for index in doubtful if texts[index][-4] != mark]:
        row = cells.first_row(*unclear)
        text = texts[cells.codes[row]]
        cause = f"`{text}` could be read two ways, as {text[:-4]}{text[-3:]} or as {text[:-4]}.{text[-3:]}"
        raise CellError(row, cause, _SAY_WHICH)
    return mark


def _refuse_labels(cells: Cells, texts: dict[int, str]) -> None:
    """A column of nothing but words has one fault, not one in every cell."""
    if all(text[0].isalpha() and not is_quantity(text) for text in texts.values()):
        labels = sorted(set(texts.values()))
        shown = listing(map(quoted, labels), most=5)
        hint = (
            "test categories in a table (`H0: independent vs H1: associated`); "
            "if they have an order, give it: `mutate(x = ordered(x, levels = c(...)))`, "
            "and put `as.numeric()` around that to score them"
        )
        if len(labels) == 2:  # numbered 1 and 2, their mean would be no proportion
            hint = (
                "test them as a proportion, or in a table (`H0: independent vs H1: associated`); "
                'or count one of them: `mutate(x = ifelse(x == "yes", 1, 0))`'
            )
        raise CellError(cells.first_row(*texts), f"numbers are needed, but it holds labels: {shown}", hint)


def _not_a_number(row: int, cell: Cell) -> CellError:
    text = numeral(tidy(cell))
    if _INFINITE.fullmatch(text):
        return infinite_value(row)
    if SPREADSHEET_ERROR.fullmatch(text):
        return spreadsheet_fault(row, text)
    kind, hint = (
        "is not a number",
        'correct it; if such cells are gaps, name them, as in `missing = "absent"`',
    )
    if DATE.fullmatch(text):
        kind = "is a date or a time, not a number"
        hint = "enter it as a number; a spreadsheet may turn an entry such as 1.5 into a date"
    elif _WITH_SYMBOL.fullmatch(text):
        kind = "has a percent sign, so its scale is unclear" if "%" in text else "has a currency sign"
        hint = "save the column as plain numbers, in the unit that the hypotheses use"
    return CellError(row, f"{quoted(cell)} {kind}", hint)
