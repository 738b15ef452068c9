"""The raw observations of a test of one parameter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.results.records import Note

_BY_ROW = ("values", "other", "level", "group", "weights", "exposure", "controls")


@dataclass(frozen=True)
class Sample:
    """The observations behind one response, or one pair of variables, in the order of the file."""

    values: Floats
    facts: Mapping[str, str]  # the names of what was observed: response, group, first, second, x, y...
    other: Floats | None = None  # the second variable of a pair
    level: Array | None = None  # 0 or 1: which of two groups
    group: Ints | None = None  # which `by` group; None when there is only one
    labels: Columns = field(default_factory=dict)  # of the `by` groups, or of the pairs in `matrix`
    weights: Floats | None = None  # how many observations each row stands for
    exposure: Floats | None = None  # of each count
    controls: Floats | None = None  # the columns that a partial correlation holds constant
    rounding: float = 0.0  # spread that is only the rounding error of a subtraction
    notes: tuple[Note, ...] = ()
    # Many pairs at once, as x columns, y columns and each pair's place in both; `values` is the first.
    matrix: tuple[Sequence[Floats], Sequence[Floats], Ints, Ints] | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def groups(self) -> int:
        return len(next(iter(self.labels.values()))) if self.labels else 1

    @property
    def codes(self) -> Ints:
        """Each row's `by` group."""
        return np.zeros(len(self), dtype=np.intp) if self.group is None else self.group

    def take(self, rows: Array | slice) -> "Sample":
        columns = {name: getattr(self, name) for name in _BY_ROW}
        return replace(self, **{name: values[rows] for name, values in columns.items() if values is not None})

    def by_group(self) -> list["Sample"]:
        """Each `by` group as a sample of its own."""
        if self.group is None:
            return [self]
        order, alone = np.argsort(self.group, kind="stable"), replace(self, group=None, labels={})
        ends = np.cumsum(np.bincount(self.group, minlength=self.groups))[:-1]
        return [alone.take(rows) for rows in np.split(order, ends)]

    def minus(self, second: Floats) -> "Sample":
        largest = max(np.abs(self.values).max(), np.abs(second).max())
        return replace(self, values=self.values - second, rounding=float(2 * np.finfo(float).eps * largest))
