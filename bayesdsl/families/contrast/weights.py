"""A contrast as weights on marginal means or slopes, and as a function of one sample's effects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.errors import Span, SpecError
from bayesdsl.evaluators import marginal_means as marginal
from bayesdsl.evaluators.descriptives import overall
from bayesdsl.evaluators.engine import Combinations
from bayesdsl.evaluators.linear.design import Design
from bayesdsl.families.formula.comparisons import spread
from bayesdsl.families.formula.means import Place

_NOTHING = 1e-9  # of a weight, beside weights of 1


class Part(NamedTuple):
    weight: float
    place: Place
    slope_of: str | None = None  # or else it is a mean


class Function(NamedTuple):
    """A contrast as a linear function of one sample's effects."""

    typed: Combinations
    size: float  # the sum of its positive weights
    scale: float  # multiplies it to make delta times the residual SD


@dataclass(frozen=True)
class Contrast:
    label: str
    span: Span
    parts: Sequence[Part]
    has_trend: bool

    @property
    def slope_of(self) -> str | None:
        return self.parts[0].slope_of

    def function(self, design: Design) -> Function:
        factors, model = marginal.fixed_factors(design), np.ones(len(design.terms), bool)
        named = [name for name in factors if any(name in part.place.levels for part in self.parts)]
        cells = np.array(marginal.cell_levels(design, named), dtype=object)
        filled, shares = marginal.filled(design, named), marginal.shares(design, model, named)
        grids: dict[tuple[tuple[str, float], ...], Floats] = {}
        for weight, (levels, numbers), _ in self.parts:
            inside: Bools = np.ones(len(cells), bool)
            for name, level in levels.items():
                inside &= cells[:, named.index(name)] == level
            if not filled[inside].any():
                raise SpecError(f"the group `{', '.join(levels.values())}` has no rows", self.span)
            key = tuple(numbers.items())
            grids[key] = grids.get(key, 0) + weight * inside * shares / shares[inside].sum()
        numeric = marginal.numeric_variables(design)
        means = [
            marginal.means(
                design,
                model,
                named,
                {name: value - overall(numeric[name], design.weights)[0] for name, value in numbers},
                self.slope_of,
            )
            for numbers in grids
        ]
        weights = np.concatenate(list(grids.values()))
        typed = marginal.combined(weights[None], marginal.stacked(means))._replace(intercept=np.zeros(1))
        size = max(weights[weights > 0].sum(), -weights[weights < 0].sum())
        largest = max(abs(part.weight) for part in self.parts)
        if not any(_moves(design, term, each, largest) for term, each in typed.terms.items()):
            hint = "a difference between differences needs the interaction, as in `y ~ a * b`"
            raise SpecError("this contrast is zero whatever the effects of this formula are", self.span, hint)
        return Function(typed, size, (spread(design, self.slope_of) if self.slope_of else 1) / size)


def _moves(design: Design, term: int, weights: Floats, size: float) -> bool:
    """Whether a term's effects change a function with these weights, given that they sum to zero."""
    factors, whole = marginal.fixed_factors(design), design.terms[term].indicators
    names = [name for name in design.terms[term].variables if name in factors]
    table = weights.reshape([len(factors[name].levels) for name in names])
    for axis in (axis for axis, name in enumerate(names) if name not in whole):
        table = table - table.mean(axis=axis, keepdims=True)
    return bool(np.abs(table).max() > _NOTHING * size)
