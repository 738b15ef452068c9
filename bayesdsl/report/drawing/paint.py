"""A scene as PNG or PDF, painted by matplotlib."""

import math
import warnings
import zlib
from collections.abc import Iterator
from functools import lru_cache
from io import BytesIO

import numpy as np
from matplotlib import rc_context, rcdefaults, rcParams
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from bayesdsl.report.drawing.scene import COLOURS, RISE, SCRIPT, Dots, Label, Paths, Scene, Shape

POINT = 0.75  # in a CSS pixel
DPI = 300
NARROWED = 0.92  # matplotlib's own font is wider than the one that the layout allows for


def painted(scene: Scene, extension: str) -> bytes:
    content = BytesIO()
    with rc_context(), warnings.catch_warnings():
        rcdefaults()  # a user's own matplotlib style must not change the figure
        rcParams["pdf.fonttype"] = 42  # TrueType, which journals ask for
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure(figsize=(scene.width / 96, scene.height / 96))
        to_page = Affine2D().scale(1 / scene.width, -1 / scene.height).translate(0, 1) + figure.transFigure
        for order, shape in enumerate(scene.shapes):
            for artist in _artists(shape):
                artist.set(transform=to_page, zorder=order)
                figure.add_artist(artist)
        if extension == "pdf":
            figure.savefig(content, format="pdf", metadata={"Title": scene.alt, "CreationDate": None})
        else:
            runs = {"compress_type": zlib.Z_RLE}  # quick, and as good for line drawings
            figure.savefig(content, format="png", dpi=DPI, metadata={"Title": scene.alt}, pil_kwargs=runs)
    return content.getvalue()


def _artists(shape: Shape) -> Iterator[Artist]:
    colour = COLOURS[shape.colour]
    match shape:
        case Paths(lines, _, stroke, fill, _) if fill:
            yield PolyCollection(
                lines, facecolors=[to_rgba(colour, fill)], edgecolors=colour, linewidths=stroke * POINT
            )
        case Paths(lines, _, stroke, _, dash):
            pattern = (0, [length / stroke for length in dash]) if dash else "solid"
            yield LineCollection(lines, colors=colour, linewidths=stroke * POINT, linestyles=[pattern])
        case Dots(centres, _, radius, opacity):
            size = 2 * radius * POINT
            yield Line2D(*centres.T, color=colour, alpha=opacity, ls="", marker="o", ms=size, mew=0)
        case Label():
            yield from _texts(shape, colour)


def _texts(label: Label, colour: str) -> Iterator[Text]:
    """Each run on its own, so that nothing in it is ever read as mathtext."""
    fonts = [
        FontProperties(
            size=label.size * POINT * NARROWED * (SCRIPT if style.script else 1),
            style="oblique" if style.italic else "normal",
            weight="bold" if style.bold else "normal",
        )
        for _, style in label.runs
    ]
    widths = [_advance(text, font) for (text, _), font in zip(label.runs, fonts, strict=True)]
    starts = np.cumsum([0, *widths[:-1]]) - label.anchor * sum(widths)
    cos, sin = math.cos(math.radians(label.angle)), math.sin(math.radians(label.angle))
    for (text, style), font, start in zip(label.runs, fonts, starts, strict=True):
        rise = RISE[style.script] * label.size
        x, y = label.x + start * cos - rise * sin, label.y - start * sin - rise * cos
        yield Text(
            x,
            y,
            text,
            color=colour,
            fontproperties=font,
            rotation=label.angle,
            rotation_mode="anchor",
            parse_math=False,
        )


@lru_cache(maxsize=1024)  # ticks and symbols recur
def _advance(text: str, font: FontProperties) -> float:
    """Measured between bars, so that spaces at the ends count."""
    full, empty = (text_to_path.get_text_width_height_descent(f"|{s}|", font, False)[0] for s in (text, ""))
    return (full - empty) / POINT
