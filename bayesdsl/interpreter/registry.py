"""Picks the module that answers a test. Each has `SETTINGS` and `analyse`, and loads on first use."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Protocol, cast

from bayesdsl.errors import SpecError
from bayesdsl.interpreter.question import Question
from bayesdsl.results.analysis import Analysis
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword


class Interpreter(Protocol):
    SETTINGS: tuple[str, ...]

    def analyse(self, question: Question) -> Analysis: ...


def _bodies(question: Question) -> list[tree.Node]:
    versus = question.clauses.get("<hypotheses>")
    return [one.body for one in versus.hypotheses] if isinstance(versus, tree.Versus) else []


def _nodes(question: Question) -> Iterator[tree.Node]:
    return (node for body in _bodies(question) for node in tree.walk(body))


def _says(*words: str) -> Callable[[Question], bool]:
    return lambda question: any(
        isinstance(node, tree.Name) and keyword(node.text) in words
        for body in _bodies(question)
        if not isinstance(body, tree.Formula)
        for node in tree.walk(body)
    )


def _rival_distributions(question: Question) -> bool:
    """Every hypothesis is `x ~ something`. A parameter's prior and a model's terms look the same."""
    bodies = _bodies(question)
    formulas = [body for body in bodies if isinstance(body, tree.Formula)]
    if not formulas or len(formulas) < len(bodies):
        return False
    from bayesdsl.evaluators.rivals.comparison import RIVALS

    return any(
        (isinstance(formula.right, tree.Name) and keyword(formula.right.text) in RIVALS)
        or (isinstance(formula.left, tree.Name) and formula.left.text == "x" and question.has("x"))
        for formula in formulas
    )


def _models(question: Question) -> bool:
    """A formula alone, or hypotheses that are all formulas over data."""
    if bodies := _bodies(question):
        return (
            question.has_data
            and "<formula>" not in question.clauses
            and all(isinstance(body, tree.Formula) for body in bodies)
        )
    formula = question.clauses.get("<formula>")
    return isinstance(formula, tree.Formula) and formula.left is not None


# The first that applies wins.
INTERPRETERS: dict[str, Callable[[Question], bool]] = {
    "outliers": lambda question: question.has("outliers()"),
    "design": lambda question: question.has("design()"),
    "contingency": _says("independent", "associated"),
    "order": lambda question: any(isinstance(node, tree.Index) for node in _nodes(question)),
    "regression": _says("beta"),
    "rivals": _rival_distributions,
    "formula.analysis": _models,
    "parameter.analysis": lambda question: bool(_bodies(question)) or "<formula>" in question.clauses,
}


def load(name: str) -> Interpreter:
    return cast("Interpreter", import_module(f"bayesdsl.interpreter.{name}"))


def choose(question: Question) -> Interpreter:
    for name, applies in INTERPRETERS.items():
        if applies(question):
            return load(name)
    hint = "state hypotheses (`H0: mu = 0 vs H1: mu != 0`), a formula (`y ~ a * b`) or `outliers(...)`"
    raise SpecError("there is nothing to test here", question.span, hint)
