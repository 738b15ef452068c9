"""Rules for integrating each subject's effects. They are randomly shifted nets, and so unbiased."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.generalised.points import net, shifted, shifts

_TAILS = 0.3  # heavier than normal ones, since a subject's posterior may fall off as slowly as its prior


class Rules(NamedTuple):
    """Nodes and weights for integrands that are close to standard normal."""

    nodes: Floats  # shaped (effects, subjects, rules, nodes)
    log_weights: Floats  # shaped (subjects, rules, nodes)

    def take(self, rules: Ints | slice) -> "Rules":
        return Rules(self.nodes[:, :, rules], self.log_weights[:, rules])

    def relative(self, logs: Floats, rng: np.random.Generator) -> "Rules":
        """Rules for an integral over that of another integrand, for which these gave the `logs`.

        A rule errs by nearly the same factor on like integrands, so their ratio has little noise, however
        many subjects there are. Resampling each subject's rules by what they gave takes away its bias.
        """
        effects, subjects, count, nodes = self.nodes.shape
        mass = np.exp(logs - logs.max(axis=1, keepdims=True)).cumsum(axis=1)
        places = np.arange(subjects)[:, None]
        wanted = places + (np.arange(count) + rng.random((subjects, count))) / count
        chosen = np.searchsorted(np.nan_to_num(places + mass / mass[:, -1:]).ravel(), wanted)
        chosen = rng.permuted(np.minimum(chosen, logs.size - 1), axis=1)
        log_weights = (self.log_weights - logs[..., None]).reshape(-1, nodes)
        return Rules(self.nodes.reshape(effects, -1, nodes)[:, chosen], log_weights[chosen])


def random_rules(
    shape: tuple[int, int], count: int, nodes: int, rng: np.random.Generator, skip: int = 0
) -> Rules:
    """Rules for a `shape` of effects and subjects: runs of each subject's net, after `skip` runs."""
    effects, subjects = shape
    run = nodes if effects == 1 else nodes // 2
    points = net(effects, 2 ** ((skip + count) * run - 1).bit_length())[
        :, None, skip * run : (skip + count) * run
    ]
    uniform = shifted(points, shifts((effects, subjects, 1), rng)).reshape(effects, subjects, count, run)
    if effects == 1:  # wide logistic nodes make the integrand periodic, and the rule converge very fast
        odds = uniform / (1 - uniform)
        return Rules(1.5 * np.log(odds), np.log(1.5 / nodes * odds / uniform**2)[0])
    scores = special.ndtri(uniform)
    half = np.sinh(_TAILS * scores)
    log_weights = (scores**2 + np.log1p(half**2) + math.log(2 * math.pi)).sum(axis=0) / 2 - math.log(nodes)
    return Rules(np.concatenate([half, -half], axis=3) / _TAILS, np.tile(log_weights, 2))
