"""One sample and its models: hands them to the evaluator that suits."""

from collections.abc import Callable
from functools import cached_property, reduce
from typing import TYPE_CHECKING

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators import subsets, zellner_siow
from bayesdsl.evaluators.linear.design import Design, Factor, Scales
from bayesdsl.families.formula.space import Named, Submodels
from bayesdsl.numerics.rescaling import near_one
from bayesdsl.results.evidence import Evidence

if TYPE_CHECKING:
    from bayesdsl.evaluators.linear.reduction import Reduced


class Fit:
    def __init__(self, design: Design, space: Submodels | Named) -> None:
        self.design = design
        self.space = space
        self.unexplained: Floats | None = None  # 1 - R^2 of each model, when all are plain regressions
        self.nearly_collinear = False  # then Bayes factors keep their digits, but slopes may not
        self._rounding = 0.0
        numeric = {name: x for name, x in design.variables.items() if not isinstance(x, Factor)}
        if isinstance(space, Submodels) and len(numeric) == len(design.variables):
            predictors = [_product([numeric[name] for name in term.variables]) for term in design.terms]
            labels = [term.label for term in design.terms]
            factor, self._rounding = subsets.triangle(predictors, design.response, labels)
            self.nearly_collinear = bool((np.abs(factor.diagonal()[:-1]) < 1e-6).any())
            self.unexplained = subsets.unexplained(factor, space.margins, space.masks)

    @cached_property
    def reduced(self) -> "Reduced":
        from bayesdsl.evaluators.linear import reduction

        return reduction.reduce(self.design)

    def evidence(
        self,
        scales: Scales,
        models: Ints | slice = slice(None),
        advance: Callable[[float], None] = lambda _: None,
        rough: bool = False,
    ) -> Evidence:
        """Of the chosen models, the baseline first, under each row of `scales`."""
        if self.unexplained is None or isinstance(self.space, Named):
            from bayesdsl.evaluators.linear.evidence import compare

            held = self.space.held(models)
            return compare(self.reduced, held, scales, lambda done, total: advance(done / total), rough)
        rest = self.unexplained[models]
        sizes = np.bitwise_count(self.space.masks[models]).astype(np.intp) + len(self.space.constant)
        log_bf, error = np.zeros((len(scales.numeric), len(rest))), np.zeros(len(scales.numeric))
        some = slice(int(sizes[0] == 0), None)
        for row, scale in enumerate(scales.numeric):
            log_bf[row, some], error[row] = zellner_siow.log_bf_of_models(
                rest[some], len(self.design.response), sizes[some], scale
            )
            advance(row / len(error))
        return Evidence(log_bf, 2 * (error + self._rounding), "subsets")


def _product(columns: list[Floats]) -> Floats:
    return columns[0] if len(columns) == 1 else reduce(np.multiply, map(near_one, columns))
