"""The groups that `by` makes of a table's rows."""

from collections.abc import Mapping
from functools import reduce

import numpy as np

from bayesdsl.arrays import Bools, Columns, Ints
from bayesdsl.data.columns import Factor


def numbered(by: Mapping[str, Factor], rows: int) -> tuple[Ints, int, Columns]:
    """Each row's group, the number of groups, and their levels. The first column varies slowest.

    The factors have no gaps, and only the combinations of levels that occur are groups.
    """
    group: Ints = np.zeros(rows, np.intp)
    groups, chosen = 1, dict[str, Ints]()
    for name, factor in by.items():
        size = len(factor.levels)
        if chosen:
            pairs, group = np.unique(group * size + factor.codes, return_inverse=True)
        else:
            pairs, group = np.arange(size), factor.codes
        chosen = {other: codes[pairs // size] for other, codes in chosen.items()} | {name: pairs % size}
        groups = len(pairs)
    labels = {name: np.array(by[name].levels, dtype=object)[codes] for name, codes in chosen.items()}
    return group, groups, labels


def with_gaps_as_level(factor: Factor) -> Factor:
    """The factor with only the levels that occur, and a last level NA for any missing values."""
    occurring, codes = np.unique(factor.codes % (len(factor.levels) + 1), return_inverse=True)
    return Factor(codes, tuple(np.array([*factor.levels, "NA"], dtype=object)[occurring]))


def emptied(by: Mapping[str, Factor], kept: Bools) -> list[str]:
    """The names of the groups that have none of the `kept` rows."""
    if not by:
        return []
    placed = reduce(np.logical_and, (factor.present for factor in by.values()))
    factors = {name: factor.subset(placed) for name, factor in by.items()}
    group, groups, labels = numbered(factors, int(np.count_nonzero(placed)))
    empty = np.flatnonzero(np.bincount(group[kept[placed]], minlength=groups) == 0)
    return [":".join(levels[at] for levels in labels.values()) for at in empty]
