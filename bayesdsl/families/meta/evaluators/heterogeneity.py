"""The SD between studies, tau, integrated out of a likelihood of mu and tau."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.parameter.hypotheses import Prior, Region
from bayesdsl.evaluators.parameter.marginal import CutPrior
from bayesdsl.families.meta.evaluators.studies import JointLikelihood
from bayesdsl.numerics.axes import LOG, LOGIT
from bayesdsl.numerics.log_curves import negligible
from bayesdsl.numerics.logs import log_sum

NODES = 2_000  # more than this mean that the integral does not settle


class TauPrior:
    """The prior of tau, truncated to positive values and mapped to an unbounded variable u."""

    @np.errstate(all="ignore")  # the ends of the range are at infinity
    def __init__(self, prior: Prior) -> None:
        self.prior = prior
        self.cut = cut = CutPrior(Region(((np.zeros(1), np.full(1, np.inf)),), prior), LOG)
        (self.low, self.high), self.log_mass = cut.intervals[0], cut.log_mass()[0]
        self.start = 0.0
        if cut.peak is not None:
            centre, width = cut.peak.confined(self.low, self.high)
            self.start = (np.log(centre - self.low + width) if self.low > -np.inf else centre).item()

    def __reduce__(self) -> tuple[type["TauPrior"], tuple[Prior]]:
        return TauPrior, (self.prior,)  # distributions do not pickle

    def at(self, u: Floats) -> tuple[Floats, Floats]:
        """The value of tau at each u, and the log prior density of u."""
        position, log_slope = u, np.zeros(len(u))
        if self.high < np.inf:
            length = self.high - self.low
            position, log_slope = self.low + length * special.expit(u), np.log(length) + LOGIT.log_slope(u)
        elif self.low > -np.inf:
            position, log_slope = self.low + np.exp(u), u
        return self.cut.value(position), self.cut.log_kernel(
            slice(None), position
        ) + log_slope - self.log_mass


class TauGrid(NamedTuple):
    """Equally spaced nodes `u`, the log integrand's mass at each for each mu, and the error of their sum."""

    u: Floats
    logs: Floats
    errors: Floats


@dataclass(frozen=True)
class MeanLikelihood:
    """One model's likelihood of mu, with any tau integrated out, times the model's prior probability."""

    joint: JointLikelihood
    tau: TauPrior | None
    log_prior: float
    tolerance: float

    def __call__(self, mu: Floats) -> tuple[Floats, Floats]:
        if self.tau is None:
            logs, errors = np.broadcast_arrays(*self.joint(mu, np.zeros(1)))
            return logs[:, 0] + self.log_prior, errors[:, 0]
        tau_grid = self.tau_grid(mu)
        return log_sum(tau_grid.logs, axis=1) + self.log_prior, tau_grid.errors

    def tau_grid(self, mu: Floats) -> TauGrid:
        """The trapezoid rule: its range grows until the ends are negligible, and then its step is halved.

        Each halving squares the error, and drops the nodes that have turned out not to matter.
        """
        assert self.tau is not None
        step, depth = 1.0, negligible(self.tolerance)
        u = self.tau.start + step * np.arange(-3.0, 5.0)
        both = self._sampled(mu, u)

        def mattering() -> Ints:
            return np.flatnonzero((both[0] >= both[0].max(axis=1, keepdims=True) - depth).any(axis=0))

        while (kept := mattering()).size and np.abs(u).max() < 300:
            if kept[0] == 0:
                more = u[0] - step * np.arange(3, 0, -1)
                u, both = np.append(more, u), np.dstack([self._sampled(mu, more), both])
            elif kept[-1] == len(u) - 1:
                more = u[-1] + step * np.arange(1, 4)
                u, both = np.append(u, more), np.dstack([both, self._sampled(mu, more)])
            else:
                break
        while (kept := mattering()).size and kept[0] > 0 and kept[-1] < len(u) - 1 < NODES:
            before = log_sum(both[0], axis=1) + np.log(step)
            u, both = u[kept[0] - 1 : kept[-1] + 2], both[..., kept[0] - 1 : kept[-1] + 2]
            step, gaps = step / 2, np.arange(1, len(u))
            both = np.insert(both, gaps, self._sampled(mu, u[1:] - step), axis=2)
            u = np.insert(u, gaps, u[1:] - step)
            total = log_sum(both[0], axis=1)
            shares, errors = np.exp(both[0] - total[:, None]), (total + np.log(step) - before) ** 2
            if errors.max() < self.tolerance and shares.max() < 0.4:
                return TauGrid(u, both[0] + np.log(step), errors + (shares * both[1]).sum(axis=1))
        return TauGrid(u, both[0], np.full(len(mu), np.inf))

    def _sampled(self, mu: Floats, u: Floats) -> Floats:
        """The log integrand and its error, stacked."""
        assert self.tau is not None
        tau, log_density = self.tau.at(u)
        logs, errors = self.joint(mu, tau)
        return np.array(np.broadcast_arrays(logs + log_density, errors))
