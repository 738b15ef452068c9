"""A model's marginal likelihood, from ever larger rounds of points, each shaped by the rounds before.

Large models with the same random terms are integrated against one of them, the reference. Both get the same
points, so most of their errors cancel, and the ratio is far easier to compute than either is.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised.draws import Draws
from bayesdsl.evaluators.generalised.points import REPLICATES, half_width, log_mean, sampling_error
from bayesdsl.evaluators.generalised.profiles import CLOSE, Survey
from bayesdsl.evaluators.generalised.sampling import Sampler, Size
from bayesdsl.evaluators.progress import Advance

LOOSEST = 0.02  # error in ln BF
_AWKWARD = 0.7 * LOOSEST  # will do for a posterior that is far from normal, as the cone of separated data is
_VAST = 1e-3  # the share of its own size that the error of a ln BF may always be
_LITTLE_WORK, _SOME_WORK, _MOST_WORK = 3e6, 3e8, 1e10  # the second is about a second
_MOST_POINTS = 2**17  # beyond that work, so that no model is refused for the number of its rows
_MOST_FITS, _MOST_PAIRS = 2**13, 64
_ANCHORS = (17, 61, 257, 541, 1009, 2017, 4001, 16001)  # nodes of the subjects' rules at the centre
_WIDENING, _EXPLORING = 1.0, 4.0  # of the variances
_EXPLORATIONS = 6
_UNEVEN = 0.4  # a variance of the fits' weights, at which some region may have been missed
_SPARE = 1000  # a turn that no integral gets to

Tick = Callable[[], None]


class Integral(NamedTuple):
    log_value: float
    error: float
    accurate: bool  # enough
    draws: Draws
    integrator: "Integrator"


class Integrator:
    def __init__(self, survey: Survey, reference: Integral | None = None) -> None:
        self.survey, self._reference = survey, reference
        self._other = reference.integrator if reference else None
        self.sampler: Sampler = Sampler(survey, self._other.sampler if self._other else None)
        self.relative = reference is not None  # if so, its points must stay like those of other models
        self._rounds, self._anchors = dict[tuple[Size, int], Floats](), dict[int, Floats]()
        self._explored = 0

    def as_reference(self, advance: Advance) -> Integral:
        """A rough value. Its error is left out, since models that are integrated against it share that."""
        self.relative = True
        draws = self._explore(lambda: advance(0))
        return Integral(
            float(log_mean(draws.estimates()) + self._anchor(_ANCHORS[1]).mean()), 0, True, draws, self
        )

    def integrate(self, aim: float, enough: float, patience: float, advance: Advance) -> Integral:
        """Integrate to an error within `aim`, or within `enough` after about `patience` seconds."""
        awkward = self.survey.separated or self.survey.model.likelihood.family.sparse
        enough = max(aim, enough, _AWKWARD * awkward)
        for tries, nodes in enumerate(_ANCHORS):
            anchor = self._anchor(nodes) - (self._other._anchor(nodes) if self._other else 0)
            # A better anchor is worth having while it is cheap, since it leaves more error to the rounds.
            if (missed := half_width(anchor)) <= aim * min(0.25 + 0.1 * tries, 0.7):
                break
            advance(0)

        def tick() -> None:  # how much work is left is not known
            advance(self.sampler.work / (self.sampler.work + _SOME_WORK))

        left = [math.sqrt(max(each**2 - missed**2, each**2 / 2)) for each in (aim, enough)]
        value, error, draws = self._sampled(left[0], left[1], patience * _SOME_WORK, tick)
        value, error = value + anchor.mean(), math.hypot(error, missed)
        if self._reference:
            value, enough = value + self._reference.log_value, max(enough, _VAST * abs(value))
        return Integral(value, error, error <= 1.001 * enough, draws, self)

    def draws(self, drawn: Draws, least: int, patience: float, advance: Advance) -> Draws:
        """Enough points for quantiles: the `least` number, or more if `patience` seconds allow."""
        sampler, before = self.sampler, self.sampler.work
        size, weigh = Size(64, 8, sampler.nodes), True
        # With many data, the normal fits may be as good as weights.
        if sampler.cost(size) > patience * _SOME_WORK:
            weigh = bool(np.median((drawn.log_weights - drawn.log_ideals).std(axis=1)) > 0.03)
            fits = 2 ** (least.bit_length() // 2 - 2)
            size = Size(fits, (least if weigh else 2**14) // (2 * REPLICATES * fits), sampler.nodes)
        if drawn.log_weights.size >= 2 * REPLICATES * size.fits * size.pairs:
            return drawn
        if not weigh:  # and nothing will correct the variances
            sampler.improve(drawn, math.inf, self.relative)
        cost = sampler.cost(size)
        return sampler.sample(size, _SPARE, 0, lambda: advance((sampler.work - before) / cost), weigh)

    def _sampled(self, aim: float, enough: float, spare: float, tick: Tick) -> tuple[float, float, Draws]:
        sampler, turns = self.sampler, defaultdict[Size, Iterator[int]](itertools.count)
        size, rounds = self._begin(aim, tick), np.zeros((2, 0))
        while True:
            size = size._replace(nodes=sampler.nodes)
            draws = sampler.sample(size, turn := next(turns[size]), _WIDENING, tick)
            against = self._other._round(size, turn, tick) if self._other else np.zeros(REPLICATES)
            rounds = np.hstack([rounds, [draws.estimates(), against]])
            error, cost = sampling_error(*rounds), sampler.cost(size)
            doubtful = draws.between > _UNEVEN and self._explored < _EXPLORATIONS
            most = _MOST_WORK + _MOST_POINTS * sampler.costs()[0] / 2
            allowed = (spare if error <= enough else most) - sampler.work
            if error <= (aim / 3 if doubtful else aim) or error == math.inf or cost > allowed:
                return float(np.subtract(*log_mean(rounds))), error, draws

            # How many rounds of this size it would take. If they are few, they are simply added.
            target = aim if sampler.work + 4 * cost < spare else enough
            needed = rounds.shape[1] / REPLICATES * (error / target) ** 2
            if doubtful or needed >= 3:
                work = cost if doubtful else cost * min(needed**0.8, 16 if cost < _LITTLE_WORK else 4)
                if doubtful or work > _LITTLE_WORK:
                    sampler.improve(draws, error, self.relative)
                if doubtful:
                    self._explore(tick)
                size, rounds = self._grown(size, draws, min(work, allowed)), rounds[:, :0]

    def _begin(self, aim: float, tick: Tick) -> Size:
        """Prepare for the first round, which is as large as is cheap for this aim."""
        sampler, count = self.sampler, len(self.survey.model.variances)
        if aim < 0.005:
            for each in (sampler, (self._other or self).sampler):
                each.near = min(each.near, CLOSE)
        size = Size(2 << min(count, 2), 2, sampler.nodes)
        if self._other:  # whose rounds can be used again if they are of few sizes
            return size
        for fits, pairs in [(1, 2), (2, 1)] * 2 + [(1, 2)] if count else [(1, 2)] * 5 + [(2, 1)] * 2:
            if sampler.cost(larger := Size(fits * size.fits, pairs * size.pairs, size.nodes)) > 3000 / aim:
                break
            size = larger
        if size.fits * size.pairs > 8:
            sampler.skew()
        # The g's of fixed terms are nearly independent, unless the data are separated.
        if (self.survey.model.likelihood.variances or self.survey.separated) and aim < 0.1:
            self._explore(tick)
        return size

    def _grown(self, size: Size, draws: Draws, work: float) -> Size:
        """The size that does best with about this work, but has no fewer fits than before."""
        (pair, fit), pairs = self.sampler.costs(), size.pairs
        if not self.survey.model.variances:
            pairs = _power_of_2(work / REPLICATES / size.fits / pair, pairs, _MOST_PAIRS)
        elif not self._other:
            # Half the points of each fit show how much of the variance is within the fits.
            whole, half = draws.estimates(), draws.estimates(halves=1)
            within = np.clip(sampling_error(half, whole) / (sampling_error(whole) + 1e-300), 0.45, 0.95) ** 2
            pairs = _power_of_2(math.sqrt(pairs * within / (1 - within) * fit / pair), 2, _MOST_PAIRS)
        fits = _power_of_2(work / REPLICATES / (pairs * pair + fit), size.fits, _MOST_FITS)
        return Size(fits, pairs, size.nodes)

    def _explore(self, tick: Tick) -> Draws:
        """Rounds that only serve to learn where the variances lie, out to their tails."""
        while True:
            self._explored += 1
            size = Size(8 if len(self.survey.model.variances) < 4 else 16, 2, self.sampler.nodes)
            draws = self.sampler.sample(size, _SPARE + self._explored, _EXPLORING, tick)
            self.sampler.improve(draws, math.inf, self.relative)
            if draws.between < _UNEVEN / 2 or self._explored >= _EXPLORATIONS / 2:
                return draws

    def _round(self, size: Size, turn: int, tick: Tick) -> Floats:
        """The reference's estimates from the points that another model had."""
        if (found := self._rounds.get((size, turn))) is None:
            draws = self.sampler.sample(size, turn, _WIDENING, tick)
            found = self._rounds[size, turn] = draws.estimates()
            if draws.between + draws.within > _UNEVEN and self._explored < _EXPLORATIONS:
                self._explored += 1  # it would be most of every model's error, so it starts afresh
                self.sampler.improve(draws, math.inf, True)
                self._rounds.clear()
        return found

    def _anchor(self, nodes: int) -> Floats:
        """Replicates of what the subjects give at the centre, which the rounds leave out."""
        if nodes not in self._anchors:
            logs = self.survey.model.likelihood.at_centre(self.survey.normal.expansion, nodes)
            mean = log_mean(logs)[:, None]
            self._anchors[nodes] = (mean + np.expm1(logs - mean)).sum(axis=0)
        return self._anchors[nodes]


def _power_of_2(value: float, least: int, most: int) -> int:
    return int(2 ** round(math.log2(min(max(value, least), most))))
