"""The arguments of `design()`. Like settings, each can be swept or come from a column of `cases`."""

from bayesdsl.errors import Span
from bayesdsl.interpreter import values
from bayesdsl.interpreter.domains import Domain
from bayesdsl.interpreter.question import Question
from bayesdsl.syntax import tree

NAMES = ("effect", "threshold", "power", "p1", "p2", "null", "min_n", "max_n", "step", "groups", "ratio")


class Arguments:
    """One that the call leaves out is sought among the test's settings."""

    def __init__(self, question: Question) -> None:
        call = question.call("design")
        assert call is not None
        self.question, self.span = question, call.span
        self._bound = values.bind(call, NAMES)

    def __contains__(self, name: str) -> bool:
        return name in self._bound or self.question.given(name)

    def place(self, name: str) -> Span:
        if name in self._bound:
            return self._bound[name].span
        return self.question.place(name) if self.question.has(name) else self.span

    def node(self, name: str) -> tree.Node | None:
        return self._bound.get(name) or self.question.node(name)

    def sweep(self, name: str, domain: Domain, default: float | None = None) -> None:
        if name in self._bound:
            self.question.sweep_value(name, self._bound[name], domain, f"`{name}`", shown=True)
        else:
            self.question.sweep(name, domain, default)
