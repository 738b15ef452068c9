"""Cutting a test into blocks of rows, in the form that the core works on."""

from collections.abc import Callable, Iterator, Sequence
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


def blocks(likelihood: Likelihood, hypotheses: Sequence[Hypothesis]) -> Iterator[Block]:
    count = len(likelihood)
    for rows in slices(count, BLOCK):
        part = likelihood.take(rows) if count > BLOCK else likelihood
        cut = [_cut(hypothesis, rows, likelihood.place) for hypothesis in hypotheses]
        if all(map(_movable, cut)) and (centred := part.centred(cut)):
            part, origin = centred
            yield Block(rows, part, [_moved(hypothesis, origin) for hypothesis in cut], origin)
        else:
            yield Block(rows, part.anchored(cut), cut, 0.0)


def pick(values: Floats, rows: Ints | slice) -> Floats:
    """Those rows of an array, unless its one element stands for all of them."""
    return values if len(values) == 1 else values[rows]


def narrowed(hypothesis: Kind, rows: Ints) -> Kind:
    """Some rows of a block's hypothesis."""
    return cast("Kind", hypothesis.each(lambda values: pick(values, rows)))


def _cut(hypothesis: Hypothesis, rows: slice, place: Callable[[Prior], Prior]) -> Hypothesis:
    def compact(values: Floats) -> Floats:
        part = pick(values, rows)
        return part if len(part) == 1 or (part.strides[0] and (part != part[0]).any()) else part[:1]

    if isinstance(hypothesis, Point):
        return Point(compact(hypothesis.value))
    intervals: list[tuple[Floats, Floats]] = []
    for ends in hypothesis.intervals:
        low, high = map(compact, ends)
        if intervals and ((intervals[-1][1] == low) & (intervals[-1][0] <= low) & (low <= high)).all():
            low = intervals.pop()[0]
        intervals.append((low, high))
    return Region(tuple(intervals), place(hypothesis.prior).each(compact))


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
