"""Gives a checked spec new numbers, so that a loop need not check it again.

A family's check never sees the values of a sweep, so the rest of a checked test holds for any values.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesdsl.errors import Source
from bayesdsl.interpreter.check import Spec, Test
from bayesdsl.interpreter.clauses import key_of
from bayesdsl.interpreter.given import line

_NUMBERS = (float, int, np.floating, np.integer)


@dataclass(frozen=True)
class Checked:
    """The check of `source` with these settings from Python."""

    spec: Spec
    source: Source
    settings: Mapping[str, object]

    @staticmethod
    def can_keep(spec: Spec, settings: Mapping[str, object]) -> bool:
        """Files, frames and arrays may have changed by the next call."""
        single = all(isinstance(value, (*_NUMBERS, str)) for value in settings.values())
        return single and not any(test.files for test in spec.tests)

    def given(self, settings: Mapping[str, object]) -> Spec | None:
        """With other values of the same settings, or None if they need a check. Spans stay as they were."""
        lines, sweeps = {}, [list(test.sweeps) for test in self.spec.tests]
        texts = [f"\n{test.spec}\n" for test in self.spec.tests]
        for name, value in settings.items():
            if not isinstance(value, (*_NUMBERS, str)):
                return None
            lines[name] = line(name, value)
            if lines[name] == self._lines[name]:
                continue
            if isinstance(value, bool | str) or not self._places[name]:
                return None
            values = np.array([float(value)])
            for test, at in self._places[name]:
                if not sweeps[test][at].domain.holds(values)[0]:
                    return None
                sweeps[test][at] = replace(sweeps[test][at], source=values)
                texts[test] = f"\n{lines[name]}\n".join(texts[test].rsplit(f"\n{self._lines[name]}\n", 1))
        tests = tuple(
            replace(test, sweeps=tuple(own), spec=text[1:-1])
            for test, own, text in zip(self.spec.tests, sweeps, texts, strict=True)
        )
        source = Source(self.source.name, "\n".join([self.source.text, *lines.values()]))
        return replace(self.spec, source=source, tests=tests)

    @cached_property
    def _lines(self) -> dict[str, str]:
        return {name: line(name, value) for name, value in self.settings.items()}

    @cached_property
    def _places(self) -> dict[str, list[tuple[int, int]]]:
        """Each setting's tests, and its sweep in them. It has none if a test takes it in another way."""
        places = {}
        for name, text in self._lines.items():
            tests = enumerate(self.spec.tests)
            found = {at: self._sweep(test, name) for at, test in tests if text in test.spec.split("\n")}
            swept = [(test, at) for test, at in found.items() if at is not None]
            places[name] = swept if len(swept) == len(found) else []
        return places

    def _sweep(self, test: Test, name: str) -> int | None:
        """Settings from Python stand after the end of the spec's own text."""
        for at, sweep in enumerate(test.sweeps):
            if (
                key_of(sweep.label) == key_of(name)
                and sweep.span
                and sweep.span.start > len(self.source.text)
            ):
                return at
        return None
