"""Large delimited files in UTF-8, read by polars.

The row-by-row reader settles the layout from the first and last lines. Whatever is out of the ordinary
between them, this module declines, and that reader takes the whole file: so both give the same answers.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate
from mmap import ACCESS_READ, mmap
from pathlib import Path

import numpy as np
import polars as pl

from bayesdsl.data import delimited, footers, grid, labels, numerals, totals
from bayesdsl.data.columns import CellError, Cells, Stored, gather
from bayesdsl.data.frames import POLARS_ERRORS, from_series
from bayesdsl.data.numerals import MISSING_NUMBER, OTHER_MARK, Convention
from bayesdsl.data.regularity import Shape, shape_of
from bayesdsl.data.series import Coding, numbers_of, read_columns, text_cells
from bayesdsl.data.spelling import name_key
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError

SAMPLE_BYTES = 1 << 18  # or as many more as HEAD_ROWS lines take
SAMPLE_CELLS = 200_000  # in a wide file, types are judged from fewer rows


def read(
    source: Path | bytes, name: str, keys: frozenset[str], needed: Callable[[str], bool], reading: Reading
) -> Contents | None:
    try:
        with ThreadPoolExecutor(1) as beside:
            if isinstance(source, bytes):
                return _Bulk(source, source, name, keys, reading, beside).contents(needed)
            with source.open("rb") as file:
                data = mmap(file.fileno(), 0, access=ACCESS_READ)
            return _Bulk(source.absolute(), data, name, keys, reading, beside).contents(needed)
    except (_Irregular, SpecError, UnicodeError, *POLARS_ERRORS):
        return None


class _Irregular(Exception):
    """The file needs reading row by row."""


class _Bulk:
    def __init__(
        self,
        source: Path | bytes,
        data: bytes | mmap,
        name: str,
        keys: frozenset[str],
        reading: Reading,
        beside: Executor,
    ) -> None:
        self.source, self.name, self.for_steps = source, name, reading.for_steps
        lines = _first_lines(data)
        self.row_bytes = sum(map(len, lines)) // max(1, len(lines))
        self.separator, head = delimited.parse(b"".join(lines).decode("utf-8-sig"), name, keys, reading)
        if len(head.rows) < totals.FOOT_ROWS or len(head.rows[0]) < len(head.header):
            raise _Irregular
        if self.separator == " " or not self.separator.isascii():
            raise _Irregular
        self.width = len(head.rows[0])
        start = sum(map(len, lines[: head.lines[0] - 1]))
        end, foot, notes = self._foot(data, start, head.header)
        if set(map(len, head.rows)) != {self.width}:
            raise _Irregular
        self._proof = beside.submit(shape_of, data, start, end, self.separator, self.width)
        self.start_line = head.lines[0]
        self.head = delimited.contents_of(replace(head, notes=notes), self.separator, reading)
        self.convention = self.head.convention
        if notes:  # which polars would try to read as numbers
            self.source = data[:end]
        self.sample: list[grid.Row] = [*head.rows, *self._spread_rows(data, start, end), *foot]
        head.check(keys)
        if totals.suspected(self.sample):
            raise _Irregular
        self.comma = self.separator != "," and self.convention.likely() == ","
        # Told that the decimal mark is a comma, polars takes points as well.
        self.mark_is_safe = not self.comma or data.find(b".", start) < 0

    @property
    def shape(self) -> Shape:
        """Worked out while polars reads the file, and needed before its result is believed."""
        if not (shape := self._proof.result()):
            raise _Irregular
        return shape

    def contents(self, needed: Callable[[str], bool]) -> Contents:
        head = self.head
        loaded = self._columns([at for at, header in enumerate(head.header) if header and needed(header)])
        repeats = (
            isinstance(column, Cells) and head.header[at] in column.distinct for at, column in loaded.items()
        )
        if loaded and all(repeats):
            raise _Irregular
        if not loaded:
            self._written(0)  # so that polars checks the encoding now
        return replace(
            head,
            height=self.shape.rows,
            load=lambda at: loaded[at] if at in loaded else self._written(at),
            place=lambda row: f"line {self.start_line + self.shape.line(row)} of {self.name}",
        )

    def _foot(self, data: bytes | mmap, start: int, header: grid.Row) -> tuple[int, list[list[str]], int]:
        """Where the rows end, above any notes, the last of them, and the number of notes."""
        tail = data[max(start, len(data) - max(SAMPLE_BYTES, 2 * grid.HEAD_ROWS * self.row_bytes)) :]
        empty = tail.count(b"\n", len(tail.rstrip(b"\r\n " + self.separator.encode())))
        lines = _whole_records(_lines(tail)[:0:-1], empty + grid.HEAD_ROWS)[::-1]
        text = b"".join(lines).decode().replace("\r", "")
        found = list(delimited.records(text, self.separator, self.name))
        numbers, rows = [number for number, _ in found], [row for _, row in found]
        notes = footers.count_notes(rows, numbers, header)
        end = len(data)
        if notes:
            end -= sum(map(len, lines[numbers[-notes] - 1 :]))
            first = rows[-notes][grid.filled(rows[-notes])[0]]
            if data.find(first.encode(), start, end) >= 0:  # it may be a label after all
                raise _Irregular
            del rows[-notes:]
        if len(rows) < totals.FOOT_ROWS or {*map(len, rows)} != {self.width}:
            raise _Irregular
        if footers.may_be_note(rows[-1], grid.filled(header)[0]):
            raise _Irregular
        return end, rows, notes

    def _spread_rows(self, data: bytes | mmap, start: int, end: int) -> Iterator[list[str]]:
        """Rows from all over the file, since one that is sorted shows few of its labels at the top."""
        for offset in range(start, end, (end - start) // grid.HEAD_ROWS + 1):
            low = data.find(b"\n", offset, end) + 1 or end
            line = data[low : data.find(b"\n", low, end) + 1].decode().replace("\r", "")
            with suppress(SpecError):  # the line may be a part of a cell
                records = delimited.records(line, self.separator, self.name)
                yield from (row for _, row in records if len(row) == self.width)

    def _columns(self, positions: Sequence[int]) -> dict[int, Stored]:
        rows = self.sample[:: min(1 + len(self.sample) * len(positions) // SAMPLE_CELLS, 11)]
        texts = {at: [str(row[at]) for row in rows] for at in positions}
        types = {at: self._likely_type(at, gather(texts[at])) for at in positions}
        coded = {at: Coding.suited_to(texts[at]) for at in positions if types[at] == pl.Categorical}
        numeric = [at for at in positions if types[at].is_numeric()]
        as_text = dict.fromkeys(positions, pl.String())
        typed = as_text | {at: types[at] for at in numeric}
        seen = {at: MISSING_NUMBER.intersection(texts[at]) - {""} for at in numeric}
        usual = set[str]().union(*seen.values())  # for a column whose gaps are all further down
        gaps = {at: min(seen[at] or usual) for at in numeric if usual}
        # Some cell further down may be unlike those of the sample: most often, a first gap.
        for tried in [gaps] if usual else [gaps, dict.fromkeys(numeric, "NA")]:
            with suppress(*POLARS_ERRORS):
                columns = self._scan(typed, coded, tried)
                break
        else:
            columns = self._scan(as_text, coded, {})
        return {at: self._stored(at, columns[at]) if at in columns else self._written(at) for at in positions}

    def _likely_type(self, at: int, sample: Cells) -> pl.DataType:
        # A test may take a few numbers for groups, and then needs their spelling. A step does not.
        few = len(sample.distinct) <= grid.FEW_VALUES and name_key(self.head.header[at]) not in self.for_steps
        if few or labels.spelling_matters(sample) or not labels.holds_numbers(sample):
            return pl.Categorical()
        try:
            numerals.to_numbers(sample, self.convention)
        except CellError:
            return pl.String()
        mark = "," if self.comma else "."
        written = "".join(str(cell) for cell in sample.distinct if cell not in MISSING_NUMBER)
        if OTHER_MARK[mark] in written or (mark in written and not self.mark_is_safe):
            return pl.String()
        if mark in written:
            return pl.Float64()
        longest = max(len(str(cell)) for cell in sample.distinct)  # with room for a few digits more
        return pl.Int16() if longest <= 2 else pl.Int32() if longest <= 6 else pl.Int64()

    def _scan(
        self, types: Mapping[int, pl.DataType], coded: Mapping[int, Coding], gaps: Mapping[int, str]
    ) -> dict[int, pl.Series | Cells]:
        """The columns in `types`, less any of the `coded` that has other labels than were expected."""
        scan = pl.scan_csv(
            self.source,
            has_header=False,
            separator=self.separator,
            skip_lines=self.start_line - 1,
            schema={str(at): types.get(at, pl.String()) for at in range(self.width)},
            null_values={str(at): gap for at, gap in gaps.items()} or None,
            decimal_comma=self.comma,
            truncate_ragged_lines=True,  # only empty ones are
            glob=False,
        )
        try:
            height, columns = read_columns(scan, list(types), coded)
        finally:
            shape = self.shape  # if the file is irregular, that is the fault, whatever polars made of it
        if types and height != shape.records:
            raise pl.exceptions.ShapeError
        if not types or not shape.blank.size:
            return columns
        kept = np.ones(height, bool)
        kept[shape.blank] = False
        return {
            at: replace(column, codes=column.codes[kept])
            if isinstance(column, Cells)
            else column.filter(kept)
            for at, column in columns.items()
        }

    def _stored(self, at: int, series: pl.Series | Cells) -> Stored:
        if isinstance(series, Cells):
            return series
        numbers = series if series.dtype.is_numeric() else _plain_numbers(series, self.convention)
        if numbers is None:
            return text_cells(series)
        return replace(numbers_of(numbers), written=cache(partial(self._written, at)))

    def _written(self, at: int) -> Stored:
        """A column with none of its spelling lost: integers if they print back the same, else cells."""
        try:
            text = self._scan({at: pl.String()}, {}, {})[at]
        except (OSError, *POLARS_ERRORS):
            raise SpecError(f"{self.name} changed while it was being read") from None
        assert isinstance(text, pl.Series)
        integers = text.cast(pl.Int64, strict=False)
        return from_series(integers) if integers.cast(pl.String).equals(text) else text_cells(text)


def _first_lines(data: bytes | mmap) -> list[bytes]:
    size = SAMPLE_BYTES
    while size < len(data) and data[:size].count(b"\n") < grid.HEAD_ROWS:
        size *= 4
    return _whole_records(_lines(data[:size])[:-1], grid.HEAD_ROWS + grid.SAMPLE_ROWS)


def _lines(raw: bytes) -> list[bytes]:
    if b"\r" in raw and raw.count(b"\r") > raw.count(b"\r\n") + raw.endswith(b"\r"):
        raise _Irregular
    return raw.splitlines(keepends=True)


def _whole_records(lines: list[bytes], most: int) -> list[bytes]:
    """The first lines, cut outside quotation marks; unless an odd one, as in a title, is never closed."""
    lines = lines[:most]
    quotes = accumulate(line.count(b'"') for line in lines)
    whole = max((count for count, so_far in enumerate(quotes, 1) if so_far % 2 == 0), default=0)
    return lines[:whole] if 2 * whole > len(lines) else lines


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
