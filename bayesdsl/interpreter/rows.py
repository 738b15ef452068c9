"""The rows of a result: every line of `cases` and group of the data, by every combination of sweeps."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.errors import Span, SpecError


@dataclass(frozen=True)
class Axis:
    """Columns that vary together. `place` names one of their rows in a message."""

    columns: Columns
    length: int
    varying: tuple[str, ...] = ()
    place: Callable[[int], str] | None = None
    span: Span | None = None


class Rows:
    """The product of the axes, the last varying fastest. `rows[name]` is one float for each row."""

    def __init__(self, axes: Sequence[Axis], hidden: frozenset[str], width: int, tests: int) -> None:
        self._axes = axes
        self._count = math.prod(axis.length for axis in axes)
        most = min(limits.ROWS, limits.SPEC_ROWS // tests) * 2 // max(width, 2)
        if self._count > most:
            longest = max(axes, key=lambda axis: axis.length)
            cause = f"the values in this test combine into {self._count:,} rows; the limit is {most:,}"
            cause += f" in a spec of {tests:,} tests" * (tests * limits.ROWS > limits.SPEC_ROWS)
            raise SpecError(cause, longest.span, "to pair values up instead of crossing them, use `cases`")
        self._home = {name: position for position, axis in enumerate(axes) for name in axis.columns}
        self._hidden = hidden
        self.labels = axes[0].varying  # the inputs that name the groups of the data
        self.varying = tuple(name for axis in axes for name in axis.varying)

    def __len__(self) -> int:
        return self._count

    def __contains__(self, name: str) -> bool:
        return name in self._home

    def __getitem__(self, name: str) -> Floats:
        position = self._home[name]
        return self._spread(np.asarray(self._axes[position].columns[name], dtype=float), position)

    @property
    def inputs(self) -> Mapping[str, Array]:
        return {
            name: self._spread(self._axes[position].columns[name], position)
            for name, position in self._home.items()
            if name not in self._hidden
        }

    @property
    def group(self) -> Ints:
        """The group of the data that each row belongs to."""
        return self._spread(np.arange(self._axes[0].length), 0)

    @property
    def case(self) -> Ints:
        """The line of `cases` that each row belongs to."""
        return self._spread(np.arange(self._axes[1].length), 1)

    def compact(self, name: str) -> Floats:
        """Like `rows[name]`, but a single number stays one element."""
        column = self._axes[self._home[name]].columns[name]
        return np.asarray(column, dtype=float) if len(column) == 1 else self[name]

    def constant(self, name: str) -> float | None:
        """The value, if it is written as a single number."""
        axis = self._axes[self._home[name]]
        return float(axis.columns[name][0]) if axis.length == 1 else None

    def place(self, row: int) -> str:
        """Names a row in a message: "line 4 of studies.csv, n = 20". Empty if there is only one."""
        positions = np.unravel_index(row, [axis.length for axis in self._axes if axis.length > 1] or [1])
        moving = iter(positions)
        parts = []
        for axis in self._axes:
            at = int(next(moving)) if axis.length > 1 else 0
            if axis.place:
                parts.append(axis.place(at))
            else:
                parts += [f"{name} = {_shown(axis.columns[name][at])}" for name in axis.varying]
        return ", ".join(parts)

    def _spread(self, values: Array, position: int) -> Array:
        if len(values) == self._count:
            return values
        if len(values) == 1:
            return np.broadcast_to(values, self._count)
        faster = math.prod(axis.length for axis in self._axes[position + 1 :])
        return np.tile(np.repeat(values, faster), self._count // (len(values) * faster))


def _shown(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def apart(name: str, taken: Collection[str]) -> str:
    """A column's name, marked if one of our own inputs has it already."""
    return apart(f"{name}_", taken) if name in taken else name
