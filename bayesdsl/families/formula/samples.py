"""The data of a formula, one sample for each response in `cbind()` and each group in `by`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Array, Columns, Floats
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.errors import SpecError
from bayesdsl.interpreter.observations import Variable, responses, subset
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.rows import Rows, apart
from bayesdsl.interpreter.variables import spelling
from bayesdsl.numerics.batches import slices
from bayesdsl.syntax import tree


class Sample(NamedTuple):
    """The rows that have every variable, so that all models see the same ones."""

    response: Floats
    columns: Sequence[Numeric | Factor]


class Samples(NamedTuple):
    each: Sequence[Sample]
    labels: Columns  # what tells them apart
    response: str | None  # None for several

    def rows(self, question: Question) -> Rows:
        return question.rows(self.labels, {"n": np.array([len(sample.response) for sample in self.each])})

    def stretches(self, rows: Rows) -> list[slice]:
        """The rows of the result that belong to each sample."""
        return slices(len(rows), len(rows) // len(self.each))


def read_samples(question: Question, left: tree.Node, variables: Sequence[Variable]) -> Samples:
    each: list[Sample] = []
    labels: dict[str, list[Array]] = {}
    nodes = responses(left)
    question.data.expect((node, "numeric") for node in nodes)
    for node in nodes:
        seen = question.data.observe([(node, "numeric"), *variables])
        if len(nodes) > 1:
            key = apart("response", seen.labels)
            labels.setdefault(key, []).append(np.full(seen.groups, spelling(node), dtype=object))
        for name, levels in seen.labels.items():
            labels.setdefault(name, []).append(levels)
        if seen.groups == 1:
            each.append(Sample(seen.numbers(0), seen.columns[1:]))
            continue
        for chosen in np.split(np.argsort(seen.group, kind="stable"), np.bincount(seen.group).cumsum()[:-1]):
            each.append(
                Sample(seen.numbers(0)[chosen], [subset(column, chosen) for column in seen.columns[1:]])
            )
    whole = {name: np.concatenate(parts) for name, parts in labels.items()}
    return Samples(each, whole, spelling(nodes[0]) if len(nodes) == 1 else None)


def check_levels(factor: Factor, name: str, node: tree.Node, fixed: bool) -> None:
    if len(factor.levels) < 2:
        cause = f"`{name}` has one level only, `{factor.levels[0]}`, so it separates no groups"
        raise SpecError(cause, node.span)
    if fixed and len(factor.levels) > limits.FIXED_LEVELS:
        raise SpecError(
            f"`{name}` has {len(factor.levels):,} levels; a fixed factor may have {limits.FIXED_LEVELS:,}",
            node.span,
            f"if it names subjects or items, write `(1 | {name})`",
        )


@contextmanager
def blaming(stretch: slice) -> Iterator[None]:
    """Have a fault in one sample name that sample."""
    try:
        yield
    except SpecError as fault:
        fault.row = stretch.start + (fault.row or 0)
        raise
