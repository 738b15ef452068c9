"""The array types that pass between stages."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]
Columns: TypeAlias = Mapping[str, Array]
"""A table: arrays of one length, holding numbers (NaN where there is none), truth values or text."""


def row_count(table: Columns) -> int:
    """The length of a table that has at least one column."""
    return len(next(iter(table.values())))


def every(truths: Bools) -> bool:
    """`truths.all()`, in a fifth of the time for a short array, which a test in a loop notices."""
    return int(np.count_nonzero(truths)) == truths.size
