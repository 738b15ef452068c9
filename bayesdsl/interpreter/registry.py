"""Picks the module that answers a test. Each has `SETTINGS` and `analyse`, and loads on first use."""

from importlib import import_module
from typing import Protocol, cast

from bayesdsl.errors import SpecError
from bayesdsl.interpreter.question import Question
from bayesdsl.results.analysis import Analysis
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

INTERPRETERS = (
    "outliers",
    "design",
    "contingency",
    "order",
    "regression",
    "rivals",
    "formula.analysis",
    "parameter.analysis",
)
_BY_WORD = {"independent": "contingency", "associated": "contingency", "beta": "regression"}


class Interpreter(Protocol):
    SETTINGS: tuple[str, ...]

    def analyse(self, question: Question) -> Analysis: ...


def _bodies(question: Question) -> list[tree.Node]:
    versus = question.clauses.get("<hypotheses>")
    return [one.body for one in versus.hypotheses] if isinstance(versus, tree.Versus) else []


def _of_formulas(question: Question, formulas: list[tree.Formula]) -> str:
    """Priors, rival distributions and models all look like `a ~ b`."""
    left = formulas[0].left
    if isinstance(left, tree.Name) and left.text == "x" and question.has("x"):
        return "rivals"
    rights = [formula.right for formula in formulas if not tree.is_prior(formula)]
    words = [right.text for right in rights if isinstance(right, tree.Name) and right.text != "."]
    if not rights or not question.has_data:
        return "rivals" if words else "parameter.analysis"
    # `y ~ gamma` is a model if the data have such a column.
    unknown = len(words) == len(rights) and not any(map(question.data.table.find, words))
    return "rivals" if unknown else "formula.analysis"


def _kind(question: Question) -> str:
    for call in ("outliers", "design"):
        if question.has(f"{call}()"):
            return call
    if not (bodies := _bodies(question)):
        if isinstance(formula := question.clauses.get("<formula>"), tree.Formula):
            return "formula.analysis" if formula.left else "parameter.analysis"
        hint = "state hypotheses (`H0: mu = 0 vs H1: mu != 0`), a formula (`y ~ a * b`) or `outliers(...)`"
        raise SpecError("there is nothing to test here", question.span, hint)
    formulas = [body for body in bodies if isinstance(body, tree.Formula)]
    if len(formulas) == len(bodies):
        return _of_formulas(question, formulas)
    for node in (node for body in bodies if not isinstance(body, tree.Formula) for node in tree.walk(body)):
        if isinstance(node, tree.Index):
            return "order"
        if isinstance(node, tree.Name) and (kind := _BY_WORD.get(keyword(node.text))):
            return kind
    return "parameter.analysis"


def load(name: str) -> Interpreter:
    return cast("Interpreter", import_module(f"bayesdsl.families.{name.partition('.')[0]}.analysis"))


def choose(question: Question) -> Interpreter:
    return load(_kind(question))
