"""One of two likelihoods in each row, for a test whose assumption holds in some rows only."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Bools, Columns, Floats, Ints
from bayesdsl.evaluators.parameter.blocks import narrowed, pick
from bayesdsl.evaluators.parameter.hypotheses import Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.numerics.axes import Transform
from bayesdsl.numerics.quadrature import Mark


@dataclass(frozen=True)
class Either(Likelihood):
    """`relaxed` in the rows that are `rejected`, and `strict` in the others. Both have all the rows."""

    rejected: Bools
    strict: Likelihood
    relaxed: Likelihood

    @classmethod
    def of(cls, rejected: Bools, strict: Likelihood, relaxed: Likelihood) -> Likelihood:
        return relaxed if rejected.all() else cls(rejected, strict, relaxed) if rejected.any() else strict

    @property
    def axis(self) -> Transform:  # type: ignore[override]
        return self.strict.axis

    @property
    def estimate(self) -> Floats:
        return self._merged(lambda part, rows: {"": part.estimate})[""]

    def log_likelihood(self, position: Floats) -> Floats:
        return self._merged(lambda part, rows: {"": part.log_likelihood(position[:, rows])})[""]

    def peak(self) -> Mark:
        return Mark(**self._merged(lambda part, rows: part.peak()._asdict()))

    def classical(self, null: Floats, side: int) -> Columns:
        return self._merged(lambda part, rows: part.classical(pick(null, rows), side))

    def shortcut(self, region: Region) -> tuple[Floats, Floats]:
        def attempt(part: Likelihood, rows: Ints) -> Columns:
            value, error = part.shortcut(narrowed(region, rows)) or (np.full(len(rows), np.nan), np.zeros(1))
            return {"value": value, "error": error}

        found = self._merged(attempt)
        return found["value"], found["error"]

    def _merged(self, compute: Callable[[Likelihood, Ints], Columns]) -> dict[str, Floats]:
        """Each likelihood's results in its own rows, which run along the last axis; NaN where it has none."""
        merged: dict[str, Floats] = {}
        for likelihood, chosen in ((self.relaxed, self.rejected), (self.strict, ~self.rejected)):
            if (rows := np.flatnonzero(chosen)).size:
                for name, values in compute(likelihood.take(rows), rows).items():
                    blank = np.full((*values.shape[:-1], len(self)), np.nan)
                    merged.setdefault(name, blank)[..., rows] = values
        return merged
