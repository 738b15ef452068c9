"""The rows that are screened, after those of their reference sample if they are `newdata`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.interpreter.observations import Observations
from bayesdsl.results.columns import words


@dataclass(frozen=True)
class Observed:
    columns: tuple[Numeric | Factor, ...]
    group: Ints  # each row's `by` group
    by: Columns  # one value for each `by` group
    weights: Floats | None
    reference: int = 0  # how many of the rows are only fitted, and get no result

    @classmethod
    def of(cls, seen: Observations) -> Self:
        return cls(seen.columns, seen.group, seen.labels, seen.weights)

    def before(self, new: Self) -> Self:
        """Append the `new` rows to these, their reference sample. `by` groups are matched by name."""
        names = [list(zip(*each.by.values(), strict=True)) or [()] for each in (self, new)]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names[0] + names[1]))}
        return type(self)(
            tuple(map(_joined, self.columns, new.columns)),
            np.append(self.group, np.array([numbers[name] for name in names[1]])[new.group]),
            {header: words([name[place] for name in numbers]) for place, header in enumerate(self.by)},
            None if self.weights is None else np.append(self.weights, np.zeros(len(new.group))),
            len(self.group),
        )

    def only(self, shown: Ints) -> Self:
        """Keep only the `by` groups that contain these rows of the result."""
        if len(shown) == len(self.group):
            return self
        left = np.unique(self.group[self.reference + shown])
        rows = np.flatnonzero(np.isin(self.group, left))
        return type(self)(
            tuple(column.take(rows) for column in self.columns),
            np.searchsorted(left, self.group[rows]),
            {name: levels[left] for name, levels in self.by.items()},
            None if self.weights is None else self.weights[rows],
            len(rows) - len(shown),
        )


def _joined(reference: Numeric | Factor, new: Numeric | Factor) -> Numeric | Factor:
    """One column of the reference and then the new rows. A level that the reference lacks becomes missing."""
    if isinstance(reference, Factor) and isinstance(new, Factor):
        known = {level: code for code, level in enumerate(reference.levels)}
        codes = np.array([*(known.get(level, -1) for level in new.levels), -1])[new.codes]
        return Factor(np.append(reference.codes, codes), reference.levels)
    assert isinstance(reference, Numeric)
    assert isinstance(new, Numeric)
    return Numeric(np.append(reference.values, new.values))
