"""Cutting a test into blocks of rows, in the form that the core works on."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar, cast

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point, Prior, Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.priors import DISTRIBUTIONS
from bayesdsl.numerics.batches import slices

BLOCK = 4096

Kind = TypeVar("Kind", bound=Hypothesis)


class Block(NamedTuple):
    """Some rows of a test, about (parameter - origin). A constant array of a hypothesis has one element."""

    rows: slice
    likelihood: Likelihood
    hypotheses: list[Hypothesis]
    origin: Floats | float


def blocks(likelihood: Likelihood, hypotheses: Sequence[Hypothesis]) -> Iterable[Block]:
    if (count := len(likelihood)) <= BLOCK:
        return [_block(slice(None), likelihood, hypotheses)] if count else []
    return (
        _block(rows, likelihood.take(rows), [narrowed(hypothesis, rows) for hypothesis in hypotheses])
        for rows in slices(count, BLOCK)
    )


def _block(rows: slice, likelihood: Likelihood, hypotheses: Sequence[Hypothesis]) -> Block:
    cut = [_placed(hypothesis.compact, likelihood) for hypothesis in hypotheses]
    if (centred := likelihood.centred(cut)) and all(map(_movable, cut)):
        part, origin = centred
        return Block(rows, part, [_moved(hypothesis, origin) for hypothesis in cut], origin)
    return Block(rows, likelihood.anchored(cut), cut, 0.0)


def pick(values: Floats, rows: Ints | slice) -> Floats:
    """Those rows of an array, unless its one element stands for all of them."""
    return values if len(values) == 1 else values[rows]


def narrowed(hypothesis: Kind, rows: Ints | slice) -> Kind:
    """Some rows of a block's hypothesis."""
    return cast("Kind", hypothesis.each(lambda values: pick(values, rows)))


def _placed(hypothesis: Hypothesis, likelihood: Likelihood) -> Hypothesis:
    if isinstance(hypothesis, Point) or (prior := likelihood.place(hypothesis.prior)) is hypothesis.prior:
        return hypothesis
    return Region(hypothesis.intervals, prior)


def _movable(hypothesis: Hypothesis) -> bool:
    if isinstance(hypothesis, Point):
        return True
    prior = hypothesis.prior
    return prior.link is None and DISTRIBUTIONS[prior.name].axis.low == -np.inf


def _moved(hypothesis: Hypothesis, origin: Floats) -> Hypothesis:
    if isinstance(hypothesis, Point):
        return Point(hypothesis.value - origin)
    prior = hypothesis.prior
    distribution = DISTRIBUTIONS[prior.name]
    arguments = tuple(
        value - origin if name in distribution.locations else value
        for name, value in zip(distribution.arguments, prior.arguments, strict=True)
    )
    intervals = tuple((low - origin, high - origin) for low, high in hypothesis.intervals)
    return Region(intervals, Prior(prior.name, arguments))
