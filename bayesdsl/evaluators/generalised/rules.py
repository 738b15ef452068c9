"""Rules for integrating each subject's effects. They are randomly shifted lattices, and so unbiased."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.numerics.lattice_rules import SIZES, generator

LADDER = SIZES[1:9]  # the nodes that a rule may have
NODES = LADDER[0]


class Rules(NamedTuple):
    """Nodes and weights for integrands that are close to standard normal."""

    nodes: Floats  # shaped (effects, subjects, rules, nodes)
    log_weights: Floats  # shaped (subjects, rules, nodes)

    def take(self, rules: Ints) -> "Rules":
        """They are used again in turn if they are too few."""
        rules = rules % self.nodes.shape[2]
        return Rules(self.nodes[:, :, rules], self.log_weights[:, rules])

    def relative(self, logs: Floats, rng: np.random.Generator) -> "Rules":
        """Rules for an integral over that of another integrand, for which these gave the `logs`.

        A rule errs by nearly the same factor on like integrands, so their ratio has little noise, however
        many subjects there are. Resampling each subject's rules by what they gave takes away its bias.
        """
        effects, subjects, count, nodes = self.nodes.shape
        shares, places = count * special.softmax(logs, axis=1), np.arange(subjects)[:, None]
        # A rule gives way only as far as its share is short, so that like models mostly keep the same ones.
        surplus = (np.fmax(shares - 1, 0) + 1e-12).cumsum(axis=1)
        others = np.searchsorted(
            (places + surplus / surplus[:, -1:]).ravel(), places + rng.random(logs.shape)
        )
        chosen = np.where(rng.random(logs.shape) < shares, places * count + np.arange(count), others)
        log_weights = (self.log_weights - logs[..., None]).reshape(-1, nodes)
        return Rules(self.nodes.reshape(effects, -1, nodes)[:, chosen], log_weights[chosen])


def random_rules(
    shape: tuple[int, int], count: int, nodes: int, rng: np.random.Generator, some: slice = slice(None)
) -> Rules:
    """`count` rules for a `shape` of effects and subjects, or `some` of their nodes.

    The nodes are logistic, which makes the integrand periodic, so that a lattice converges very fast. Their
    tails are wide enough for a posterior that falls off as slowly as its prior.
    """
    lattice = np.outer(generator(nodes, shape[0]), np.arange(nodes)[some]) % nodes / nodes
    uniform = lattice[:, None, None] + rng.random((*shape, count, 1))
    uniform = np.clip(uniform - (uniform >= 1), 1e-12, 1 - 1e-12)
    scale, low, high = max(1.4 / math.sqrt(shape[0]), 0.58), np.log(uniform), np.log(1 - uniform)
    return Rules(scale * (low - high), (math.log(scale) - low - high).sum(axis=0) - math.log(nodes))
