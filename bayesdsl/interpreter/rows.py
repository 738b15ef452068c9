"""The rows of a result: every group of the data and line of `cases`, by every combination of sweeps."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.errors import Span, SpecError


class Dimension(NamedTuple):
    """Columns that vary together."""

    columns: Columns
    length: int
    varying: tuple[str, ...] = ()
    span: Span | None = None


@dataclass(eq=False)
class Rows:
    """The product of the dimensions, the last varying fastest. `rows[label]` is one float for each row."""

    dimensions: Sequence[Dimension]  # the groups, any cases, then each sweep
    groups: Ints  # the places of the first dimension's groups among those that the family observed
    hypotheses: Sequence[str] = ()  # as the spec names them
    spans: Mapping[str, Span | None] = field(default_factory=dict)  # of each sweep; None for a default
    hidden: frozenset[str] = frozenset()  # single numbers that are not shown as inputs

    def __post_init__(self) -> None:
        self._count = math.prod([dimension.length for dimension in self.dimensions])
        self._home = {label: at for at, each in enumerate(self.dimensions) for label in each.columns}

    def __len__(self) -> int:
        return self._count

    def __contains__(self, label: str) -> bool:
        return label in self._home

    def __getitem__(self, label: str) -> Floats:
        position = self._home[label]
        return self._spread(np.asarray(self.dimensions[position].columns[label], dtype=float), position)

    @property
    def labels(self) -> tuple[str, ...]:
        """The inputs that name the groups of the data."""
        return self.dimensions[0].varying

    @property
    def varying(self) -> tuple[str, ...]:
        return tuple([label for dimension in self.dimensions for label in dimension.varying])

    @property
    def inputs(self) -> Mapping[str, Array]:
        return {
            label: self._spread(self.dimensions[position].columns[label], position)
            for label, position in self._home.items()
            if label not in self.hidden
        }

    @property
    def names(self) -> Columns:
        """The inputs that tell rows apart: first those of the groups, then those of `cases` and sweeps."""
        inputs = self.inputs
        return {label: inputs[label] for label in self.varying}

    @property
    def group(self) -> Ints:
        """The group of the data that each row belongs to."""
        return self._spread(self.groups, 0)

    @property
    def case(self) -> Ints:
        """The line of `cases` that each row belongs to."""
        return self._spread(np.arange(self.dimensions[1].length), 1)

    @cached_property
    def log_prior(self) -> Floats:
        """Prior log probabilities of the hypotheses. Those with no `P()` share the rest equally."""
        names = self.hypotheses
        stated = {name: self[f"P({name})"] for name in names if f"P({name})" in self}
        if not stated:
            return np.full((1, len(names)), -math.log(len(names)))
        total, free = np.sum(list(stated.values()), axis=0), len(names) - len(stated)
        wrong = total > 1 - 1e-15 if free else np.abs(total - 1) > 1e-9
        if wrong.any():
            row = int(wrong.argmax())
            need = "leave nothing for the other hypotheses" if free else "should add up to 1"
            span = self.spans[f"P({list(stated)[-1]})"]
            raise SpecError(f"the prior probabilities add up to {total[row]:.10g}, and {need}", span, row=row)
        rest = (1 - total) / max(free, 1)
        return np.log(np.column_stack([stated.get(name, rest) for name in names]))

    def compact(self, label: str) -> Floats:
        """Like `rows[label]`, but a single number stays one element."""
        column = self.dimensions[self._home[label]].columns[label]
        return np.asarray(column, dtype=float) if len(column) == 1 else self[label]

    def constant(self, label: str) -> float | None:
        """The value, if it is written as a single number."""
        dimension = self.dimensions[self._home[label]]
        return float(dimension.columns[label][0]) if dimension.length == 1 else None

    def stated(self, label: str) -> bool:
        """Whether the spec or `cases` gave this number, and it is not a default."""
        return self.spans.get(label) is not None

    def only(self, kept: Ints) -> "Rows":
        """The rows of some of the groups."""
        first, *others = self.dimensions
        columns = {label: values[kept] for label, values in first.columns.items()}
        first = first._replace(columns=columns, length=len(kept))
        return replace(self, dimensions=[first, *others], groups=self.groups[kept])

    def having(self, numbers: Columns) -> "Rows":
        """These rows with new values for some settings, each of which is one number and not a `P()`."""
        dimensions = list(self.dimensions)
        for label, values in numbers.items():
            dimensions[self._home[label]] = Dimension({label: values}, 1, (), self.spans[label])
        rows = Rows(dimensions, self.groups, self.hypotheses, self.spans, self.hidden)
        if self.hypotheses:
            rows.log_prior = self.log_prior
        return rows

    def place(self, row: int, line: Callable[[int], str] | None) -> str:
        """Names a row in a message, as "line 4 of studies.csv, n = 20". `line` names one of `cases`."""
        parts = []
        for position, dimension in reversed(list(enumerate(self.dimensions))):
            row, at = divmod(row, dimension.length)
            if line and position == 1:
                parts.append(line(at))
            else:
                parts += [
                    f"{name} = {_shown(dimension.columns[name][at])}" for name in dimension.varying[::-1]
                ]
        return ", ".join(reversed(parts))

    def _spread(self, values: Array, position: int) -> Array:
        if len(values) == self._count:
            return values
        if len(values) == 1:
            return np.broadcast_to(values, self._count)
        faster = math.prod(dimension.length for dimension in self.dimensions[position + 1 :])
        return np.tile(np.repeat(values, faster), self._count // (len(values) * faster))


def _shown(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
