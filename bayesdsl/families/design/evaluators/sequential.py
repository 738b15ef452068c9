"""A study that stops at the first look with compelling evidence (Schönbrodt and others 2017), by simulation.

The critical values are found once for each look, so a simulated study costs no Bayes factor at all.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import partial

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.parameter.blocks import narrowed
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point
from bayesdsl.families.design.evaluators import count_pairs, effects, growth
from bayesdsl.families.design.evaluators.boundaries import boundaries
from bayesdsl.families.design.evaluators.experiments import TwoTrials
from bayesdsl.families.design.evaluators.plan import PlannedTest


@dataclass(frozen=True)
class Stopping:
    """How many simulated studies ended at each look, with each verdict."""

    looks: Floats
    counts: Ints
    errors: Ints  # at each look, those that stopped for a hypothesis that their own effect made false

    @property
    def draws(self) -> int:
        return int(self.counts.sum())

    @property
    def misled(self) -> int:
        return int(self.errors.sum())

    @property
    def probability(self) -> Floats:
        shares: Floats = self.counts.sum(axis=0) / self.draws
        return shares

    def until(self, looks: int) -> "Stopping":
        """The outcome of the same simulated studies, had they ended after this many looks."""
        counts = self.counts[:looks].copy()
        counts[-1, -1] += self.counts[looks:].sum()
        return Stopping(self.looks[:looks], counts, self.errors[:looks])

    def mean(self) -> tuple[float, float]:
        """The mean final sample size, and its Monte Carlo standard error."""
        weights = self.counts.sum(axis=1) / self.draws
        mean = float(weights @ self.looks)
        return mean, float(np.sqrt(weights @ (self.looks - mean) ** 2 / (self.draws - 1)))

    def quantile(self, probability: float) -> tuple[float, float]:
        """A quantile of the final sample size, and its standard error from its binomial rank."""
        shift = 2 * np.sqrt(probability * (1 - probability) / self.draws)
        ranks = np.clip((probability + np.array([-shift, 0, shift])) * self.draws, 1, self.draws)
        low, value, high = self.looks[np.searchsorted(self.counts.sum(axis=1).cumsum(), ranks)]
        return float(value), float(high - low) / 4


def standard_error(probability: Floats, draws: int) -> Floats:
    """The Monte Carlo standard error of a proportion. One of 0 or 1 is taken to be off by one study."""
    return np.sqrt(np.maximum(probability * (1 - probability), (1 - 1 / draws) / draws) / draws)


def schedule(least: float, most: float, step: float) -> Floats:
    """The sample sizes at which the data are looked at. The last step may be short."""
    return np.append(np.arange(least, most, step, dtype=float), most)


def simulate(
    plan: PlannedTest, scenarios: Sequence[Hypothesis], schedules: Sequence[Floats], draws: int, seed: int
) -> Iterator[tuple[int, list[Stopping]]]:
    """Simulate each row's design under each true effect, yielding the longest schedules first.

    Every run starts from the seed, so no row depends on another. Rows with the same test can therefore
    share their critical values and, for the same effect, a run: a shorter schedule takes its beginning.
    """
    known: dict[Hashable, list[_Monitored]] = {}
    for row in sorted(range(len(plan)), key=lambda row: -len(schedules[row])):
        looks, first = schedules[row], plan.at(schedules[row][:1], row)
        alike = known.setdefault(_values((first.experiment, first.hypotheses, first.threshold)), [])
        with np.errstate(all="ignore"):
            longer = (one for one in alike if np.array_equal(one.plan.experiment.n[: len(looks)], looks))
            if (test := next(longer, None)) is None:
                alike.append(test := _Monitored(plan.at(looks, row), draws, seed))
            runs = [test.run(narrowed(effect, np.array([row]))).until(len(looks)) for effect in scenarios]
        yield row, runs


class _Monitored:
    """One sequential test, with its critical values at every look and its cached simulations."""

    def __init__(self, plan: PlannedTest, draws: int, seed: int) -> None:
        self.plan, self._draws, self._seed = plan, draws, seed
        two_counts = isinstance(plan.experiment, TwoTrials)
        self._judge = partial(_by_counts, plan) if two_counts else boundaries(plan).verdict
        self._runs: dict[Hashable, Stopping] = {}

    def run(self, effect: Hypothesis) -> Stopping:
        if (key := _values(effect)) not in self._runs:
            self._runs[key] = _run(self.plan, effect, self._judge, self._draws, self._seed)
        return self._runs[key]


def _values(record: object) -> Hashable:
    """A hashable key that is equal for dataclasses holding the same numbers."""
    if is_dataclass(record):
        return _values(tuple(getattr(record, field.name) for field in fields(record)))
    if isinstance(record, tuple):
        return tuple(map(_values, record))
    return record.tobytes() if isinstance(record, np.ndarray) else record


def _run(
    plan: PlannedTest, effect: Hypothesis, judge: Callable[[int, Floats], Ints], draws: int, seed: int
) -> Stopping:
    random = np.random.default_rng(seed)
    shares = np.zeros(draws) if isinstance(effect, Point) else random.random(draws)
    studies = growth.start(plan.experiment, effects.quantiles(plan.experiment, effect, shares)[0], random)
    counts = np.zeros((len(plan), plan.undecided + 1), dtype=np.intp)
    stopped: list[tuple[Floats, Ints]] = []
    for look in range(len(plan)):
        verdicts = judge(look, studies.grow(look))
        going = verdicts == plan.undecided
        if not going.all():
            counts[look] = np.bincount(verdicts[~going], minlength=plan.undecided + 1)
            stopped.append((studies.effect[~going], verdicts[~going]))
            studies.keep(going)
        if not going.any():
            break
    counts[-1, -1] = len(studies.effect)
    errors = np.zeros(len(plan), dtype=np.intp)
    if stopped:
        look_of = np.repeat(np.arange(len(plan)), counts[:, :-1].sum(axis=1))
        np.add.at(errors, look_of, _misled(plan, *map(np.concatenate, zip(*stopped, strict=True))))
    return Stopping(plan.experiment.n, counts, errors)


def _misled(plan: PlannedTest, effect: Floats, verdicts: Ints) -> Bools:
    distinct, which = np.unique(effect, return_inverse=True)
    true = effects.truth(plan.take(np.zeros(len(distinct), dtype=np.intp)), Point(distinct)).hypothesis
    return np.asarray(true[which] != verdicts)


def _by_counts(plan: PlannedTest, look: int, successes: Floats) -> Ints:
    least, most = successes.min(axis=1), successes.max(axis=1)
    first, second = (np.arange(low, high + 1) for low, high in zip(least, most, strict=True))
    found = count_pairs.verdicts(plan.take(np.array([look])), first, second)
    verdicts: Ints = found[*(successes - least[:, None]).astype(np.intp)].astype(np.intp)
    return verdicts
