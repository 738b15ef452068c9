"""Rival distributions for one sample, by O'Hagan's (1995) fractional Bayes factor.

Each distribution has an improper reference prior, and is scored by

    integral of prior x likelihood  /  integral of prior x likelihood^b,      b = 2 / n.

The prior's arbitrary constant cancels, and so does the unit of measurement. b is the same for every
distribution, so a score does not depend on which rivals it meets.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.families.rivals.evaluators.counts import Geometric, NegativeBinomial, Poisson
from bayesdsl.families.rivals.evaluators.measurements import Exponential, Gamma, Lognormal, Normal, Weibull
from bayesdsl.families.rivals.evaluators.rival import Rival
from bayesdsl.results.evidence import Evidence

COUNTS: Mapping[str, type[Rival]] = {
    "poisson": Poisson,
    "geometric": Geometric,
    "negative_binomial": NegativeBinomial,
}
MEASUREMENTS: Mapping[str, type[Rival]] = {
    "normal": Normal,
    "lognormal": Lognormal,
    "exponential": Exponential,
    "gamma": Gamma,
    "weibull": Weibull,
}
RIVALS = {**COUNTS, **MEASUREMENTS}
TRAINING_SIZE = 2.0  # the size of the training sample: the fewest observations that fit two parameters


def fractional(rivals: Sequence[Rival]) -> Evidence:
    """The fractional marginal likelihoods. Every sample must be larger than `TRAINING_SIZE`."""
    samples = rivals[0].samples
    for rival in rivals:
        rival.check()
    whole, part = (_marginals(rivals, n_eff) for n_eff in (samples.n, np.full_like(samples.n, TRAINING_SIZE)))
    return Evidence(whole.log_marginal - part.log_marginal, whole.error + part.error, "fractional")


def retrained(rivals: Sequence[Rival], training: Floats) -> Evidence:
    """One sample's fractional marginal likelihoods, with a row for each size of `training` sample."""
    whole, *parts = (_marginals(rivals, np.full(1, n_eff)) for n_eff in (*rivals[0].samples.n, *training))
    part = Evidence.stacked(parts)
    return Evidence(whole.log_marginal - part.log_marginal, whole.error + part.error, "fractional")


def reference(rivals: Sequence[Rival]) -> Evidence:
    """Ordinary marginal likelihoods under Jeffreys priors, whose arbitrary constants are set to 1.

    That is the Bayes-factor paper's comparison of the Poisson and the geometric.
    """
    return _marginals(rivals, rivals[0].samples.n)


def _marginals(rivals: Sequence[Rival], n_eff: Floats) -> Evidence:
    values, errors = np.array([rival.log_marginal(n_eff) for rival in rivals]).transpose(1, 2, 0)
    rounding = 1e-15 * (np.abs(values).max(axis=1) + n_eff)
    return Evidence(values, errors.sum(axis=1) + rounding, "reference")
