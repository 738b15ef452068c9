"""An estimate with a normal or a Student t error: a mean with known variance, or any estimate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Self

import numpy as np

from bayesdsl.arrays import Columns, Floats
from bayesdsl.evaluators.parameter.classical import t_columns, z_columns
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.numerics.quadrature import Mark
from bayesdsl.numerics.special import log_normal_area

NARROW = 1e-4  # in standard deviations: a shorter interval's area is a difference that has lost digits


@dataclass(frozen=True)
class _Location(Likelihood):
    estimate: Floats = field()
    se: Floats

    def peak(self) -> Mark:
        return Mark(self.estimate, self.se)

    def centred(self, hypotheses: Sequence[Hypothesis]) -> tuple[Self, Floats] | None:
        nearest = self.nearest_allowed(hypotheses)
        far = np.abs(nearest) > 1e3 * self.se
        if not far.any():
            return None
        origin = np.where(far, nearest, 0)
        return replace(self, estimate=self.estimate - origin), origin


@dataclass(frozen=True)
class NormalMean(_Location):
    """estimate ~ normal(parameter, se)."""

    anchor: Floats | float = 0.0

    def log_likelihood(self, position: Floats) -> Floats:
        """Against the `anchor`, which `centred` or `anchored` puts where the digits are needed."""
        step = position - self.anchor
        return step / self.se * ((self.estimate - self.anchor - step / 2) / self.se)

    def anchored(self, hypotheses: Sequence[Hypothesis]) -> Self:
        moved = self.centred(hypotheses)
        return replace(self, anchor=moved[1]) if moved else self

    def classical(self, null: Floats, side: int) -> Columns:
        return z_columns((self.estimate - null) / self.se, side)

    def shortcut(self, region: Region) -> tuple[Floats, Floats] | None:
        """A normal or flat prior gives a normal posterior, so each integral is a height times an area."""
        prior = region.prior
        if prior.name not in ("normal", "flat") or prior.link:
            return None
        mean, sd = prior.arguments or (np.zeros(1), np.full(1, np.inf))
        spread = np.minimum(self.se, sd) / np.hypot(1, np.minimum(self.se / sd, sd / self.se))
        centre = self.estimate * (spread / self.se) ** 2 + mean * (spread / sd) ** 2
        lengths = [np.where(high > low, high - low, 0) for low, high in region.intervals]
        if any((length < NARROW * (sd if prior.arguments else spread)).any() for length in lengths):
            return None

        def log_prior(at: Floats) -> Floats:
            return -0.5 * ((at - mean) / sd) ** 2

        joint = _log_bell(lambda at: self.log_likelihood(at) + log_prior(at), centre, spread, region)
        if prior.arguments:
            return joint - _log_bell(log_prior, mean, sd, region), np.zeros(1)
        length = reduce(np.add, lengths)
        return joint - np.where(length < np.inf, np.log(length), 0), np.zeros(1)


def _log_bell(log_f: Callable[[Floats], Floats], centre: Floats, spread: Floats, region: Region) -> Floats:
    """The log integral over a region of exp(log_f), a multiple of the normal(centre, spread) density."""
    parts = [
        log_f(np.minimum(np.maximum(centre, low), high))
        + log_normal_area((low - centre) / spread, (high - centre) / spread)
        for low, high in region.intervals
    ]
    total: Floats = reduce(np.logaddexp, parts) + np.log(spread)
    return total


@dataclass(frozen=True)
class StudentMean(_Location):
    """(estimate - parameter) / se ~ Student's t on `df` degrees of freedom."""

    df: Floats

    def log_likelihood(self, position: Floats) -> Floats:
        return -(self.df + 1) / 2 * np.log1p(((position - self.estimate) / self.se) ** 2 / self.df)

    def classical(self, null: Floats, side: int) -> Columns:
        return t_columns((self.estimate - null) / self.se, self.df, side)
