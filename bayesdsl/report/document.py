"""The one document that every format renders. A `str` in it is always literal text, never markup."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from bayesdsl.report.mathematics import Math


class Code(NamedTuple):
    """Spec text inside a sentence."""

    text: str


class Strong(NamedTuple):
    text: "Text"


class Emphasis(NamedTuple):
    text: "Text"


Text: TypeAlias = "str | Math | Code | Strong | Emphasis | list[Text]"
"""Anything that fits inside a line. A list is its parts one after another."""


def joined(parts: Iterable[Text], separator: Text = " ") -> Text:
    """The parts that are not empty, with `separator` between them."""
    spaced: list[Text] = [piece for part in parts if part for piece in (separator, part)]
    return spaced[1:]


class Paragraph(NamedTuple):
    text: Text
    role: Literal["body", "answer", "note", "warning", "reference"] = "body"


class Equation(NamedTuple):
    """Mathematics on a line of its own."""

    math: Math


class Listing(NamedTuple):
    """Spec text, shown as typed."""

    text: str


class Facts(NamedTuple):
    """Short labelled lines."""

    items: Sequence[tuple[Text, Text]]


class Column(NamedTuple):
    head: Text
    cells: Sequence[Text]
    numeric: bool = True  # set flush right


class Table(NamedTuple):
    caption: Text
    columns: Sequence[Column]
    note: Text = ""
    number: str = ""  # where it is not simply the next

    @property
    def rows(self) -> list[tuple[Text, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


class Axis(NamedTuple):
    """`scale` "log" takes positive values; "ln" takes their natural logs, as Bayes factors come.

    With `categories` the values are the positions 0, 1, ...: left to right, or top to bottom.
    Otherwise the axis spans the marks and whatever it must `include`, or exactly its `limits`.
    """

    label: Text = ""
    scale: Literal["linear", "log", "ln"] = "linear"
    categories: Sequence[Text] = ()
    include: tuple[float, ...] = ()
    limits: tuple[float, float] | None = None


# In every mark, `series` picks the colour with its dash or marker: 0, 1, ..., or MUTED for grey.
# A mark with a `label` enters the legend. Values that are not finite are left out.
MUTED = -1


class Line(NamedTuple):
    x: ArrayLike
    y: ArrayLike
    label: Text = ""
    series: int = 0


class Band(NamedTuple):
    """The area between two curves."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    label: Text = ""
    series: int = 0


class Points(NamedTuple):
    """Points that would hide one another are drawn once, so any number may be given."""

    x: ArrayLike
    y: ArrayLike
    label: Text = ""
    series: int = 0
    names: Sequence[Text] = ()  # written beside the points, where there is room
    faint: bool = False  # raw data behind a summary


class Bars(NamedTuple):
    """Bars from zero. They lie sideways when the y axis has categories."""

    position: ArrayLike
    value: ArrayLike
    label: Text = ""
    series: int = 0
    width: float = 0.7


class Intervals(NamedTuple):
    """Strokes from `low` to `high`. They lie sideways when the y axis has categories."""

    position: ArrayLike
    low: ArrayLike
    high: ArrayLike
    label: Text = ""
    series: int = 0


class Rule(NamedTuple):
    """A reference line across the figure, where the `axis` has this value."""

    axis: Literal["x", "y"]
    value: float
    name: Text = ""


class Tiles(NamedTuple):
    """Cells of a matrix on two category axes, shaded by a value from -1 to 1."""

    x: ArrayLike
    y: ArrayLike
    shade: ArrayLike
    names: Sequence[Text] = ()


Mark: TypeAlias = Line | Band | Points | Bars | Intervals | Rule | Tiles


class Figure(NamedTuple):
    name: str  # part of its file's name: lower-case ASCII, never the user's text
    caption: Text
    alt: Text  # what it shows, for a reader who cannot see it
    x: Axis
    y: Axis
    marks: Sequence[Mark]


class Folded(NamedTuple):
    """Details that stay closed until they are wanted."""

    summary: Text
    blocks: Sequence["Block"]


class Heading(NamedTuple):
    """A heading inside a chapter."""

    text: Text


Block: TypeAlias = Paragraph | Equation | Listing | Facts | Table | Figure | Folded | Heading


class Chapter(NamedTuple):
    title: Text
    blocks: Sequence[Block]


class Document(NamedTuple):
    title: Text
    preface: Sequence[Block]
    chapters: Sequence[Chapter]
