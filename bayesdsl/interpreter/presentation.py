"""Checks the settings that shape a test's report."""

from collections.abc import Collection, Sequence
from typing import Protocol

from bayesdsl.errors import SpecError
from bayesdsl.interpreter import values
from bayesdsl.interpreter.blocks import FORMULA, HYPOTHESES
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.common import FIGURES, PRINTED_TABLES, REPORT, SHOW, X_AXIS
from bayesdsl.interpreter.domains import SIZE, checked, single
from bayesdsl.results.presentation import Presentation, SourceTables
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword


class Wording(Protocol):
    """What the catalogues of wording know that a spec may refer to."""

    def languages(self) -> list[str]: ...

    def figures(self) -> Sequence[str]: ...

    def translations(self, word: str) -> Collection[str]:
        """What reports print, in any language, for one of the results' own words, such as `strong`."""


def presentation(checker: Checker, wording: Wording, audited: bool) -> Presentation:
    return Presentation(
        short=checker.get(REPORT) == "short",
        figures=_figures(checker.get(FIGURES), wording),
        show=checker.get(SHOW),
        x_axis=_x_axis(checker),
        source=_source(checker.get(PRINTED_TABLES) if audited else None),
    )


def _figures(node: tree.Node | None, wording: Wording) -> tuple[str, ...] | None:
    if node is None:
        return None
    if isinstance(node, tree.Name) and keyword(node.text) in ("true", "false"):
        return None if values.flag(node, "`figures`") else ()
    choices = ["all", "none", *wording.figures()]
    names = tuple(values.word(item, choices, "a figure's name") for item in values.items(node))
    return None if "all" in names else tuple(name for name in names if name != "none")


def _x_axis(checker: Checker) -> str | None:
    """The setting `x_axis`. Only a test with that variable or sweep takes it, so that tests can share it."""
    if (node := checker.written.value(X_AXIS)) is None:
        return None
    wanted = tree.words(node)[:1]  # of `factor(dose)` too
    stated = (checker.written.all[key] for key in (FORMULA, HYPOTHESES) if key in checker.written.all)
    formulas = [part for clause in stated for part in tree.walk(clause) if isinstance(part, tree.Formula)]
    found = [word for formula in formulas for word in tree.words(formula.right) if word in wanted]
    found += [sweep.label for sweep in checker.sweeps if keyword(sweep.label) in map(keyword, wanted)]
    if found:
        checker.get(X_AXIS)
    return found[0] if found else None


def _source(node: tree.Node | None) -> SourceTables:
    if node is None:
        return SourceTables()
    given: list[tuple[str | None, tree.Node]] = [(None, node)]
    if tree.is_call(node, "c"):
        given = [(each.name, each.value) for each in node.arguments]
    printed, named, what = list[int](), dict[str, int](), "a table's number"
    for name, value in given:
        if name is None:
            printed += map(int, checked(value, SIZE, what))
        elif keyword(name) in ("scale", "data"):
            named[keyword(name)] = int(single(value, SIZE, what))
        else:
            raise SpecError(f"no table is called `{name}`", value.span, "write `scale = 1` or `data = 1`")
    return SourceTables(tuple(printed), named.get("scale"), named.get("data"))
