"""Names beside points and rules, placed where they can be read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.report.document import Mark, Points, Rule, Text
from bayesdsl.report.drawing.axes import Ruler
from bayesdsl.report.drawing.scene import SMALL, Dots, Label, Paths, Shape, shortened, text_width
from bayesdsl.report.notation import with_powers
from bayesdsl.report.runs import runs

MOST_NAMES = 40  # of one mark
# The share of the name that lies before its point, and its baseline's offset, in order of preference.
_SIDES = (
    (0, 4, -5),
    (1, -4, -5),
    (0, 4, 14),
    (1, -4, 14),
    (0, 6, 4),
    (1, -6, 4),
    (0.5, 0, -17),
    (0.5, 0, 25),
)


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "_Box") -> bool:
        return (
            self.left < other.right
            and other.left < self.right
            and self.top < other.bottom
            and other.top < self.bottom
        )

    def holds(self, points: Floats) -> int:
        return int(
            ((points >= (self.left, self.top)) & (points <= (self.right, self.bottom))).all(axis=1).sum()
        )


def names(marks: Sequence[Mark], x: Ruler, y: Ruler, drawn: Sequence[Shape]) -> Iterator[Label]:
    """Each name goes on the side where it covers least. One that would cover another name is left out."""
    wanted = [place for mark in marks for place in _places(mark, x, y)]
    if not wanted:
        return
    ink = np.concatenate([np.empty((0, 2)), *(points for shape in drawn for points in _ink(shape))])
    top, bottom = sorted((y.start, y.end))
    taken: list[_Box] = []
    for name, at, level, colour in wanted:
        text = shortened(runs(with_powers(name)), 150, SMALL)
        width = text_width(text, SMALL)
        free = {}
        for anchor, right, down in _SIDES:
            left, base = at + right - anchor * width, level + down
            box = _Box(left - 1.5, base - SMALL + 2, left + width + 1.5, base + 1)
            inside = (
                x.start <= box.left
                and box.right <= x.end + 12
                and top - 10 <= box.top
                and box.bottom <= bottom
            )
            if inside and not any(map(box.meets, taken)):
                free[box] = Label(text, at + right, base, anchor, colour, SMALL)
        if free:
            taken.append(min(free, key=lambda box: box.holds(ink)))
            yield free[taken[-1]]


def _places(mark: Mark, x: Ruler, y: Ruler) -> Iterator[tuple[Text, float, float, str]]:
    if isinstance(mark, Points) and len(mark.names):
        points = zip(mark.names, x(mark.x).tolist(), y(mark.y).tolist(), strict=False)
        yield from [(name, at, level, "ink") for name, at, level in points if name][:MOST_NAMES]
    elif isinstance(mark, Rule) and mark.name and mark.axis == "y":
        yield mark.name, x.end, float(y(mark.value)[0]), "grey"
    elif isinstance(mark, Rule) and mark.name:
        yield mark.name, float(x(mark.value)[0]), min(y.start, y.end), "grey"


def _ink(shape: Shape) -> Iterator[Floats]:
    """Points along whatever is drawn."""
    if isinstance(shape, Dots):
        yield shape.centres
    elif isinstance(shape, Paths) and len(shape.lines) == 1:
        yield np.linspace(
            shape.lines[0][:-1], shape.lines[0][1:], 2 + 200 // (len(shape.lines[0]) + 1)
        ).reshape(-1, 2)
    elif isinstance(shape, Paths):
        yield from shape.lines
