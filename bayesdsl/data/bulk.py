"""Large delimited files in UTF-8 with one row on each line, read by polars.

The row-by-row reader settles the layout from the first lines. Whatever is out of the ordinary after them,
this module declines, and that reader takes the whole file: so both give the same answers and messages.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial, reduce
from itertools import islice
from mmap import ACCESS_READ, mmap
from operator import add
from pathlib import Path

import numpy as np
import polars as pl

from bayesdsl.data import delimited, footers, grid, labels, numerals
from bayesdsl.data.columns import Cell, CellError, Cells, Numbers, Stored, gather
from bayesdsl.data.frames import (
    POLARS_ERRORS,
    categorical_cells,
    fresh_categorical,
    from_series,
    text_cells,
    to_array,
)
from bayesdsl.data.numerals import MISSING_NUMBER, OTHER_MARK, Convention
from bayesdsl.data.regularity import count_rows
from bayesdsl.data.spelling import tidy
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError

SAMPLE_BYTES = 1 << 18  # or as many more as HEAD_ROWS lines take
FEW_LABELS = 6  # comparing a column with each of so few is quicker than hashing it
FEW_VALUES = 30  # a column with no more in the sample is read as labels, since it may be group codes


def read(
    source: Path | bytes, name: str, keys: frozenset[str], needed: Callable[[str], bool], reading: Reading
) -> Contents | None:
    try:
        if isinstance(source, bytes):
            return _Bulk(source, source, name, keys, reading).contents(needed)
        with source.open("rb") as file:
            data = mmap(file.fileno(), 0, access=ACCESS_READ)
        return _Bulk(source.absolute(), data, name, keys, reading).contents(needed)
    except (_Irregular, SpecError, UnicodeError, *POLARS_ERRORS):
        return None


class _Irregular(Exception):
    """The file needs reading row by row."""


class _Bulk:
    def __init__(
        self, source: Path | bytes, data: bytes | mmap, name: str, keys: frozenset[str], reading: Reading
    ) -> None:
        self.source, self.name = source, name
        lines = _first_lines(data)
        self.head = head = delimited.parse(b"".join(lines).decode("utf-8-sig"), name, keys, reading)
        if len(head.rows) < footers.FOOT_ROWS or len(head.rows[0]) < len(head.header):
            raise _Irregular
        if head.separator == " " or not head.separator.isascii():
            raise _Irregular
        self.convention = delimited.convention_of(head, reading)
        self.width = len(head.rows[0])
        start = sum(map(len, lines[: head.lines[0] - 1]))
        tail = data[-SAMPLE_BYTES:]
        end = len(data) - len(tail) + len(tail.rstrip(b"\r\n"))
        self.quoted = data.find(b'"', start) >= 0
        self.height = count_rows(data, start, end, head.separator, self.width, self.quoted) or 0
        if not self.height or set(map(len, head.rows)) != {self.width}:
            raise _Irregular
        reach = 2 * grid.HEAD_ROWS * (end - start) // self.height
        foot = self._rows(data[max(start, end - reach) : end].split(b"\n")[1:])
        if len(foot) < footers.FOOT_ROWS or footers.suspected(foot, head.header):
            raise _Irregular
        self.sample = [*head.rows, *self._rows(_spread_lines(data, start, end)), *foot]
        self.comma = head.separator != "," and (self.convention.stated or self.convention.usual()) == ","
        # Told that the decimal mark is a comma, polars takes points as well.
        self.mark_is_safe = not self.comma or data.find(b".", start) < 0

    def contents(self, needed: Callable[[str], bool]) -> Contents:
        head, name = self.head, self.name
        loaded = self._columns(
            [at for at, header in enumerate(head.header) if tidy(header) and needed(header)]
        )
        repeats = (
            isinstance(column, Cells) and head.header[at] in column.distinct for at, column in loaded.items()
        )
        if loaded and all(repeats):
            raise _Irregular
        if not loaded:
            self._written(0)  # so that polars checks the encoding now
        return Contents(
            head.header,
            self.height,
            lambda at: loaded[at] if at in loaded else self._written(at),
            lambda row: f"line {head.lines[0] + row} of {name}",
            lambda: delimited.layout_of(head, self.convention),
            self.convention,
            f"line {head.header_line} of {name}",
        )

    def _rows(self, lines: Iterable[bytes]) -> list[list[str]]:
        text = b"\n".join(lines).decode().replace("\r", "")
        return [row for _, row in delimited.records(text, self.head.separator, self.name)]

    def _columns(self, positions: Sequence[int]) -> dict[int, Stored]:
        samples = {at: gather([row[at] for row in self.sample]) for at in positions}
        few = {at: sample.distinct for at, sample in samples.items() if len(sample.distinct) <= FEW_LABELS}
        types = {at: pl.String() if at in few else self._likely_type(samples[at]) for at in positions}
        gaps = {
            at: min(MISSING_NUMBER.intersection(samples[at].distinct) - {""}, default="NA")
            for at in positions
            if types[at].is_numeric()
        }
        try:
            columns = self._scan(types, few, gaps)
        except POLARS_ERRORS:  # some cell further down is not like those of the sample
            columns = self._scan({at: pl.String() if at in gaps else types[at] for at in positions}, few, {})
        return {
            at: self._listed(at, series, few[at]) if at in few else self._stored(at, series)
            for at, series in zip(positions, columns, strict=True)
        }

    def _likely_type(self, sample: Cells) -> pl.DataType:
        if len(sample.distinct) <= FEW_VALUES or labels.spelling_matters(sample):
            return fresh_categorical()
        if not labels.holds_numbers(sample):
            return fresh_categorical()
        try:
            numerals.to_numbers(sample, self.convention)
        except CellError:
            return pl.String()
        mark = "," if self.comma else "."
        written = "".join(str(cell) for cell in sample.distinct if cell not in MISSING_NUMBER)
        if OTHER_MARK[mark] in written or (mark in written and not self.mark_is_safe):
            return pl.String()
        return pl.Float64() if mark in written else pl.Int64()

    def _scan(
        self, types: Mapping[int, pl.DataType], few: Mapping[int, Sequence[Cell]], gaps: Mapping[int, str]
    ) -> pl.DataFrame:
        """Read columns as `types`. Those in `few` come as positions in their lists, -1 for any other cell."""
        scan = pl.scan_csv(
            self.source,
            has_header=False,
            separator=self.head.separator,
            quote_char='"' if self.quoted else None,
            skip_lines=self.head.lines[0] - 1,
            schema={str(at): types.get(at, pl.String()) for at in range(self.width)},
            null_values={str(at): gap for at, gap in gaps.items()} or None,
            decimal_comma=self.comma,
            glob=False,
        )
        columns = [_position(pl.col(str(at)), few[at]) if at in few else pl.col(str(at)) for at in types]
        frame = scan.select(columns).collect(engine="streaming").head(self.height)
        if types and frame.height < self.height:
            raise pl.exceptions.ShapeError
        return frame

    def _listed(self, at: int, positions: pl.Series, cells: Sequence[Cell]) -> Stored:
        codes = to_array(positions.fill_null(-1))
        return (
            Cells(codes, cells)
            if np.count_nonzero(codes < 0) == positions.null_count()
            else self._written(at)
        )

    def _stored(self, at: int, series: pl.Series) -> Stored:
        if isinstance(series.dtype, pl.Categorical):
            return categorical_cells(series)
        numbers = series if series.dtype.is_numeric() else _plain_numbers(series, self.convention)
        if numbers is None:
            return text_cells(series)
        return Numbers(to_array(numbers), written=cache(partial(self._written, at)))

    def _written(self, at: int) -> Stored:
        """A column with none of its spelling lost: integers if they print back the same, else cells."""
        try:
            text = self._scan({at: pl.String()}, {}, {}).to_series()
        except (OSError, *POLARS_ERRORS):
            raise SpecError(f"{self.name} changed while it was being read") from None
        integers = text.cast(pl.Int64, strict=False)
        return from_series(integers) if integers.cast(pl.String).equals(text) else text_cells(text)


def _position(column: pl.Expr, cells: Sequence[Cell]) -> pl.Expr:
    return reduce(add, ((column == cell).cast(pl.Int8) * code for code, cell in enumerate(cells, 1))) - 1


def _spread_lines(data: bytes | mmap, start: int, end: int) -> Iterator[bytes]:
    """Lines from all over the file, since one that is sorted shows few of its labels at the top."""
    for offset in range(start, end, (end - start) // grid.HEAD_ROWS + 1):
        line_end = data.find(b"\n", offset, end)
        yield data[max(start, data.rfind(b"\n", start, offset) + 1) : line_end if line_end >= 0 else end]


def _first_lines(data: bytes | mmap) -> list[bytes]:
    size = SAMPLE_BYTES
    while size < len(data) and data[:size].count(b"\n") < grid.HEAD_ROWS:
        size *= 4
    lines = list(islice(io.BytesIO(data[:size]), grid.HEAD_ROWS + grid.SAMPLE_ROWS))[:-1]
    if any(b"\r" in line[:-2] for line in lines):
        raise _Irregular
    return lines


def _plain_numbers(series: pl.Series, convention: Convention) -> pl.Series | None:
    """Text that is all numbers with one kind of mark, which some cell shows to be the decimal mark."""
    text = series.str.strip_chars()
    text = text.set(text.is_in(list(MISSING_NUMBER)).fill_null(False), None)
    marks = [mark for mark in ".," if text.str.contains(mark, literal=True).any()]
    if len(marks) > 1 or (marks and convention.stated == OTHER_MARK[marks[0]]):
        return None
    if marks and not convention.stated:
        marked = text.filter(text.str.contains(marks[0], literal=True))
        if marked.str.contains(f"^{numerals.TWO_WAYS.pattern}$").all():
            return None
    numbers = (text.str.replace(",", ".", literal=True) if marks == [","] else text).cast(
        pl.Float64, strict=False
    )
    return numbers if numbers.null_count() == text.null_count() else None
