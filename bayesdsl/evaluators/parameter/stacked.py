"""Likelihoods that were made apart, such as those of several samples, as the rows of one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.numerics.quadrature import Mark


@dataclass(frozen=True)
class Stacked(Likelihood):
    """Row i is row `line[i]` of `parts[part[i]]`. All the parts lie on the identity axis."""

    part: Ints
    line: Ints
    parts: Sequence[Likelihood]

    @classmethod
    def of(cls, parts: Sequence[Likelihood], rows: Sequence[Ints]) -> Likelihood:
        """`rows` says where the lines of each part go, in ascending order."""
        if len(parts) == 1:
            return parts[0]
        order, sizes = np.concatenate(rows).argsort(), list(map(len, rows))
        lines = np.concatenate([np.arange(size) for size in sizes])
        return cls(np.arange(len(parts)).repeat(sizes)[order], lines[order], tuple(parts))

    @property
    def estimate(self) -> Floats:
        return self._gathered(lambda own, _: own.estimate)

    def error(self) -> Floats:
        return self._gathered(lambda own, rows: own.error() + np.zeros(len(rows)))

    def log_likelihood(self, position: Floats) -> Floats:
        position = position + np.zeros(len(self))
        return self._gathered(lambda own, rows: own.log_likelihood(position[:, rows]))

    def peak(self) -> Mark:
        return Mark(*self._gathered(lambda own, _: np.array(np.broadcast_arrays(*own.peak()))))

    def classical(self, null: Floats, side: int) -> Columns:
        found = [own.classical((null + np.zeros(len(self)))[rows], side) for own, rows in self._own]
        order = np.concatenate([rows for _, rows in self._own]).argsort()
        return {name: np.concatenate([each[name] for each in found])[order] for name in found[0]}

    @cached_property
    def _own(self) -> list[tuple[Likelihood, Ints]]:
        order = self.part.argsort(kind="stable")
        each = np.split(order, np.flatnonzero(np.diff(self.part[order])) + 1)
        return [(self.parts[self.part[rows[0]]].take(self.line[rows]), rows) for rows in each]

    def _gathered(self, value: Callable[[Likelihood, Ints], Floats]) -> Floats:
        order = np.concatenate([rows for _, rows in self._own]).argsort()
        return np.concatenate([value(own, rows) for own, rows in self._own], axis=-1)[..., order]
