"""Checks order and equality constraints on a formula's means: `y ~ g; H1: mu[a] < mu[b] = mu[c]`."""

from dataclasses import dataclass

from bayesdsl import limits
from bayesdsl.errors import SpecError, listing
from bayesdsl.families.formula import DISTRIBUTION
from bayesdsl.families.formula.batches import Batches
from bayesdsl.families.formula.distribution import not_normal
from bayesdsl.families.formula.formulas import Formulas, read_formulas
from bayesdsl.families.formula.means import read_place
from bayesdsl.families.formula.samples import Samples, read_samples
from bayesdsl.families.order.constraints import Claims, means_in
from bayesdsl.families.order.model import OrderTest
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.common import LEVEL
from bayesdsl.interpreter.family import Plan
from bayesdsl.interpreter.observations import Dataset
from bayesdsl.interpreter.rows import Rows
from bayesdsl.syntax import tree


@dataclass(frozen=True)
class OrderPlan(Plan[Samples]):
    formulas: Formulas
    claims: Claims
    level: float

    def observe(self, data: Dataset) -> Samples:
        return read_samples(data, self.formulas)

    def model(self, groups: Samples, rows: Rows) -> OrderTest:
        if len(rows) > limits.ORDER_ROWS:
            cause = (
                f"this test of means has {len(rows):,} rows of results; the limit is {limits.ORDER_ROWS:,}"
            )
            raise SpecError(cause, hint="use fewer groups or prior scales")
        return OrderTest(Batches(self.formulas, groups, rows, self.level), self.claims)


def check(checker: Checker) -> OrderPlan:
    hypotheses, formula = checker.hypotheses(), checker.formula()
    if formula is None or formula.left is None:
        raise SpecError("hypotheses about groups need a formula", hint="add `y ~ group`")
    if checker.written.owns(DISTRIBUTION) and checker.get(DISTRIBUTION) != "gaussian":
        raise not_normal(checker)
    lone = not isinstance(formula.right, tree.Chain | tree.Number)  # a grouping column, even if it is numeric
    formulas = read_formulas(
        checker, formula.left, [formula.right], [formula.right] if lone else [], untested=True, normal=True
    )
    means = means_in(hypotheses)
    places = {mean.span: read_place(mean.levels, formulas) for mean in means}
    factors = tuple(places[means[0].span].levels)
    for mean in means:
        if (place := places[mean.span]).numbers:
            raise SpecError("only the means of groups can be ordered", mean.span, "use `contrast` for this")
        if tuple(place.levels) != factors:
            cause = f"this is not like the other means, those of {listing(f'`{name}`' for name in factors)}"
            raise SpecError(
                cause, mean.span, "give each factor a test of its own, or name the cells, as `mu[a, x]`"
            )
    _require_own_means(formulas, factors, formula.right)
    claims = Claims(
        hypotheses, factors, {span: tuple(place.levels.values()) for span, place in places.items()}
    )
    claims.constraints([formulas.predictors[name].levels for name in factors])
    return OrderPlan(formulas, claims, checker.get(LEVEL))


def _require_own_means(formulas: Formulas, factors: tuple[str, ...], node: tree.Node) -> None:
    """Refuse a formula that lacks the term which gives each of the compared groups its own mean."""
    (formula,) = formulas.each
    if set(factors) not in map(set, formula.kept + formula.tested):
        cause = f"these means need the term `{':'.join(factors)}`, which the formula lacks"
        raise SpecError(cause, node.span, f"write `{' * '.join(factors)}`")
