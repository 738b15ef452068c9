"""The data of an unbalanced design, split by subject once for each set of random terms."""

from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Bools
from bayesdsl.evaluators.linear import grid
from bayesdsl.evaluators.linear.layout import lay_out
from bayesdsl.evaluators.linear.reduction import Reduced
from bayesdsl.evaluators.linear.separation import Separation, separate
from bayesdsl.evaluators.linear.subjects import Subjects

Key = tuple[int, ...]  # a model's random terms


class Splits:
    """Refuses models that are too large at once, and splits the data when they are first needed."""

    def __init__(self, reduced: Reduced, models: Bools) -> None:
        self._reduced, self._random = reduced, [bool(parts.random) for parts in reduced.parts]
        self._models = [np.flatnonzero(model).tolist() for model in models]
        families: dict[Key, set[int]] = {}
        for terms in self._models:
            families.setdefault(self._key(terms), set()).update(terms)
        self.layouts = {key: lay_out(reduced, sorted(terms)) for key, terms in families.items()}
        self._even = {key: self._has_equal_cells(key) for key in families}
        self._made: dict[Key, Subjects] = {}
        self._separations: dict[Key, Separation | None] = {}

    def _key(self, terms: Sequence[int]) -> Key:
        return tuple(term for term in terms if self._random[term])

    def _has_equal_cells(self, key: Key) -> bool:
        reduced = self._reduced
        groupings = (reduced.grouping(names)[0] for names in {reduced.parts[term].random for term in key})
        return not (np.ptp(reduced.counts) or any(np.ptp(np.bincount(each)) for each in groupings))

    def is_even(self, terms: Sequence[int]) -> bool:
        """Whether these are factors alone, with equal cells, and as many cells in each random level."""
        return self._even[self._key(terms)] and not any(self._reduced.parts[term].numeric for term in terms)

    def holding(self, terms: Sequence[int]) -> Subjects:
        if (key := self._key(terms)) not in self._made:
            self._made[key] = Subjects(self._reduced, self.layouts[key])
        return self._made[key]

    def separated(self, terms: Sequence[int]) -> Separation | None:
        if (key := self._key(terms)) not in self._separations:
            self._separations[key] = separate(self.holding(terms))
        return self._separations[key]

    def seconds(self) -> float:
        """A rough forecast of all the models' time."""
        return sum(map(self._seconds, self._models))

    def _seconds(self, terms: Sequence[int]) -> float:
        layout, count = self.layouts[self._key(terms)], len(terms)
        widths = {term: layout.widths[term] for term in terms if term in layout.shared}
        if count <= grid.DIMENSIONS:  # wide terms are factorised a few hundred times in all
            return 1e-3 + 1e-9 * (30 + 8.0**count) * layout.cost(2 + sum(widths.values()))
        if not self.is_even(terms):
            return 1e-2 + 1e-9 * (2000 + 20 * count**2) * layout.cost(2 + sum(widths.values()))
        core = sum(min(width, 8) if self._random[term] else width for term, width in widths.items())
        return 1e-2 + 1e-9 * 30 * count**3 * layout.cost(2 + core, patterns=4, packed=8)
