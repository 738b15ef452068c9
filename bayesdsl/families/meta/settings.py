"""What a spec asks of a meta-analysis: the models to average over, and the analyses to repeat."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.families.meta.evaluators import ensemble
from bayesdsl.families.meta.evaluators.ensemble import Averaged, AveragedCorrelation, Member
from bayesdsl.families.meta.evaluators.moderators import Regression
from bayesdsl.families.meta.scales import SCALES, EffectScale
from bayesdsl.families.meta.studies import Studies
from bayesdsl.families.parameter.claims import StatedPrior


class Coding(NamedTuple):
    """A moderator's columns, whose coefficients are normal(0, 1), and the effects that are reported."""

    columns: Floats
    levels: Sequence[str | None]  # None for a slope
    # From the coefficients to each level's difference from the mean of the levels, or to the slope.
    effects: Floats


@dataclass(frozen=True, kw_only=True)
class Settings:
    parameter: str
    effects: str  # the studies' true effects are "common" or "random", or both models are "averaged" over
    tau: StatedPrior | None  # if the spec states its prior
    side: int  # the sign of the results that publication favours; 0 without models of bias
    direction_stated: bool
    moderators: tuple[str, ...]
    moderator_sd: float
    leave_one_out: bool
    sequential: bool

    @property
    def scale(self) -> EffectScale:
        return SCALES[self.parameter]

    @property
    def adjusted(self) -> bool:
        """Whether the mean effect allows for bias or moderators. Those models take estimates as normal."""
        return bool(self.side or self.moderators)

    def members(
        self, studies: Studies, tau: Prior | None, terms: Sequence[Sequence[bool]] | None = None
    ) -> list[Member]:
        """The models to average.

        `terms` says if each moderator is out, in, or either, which is the default.
        """
        taus = [None, tau] if self.effects == "averaged" else [tau]
        with np.errstate(all="ignore"):  # overflow ends as a Bayes factor that is refused
            if self.side:
                return ensemble.members(
                    ensemble.with_bias(studies.estimates, self.side), taus, studies.estimates
                )
            joint = self.regression(studies, terms) if self.moderators else studies.exact
            return ensemble.members({"plain": (joint, 1.0)}, taus, studies.estimates)

    def likelihood(
        self, sample: Ints, studies: Sequence[Studies], members: Sequence[Sequence[Member]]
    ) -> Averaged:
        kind = AveragedCorrelation if self.scale.link else Averaged
        return kind.of(sample, [each.estimates for each in studies], members)

    def regression(self, studies: Studies, terms: Sequence[Sequence[bool]] | None) -> Regression:
        blocks = [self.coding(moderator).columns for moderator in studies.moderators]
        column_counts = [block.shape[1] for block in blocks]
        subsets = [
            np.repeat(subset, column_counts) for subset in product(*(terms or [(False, True)] * len(blocks)))
        ]
        return Regression(studies.estimates, np.hstack(blocks), subsets)

    def coding(self, moderator: Numeric | Factor) -> Coding:
        """`moderator_sd` is the prior SD of a level's difference from the mean, or of a slope per SD."""
        if isinstance(moderator, Factor):
            count = len(moderator.levels)
            effects = (np.eye(count) - 1 / count) * self.moderator_sd * np.sqrt(count / max(count - 1, 1))
            return Coding(effects[moderator.narrow], moderator.levels, effects)
        values = moderator.values
        slope = self.moderator_sd / values.std(ddof=1) if np.ptp(values) else 0.0
        return Coding(slope * (values - values.mean())[:, None], [None], np.array([[slope]]))
