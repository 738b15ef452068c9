"""Every regression on a subset of the predictors, from one pass over the rows.

A model's Bayes factor needs only its size and 1 - R^2. That comes from orthogonal projections
wherever predictors are nearly collinear or the fit nearly perfect, so that those keep their digits.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # which loads `linalg` only if it is used

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.errors import SpecError, listing
from bayesdsl.evaluators import model_space
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.rescaling import unit_of

_EPSILON = 2.0**-52
_DEPENDENT = 2e-14  # what is left of a column, against its parts' sizes, when only rounding is left
_DISTINCT = 0.03  # the least that is left of each unit column, where cross-products will do
_FEW = 64  # models
_BLOCK = 2**16  # numbers worked on at once, so that they stay in the processor's cache


class Triangle(NamedTuple):
    """R of the QR decomposition of the centred, unit-length predictors and, last, the response."""

    factor: Floats
    error: float  # that rounding may cause in ln BF
    lengths: Floats  # of the centred columns


def triangle(
    predictors: Sequence[Floats], response: Floats, labels: Sequence[str], counts: Floats | None = None
) -> Triangle:
    """Refuses, by their `labels`, predictors that are collinear or that fit the response perfectly.

    Each row stands for `counts` observations.
    """
    n, size = len(response) if counts is None else round(counts.sum()), len(predictors) + 1
    if n <= size:
        raise SpecError(
            f"the model with {_named(labels)} is saturated: its {size} coefficients leave none of the "
            f"{n} rows to estimate the error",
            hint="use fewer terms",
        )
    columns = np.array([*predictors, response])
    units = unit_of(np.maximum(columns.max(axis=1), -columns.min(axis=1)))
    columns /= units[:, None]
    means = np.average(columns, axis=1, weights=counts)
    columns -= means[:, None]
    columns -= np.average(columns, axis=1, weights=counts, keepdims=True)
    if counts is not None:  # rows of zeros keep the triangle square, however few the distinct rows
        columns = np.hstack([columns * np.sqrt(counts), np.zeros((size, size))])
    step = max(_BLOCK // size, 8 * size)
    blocks = [np.linalg.qr(columns[:, rows].T, mode="r") for rows in slices(columns.shape[1], step)]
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
    return Triangle(
        factor, _EPSILON * float(n * inverse[:, -1].sum() + n**0.5 * inverse.max()), lengths * units
    )


def unexplained(factor: Floats, models: Bools, contains: Bools) -> Floats:
    """1 - R^2 of each model. All of a formula's submodels share their work, if kept terms come first."""
    kept = int(np.argmin([*models[0], False]))
    inner = contains[kept:, kept:]
    nested = len(models) > _FEW and models[:, :kept].all()
    every = model_space.submodels(inner, len(models)) if nested else None
    if every is not None and np.array_equal(model_space.masks(models[:, kept:]), every):
        result, margins = np.empty(len(models)), model_space.masks(inner).tolist()
        for masks, residual in _swept(factor[kept:, kept:].T[:, :, None], np.zeros(1, np.intp), margins):
            result[np.searchsorted(every, masks) if any(margins) else masks] = residual
        return np.minimum(result, 1)
    corners = [triangles[:, -1, -1] for _, triangles in factorised(factor, models)]
    return np.minimum(np.square(np.concatenate(corners)), 1)


def factorised(factor: Floats, models: Bools) -> Iterator[tuple[Ints, Floats]]:
    """For a few models at a time: the places of their columns, and the triangle of those and the response.

    Models are brought to one size with further columns, orthogonal to all, which have places past the terms.
    """
    terms = models.shape[1]
    # Cross-products are several times quicker, and keep enough digits unless columns nearly repeat.
    gram = None
    if np.abs(factor.diagonal()).min() > _DISTINCT:
        gram = np.eye(2 * terms + 1)
        gram[: terms + 1, : terms + 1] = factor.T @ factor
    for some in slices(len(models), max(1, 8 * _BLOCK // (terms + 1) ** 2)):
        sizes = models[some].sum(axis=1)
        places = np.argsort(~models[some], axis=1, kind="stable")[:, : sizes.max()]
        places += (terms + 1) * (np.arange(sizes.max()) >= sizes[:, None])
        columns = np.column_stack([places, np.full(len(places), terms)])
        if gram is None:
            yield places, np.linalg.qr(scipy.linalg.block_diag(factor, np.eye(terms)).T[columns].mT).R
        else:
            yield places, np.linalg.cholesky(gram.take(columns[:, :, None] * len(gram) + columns[:, None])).mT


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
