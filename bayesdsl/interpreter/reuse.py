"""Gives a checked spec new numbers and new data, so that a loop need not check it again.

A family's check never sees the values of a sweep, so the rest of a checked test holds for any values.
"""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import TypeGuard

import numpy as np

from bayesdsl.data.sources import open_table
from bayesdsl.errors import SpecError
from bayesdsl.interpreter.check import Spec, Test
from bayesdsl.interpreter.clauses import key_of
from bayesdsl.interpreter.given import line
from bayesdsl.interpreter.layout import Layout, lay_out
from bayesdsl.interpreter.run import answer
from bayesdsl.interpreter.schema import Schema
from bayesdsl.interpreter.sweeps import Sweep
from bayesdsl.results.analysis import Results
from bayesdsl.syntax import tree

_NUMBERS = (float, int, np.floating, np.integer)


class Changed(Exception):
    """A call differs from the one that was checked in a way that needs a check of its own."""


class Checked:
    """The check of a spec with these settings from Python, which stand after its `length` characters."""

    def __init__(self, spec: Spec, settings: Mapping[str, object], length: int) -> None:
        self._heading = spec.title, spec.remark, spec.lang
        lines = {name: line(name, value) for name, value in settings.items()}
        # A setting may change if it is a number, and a sweep in every test that takes it.
        free = {
            name: text
            for name, text in lines.items()
            if _is_number(settings[name])
            and all(_sweep(test, name, length) for test in spec.tests if text in test.spec.split("\n"))
        }
        self._fixed = {name: text for name, text in lines.items() if name not in free}
        self._tests = [_CheckedTest(test, free, length) for test in spec.tests]

    @staticmethod
    def can_keep(spec: Spec, data: object, settings: Mapping[str, object]) -> bool:
        """Whether a check can serve later calls: not if it read files or arrays, which may have changed."""
        return all(isinstance(value, (*_NUMBERS, str)) for value in settings.values()) and all(
            not test.files or _takes_like_data(test, data) for test in spec.tests
        )

    def run(self, data: object, settings: Mapping[str, object]) -> Results:
        """Run the checked spec with new values of the same settings. Its faults do not quote those values."""
        for name, text in self._fixed.items():
            if not isinstance(settings[name], (*_NUMBERS, str)) or line(name, settings[name]) != text:
                raise Changed
        return Results(tuple([answer(test.layout(data, settings)) for test in self._tests]), *self._heading)


class _CheckedTest:
    """One test, and the `lines` of the settings that may change. Without data, it is laid out only once."""

    def __init__(self, test: Test, lines: Mapping[str, str], length: int) -> None:
        self._lines = test.spec.split("\n")
        self._sweeps = [
            (name, sweep, len(self._lines) - 1 - self._lines[::-1].index(text))
            for name, text in lines.items()
            if (sweep := _sweep(test, name, length))
        ]
        self._test = replace(test, data=None)  # the first call's table is not kept alive
        self._start = _Columns(test.data, test) if test.data else lay_out(test)

    def layout(self, data: object, settings: Mapping[str, object]) -> Layout:
        numbers, lines = {}, self._lines.copy()
        for name, sweep, at in self._sweeps:
            lines[at] = line(name, value := settings[name])
            if not (_is_number(value) and sweep.domain.holds(value := float(value))):
                raise Changed
            numbers[sweep.label] = sweep.typed([value])
        if isinstance(start := self._start, _Columns):
            start = lay_out(replace(self._test, data=start.of(data)))
        test, groups, rows, read, notes, _ = start
        return Layout(test, groups, rows.having(numbers), read, notes, "\n".join(lines))


class _Columns:
    """All that a check has learnt of a table: its header, and the type and levels of each variable."""

    def __init__(self, schema: Schema, test: Test) -> None:
        self._header, self._reading, self._by = schema.table.contents.header, schema.table.reading, schema.by
        self._variables = test.variables
        self._wanted = [word for node, _, _ in test.variables for word in tree.words(node)]

    def of(self, data: object) -> Schema:
        if isinstance(data, str | PathLike):
            raise Changed
        schema = Schema(open_table(data, self._wanted, False, self._reading), self._by)
        faults: list[SpecError] = []
        if schema.table.contents.header != self._header or any(
            schema.levels(node, kind, faults) != levels or faults for node, kind, levels in self._variables
        ):
            raise Changed
        return schema


def _takes_like_data(test: Test, data: object) -> bool:
    in_memory = data is not None and not isinstance(data, str | PathLike)
    plain = test.data is not None and not (test.data.history or test.data.weighting)
    return in_memory and plain and list(test.files) == ["data"] and test.plan.suits_like_data


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, _NUMBERS) and not isinstance(value, bool)


def _sweep(test: Test, name: str, length: int) -> Sweep | None:
    given = (sweep for sweep in test.sweeps if sweep.span and sweep.span.start > length)
    return next((sweep for sweep in given if key_of(sweep.label) == key_of(name)), None)
