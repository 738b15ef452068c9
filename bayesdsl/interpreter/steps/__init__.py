"""Data steps: dplyr's verbs as clauses, translated to polars. Only a spec that has steps loads it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from bayesdsl.arrays import Bools
from bayesdsl.data.spelling import name_key
from bayesdsl.results.records import Account
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

VERBS = ("filter", "mutate", "summarise", "summarize", "pivot_longer", "pivot_wider")
PATTERNS = ("starts_with", "ends_with", "contains", "everything")
MOST_PIECES = 20_000


class History(Protocol):
    @property
    def new_gaps(self) -> Mapping[str, int]:
        """For each column that `mutate()` made, the gaps that it has where its sources have values."""

    def account(self, identifiers: Sequence[str], kept: Bools | None) -> Account:
        """`identifiers` are the test's columns of ids, and `kept` the rows of the last table that it used."""


def pieces(node: tree.Node) -> list[tree.Node]:
    """Like `tree.walk`, but with the column and the condition of `rt[correct]` too."""
    found = tree.walk(node)
    for index in [each for each in found if isinstance(each, tree.Index)]:
        found.append(tree.Name(index.span, index.name))
        found += [piece for level in index.levels for piece in pieces(level.value)]
    return found


def columns_named(steps: Sequence[tree.Call]) -> list[str]:
    return [node.text for step in steps for node in pieces(step) if isinstance(node, tree.Name)]


def columns_read_only_by(steps: Sequence[tree.Call], tested: Iterable[str]) -> frozenset[str]:
    """The keys of the file's columns that the steps name, and a test that names `tested` does not read."""
    named = frozenset(map(name_key, columns_named(steps)))
    summarised = any(keyword(step.name) in ("summarise", "summarize") for step in steps)
    return named if summarised else named.difference(map(name_key, tested))


def reach_unnamed_columns(steps: Sequence[tree.Call]) -> bool:
    """Whether a step may read columns that it does not name, as `A1:A5` does."""
    return any(
        (
            isinstance(node, tree.Call)
            and keyword(node.name) in (*PATTERNS, "pivot_longer", "pivot_wider", "across")
        )
        or (
            isinstance(node, tree.Chain)
            and node.operators[0] == ":"
            and not isinstance(node.operands[0], tree.Number)
        )
        for step in steps
        for node in pieces(step)
    )
