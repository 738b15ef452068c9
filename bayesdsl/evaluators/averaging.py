"""Posteriors averaged over models, in some of which an effect is exactly zero."""

from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.engine import Estimates
from bayesdsl.numerics.student_mixture import quantile


class Components(NamedTuple):
    """The posterior of one effect in the models that have it, as weighted t distributions."""

    weights: Floats
    location: Floats
    scale: Floats


def averaged(effects: list[Components], inclusion: Floats, df: float, level: float) -> Estimates:
    """Each effect is zero, except with its probability of `inclusion`."""
    found = np.empty((3, len(effects)))
    for place, ((weights, location, scale), chance) in enumerate(zip(effects, inclusion, strict=True)):
        weights = weights / weights.sum()
        found[0, place] = chance * (weights @ location)
        for end, tail in ((1, (1 - level) / 2), (2, (1 + level) / 2)):
            # The quantile if the mass at zero lies below it, and if it lies above; zero is in between.
            low, high = (
                quantile(weights, location[None], scale[None], df, share)[0]
                if 0 < share < 1
                else np.inf * (share - 0.5)
                for share in np.array([tail - (1 - chance), tail]) / max(chance, 1e-300)
            )
            found[end, place] = min(max(0, low), high)
    return Estimates(*found)
