"""The tables of a spec without its tests, and what their columns hold: for `bayesdsl data`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from bayesdsl.arrays import Array, Columns
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.data.table import Table
from bayesdsl.errors import Source, SpecError
from bayesdsl.interpreter.blocks import split
from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.faults import require_well_spelt
from bayesdsl.interpreter.files import Files, Opener
from bayesdsl.interpreter.language import Language
from bayesdsl.interpreter.observations import Dataset
from bayesdsl.interpreter.schema import Schema
from bayesdsl.interpreter.subjects import names_subjects
from bayesdsl.results.records import ColumnSummary, Inspection
from bayesdsl.syntax import tree


def inspect_spec(
    source: Source, parsed: Sequence[tree.Node], language: Language, files: Files
) -> list[Inspection]:
    """A description of each distinct table that the spec's tests will see. It needs no hypotheses yet."""
    require_well_spelt(parsed, language)
    shared, blocks = split(parsed, language.calls)
    found: dict[object, tuple[Opener, list[int]]] = {}
    for number, block in enumerate(blocks, 1):
        clauses = Clauses(source, block, shared.clauses | block.clauses)
        opener = language.opener(files, clauses)
        opener.protect_files()
        if opener.offers("data"):
            recipe = tuple(
                clauses.typed(clause) for key, clause in clauses.all.items() if key in opener.keys("data")
            )
            found.setdefault(recipe, (opener, []))[1].append(number)
    if not found:
        raise SpecError("this spec names no data", hint='add `data = "file.csv"`, or give `--data`')
    return [
        _inspection(opener.schema(()), opener.name("data"), tuple(tests)) for opener, tests in found.values()
    ]


def _inspection(schema: Schema, file: str | None, tests: tuple[int, ...]) -> Inspection:
    table = schema.table
    summaries, cells = zip(*_columns(table), strict=True)
    columns: Columns = dict(zip(table.names, cells, strict=True))
    return Inspection(Dataset(schema).record(file), tests, summaries, columns)


def _columns(table: Table) -> Iterator[tuple[ColumnSummary, Array]]:
    """A column that a test would refuse is shown as it is written, with the reason."""
    for name in table.names:
        try:
            column = _as_tested(table, name)
        except SpecError as fault:
            cells = np.full(len(table), "", object)
            with suppress(SpecError):
                cells = table.written(name)
            yield (
                ColumnSummary(name, int(np.count_nonzero(cells == "")), fault=(fault.cause, fault.hint)),
                cells,
            )
            continue
        if isinstance(column, Factor):
            gaps, *counts = np.bincount(column.codes + 1, minlength=len(column.levels) + 1).tolist()
            levels = dict(zip(column.levels, counts, strict=True))
            cells = np.array([*column.levels, ""], object)[column.codes]
            yield ColumnSummary(name, gaps, levels=levels, ordered=column.ordered), cells
        else:
            numbers = column.values
            extremes = float(np.fmin.reduce(numbers)), float(np.fmax.reduce(numbers))
            yield ColumnSummary(name, int(np.isnan(numbers).sum()), extremes=extremes), table.verbatim(name)


def _as_tested(table: Table, name: str) -> Numeric | Factor:
    try:
        return table.column(name)
    except SpecError:
        if not names_subjects(name):
            raise
        return table.factor(name)  # among ids, 207a and 999 are no slips
