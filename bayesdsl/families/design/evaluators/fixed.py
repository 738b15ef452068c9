"""A study of fixed size: the exact probability of each verdict, from the sampling distribution."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.parameter.blocks import narrowed
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Region
from bayesdsl.families.design.evaluators import count_pairs, effects
from bayesdsl.families.design.evaluators.boundaries import Boundaries, boundaries
from bayesdsl.families.design.evaluators.experiments import TwoTrials
from bayesdsl.families.design.evaluators.plan import PlannedTest
from bayesdsl.results.evidence import Chances

# The largest error in a probability. It is far less unless a Bayes factor only just touches the threshold.
TOLERABLE = 5e-4


@dataclass(frozen=True)
class Exact(Chances):
    """Exact probabilities of the verdicts. `edge` bounds the sawtooth in each, for a discrete statistic."""

    edge: Floats


def forecasts(plan: PlannedTest, scenarios: Sequence[Hypothesis]) -> list[Exact]:
    """One forecast for each true effect."""
    with np.errstate(all="ignore"):
        if isinstance(plan.experiment, TwoTrials):
            found = [_enumerated(plan, effect) for effect in scenarios]
        else:
            critical = boundaries(plan)
            found = [_between(plan, critical, effect) for effect in scenarios]
    for forecast in found:
        if not (usable := (forecast.error < TOLERABLE) & np.isfinite(forecast.probability.sum(axis=1))).all():
            cause = "the probabilities cannot be computed accurately for these values"
            raise SpecError(cause, row=int(plan.row[usable.argmin()]))
    return found


def misleading(plan: PlannedTest, effect: Hypothesis, probability: Floats) -> Floats:
    """The chance of compelling evidence for a false hypothesis, given the forecast `probability`.

    Which ones are false can differ between the parts of an effect's distribution.
    """
    row, weight = np.arange(len(plan)), np.ones(len(plan))
    with np.errstate(all="ignore"):
        if isinstance(effect, Region):
            row, effect, weight = effects.pieces(plan, effect)
        parts = plan.take(row)
        false = effects.truth(parts, effect).hypothesis[:, None] != np.arange(plan.undecided)
    if len(parts) > len(plan):
        probability = forecasts(parts, [effect])[0].probability
    return np.bincount(row, weight * (probability[:, :-1] * false).sum(axis=1)).astype(np.float64)


def _between(plan: PlannedTest, critical: Boundaries, effect: Hypothesis) -> Exact:
    row, column = np.nonzero(np.isfinite(critical.cuts))
    experiment, cuts, effect = plan.experiment.take(row), critical.cuts[row, column], narrowed(effect, row)
    at_most, error_bound = effects.cdf(experiment, cuts, effect)
    cumulative = np.ones(critical.verdicts.shape)
    cumulative[row, column] = np.clip(at_most, 0, 1)
    masses = np.diff(np.maximum.accumulate(cumulative, axis=1), axis=1, prepend=0)
    probability, edge = np.zeros((2, len(plan), plan.undecided + 1))
    np.add.at(probability, (np.arange(len(plan))[:, None], critical.verdicts), masses)
    error = np.bincount(row, error_bound, len(plan)).astype(np.float64)
    if not experiment.discrete:
        moved = effects.cdf(experiment, cuts + critical.error[row, column], effect)[0]
        error += np.bincount(row, np.abs(moved - at_most), len(plan))
        return Exact(probability, error, "critical_values", edge)
    before, after = (effects.cdf(experiment, cuts + step, effect)[0] for step in (-1, 1))
    for side in (0, 1):
        verdict = critical.verdicts[row, column + side]
        np.add.at(edge, (row, verdict), np.maximum(at_most - before, after - at_most))
    return Exact(probability, error, "critical_values", edge)


def _enumerated(plan: PlannedTest, effect: Hypothesis) -> Exact:
    found = [
        count_pairs.chances(plan.take(row), narrowed(effect, row)) for row in np.arange(len(plan))[:, None]
    ]
    probability, edge, error = map(np.array, zip(*found, strict=True))
    return Exact(probability, error, "enumeration", edge)
