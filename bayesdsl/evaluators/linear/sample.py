"""Reduced data, with what has been found out about its design, so that later calls need not find it again."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bayesdsl.arrays import Bools, Ints
from bayesdsl.evaluators.linear.balanced import Strata, stratify
from bayesdsl.evaluators.linear.coding import orthogonal_blocks
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.groups import distinct_rows
from bayesdsl.evaluators.linear.likelihood import MixedModel
from bayesdsl.evaluators.linear.modes import Landscape
from bayesdsl.evaluators.linear.reduction import Reduced


class Sample:
    def __init__(self, reduced: Reduced, kind: type[MixedModel]) -> None:
        self.reduced, self.kind = reduced, kind
        self.random = np.array([bool(parts.random) for parts in reduced.parts], bool)
        self._numeric = np.array([bool(parts.numeric) for parts in reduced.parts], bool) & ~self.random
        self._mixed: dict[bytes, MixedModel] = {}
        self._landscapes: dict[tuple[MixedModel, bool, bytes], Landscape] = {}

    @cached_property
    def strata(self) -> Strata | None:
        return stratify(self.reduced)

    @cached_property
    def blocks(self) -> list[Bools]:
        return orthogonal_blocks(self.reduced)

    def only(self, responses: Ints) -> "Sample":
        reduced = self.reduced.only(responses)
        return self if reduced is self.reduced else Sample(reduced, self.kind)

    def count(self, models: Bools) -> Ints:
        """The number of each model's g's."""
        return np.asarray(np.count_nonzero(models & ~self._numeric, axis=1) + models @ self._numeric)

    def mixed(self, model: Bools, among: Bools | bool = True) -> MixedModel:
        """For the model's random terms, with any fixed terms `among` these."""
        terms = np.where(self.random, model, among)
        if terms.tobytes() not in self._mixed:
            self._mixed[terms.tobytes()] = self.kind(self.reduced, np.flatnonzero(terms).tolist())
        return self._mixed[terms.tobytes()]

    def by_random_terms(self, models: Bools, among: Bools | bool = True) -> Iterator[tuple[MixedModel, Ints]]:
        """The places of the models that have the same random terms."""
        for terms, members in distinct_rows(models & self.random):
            yield self.mixed(terms, among), members

    def landscape(self, mixed: MixedModel, models: Bools, scales: Scales) -> Landscape:
        """The likelihood does not depend on the priors, so its modes under middling scales serve all rows."""
        middle = np.median(np.log(mixed.scales(scales)), axis=0)
        key = mixed, scales.half_cauchy, (np.round(middle, 6) + 0.0).tobytes()
        if key not in self._landscapes:
            self._landscapes[key] = Landscape(mixed, models, np.exp(middle), mixed.half_cauchy(scales))
        return self._landscapes[key]
