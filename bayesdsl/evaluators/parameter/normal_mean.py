"""An estimate with a normal or a Student t error: a mean with known variance, or any estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from bayesdsl.arrays import Columns, Floats
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point, Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood, p_value
from bayesdsl.numerics.lazy import special
from bayesdsl.numerics.quadrature import Mark
from bayesdsl.numerics.special import normal_tail


def t_columns(t: Floats, df: Floats, side: int) -> Columns:
    """A statistic that has Student's distribution under the null."""
    tail = special.stdtr(df, -side * t if side else -np.abs(t))
    return {"t": t, "df": df, "p_value": tail if side else 2 * tail}


@dataclass(frozen=True)
class _Location(Likelihood):
    estimate: Floats = field()
    se: Floats

    def peak(self) -> Mark:
        return Mark(self.estimate, self.se)

    def centred(self, hypotheses: Sequence[Hypothesis]) -> tuple[Self, Floats] | None:
        """About the value nearest to the estimate that some hypothesis allows."""
        allowed = []
        for hypothesis in hypotheses:
            if isinstance(hypothesis, Point):
                allowed.append(hypothesis.value + np.zeros(len(self)))
            else:
                allowed += [np.minimum(np.maximum(self.estimate, a), b) for a, b in hypothesis.intervals]
        values = np.array(allowed)
        nearest = values[np.abs(values - self.estimate).argmin(axis=0), np.arange(len(self))]
        far = np.abs(nearest) > 1e3 * self.se
        if not far.any():
            return None
        origin = np.where(far, nearest, 0)
        return replace(self, estimate=self.estimate - origin), origin


@dataclass(frozen=True)
class NormalMean(_Location):
    """estimate ~ normal(parameter, se)."""

    def log_likelihood(self, position: Floats) -> Floats:
        """Against the parameter being 0, which `centred` puts where the digits are needed."""
        return position / self.se * ((self.estimate - position / 2) / self.se)

    def classical(self, null: Floats, side: int) -> Columns:
        z = (self.estimate - null) / self.se
        return {"z": z, "p_value": p_value(normal_tail(-z), normal_tail(z), side)}

    def shortcut(self, region: Region) -> tuple[Floats, Floats] | None:
        """Under a normal prior on the whole line, estimate ~ normal(mean, sqrt(sd^2 + se^2))."""
        (low, high), prior = region.intervals[0], region.prior
        if prior.name != "normal" or prior.link or not ((low == -np.inf) & (high == np.inf)).all():
            return None
        mean, sd = prior.arguments
        spread = np.hypot(sd, self.se)
        misfit = ((self.estimate / self.se) ** 2 - ((self.estimate - mean) / spread) ** 2) / 2
        return misfit + np.log(self.se / spread), np.zeros(1)


@dataclass(frozen=True)
class StudentMean(_Location):
    """(estimate - parameter) / se ~ Student's t on `df` degrees of freedom."""

    df: Floats

    def log_likelihood(self, position: Floats) -> Floats:
        return -(self.df + 1) / 2 * np.log1p(((position - self.estimate) / self.se) ** 2 / self.df)

    def classical(self, null: Floats, side: int) -> Columns:
        return t_columns((self.estimate - null) / self.se, self.df, side)
