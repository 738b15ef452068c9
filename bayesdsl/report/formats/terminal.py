"""The document as plain text for a terminal."""

import textwrap
import unicodedata
from collections.abc import Iterator
from itertools import zip_longest

from bayesdsl.report.document import Block, Document, Equation, Facts, Heading, Paragraph, Table, Text
from bayesdsl.report.formats.panels import places
from bayesdsl.report.mathematics import GREEK
from bayesdsl.report.notation import with_powers
from bayesdsl.report.runs import linear, runs
from bayesdsl.report.wording import Words

PROSE = 80
WIDTH = 100
NARROWEST = 18  # to which a column of text is wrapped
GAP = "  "

# Greek letters and relations are spelled as in a spec, so that they survive any font and can be typed back.
_TYPED = str.maketrans(
    {letter: name for name, letter in GREEK.items() if letter.isalpha()}
    | {
        "≠": "!=",
        "≤": "<=",
        "≥": ">=",
        "∼": "~",
        "∣": "|",
        "−": "-",
        "’": "'",
        "–": "-",
    }
)
_PUNCTUATION = str.maketrans("−’–", "-'-")


def render(document: Document, words: Words) -> str:
    parts = [_underlined(document.title, "=")] if document.title else []
    parts += map(_block, document.preface)
    for chapter in document.chapters:
        alone = sum(isinstance(block, Table) for block in chapter.blocks) == 1
        blocks = (
            _captioned(each, alone, words) if isinstance(each, Table) else each for each in chapter.blocks
        )
        parts += [_underlined(chapter.title, "-"), *map(_block, blocks)]
    return "\n\n".join(filter(None, parts)).replace("\u00a0", " ").replace("\u202f", " ") + "\n"


def _captioned(table: Table, alone: bool, words: Words) -> Table:
    """Only a source's numbers are shown. Above a table that is alone, the chapter's title says enough."""
    if table.number:
        return table._replace(caption=[words("report.table"), f" {table.number}. ", table.caption])
    return table._replace(caption="") if alone else table


def _line(text: Text) -> str:
    return linear(
        (f"`{piece}`" if style.code else piece.translate(_TYPED if style.symbol else _PUNCTUATION), style)
        for piece, style in runs(text)
    )


def _wrapped(text: Text, indent: str = "") -> str:
    return textwrap.fill(_line(with_powers(text)), PROSE, subsequent_indent=indent, break_on_hyphens=False)


def _underlined(text: Text, rule: str) -> str:
    title = _wrapped(text)
    return f"{title}\n{rule * max(map(_width, title.splitlines()), default=0)}"


def _block(block: Block) -> str:
    match block:
        case Paragraph(text) | Heading(text):
            return _wrapped(text)
        case Equation(math):
            return _wrapped(math)
        case Facts(items):
            return "\n".join(_wrapped([label, ": ", value], GAP) for label, value in items)
        case Table():
            return "\n\n".join(filter(None, [_wrapped(block.caption), *_panels(block), _wrapped(block.note)]))
    return ""


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
    )


def _narrowest(texts: list[str]) -> int:
    """A column of text is wrapped between its words, unless one of them is very long."""
    longest_word = max(_width(word) for text in texts for word in text.split(" "))
    return min(max(map(_width, texts)), max(NARROWEST, min(longest_word, 2 * NARROWEST)))


def _panels(table: Table) -> Iterator[str]:
    """The table within WIDTH: text is wrapped, and columns that still do not fit go below, as in R."""
    cells = [[_line(cell) for cell in (column.head, *column.cells)] for column in table.columns]
    widths = [max(map(_width, column)) for column in cells]
    least = [
        max(map(_width, [*texts[0].split(" "), *texts[1:]])) if column.numeric else _narrowest(texts)
        for column, texts in zip(table.columns, cells, strict=True)
    ]
    excess = sum(widths) + len(GAP) * (len(widths) - 1) - WIDTH
    if excess > sum(widths) - sum(least):
        widths = [max(low, min(width, WIDTH // 4)) for low, width in zip(least, widths, strict=True)]
    else:
        for _ in range(excess):
            widths[max(range(len(widths)), key=lambda at: widths[at] - least[at])] -= 1
    for panel in places(table, [width + len(GAP) for width in widths], WIDTH + len(GAP)):
        layout = [(widths[at], table.columns[at].numeric) for at in panel]
        head, *body = (_row(row, layout) for row in zip(*(cells[at] for at in panel), strict=True))
        yield "\n".join([head, GAP.join("-" * width for width, _ in layout), *body])


def _row(cells: tuple[str, ...], layout: list[tuple[int, bool]]) -> str:
    wrapped = [
        [cell] if _width(cell) <= width else textwrap.wrap(cell, max(1, width * len(cell) // _width(cell)))
        for cell, (width, _) in zip(cells, layout, strict=True)
    ]
    return "\n".join(
        GAP.join(_padded(text, *column) for text, column in zip(line, layout, strict=True)).rstrip()
        for line in zip_longest(*wrapped, fillvalue="")
    )


def _padded(text: str, width: int, right: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if right else text + padding
