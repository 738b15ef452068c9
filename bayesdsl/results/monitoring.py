"""A sequential analysis: the Bayes factor after each observation, and where it first became compelling."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats
from bayesdsl.results.model import Steps


@dataclass(frozen=True)
class Monitoring:
    steps: Steps
    threshold: float
    hypotheses: Sequence[str]
    rows: int  # of the result

    @cached_property
    def log_bf(self) -> Floats:
        """ln BF against the baseline, shaped (steps, hypotheses)."""
        return self.steps.evidence.log_marginal - self.steps.evidence.log_marginal[:, :1]

    @cached_property
    def crossings(self) -> tuple[Floats, Array]:
        """For each row, the first n at which a hypothesis led all others by the threshold, and its name."""
        ranked = np.sort(self.log_bf, axis=1)
        crossed = np.flatnonzero(ranked[:, -1] - ranked[:, -2] >= np.log(self.threshold))
        rows, first = np.unique(self.steps.row[crossed], return_index=True)
        at, winner = np.full(self.rows, np.nan), np.full(self.rows, None)
        at[rows] = self.steps.n[crossed[first]]
        winner[rows] = np.array(self.hypotheses, dtype=object)[self.log_bf[crossed[first]].argmax(axis=1)]
        return at, winner

    def table(self) -> Columns:
        logs = zip(self.hypotheses, self.log_bf.T, strict=True)
        return {"n": self.steps.n} | {f"log_bf:{name}": column for name, column in logs}
