"""Every regression on a subset of the predictors, from one pass over the rows.

A model's Bayes factor needs only its size and 1 - R^2. That comes from orthogonal projections, never
from cross-products, so near-collinear predictors and near-perfect fits keep their digits.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError, listing
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.rescaling import near_one

_EPSILON = 2.0**-52
_DEPENDENT = 2e-14  # what is left of a column, against its parts' sizes, when only rounding is left
_BLOCK = 2**16  # numbers worked on at once, so that they stay in the processor's cache


class Triangle(NamedTuple):
    """R of the QR decomposition of the centred, unit-length predictors and, last, the response."""

    factor: Floats
    error: float  # that rounding may cause in ln BF


def triangle(predictors: Sequence[Floats], response: Floats, labels: Sequence[str]) -> Triangle:
    """Refuses, by their `labels`, predictors that are collinear or that fit the response perfectly."""
    n, size = len(response), len(predictors) + 1
    if n <= size:
        raise SpecError(
            f"the model with {_named(labels)} is saturated: its {size} coefficients leave none of the "
            f"{n} rows to estimate the error",
            hint="use fewer terms",
        )
    columns = near_one(np.array([*predictors, response]))
    means = columns.mean(axis=1)
    columns -= means[:, None]
    columns -= columns.mean(axis=1, keepdims=True)
    step = max(_BLOCK // size, 8 * size)
    blocks = [np.linalg.qr(columns[:, rows].T, mode="r") for rows in slices(n, step)]
    factor = np.linalg.qr(np.vstack(blocks), mode="r") if len(blocks) > 1 else blocks[0]
    lengths = np.maximum(np.sqrt(np.square(factor).sum(axis=0)), _EPSILON**2)
    factor /= lengths
    np.fill_diagonal(factor, np.where(np.abs(factor.diagonal()) < _EPSILON, _EPSILON, factor.diagonal()))
    with np.errstate(all="ignore"):  # past the first dependent column, the inverse may overflow
        inverse = np.abs(np.linalg.inv(factor))
        dependent = ~((1 + np.abs(means) * n**0.5 / lengths) @ inverse < 1 / _DEPENDENT)
    if dependent.any():
        column = int(dependent.argmax())
        weights = inverse[: column + 1, column]
        raise _dependence(labels, np.flatnonzero(weights[:-1] > 1e-7 * weights.max()), column)
    return Triangle(factor, _EPSILON * float(n * inverse[:, -1].sum() + n**0.5 * inverse.max()))


def unexplained(factor: Floats, margins: Sequence[int], models: Ints) -> Floats:
    """1 - R^2 for the `submodels(margins)`. Predictors before the varying ones are in every model."""
    kept = len(factor) - 1 - len(margins)
    result = np.empty(len(models))
    for masks, residual in _swept(factor[kept:, kept:].T[:, :, None], np.zeros(1, np.intp), margins):
        result[masks if len(models) == 1 << len(margins) else np.searchsorted(models, masks)] = residual
    return np.minimum(result, 1)


def _swept(columns: Floats, masks: Ints, margins: Sequence[int]) -> Iterator[tuple[Ints, Floats]]:
    """Modified Gram-Schmidt on every branch at once: each term is either left out or projected out.

    `columns` is shaped (terms still to be decided and the response, coordinates, models so far).
    """
    for term in range(len(margins) + 1 - len(columns), len(margins)):
        if columns.size > _BLOCK and len(masks) > 1:
            half = len(masks) // 2
            yield from _swept(columns[:, :, :half], masks[:half], margins)
            yield from _swept(columns[:, :, half:], masks[half:], margins)
            return
        allowed = masks & margins[term] == margins[term] if margins[term] else slice(None)
        pivot, rest = columns[0][:, allowed], columns[1:, :, allowed]
        slopes = np.einsum("cik,ik->ck", rest, pivot) / np.einsum("ik,ik->k", pivot, pivot)
        columns = np.concatenate([columns[1:], rest - slopes[:, None] * pivot], axis=2)
        masks = np.concatenate([masks, masks[allowed] | 1 << term])
    yield masks, np.einsum("ik,ik->k", columns[0], columns[0])


def _dependence(labels: Sequence[str], parts: Ints, column: int) -> SpecError:
    others = _named([labels[part] for part in parts])
    if not others:
        name = f"`{labels[column]}`" if column < len(labels) else "the response"
        return SpecError(f"{name} has the same value in every row")
    if column == len(labels):
        return SpecError(
            f"the model with {others} fits the response perfectly, so its Bayes factor is infinite",
            hint="was the response computed from these columns?",
        )
    return SpecError(
        f"`{labels[column]}` is collinear with {others}: the data cannot tell their effects apart",
        hint="leave one of them out",
    )


def _named(labels: Sequence[str]) -> str:
    return listing(f"`{label}`" for label in labels)
