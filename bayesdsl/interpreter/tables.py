"""Building the tables that any family offers beside its Bayes factors."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayesdsl.arrays import Array, Columns, Floats, Ints
from bayesdsl.interpreter.rows import Rows, apart

ROBUSTNESS = 2 ** np.array([-2, -1, -0.5, 0, 0.5, 1, 2])  # times a scale, to show how much it matters


def words(items: Sequence[str | None]) -> Array:
    return np.array(items, dtype=object)


def against_baseline(names: Sequence[str], log_marginal: Floats) -> dict[str, Array]:
    """A column `log_bf:<name>` for each hypothesis but the first, which they are compared with."""
    log_bf = log_marginal[:, 1:] - log_marginal[:, :1]
    return {f"log_bf:{name}": column for name, column in zip(names[1:], log_bf.T, strict=True)}


def joined(parts: Sequence[Columns]) -> Columns:
    """Tables with the same columns, one under another."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts else {}


def stacked(parts: Mapping[int, Columns], labels: Columns) -> Columns:
    """Tables that each belong to one row of the result as one table, led by those rows' `labels`."""
    parts = {row: part for row, part in parts.items() if part}
    lengths = [len(next(iter(part.values()))) for part in parts.values()]
    return labelled(joined(list(parts.values())), labels, np.repeat(list(parts), lengths))


def labelled(columns: Columns, labels: Columns, owners: Ints | slice = slice(None)) -> Columns:
    """The table, led by `labels`. `owners` says which of them each of its lines takes."""
    return {**{apart(name, columns): values[owners] for name, values in labels.items()}, **columns}


def row_labels(rows: Rows) -> Columns:
    """The inputs that tell rows apart: first those of the samples, then those of `cases` and sweeps."""
    inputs = rows.inputs
    return {name: inputs[name] for name in rows.varying}
