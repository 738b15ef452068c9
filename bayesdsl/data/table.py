"""A table from any source, whose columns are typed when they are asked for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from bayesdsl.arrays import Array, Floats, Ints
from bayesdsl.data import checksums, codes, gaps, labels, numerals
from bayesdsl.data.columns import CellError, Cells, Factor, Numbers, Numeric, Stored, gather
from bayesdsl.data.faults import refuse
from bayesdsl.data.numerals import Convention
from bayesdsl.data.spelling import name_key, quoted, tidy
from bayesdsl.errors import SpecError, suggestion

FEW_GROUPS = 10


@dataclass(frozen=True)
class Reading:
    """What the spec says about a file, where the file itself leaves it open. Sheets count from 1."""

    sheet: str | int | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    missing: tuple[str, ...] = ()  # further cells that are gaps; with "" among them, NA is a label
    skip: int | None = None  # rows under the header that are not data
    codes: bool = True  # whether a number such as -99, far from the rest, is refused
    for_steps: frozenset[str] = frozenset()  # the columns that no test reads, by `name_key`


@dataclass(frozen=True)
class Contents:
    """What a reader found. `load` fetches a column by its position in `header`; unnamed ones are left out."""

    header: Sequence[str]
    height: int
    load: Callable[[int], Stored]
    place: Callable[[int], str]
    layout: Callable[[], Mapping[str, str | int]] = dict
    convention: Convention = field(default_factory=Convention)
    header_place: str | None = None
    weights: str | None = None  # the column by which the file itself says that its rows are weighted
    row_labels: Callable[[], Array | None] = lambda: None


class Table:
    """Named columns of one length. Methods take a name in any form that `find` accepts."""

    def __init__(
        self, name: str, contents: Contents, path: Path | None = None, reading: Reading | None = None
    ) -> None:
        self.name = name
        self.contents = contents
        self.reading = reading or Reading()
        self._gaps = frozenset(map(tidy, self.reading.missing))
        self._doubts_codes = self.reading.codes and "" not in self._gaps
        self.weights = contents.weights
        self._positions: dict[str, list[int]] = {}
        for position, header in enumerate(map(tidy, contents.header)):
            if header:
                self._positions.setdefault(header, []).append(position)
        self.names = tuple(self._positions)
        self.checksum: Callable[[], str] = cache(
            partial(checksums.of_file, path)
            if path
            else partial(checksums.of_columns, self._positions, contents.load)
        )
        self._stored: dict[str, Stored] = {}
        self._distinct: dict[str, Floats] = {}
        self._numbers: dict[str, Numeric] = {}
        self._free_of_codes: set[str] = set()
        self._is_numeric: dict[str, bool] = {}
        self._factors: dict[str, Factor] = {}

    def __len__(self) -> int:
        return self.contents.height

    @cached_property
    def row_numbers(self) -> Ints:
        return np.arange(1, len(self) + 1)

    @cached_property
    def row_labels(self) -> Array | None:
        """A pandas index or R's row names, unless they only count the rows."""
        return self.contents.row_labels()

    @cached_property
    def layout(self) -> Mapping[str, str | int]:
        """What was found out about the file: its separator, decimal mark, sheet and header line."""
        return self.contents.layout()

    def place(self, row: int) -> str:
        """Where the user finds the row with this index (from 0)."""
        return self.contents.place(int(row))

    def find(self, name: str) -> str | None:
        """The header that is `name`, or else the only one that fits when case and spacing are ignored."""
        if name in self._positions:
            return name
        if (exact := tidy(name)) in self._positions:
            return exact
        fitting = self._by_key.get(name_key(name), [])
        return fitting[0] if len(fitting) == 1 else None

    def header(self, name: str) -> str:
        """Like `find`, but the column must be there, and only once."""
        if (header := self.find(name)) is None:
            raise SpecError(f"{self.name} has no column {quoted(name)}", hint=self._hint(name))
        self.check_unique(header)
        return header

    def numbers(self, name: str) -> Numeric:
        column = self.unchecked_numbers(name)
        self.check_codes(name)
        return column

    def unchecked_numbers(self, name: str) -> Numeric:
        """The numbers, even if some may be codes for a gap."""
        name = self.header(name)
        if name not in self._numbers:
            with self._naming(name):
                self._numbers[name] = self._numeric(name)
        return self._numbers[name]

    def distinct_numbers(self, name: str) -> Floats:
        """The value of each distinct cell of a column of `Cells`, and a last NaN for its empty ones."""
        if name not in self._distinct:
            cells = self._load(name)
            assert isinstance(cells, Cells)
            with self._naming(name):
                self._distinct[name] = numerals.to_numbers(cells, self.contents.convention)
        return self._distinct[name]

    def check_codes(self, name: str) -> None:
        """Refuse a number such as -99 that lies far from the column's others, or is labelled as no answer."""
        name = self.header(name)
        if self._doubts_codes and name not in self._free_of_codes:
            stored = self._load(name)
            numbers = stored if isinstance(stored, Numbers) else Numbers(self.distinct_numbers(name))
            with self._naming(name):
                codes.check_value_labels(numbers)
                if codes.ends_in_code(numbers):
                    codes.check_numbers(self.unchecked_numbers(name).values)
            self._free_of_codes.add(name)

    def factor(self, name: str) -> Factor:
        name = self.header(name)
        if name not in self._factors:
            with self._naming(name):
                stored = self._as_written(name)
                if isinstance(stored, Cells):
                    if "" not in self._gaps:
                        stored = gaps.without_doubtful(stored, self.evidence_of_gaps())
                    factor = labels.cells_to_factor(stored, self.contents.convention, self._gaps)
                else:
                    _check_finite(stored.values)
                    factor = labels.numbers_to_factor(stored)
                if self._doubts_codes and not (isinstance(stored, Cells) and stored.declared):
                    codes.check_labels(factor)
            self._factors[name] = replace(factor, ordered=stored.ordered)
        return self._factors[name]

    def is_numeric(self, name: str) -> bool:
        """Whether the column holds numbers: not labels, and not nothing at all."""
        name = self.header(name)
        if name not in self._is_numeric:
            self._is_numeric[name] = labels.is_numeric(self._load(name))
        return self._is_numeric[name]

    def column(self, name: str) -> Numeric | Factor:
        """Numbers as numeric and text as a factor."""
        if not self.is_numeric(name):
            return self.factor(name)
        try:
            return self.numbers(name)
        except SpecError as error:
            stored = self._load(self.header(name))
            if isinstance(stored, Cells) and len(stored.distinct) <= FEW_GROUPS:
                error.hint = f"{error.hint}; if the column holds groups, put its name inside `factor()`"
            raise

    def verbatim(self, name: str) -> Array:
        """The column for showing: floats if it is cleanly numeric, else its text, "" where there is none."""
        name = self.header(name)
        stored = self._load(name)
        if isinstance(stored, Numbers) and _has_long_integers(stored.values):
            stored = self._as_written(name)
        if isinstance(stored, Cells):
            if labels.holds_numbers(stored) and not labels.spelling_matters(stored):
                with suppress(SpecError):
                    return self.numbers(name).values
            return labels.texts(stored)
        if labels.is_labelled(stored) or (
            stored.values.dtype.kind != "f" and _has_long_integers(stored.values)
        ):
            factor = labels.numbers_to_factor(stored)
            return np.array([*factor.levels, ""], dtype=object)[factor.codes]
        return stored.values.astype(float, copy=False)

    def written(self, name: str) -> Array:
        """The column as text, "" where it is missing. Numbers keep the digits typed, with a decimal point."""
        stored = self._as_written(self.header(name))
        cells = stored if isinstance(stored, Cells) else gather(stored.values.tolist())
        mark = self.contents.convention.likely(cells.distinct)
        texts = [
            numerals.with_point(cell, mark) or tidy(cell) if isinstance(cell, str) else f"{cell:.15g}"
            for cell in (*cells.distinct, "")
        ]
        return cells.by_row(np.array(["" if text in numerals.MISSING else text for text in texts], object))

    def stored(self, name: str) -> Stored:
        return self._load(self.header(name))

    def evidence_of_gaps(self) -> Iterator[Stored]:
        """Every column as it is written, to show how the file marks a gap."""
        return map(self._as_written, self.names)

    def check_unique(self, name: str) -> None:
        """Refuse a header that stands over more than one column."""
        first, *others = self._positions[name]
        if others:
            raise SpecError(
                f"{self.contents.header_place or self.name}: columns {first + 1} and {others[0] + 1} "
                f"are both named {quoted(name)}",
                hint="give each column a name of its own",
            )

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        headers: dict[str, list[str]] = {}
        for name in self.names:
            headers.setdefault(name_key(name), []).append(name)
        return headers

    def _hint(self, name: str) -> str:
        if fitting := self._by_key.get(name_key(name)):
            return f"did you mean {' or '.join(map(quoted, fitting))}?"
        hint = suggestion(name, self.names)
        if not name.isascii() and (assumed := self.layout.get("assumed encoding")):
            return f"its letters were read as {assumed}, which `encoding` can change; or else, {hint}"
        return hint

    def _fetch(self, name: str) -> Stored:
        return self._without_gaps(self.contents.load(self._positions[name][0]))

    def _load(self, name: str) -> Stored:
        if name not in self._stored:
            self._stored[name] = self._fetch(name)
        return self._stored[name]

    def _as_written(self, name: str) -> Stored:
        stored = self._load(name)
        if isinstance(stored, Numbers) and stored.written:
            return self._without_gaps(stored.written())
        return stored

    def _without_gaps(self, stored: Stored) -> Stored:
        return gaps.without_named(stored, self._gaps, self.contents.convention)

    def _numeric(self, name: str) -> Numeric:
        if isinstance(stored := self._load(name), Cells):
            return Numeric(stored.by_row(self.distinct_numbers(name)))
        column = Numeric(stored.values.astype(float, copy=False))
        if not column.complete:
            _check_finite(column.values)
        return column

    @contextmanager
    def _naming(self, name: str) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            first, *others = (
                SpecError(f"{self.place(cell.row)}, column {quoted(name)}: {cell.cause}", hint=cell.hint)
                for cell in (error, *error.others)
            )
            first.others = others
            raise first from None


def _check_finite(values: Array) -> None:
    if values.dtype.kind == "f":
        refuse(map(numerals.infinite_value, np.flatnonzero(np.isinf(values))))


def _has_long_integers(values: Array) -> bool:
    return bool((np.abs(values) >= 2.0**53).any())
