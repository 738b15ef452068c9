"""The one error that users see, and the places it can point at."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import groupby
from typing import NamedTuple

EXCERPT_WIDTH = 100


class Span(NamedTuple):
    """A stretch of spec text, as offsets."""

    start: int
    end: int

    def to(self, other: "Span") -> "Span":
        return Span(self.start, other.end)


class Source(NamedTuple):
    """A spec's text and what to call it in messages."""

    name: str
    text: str


class SpecError(Exception):
    """A fault in the user's spec or data.

    Each stage fills in what it knows. An evaluator gives the cause and the index of the result
    `row` at fault; the interpreter names that row and adds the `span`; the edge adds the `source`.
    `others` holds further faults found in the same spec.
    """

    def __init__(
        self, cause: str, span: Span | None = None, hint: str | None = None, row: int | None = None
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.span = span
        self.hint = hint
        self.row = row
        self.source: Source | None = None
        self.others: list[SpecError] = []

    @property
    def line(self) -> int | None:
        return self.source.text.count("\n", 0, self.span.start) + 1 if self.source and self.span else None

    @property
    def column(self) -> int | None:
        if not (self.source and self.span):
            return None
        return self.span.start - self.source.text.rfind("\n", 0, self.span.start)

    def __str__(self) -> str:
        """Faults at one place, such as the bad cells of a column, share their excerpt of the spec."""
        runs = groupby((self, *self.others), lambda fault: fault.span)
        return "\n\n".join(
            "\n".join(fault._message(excerpt=not index) for index, fault in enumerate(run)) for _, run in runs
        )

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through our code."""
        return str(self).splitlines()

    def _message(self, excerpt: bool) -> str:
        lines = [f"error: {self.cause}"]
        if self.source and self.source.text and self.span and self.column:
            lines[0] = f"{self.source.name}:{self.line}:{self.column}: {lines[0]}"
            if excerpt:
                lines += _excerpt(self.source.text, self.span, self.column - 1, f"{self.line:>4} | ")
        if self.hint:
            lines.append(f"hint: {self.hint}")
        return "\n".join(lines)


class RowsError(SpecError):
    """Several rows of a result that have no answer. `fault` explains any one of them, when it is asked.

    Under `by`, their groups are set aside together, and the other groups are answered.
    """

    def __init__(self, rows: Sequence[int], fault: Callable[[int], SpecError]) -> None:
        first = fault(rows[0])
        super().__init__(first.cause, first.span, first.hint, rows[0])
        self.rows = rows
        self.fault = fault


def _excerpt(text: str, span: Span, offset: int, gutter: str) -> list[str]:
    """The line at fault, cut to a window around the span, with carets under the span."""
    skipped = max(0, offset - EXCERPT_WIDTH * 2 // 3) if offset > EXCERPT_WIDTH - 20 else 0
    start = span.start - offset + skipped
    line = text[start : start + EXCERPT_WIDTH + 1].partition("\n")[0]
    shown = "".join(char if char.isprintable() else " " for char in line[:EXCERPT_WIDTH])
    before, after = "..." if skipped else "", "..." if len(line) > EXCERPT_WIDTH else ""
    carets = "^" * max(1, min(span.end - span.start, len(shown) - offset + skipped))
    return [
        f"{gutter}{before}{shown}{after}".rstrip(),
        f"{'| ':>{len(gutter)}}{' ' * (len(before) + offset - skipped)}{carets}",
    ]


@contextmanager
def pointing_at(span: Span) -> Iterator[None]:
    """Give `span` to any fault raised inside that has no place in the spec yet."""
    try:
        yield
    except SpecError as error:
        error.span = error.span or span
        raise


def raise_together(faults: Sequence[SpecError]) -> None:
    """Raise the first fault, if there is one, with the rest among its `others`."""
    if faults:
        faults[0].others += faults[1:]
        raise faults[0]


def listing(items: Iterable[object], last: str = "and", most: int = 12) -> str:
    """Join items as prose: "a, b and c". A long list is cut."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def nearest(name: str, choices: Sequence[str]) -> str | None:
    """The valid name that `name` most likely misspells."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(name.casefold()[:100], folded, n=1, cutoff=0.6)
    return folded[matches[0]] if matches else None


def suggestion(name: str, choices: Sequence[str]) -> str:
    """A hint for a name that is not one of `choices`: the nearest one, or else all of them."""
    match = nearest(name, choices)
    return (
        f"did you mean `{match}`?" if match else f"choose from {listing((f'`{c}`' for c in choices), 'or')}"
    )
