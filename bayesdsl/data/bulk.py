"""Large delimited files in UTF-8 with one row on each line, read by polars.

The row-by-row reader settles the layout from the first lines. Whatever is out of the ordinary after them,
this module declines, and that reader takes the whole file: so both give the same answers and messages.
"""

import io
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from mmap import ACCESS_READ, mmap
from pathlib import Path

import polars as pl

from bayesdsl.data import delimited, grid, labels, numerals
from bayesdsl.data.columns import CellError, Cells, Numbers, Stored, gather
from bayesdsl.data.frames import POLARS_ERRORS, categorical_cells, fresh_categorical, text_cells
from bayesdsl.data.numerals import MISSING_NUMBER, OTHER_MARK, Convention
from bayesdsl.data.regularity import count_rows
from bayesdsl.data.spelling import tidy
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError

FOOT_BYTES = 1 << 16
SAMPLE_BYTES = 1 << 18  # or as many more as HEAD_ROWS lines take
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
        if len(head.rows) < grid.FOOT_ROWS or head.separator == " " or not head.separator.isascii():
            raise _Irregular
        self.convention = delimited.convention_of(head, reading)
        self.width = len(head.rows[0])
        start = sum(map(len, lines[: head.lines[0] - 1]))
        tail = data[-FOOT_BYTES:]
        end = len(data) - len(tail) + len(tail.rstrip(b"\r\n"))
        self.foot = self._foot(data[max(start, end - FOOT_BYTES) : end])
        self.height = count_rows(data, start, end, head.separator, self.width) or 0
        if not self.height or set(map(len, head.rows)) != {self.width}:
            raise _Irregular
        self.has_points = cache(lambda: data.find(b".", start) >= 0)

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
        return Contents(
            head.header,
            self.height,
            lambda at: loaded[at] if at in loaded else self._written(at),
            lambda row: f"line {head.lines[0] + row} of {name}",
            lambda: delimited.layout_of(head, self.convention),
            self.convention,
            f"line {head.header_line} of {name}",
        )

    def _foot(self, data: bytes) -> list[list[str]]:
        """The last rows, which must not look like notes or totals."""
        text = data.partition(b"\n")[2].decode().replace("\r", "")
        last = "\n".join(text.split("\n")[-grid.HEAD_ROWS :])
        rows = [row for _, row in delimited.records(last, self.head.separator, self.name)]
        if set(map(len, rows)) != {self.width} or grid.may_have_foot(rows, self.head.header):
            raise _Irregular
        return rows

    def _columns(self, positions: Sequence[int]) -> dict[int, Stored]:
        if not positions:
            self._scan({0: pl.String()})  # so that polars checks the encoding now
            return {}
        samples = {at: gather([row[at] for row in (*self.head.rows, *self.foot)]) for at in positions}
        comma = self.head.separator != "," and (self.convention.stated or self.convention.usual()) == ","
        types = {at: self._likely_type(sample, "," if comma else ".") for at, sample in samples.items()}
        gaps = {
            at: min(MISSING_NUMBER.intersection(samples[at].distinct) - {""}, default="NA")
            for at in positions
            if types[at].is_numeric()
        }
        try:
            columns = self._scan(types, gaps, comma)
        except POLARS_ERRORS:  # some cell further down is not like those of the sample
            columns = self._scan({at: pl.String() if at in gaps else types[at] for at in positions})
        return {at: self._stored(at, series) for at, series in zip(positions, columns, strict=True)}

    def _likely_type(self, sample: Cells, mark: str) -> pl.DataType:
        if (
            len(sample.distinct) <= FEW_VALUES
            or not labels.holds_numbers(sample)
            or labels.spelling_matters(sample)
        ):
            return fresh_categorical()
        try:
            numerals.to_numbers(sample, self.convention)
        except CellError:
            return pl.String()
        written = "".join(str(cell) for cell in sample.distinct if cell not in MISSING_NUMBER)
        # Told that the decimal mark is a comma, polars takes points as well.
        if OTHER_MARK[mark] in written or (mark == "," and mark in written and self.has_points()):
            return pl.String()
        return pl.Float64() if mark in written else pl.Int64()

    def _scan(
        self, types: Mapping[int, pl.DataType], gaps: Mapping[int, str] | None = None, comma: bool = False
    ) -> pl.DataFrame:
        scan = pl.scan_csv(
            self.source,
            has_header=False,
            separator=self.head.separator,
            skip_lines=self.head.lines[0] - 1,
            schema={str(at): types.get(at, pl.String()) for at in range(self.width)},
            null_values={str(at): gap for at, gap in gaps.items()} if gaps else None,
            decimal_comma=comma,
            glob=False,
        )
        frame = scan.select([str(at) for at in types]).collect().head(self.height)
        if frame.height < self.height:
            raise pl.exceptions.ShapeError
        return frame

    def _stored(self, at: int, series: pl.Series) -> Stored:
        if isinstance(series.dtype, pl.Categorical):
            return categorical_cells(series)
        numbers = series if series.dtype.is_numeric() else _plain_numbers(series, self.convention)
        if numbers is None:
            return text_cells(series)
        return Numbers(numbers.to_numpy(), written=cache(partial(self._written, at)))

    def _written(self, at: int) -> Cells:
        try:
            return categorical_cells(self._scan({at: fresh_categorical()}).to_series())
        except (OSError, *POLARS_ERRORS):
            raise SpecError(f"{self.name} changed while it was being read") from None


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
