"""The columns that a term adds to the design matrix."""

import math
from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.linear.groups import distinct_rows
from bayesdsl.evaluators.linear.reduction import Parts, Reduced, Rows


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
    """The term's columns in these rows, leaving out its random factors."""
    parts = reduced.parts[term]
    coded = zip(parts.fixed, codings(reduced, term), strict=True)
    factors = (coding[reduced.codes[name][rows.cell]] for name, coding in coded)
    return crossed([_numeric_part(reduced, parts, rows)[:, None], *factors])


def _numeric_part(reduced: Reduced, parts: Parts, rows: Rows) -> Floats:
    """A product of centred variables multiplies factors as it is, and is centred again if it stands alone."""
    if not (parts.numeric and parts.fixed):
        return rows.values[:, parts.column]
    column = reduced.columns[parts.column - 1]
    return rows.values[:, parts.column] + column.mean / column.spread * rows.values[:, 0]


def orthogonal_blocks(reduced: Reduced) -> list[Bools]:
    """The terms, split into as many blocks as are orthogonal to one another and share no g.

    Two terms are orthogonal, once centred, if an arbitrary mixture of each one's columns is.
    """
    rng, rows, mixtures = np.random.default_rng(0), reduced.rows, []
    for term, parts in zip(reduced.design.terms, reduced.parts, strict=True):
        group, groups = reduced.grouping(parts.random)
        weights = rng.normal(size=groups)[group]
        for name in parts.fixed:
            effects = rng.normal(size=reduced.levels[name])
            weights *= (effects - (name not in term.indicators) * effects.mean())[reduced.codes[name]]
        mixture = _numeric_part(reduced, parts, rows) * weights[rows.cell]
        mixture /= np.linalg.norm(mixture) + 1e-100
        mixtures.append(mixture - rows.values[:, 0] * (rows.values[:, 0] @ mixture / reduced.n))
    numeric = np.array([bool(parts.numeric) and not parts.random for parts in reduced.parts])
    linked = np.abs(np.inner(mixtures, mixtures)) > 1e-13
    linked |= np.outer(numeric, numeric) | np.eye(len(linked), dtype=bool)
    for _ in range(len(linked).bit_length()):
        linked = linked @ linked
    return [block for block, _ in distinct_rows(linked)]
