"""Text as a flat row of styled runs, which is all that most formats need to set a line."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple

from bayesdsl.report.document import Code, Emphasis, Strong, Text
from bayesdsl.report.mathematics import (
    ACCENTS,
    RELATIONS,
    Accent,
    Fenced,
    Fraction,
    Math,
    Node,
    Root,
    Scripts,
    Symbol,
)

_SPACED = {*RELATIONS.values(), "=", "<", ">", "+", "−"}
_CONTROL = [*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029, 0xFFFE, 0xFFFF]
_REORDERING = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_HARMLESS = dict.fromkeys([*_CONTROL, *_REORDERING], " ")


class Style(NamedTuple):
    italic: bool = False
    bold: bool = False
    code: bool = False
    script: Literal["", "sub", "sup"] = ""
    symbol: bool = False  # a variable or an operator, and so never the user's text


Run = tuple[str, Style]
PLAIN = Style()


def printable(text: str) -> str:
    """Control characters in the user's text would end a row, steer a terminal or spoil XML."""
    return text if text.isprintable() else text.translate(_HARMLESS)


def runs(text: Text) -> list[Run]:
    if isinstance(text, str):  # as most cells and labels are
        return [(printable(text), PLAIN)] if text else []
    merged: list[Run] = []
    for piece, style in _runs(text, PLAIN):
        merged.append((merged.pop()[0] + piece if merged and merged[-1][1] == style else piece, style))
    return [(printable(piece), style) for piece, style in merged if piece]


def plain(text: Text) -> str:
    """The text without its styles."""
    return printable(text) if isinstance(text, str) else linear(runs(text))


def linear(pieces: Iterable[Run]) -> str:
    """Runs with their subscripts and superscripts on the line: BF10, R², BF[up/H0]."""
    levels = groupby(pieces, key=lambda run: run[1].script)
    return "".join(_scripted("".join(piece for piece, _ in group), script) for script, group in levels)


def _scripted(text: str, script: str) -> str:
    if not script or (script == "sub" and text.isdigit()):
        return text
    if script == "sup" and text == "2":
        return "²"
    if text.lstrip("−-").isalnum():
        return f"_{text}" if script == "sub" else f"^{text}"
    return f"[{text}]" if script == "sub" else f"^({text})"


def _runs(text: Text, style: Style) -> Iterator[Run]:
    if isinstance(text, str):
        yield text, style
    elif isinstance(text, Code):
        yield text.text, style._replace(code=True)
    elif isinstance(text, Strong):
        yield from _runs(text.text, style._replace(bold=True))
    elif isinstance(text, Emphasis):
        yield from _runs(text.text, style._replace(italic=True))
    elif isinstance(text, Math):
        yield from _set_on_a_line(text, style)
    else:
        for part in text:
            yield from _runs(part, style)


@lru_cache(maxsize=1024)  # a report repeats the same few symbols
def _set_on_a_line(math: Math, style: Style) -> tuple[Run, ...]:
    return tuple(_math(math, style._replace(symbol=True)))


def _math(node: Node, style: Style) -> Iterator[Run]:
    match node:
        case Symbol(text, kind):
            bold = style.bold or kind == "bold"
            yield text, Style(kind == "variable", bold, False, style.script, symbol=kind != "word")
        case Accent(body, name):
            *before, (last, last_style) = _math(body, style)
            yield from [*before, (last + ACCENTS[name], last_style)]
        case Scripts(base, below, above):
            yield from _math(base, style)
            for script, level in (
                (below, style._replace(script="sub")),
                (above, style._replace(script="sup")),
            ):
                if script and style.script:  # runs have one level of scripts
                    yield _scripted(plain(script), level.script), style
                elif script:
                    yield from _math(script, level)
        case Fraction(top, bottom, bar):
            yield from [*_grouped(top, style), ("/" if bar else ", ", style), *_grouped(bottom, style)]
        case Root(body):
            yield from [("√", style), *_grouped(body, style)]
        case Fenced(left, body, right):
            yield from [(left, style), *_math(body, style), (right, style)]
        case Math():
            yield from _row(node.nodes, style)


def _grouped(math: Math, style: Style) -> Iterator[Run]:
    return _math(math if len(math.nodes) < 2 else Fenced("(", math, ")"), style)


def _row(nodes: tuple[Node, ...], style: Style) -> Iterator[Run]:
    after_operand = False
    for node in nodes:
        operator = node.text if isinstance(node, Symbol) and node.kind == "operator" else ""
        if operator in _SPACED and after_operand and not style.script:
            yield f"\u00a0{operator}\u00a0", style
        elif operator in (",", ";") and not style.script:
            yield f"{operator}\u00a0", style
        else:
            yield from _math(node, style)
        after_operand = operator in ("", ")", "]", "}", "!", "′", "|", "⋯", "…")
