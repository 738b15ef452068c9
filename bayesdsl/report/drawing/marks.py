"""Each kind of mark as shapes. Series differ in dash and marker too, so that they survive grey print."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from bayesdsl.arrays import Floats, Ints
from bayesdsl.report.document import MUTED, Band, Bars, Intervals, Line, Mark, Points, Rule, Tiles
from bayesdsl.report.drawing.axes import Ruler
from bayesdsl.report.drawing.scene import SERIES, SMALL, Dots, Label, Paths, Shape, text_width
from bayesdsl.report.runs import runs

MOST_POINTS = 2_000
_DASHES = ((), (7, 4), (2, 3), (9, 3, 2, 3), (13, 4), (4, 2))
_FILLS = (0.9, 0.5, 0.25)
_MARKERS = (
    None,  # a dot
    np.array([(0, -1.6), (1.3, 0.8), (-1.3, 0.8)]),
    np.array([(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)]),
    np.array([(0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)]),
    np.array([(0, 1.6), (1.3, -0.8), (-1.3, -0.8)]),
    np.array([(1.6, 0), (-0.8, 1.3), (-0.8, -1.3)]),
)


def extent(mark: Mark, sideways: bool) -> tuple[list[ArrayLike], list[ArrayLike]]:
    """The values that the x axis and the y axis must reach."""
    along: list[ArrayLike]
    across: list[ArrayLike]
    match mark:
        case Band(x, low, high):
            return [x], [low, high]
        case Rule(axis, value):
            return ([value], []) if axis == "x" else ([], [value])
        case Bars():
            along, across = (
                [np.add(mark.position, side * mark.width / 2) for side in (-1, 1)],
                [mark.value, 0],
            )
        case Intervals(position, low, high):
            along, across = [position], [low, high]
        case _:
            return [mark.x], [mark.y]
    return (across, along) if sideways else (along, across)


def shapes(mark: Mark, x: Ruler, y: Ruler) -> Iterator[Shape]:
    sideways = bool(y.axis.categories)
    along, across = (y, x) if sideways else (x, y)
    order = -1 if sideways else 1
    match mark:
        case Line():
            yield _line(mark, _thinned(_finite(x(mark.x), y(mark.y))))
        case Band():
            low, high = (_thinned(_finite(x(mark.x), y(edge))) for edge in (mark.low, mark.high))
            yield _band(mark, np.concatenate([low, high[::-1]]))
        case Points():
            centres = _finite(x(mark.x), y(mark.y))
            yield _points(mark, centres[_visible(centres)])
        case Bars():
            sides = [along(np.add(mark.position, side * mark.width / 2)) for side in (-1, 1)]
            tops = across(mark.value)
            base = across.pixels(np.zeros(len(tops)))
            corners = _finite(*(sides[0], base)[::order], *(sides[1], tops)[::order])
            yield _bars(mark, [_rectangle(*box) for box in corners.tolist()])
        case Intervals():
            position = along(mark.position)
            ends = _finite(*(position, across(mark.low))[::order], *(position, across(mark.high))[::order])
            yield Paths(list(ends.reshape(-1, 2, 2)), _colour(mark.series), stroke=1.8)
        case Rule("x", value):
            yield Paths([np.column_stack([x([value] * 2), [y.start, y.end]])], "grey", 1, dash=(3, 3))
        case Rule(_, value):
            yield Paths([np.column_stack([[x.start, x.end], y([value] * 2)])], "grey", 1, dash=(3, 3))
        case Tiles():
            yield from _tiles(mark, x, y)


def key(mark: Line | Band | Points | Bars | Intervals, left: float, middle: float) -> Shape:
    """The mark's sample in the legend, 22 pixels wide."""
    stroke = np.array([(left, middle), (left + 22, middle)])
    patch = _rectangle(left + 4, middle - 5, left + 22, middle + 5)
    match mark:
        case Line():
            return _line(mark, stroke)
        case Band():
            return _band(mark, patch)
        case Points():
            return _points(mark, np.array([(left + 16, middle)]))
        case Bars():
            return _bars(mark, [patch])
        case Intervals():
            return Paths([stroke], _colour(mark.series), stroke=1.8)


def _rectangle(left: float, top: float, right: float, bottom: float) -> Floats:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _colour(series: int) -> str:
    return "grey" if series == MUTED else SERIES[series % len(SERIES)]


def _line(mark: Line, points: Floats) -> Paths:
    dash = (5, 4) if mark.series == MUTED else _DASHES[mark.series % len(_DASHES)]
    return Paths([points], _colour(mark.series), stroke=1.5 if mark.series == MUTED else 2, dash=dash)


def _band(mark: Band, outline: Floats) -> Paths:
    return Paths([outline], _colour(mark.series), fill=0.12 if mark.series == MUTED else 0.2)


def _bars(mark: Bars, boxes: list[Floats]) -> Paths:
    return Paths(boxes, _colour(mark.series), stroke=0.8, fill=_FILLS[mark.series % len(_FILLS)])


def _points(mark: Points, centres: Floats) -> Shape:
    radius = 3.6 if len(centres) <= 40 and not mark.faint else 2.8 if len(centres) <= 300 else 1.8
    opacity = 0.55 if mark.faint else 1
    marker = _MARKERS[max(mark.series, 0) % len(_MARKERS)]
    if marker is None:
        return Dots(centres, _colour(mark.series), radius, opacity)
    return Paths(list(centres[:, None] + radius * marker), _colour(mark.series), fill=opacity)


def _tiles(mark: Tiles, x: Ruler, y: Ruler) -> Iterator[Shape]:
    across, down = (abs(ruler.end - ruler.start) / len(ruler.axis.categories) / 2 - 0.5 for ruler in (x, y))
    centres = np.column_stack([x(mark.x), y(mark.y)])
    steps = np.round(20 * np.nan_to_num(np.asarray(mark.shade, dtype=float)))
    for step in np.unique(steps).tolist():
        boxes = centres[steps == step, None] + _rectangle(-across, -down, across, down)
        yield Paths(list(boxes), SERIES[step < 0], fill=0.04 + 0.028 * abs(step))
    texts = [runs(name) for name in mark.names]
    if all(text_width(text, SMALL) <= 2 * across for text in texts):
        for text, (at, level) in zip(texts, centres.tolist(), strict=False):
            yield Label(text, at, level + 4, size=SMALL)


def _finite(*columns: Floats) -> Floats:
    table = np.column_stack(np.broadcast_arrays(*columns))
    kept: Floats = table[np.isfinite(table).all(axis=1)]
    return kept


def _visible(centres: Floats) -> Ints:
    """One point for each cell of the finest grid that keeps their number within MOST_POINTS."""
    kept = np.arange(len(centres))
    cell = 0.5
    while len(kept) > MOST_POINTS:
        cell *= 1.5
        cells = (centres[kept] // cell).astype(np.int64) @ np.array([1 << 20, 1])
        kept = kept[np.unique(cells, return_index=True)[1]]
    return kept


def _thinned(points: Floats) -> Floats:
    """A long curve's highest and lowest points in each of a few hundred stretches."""
    if len(points) <= 600:
        return points
    length = -(-len(points) // 300)
    stretches = np.pad(points[:, 1], (0, -len(points) % length), mode="edge").reshape(-1, length)
    starts = length * np.arange(len(stretches))
    kept = [[0, len(points) - 1], starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)]
    return np.take(points, np.unique(np.concatenate(kept)), axis=0)
