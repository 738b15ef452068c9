"""Dicts of arrays and pandas frames. Neither needs polars, and pandas is never imported here."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import pairwise
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayesdsl.arrays import Array
from bayesdsl.data.columns import Cell, Cells, Numbers, Stored, gather
from bayesdsl.data.numerals import Convention
from bayesdsl.data.spelling import quoted
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError

FRAME = "the data frame"


def numbered(name: str) -> Callable[[int], str]:
    return lambda row: f"row {row + 1} of {name}"


def stored(name: str, column: Any) -> Stored:
    """One column from a list, a NumPy array or a pandas series."""
    if _is_pandas(column):
        return _from_pandas(name, column)
    if isinstance(column, np.ma.MaskedArray):
        return _from_objects(name, column.tolist())
    if isinstance(column, Sequence):
        return _from_objects(name, column)
    return _from_array(name, np.asarray(column))


def read_mapping(
    columns: Mapping[Any, Any], reading: Reading, source: str, convert: Callable[[str, Any], Stored] = stored
) -> Contents:
    header, values = [str(name) for name in columns], list(columns.values())
    lengths = [_length(name, column) for name, column in zip(header, values, strict=True)]
    for name, length in zip(header, lengths, strict=True):
        if length != lengths[0]:
            raise SpecError(
                f"the columns differ in length: {quoted(header[0])} has {lengths[0]:,} values "
                f"and {quoted(name)} has {length:,}",
                hint="give every column one value for each row, with None or NaN where it is missing",
            )
    _check_indexes(header, values)
    return Contents(
        header,
        lengths[0] if lengths else 0,
        lambda at: convert(header[at], values[at]),
        numbered(source),
        convention=Convention(reading.decimal),
    )


def read_pandas(frame: Any, reading: Reading) -> Contents:
    """A frame's columns, and the levels of its index that have names of their own."""
    if frame.columns.nlevels > 1:
        raise SpecError(f"{FRAME} has more than one row of column names", hint="give each column one name")
    header = [str(name) for name in frame.columns]
    width = len(header)
    levels = [at for at, name in enumerate(frame.index.names) if name is not None and str(name) not in header]
    header += [str(frame.index.names[at]) for at in levels]

    def load(at: int) -> Stored:
        column = frame.iloc[:, at] if at < width else frame.index.get_level_values(levels[at - width])
        return stored(header[at], column)

    # pandas gives this name to the column of row names in a file written by R or by itself.
    shown = ["" if name == "Unnamed: 0" else name for name in header]
    convention, labels = Convention(reading.decimal), partial(_index_labels, frame.index)
    return Contents(shown, len(frame), load, numbered(FRAME), convention=convention, row_labels=labels)


def _index_labels(index: Any) -> Array | None:
    if index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index))):
        return None
    labels = (":".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in index)
    return np.array([label.removesuffix(" 00:00:00") for label in labels], object)


def in_use(codes: Array, categories: Sequence[Cell], ordered: bool = False) -> Cells:
    """Declared categories in their order, less those that no row has."""
    signed = codes if codes.dtype.kind == "i" else codes.astype(np.min_scalar_type(-1 - len(categories)))
    return Cells(signed, categories, declared=True, ordered=ordered).occurring()


def _is_pandas(column: Any) -> bool:
    return type(column).__module__.partition(".")[0] == "pandas"


def _check_indexes(header: Sequence[str], columns: Sequence[Any]) -> None:
    """Series are joined by position, but pandas would join those with the same labels by label."""
    named = zip(header, columns, strict=True)
    indexes = [
        (name, column.index) for name, column in named if _is_pandas(column) and hasattr(column, "index")
    ]
    for (first, one), (second, other) in pairwise(indexes):
        if not one.equals(other) and set(one) == set(other):
            cause = f"the series {quoted(first)} and {quoted(second)} have the same index in another order"
            raise SpecError(cause, hint="pass `pd.DataFrame(columns)`, which joins them by their index")


def _length(name: str, column: Any) -> int:
    shape = getattr(column, "shape", None)
    if shape is None and isinstance(column, Sequence) and not isinstance(column, str | bytes):
        return len(column)
    if shape is not None and len(shape) == 1:
        return int(shape[0])
    given = f"an array of shape {tuple(shape)}" if shape else f"a single {type(column).__name__}"
    raise SpecError(f"column {quoted(name)} must be a list or a one-dimensional array, not {given}")


def _from_pandas(name: str, column: Any) -> Stored:
    dtype = column.dtype
    if dtype.name == "category":
        categorical = getattr(column, "array", column)
        categories = [to_cell(name, value) for value in categorical.categories]
        return in_use(categorical.codes, categories, bool(categorical.ordered))
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_array(name, column.to_numpy())
    if dtype.kind in "fiu":
        values = column.to_numpy(dtype=float, na_value=np.nan)
        if dtype.kind == "f" or not (np.abs(values) >= 2**53).any():
            return Numbers(values)
    if dtype.name == "object":  # pandas would take True and 1 for one value
        return _from_objects(name, column.tolist())
    codes, distinct = column.factorize()
    return Cells(codes, [to_cell(name, value) for value in distinct.tolist()])


def _from_array(name: str, array: Array) -> Stored:
    if array.dtype.kind in "fiu":
        array = array.astype(np.float32) if array.dtype == np.float16 else array
        numbers = Numbers(array)
        # R's NA is a signalling NaN, which `np.fmin` and `np.nanmax` do not pass over.
        return numbers if numbers.finite else Numbers(np.where(np.isnan(array), np.nan, array))
    if array.dtype.kind == "b":
        return in_use(array, ["FALSE", "TRUE"])
    if array.dtype.kind in "Mm":
        distinct, codes = np.unique(array, return_inverse=True)
        texts = np.datetime_as_string(distinct, "auto") if array.dtype.kind == "M" else map(str, distinct)
        return Cells(codes, ["" if text == "NaT" else str(text) for text in texts])
    return _from_objects(name, array.tolist())


def _from_objects(name: str, values: Sequence[Any]) -> Stored:
    kinds = set(map(type, values))
    if kinds == {str}:
        return gather(values)
    if kinds <= {float, np.float64, type(None)}:
        return Numbers(np.array(values, dtype=float))
    if kinds == {int} and (integers := np.array(values)).dtype.kind == "i":
        return Numbers(integers)
    if kinds <= {int, float, type(None)} and not any(abs(value) >= 2**53 for value in values if value):
        return Numbers(np.array(values, dtype=float))
    return gather([to_cell(name, value) for value in values])


def to_cell(name: str, value: Any) -> Cell:
    if isinstance(value, str):
        return str(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return ""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, date | time | timedelta | np.datetime64 | np.timedelta64):
        return str(value).removesuffix(" 00:00:00") if value == value else ""
    if isinstance(value, Integral):  # as text if it is too long for a float, so that ids stay apart
        return float(value) if abs(int(value)) < 2**53 else str(value) if abs(int(value)) < 10**309 else inf
    if isinstance(value, Real | Decimal):
        return float(value) if value == value else ""
    if isinstance(value, complex | Mapping | Sequence | set | np.ndarray):
        raise SpecError(f"column {quoted(name)} holds a {type(value).__name__}, not numbers or labels")
    return str(value)
