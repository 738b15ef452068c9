"""The smallest study that gives compelling evidence for the right hypothesis with a stated probability.

With counts that probability is a sawtooth in n. Its teeth are no higher than the probability of the
counts on the edge of the critical region, so the sizes between "short even with those counts" and
"enough even without them" are each tried.
"""

from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.parameter.blocks import narrowed
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis
from bayesdsl.families.design.evaluators.experiments import TwoTrials
from bayesdsl.families.design.evaluators.fixed import forecasts
from bayesdsl.families.design.evaluators.plan import PlannedTest

BATCH = 12  # sizes tried at once, where a call costs more than a size
WITHIN_REACH = 0.1  # bounds how far the power can peak above its value at the nearest size tried
MOST_TEETH, MOST_ENUMERATED_TEETH = 50_000, 100  # sizes tried one by one; beyond that, evenly spaced ones


@dataclass(frozen=True)
class SampleSize:
    """`n` is the smallest size that reaches the power sought or, if none does, the best of those tried."""

    n: float
    reached: bool
    steady: float = np.nan  # from this size on, the sawtooth stays at or above the goal
    thorough: bool = True  # whether every size that the sawtooth could favour was tried


def smallest(
    plan: PlannedTest, effect: Hypothesis, row: int, target: int, goal: float, largest: float
) -> SampleSize:
    search = _Search(plan, effect, row, target, goal, largest)
    if (first := search.first(0)) is None:
        search.refine_maximum()
        first = search.first(0)
    if not plan.experiment.discrete or (hopeful := search.first(1)) is None:
        return SampleSize(first, True, first) if first else search.best()
    safe = search.first(-1) if first else None
    last = safe or first or largest
    most = MOST_ENUMERATED_TEETH if search.costly else MOST_TEETH
    search.power(np.unique(np.linspace(hopeful, last, int(min(last - hopeful + 1, most))).round()))
    if (first := search.first(0)) is None:
        return search.best()
    thorough = last - hopeful < most
    short = max((n for n, (power, _) in search.tried.items() if power < goal), default=0)
    steady = min((n for n in search.tried if n > short), default=np.nan) if safe and thorough else np.nan
    return SampleSize(first, True, steady, thorough)


class _Search:
    """One row's power, and the height of its sawtooth, at the sizes tried so far."""

    def __init__(
        self, plan: PlannedTest, effect: Hypothesis, row: int, target: int, goal: float, largest: float
    ) -> None:
        self._plan, self._effect = plan.take(np.array([row])), narrowed(effect, np.array([row]))
        self._target, self._goal = target, goal
        least = plan.experiment.least
        self._ladder = np.unique(
            np.minimum(np.round(least * 2.0 ** np.arange(np.log2(largest) + 1)), largest)
        )
        self.costly = isinstance(plan.experiment, TwoTrials)
        self.tried: dict[float, tuple[float, float]] = {}

    def power(self, sizes: Floats) -> None:
        if new := [n for n in sizes.tolist() if n not in self.tried]:
            (found,) = forecasts(self._plan.at(np.array(new)), [self._effect])
            pairs = zip(found.probability[:, self._target], found.edge[:, self._target], strict=True)
            self.tried.update(zip(new, pairs, strict=True))

    def first(self, teeth: int) -> float | None:
        """The smallest n at which power + `teeth` x the sawtooth's height reaches the goal, by bisection."""
        batch = 1 if self.costly else BATCH
        while True:
            enough = (n for n, (power, edge) in self.tried.items() if power + teeth * edge >= self._goal)
            if (high := min(enough, default=None)) is None:
                sizes = np.array([n for n in self._ladder if n not in self.tried][:batch])
            else:
                low = max((n for n in self.tried if n < high), default=high - 1)
                sizes = np.unique(np.linspace(low, high, batch + 2).round())[1:-1]
            if not sizes.size:
                return high
            self.power(sizes)

    def refine_maximum(self) -> None:
        """Try more sizes near the best so far, since the power need not rise steadily with n."""
        for _ in range(3):
            best = self.best().n
            low = max((n for n in self.tried if n < best), default=best)
            high = min((n for n in self.tried if n > best), default=best)
            if self.tried[best][0] > self._goal - WITHIN_REACH:
                self.power(np.unique(np.linspace(low, high, 8).round()))

    def best(self) -> SampleSize:
        """The size with the greatest power; of those that tie to three decimals, the smallest."""
        return SampleSize(min(self.tried, key=lambda n: (-round(self.tried[n][0], 3), n)), reached=False)
