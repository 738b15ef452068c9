"""The columns that a term adds to the design matrix."""

import math
from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.reduction import Reduced, Rows


def rotated(values: Floats) -> Floats:
    """Reflect the first axis onto an orthonormal basis: the constant (but for its sign), then contrasts.

    Priors are spherical within a term, so any orthonormal contrasts give the same model.
    """
    root = math.sqrt(len(values))
    along = values.sum(axis=0) / root
    result: Floats = values - (values[0] + along) / (root + 1)
    result[0] = along
    return result


def contrasts(levels: int) -> Floats:
    return rotated(np.eye(levels))[1:].T


def codings(reduced: Reduced, term: int) -> list[Floats]:
    """For each fixed factor of the term, a matrix with a row for each level."""
    whole = reduced.design.terms[term].indicators
    return [
        np.eye(reduced.levels[name]) if name in whole else contrasts(reduced.levels[name])
        for name in reduced.parts[term].fixed
    ]


def width(reduced: Reduced, term: int) -> int:
    """The number of the term's columns, for each combination of its random factors."""
    whole = reduced.design.terms[term].indicators
    return math.prod(reduced.levels[name] - (name not in whole) for name in reduced.parts[term].fixed)


def crossed(blocks: Sequence[Floats]) -> Floats:
    """In each row, every product of one column from each block; the last block varies fastest."""
    result = blocks[0]
    for block in blocks[1:]:
        result = (result[:, :, None] * block[:, None, :]).reshape(
            len(result), result.shape[1] * block.shape[1]
        )
    return result


def columns(reduced: Reduced, term: int, rows: Rows) -> Floats:
    """The term's columns in these rows, leaving out its random factors.

    A product of centred variables multiplies factors as it is, and is centred again in a term of its own.
    """
    parts = reduced.parts[term]
    numeric = rows.values[:, parts.column]
    if parts.numeric and parts.fixed:
        column = reduced.columns[parts.column - 1]
        numeric = numeric + column.mean / column.spread * rows.values[:, 0]
    coded = zip(parts.fixed, codings(reduced, term), strict=True)
    return crossed([numeric[:, None], *(coding[reduced.codes[name][rows.cell]] for name, coding in coded)])
