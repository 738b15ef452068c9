"""What an emulator leaves out of the Bayes factors of several models, from true values that they share."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.likelihood import log_likelihood
from bayesdsl.evaluators.linear.modes import Landscape
from bayesdsl.evaluators.linear.points import apart, pooled
from bayesdsl.evaluators.linear.proposal import Proposal
from bayesdsl.evaluators.linear.reduction import EPSILON
from bayesdsl.evaluators.linear.rounds import REPLICATES
from bayesdsl.evaluators.linear.selection import Selection
from bayesdsl.numerics.lattice_rules import at_least
from bayesdsl.numerics.logs import log_sum

_TIED = 1.2  # the fits tie the replicates together, so their spread understates the error
_FITTED = 700  # points of each replicate, at most, that the fit is to


class Corrections(NamedTuple):
    """Each field has a row for each model."""

    log_ratio: Floats  # of the true Bayes factor to the emulated one
    deviations: Floats
    worst: Floats  # the g's at which the emulator and the fit leave the most
    excess: Floats  # what they leave there, in mean weights
    centre: Floats  # of the true posterior; with little data on many g's, the joint mode is far from it


def corrections(landscape: Landscape, selection: Selection, proposal: Proposal, size: int) -> Corrections:
    """The log ratio of the two likelihoods is nearly quadratic in the random terms' shrinkage.

    So each replicate estimates only what a fit to the other replicates leaves of the ratio, and the fit is
    averaged over many emulated points.
    """
    mixed, models, count = landscape.mixed, len(selection.held), landscape.mixed.leading
    g, logs, log_weights = _pooled(landscape, selection, proposal, size)
    weights = np.exp(log_weights)
    logs -= (offset := (weights * logs).mean(axis=1, keepdims=True))

    def shrinkage(g: Floats) -> Floats:
        return np.asarray(1 / (1 + g[:, :count] * mixed.replicates[:count]), float)

    kept = shrinkage(g[0])
    centre, unit = kept.mean(axis=0), kept.std(axis=0) + 1e-9

    def standardised(g: Floats) -> Floats:
        z = (shrinkage(g) - centre) / unit
        return np.column_stack([np.ones(len(z)), z]).reshape(REPLICATES, -1, count + 1)

    z, more = standardised(g[0]), at_least(size * min(landscape.exact_cost / landscape.cost, 32))
    left, known = np.exp(log_weights + logs), np.empty((models, REPLICATES))
    for model, (many, chances) in enumerate(
        zip(*_emulated(landscape, selection, proposal, more), strict=True)
    ):
        own, weight = (each[model].reshape(REPLICATES, -1)[:, :_FITTED] for each in (logs, weights))
        forms = _fits(z[:, :_FITTED], own, np.minimum(weight, 3))
        fitted, average = (
            np.exp((each @ forms * each).sum(axis=2).clip(-3, 3)) for each in (z, standardised(many))
        )
        left[model] -= weights[model] * fitted.ravel()
        known[model] = (chances * average).sum(axis=1) / chances.sum(axis=1)
    rest = left.reshape(models, REPLICATES, -1).mean(axis=2)
    total, spread = np.maximum((rest + known).mean(axis=1, keepdims=True), EPSILON), _TIED * rest + known
    strata = special.softmax(log_weights + logs, axis=1)[:, None] @ np.log1p(g * mixed.replicates)
    return Corrections(
        offset + np.log(total),
        (spread - spread.mean(axis=1, keepdims=True)) / total,
        g[np.arange(models), left.argmax(axis=1)],
        left.max(axis=1) / total[:, 0],
        np.expm1(strata[:, 0]) / mixed.replicates,
    )


def _pooled(
    landscape: Landscape, selection: Selection, proposal: Proposal, size: int
) -> tuple[Floats, Floats, Floats]:
    """For each model: its g's, the log ratio of the likelihoods there, and the logs of weights of mean 1."""
    parts = []
    for g, densities, true in pooled(landscape, selection, proposal, size):
        emulated = log_likelihood(*landscape.cheapest.at(selection, g), landscape.mixed.df)
        parts.append((g, true - emulated, emulated - log_sum(densities, axis=0)))
    points, logs, weights = map(np.hstack, zip(*parts, strict=True))
    return points, logs, special.log_softmax(weights, axis=1) + np.log(weights.shape[1])


def _emulated(
    landscape: Landscape, selection: Selection, proposal: Proposal, size: int
) -> tuple[Floats, Floats]:
    """Each model's own points in the random terms' g's, and their probabilities by replicate."""
    parts = [
        (g[..., : landscape.mixed.leading], emulated - log_sum(densities, axis=0))
        for g, densities, emulated in apart(landscape, selection, proposal, size)
    ]
    points, weights = map(np.hstack, zip(*parts, strict=True))
    return points, special.softmax(weights, axis=1).reshape(len(points), REPLICATES, size)


def _fits(z: Floats, logs: Floats, weights: Floats) -> Floats:
    """For each replicate, the quadratic form in z that best fits the others."""
    first, second = np.triu_indices(z.shape[2])
    features, forms = z[..., first] * z[..., second], np.zeros((REPLICATES, z.shape[2], z.shape[2]))
    weighted = features.mT * weights[:, None]
    gram, cross = weighted @ features, weighted @ logs[..., None]
    ridge = len(first) / weights.sum() * np.eye(len(first))
    forms[:, first, second] = np.linalg.solve(gram.sum(0) - gram + ridge, cross.sum(0) - cross)[..., 0]
    return forms
