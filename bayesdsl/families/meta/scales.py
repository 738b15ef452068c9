"""The scales of a meta-analysis, with their default priors."""

from dataclasses import replace
from math import pi, sqrt
from typing import Literal, NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.priors import LINKS
from bayesdsl.families.parameter.procedure import Numbers, Parameter, Procedure
from bayesdsl.families.parameter.procedures import CAUCHY_SCALE, PROCEDURES

TAU = Parameter("tau", low=0)
TAU_SCALE, MODERATOR_SCALE = 0.15, 0.25  # for delta


class EffectScale(NamedTuple):
    parameter: Parameter
    unit: float | None  # a delta of 1, on this scale; None where the effect has the user's own units
    link: Literal["atanh"] | None = None  # from the parameter to the scale on which effects are normal

    @property
    def procedure(self) -> Procedure:
        """The hypotheses are read and framed as those about a single estimate are."""
        return replace(
            PROCEDURES["estimate"],
            parameter=self.parameter,
            forms=(),
            prior=self._prior if self.unit else None,
        )

    def _prior(self, given: Numbers, null: Floats) -> Prior:
        assert self.unit
        return Prior(
            "cauchy", (LINKS[self.link].place(null), np.full(null.shape, CAUCHY_SCALE * self.unit)), self.link
        )


SCALES = {
    scale.parameter.name: scale
    for scale in (
        EffectScale(Parameter("delta"), 1.0),
        EffectScale(Parameter("logor", pair=("p1", "p2")), pi / sqrt(3)),
        EffectScale(Parameter("rho", -1, 1), 0.5, "atanh"),
        EffectScale(Parameter("z"), 0.5),
        EffectScale(Parameter("theta"), None),
    )
}
