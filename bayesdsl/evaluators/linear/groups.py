"""Array operations on rows that fall into groups."""

import math
from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Array, Bools, Floats, Ints
from bayesdsl.numerics.batches import slices

_DEPENDENT = 1e-11  # what is left of a column that the earlier ones span, relative to its length
_CACHE = 2**17  # numbers in an array that stays in the cache


def blocks(length: int, size: int) -> list[slice]:
    """Cut `length` items, which need `size` numbers each, into runs that fit the cache."""
    return slices(length, _CACHE // max(size, 1))


def project(matrix: Floats, columns: int) -> tuple[Floats, Floats]:
    """The first `columns` rows of the QR triangle, and the sums of squares they leave of later columns."""
    if columns > 8 * (matrix.shape[1] - columns):  # then forming the basis would double the work
        root = np.asarray(np.linalg.qr(matrix, mode="r"), float)
        top = np.pad(root[:columns], ((0, max(columns - len(root), 0)), (0, 0)))
        return top, np.square(root[columns:, columns:]).sum(axis=0)
    basis, root = np.linalg.qr(matrix[:, :columns])
    along = basis.T @ matrix[:, columns:]
    top = np.zeros((columns, matrix.shape[1]))
    top[: len(root)] = np.hstack([root, along])
    rest = matrix[:, columns:].T - along.T @ basis.T if columns else matrix.T
    return top, np.square(rest).sum(axis=1)


def totals(group: Ints, values: Floats) -> Floats:
    """The sum in each group, along the last axis."""
    if values.ndim == 1:
        return np.asarray(np.bincount(group, values), float)
    if len(values) < len(group) // 64:
        return np.array([totals(group, each) for each in values])
    # Many short rows are summed in one call, each into groups of its own.
    groups = group + (group.max() + 1) * np.arange(len(values))[:, None]
    return totals(groups.ravel(), values.ravel()).reshape(len(values), -1)


def combinations(factors: Sequence[tuple[Array, int]], length: int) -> tuple[Ints, int]:
    """Number, in order, the combinations that occur of these (codes, count of levels); also count them."""
    (first, size), *rest = factors or [(np.zeros(length, np.intp), 1)]
    few = size * math.prod(levels for _, levels in rest) < 2**15  # narrow numbers are quicker to combine
    key: Array = first.astype(np.int16 if few else np.intp)
    for codes, levels in rest:
        if size * levels > 2**62:
            key, size = _renumbered(key, size)
        key *= levels
        key += codes
        size *= levels
    return _renumbered(key.astype(np.intp, copy=False), size)


def _renumbered(key: Ints, size: int) -> tuple[Ints, int]:
    if size > 8 * len(key):
        distinct, inverse = np.unique(key, return_inverse=True)
        return inverse, len(distinct)
    occurs = np.zeros(size, bool)
    occurs[key] = True
    count = int(np.count_nonzero(occurs))
    return (key if count == size else (occurs.cumsum() - 1)[key]), count


def parents(inner: Ints, count: int, outer: Ints) -> Ints | None:
    """The outer group of each of the `count` inner groups, or None if they are not nested."""
    parent = np.empty(count, np.intp)
    parent[inner] = outer
    return parent if (parent[inner] == outer).all() else None


def places(parent: Ints) -> Ints:
    """Number from 0 the items that share each parent."""
    order, sizes = np.argsort(parent, kind="stable"), np.bincount(parent)
    place = np.empty(len(parent), np.intp)
    place[order] = np.arange(len(parent)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return place


def split_off(values: Floats, sizes: Ints, steps: int) -> tuple[Floats, Floats]:
    """The first `steps` rows of each group's QR triangle, and what they leave of the later columns.

    Groups are runs of rows with these `sizes`. Modified Gram-Schmidt, on all groups at once.
    """
    rest, starts = np.array(values.T, order="C"), sizes.cumsum() - sizes
    lengths = np.sqrt(np.add.reduceat(np.square(rest[:steps]), starts, axis=1))
    triangles = np.zeros((len(sizes), steps, len(rest)))
    for step in range(steps):
        length = np.sqrt(np.add.reduceat(np.square(rest[step]), starts))
        length[length <= _DEPENDENT * lengths[step]] = np.inf
        direction = rest[step] / np.repeat(length, sizes)
        along = np.add.reduceat(rest[step:] * direction, starts, axis=1)
        rest[step:] -= np.repeat(along, sizes, axis=1) * direction
        triangles[:, step, step:] = along.T
    return triangles, rest[steps:].T


def distinct_rows(table: Bools) -> list[tuple[Bools, Ints]]:
    """Each distinct row, with the places where it occurs."""
    group, _ = combinations([(column, 2) for column in table.T if column.any()], len(table))
    members = np.split(np.argsort(group, kind="stable"), np.bincount(group).cumsum()[:-1])
    return [(table[each[0]], each) for each in members if len(each)]
