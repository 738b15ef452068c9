"""A figure's frame: legend, axes and their labels, around its marks."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesdsl.report.document import Bars, Figure, Mark, Rule, Tiles
from bayesdsl.report.drawing import marks
from bayesdsl.report.drawing.axes import Ruler
from bayesdsl.report.drawing.names import names
from bayesdsl.report.drawing.scene import (
    FONT,
    SMALL,
    Label,
    Paths,
    Scene,
    Shape,
    shortened,
    text_width,
    wrapped,
)
from bayesdsl.report.numbers import Numbers
from bayesdsl.report.runs import Run, plain, runs

WIDTH = 440.0
PLOT_HEIGHT = 215.0
LEADING = 14.0
EDGE = 8.0
SLANT = 45  # degrees, for category names that do not fit side by side
Ticks = list[tuple[float, list[Run]]]


def lay_out(figure: Figure, numbers: Numbers) -> Scene:
    sideways = bool(figure.y.categories)
    x, y = _rulers(figure, sideways)
    legend, top = _legend(figure.marks)
    y_ticks = {at: wrapped(runs(text), 0.42 * WIDTH) for at, text in y.ticks(6, numbers)}
    bottom = top + (_tall(list(y_ticks.values())) if sideways else PLOT_HEIGHT)
    y.start, y.end = (top, bottom) if sideways else (bottom, top)
    widest = max((text_width(line) for lines in y_ticks.values() for line in lines), default=0)
    x.start, x.end = EDGE + (20 if figure.y.label else 0) + widest + 7, WIDTH - 2 * EDGE
    x_labels, depth = _x_labels(x, bottom, numbers)
    height = bottom + depth + (22 if figure.x.label else 0) + EDGE

    shapes: list[Shape] = [*legend, *_grid(x, y, x_labels, list(y_ticks)), *x_labels]
    for at, lines in y_ticks.items():
        first = float(y.pixels(at)) + 4 - LEADING * (len(lines) - 1) / 2
        shapes += (
            Label(line, x.start - 7, first + LEADING * down, anchor=1) for down, line in enumerate(lines)
        )
    middle = (x.start + x.end) / 2
    shapes.append(Label(shortened(runs(figure.x.label), 2 * (WIDTH - middle)), middle, height - EDGE - 2))
    middle = (top + bottom) / 2
    title = runs(figure.y.label)
    size = FONT if text_width(title) < 2 * middle else SMALL
    shapes.append(Label(shortened(title, 2 * middle + 20, size), EDGE + 9, middle, size=size, angle=90))
    drawn = [shape for mark in figure.marks for shape in marks.shapes(mark, x, y)]
    shapes += [*drawn, *names(figure.marks, x, y, drawn)]
    # A shape's first field is what it draws.
    return Scene(WIDTH, round(height), plain(figure.alt), [shape for shape in shapes if len(shape[0])])


def _tall(names: list[list[list[Run]]]) -> float:
    """The height of a plot with a line for each of these wrapped names."""
    return max((LEADING * max(map(len, names)) + 7) * len(names), min(40 + 30 * len(names), PLOT_HEIGHT))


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
        text = shortened(runs(mark.label), WIDTH - 50)
        width = 28 + text_width(text)
        if left + width > WIDTH - EDGE and left > EDGE:
            left, middle = EDGE, middle + 18
        shapes += [marks.key(mark, left, middle), Label(text, left + 28, middle + 4, anchor=0)]
        left += width + 12
    return shapes, middle + 22 if shapes else EDGE + 4


def _x_labels(x: Ruler, bottom: float, numbers: Numbers) -> tuple[list[Label], float]:
    """Tick labels that do not touch, and the height that they take. Long ones narrow the plot."""
    for most in (8, 6, 4, 3, 2):
        ticks = [(at, runs(text)) for at, text in x.ticks(most, numbers)]
        gaps = np.diff(x.pixels([at for at, _ in ticks]))
        if _widest(ticks) + 6 <= gaps.min(initial=x.end - x.start):
            break
    else:
        if x.axis.categories:
            ticks = [(at, shortened(text, 110)) for at, text in ticks[:: int(14 // gaps.min(initial=15)) + 1]]
            reach = np.sin(np.radians(SLANT))
            x.start = max(x.start, reach * text_width(ticks[0][1]))
            labels = [Label(text, float(x.pixels(at)) + 4, bottom + 13, 1, angle=SLANT) for at, text in ticks]
            return labels, 18 + reach * _widest(ticks)
    if ticks:
        x.end -= max(0, float(x.pixels(ticks[-1][0])) + text_width(ticks[-1][1]) / 2 - WIDTH)
    return [Label(text, float(x.pixels(at)), bottom + 19) for at, text in ticks], 22


def _grid(x: Ruler, y: Ruler, x_labels: list[Label], y_ticks: list[float]) -> Iterator[Paths]:
    top, bottom = sorted((y.start, y.end))
    if not y.axis.categories:
        levels = y.pixels(y_ticks).tolist()
        yield Paths([np.array([(x.start, level), (x.end, level)]) for level in levels], "grid", 1)
    elif not x.axis.categories:
        yield Paths([np.array([(label.x, top), (label.x, bottom)]) for label in x_labels], "grid", 1)
    ticks = [] if x.axis.categories else [[(label.x, bottom), (label.x, bottom + 4)] for label in x_labels]
    yield Paths(list(np.array([[(x.start, bottom), (x.end, bottom)], *ticks])), "grey", 1)
