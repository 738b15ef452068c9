"""The document as a LaTeX article with booktabs tables, which any engine compiles."""

from collections.abc import Sequence

from bayesdsl.report.document import Code, Column, Document, Strong, Text
from bayesdsl.report.formats.templating import fill
from bayesdsl.report.formats.tex import escaped, tex
from bayesdsl.report.mathematics import Math
from bayesdsl.report.notation import with_powers
from bayesdsl.report.numbers import Numeral
from bayesdsl.report.runs import plain
from bayesdsl.report.wording import Words

LONGEST_CELL = 45  # characters, beyond which a column is wrapped
LONGEST_HEAD = 20  # likewise, over short numbers


def render(document: Document, words: Words, files: Sequence[str] = ()) -> str:
    filters = {
        "inline": inline,
        "tex": tex,
        "alignment": _alignment,
        "typed": _typed,
    }
    body = fill("body.tex.j2", document, words, filters, files=files)
    foreign = sorted({ord(char) for char in body + inline(document.title) if not char.isascii()})
    return fill("report.tex.j2", document, words, filters, body=body, foreign=foreign)


def inline(text: Text) -> str:
    if isinstance(text, Numeral) and "e" in text:
        return inline(with_powers(text))
    if isinstance(text, str):
        return escaped(text)
    if isinstance(text, Code):
        return f"\\texttt{{{_typed(text.text)}}}"
    if isinstance(text, Strong):
        return f"\\textbf{{\\boldmath {inline(text.text)}}}"
    return f"\\({tex(text)}\\)" if isinstance(text, Math) else "".join(map(inline, text))


def _typed(text: str) -> str:
    """With its spaces kept, and with places to break a long word such as a checksum."""
    words = ([word[at : at + 32] for at in range(0, len(word), 32)] for word in text.split(" "))
    return r"\ ".join(r"\allowbreak{}".join(map(escaped, pieces)) for pieces in words)


def _alignment(column: Column) -> str:
    if column.numeric:
        narrow = all(len(plain(cell)) < 10 for cell in column.cells)
        return (
            r">{\raggedleft\arraybackslash}b{6em}"
            if narrow and len(plain(column.head)) > LONGEST_HEAD
            else "r"
        )
    long = any(len(plain(cell)) > LONGEST_CELL for cell in column.cells)
    return r">{\raggedright\arraybackslash}p{0.4\linewidth}" if long else "l"
