"""One test's clauses, shared ones included, with a record of which have been read."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

from bayesdsl.arrays import Floats
from bayesdsl.errors import Source, Span, SpecError
from bayesdsl.interpreter import values
from bayesdsl.interpreter.blocks import Block
from bayesdsl.interpreter.domains import Domain
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

Default = TypeVar("Default")
Clause = TypeVar("Clause", bound=tree.Node)


class Settings:
    """Reading a clause marks it as used; whatever a test leaves unread is reported as an error."""

    def __init__(self, source: Source, shared: Block, own: Block) -> None:
        self.source = source
        self.own = own
        self.clauses = shared.clauses | own.clauses
        self.used: set[str] = set()

    @property
    def span(self) -> Span:
        """Where to point for a fault of the test as a whole."""
        main = self.own.clauses.get("<hypotheses>") or self.own.clauses.get("<formula>")
        return main.span if main else self.own.span

    def typed(self, node: tree.Node) -> str:
        """The node as the user typed it, on one line."""
        return " ".join(self.source.text[node.span.start : node.span.end].split())

    def has(self, name: str) -> bool:
        """Whether a setting, or a call such as "design()", is there. This does not count as using it."""
        return keyword(name) in self.clauses

    def take(self, key: str, kind: type[Clause]) -> Clause | None:
        clause = self.clauses.get(key)
        if not isinstance(clause, kind):
            return None
        self.used.add(key)
        return clause

    @property
    def hypotheses(self) -> tuple[tree.Labelled, ...]:
        versus = self.take("<hypotheses>", tree.Versus)
        return versus.hypotheses if versus else ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the hypotheses."""
        return tuple(hypothesis.label.text for hypothesis in self.hypotheses)

    @cached_property
    def words(self) -> dict[str, Span]:
        """The bare words in the hypotheses, plainly spelt, and where each first stands."""
        found: dict[str, Span] = {}
        for hypothesis in self.hypotheses:
            for node in tree.walk(hypothesis.body):
                if isinstance(node, tree.Name):
                    found.setdefault(keyword(node.text), node.span)
        return found

    @property
    def formula(self) -> tree.Formula | None:
        return self.take("<formula>", tree.Formula)

    def call(self, name: str) -> tree.Call | None:
        return self.take(f"{name}()", tree.Call)

    def prior(self) -> tree.Node | None:
        """What follows `prior:` in the test itself, or else in a shared clause that names no parameter."""
        key = next((key for key in self.own.clauses if key.startswith("<prior>")), "<prior> ")
        clause = self.take(key, tree.Labelled)
        return clause.body if clause else None

    def node(self, name: str) -> tree.Node | None:
        """A setting's value, unevaluated."""
        setting = self.take(keyword(name), tree.Setting)
        if setting and isinstance(setting.value, tree.Faulty):
            raise setting.value.error
        return setting.value if setting else None

    def place(self, name: str) -> Span:
        """Where a setting's value stands, or the test if it is not set."""
        setting = self.clauses.get(keyword(name))
        return setting.value.span if isinstance(setting, tree.Setting) else self.span

    def text(self, name: str) -> str | None:
        node = self.node(name)
        return None if node is None else values.text(node)

    def word(self, name: str, choices: Sequence[str], default: Default) -> str | Default:
        node = self.node(name)
        return default if node is None else values.word(node, choices, f"`{name}`")

    def flag(self, name: str, default: bool) -> bool:
        node = self.node(name)
        return default if node is None else values.flag(node, f"`{name}`")

    def vector(self, name: str, domain: Domain) -> Floats | None:
        """Values that belong together, such as the sample `x = c(...)`: not a sweep."""
        node = self.node(name)
        return None if node is None else checked(node, domain, f"`{name}`")

    def number(self, name: str, domain: Domain, default: Default) -> float | Default:
        """A setting that cannot be swept."""
        node = self.node(name)
        return default if node is None else single(node, domain, f"`{name}`")


def checked(node: tree.Node, domain: Domain, what: str) -> Floats:
    """The numbers that `node` stands for, all inside `domain`."""
    found = values.numbers(node)
    if domain.whole:
        _check_thousands(node)
        found = found if isinstance(node, tree.Number) else domain.settled(found)
    if (bad := domain.first_outside(found)) is not None:
        items = values.items(node)
        raise outside(found[bad], domain, what, (items[bad] if len(items) == len(found) else node).span)
    return found


def _check_thousands(node: tree.Node) -> None:
    """In much of Europe, a count of 10.000 is ten thousand."""
    for item in values.items(node):
        if isinstance(item, tree.Number) and item.text.endswith(".000") and 1 <= item.value < 1000:
            ways = f"{item.value:.0f} or as {item.value:.0f}000"
            raise SpecError(
                f"`{item.text}` could be read two ways, as {ways}", item.span, "leave the point out"
            )


def single(node: tree.Node, domain: Domain, what: str) -> float:
    found = checked(node, domain, what)
    if len(found) > 1:
        raise SpecError(f"{what} takes one value here, not {len(found):,}", node.span)
    return float(found[0])


def outside(value: float, domain: Domain, what: str, span: Span) -> SpecError:
    found = "undefined" if value != value else "too large" if abs(value) == float("inf") else f"{value:.15g}"
    return SpecError(f"{what} must be {domain.phrase}, but it is {found}", span)
