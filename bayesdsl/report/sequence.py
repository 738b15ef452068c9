"""The steps of a sequential analysis, which its table, figure and CSV share."""

import numpy as np

from bayesdsl.arrays import Ints
from bayesdsl.results.analysis import Analysis


def step_rows(analysis: Analysis) -> Ints:
    """The result row to which each line of the table `sequential` belongs."""
    steps = analysis.tables["sequential"]
    starts = np.diff(steps["n"]) <= 0
    for name in analysis.varying:
        if name != "n":
            starts |= steps[name][1:] != steps[name][:-1]
    return np.concatenate([[0], np.cumsum(starts)])
