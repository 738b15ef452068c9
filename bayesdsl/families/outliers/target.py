"""What is screened: the columns inside `outliers(...)`, or the design matrix of its formula."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.errors import Span, SpecError
from bayesdsl.families.outliers.evaluators.samples import Variables
from bayesdsl.interpreter import observations
from bayesdsl.interpreter.variables import Term, Variable, term_name, typeable
from bayesdsl.results.records import Note

_NUMBERED = 100  # rows that show whether a column only numbers them


@dataclass(frozen=True)
class Target:
    span: Span
    names: tuple[str, ...]  # of the variables that are `read`, any response first
    read: tuple[observations.Variable, ...]
    terms: tuple[Term, ...] | None  # of a regression
    dotted: bool = False  # whether `.` chose columns
    notes: tuple[Note, ...] = ()

    def variables(self, columns: Sequence[Numeric | Factor]) -> Variables:
        """The evaluator's columns, from those that were read."""
        numbers = [column.values for column in columns if isinstance(column, Numeric)]
        if self.terms is None:
            return Variables(self.names, numbers)
        predictors = dict.fromkeys(variable for term in self.terms for variable in term)
        found = dict(zip(predictors, columns[1:], strict=True))
        present = {frozenset(term) for term in ((), *self.terms)}
        codings = [
            [_coding(found[each], frozenset(term) - {each} in present) for each in term]
            for term in self.terms
        ]
        check_width(sum(math.prod(map(len, coding)) for coding in codings), len(numbers[0]), self.span)
        names, design, numeric = [], [], []
        for term, coding in zip(self.terms, codings, strict=True):
            for levels in product(*coding):
                names.append(term_name(term))
                design.append(_column(term, levels, found))
                numeric.append(all(level is None for level in levels))
        return Variables([*names, self.names[0]], [*design, numbers[0]], np.array([*numeric, True]))

    def warnings(self, variables: Variables) -> tuple[Note, ...]:
        """A warning for each column that `.` selected but that only numbers the rows."""
        return tuple(
            Note("numbering", {"name": name, "advice": f"id = {typeable(name)}"}, warning=True)
            for name, column in zip(variables.names, variables.columns, strict=True)
            if self.dotted and _counts_rows(column)
        )


def check_width(columns: int, rows: int, span: Span) -> None:
    most = min(limits.OUTLIER_COLUMNS, limits.OUTLIER_CELLS // max(rows, 1))
    if columns > most:
        hint = "a factor makes one column for each level; to screen its groups one by one, use `by`"
        raise SpecError(
            f"this makes {columns:,} columns; the limit is {most:,}", span, hint if rows else None
        )


def _counts_rows(column: Floats) -> bool:
    """Whether the first rows only rise, mostly by exactly 1, as subject numbers do."""
    steps = np.diff(np.minimum(np.abs(column[:_NUMBERED]), limits.COUNT))
    return bool((steps >= 1).all() and 2 * np.count_nonzero(steps == 1) > max(len(steps), 8))


def _coding(column: Numeric | Factor, has_margin: bool) -> Sequence[int | None]:
    """The levels that get an indicator. As in R, the first does so only if the term's margin is absent."""
    return [None] if isinstance(column, Numeric) else range(has_margin, len(column.levels))


def _column(term: Term, levels: Sequence[int | None], found: dict[Variable, Numeric | Factor]) -> Floats:
    first, *rest = (
        column.values
        if isinstance(column, Numeric)
        else np.where(column.codes < 0, np.nan, column.codes == level)
        for column, level in zip((found[each] for each in term), levels, strict=True)
    )
    with np.errstate(over="ignore", invalid="ignore"):  # the evaluator names a column that is too large
        return math.prod(rest, start=first)
