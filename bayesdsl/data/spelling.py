"""When two names or labels are the same, how they sort, and how they are shown."""

import re
import unicodedata
from collections.abc import Sequence

from bayesdsl.data.columns import Cell

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\xad"))
_PLAIN = _INVISIBLE | {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}  # and full-width forms
_ANY_I = str.maketrans("İı", "ii")
# Dotless i is a letter of its own, after i.
_BASE_LETTERS = str.maketrans({"ı": "i\uffff", "ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe"})
_ACCENTS = re.compile("[\u0300-\u036f]")
# Spaces and punctuation sort before digits, and digits before letters, in the Unicode collation order.
_PUNCTUATION = {ord(char): rank for rank, char in enumerate(" _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$", 1)}
SHOWN_LENGTH = 40


def tidy(cell: Cell) -> str:
    """A cell as it looks on screen: single spaces, composed accents, no invisible characters."""
    if not isinstance(cell, str):
        return number_label(cell)
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_PLAIN))
    return " ".join(cell.split())


def tidy_all(cells: Sequence[Cell]) -> list[str]:
    """Most columns are tidy already, which one look at them joined shows."""
    texts = [cell if isinstance(cell, str) else number_label(cell) for cell in cells]
    joined = "|".join(texts)
    return (
        texts if tidy(joined) == joined and " |" not in joined and "| " not in joined else [*map(tidy, texts)]
    )


def number_label(value: float) -> str:
    """The shortest text that gives the number back: 2 for 2.0."""
    return str(value + 0).removesuffix(".0")


def name_key(name: str) -> str:
    """What is left of a column's name when case, spacing and the dots on Turkish i are ignored."""
    return tidy(name).translate(_ANY_I).casefold().replace(" ", "").replace("_", "")


def lower_cases(label: str) -> tuple[str, str]:
    """A label in lower case by the English rule and by the Turkish one, where I goes with ı."""
    dotted = label.replace("İ", "i")
    return dotted.lower(), dotted.replace("I", "ı").lower()


def alphabetical(labels: Sequence[str]) -> list[str]:
    """Labels without control characters, sorted as in an English locale: by letter, then by accent."""
    letters = accented = "\0".join(labels).casefold()
    if not accented.isascii():
        accented = unicodedata.normalize("NFD", accented)
        letters = _ACCENTS.sub("", accented).translate(_BASE_LETTERS)
    parts = zip(letters.translate(_PUNCTUATION).split("\0"), accented.split("\0"), labels, strict=False)
    return [key.rpartition("\0")[2] for key in sorted(map("\0".join, parts))]


def quoted(cell: Cell) -> str:
    """A cell for a message: short, on one line and free of control characters."""
    text = "".join(char if char.isprintable() else "?" for char in tidy(cell)[: SHOWN_LENGTH + 1])
    return f"`{text[:SHOWN_LENGTH]}...`" if len(text) > SHOWN_LENGTH else f"`{text}`"
