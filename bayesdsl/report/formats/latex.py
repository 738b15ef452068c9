"""The document as a LaTeX article with booktabs tables, which any engine compiles."""

from collections.abc import Sequence

from bayesdsl.report.document import Code, Column, Document, Emphasis, Strong, Table, Text
from bayesdsl.report.formats.panels import panels
from bayesdsl.report.formats.templating import fill
from bayesdsl.report.formats.tex import escaped, tex
from bayesdsl.report.mathematics import Math
from bayesdsl.report.notation import with_powers
from bayesdsl.report.numbers import Numeral
from bayesdsl.report.runs import plain
from bayesdsl.report.wording import Words

LONGEST_CELL = 45  # characters, beyond which a column is wrapped
LONGEST_HEAD = 20  # likewise, over short numbers
LINE = 120  # characters across a table that can still be read once it is shrunk to fit


def render(document: Document, words: Words, files: Sequence[str] = ()) -> str:
    filters = {
        "inline": inline,
        "tex": tex,
        "alignment": lambda column: _setting(column)[0],
        "panels": _panels,
        "typed": _typed,
    }
    body = fill("body.tex.j2", document, words, filters, files=files)
    foreign = sorted({ord(char) for char in body + inline(document.title) if not char.isascii()})
    return fill("report.tex.j2", document, words, filters, body=body, foreign=foreign)


def inline(text: Text) -> str:
    if isinstance(text, Numeral) and "e" in text.lower():
        return inline(with_powers(text))
    if isinstance(text, str):
        return escaped(text)
    if isinstance(text, Code):
        return f"\\texttt{{{_typed(text.text)}}}"
    if isinstance(text, Emphasis):
        return f"\\emph{{{inline(text.text)}}}"
    if isinstance(text, Strong):
        return f"\\textbf{{\\boldmath {inline(text.text)}}}"
    return f"\\({tex(text)}\\)" if isinstance(text, Math) else "".join(map(inline, text))


def _typed(text: str) -> str:
    """With its spaces kept, and with places to break a long word such as a checksum."""
    words = ([word[at : at + 32] for at in range(0, len(word), 32)] for word in text.split(" "))
    return r"\ ".join(r"\allowbreak{}".join(map(escaped, pieces)) for pieces in words)


def _panels(table: Table) -> list[Table]:
    return panels(table, [2 + _setting(column)[1] for column in table.columns], LINE)


def _setting(column: Column) -> tuple[str, int]:
    """A column's type in `tabular`, and about how many characters wide that makes it."""
    head, cells = len(plain(column.head)), max((len(plain(cell)) for cell in column.cells), default=0)
    if column.numeric and cells < 10 and head > LONGEST_HEAD:
        return r">{\raggedleft\arraybackslash}b{6em}", 12
    if not column.numeric and cells > LONGEST_CELL:
        return r">{\raggedright\arraybackslash}p{0.4\linewidth}", 35
    return "r" if column.numeric else "l", max(head, cells)
