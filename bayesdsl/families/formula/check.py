"""Checks a comparison of models: all the submodels of a formula, or formulas named as hypotheses."""

from dataclasses import dataclass
from functools import partial

from bayesdsl import limits
from bayesdsl.errors import SpecError, suggestion
from bayesdsl.evaluators.model_space import ModelPrior
from bayesdsl.families.formula import MODEL_PRIOR
from bayesdsl.families.formula.batches import Batches
from bayesdsl.families.formula.formulas import Formulas, read_formulas
from bayesdsl.families.formula.model import ModelComparison
from bayesdsl.families.formula.samples import Samples, read_samples
from bayesdsl.families.formula.space import Named, require_distinct, require_few_results, submodels
from bayesdsl.interpreter import values
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.common import LEVEL
from bayesdsl.interpreter.domains import PROBABILITY, Domain, single
from bayesdsl.interpreter.family import Plan
from bayesdsl.interpreter.observations import Dataset
from bayesdsl.interpreter.rows import Rows
from bayesdsl.interpreter.variables import spelling
from bayesdsl.results.notation import Notation, Verbatim
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

_SHAPE = Domain("greater than 0 and less than a million", 0, 1e6)
_MODEL_PRIORS: dict[str, dict[str, tuple[Domain, float]]] = {
    "uniform": {},
    "bernoulli": {"p": (PROBABILITY, 0.5)},
    "beta_binomial": {"a": (_SHAPE, 1.0), "b": (_SHAPE, 1.0)},
}


@dataclass(frozen=True)
class FormulaPlan(Plan[Samples]):
    formulas: Formulas
    statements: dict[str, Notation]  # of named formulas
    model_prior: ModelPrior
    level: float

    def observe(self, data: Dataset) -> Samples:
        return read_samples(data, self.formulas)

    def model(self, groups: Samples, rows: Rows) -> ModelComparison:
        batches = Batches(self.formulas, groups, rows, self.level)
        if self.statements:
            require_distinct(batches, list(self.statements))
            return ModelComparison(batches, partial(Named, batches, self.statements))
        require_few_results(batches)
        return ModelComparison(batches, partial(submodels, batches, self.model_prior))


def check(checker: Checker) -> FormulaPlan:
    hypotheses = checker.hypotheses()
    left, rights = _sides([each.body for each in hypotheses] or [checker.formula()])
    model_prior, level = ModelPrior(), LEVEL.default
    with checker.gathering():
        level = checker.get(LEVEL)
    with checker.gathering():
        model_prior = model_prior if hypotheses else _model_prior(checker.get(MODEL_PRIOR))
    formulas = read_formulas(checker, left, rights)
    if not hypotheses:
        _require_terms(len(formulas.each[0].tested))
    statements: dict[str, Notation] = {
        each.label.text: (Verbatim(spelling(left)), "~", Verbatim(spelling(right)))
        for each, right in zip(hypotheses, rights, strict=False)
    }
    return FormulaPlan(formulas, statements, model_prior, level)


def _sides(formulas: list[tree.Node | None]) -> tuple[tree.Node, list[tree.Node]]:
    """The response, and the right-hand side of each formula."""
    left, rights = None, []
    for formula in formulas:
        assert isinstance(formula, tree.Formula)
        if formula.left is None:
            raise SpecError("this formula has no response", formula.span, "write it before the `~`")
        if left is not None and spelling(formula.left) != spelling(left):
            raise SpecError(
                f"models can be compared only on the same response, which here is `{spelling(left)}`",
                formula.left.span,
            )
        left = formula.left
        rights.append(formula.right)
    assert left is not None
    return left, rights


def _require_terms(count: int) -> None:
    if not count:
        raise SpecError(
            "there is nothing to compare: this formula has no term that could be left out",
            hint="add a term, as in `y ~ a`, or state hypotheses, as in `H0: mu = 0 vs H1: mu != 0`",
        )
    if count > limits.TESTED_TERMS:
        raise SpecError(
            f"this formula has {count:,} terms to test; the limit is {limits.TESTED_TERMS}",
            hint="put the terms that need no test in `keep = ~ a + b`, limit the interactions as in "
            "`(a + b + c)^2`, or compare named formulas: `H0: y ~ a vs H1: y ~ a + b`",
        )


def _model_prior(node: tree.Node | None) -> ModelPrior:
    if node is None:
        return ModelPrior()
    typed = node.name if isinstance(node, tree.Call) else values.text(node)
    if (name := keyword(typed)) not in _MODEL_PRIORS:
        raise SpecError(
            f"`model_prior` cannot be `{typed}`", node.span, suggestion(typed, list(_MODEL_PRIORS))
        )
    given = values.bind(node, list(_MODEL_PRIORS[name])) if isinstance(node, tree.Call) else {}
    arguments = (
        single(given[key], domain, f"`{key}`") if key in given else default
        for key, (domain, default) in _MODEL_PRIORS[name].items()
    )
    return ModelPrior(name, tuple(arguments))
