"""Groups that can be found without hashing, since each subject's trials stand together.

A sorted key is grouped in a quarter of the time. Conditions alternate within a subject, so if they are few,
each cell of the design is taken by itself, and grouped by subject alone.
"""

import math
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import polars as pl

from bayesdsl.data.series import SAMPLE

MOST_CELLS = 4  # each takes a pass over the table
FEWEST_TRIALS = 20  # of a subject, on average


class Runs(NamedTuple):
    number: pl.Expr  # sorted, and the same throughout a run
    cells: list[pl.Expr]  # conditions, of which each row meets exactly one


def in_runs(keys: Mapping[str, pl.Series]) -> Runs | None:
    """Finds a key that seems to have one long run for each value, if the others have few values."""
    samples = {name: key.gather_every(len(key) // SAMPLE + 1) for name, key in keys.items()}
    subject = max(keys, key=lambda name: samples[name].n_unique())
    ids, sample = keys[subject], samples[subject]
    if len(sample.rle()) > sample.n_unique() or len(ids.head(SAMPLE).rle()) > SAMPLE / FEWEST_TRIALS:
        return None
    others = {name: key for name, key in keys.items() if name != subject}
    if any(key.dtype.is_float() or samples[name].n_unique() > MOST_CELLS for name, key in others.items()):
        return None
    choices = [[pl.col(name).eq_missing(code) for code in _codes(key)] for name, key in others.items()]
    if math.prod(map(len, choices)) > MOST_CELLS:
        return None
    ascending = not ids.has_nulls() and ids.is_sorted()
    number = pl.col(subject).set_sorted() if ascending else pl.col(subject).rle_id()
    return Runs(number, [pl.all_horizontal(True, *cell) for cell in product(*choices)])


def _codes(key: pl.Series) -> list[int | None]:
    """The whole numbers that it may hold, but no more than show that they are too many."""
    low, high = key.min(), key.max()
    span = range(low, high + 1) if isinstance(low, int) and isinstance(high, int) else range(0)
    return [*span[: MOST_CELLS + 1], *[None] * key.has_nulls()]
