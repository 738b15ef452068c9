"""Names beside points and rules, placed where they can be read."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.report.document import Mark, Points, Rule, Text
from bayesdsl.report.drawing.axes import Ruler
from bayesdsl.report.drawing.scene import SMALL, Dots, Label, Paths, Shape, shortened, text_width
from bayesdsl.report.notation import with_powers
from bayesdsl.report.runs import plain, runs

MOST_NAMES = 40  # of one mark
CROWD = 5  # points so close together that they share one label
WIDEST = 200.0  # pixels, of a label
MARKER = 4.5  # pixels that a point's marker reaches from its centre
# A name may stand at these distances from its point, in any of these directions, the diagonals first.
# Beyond the first distance, a leader line joins the two.
_DISTANCES = np.array([6, 16, 28, 42, 58, 76, 96])
_ANGLES = np.pi / 8 * np.array([-2, -6, 2, 6, 0, 8, -4, 4, -1, -7, 1, 7, -3, -5, 3, 5])
_DISTANCE = _DISTANCES.repeat(len(_ANGLES))
_DIRECTION = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(_DISTANCES), 1))


def names(marks: Sequence[Mark], x: Ruler, y: Ruler, drawn: Sequence[Shape]) -> Iterator[Shape]:
    """Each name takes the nearest place that hides no point and no other name, and crosses least."""
    wanted = [place for mark in marks for place in _places(mark, x, y)]
    if not wanted:
        return
    points, curves = (np.vstack([np.empty((0, 2)), *parts]) for parts in zip(*map(_ink, drawn), strict=True))
    points = np.unique(points, axis=0)  # a named point may be drawn twice
    corners = np.array([[x.start, min(y.start, y.end) - 10], [x.end + 12, max(y.start, y.end)]])
    centres, halves = np.empty((0, 2)), np.empty((0, 2))  # of the names so far
    for name, point, of_point in wanted:
        text = shortened(runs(with_powers(name)), WIDEST, SMALL)
        half = np.array([text_width(text, SMALL) / 2 + 1, SMALL / 2])
        ends = point + _DISTANCE[:, None] * _DIRECTION
        places = ends + half * np.clip(1.5 * _DIRECTION, -1, 1)
        leaders = np.linspace(point + MARKER * _DIRECTION, ends, 12)
        # Next to another point, only a leader line says whose name it is.
        unclear = (_DISTANCES[0] == _DISTANCE) & (_covered(places, half + 2 * MARKER, points) > 1) & of_point
        cost = (
            _DISTANCE
            + 1e5 * ((places - half < corners[0]) | (places + half > corners[1])).any(axis=1)
            + 1e4 * _covered(places, half + halves, centres)
            + 1e3 * np.minimum(_covered(places, half + MARKER - 1, points) + unclear, 5)
            + 60 * (_covered(places, half, curves) > 0)
            + 60 * _covered(leaders.reshape(-1, 2), halves, centres).reshape(len(leaders), -1).any(axis=0)
        )
        if cost[best := cost.argmin()] >= 1e4:
            continue  # there is no room at all
        if _DISTANCE[best] > _DISTANCES[0] and of_point:
            yield Paths([leaders[[0, -1], best]], "grey", stroke=0.6)
            curves = np.vstack([curves, leaders[:, best]])
        centres, halves = np.vstack([centres, places[best]]), np.vstack([halves, half])
        at, level = places[best].tolist()
        yield Label(text, at, level + 0.35 * SMALL, colour="ink" if of_point else "grey", size=SMALL)


def _covered(centres: Floats, half: Floats, points: Floats) -> Ints:
    """How many of the points lie in the box around each centre."""
    half = np.broadcast_to(half, points.shape)
    near = ((points + half > centres.min(axis=0)) & (points - half < centres.max(axis=0))).all(axis=1)
    (x, y), (across, down) = points[near].T, half[near].T
    counts: Ints = ((np.abs(centres[:, :1] - x) < across) & (np.abs(centres[:, 1:] - y) < down)).sum(axis=1)
    return counts


def _places(mark: Mark, x: Ruler, y: Ruler) -> Iterator[tuple[Text, Floats, bool]]:
    """Each name, its place, and whether it is a point's."""
    if isinstance(mark, Points) and len(mark.names):
        points = zip(mark.names, np.column_stack([x(mark.x), y(mark.y)]), strict=False)
        named = [(name, at) for name, at in points if name and np.isfinite(at).all()][:MOST_NAMES]
        for crowd in _crowds(np.reshape([at for _, at in named], (-1, 2))):
            members = [named[member] for member in crowd]
            shared = _ranges([plain(name) for name, _ in members])
            if len(members) >= CROWD and text_width(runs(shared), SMALL) <= WIDEST:
                yield shared, max((at for _, at in members), key=lambda at: at[0]), True
            else:
                yield from ((name, at, True) for name, at in members)
    elif isinstance(mark, Rule) and mark.name and mark.axis == "y":
        yield mark.name, np.array([x.end, *y(mark.value)]), False
    elif isinstance(mark, Rule) and mark.name:
        yield mark.name, np.array([*x(mark.value), min(y.start, y.end)]), False


def _crowds(points: Floats) -> list[Ints]:
    """The groups of points that are chained together by near neighbours."""
    near = np.linalg.norm(points[:, None] - points, axis=2) < 4 * MARKER
    first = np.linalg.matrix_power(near, MOST_NAMES).argmax(axis=1) if len(points) else np.empty(0)
    return [np.flatnonzero(first == member) for member in np.unique(first)]


def _ranges(texts: Sequence[str]) -> str:
    """The names in a list, with runs of row numbers as `1–14`."""
    if not all(text.isascii() and text.isdigit() for text in texts):
        return "; ".join(texts)
    numbers = np.sort(np.array(texts, dtype=float))
    spans = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return ", ".join(f"{span[0]:.0f}" + f"–{span[-1]:.0f}" * (len(span) > 1) for span in spans)


def _ink(shape: Shape) -> tuple[Floats, Floats]:
    """The centres of a shape's markers, and points along its strokes."""
    none = np.empty((0, 2))
    if isinstance(shape, Dots):
        return shape.centres, none
    if not isinstance(shape, Paths) or not shape.lines:
        return none, none
    if shape.fill > 0.5 and not shape.stroke:
        return np.mean(shape.lines, axis=1), none
    steps = 2 + 200 // (sum(map(len, shape.lines)) + 1)
    return none, np.vstack([np.linspace(line[:-1], line[1:], steps).reshape(-1, 2) for line in shape.lines])
