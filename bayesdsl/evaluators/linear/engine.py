"""Linear models with normal errors, as an `Engine`."""

from functools import cached_property

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Columns, Floats
from bayesdsl.evaluators.linear.classical import Classical
from bayesdsl.evaluators.linear.conditional import Model
from bayesdsl.evaluators.linear.design import Design, Scales
from bayesdsl.evaluators.linear.evidence import compare
from bayesdsl.evaluators.linear.group_variances import GroupVariances, unequal_group_variances
from bayesdsl.evaluators.linear.layout import within_reach
from bayesdsl.evaluators.linear.likelihood import MixedModel
from bayesdsl.evaluators.linear.posterior import Posterior
from bayesdsl.evaluators.linear.reduction import reduce
from bayesdsl.evaluators.linear.sample import Sample
from bayesdsl.evaluators.linear.variances import CellVariances, unequal_variances
from bayesdsl.evaluators.progress import Advance, Progress, unwatched
from bayesdsl.numerics.threads import one_thread
from bayesdsl.results.evidence import Evidence


class LinearEngine:
    def __init__(self, design: Design, unequal: bool = False, progress: Progress = unwatched) -> None:
        """If `unequal`, each cell has a variance of its own or, with random terms, each group of subjects."""
        self.design, self._unequal = design, unequal
        self._progress = progress  # for work that its caller does not watch
        self._tests: dict[bytes, Classical] = {}

    @cached_property
    def _sample(self) -> Sample:
        """A regression needs it only for estimates."""
        reduced = reduce(self.design, list(self.design.variables) if self._unequal else ())
        unequal = GroupVariances if any(parts.random for parts in reduced.parts) else CellVariances
        return Sample(reduced, unequal if self._unequal else MixedModel)

    def unequal_variances(self) -> Floats:
        """For each response, ln BF for `unequal` variances against equal ones.

        It is NaN where that matters little, as when the cells are of one size.
        """
        reduced = self._sample.reduced
        if self._sample.random.any():
            return unequal_group_variances(reduced)
        if not np.ptp(reduced.counts):
            return np.full(len(reduced.responses), np.nan)
        return unequal_variances(reduced)

    @one_thread()
    def evidence(
        self,
        models: Bools,
        scales: Scales,
        advance: Advance = lambda _: None,
        rough: bool = False,
        others: int = 0,
    ) -> Evidence:
        """ln BF against the intercept with one variance. Each response has a row for each of `scales`."""
        return compare(self._sample, models, scales, advance, rough, others)

    def within_reach(self, model: Bools) -> bool:
        """Whether the model is small enough for estimates. A balanced one has Bayes factors even if not."""
        return within_reach(self._sample.reduced, np.flatnonzero(model).tolist())

    @one_thread()
    def posterior(self, model: Bools, scales: Scales) -> Posterior:
        return Posterior(Model(self._sample, model, scales), self._classical(model), self._progress)

    @one_thread()
    def f_tests(self, model: Bools) -> Columns:
        """The F tests of the model's fixed terms, which are named by their indices in the design."""
        terms, tests = np.flatnonzero(model & ~self._sample.random), self._classical(model)
        f, df1, df2 = np.reshape([tests.f_test(term) for term in terms.tolist()], (-1, 3)).T
        return {"term": terms, "F": f, "df1": df1, "df2": df2, "p_value": special.fdtrc(df1, df2, f)}

    def _classical(self, model: Bools) -> Classical:
        if model.tobytes() not in self._tests:
            mixed = self._sample.mixed(model, among=model)
            mixed.select(model[None])  # which refuses collinear terms
            self._tests[model.tobytes()] = Classical(mixed)
        return self._tests[model.tobytes()]
