"""The evidence in a table of counts as its observations arrive."""

from collections.abc import Callable

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.families.contingency.counts import check_size
from bayesdsl.interpreter import sequential
from bayesdsl.numerics.batches import slices
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.model import Steps

STEP_CELLS = 200_000  # of running tables, held at a time


def running(
    arrivals: Ints,
    final: Floats,
    groups: Ints,
    evidence_of: Callable[[Floats, Ints], Evidence],
    every: int = 1,
) -> Steps:
    """The evidence after every few observations. `evidence_of` evaluates tables for given result rows.

    `arrivals` is each observation's cell, numbered through the groups' tables in turn. Each row of the
    result has its last table in `final`, and its group in `groups`.
    """
    _, height, width = final.shape
    size = height * width
    group, cell = np.divmod(arrivals, size)
    row, n, source = sequential.lay_out(np.bincount(group), groups)
    check_size(len(row), height, width)
    cell = cell[np.argsort(group, kind="stable")][source]
    # One running count serves all the rows of the result, less the tables of those before.
    before = np.cumsum(final, axis=0) - final
    looks = (n % every == 0) | (n == np.bincount(group)[groups[row]])
    so_far, parts = np.zeros((1, size)), []
    for block in slices(len(row), 1 + STEP_CELLS // size):
        so_far = so_far[-1] + np.cumsum(cell[block, None] == np.arange(size), axis=0)
        tables = so_far.reshape(-1, height, width) - before[row[block]]
        if (rows := row[block][looks[block]]).size:
            parts.append(evidence_of(tables[looks[block]], rows))
    return Steps(row[looks], n[looks], Evidence.stacked(parts))
