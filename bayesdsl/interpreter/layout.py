"""The second stage: a checked test meets its data, and its rows are laid out. No evidence is computed yet."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import row_count
from bayesdsl.data.faults import refuse
from bayesdsl.errors import RowsError, SpecError, raise_together
from bayesdsl.interpreter import sweeps
from bayesdsl.interpreter.check import Test
from bayesdsl.interpreter.family import Groups
from bayesdsl.interpreter.observations import NO_DATA, Dataset
from bayesdsl.interpreter.rows import Dimension, Rows
from bayesdsl.results.columns import apart
from bayesdsl.results.records import ColumnRead, DataRead, Note


class Layout(NamedTuple):
    test: Test
    groups: Groups
    rows: Rows
    read: tuple[DataRead, ...]
    notes: tuple[Note, ...]
    spec: str  # the clauses that reproduce it


def lay_out(test: Test) -> Layout:
    try:
        if test.data and not test.uses_weights:
            test.data.refuse_weights()
        data = Dataset(test.data, test.newdata) if test.data else NO_DATA
        groups = test.plan.observe(data)
        rows = _rows(test, groups)
    except SpecError as fault:
        raise placed(fault, test) from None
    read = [data.record(test.files["data"])] if test.data else []
    if data.new:
        read.append(replace(data.new.record(test.files["newdata"]), role="newdata"))
    if table := test.cases:
        filling = sweeps.filling(test.sweeps)
        columns = tuple(ColumnRead(header, "numeric") for header in table.names if header in filling)
        read.append(
            DataRead("cases", test.files["cases"], len(table), 0, columns, table.layout, table.checksum)
        )
    return Layout(test, groups, rows, tuple(read), data.notes() + test.notes, test.spec)


def _rows(test: Test, groups: Groups) -> Rows:
    ours = {*groups.summaries, *(sweep.label for sweep in test.sweeps)}
    columns = {**{apart(name, ours): label for name, label in groups.labels.items()}, **groups.summaries}
    count = row_count(columns) if columns else 1
    dimensions = [Dimension(columns, count, tuple(columns)[: len(groups.labels)])]
    if test.cases:
        dimensions.append(_cases(test, {*columns, *ours}))
    hidden = set()
    for sweep in sorted(test.sweeps, key=lambda sweep: sweep.span or (0, 0)):
        if isinstance(found := sweep.source, np.ndarray):
            varying = (sweep.label,) * (len(found) > 1)
            dimensions.append(Dimension({sweep.label: sweep.typed(found)}, len(found), varying, sweep.span))
            hidden |= set() if varying or sweep.shown else {sweep.label}
    spans = {sweep.label: sweep.span for sweep in test.sweeps}
    rows = Rows(dimensions, np.arange(count), test.hypotheses, spans, frozenset(hidden))
    size = math.prod(dimension.length for dimension in dimensions)
    if size > (most := min(limits.ROWS, limits.SPEC_ROWS // test.tests) * 2 // max(len(test.hypotheses), 2)):
        cause = f"the values in this test combine into {size:,} rows; the limit is {most:,}"
        cause += f" in a spec of {test.tests:,} tests" * (test.tests * limits.ROWS > limits.SPEC_ROWS)
        longest = max(dimensions, key=lambda dimension: dimension.length)
        raise SpecError(cause, longest.span, "to pair values up instead of crossing them, use `cases`")
    return rows


def _cases(test: Test, taken: set[str]) -> Dimension:
    assert test.cases is not None
    numbers, faults = {}, []
    own = [sweep for sweep in test.sweeps if not isinstance(sweep.source, np.ndarray)]
    for sweep in own:
        try:
            numbers[sweep.label] = sweeps.from_cases(sweep, test.cases)
        except SpecError as fault:
            faults.append(fault)
    raise_together(faults)
    columns = sweeps.carried(test.cases, own, taken) | numbers
    return Dimension(columns, len(test.cases), tuple(columns), own[0].span)


def placed(fault: SpecError, test: Test, rows: Rows | None = None) -> SpecError:
    """An evaluator's error, with its place in the spec and the name of the row that it meant."""
    if isinstance(many := fault, RowsError):
        try:  # each line of `cases` has to be mended by itself; one row of a sweep tells of the rest
            refuse(_at(many.fault(row), row) for row in many.rows[: None if test.cases else 1])
        except SpecError as listed:
            fault = listed
    fault.span = fault.span or test.span
    for each in (fault, *fault.others):
        if rows is not None and each.row is not None and each.row < len(rows):
            place = rows.place(each.row, test.cases.place if test.cases else None)
            each.cause, each.row = f"{place}: {each.cause}" if place else each.cause, None
    return fault


def _at(fault: SpecError, row: int) -> SpecError:
    fault.row = row
    return fault
