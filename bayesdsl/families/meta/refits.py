"""A meta-analysis done again on some of its studies: cumulatively, or with each left out in turn."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from bayesdsl.arrays import Array, Columns, Ints
from bayesdsl.families.meta.studies import Studies
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.columns import labelled
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.records import Estimate

Subset: TypeAlias = Callable[[int, int], Ints]
"""The studies to keep, from their number and the place of the one in turn."""


def up_to(count: int, at: int) -> Ints:
    return np.arange(at + 1)


def all_but(count: int, at: int) -> Ints:
    return np.delete(np.arange(count), at)


def subsets(by_row: Iterable[Studies], kept: Subset) -> list[tuple[int, str, Studies]]:
    """For each study of each row: the row, the study's name and the studies kept, unless none are."""
    return [
        (row, studies.names[at], studies.take(places))
        for row, studies in enumerate(by_row)
        for at in range(len(studies))
        if len(places := kept(len(studies), at))
    ]


class Refits(NamedTuple):
    """The evidence and the estimate for each subset of the studies."""

    row: Ints
    study: Array
    size: Ints
    evidence: Evidence
    estimate: Estimate | None

    def table(self, rows: Rows) -> Columns:
        logs = self.evidence.log_marginal - self.evidence.log_marginal[:, :1]
        columns = {f"log_bf:{name}": column for name, column in zip(rows.hypotheses, logs.T, strict=True)}
        estimate = self.estimate._asdict() if self.estimate else {}
        return labelled({"study": self.study, **columns, **estimate}, rows.names, self.row)
