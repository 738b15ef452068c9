"""The arguments of `design()`. Like settings, each can be swept or come from a column of `cases`."""

from dataclasses import replace
from typing import TypeVar

from bayesdsl.errors import Span
from bayesdsl.families.design import ARGUMENTS
from bayesdsl.interpreter import values
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.domains import Domain
from bayesdsl.interpreter.settings import Setting, Swept

T = TypeVar("T")


class Arguments:
    """The arguments of a `design()` call. One that the call omits is looked up among the test's settings."""

    def __init__(self, checker: Checker) -> None:
        call = checker.call("design")
        assert call is not None
        self.checker, self.span = checker, call.span
        self._bound = values.bind(call, [setting.name for setting in ARGUMENTS])

    def __contains__(self, setting: Setting[object]) -> bool:
        return setting.name in self._bound or self.checker.given(setting)

    def place(self, setting: Setting[object]) -> Span:
        if node := self._bound.get(setting.name):
            return node.span
        return self.checker.written.place(setting) if self.checker.written.has(setting) else self.span

    def get(self, setting: Setting[T]) -> T:
        return setting.read(node) if (node := self._bound.get(setting.name)) else self.checker.get(setting)

    def sweep(self, setting: Swept, domain: Domain | None = None) -> None:
        """Read an argument that may be a vector.

        `domain` narrows its allowed range for this kind of study.
        """
        name, domain = setting.name, domain or setting.domain
        if node := self._bound.get(name):
            self.checker.sweep_value(name, node, domain, f"`{name}`", shown=True)
        else:
            self.checker.sweep(replace(setting, domain=domain))
