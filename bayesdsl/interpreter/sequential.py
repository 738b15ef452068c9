"""The steps of `sequential = TRUE`, for a model whose evidence follows from running statistics."""

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Ints
from bayesdsl.errors import SpecError

SUMMARIES = "a sequential analysis needs the observations, not their summaries"


def lay_out(lengths: Ints, group: Ints) -> tuple[Ints, Ints, Ints]:
    """Each step's result row, its sample size, and its place among all the groups' observations in turn."""
    if (steps := int(lengths[group].sum())) > limits.ROWS:
        raise SpecError(f"this sequential analysis has {steps:,} steps; the limit is {limits.ROWS:,}")
    row = np.repeat(np.arange(len(group)), lengths[group])
    step = np.arange(steps) - (np.cumsum(lengths[group]) - lengths[group])[row]
    return row, step + 1, (np.cumsum(lengths) - lengths)[group[row]] + step
