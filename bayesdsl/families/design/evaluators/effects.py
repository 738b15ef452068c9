"""The true effect of a planned study: a `Point`, or a distribution, which is a `Region` of one interval."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.parameter.blocks import BLOCK, narrowed
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point, Region
from bayesdsl.evaluators.parameter.marginal import CutPrior
from bayesdsl.families.design.evaluators.distributions import ACCURACY
from bayesdsl.families.design.evaluators.experiments import Experiment, TwoTrials
from bayesdsl.families.design.evaluators.plan import PlannedTest
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.quadrature import Integral, Mark, integrate
from bayesdsl.numerics.quantiles import invert

LARGE = 1e6  # a sample size at which the evidence tells which of several hypotheses suits an effect best
SLICES = 200  # of a distribution, each of equal probability


def cdf(experiment: Experiment, statistic: Floats, effect: Hypothesis) -> tuple[Floats, Floats]:
    """The distribution function of the statistic, averaged over the effect's distribution, and its error."""
    if isinstance(effect, Point) or not len(statistic):
        value = effect.value if isinstance(effect, Point) else np.zeros(0)
        exact = experiment.cdf(statistic, np.broadcast_to(value, len(statistic)))
        return exact, np.full(len(statistic), ACCURACY)
    prior = CutPrior(effect, experiment.axis)
    ((low, high),) = prior.intervals
    bulk, mass = _bulk(prior, len(statistic)), _mass(prior)

    def log_f(rows: Ints, position: Floats) -> Floats:
        each = np.broadcast_to(rows, position.shape).ravel()
        chance = experiment.take(each).cdf(statistic[each], _value(prior, position).ravel())
        # Adding 1 makes the quadrature's relative tolerance an absolute one.
        return np.log1p(chance).reshape(position.shape) + prior.log_kernel(rows, position)

    centre, width = experiment.transition(statistic)
    left, right = (prior.from_likelihood(centre + side * width / 2) for side in (-1, 1))
    inside = np.isfinite(left + right) & (left < right) & (right > low) & (left < high)
    step = Mark(
        np.where(inside, np.clip((left + right) / 2, low, high), bulk.centre),
        np.where(inside, right - left, bulk.width),
    )
    total = integrate(log_f, low, high, [bulk, step])
    return np.expm1(total.log_value - mass.log_value), 2 * (total.error + mass.error) + ACCURACY


def quantiles(experiment: Experiment, effect: Hypothesis, probabilities: Floats) -> Floats:
    """Quantiles of the effect's distribution, shaped (1 or rows, probabilities)."""
    if isinstance(effect, Point):
        return np.repeat(effect.value[:, None], len(probabilities), axis=1)
    prior = CutPrior(effect, experiment.axis)
    mass = _mass(prior)
    blocks = (probabilities[some].tolist() for some in slices(len(probabilities), BLOCK))
    return _value(prior, np.hstack([invert(mass.pieces, mass.log_value, block) for block in blocks]))


def _value(prior: CutPrior, position: Floats) -> Floats:
    """The effect at a position on the prior's axis, kept strictly inside its range despite rounding."""
    low, high = prior.axis.low, prior.axis.high
    inside: Floats = np.clip(prior.value(position), np.nextafter(low, high), np.nextafter(high, low))
    return inside


def _bulk(prior: CutPrior, count: int) -> Mark:
    ((low, high),) = prior.intervals
    centre, width = (prior.peak or Mark((low + high) / 2, high - low)).confined(low, high)
    zero = np.zeros(np.broadcast(np.empty(count), centre, *prior.arguments).shape)
    return Mark(centre + zero, width)


def _mass(prior: CutPrior) -> Integral:
    return integrate(prior.log_kernel, *prior.intervals[0], [_bulk(prior, 1)])


@dataclass(frozen=True)
class Truth:
    """For each design: the true hypothesis, how many contain the effect, and its probability."""

    hypothesis: Ints
    holders: Ints
    share: Floats


def truth(plan: PlannedTest, effect: Hypothesis) -> Truth:
    """The hypothesis that contains the effect, or most of its distribution.

    A point comes before a region around it. Among several that hold it, or if none does, it is the one
    that a large sample would favour.
    """
    slices = 1 if isinstance(effect, Point) else SLICES
    values = quantiles(plan.experiment, effect, (np.arange(slices) + 0.5) / slices)
    values = np.broadcast_to(values, (len(plan), slices)).ravel()
    plan = plan.take(np.repeat(np.arange(len(plan)), slices))
    holds = np.array([_holds(hypothesis, values) for hypothesis in plan.hypotheses])
    on_point = holds & np.array([isinstance(one, Point) for one in plan.hypotheses])[:, None]
    holds = np.where(on_point.any(axis=0), on_point, holds)
    right, holders = holds.argmax(axis=0), holds.sum(axis=0)
    if (rows := np.flatnonzero(holders != 1)).size:
        logs = _in_large_sample(plan.take(rows), values[rows])
        logs -= 0.01 * np.arange(plan.undecided)[:, None]  # on a shared edge, the earlier one
        right[rows] = np.where(holds[:, rows] | (holders[rows] == 0), logs, -np.inf).argmax(axis=0)
    won = right.reshape(-1, slices, 1) == np.arange(plan.undecided)
    shares, held = won.mean(axis=1), (won & (holders > 0).reshape(-1, slices, 1)).mean(axis=1)
    typical = np.sort(holders.reshape(-1, slices), axis=1)[:, slices // 2]
    # Of two equal shares, one that is held comes before one that is only nearest.
    return Truth((shares + held / (2 * slices)).argmax(axis=1), typical, shares.max(axis=1))


def pieces(plan: PlannedTest, effect: Region) -> tuple[Ints, Region, Floats]:
    """Split the effect's distribution at the hypotheses' boundaries: each part's row, region and mass."""
    ((low, high),) = effect.intervals
    regions = [hypothesis for hypothesis in plan.hypotheses if isinstance(hypothesis, Region)]
    edges = [low, high, *(end for region in regions for ends in region.intervals for end in ends)]
    cuts = np.sort([np.broadcast_to(np.clip(edge, low, high), len(plan)) for edge in edges], axis=0).T
    row, column = np.nonzero(cuts[:, :-1] < cuts[:, 1:])
    cut = replace(narrowed(effect, row), intervals=((cuts[row, column], cuts[row, column + 1]),))
    log_mass = _mass(CutPrior(cut, plan.experiment.axis)).log_value
    total = np.full(len(plan), -np.inf)
    np.logaddexp.at(total, row, log_mass)
    weight = np.exp(log_mass - total[row])
    kept = np.flatnonzero(weight > ACCURACY)
    return row[kept], narrowed(cut, kept), weight[kept]


def _holds(hypothesis: Hypothesis, values: Floats) -> Bools:
    if isinstance(hypothesis, Point):
        return np.isclose(values, hypothesis.value, rtol=1e-14, atol=0)
    ends = hypothesis.intervals
    return reduce(np.logical_or, ((low <= values) & (values <= high) & (low < high) for low, high in ends))


def _in_large_sample(plan: PlannedTest, values: Floats) -> Floats:
    experiment = replace(plan.experiment, n=np.full(len(plan), LARGE))
    statistic = experiment.expected(values).centre
    if isinstance(experiment, TwoTrials):
        statistic = np.array([statistic, experiment.sizes[1] * experiment.baseline])
    return replace(plan, experiment=experiment).evidence(statistic).log_marginal.T
