"""The document as pandoc's Markdown, to stand inside a Quarto document of any format."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator

from bayesdsl.report.document import Code, Document, Emphasis, Strong, Text
from bayesdsl.report.formats.panels import least_width
from bayesdsl.report.formats.templating import fill
from bayesdsl.report.formats.tex import tex
from bayesdsl.report.mathematics import Math
from bayesdsl.report.notation import with_powers
from bayesdsl.report.runs import printable
from bayesdsl.report.wording import Words

_FIGURE = "\0"  # where one stands; no printable text holds this
_MARKUP = re.compile(r"""[!-'*+\-/:<-@\[-`{-~]|(?<=\d)[.)](?= |$)""")  # any of these may follow a backslash


def outputs(document: Document, words: Words, pictures: Iterable[bytes]) -> Iterator[dict[str, str]]:
    """Jupyter's outputs: text and figures in turn. Quarto files the figures as each format needs."""
    filters = {"inline": inline, "tex": tex, "least_width": least_width}
    first, *texts = fill("embedded.md.j2", document, words, filters, figure=_FIGURE).split(_FIGURE)
    yield {"text/markdown": first}
    for picture, text in zip(pictures, texts, strict=True):
        yield {"image/png": b64encode(picture).decode()}
        yield {"text/markdown": text}


def inline(text: Text) -> str:
    """Symbols are set as mathematics, which pandoc carries into HTML, PDF and Word alike."""
    return _written(with_powers(text)).strip()


def _written(text: Text) -> str:
    if isinstance(text, str):
        return _MARKUP.sub(r"\\\g<0>", printable(text))
    if isinstance(text, Code):
        ticks = "`" * (1 + max(map(len, re.findall("`*", text.text))))
        return f"{ticks} {printable(text.text)} {ticks}"
    if isinstance(text, Strong | Emphasis):
        mark, inner = "**" if isinstance(text, Strong) else "*", _written(text.text).strip()
        return f"{mark}{inner}{mark}" if inner else ""
    if isinstance(text, Math):
        return f"${tex(text).strip()}{{}}$".replace("|", r"\vert ")  # a bar would end a table's cell
    return "".join(map(_written, text))
