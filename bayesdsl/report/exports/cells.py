"""Whole columns as text at once, since a million rows cannot wait for a loop over their cells."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat
from typing import Any, TypeAlias

import numpy as np
import orjson

from bayesdsl.arrays import Array
from bayesdsl.results.analysis import Analysis
from bayesdsl.results.notation import spec_text

Cells: TypeAlias = bytes | list[bytes]
"""One text for each row, or one for them all."""


def cells(values: Array, encode: Callable[[Any], bytes], missing: bytes) -> Cells:
    """Numbers in full, with `missing` for any that is not finite; anything else through `encode`."""
    if (values == values[:1]).all():
        return _each(values[:1], encode, missing)[0]
    return _each(values, encode, missing)


def _each(values: Array, encode: Callable[[Any], bytes], missing: bytes) -> list[bytes]:
    if values.dtype.kind in "fiub":
        text = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
        return text[1:-1].replace(b"null", missing).split(b",")
    listed = values.tolist()
    encoded = {value: encode(value) for value in set(listed)}
    return list(map(encoded.__getitem__, listed))


def interleaved(parts: Iterable[Cells], count: int) -> bytes:
    """`count` rows one after another, each made of its share of every part."""
    merged: list[Cells] = [b""]
    for part in parts:
        if isinstance(part, bytes) and isinstance(merged[-1], bytes):
            merged[-1] += part
        else:
            merged.append(part)
    columns = [repeat(part, count) if isinstance(part, bytes) else part for part in merged]
    return b"".join(chain.from_iterable(zip(*columns, strict=True)))


def blocks(count: int) -> Sequence[slice]:
    """Rows are written a block at a time, which keeps the pieces in the processor's cache."""
    return [slice(start, min(start + 4096, count)) for start in range(0, count, 4096)]


def directions(analysis: Analysis) -> dict[str, Array]:
    """Which way each row's evidence points, and how strongly."""
    best, second, _ = analysis.leaders
    even = analysis.strength == "none"
    favours, over = (np.where(even, np.array(None), analysis.names(each)) for each in (best, second))
    return {"favours": favours, "over": over, "strength": analysis.strength}


def prior_text(analysis: Analysis) -> str:
    """The priors as a spec would state them."""
    return "; ".join(
        spec_text(prior.notation) + (f" under {prior.hypothesis}" if prior.hypothesis else "")
        for prior in analysis.priors
    )
