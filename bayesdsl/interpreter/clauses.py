"""One test's clauses as they were written, shared ones included. Looking at them changes nothing."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from bayesdsl.errors import Source, Span
from bayesdsl.interpreter.blocks import FORMULA, HYPOTHESES, Block
from bayesdsl.interpreter.settings import Setting
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

T = TypeVar("T")

_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*'|`[^`\n]*`|“[^”\n]*”)|#[^\n]*""")  # a # in quotes is text


def key_of(setting: Setting[object] | str) -> str:
    """A clause's key in its block. Text is a setting's name, a call such as "design()", or a key."""
    return keyword(setting if isinstance(setting, str) else setting.name)


@dataclass(frozen=True)
class Clauses:
    source: Source
    own: Block
    all: Mapping[str, tree.Node]  # the shared clauses that the test does not replace, and its own

    @property
    def span(self) -> Span:
        """Where to point for a fault of the test as a whole."""
        main = self.own.clauses.get(HYPOTHESES) or self.own.clauses.get(FORMULA)
        return main.span if main else self.own.span

    def has(self, setting: Setting[object] | str) -> bool:
        return key_of(setting) in self.all

    def owns(self, setting: Setting[object] | str) -> bool:
        """Whether the test has the clause itself, and does not only share it."""
        return key_of(setting) in self.own.clauses

    def node(self, setting: Setting[object]) -> tree.Node | None:
        """A setting's value, unevaluated."""
        clause = self.all.get(key_of(setting))
        if not isinstance(clause, tree.Setting):
            return None
        if isinstance(clause.value, tree.Faulty):
            raise clause.value.error
        return clause.value

    def value(self, setting: Setting[T]) -> T:
        return setting.read(self.node(setting))

    def place(self, setting: Setting[object] | str) -> Span:
        """Where a setting's value stands, or the test if it is not set."""
        clause = self.all.get(key_of(setting))
        return clause.value.span if isinstance(clause, tree.Setting) else self.span

    def typed(self, node: tree.Node) -> str:
        """The node as the user typed it, on one line and without comments."""
        return " ".join(_COMMENT.sub(r"\1", self.source.text[node.span.start : node.span.end]).split())

    @property
    def hypotheses(self) -> tuple[tree.Labelled, ...]:
        versus = self.all.get(HYPOTHESES)
        return versus.hypotheses if isinstance(versus, tree.Versus) else ()

    @property
    def formula(self) -> tree.Formula | None:
        formula = self.all.get(FORMULA)
        return formula if isinstance(formula, tree.Formula) else None

    @property
    def formulas(self) -> list[tree.Formula]:
        """The hypotheses, if every one has the shape `a ~ b`, as priors, distributions and models do."""
        found = [one.body for one in self.hypotheses if isinstance(one.body, tree.Formula)]
        return found if len(found) == len(self.hypotheses) else []

    @cached_property
    def parts(self) -> list[tree.Node]:
        """Every expression in the hypotheses."""
        return [node for one in self.hypotheses for node in tree.walk(one.body)]

    @cached_property
    def words(self) -> dict[str, Span]:
        """The bare words in the hypotheses, plainly spelt, and where each first stands."""
        found: dict[str, Span] = {}
        for node in self.parts:
            if isinstance(node, tree.Name):
                found.setdefault(keyword(node.text), node.span)
        return found
