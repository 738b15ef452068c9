"""Putting tables together."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Columns, Ints, row_count


class Flat(NamedTuple):
    """An analysis as one table."""

    columns: dict[str, Array]
    logs: Collection[str] = ()  # the columns of Bayes factors, held as logs since they can outrun the floats

    @property
    def length(self) -> int:
        return row_count(self.columns)

    def plain(self) -> Columns:
        with np.errstate(over="ignore"):
            return self.columns | {name: np.exp(self.columns[name]) for name in self.logs}


def repeated(length: int, /, **values: object) -> dict[str, Array]:
    """Columns that each hold one value throughout."""
    return {name: np.broadcast_to(np.array(value), length) for name, value in values.items()}


def words(items: Sequence[str | None]) -> Array:
    return np.array(items, dtype=object)


def apart(name: str, taken: Collection[str]) -> str:
    """A column's name, marked if one of our own columns has it already."""
    return apart(f"{name}_", taken) if name in taken else name


def joined(parts: Sequence[Columns]) -> Columns:
    """Tables with the same columns, one under another."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts else {}


def stacked(parts: Mapping[int, Columns], labels: Columns) -> Columns:
    """Tables that each belong to one row of the result as one table, led by those rows' `labels`."""
    parts = {row: part for row, part in parts.items() if part}
    lengths = [row_count(part) for part in parts.values()]
    return labelled(joined(list(parts.values())), labels, np.repeat(list(parts), lengths))


def labelled(columns: Columns, labels: Columns, owners: Ints | slice = slice(None)) -> Columns:
    """The table, led by `labels`. `owners` says which of them each of its lines takes."""
    return {**{apart(name, columns): values[owners] for name, values in labels.items()}, **columns}


def with_gaps(values: Array, places: Ints, length: int) -> Array:
    """The values at their `places` in a longer array, which is missing elsewhere."""
    numeric = values.dtype.kind in "fiu"
    whole = np.full((length, *values.shape[1:]), np.nan if numeric else None, float if numeric else object)
    whole[places] = values
    return whole
