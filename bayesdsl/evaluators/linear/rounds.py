"""How long to sample: every model a little, then in ever larger rounds those that need it or that matter."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.effect_sampling import EffectSampler
from bayesdsl.evaluators.linear.sampling import REPLICATES, SIZES, Sampler, sampling_error
from bayesdsl.numerics.logs import log_sum

AIM, WORST, ROUGH = 1e-3, 1e-2, 3e-2  # errors in ln BF against the first model
_NEGLIGIBLE = 1e-3  # a posterior probability, with equal priors, for which `WORST` will do
_FIRST = 0.005  # of the time below, which the first round may take at least
_NANOSECONDS = 1e9  # to spend on getting from `WORST` to `AIM`


class Rounds:
    """Each sampler comes with the places of its models. `known` has the other models' ln BF, by row of scales.

    A sampled value is the sum of two stages: the sampler's estimate, and the correction of its emulator.
    """

    def __init__(
        self,
        samplers: Sequence[tuple[Sampler | EffectSampler, Ints]],
        known: Floats,
        bound: Floats,
        rough: bool,
    ) -> None:
        self._samplers, self._known, self._bound, self._rough = samplers, known, bound, rough
        shape = (2, *known.shape)
        self._values, self._costs, self._deviations = (
            np.zeros(shape),
            np.zeros(shape),
            np.zeros((*shape, REPLICATES)),
        )
        self._next = np.ones(shape, np.intp)  # the place in `SIZES` of each one's next rule
        self._next[1] = 0
        for sampler, models in samplers:
            for stage, (_, cost) in enumerate(sampler.stages):
                self._costs[stage][:, models] = cost

    def run(self, share: float, advance: Callable[[float], None]) -> tuple[Floats, Floats]:
        """All ln BF, and their sampling errors, with this share of the time. `advance` is told each step's."""
        again, budget, left = self._costs > 0, share * _NANOSECONDS, 1.0
        # A larger first rule is likelier to reach mass that the proposal has missed.
        while self._cost(again & [[[True]], [[False]]]) < budget * _FIRST and self._next[0].max() < 3:
            self._next[0] += 1
        first = self._next[0].copy()
        while again.any() and self._cost(again) < 1e9 * limits.LINEAR_SECONDS:
            left /= 2
            self._sample(again, lambda done, step=left: advance(step * done))  # type: ignore[misc]
            log_bf = self._known + self._values.sum(axis=0)
            matters = log_bf - log_sum(log_bf, axis=1, keepdims=True) > math.log(_NEGLIGIBLE)
            again = self._short_of(np.full(log_bf.shape, ROUGH if self._rough else WORST))
            wanted = again if self._rough else self._short_of(np.where(matters, AIM, WORST))
            budget -= self._cost(wanted)
            again = wanted if budget > 0 else again
        advance(left)
        errors = np.where((self._costs[0] > 0) & (self._next[0] == first), np.inf, self._errors())
        return self._known + self._values.sum(axis=0), errors

    def _errors(self) -> Floats:
        """All models take the same uniform numbers, so part of their errors cancels."""
        return np.asarray(np.hypot(*sampling_error(self._deviations - self._deviations[:, :, :1])), float)

    def _short_of(self, target: Floats) -> Bools:
        """The stages that are most to blame for errors beyond the target: a model's own, or the first model's."""
        own, short = (
            sampling_error(self._deviations),
            self._errors() > np.maximum(target - self._bound, target / 2),
        )
        own[self._next == len(SIZES)] = 0
        blame = np.array([own, np.broadcast_to(own[..., :1], own.shape)])
        blamed = short & (blame > np.maximum(blame.max(axis=(0, 1)) * 0.7, target / 8))
        blamed[0, ..., 0] = blamed[1].any(axis=-1)
        return np.asarray(blamed[0], bool)

    def _cost(self, chosen: Bools) -> float:
        return float(REPLICATES * np.take(SIZES, self._next[chosen]) @ self._costs[chosen])

    def _sample(self, chosen: Bools, advance: Callable[[float], None]) -> None:
        if (
            self._rough
        ):  # the emulator's fault hardly depends on the priors, so one row's correction serves all
            middle = len(self._known) // 2
            chosen[1] = chosen[1].any(axis=0) & (np.arange(len(self._known)) == middle)[:, None]
        total = self._cost(chosen)
        for sampler, models in self._samplers:
            for stage, (estimate, _) in enumerate(sampler.stages):
                places = stage, sampler.row, models[sampler.model]
                levels = np.where(chosen[places], self._next[places], -1)
                for level in np.unique(levels[levels >= 0]):
                    for cases, values, deviations in estimate(np.flatnonzero(levels == level), SIZES[level]):
                        rows = (
                            np.arange(len(self._known))[:, None]
                            if stage and self._rough
                            else sampler.row[cases]
                        )
                        done = stage, rows, models[sampler.model[cases]]
                        self._values[done], self._deviations[done], self._next[done] = (
                            values,
                            deviations,
                            level + 1,
                        )
                        advance(
                            REPLICATES
                            * SIZES[level]
                            * self._costs[stage, sampler.row[cases], done[2]].sum()
                            / total
                        )
