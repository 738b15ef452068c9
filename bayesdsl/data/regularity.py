"""A fast proof that every line of a large text is one row with the right number of cells.

polars cannot be left to check this. It pads short rows, ignores long ones when it reads only some columns,
and there drops the rows between two stray quotation marks. So the bytes are checked first, 64 at a time,
as bit masks (Langdale and Lemire 2019, "Parsing gigabytes of JSON per second").
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from mmap import mmap

import numpy as np

from bayesdsl.arrays import Array

BLOCK_BYTES = 1 << 21  # the masks of one block stay in the processor's cache
THREADS = 8


def count_rows(
    data: bytes | mmap, start: int, end: int, separator: str, width: int, quoted: bool
) -> int | None:
    """The number of lines in data[start:end], or None unless each has `width` cells, not all empty."""
    bounds = [start]
    while bounds[-1] < end:
        bounds.append(data.find(b"\n", bounds[-1] + BLOCK_BYTES, end) + 1 or end)
    with ThreadPoolExecutor(min(THREADS, os.cpu_count() or 1)) as pool:
        counts = list(pool.map(partial(_count_block, data, separator, width, quoted), bounds, bounds[1:]))
    return sum(counts) if all(counts) else None


def _count_block(data: bytes | mmap, separator: str, width: int, quoted: bool, start: int, end: int) -> int:
    """The rows in a block of whole lines, or 0 if it is irregular."""
    if data[end - 1 : end] != b"\n":
        data, start, end = data[start:end] + b"\n", 0, end - start + 1
    block = np.frombuffer(data, np.uint8, end - start, start)
    ends, separators = _mask(block, "\n"), _mask(block, separator)
    if quoted:
        quotes = _mask(block, '"')
        inside = _odd_so_far(quotes)
        edges = ends | separators | quotes
        opens_midway = quotes & inside & ~_shifted(edges, first=1)
        closes_midway = _shifted(quotes & ~inside) & ~edges
        if closes_midway.any():
            closes_midway &= ~_mask(block, "\r")
        if ((ends & inside) | opens_midway | closes_midway).any():
            return 0
        separators &= ~inside
    if (_shifted(ends, first=1) & (separators | ends)).any():  # some line starts with an empty cell
        lines, empty = b"\n" + data[start:end].replace(b"\r", b""), separator.encode() * (width - 1)
        if b"\n" + empty + b"\n" in lines:
            return 0
    return _count_even_lines(ends, separators, width - 1)


def _count_even_lines(ends: Array, separators: Array, each: int) -> int:
    """The number of line ends, or 0 unless the k-th of them has k * `each` separators before it."""
    line_counts = np.bitwise_count(ends)
    surplus = np.bitwise_count(separators) - each * line_counts.astype(np.int32)
    owed = surplus - np.cumsum(surplus, dtype=np.int32)  # by the lines that ended before each word
    for taken in range(int(line_counts.max())):
        below = ends - 1
        owed += each
        if ((np.bitwise_count(separators & (ends ^ below)) != owed) & (line_counts > taken)).any():
            return 0
        ends = ends & below
    return int(line_counts.sum())


def _mask(block: Array, char: str) -> Array:
    """One bit for each byte, set where it is `char`."""
    words = np.zeros(block.size // 64 + 1, "<u8")
    bits = np.packbits(block == ord(char), bitorder="little")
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
