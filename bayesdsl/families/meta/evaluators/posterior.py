"""The joint posterior of mu and tau over all models, as weighted nodes, and what follows from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.parameter import replication
from bayesdsl.evaluators.parameter.core import evaluate
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point, Region
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.posterior import quantiles
from bayesdsl.families.meta.evaluators.ensemble import Averaged, Member
from bayesdsl.families.meta.evaluators.moderators import Regression
from bayesdsl.numerics import chebyshev
from bayesdsl.numerics.roots import newton

# Mu is taken at its quantiles for these normal scores, and the weights of tau come from a few of them.
_SCORES, _FEW = np.linspace(-4.5, 4.5, 361), 4.5 * chebyshev.points(17)
_SLIGHT = 1e-6  # a model this much less probable than another of its kind changes no estimate


class _Nodes(NamedTuple):
    """One model's posterior on a grid. `weights`, shaped (mu, tau), sum to its posterior probability."""

    member: Member
    mu: Floats
    u: Floats
    tau: Floats
    weights: Floats


@dataclass(frozen=True)
class Posterior:
    nodes: Sequence[_Nodes]

    @staticmethod
    def of(likelihood: Averaged, region: Region, earlier: Likelihood | None) -> "Posterior":
        """The posterior of one meta-analysis, under the prior of mu in `region` and any `earlier` study."""
        ensemble = likelihood.ensembles[likelihood.sample[0]]
        own = likelihood.of(np.zeros(1, np.intp), likelihood.studies, [ensemble])
        parts: list[Likelihood] = [own.among([member]) for member in range(len(ensemble))]
        parts = [replication.Studies((part, earlier)) if earlier else part for part in parts]
        chances = special.softmax([evaluate(part, [region]).log_marginal[0, 0] for part in parts])
        nodes = []
        for member, part, chance in zip(ensemble, parts, chances, strict=True):
            if chance < _SLIGHT * chances[[one.random == member.random for one in ensemble]].max():
                continue
            mu = part.axis.place(quantiles(part, region, list(special.ndtr(_SCORES)))[0])
            mu = np.clip(mu, *mu[np.isfinite(mu)][[0, -1]])
            u, tau, given_mu = np.zeros(1), np.zeros(1), np.ones((len(mu), 1))
            if member.model.tau:
                u, logs, _ = member.model.tau_grid(np.interp(_FEW, _SCORES, mu))
                tau = member.model.tau.at(u)[0]
                series = chebyshev.transform(len(_FEW)) @ special.softmax(logs, axis=1)
                given_mu = chebyshev.basis(_SCORES / _SCORES[-1], len(_FEW)).T @ series
            weights = chance * special.softmax(-(_SCORES**2) / 2)[:, None] * given_mu
            nodes.append(_Nodes(member, mu, u, tau, weights))
        return Posterior(nodes)

    def tau(self, probabilities: Floats) -> tuple[Floats, Floats]:
        """Quantiles of tau: over all models (a common effect is 0), and over the random-effects ones."""
        random = [nodes for nodes in self.nodes if nodes.member.random]
        u = np.linspace(min(nodes.u[0] for nodes in random), max(nodes.u[-1] for nodes in random), 1001)
        masses = np.zeros(len(u))
        for nodes in random:
            # The trapezoid rule has converged, so sinc functions interpolate its nodes.
            step = nodes.u[1] - nodes.u[0]
            masses += (
                np.sinc((u[:, None] - nodes.u) / step) @ nodes.weights.sum(axis=0) * (u[1] - u[0]) / step
            )
        below = np.maximum.accumulate(masses.cumsum() - masses / 2)
        common, prior = 1 - masses.sum(), random[0].member.model.tau
        assert prior is not None
        averaged, conditional = (
            prior.at(np.interp(p, below, u))[0]
            for p in (probabilities - common, probabilities * masses.sum())
        )
        return np.where(probabilities > common, averaged, 0), conditional

    def prediction(self, probabilities: Floats) -> Floats:
        """Quantiles of the true effect in a new study."""

        def effect(nodes: _Nodes) -> tuple[Floats, Floats]:
            # Where tau is less than the spacing of mu, that spacing smooths the steps between nodes.
            return nodes.mu[:, None], np.maximum(nodes.tau, 0.6 * np.gradient(nodes.mu)[:, None] + 1e-300)

        return self._quantiles(effect, probabilities)

    def coefficient(self, regression: Regression, contrast: Floats, probabilities: Floats) -> Floats:
        return self._quantiles(
            lambda nodes: regression.posterior(nodes.mu, nodes.tau, contrast), probabilities
        )

    def _quantiles(self, normal: Callable[[_Nodes], tuple[Floats, Floats]], probabilities: Floats) -> Floats:
        """Quantiles of a mixture of normals, whose means and SDs at the nodes are given by `normal`."""
        parts = [
            np.reshape(np.broadcast_arrays(nodes.weights, *normal(nodes)), (3, -1)) for nodes in self.nodes
        ]
        weights, means, sds = (table := np.hstack(parts))[:, np.abs(table[0]) > 1e-12]

        def excess(x: Floats) -> tuple[Floats, Floats]:
            z = (x[:, None] - means) / sds
            density = np.exp(-z * z / 2) @ (weights / sds) / np.sqrt(2 * np.pi)
            return special.ndtr(z) @ weights - probabilities, density

        low, high, start = (
            np.full(len(probabilities), x)
            for x in ((means - 8 * sds).min(), (means + 8 * sds).max(), weights @ means)
        )
        return newton(excess, low, high, start, 1e-7 * float(weights @ sds))


def over_hypotheses(
    likelihood: Likelihood,
    earlier: Sequence[Likelihood | None],
    hypotheses: Sequence[Hypothesis],
    chances: Floats,
    probabilities: Floats,
) -> Floats:
    """Quantiles of mu, shaped (rows, probabilities), where each row's hypotheses have these `chances`."""
    below, found = special.ndtr(_SCORES), np.empty((len(likelihood), len(probabilities)))
    curves = [
        np.tile(one.value[:, None], len(below))
        if isinstance(one, Point)
        else quantiles(replication.Studies((likelihood, first)) if first else likelihood, one, list(below))
        for one, first in zip(hypotheses, earlier, strict=True)
    ]
    for row, own in enumerate(np.stack(curves, axis=1)):
        # Each value is taken twice, with the chance below it and the chance up to it, so a point is a step.
        mu = np.unique(own).repeat(2)
        mu[::2] = np.nextafter(mu[::2], -np.inf)
        total = chances[row] @ [np.interp(mu, curve, below, 0, 1) for curve in own]
        found[row] = np.interp(probabilities, total, mu[1::2].repeat(2))
    return found
