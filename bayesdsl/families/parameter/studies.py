"""The studies that `meta()` pools."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.errors import Span, SpecError
from bayesdsl.interpreter import values
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.domains import REAL, whole_from
from bayesdsl.interpreter.observations import Dataset
from bayesdsl.syntax import tree


def read_studies(checker: Checker) -> "Studies":
    call = checker.call("meta")
    assert call is not None
    given = values.bind(call, ["t", "n", "n1", "n2"], required=1)
    if given.keys() - {"t"} not in ({"n"}, {"n1", "n2"}):
        raise SpecError("`meta()` takes `t` with `n`, or `t` with `n1` and `n2`", call.span)
    if columns := all(isinstance(node, tree.Name) for node in given.values()) and checker.has_data:
        for node in given.values():
            checker.variable(node, "numeric")
        if checker.data.by:
            raise SpecError("`meta()` pools all the rows, so it takes no `by`", checker.written.place("by"))
    return Studies(given, columns, call.span)


@dataclass(frozen=True)
class Studies:
    """The vectors of `meta(t = ..., n = ...)`: typed out, or columns of the data."""

    given: Mapping[str, tree.Node]
    columns: bool
    span: Span

    def table(self, data: Dataset) -> Mapping[str, Floats]:
        given = self.given
        if self.columns:
            seen = data.observe([(node, "numeric") for node in given.values()])
            found = {name: seen.numbers(position) for position, name in enumerate(given)}
        else:
            found = {name: values.numbers(node) for name, node in given.items()}
        count = len(found["t"])
        for name, column in found.items():
            if len(column) not in (1, count):
                raise SpecError(
                    f"`{name}` has {len(column):,} values, but `t` has {count:,}", given[name].span
                )
            domain = REAL if name == "t" else whole_from(2 if name == "n" else 1)
            if (bad := domain.first_outside(column)) is not None:
                raise SpecError(
                    f"study {bad + 1}: `{name}` must be {domain.phrase}, not {column[bad]:.15g}",
                    given[name].span,
                )
        if "n1" in found and (small := found["n1"] + found["n2"] < 3).any():
            raise SpecError(
                f"study {small.argmax() + 1}: two groups need at least 3 observations in all", self.span
            )
        return {name: np.broadcast_to(column, count) for name, column in found.items()}
