"""A fast proof that every row of a large text has the right number of cells.

polars cannot be left to check this. It pads short rows, ignores long ones when it reads only some columns,
and there drops the rows between two stray quotation marks. So the bytes are checked first, 64 at a time,
as bit masks (Langdale and Lemire 2019, "Parsing gigabytes of JSON per second").
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate, pairwise
from mmap import mmap
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Ints

BLOCK_BYTES = 1 << 22  # fits the processor's cache, and keeps threads from queuing for the interpreter
THREADS = min(8, max(1, (os.cpu_count() or 1) // 2))  # polars is reading meanwhile

_NONE = np.empty(0, np.intp)


class Shape(NamedTuple):
    """A text's records, numbered from 0. A record is a line, or several if a quoted cell has line breaks."""

    records: int
    blank: Ints = _NONE  # the records that are empty, and so are not rows
    breaks: Ints = _NONE  # the record of each line break inside a cell

    @property
    def rows(self) -> int:
        return self.records - len(self.blank)

    def line(self, row: int) -> int:
        """The line, from 0, on which a row starts."""
        record = row + int(np.searchsorted(self.blank - np.arange(len(self.blank)), row, "right"))
        return record + int(np.searchsorted(self.breaks, record))


def shape_of(data: bytes | mmap, start: int, end: int, separator: str, width: int) -> Shape | None:
    """The shape of data[start:end], or None unless each record is empty or has `width` cells."""
    bounds = [start]
    while bounds[-1] < end:
        bounds.append(data.find(b"\n", bounds[-1] + BLOCK_BYTES, end) + 1 or end)
    check = partial(_block_shape, data, separator, width)
    with ThreadPoolExecutor(THREADS) as pool:
        shapes = list(pool.map(check, bounds, bounds[1:]))
        if not all(shapes):  # a block may have ended at a line break inside a cell
            quotes = accumulate(data[low:high].count(b'"') for low, high in pairwise(bounds))
            bounds[1:-1] = [
                bound for bound, count in zip(bounds[1:-1], quotes, strict=False) if count % 2 == 0
            ]
            shapes = list(pool.map(check, bounds, bounds[1:]))
    sound = [shape for shape in shapes if shape]
    if not sound or len(sound) < len(shapes):
        return None
    *firsts, records = accumulate((shape.records for shape in sound), initial=0)
    return Shape(
        records,
        np.concatenate([shape.blank + first for shape, first in zip(sound, firsts, strict=True)]),
        np.concatenate([shape.breaks + first for shape, first in zip(sound, firsts, strict=True)]),
    )


def _block_shape(data: bytes | mmap, separator: str, width: int, start: int, end: int) -> Shape | None:
    if data[end - 1 : end] != b"\n":
        data, start, end = data[start:end] + b"\n", 0, end - start + 1
    block = np.frombuffer(data, np.uint8, end - start, start)
    ends, separators = _mask(block, "\n"), _mask(block, separator)
    breaks = _NONE
    if data.find(b'"', start, end) >= 0:
        quotes = _mask(block, '"')
        inside = _odd_so_far(quotes)
        edges = ends | separators | quotes
        opens_midway = quotes & inside & ~_shifted(edges, first=1)
        closes_midway = _shifted(quotes & ~inside) & ~edges
        if closes_midway.any():
            closes_midway &= ~_mask(block, "\r")
        if inside[-1] >> 63 or (opens_midway | closes_midway).any():
            return None
        if (ends & inside).any():
            breaks = _count_before(ends & ~inside, _positions(ends & inside))
        ends, separators = ends & ~inside, separators & ~inside
    starts_empty = width == 1 or (_shifted(ends, first=1) & separators).any()
    if not starts_empty and (records := _count_even_lines(ends, separators, width - 1)):
        return Shape(records, breaks=breaks)
    positions = _positions(ends)
    filling = _packed((block > ord(" ")) & (block != ord('"'))) & ~separators
    filled, cells = (np.diff(_count_before(mask, positions), prepend=0) for mask in (filling, separators))
    if ((cells != width - 1) & (filled > 0)).any():
        return None
    return Shape(len(positions), np.flatnonzero(filled == 0), breaks)


def _positions(mask: Array) -> Ints:
    return np.flatnonzero(np.unpackbits(mask.view(np.uint8), bitorder="little").view(bool))


def _count_before(mask: Array, positions: Ints) -> Ints:
    """How many bits of the mask are set before each position."""
    word, bit = positions >> 6, (positions & 63).astype(np.uint64)
    through = np.cumsum(np.bitwise_count(mask), dtype=np.intp)
    before: Ints = through[word] - np.bitwise_count(mask[word] >> bit)
    return before


def _count_even_lines(ends: Array, separators: Array, each: int) -> int:
    """The number of line ends, or 0 unless the k-th of them has k * `each` separators before it."""
    line_counts = np.bitwise_count(ends)
    surplus = np.bitwise_count(separators) - each * line_counts.astype(np.int32)
    owed = surplus - np.cumsum(surplus, dtype=np.int32)  # by the lines that ended before each word
    for taken in range(int(line_counts.max())):
        below = ends - 1  # the bits before the first line end, and the later line ends
        owed += each
        if ((np.bitwise_count(separators & below) != owed) & (line_counts > taken)).any():
            return 0
        ends = np.bitwise_and(ends, below, out=below)
    return int(line_counts.sum(dtype=np.uint32))


def _mask(block: Array, char: str) -> Array:
    return _packed(block == ord(char))


def _packed(flags: Array) -> Array:
    """One bit for each byte."""
    words = np.zeros(flags.size // 64 + 1, "<u8")
    bits = np.packbits(flags, bitorder="little")
    words.view(np.uint8)[: bits.size] = bits
    return words


def _shifted(words: Array, first: int = 0) -> Array:
    """The mask moved on by one byte."""
    moved = words << 1
    moved[1:] |= words[:-1] >> 63
    moved[0] |= first
    return moved


def _odd_so_far(words: Array) -> Array:
    """Bits set from each odd-numbered set bit up to the next: for quotation marks, the quoted stretches."""
    odd = words.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        odd ^= odd << shift
    odd[1:] ^= -np.bitwise_xor.accumulate(odd[:-1] >> 63)
    return odd
