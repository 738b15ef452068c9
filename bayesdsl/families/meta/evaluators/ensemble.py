"""The models of one set of studies, whose average is a likelihood of the mean effect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.evaluators.parameter.classical import z_columns
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.tabulated import Tabulated
from bayesdsl.families.meta.evaluators import bias
from bayesdsl.families.meta.evaluators.counts import Counts
from bayesdsl.families.meta.evaluators.heterogeneity import MeanLikelihood, TauPrior
from bayesdsl.families.meta.evaluators.studies import Estimates, JointLikelihood
from bayesdsl.numerics.axes import ATANH, Transform
from bayesdsl.numerics.log_curves import LogCurve

EXACT, OF_COUNTS, WITH_BIAS = 1e-7, 1e-5, 2e-4  # tolerances in the log likelihood


class Member(NamedTuple):
    kind: str  # "plain", "selection", "pet" or "peese"
    model: MeanLikelihood
    curve: LogCurve

    @property
    def random(self) -> bool:
        return self.model.tau is not None


def with_bias(studies: Estimates, side: int) -> dict[str, tuple[JointLikelihood, float]]:
    """The models with and without publication bias, each kind with its prior probability."""
    return {
        "plain": (studies, 1 / 2),
        "selection": (bias.SelectionModels(studies, side), 1 / 4),
        "pet": (bias.SmallStudyEffect(studies, side, *bias.PET), 1 / 8),
        "peese": (bias.SmallStudyEffect(studies, side, *bias.PEESE), 1 / 8),
    }


def members(
    kinds: Mapping[str, tuple[JointLikelihood, float]], taus: Sequence[Prior | None], rough: Estimates
) -> list[Member]:
    """The ensemble: each kind of model with each prior on tau, where None stands for a common effect."""
    counts = any(isinstance(joint, Counts) for joint, _ in kinds.values())
    found, tolerance = [], WITH_BIAS if len(kinds) > 1 else OF_COUNTS if counts else EXACT
    # If one arm has no events at all, the likelihood never falls away, and is followed up to the limit.
    limit = 1e3 if counts else 1e6 * float((np.abs(rough.y) + rough.se).max())
    for tau in taus:
        centre, width = np.concatenate(rough.pooled(0 if tau is None else rough.moment_tau()))
        for kind, (joint, share) in kinds.items():
            model = MeanLikelihood(
                joint, TauPrior(tau) if tau else None, np.log(share / len(taus)), tolerance
            )
            found.append(
                Member(kind, model, LogCurve(model, centre - 6 * width, centre + 6 * width, tolerance, limit))
            )
    return found


@dataclass(frozen=True)
class Averaged(Tabulated):
    """The model-averaged likelihood of the mean effect. Its classical test is DerSimonian and Laird's."""

    studies: Sequence[Estimates]
    ensembles: Sequence[Sequence[Member]]

    @classmethod
    def of(
        cls, sample: Ints, studies: Sequence[Estimates], ensembles: Sequence[Sequence[Member]]
    ) -> "Averaged":
        curves = [[member.curve for member in ensemble] for ensemble in ensembles]
        return cls(sample, curves, np.zeros(len(sample)), studies, ensembles)

    def among(self, places: Sequence[int]) -> "Averaged":
        """The part of the likelihood that comes from some of the models."""
        return self.of(
            self.sample, self.studies, [[ensemble[at] for at in places] for ensemble in self.ensembles]
        )

    @property
    def estimate(self) -> Floats:
        return self.axis.value(self._pooled()[0])

    def classical(self, null: Floats, side: int) -> Columns:
        centre, width = self._pooled()
        return z_columns((centre - self.axis.place(null)) / width, side)

    def _pooled(self) -> Floats:
        random = any(member.random for member in self.ensembles[0])
        pooled = [one.pooled(one.moment_tau() if random else 0) for one in self.studies]
        return np.array(pooled)[self.sample, :, 0].T


@dataclass(frozen=True)
class AveragedCorrelation(Averaged):
    """The same for a correlation, which is pooled as Fisher's z."""

    axis: ClassVar[Transform] = ATANH
