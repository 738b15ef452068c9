"""How long to sample: every model a little, then in ever larger rounds those that need it or that matter."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Protocol, TypeAlias

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.numerics.lattice_rules import lattice_points
from bayesdsl.numerics.logs import log_sum

AIM, WORST, ROUGH, SETTLED = 1e-3, 1e-2, 3e-2, 5e-2  # errors in ln BF against the first model
SIZES = (5, 17, 61, 257, 1009, 4001, 16001, 65537)  # of the lattice rule in each round
REPLICATES = 12  # shifted copies of the rule
_STANDARD_ERRORS = 4.0  # in a sampling error: Student's t on 11 df exceeds this twice in a thousand
_NEGLIGIBLE = 1e-3  # a posterior probability, with equal priors, for which `WORST` will do
_NANOSECONDS = 1e9  # to spend on getting from `WORST` to `AIM`
_GAIN = 2.5  # about how much a round of four times the points cuts an error
_QUICK = 5e9  # nanoseconds
# Errors to reach, each with the nanoseconds that it may be forecast to take before the next will do.
_TARGETS, _ROUGH_TARGETS = ((WORST, 3e10), (SETTLED, _QUICK)), ((ROUGH, _QUICK), (2 * SETTLED, _QUICK))
_FIRST = 0.005  # of that time, which the first round may take at least

# For cases and a rule's size: batches of cases, each with its estimates and their replicates' deviations.
Stage: TypeAlias = Callable[[Ints, int], Iterator[tuple[Ints, Floats, Floats]]]


class Estimator(Protocol):
    """Its cases are its models under the first row of scales, then under the second, and so on."""

    @property
    def stages(self) -> Sequence[tuple[Stage, float]]:
        """One or two estimates that add up to ln BF, each with roughly its nanoseconds for a point."""


@lru_cache(maxsize=4)
def uniform_points(size: int, dimensions: int) -> Floats:
    """The replicates, one after another."""
    return np.vstack([lattice_points(size, dimensions, replicate) for replicate in range(REPLICATES)])


def mean_weight(logs: Floats) -> tuple[Floats, Floats]:
    """From log weights along the last axis: the log of their mean, and each replicate's deviation from it."""
    total = log_sum(logs, axis=-1) - math.log(logs.shape[-1])
    return total, np.exp(logs - total[..., None]).reshape(*total.shape, REPLICATES, -1).mean(axis=-1) - 1


def ratio_deviations(first: Floats, second: Floats) -> Floats:
    """Each replicate's deviation in the log ratio of two sums, from each point's share of either."""
    return np.asarray(
        (first - second).reshape(REPLICATES, -1, *first.shape[1:]).sum(axis=1).T * REPLICATES, float
    )


def sampling_error(deviations: Floats) -> Floats:
    variance = np.square(deviations).sum(axis=-1) / (REPLICATES * (REPLICATES - 1))
    return np.asarray(_STANDARD_ERRORS * np.sqrt(variance), float)


class Rounds:
    """Each estimator comes with the places of its models. Arrays are led by (stage, row of scales, model).

    `known` has the other models' ln BF, and `bound` all errors but those of sampling.
    """

    def __init__(self, estimators: Sequence[tuple[Estimator, Ints]], known: Floats, bound: Floats) -> None:
        self._estimators, self._known, self._bound = estimators, known, bound
        self._values, self._costs = np.zeros((2, 2, *known.shape))
        self._deviations = np.zeros((2, *known.shape, REPLICATES))
        self._next = np.zeros(self._costs.shape, np.intp)  # the place in `SIZES` of each one's next rule
        for estimator, models in estimators:
            for stage, (_, cost) in enumerate(estimator.stages):
                self._costs[stage][:, models] = cost

    def run(self, rough: bool, share: float, advance: Callable[[float], None]) -> tuple[Floats, Floats]:
        """All ln BF, and their sampling errors, in this share of the time. `advance` is told each step."""
        again, budget, left = self._costs > 0, share * _NANOSECONDS, 1.0
        first = np.zeros(len(self._known), np.intp)
        # A larger first rule is likelier to reach mass that the proposal has missed.
        cost = REPLICATES * self._costs[0].sum()
        self._next[0] = 1 + sum(cost * size < budget * _FIRST * (not rough) for size in SIZES[1:3])
        while again.any():
            rate, first_stage = left / 2 / self._cost(again), again & [[[True]], [[False]]]
            # A costly correction waits for the cheap stage, which improves the proposal that it draws from.
            if first_stage.any() and self._cost(first_stage) < self._cost(again) / 2:
                again = first_stage
            left, budget = left - rate * self._cost(again), budget - self._cost(again)
            self._sample(again, rate, advance)
            log_bf = self._known + self._values.sum(axis=0)
            again = self._needed(first, rough)
            if not rough:
                matters = log_bf - log_sum(log_bf, axis=1, keepdims=True) > math.log(_NEGLIGIBLE)
                # If the first model is negligible, it is the others' odds on the best one that deserve more.
                reference = np.where(matters[:, 0], 0, log_bf.argmax(axis=1))
                wanted = again | self._short_of(np.where(matters, AIM, np.inf), reference)
                # Part of the way to `AIM` is not worth the time, so the rest of it is forecast too.
                again = wanted if self._cost(wanted, self._shortfall(AIM)) < budget else again
            again |= (self._costs > 0) & (self._next == 0)
        advance(left)
        return log_bf, np.hypot(*self._errors(first))

    def _needed(self, reference: Ints, rough: bool) -> Bools:
        """What must be sampled again whatever the budget; nothing if that cannot succeed in time."""
        for target, patience in _ROUGH_TARGETS if rough else _TARGETS:
            needed, shortfall = self._short_of(target, reference), self._shortfall(target)
            if self._cost(needed, shortfall) < patience:
                return needed
        # An early error says little, so quick rounds are tried all the same.
        reached = np.take(SIZES, self._next[needed]) * shortfall[needed] <= SIZES[-1]
        return needed & (self._cost(needed) < (1e9 * limits.LINEAR_SECONDS if reached.all() else _QUICK))

    def _shortfall(self, target: float) -> Floats:
        """How many times larger than each stage's next rule is the one that would reach the target."""
        excess = np.maximum(sampling_error(self._deviations) / target / _GAIN, 1)
        return np.asarray(excess ** math.log(4, _GAIN), float)

    def _errors(self, reference: Ints) -> Floats:
        """By stage, against each row's reference. Models take the same uniform numbers, so part cancels."""
        others = self._deviations[:, np.arange(len(reference)), reference, None]
        return sampling_error(self._deviations - others)

    def _short_of(self, target: Floats | float, reference: Ints) -> Bools:
        """The stages to sample again for errors beyond the target: a model's own, or the reference's.

        A stage that misses the target by itself needs it. Otherwise the one that gains most for its time is
        taken, since one stage can cost a thousand times the other.
        """
        errors, allowed = self._errors(reference), np.maximum(target - self._bound, target / 2)
        own, rows = sampling_error(self._deviations) * (self._next < len(SIZES)), np.arange(len(reference))
        blame, time = (
            np.array([each, np.broadcast_to(each[:, rows, reference, None], own.shape)])
            for each in (own, np.take(SIZES, self._next, mode="clip") * self._costs + 1)
        )
        blame *= blame > np.maximum(blame.max(axis=0) * 0.7, target / 8)
        gain = np.square(blame) / time
        worth = (errors > allowed) | (gain > gain.max(axis=(0, 1)) / 4)
        blamed = (np.hypot(*errors) > allowed) & (blame > 0) & worth
        blamed[0][:, rows, reference] = blamed[1].any(axis=-1)
        return np.asarray(blamed[0], bool)

    def _cost(self, chosen: Bools, times: Floats | float = 1) -> float:
        return float(REPLICATES * np.take(SIZES, self._next[chosen]) @ (self._costs * times)[chosen])

    def _sample(self, chosen: Bools, rate: float, advance: Callable[[float], None]) -> None:
        for estimator, models in self._estimators:
            for stage, (estimate, cost) in enumerate(estimator.stages):
                levels = np.where(chosen[stage], self._next[stage], -1)[:, models].ravel()
                for level in np.unique(levels[levels >= 0]).tolist():
                    for cases, *found in estimate(np.flatnonzero(levels == level), SIZES[level]):
                        done = stage, cases // len(models), models[cases % len(models)]
                        (self._values[done], self._deviations[done]), self._next[done] = found, level + 1
                        advance(rate * REPLICATES * SIZES[level] * cost * chosen[done].sum())
