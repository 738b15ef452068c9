"""Reads a marginal mean such as `mu[OJ, 0.5]` or `mu[dose = 1]` against a formula's factors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bayesdsl.errors import SpecError, listing, suggestion
from bayesdsl.families.formula.formulas import Formulas
from bayesdsl.interpreter import values
from bayesdsl.interpreter.domains import REAL, single
from bayesdsl.interpreter.variables import spelling, typeable
from bayesdsl.results.notation import Notation, Verbatim
from bayesdsl.syntax import tree


class Place(NamedTuple):
    """Where some variables stand, in the formula's order. The others are averaged over."""

    levels: dict[str, str]
    numbers: dict[str, float]


def read_place(arguments: Sequence[tree.Argument], formulas: Formulas) -> Place:
    found: dict[str, str | float] = {}
    for argument in arguments:
        if argument.name and any(argument.name in formulas.columns(each) for each in formulas.numeric):
            name = argument.name
        else:
            name = (
                variable(argument.name, argument, formulas) if argument.name else _owner(argument, formulas)
            )
        if name in found:
            hint = "average several means instead, as in `(mu[a] + mu[b]) / 2`"
            raise SpecError(f"a mean takes one value of `{name}`", argument.span, hint)
        levels = formulas.predictors[name].levels if name in formulas.predictors else ()
        found[name] = _level(argument.value, levels) if levels else single(argument.value, REAL, f"`{name}`")
    moved = formulas.moved({name: each for name, each in found.items() if not isinstance(each, str)})
    for name, number in moved.items():
        if not math.isfinite(number):
            hint = f"give a value of the variable itself: mu[{typeable(name)} = 1]"
            raise SpecError(f"`{name}` cannot be worked out from these values", arguments[0].span, hint)
    found |= moved
    ordered = [(name, found[name]) for name in formulas.predictors if name in found]
    return Place(
        {name: level for name, level in ordered if isinstance(level, str)},
        {name: number for name, number in ordered if not isinstance(number, str)},
    )


def variable(typed: str, node: tree.Node, formulas: Formulas) -> str:
    """The fixed variable that goes by this name, with or without its `factor()`."""
    fixed = {name: each.title for name, each in formulas.predictors.items() if each.kind != "identifier"}
    for same in (str, str.casefold):
        for name, title in fixed.items():
            if same(typed) in (same(name), same(title)):
                return name
    hint = suggestion(typed, list(fixed.values())) if fixed else None
    raise SpecError(f"`{typed}` is not a fixed variable of this formula", node.span, hint)


def notation(index: tree.Index) -> Notation:
    """As it was typed, with its levels as a subscript."""
    parts = (f"{each.name} = " * bool(each.name) + _text(each.value) for each in index.levels)
    return (index.name.lower(), "[", Verbatim(", ".join(parts)), "]")


def _text(node: tree.Node) -> str:
    return values.text(node) if isinstance(node, tree.Name | tree.String | tree.Number) else spelling(node)


def _matches(typed: str, levels: Sequence[str]) -> list[str]:
    """`0.50` finds the level 0.5."""
    return [typed] if typed in levels else [level for level in levels if as_number(level) == as_number(typed)]


def _level(node: tree.Node, levels: Sequence[str]) -> str:
    if len(found := _matches(typed := _text(node), levels)) != 1:
        raise SpecError(f"there is no group `{typed}`", node.span, suggestion(typed, levels))
    return found[0]


def _owner(argument: tree.Argument, formulas: Formulas) -> str:
    """The one factor that has this level."""
    typed, predictors = _text(argument.value), formulas.predictors
    owners = [name for name, each in predictors.items() if _matches(typed, each.levels)]
    if len(owners) > 1:
        titles = [typeable(predictors[name].title) for name in owners]
        cause = f"`{typed}` is a level of {listing(f'`{title}`' for title in titles)}"
        raise SpecError(
            cause, argument.span, f"say which, as in `mu[{titles[0]} = {spelling(argument.value)}]`"
        )
    if owners:
        return owners[0]
    levels = [level for each in predictors.values() for level in each.levels]
    hint = suggestion(typed, levels) if levels else "the formula has no fixed factor; write `y ~ group`"
    if (numeric := formulas.numeric) and (isinstance(argument.value, tree.Number) or not levels):
        hint = f"`{numeric[0]}` is read as a number; to make its values groups, write `factor({numeric[0]})`"
    raise SpecError(f"there is no group `{typed}`", argument.span, hint)


def as_number(text: str) -> float:
    """A level's value, or NaN if it is not a number."""
    try:
        return float(text)
    except ValueError:
        return float("nan")
