"""Two proportions: the verdict on every pair of counts that a study could plausibly give.

The log marginal likelihoods are smooth in the counts, so they are interpolated from a Chebyshev grid,
and computed outright only for the pairs that the interpolant leaves too close to call.
"""

from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Array, Floats
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point
from bayesdsl.families.design.evaluators import effects
from bayesdsl.families.design.evaluators.experiments import Experiment, Trials, TwoTrials
from bayesdsl.families.design.evaluators.plan import PlannedTest, against_best_rival
from bayesdsl.numerics import chebyshev

NODES = 8
SAFETY = 4  # times the last Chebyshev coefficients
LARGEST_BOX = 500_000  # pairs held at once
NEGLIGIBLE = 1e-9  # the probability of the counts left out at either end


class _Interpolation(NamedTuple):
    """For one group's counts: Chebyshev nodes, the interpolation matrix, and the rows that estimate error."""

    nodes: Floats
    spread: Floats
    tail: Floats


def chances(plan: PlannedTest, effect: Hypothesis) -> tuple[Floats, Floats, float]:
    """For one design: each verdict's probability, that of the counts on its boundary, and the error."""
    experiment = plan.experiment
    assert isinstance(experiment, TwoTrials)
    first, weights1, error = _plausible(experiment, effect)
    second, weights2, _ = _plausible(Trials(experiment.sizes[1]), Point(experiment.baseline))
    found = verdicts(plan, first, second)
    probability, edge = np.zeros((2, plan.undecided + 1))
    for verdict in range(plan.undecided + 1):
        inside = found == verdict
        probability[verdict] = weights1 @ np.einsum("ij,j->i", inside, weights2)
        crossing = np.einsum("ij,j->i", inside[1:] != inside[:-1], weights2)
        edge[verdict] = np.maximum(weights1[1:], weights1[:-1]) @ crossing
    return probability / probability.sum(), edge, error + abs(1 - probability.sum())


def _plausible(experiment: Experiment, effect: Hypothesis) -> tuple[Floats, Floats, float]:
    """The counts whose probability is not negligible, their probabilities, and the error of their sum."""
    low, high = 0.0, experiment.n[0]
    if isinstance(effect, Point):
        (mean,), (sd,) = experiment.expected(effect.value)
        low, high = max(low, np.floor(mean - 7 * sd - 10)), min(high, np.ceil(mean + 7 * sd + 10))
    counts = np.arange(low, high + 1)
    at_most, error = effects.cdf(experiment.take(np.zeros(len(counts), dtype=np.intp)), counts, effect)
    start, stop = (at_most > NEGLIGIBLE).argmax(), len(counts) - (at_most[::-1] < 1 - NEGLIGIBLE).argmax()
    kept = slice(start, stop + 1)
    return counts[kept], np.maximum(np.diff(at_most, prepend=0), 0)[kept], 4 * float(error.max())


def verdicts(plan: PlannedTest, first: Floats, second: Floats) -> Array:
    """One design's verdict for every pair of counts from two ranges, `first` down and `second` across."""
    if len(first) * len(second) <= LARGEST_BOX:
        (n1,), (n2,) = plan.experiment.sizes
        down, across = _interpolation(first, n1), _interpolation(second, n2)
        logs = _log_bf(plan, *np.meshgrid(down.nodes, across.nodes, indexing="ij"))
        error = sum(np.abs(tail).sum(axis=1).max() for tail in (down.tail @ logs, across.tail @ logs.mT))
        excess = against_best_rival(down.spread @ logs @ across.spread.T) - plan.log_threshold[0]
        close = np.nonzero(np.abs(excess).min(axis=0) < SAFETY * error)
        if len(close[0]) <= 3 * NODES**2:
            if len(close[0]):
                excess[:, *close] = (
                    against_best_rival(_log_bf(plan, first[close[0]], second[close[1]]))
                    - plan.log_threshold[0]
                )
            found = np.full(excess.shape[1:], plan.undecided, dtype=np.int8)
            for hypothesis, over in enumerate(excess >= 0):
                found[over] = hypothesis
            return found
    if len(first) >= len(second):
        return np.vstack([verdicts(plan, half, second) for half in np.array_split(first, 2)])
    return np.hstack([verdicts(plan, first, half) for half in np.array_split(second, 2)])


def _log_bf(plan: PlannedTest, first: Floats, second: Floats) -> Floats:
    """ln BF against the first hypothesis for pairs of counts, shaped (hypotheses, *first.shape)."""
    pairs = np.array([first.ravel(), second.ravel()])
    logs = plan.take(np.zeros(first.size, dtype=np.intp)).evidence(pairs).log_marginal.T
    log_bf: Floats = (logs - logs[0]).reshape(-1, *first.shape)
    return log_bf


def _interpolation(counts: Floats, n: float) -> _Interpolation:
    if len(counts) <= NODES:
        return _Interpolation(counts, np.eye(len(counts)), np.zeros((1, len(counts))))
    # On the arcsine scale a standard error has the same length everywhere.
    angles = np.arcsin(np.sqrt((counts + 1) / (n + 2)))
    middle, half = (angles[-1] + angles[0]) / 2, (angles[-1] - angles[0]) / 2
    nodes = np.clip((n + 2) * np.sin(middle + half * chebyshev.points(NODES)) ** 2 - 1, counts[0], counts[-1])
    nodes[[0, -1]] = counts[[0, -1]]
    transform = chebyshev.transform(NODES)
    basis = chebyshev.basis(np.clip((angles - middle) / half, -1, 1), NODES)
    return _Interpolation(nodes, basis.T @ transform, transform[-2:])
