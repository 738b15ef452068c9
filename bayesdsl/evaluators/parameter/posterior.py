"""The posterior of the parameter under one hypothesis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Columns, Floats
from bayesdsl.evaluators.parameter.blocks import blocks
from bayesdsl.evaluators.parameter.hypotheses import Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.marginal import CutPrior, integrate_region
from bayesdsl.numerics.quadrature import Integral
from bayesdsl.numerics.quantiles import invert

GRID = 200  # points across the whole figure, and as many again across the posterior
USABLE = 0.02  # the largest error in a posterior's mass; only the rounding of huge logs comes near it


@dataclass(frozen=True)
class _Posterior:
    likelihood: Likelihood
    prior: CutPrior
    log_mass: Floats
    integral: Integral

    @staticmethod
    def of(likelihood: Likelihood, region: Region) -> "_Posterior":
        prior = CutPrior(region, likelihood.axis)
        log_mass, _ = prior.log_mass()
        return _Posterior(likelihood, prior, log_mass, integrate_region(likelihood, prior, log_mass))

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        log_total = np.where(self.integral.error < USABLE, self.integral.log_value, np.nan)
        return self.prior.value(invert(self.integral.pieces, log_total, probabilities))


def quantiles(likelihood: Likelihood, region: Region, probabilities: Sequence[float]) -> Floats:
    """Posterior quantiles shaped (rows, probabilities); NaN where improper or not computable."""
    result = np.empty((len(likelihood), len(probabilities)))
    with np.errstate(all="ignore"):
        for rows, part, (cut,), origin in blocks(likelihood, [region]):
            assert isinstance(cut, Region)
            result[rows] = (_Posterior.of(part, cut).quantiles(probabilities).T + origin).T
    return result


def densities(likelihood: Likelihood, region: Region) -> Columns:
    """The `prior` and `posterior` densities of the first row along a grid of each `value`, for a figure.

    The prior is NaN if it is improper. Both are 0 outside the region.
    """
    with np.errstate(all="ignore"):
        _, part, (cut,), origin = next(iter(blocks(likelihood, [region])))
        assert isinstance(cut, Region)
        posterior = _Posterior.of(part, cut)
        prior, value = posterior.prior, _grid(posterior)[:, None]
        position = prior.position(value)
        inside = np.any([(low <= position) & (position <= high) for low, high in prior.intervals], axis=0)
        own = prior.distribution.axis
        log_slope = own.log_slope(position) + prior.link.log_slope(own.value(position))
        log_prior = prior.log_kernel(slice(None), position) - log_slope
        log_posterior = log_prior + part.log_likelihood(prior.to_likelihood(position))
        inside &= np.isfinite(position)
        improper = prior.peak is None and any(np.isinf(high - low).any() for low, high in prior.intervals)
        columns = {
            "value": value + origin,
            "prior": np.where(inside, np.exp(log_prior - posterior.log_mass), 0)
            * (np.nan if improper else 1),
            "posterior": np.where(inside, np.exp(log_posterior - posterior.integral.log_value), 0),
        }
    return {name: column[:, 0] for name, column in columns.items()}


def _grid(posterior: _Posterior) -> Floats:
    """The posterior's bulk, with as much of the prior's as leaves the posterior visible."""
    prior = posterior.prior
    far_low, low, high, far_high = posterior.quantiles([0.0005, 0.025, 0.975, 0.9995])[0]
    spread = high - low
    start, stop = max(far_low, low - spread), min(far_high, high + spread)
    ends = np.sort(prior.value(np.concatenate([end for a, b in prior.intervals if a < b for end in (a, b)])))
    bulk = ends[[0, -1]]
    if prior.peak is not None and not np.isfinite(bulk).all():
        mass = prior.integral()
        quartiles = prior.value(invert(mass.pieces, mass.log_value, [0.25, 0.75])[0])
        bulk = quartiles + np.array([-1.4, 1.4]) * np.ptp(quartiles)
    bulk = np.where(np.isfinite(bulk), bulk, [start, stop])
    left, right = np.clip(bulk[0], start - 8 * spread, start), np.clip(bulk[1], stop, stop + 8 * spread)
    margin = (right - left) / 20
    # Stop short of the ends of the prior's support, where a density may have a pole.
    nudge = (right - left) / (10 * GRID)
    clear = np.where(np.isfinite(prior.position(ends)), 1e-3 * nudge, nudge)
    left, right = max(left - margin, ends[0] + clear[0]), min(right + margin, ends[-1] - clear[-1])
    cliffs = np.add.outer(ends, [-1e-3 * nudge, 1e-3 * nudge]).ravel()
    grid = np.concatenate([np.linspace(left, right, GRID), np.linspace(start, stop, GRID), cliffs])
    return np.unique(grid[(grid >= left) & (grid <= right)])
