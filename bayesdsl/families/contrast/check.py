"""Checks a test of contrasts: a formula, its contrasts, and hypotheses about `delta` or `contrast`."""

from dataclasses import dataclass, replace

import numpy as np

from bayesdsl.errors import SpecError
from bayesdsl.families.contrast import CONTRAST
from bayesdsl.families.contrast.model import PROCEDURE, Contrasts, ContrastTest, contrast_test
from bayesdsl.families.contrast.reading import read_contrasts
from bayesdsl.families.contrast.weights import Contrast
from bayesdsl.families.formula.batches import Batches
from bayesdsl.families.formula.formulas import Formulas, read_formulas
from bayesdsl.families.formula.samples import Samples, read_samples
from bayesdsl.families.parameter.claims import Claim
from bayesdsl.families.parameter.reading import read_claims
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.common import LEVEL
from bayesdsl.interpreter.family import Plan
from bayesdsl.interpreter.observations import Dataset
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.columns import apart, words
from bayesdsl.syntax import tree


@dataclass(frozen=True)
class ContrastPlan(Plan[Samples]):
    formulas: Formulas
    contrasts: list[Contrast]
    claims: tuple[Claim, ...]
    level: float

    def observe(self, data: Dataset) -> Samples:
        """Each sample comes once for each contrast."""
        samples, count = read_samples(data, self.formulas), len(self.contrasts)
        labels = {name: column.repeat(count) for name, column in samples.labels.items()}
        if count > 1:
            names = words([each.label for each in self.contrasts] * len(samples.each))
            labels[apart("contrast", labels)] = names
        return replace(
            samples,
            labels=labels,
            summaries={name: column.repeat(count) for name, column in samples.summaries.items()},
            each=[sample for sample in samples.each for _ in range(count)],
        )

    def model(self, groups: Samples, rows: Rows) -> ContrastTest:
        contrasts = [self.contrasts[place] for place in np.mod(rows.group, len(self.contrasts))]
        return contrast_test(
            Contrasts(Batches(self.formulas, groups, rows, self.level), contrasts), self.claims
        )


def check(checker: Checker) -> ContrastPlan:
    formula, node = checker.formula(), checker.get(CONTRAST)
    claims = tuple[Claim, ...]()
    with checker.gathering():
        claims = read_claims(checker, PROCEDURE)
    if formula is None or formula.left is None:
        raise SpecError("a contrast needs a formula", hint="add `y ~ group`")
    if node is None:
        raise SpecError("this test needs `contrast`", hint="add `contrast = mu[a] - mu[b]`")
    # As in a test of orders, a lone column whose levels are named is a grouping one, even if it is numeric.
    indices = [each for each in tree.walk(node) if isinstance(each, tree.Index)]
    numeric = any(each.name.lower() == "b" or any(level.name for level in each.levels) for each in indices)
    lone = [formula.right] if isinstance(formula.right, tree.Name) and not numeric else []
    formulas = read_formulas(checker, formula.left, [formula.right], lone, untested=True)
    return ContrastPlan(
        formulas, read_contrasts(node, formulas, checker.written.typed), claims, checker.get(LEVEL)
    )
