"""Whole columns as text at once, since a million rows cannot wait for a loop over their cells."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import orjson

from bayesdsl.arrays import Array

_BLOCK = 1024  # rows

Cells: TypeAlias = str | list[str]
"""One text for each row, or one for them all."""


def cells(values: Array, encode: Callable[[Any], str], missing: str) -> Cells:
    """Numbers in full, with `missing` for any that is not finite; anything else through `encode`."""
    if (values == values[:1]).all():
        return _each(values[:1], encode, missing)[0]
    return _each(values, encode, missing)


def _each(values: Array, encode: Callable[[Any], str], missing: str) -> list[str]:
    if values.dtype.kind in "fiub":
        text = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY).decode()[1:-1]
        return (text if np.isfinite(values).all() else text.replace("null", missing)).split(",")
    listed = values.tolist()
    encoded = {value: encode(value) for value in set(listed)}
    return list(map(encoded.__getitem__, listed))


def interleaved(parts: Iterable[Cells], count: int) -> str:
    """`count` rows one after another, each made of its share of every part."""
    merged: list[Cells] = [""]
    for part in parts:
        if isinstance(part, str) and isinstance(merged[-1], str):
            merged[-1] += part
        else:
            merged.append(part)
    pieces = [part if isinstance(part, str) else "" for part in merged] * count
    for place, part in enumerate(merged):
        if isinstance(part, list):
            pieces[place :: len(merged)] = part
    return "".join(pieces)


def blocks(count: int) -> Sequence[slice]:
    """Rows are written a block at a time, which keeps the pieces in the processor's cache."""
    return [slice(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK)]
