"""`as.Date()`: dates, which are read as labels, as the number of days since 1970, as R holds them."""

import re
from collections.abc import Sequence
from datetime import datetime

import polars as pl

from bayesdsl.data.spelling import quoted
from bayesdsl.errors import Span, SpecError
from bayesdsl.interpreter.steps.query import Query, Value
from bayesdsl.interpreter.steps.working import NUMBER

HINT = (
    'dates are counted in days by `as.Date(end) - as.Date(start)` or `as.Date(end) > as.Date("2020-12-31")`'
)
_EPOCH = datetime(1970, 1, 1)


def are_dates(labels: Sequence[str]) -> bool:
    return bool(labels and re.match(r"\d{1,4}([-/.])\d\d?\1\d{2,4}", labels[0]))


def as_days(value: Value, form: str | None, span: Span, query: Query) -> Value:
    """Where R would make a gap of a label that does not have the `form`, this refuses it."""
    if value.type.kind != "labels":
        raise SpecError("`as.Date()` takes dates such as 2020-12-31, not numbers", span)
    days = [_days(label, form) for label in value.type.levels]
    codes = query.hold(value.expr)
    if None in days and len(query.table):
        for at in map(int, query.distinct(codes)):
            if days[at] is None:
                cause = f"{quoted(value.type.levels[at])} is not a date of the form `{form or '%Y-%m-%d'}`"
                hint = 'state the form, as in `format = "%d/%m/%Y"` or `format = "%m/%d/%Y"`'
                raise SpecError(cause, span, hint)
    return Value(pl.lit(pl.Series(days, dtype=pl.Float64)).gather(codes), NUMBER)


def _days(label: str, form: str | None) -> int | None:
    try:
        # Without a form, any time of day is left out.
        moment = datetime.strptime(label, form) if form else datetime.strptime(label[:10], "%Y-%m-%d")
    except (ValueError, re.error):
        return None
    return moment.toordinal() - _EPOCH.toordinal()
