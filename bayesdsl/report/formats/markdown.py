"""The document as Markdown that renders on GitHub."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from bayesdsl.report.document import Document, Emphasis, Strong, Text
from bayesdsl.report.formats.templating import fill
from bayesdsl.report.formats.tex import tex
from bayesdsl.report.notation import with_powers
from bayesdsl.report.runs import runs
from bayesdsl.report.wording import Words

_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "\\`*_[]{}|$~#"} | {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
)
# What would open a list or a rule at the start of a line, or become a link anywhere.
_MARKER = re.compile(r"^[-+=]|:(?=//)|(?<=www)\.|@")
# An interval cannot be a link, and some renderers would take its escaped brackets for TeX.
_INTERVAL = re.compile(r"\\\[([-−+e\d.,;\u00a0 ]{3,})\\\](?![(:])")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def render(document: Document, words: Words, files: Sequence[str] = ()) -> str:
    filters = {"inline": inline, "tex": tex, "fence": _fence}
    text = fill("report.md.j2", document, words, filters, files=[quote(file) for file in files])
    return text.rstrip() + "\n"


def inline(text: Text) -> str:
    written = _INTERVAL.sub(r"[\1]", _written(with_powers(text)).strip())
    return _NUMBERED.sub(r"\1\\\2", _MARKER.sub(r"\\\g<0>", written))


def _written(text: Text) -> str:
    if isinstance(text, list):
        return "".join(map(_written, text))
    if isinstance(text, Emphasis):
        return f"<i>{_written(text.text)}</i>"
    if isinstance(text, Strong):
        inner = _written(text.text)
        # Asterisks make bold only beside letters and digits.
        return f"**{inner}**" if inner[:1].isalnum() and inner[-1:].isalnum() else f"<b>{inner}</b>"
    pieces = []
    for piece, style in runs(text):
        piece = piece.translate(_ESCAPES)
        for tag in filter(None, (style.code and "code", style.script)):
            piece = f"<{tag}>{piece}</{tag}>"
        pieces.append(piece)
    return "".join(pieces)


def _fence(text: str) -> str:
    """More backticks than the text holds in a row."""
    return "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
