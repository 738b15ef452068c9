"""Why a model has no Bayes factor that can be computed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from bayesdsl.arrays import Bools
from bayesdsl.errors import SpecError, listing
from bayesdsl.evaluators.linear.design import Design


class Divergence(Exception):
    """An integrand has not died away by the largest g, as happens when a model fits perfectly."""


def named(design: Design, terms: Iterable[int]) -> str:
    return listing([f"`{design.terms[term].label}`" for term in terms] or ["the intercept alone"])


def perfect_fit(design: Design, terms: Iterable[int], row: int | None = None) -> SpecError:
    return SpecError(
        f"the model with {named(design, terms)} fits the response perfectly, "
        "which leaves no error to weigh its effects against",
        hint="check that the response was not computed from these terms, and that rows are not duplicated",
        row=row,
    )


def collinear(design: Design, terms: Iterable[int]) -> SpecError:
    return SpecError(
        f"the columns of {named(design, terms)} are collinear: one is a weighted sum of the others "
        "and the intercept",
        hint="drop one of these terms, or check that there are more rows than slopes in every group",
    )


def too_many_variances(design: Design, count: int, row: int) -> SpecError:
    return SpecError(
        f"{len(design.response):,} rows say too little about the variances of {count} terms "
        "for their Bayes factors to be computed accurately",
        hint="test fewer interactions, as with `(a + b + c)^2`, which also takes away their random slopes",
        row=row,
    )


def inaccurate(design: Design, terms: Iterable[int], row: int | None = None) -> SpecError:
    return SpecError(
        f"the model with {named(design, terms)} cannot be computed accurately",
        hint="drop terms that nearly repeat one another, or that leave almost no error",
        row=row,
    )


@contextmanager
def in_rows(first: int, rows: int = 1) -> Iterator[None]:
    """Have a fault that names a response count from this one, with so many rows of results for each."""
    try:
        yield
    except SpecError as fault:
        fault.row = (first + (fault.row or 0)) * rows
        raise


@contextmanager
def naming(design: Design, models: Bools) -> Iterator[None]:
    """Turn the ways in which an integral fails into a fault that names the terms of these models."""
    try:
        yield
    except Divergence:
        raise perfect_fit(design, np.flatnonzero(models.any(axis=0)).tolist()) from None
    except np.linalg.LinAlgError:
        raise inaccurate(design, np.flatnonzero(models.any(axis=0)).tolist()) from None
