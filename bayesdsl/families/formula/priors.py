"""The prior settings of a linear model: the scales of its effects, and the probabilities of its submodels."""

from dataclasses import replace
from math import sqrt

from bayesdsl.interpreter import values
from bayesdsl.interpreter.domains import Domain, single
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.notation import applied
from bayesdsl.results.records import PriorUsed
from bayesdsl.syntax import tree

DEFAULT_SCALES = {"rscale_fixed": 1 / 2, "rscale_random": 1.0, "rscale_numeric": sqrt(2) / 4}
_SCALE = Domain("from 1e-6 to 1e6", 1e-6, 1e6, open_low=False, open_high=False)
_SHAPE = Domain("greater than 0 and less than a million", 0, 1e6)
_FOR_FACTORS = {"medium": 1 / 2, "wide": sqrt(2) / 2, "ultrawide": 1.0}
_NAMED_SCALES = {  # as in R's BayesFactor
    "rscale_fixed": _FOR_FACTORS,
    "rscale_random": _FOR_FACTORS | {"nuisance": 1.0},
    "rscale_numeric": {"medium": sqrt(2) / 4, "wide": 1 / 2, "ultrawide": sqrt(2) / 2},
}


def declare_scale(question: Question, name: str) -> None:
    """A scale is a number, a word such as `wide`, a sweep over either, or a column of `cases`."""
    clause = question.clauses.get(name)
    with question.gathering():
        if isinstance(clause, tree.Setting) and not isinstance(clause.value, tree.Faulty):
            items = [_as_number(item, name, question) for item in values.items(clause.value)]
            arguments = tuple(tree.Argument(item.span, None, item) for item in items)
            vector = items[0] if len(items) == 1 else tree.Call(clause.value.span, "c", arguments)
            question.clauses[name] = replace(clause, value=vector)
        question.sweep(name, _SCALE, DEFAULT_SCALES[name])


def _as_number(node: tree.Node, name: str, question: Question) -> tree.Node:
    if not isinstance(node, tree.Name | tree.String):
        return node
    if question.cases is not None and question.cases.find(values.text(node)):
        return node
    word = values.word(node, list(_NAMED_SCALES[name]), f"`{name}`")
    return tree.Number(node.span, _NAMED_SCALES[name][word], word)


def scale_prior(question: Question, rows: Rows, name: str, hypothesis: str | None = None) -> PriorUsed:
    """The Cauchy prior that the scale sets, on the standardised effects of its kind."""
    scale = rows.constant(name)
    effects = name.replace("rscale", "effects")
    notation = (effects, "~", *applied("cauchy", 0.0, "r" if scale is None else scale))
    return PriorUsed(notation, hypothesis, default=not question.given(name))


def model_prior(question: Question) -> tuple[float, float] | None:
    """The two shapes of `model_prior = beta_binomial(a, b)`, or None for `uniform`."""
    node = question.node("model_prior")
    if node is None:
        return None
    if not isinstance(node, tree.Call):
        uniform = values.word(node, ("uniform", "beta_binomial"), "`model_prior`") == "uniform"
        return None if uniform else (1.0, 1.0)
    values.word(tree.Name(node.span, node.name), ("beta_binomial",), "`model_prior`")
    given = values.bind(node, ["a", "b"])
    a, b = (single(given[name], _SHAPE, f"`{name}`") if name in given else 1.0 for name in "ab")
    return a, b
