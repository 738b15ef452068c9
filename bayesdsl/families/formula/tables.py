"""The tables of a formula's results. Each field is a column; one that does not apply is None.

`term` holds the terms themselves, which only an export turns into their labels.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from bayesdsl.arrays import Array, Bools, Columns, Floats, Ints
from bayesdsl.evaluators.linear.design import Term
from bayesdsl.results.columns import words
from bayesdsl.results.records import Estimate

INTERCEPT = Term((), "(Intercept)")
CUT_POINT = Term((), "(cut point)")
SIZE = Term((), "(size)")


class Effects(NamedTuple):
    """Inclusion probabilities and Bayes factors. Those of a term that cannot be estimated are NaN."""

    term: Array
    prior: Floats
    posterior: Floats
    log_bf_matched: Floats
    log_bf_all: Floats
    log_bf_error: Floats | None = None  # of a search: the standard error of `log_bf_matched`


class EffectSizes(NamedTuple):
    term: Array
    F: Floats
    df1: Floats
    df2: Floats
    p_value: Floats
    eta_squared: Floats  # partial
    eta_squared_lower: Floats
    eta_squared_upper: Floats


class Estimated(NamedTuple):
    """Means or coefficients: posterior means with credible intervals."""

    term: Array
    level: Array
    estimate: Floats
    lower: Floats
    upper: Floats
    standardised: Floats | None = None  # a slope, in SDs of the response for each SD of its variable
    inclusion: Floats | None = None  # of the term, where estimates are averaged over models
    ratio: Floats | None = None  # where effects are logs of ratios
    ratio_lower: Floats | None = None
    ratio_upper: Floats | None = None
    category: Array | None = None  # of an ordinal response


class Differences(NamedTuple):
    """Contrasts of one model: first minus second, or a slope where there are no two levels."""

    term: Array
    of: Array | None  # of a simple effect: the term that it is an effect of
    within: Array | None  # and where the interaction's other variables stand
    first: Array
    second: Array
    paired_by: Array
    difference: Floats
    lower: Floats
    upper: Floats
    ratio: Floats | None
    ratio_lower: Floats | None
    ratio_upper: Floats | None
    delta: Floats
    delta_lower: Floats
    delta_upper: Floats
    t: Floats | None = None
    df: Floats | None = None
    log_bf: Floats | None = None
    log_bf_error: Floats | None = None
    prior_odds: Floats | None = None
    log_posterior_odds: Floats | None = None


class Descriptives(NamedTuple):
    term: Array  # None for the response as a whole
    level: Array
    n: Ints
    mean: Floats
    sd: Floats
    median_survival: Floats | None = None  # NaN where more than half outlive the study
    rate: Floats | None = None  # of counts with an offset: their total over the total exposure


Table: TypeAlias = Effects | EffectSizes | Estimated | Differences | Descriptives
Lines = TypeVar("Lines", Estimated, Differences, Descriptives)


def concatenated(parts: Sequence[Lines]) -> Lines:
    columns: list[Any] = [
        None if each[0] is None else np.concatenate(each) for each in zip(*parts, strict=True)
    ]
    return type(parts[0])(*columns)


def lines_of(table: Lines, lines: Bools) -> Lines:
    columns: list[Any] = [None if column is None else column[lines] for column in table]
    return type(table)(*columns)


def ratios_of(table: Estimated | Differences) -> Estimate | None:
    if table.ratio is None or table.ratio_lower is None or table.ratio_upper is None:
        return None
    return Estimate(table.ratio, table.ratio_lower, table.ratio_upper)


def repeated(value: object, count: int) -> Array:
    column = np.empty(count, object)
    column.fill(value)
    return column


def terms_of(terms: Sequence[Term | None], counts: Sequence[int] | int = 1) -> Array:
    return np.array(terms, dtype=object).repeat(counts)


def columns_of(table: Table) -> dict[str, Array]:
    return {name: column for name, column in table._asdict().items() if column is not None}


def exported(table: Table | None, title: Callable[[tuple[str, ...]], str] | None = None) -> Columns:
    columns = columns_of(table) if table else {}
    for name in columns.keys() & {"term", "of"}:
        columns[name] = words(
            [term and (title(term.variables) if title else term.label) for term in columns[name]]
        )
    if "within" in columns:
        columns["within"] = words([":".join(places) for places in columns["within"]])
    return columns
