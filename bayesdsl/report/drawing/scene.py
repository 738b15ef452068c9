"""A figure once it is laid out: paths, dots and labels in CSS pixels, with y running down."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bayesdsl.arrays import Floats
from bayesdsl.report.runs import Run

FONT = 13.0
SMALL = 12.0
SCRIPT = 0.8  # of the font's size
RISE = {"": 0.0, "sub": -0.25, "sup": 0.35}  # of the font's size
_BREAKS = " _/-"  # after which a line may break

# The series are Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
SERIES = ("blue", "vermilion", "green", "purple", "orange", "sky")
COLOURS = {
    "blue": "#0072b2",
    "vermilion": "#d55e00",
    "green": "#009e73",
    "purple": "#cc79a7",
    "orange": "#e69f00",
    "sky": "#56b4e9",
    "grey": "#767c85",
    "grid": "#e4e6ea",
    "ink": "#1f2328",
}


class Paths(NamedTuple):
    """Polylines, each shaped (points, 2): outlined if they have a `stroke`, and filled to opacity `fill`."""

    lines: Sequence[Floats]
    colour: str
    stroke: float = 0
    fill: float = 0
    dash: tuple[float, ...] = ()


class Dots(NamedTuple):
    centres: Floats
    colour: str
    radius: float
    opacity: float = 1


class Label(NamedTuple):
    """`anchor` is the share of the text that lies before (x, y), which is on its baseline."""

    runs: Sequence[Run]
    x: float
    y: float
    anchor: float = 0.5
    colour: str = "ink"
    size: float = FONT
    angle: float = 0  # degrees anticlockwise


Shape = Paths | Dots | Label


class Scene(NamedTuple):
    width: float
    height: float
    alt: str
    shapes: Sequence[Shape]


def text_width(runs: Sequence[Run], size: float = FONT) -> float:
    """A generous estimate for a sans-serif font, since the reader's own font is not known."""
    return size * sum(sum(map(_advance, text)) * (SCRIPT if style.script else 1) for text, style in runs)


def _advance(char: str) -> float:
    if char in " \u00a0\u202f.,:;!|'()[]fijlrtıIİ/-":
        return 0.34
    return 1.0 if char in "mwMW%@…" or char > "\u2e7f" else 0.72 if char.isupper() else 0.6


def shortened(runs: Sequence[Run], width: float, size: float = FONT) -> list[Run]:
    """The text, cut with an ellipsis if it is wider than this."""
    kept = [(text[:200], style) for text, style in runs]
    while kept and text_width(kept, size) > width:
        text, style = kept.pop()
        if len(text := text.removesuffix("…")) > 1:
            kept.append((text[:-1] + "…", style))
    return kept


def wrapped(runs: Sequence[Run], width: float, most: int = 6) -> list[list[Run]]:
    """The text in at most this many lines, broken between words. A word longer than a line is broken too."""
    lines: list[list[Run]] = [[]]
    for word, style in words(runs):
        whole = text_width([(word.rstrip(), style)]) <= width
        for piece in [word] if whole else word:
            line = lines[-1]
            may_break = line and len(lines) < most and (not whole or line[-1][0].endswith(tuple(_BREAKS)))
            if may_break and text_width([*line, (piece.rstrip(), style)]) > width:
                line[-1] = (line[-1][0].rstrip(), line[-1][1])
                lines.append(line := [])
            line.append((line.pop()[0] + piece if line and line[-1][1] == style else piece, style))
    return [*lines[:-1], shortened(lines[-1], width)]


def words(runs: Sequence[Run]) -> list[Run]:
    """The runs, cut wherever a line may break."""
    return [
        (word, style) for text, style in runs for word in re.split(f"(?<=[{_BREAKS}])", text[:200]) if word
    ]
