"""A model's marginal likelihood, from ever larger rounds of points, each shaped by the round before.

Models with the same random terms are integrated against one of them, the reference. Both get the same points,
so most of their errors cancel, and the ratio is far easier to compute than either is.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised.points import REPLICATES, half_width, sampling_error
from bayesdsl.evaluators.generalised.profiles import CLOSE, Survey
from bayesdsl.evaluators.generalised.sampling import Draws, Round, Sampler, Size
from bayesdsl.evaluators.progress import Advance
from bayesdsl.numerics.logs import log_sum

LOOSEST = 0.02  # error in ln BF
_AWKWARD = 0.7 * LOOSEST  # will do for a posterior that is far from normal, as the cone of separated data is
_VAST = 1e-3  # the share of its own size that the error of a ln BF may always be
_SOME_WORK, _MOST_WORK = 3e8, 1e10  # the first is about a second
_MOST_POINTS = 2**17  # beyond that work, so that no model is refused for the number of its rows
_MOST_NODES, _MOST_NOISE = 1024, 0.3
_ANCHOR_DOUBLINGS = 6
_ADAPTATIONS = 6
_SPARE = 1000  # a turn that no integral gets to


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
        self._rounds, self._subjects = dict[tuple[Size, int], Round](), list[Floats]()

    def as_reference(self) -> Integral:
        """A rough value. Its error is left out, since models that are integrated against it share that."""
        size, self.relative = Size(self._enough_fits, 1), True
        for turn in range(_ADAPTATIONS):
            found, draws = self.sampler.sample(size := size._replace(nodes=self.sampler.nodes), _SPARE + turn)
            self._improve(draws, sampling_error(found.estimates))
            if (even := draws.unevenness < 0.6) and size.nodes == self.sampler.nodes:
                break
            size = size.doubled(not even and self.sampler.cost(size) < _SOME_WORK / 4, 0)
        value = log_sum(found.estimates) - math.log(REPLICATES) + self._anchor(0).mean()
        return Integral(float(value), 0, True, draws, self)

    def integrate(self, aim: float, enough: float, patience: float, advance: Advance) -> Integral:
        """Integrate to an error within `aim`, or within `enough` after about `patience` seconds."""
        awkward = self.survey.separated or self.survey.model.likelihood.family.sparse
        enough = max(aim, enough, _AWKWARD * awkward)
        for doublings in range(_ANCHOR_DOUBLINGS + 1):
            anchor = self._anchor(doublings) - (self._other._anchor(doublings) if self._other else 0)
            # A better anchor is worth having while it is cheap, since it leaves more error to the rounds.
            if (missed := half_width(anchor)) <= aim * min(0.2 + 0.1 * doublings, 0.7):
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

    def draws(self, drawn: Draws, least: int, advance: Advance) -> Draws:
        """Enough points for quantiles, if those `drawn` are not: 2 to the power `least` even if costly."""
        sampler, before = self.sampler, self.sampler.work
        size, weigh = Size(7, 3, sampler.nodes) if self.survey.profiles else Size(0, 10), True
        if sampler.cost(size) > _SOME_WORK:
            weigh = bool(
                np.median(drawn.log_weights.std(axis=1)) > 0.03
            )  # with many data, the fit is as good
            fits, power = min(size.fits, least // 2 - 1), least if weigh else 14
            size = Size(fits, power - 4 - fits, sampler.nodes)
        if drawn.log_weights.size >= 2 ** (4 + size.fits + size.pairs):
            return drawn
        return sampler.sample(
            size, _SPARE, lambda: advance((sampler.work - before) / sampler.cost(size)), weigh
        )[1]

    def _sampled(
        self, aim: float, enough: float, spare: float, tick: Callable[[], None]
    ) -> tuple[float, float, Draws]:
        sampler, size = self.sampler, self._first_size(aim)
        # At a fine aim, rare large weights make the error, and a few replicates tend to miss them.
        sampler.near, margin = (min(sampler.near, CLOSE), 1.25) if aim < 0.005 else (sampler.near, 1.0)
        if size.fits + size.pairs > 3 and not self._other:
            sampler.skew()
        least, turns = 0.0, defaultdict[Size, Iterator[int]](itertools.count)
        while True:
            own, other, draws = self._paired(size, next(turns[size]), tick)
            estimates, against = own.estimates, other.estimates
            error = max(margin * sampling_error(estimates, against), least)
            inner = margin * sampling_error(own.halves - estimates, other.halves - against) / (error + 1e-300)
            while 1 < error / (aim if sampler.work < spare else enough) < (39 / len(estimates)) ** 0.5:
                own, other, more = self._paired(size, next(turns[size]), tick)  # nearly there
                estimates, against = np.append(estimates, own.estimates), np.append(against, other.estimates)
                error = max(margin * sampling_error(estimates, against), least := 0.7 * least)
                if draws.log_weights.size < 2**13:
                    draws = Draws(*map(np.concatenate, zip(draws, more, strict=True)))
            most = _MOST_WORK + _MOST_POINTS * self.survey.model.likelihood.costs(size.nodes)[0]
            allowed = (spare if error <= enough else most) - sampler.work
            if not aim < error < math.inf or sampler.cost(size) > allowed:
                return float(log_sum(estimates) - log_sum(against)), error, draws

            # New shapes would set the points apart from the reference's, so they must have more to offer.
            reshape = (
                not self._other or draws.unevenness > 0.15 or margin * sampling_error(estimates) < 1.3 * error
            )
            error *= (len(estimates) / REPLICATES) ** 0.5
            gain = self._improve(draws, error, reshape)
            size = larger = size._replace(nodes=sampler.nodes)
            if gain < math.inf:
                target = aim if sampler.work + 4 * sampler.cost(size) < spare else enough
                larger = self._grown(size, error / gain / target, inner, allowed)
            # A few replicates may agree by luck, so the error is not believed to fall faster than it can.
            size, least = larger, error / gain / 2 ** (sum(larger) - sum(size) + 1.5)

    @property
    def _enough_fits(self) -> int:
        """The fits that a first round needs, to show how the variances depend on each other."""
        return min(1 + len(self.survey.profiles), 5)

    def _first_size(self, aim: float) -> Size:
        size = Size(2 * bool(self.survey.profiles), 1, self.sampler.nodes)
        if self._other:  # whose rounds can be used again if they are of few sizes
            size = size._replace(fits=int(np.clip(round(-math.log2(aim) - 0.7), 1, self._enough_fits)))
        while size.fits + size.pairs < 9:
            if self.sampler.cost(larger := size.doubled(bool(size.fits), 1)) > 3000 / aim:
                break
            size = larger
        # Several variances may be large together in rare fits, which a few would miss without showing it.
        while len(self.survey.profiles) > 1 and aim < 0.05 and size.fits < 6 and not self._other:
            if self.sampler.cost(larger := size.doubled(1, 0)) > _SOME_WORK / 20:
                break
            size = larger
        return size

    def _anchor(self, doublings: int) -> Floats:
        """Replicates of what the subjects give at the centre, which the rounds leave out."""
        while (done := len(self._subjects)) <= doublings:
            count = 2 << max(done, 1)
            logs = self.survey.model.likelihood.at_centre(self.survey.expansion, count * bool(done), count)
            self._subjects.append(np.logaddexp(logs, self._subjects[-1]) - math.log(2) if done else logs)
        logs = self._subjects[doublings]
        mean = log_sum(logs, axis=1, keepdims=True) - math.log(REPLICATES)
        return np.asarray((mean + np.expm1(logs - mean)).sum(axis=0))

    def _paired(self, size: Size, turn: int, tick: Callable[[], None]) -> tuple[Round, Round, Draws]:
        """A round, and the reference's with the same points."""
        own, draws = self.sampler.sample(size, turn, tick)
        if not (other := self._other):
            return own, Round(np.zeros(REPLICATES), np.zeros(REPLICATES)), draws
        if (size, turn) not in other._rounds:
            found, drawn = other.sampler.sample(size, turn, tick)
            if drawn.unevenness > max(2 * draws.unevenness, 0.2):  # it would be most of the error
                other._improve(drawn, sampling_error(found.estimates))
                other._rounds.clear()
                self.sampler.nodes = max(self.sampler.nodes, other.sampler.nodes)
            other._rounds[size, turn] = found
        return own, other._rounds[size, turn], draws

    def _improve(self, draws: Draws, error: float, reshape: bool = True) -> float:
        """Prepare the next round, and guess the factor that this takes off its error. Infinite if unknown."""
        sampler = self.sampler
        gain = sampler.reshape(draws, turned=self.survey.separated or not self.relative) if reshape else 1
        if sampler.nodes >= _MOST_NODES:
            return gain
        # The subjects need more nodes if their noise is much of the variance that a fit contributes.
        noise, paired = sampler.noise(draws)
        sampler.nodes *= 2 if noise > _MOST_NOISE or paired > 0.03 * error**2 * len(draws.scores) else 1
        return math.inf if noise > _MOST_NOISE else gain

    def _grown(self, size: Size, excess: float, inner: float, allowed: float) -> Size:
        """The size for an error of `excess` times the aim, of which a share `inner` is within the fits."""
        within, cost = float(np.clip(inner**2, 0.1, 0.9)) if size.fits else 1.0, self.sampler.cost

        def variance(grown: Size) -> float:  # nets do better than random points
            fits, pairs = grown.fits - size.fits, grown.pairs - size.pairs
            return float(
                excess**2 * ((1 - within) / 2 ** (1.4 * fits) + within / 2 ** (1.25 * (fits + pairs)))
            )

        grown = size
        for done in range(4 - (self.sampler.work > _SOME_WORK)):
            ways = [grown.doubled(0, 1), *[grown.doubled(1, 0)] * bool(size.fits)]
            best = min(ways, key=lambda each: variance(each) * cost(each) ** 1.25)
            if done and (variance(grown) < 1.2 or cost(best) > allowed):
                break
            grown = best
        return grown
