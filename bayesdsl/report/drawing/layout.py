"""A figure's frame: legend, axes and their labels, around its marks."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from bayesdsl.report.document import Bars, Figure, Mark, Rule, Tiles
from bayesdsl.report.drawing import marks
from bayesdsl.report.drawing.axes import Ruler
from bayesdsl.report.drawing.names import names
from bayesdsl.report.drawing.scene import (
    Label,
    Paths,
    Scene,
    Shape,
    text_width,
    words,
    wrapped,
)
from bayesdsl.report.notation import with_powers
from bayesdsl.report.numbers import Numbers
from bayesdsl.report.runs import Run, plain, runs

WIDTH = 400.0  # so that text keeps its size on a phone
PLOT_HEIGHT = 215.0
LEADING = 15.0
EDGE = 8.0
SLANT = 45  # degrees, for category names that do not fit side by side
SLANTED = 150.0  # the longest line of such a name
Ticks = list[tuple[float, list[Run]]]


def lay_out(figure: Figure, numbers: Numbers) -> Scene:
    sideways = bool(figure.y.categories)
    x, y = _rulers(figure, sideways)
    legend, top = _legend(figure.marks)
    y_ticks = {at: wrapped(runs(text), 0.42 * WIDTH) for at, text in y.ticks(6, numbers)}
    bottom = top + (_tall(list(y_ticks.values())) if sideways else PLOT_HEIGHT)
    y.start, y.end = (top, bottom) if sideways else (bottom, top)
    widest = max((text_width(line) for lines in y_ticks.values() for line in lines), default=0)
    y_title = wrapped(runs(figure.y.label), bottom - top + 20, most=3) if figure.y.label else []
    x.start, x.end = EDGE + LEADING * len(y_title) + 5 * bool(y_title) + widest + 7, WIDTH - 2 * EDGE
    x_ticks, x_labels, depth = _x_labels(x, bottom, numbers)
    middle = (x.start + x.end) / 2
    x_title = wrapped(runs(figure.x.label), 2 * (WIDTH - middle), most=3) if figure.x.label else []
    height = bottom + depth + LEADING * len(x_title) + 7 * bool(x_title) + EDGE

    shapes: list[Shape] = [*legend, *_grid(x, y, x_ticks, list(y_ticks)), *x_labels]
    for at, lines in y_ticks.items():
        shapes += _stacked(lines, x.start - 7, float(y.pixels(at)) + 4 - LEADING * (len(lines) - 1) / 2, 1)
    shapes += _stacked(x_title, middle, bottom + depth + 20)
    shapes += _stacked(y_title, x.start - widest - 3 - LEADING * len(y_title), (top + bottom) / 2, angle=90)
    drawn = [shape for mark in figure.marks for shape in marks.shapes(mark, x, y)]
    shapes += [*drawn, *names(figure.marks, x, y, drawn)]
    # A shape's first field is what it draws.
    return Scene(
        WIDTH, round(height), plain(with_powers(figure.alt)), [shape for shape in shapes if len(shape[0])]
    )


def _stacked(
    lines: list[list[Run]], x: float, y: float, anchor: float = 0.5, angle: float = 0
) -> list[Label]:
    """Lines of text, the first at (x, y). Rotated lines follow one another to the right."""
    right, down = (LEADING / math.sin(math.radians(angle)), 0.0) if angle else (0.0, LEADING)
    return [Label(line, x + right * at, y + down * at, anchor, angle=angle) for at, line in enumerate(lines)]


def _tall(names: list[list[list[Run]]]) -> float:
    """The height of a plot with a line for each of these wrapped names."""
    lines = [1, *map(len, names), 1]
    apart = max(above + below for above, below in pairwise(lines)) / 2
    return max((LEADING * apart + 7) * len(names), min(40 + 30 * len(names), PLOT_HEIGHT))


def _rulers(figure: Figure, sideways: bool) -> tuple[Ruler, Ruler]:
    extents = [marks.extent(mark, sideways) for mark in figure.marks]
    axes = [figure.x, figure.y]
    if any(isinstance(mark, Bars) for mark in figure.marks):
        valued = axes[not sideways]
        axes[not sideways] = valued._replace(include=(0, *valued.include))
    x, y = (Ruler(axis, [values for pair in extents for values in pair[at]]) for at, axis in enumerate(axes))
    return x, y


def _widest(ticks: Ticks) -> float:
    return max((text_width(text) for _, text in ticks), default=0)


def _legend(drawn: Sequence[Mark]) -> tuple[list[Shape], float]:
    """The legend in rows above the plot, and where the plot begins."""
    shapes: list[Shape] = []
    left, middle = EDGE, EDGE + 6
    for mark in drawn:
        if isinstance(mark, Rule | Tiles) or not mark.label:
            continue
        lines = wrapped(runs(mark.label), WIDTH - 50, most=3)
        width = 28 + max(map(text_width, lines)) if len(lines) == 1 else WIDTH
        if left + width > WIDTH - EDGE and left > EDGE:
            left, middle = EDGE, middle + 18
        shapes += [marks.key(mark, left, middle), *_stacked(lines, left + 28, middle + 4, anchor=0)]
        left, middle = left + width + 12, middle + LEADING * (len(lines) - 1)
    return shapes, middle + 22 if shapes else EDGE + 4


def _x_labels(x: Ruler, bottom: float, numbers: Numbers) -> tuple[list[float], list[Label], float]:
    """The ticks, labels that do not touch, and the height that they take. Long ones narrow the plot."""
    for most in (8, 6, 4, 3, 2):
        ticks = [(at, runs(text)) for at, text in x.ticks(most, numbers)]
        gap = np.diff(x.pixels([at for at, _ in ticks])).min(initial=x.end - x.start)
        if _widest(ticks) + 6 <= gap:
            break
    else:
        if x.axis.categories:
            return [], *_category_labels(x, ticks, gap, bottom)
    if ticks:
        x.end -= max(0, float(x.pixels(ticks[-1][0])) + text_width(ticks[-1][1]) / 2 - WIDTH)
    labels = [Label(text, float(x.pixels(at)), bottom + 19) for at, text in ticks]
    return [] if x.axis.categories else [label.x for label in labels], labels, 22


def _category_labels(x: Ruler, ticks: Ticks, gap: float, bottom: float) -> tuple[list[Label], float]:
    """Names too long to stand side by side are wrapped or, where their words would not fit, slanted."""
    longest = max(text_width([word]) for _, text in ticks for word in words(text))
    if min(longest, SLANTED) <= gap:
        flat = {at: wrapped(text, gap - 4, most=8) for at, text in ticks}
        labels = [each for at in flat for each in _stacked(flat[at], float(x.pixels(at)), bottom + 19)]
        return labels, 7 + LEADING * max(map(len, flat.values()))
    sine = math.sin(math.radians(SLANT))
    most = max(1, int(gap * sine / LEADING))
    names = {
        at: wrapped(text, SLANTED * (1 + 0.5 * (most == 1)), most)
        for at, text in ticks[:: int(14 // gap) + 1]
    }
    reach = {at: sine * max(map(text_width, lines)) for at, lines in names.items()}
    x.start = max(x.start, *(reach[at] - at * gap / 2 for at in reach))
    labels = []
    for at, lines in names.items():
        first = float(x.pixels(at)) + 4 - LEADING / sine * (len(lines) - 1) / 2
        labels += _stacked(lines, first, bottom + 13, anchor=1, angle=SLANT)
    return labels, 18 + max(reach.values())


def _grid(x: Ruler, y: Ruler, x_ticks: list[float], y_ticks: list[float]) -> Iterator[Paths]:
    top, bottom = sorted((y.start, y.end))
    if not y.axis.categories:
        levels = y.pixels(y_ticks).tolist()
        yield Paths([np.array([(x.start, level), (x.end, level)]) for level in levels], "grid", 1)
    else:
        yield Paths([np.array([(at, top), (at, bottom)]) for at in x_ticks], "grid", 1)
    ticks = [[(at, bottom), (at, bottom + 4)] for at in x_ticks]
    yield Paths(list(np.array([[(x.start, bottom), (x.end, bottom)], *ticks])), "grey", 1)
