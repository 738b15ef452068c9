"""A model's marginal likelihood and posterior, by quasi-random importance sampling around Laplace's method.

The variances are drawn from their profiles. Each such draw is a "fit": it gets its own normal approximation,
from which mirrored pairs of coefficients are drawn. Independent replicates measure the error, and are the
same in every run. Until the error is small enough, each round has more points, shaped by the round before.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised import points
from bayesdsl.evaluators.generalised.profiles import LIMIT, Survey
from bayesdsl.evaluators.generalised.proposals import Shape, Skew
from bayesdsl.evaluators.generalised.subjects import Mixed
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

REPLICATES = 8
# Work is counted in evaluations of one row's likelihood, which take a few nanoseconds each.
_SOME_WORK, _MOST_WORK = 3e8, 1e10
_MOST_POINTS = 2**17  # beyond that work, so that no model is refused for the number of its rows
_FIT = 6  # points that cost as much as a fit
_MOST_NODES = 1024
_MOST_SKEWED = 128  # coefficients, whose cube is the cost of skewing a point
_KEPT = 2**11  # pairs of points in each replicate
_NOTHING = -1e299  # a log weight below this stands for a weight of 0
_BLOCK = 2**18  # numbers drawn at once


class Size(NamedTuple):
    """Of a replicate, as powers of 2."""

    fits: int
    pairs: int  # for each fit


class Draws(NamedTuple):
    """Weighted points of the posterior: the first three are by fit, the others by fit and point."""

    scores: Floats  # of the variances
    positions: Floats
    log_laplace: Floats  # the fit's weight, if its normal approximation were exact
    standard: Floats
    coefficients: Floats
    log_weights: Floats

    @property
    def weights(self) -> Floats:
        return np.exp(self.log_weights - log_sum(self.log_weights))


class Integral(NamedTuple):
    log_value: float
    error: float
    draws: Draws


class Sampler:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.work = survey, 0.0
        self._model, self._likelihood = survey.model, survey.model.likelihood
        self._dimensions = self._likelihood.x.shape[1]
        self._outer, self._inner = Shape.standard(len(survey.profiles)), Shape.standard(self._dimensions)
        self._rng = np.random.default_rng(0)
        self._skew: Skew | None = None
        self._near = 0.3

    def integrate(self, aim: float, enough: float = 0) -> Integral:
        """To an error within `aim`, or after some work within `enough`, unless neither can be had."""
        size = Size(2 * bool(self.survey.profiles), 0)
        while (
            sum(size) < 7
            and self._work(larger := Size(size.fits + bool(size.fits), size.pairs + 1)) < 1500 / aim
        ):
            size = larger
        # At a fine aim, rare large weights make the error, and a few replicates tend to miss them.
        self._near, margin = (0.1, 1.25) if aim < 0.005 else (0.3, 1.0)
        self._skew = self._skewness() if size.pairs else None
        least = 0.0
        while True:
            estimates, draws = self.sample(size)
            outer = log_sum(draws.log_laplace.reshape(REPLICATES, -1), axis=1)
            inner = sampling_error(estimates - outer)
            while (
                aim
                < (error := max(margin * sampling_error(estimates), least))
                < aim * (24 / len(estimates)) ** 0.5
            ):
                estimates, least = np.append(estimates, self.sample(size)[0]), least * 0.7  # nearly there
            most = _MOST_WORK + _MOST_POINTS * self._likelihood.cost
            allowed = (_SOME_WORK if error <= enough else most) - self.work
            if not aim < error < math.inf or self._work(size) > allowed:
                return Integral(float(log_sum(estimates)) - math.log(len(estimates)), error, draws)

            if self._improve(draws, (inner / 3) ** 2 * draws.log_weights.size):
                least = 0
                continue
            larger = self._grown(size, margin * sampling_error(outer) / aim, margin * inner / aim, allowed)
            # A few replicates may agree by luck, so the error is not believed to fall faster than it can.
            size, least = larger, error / 2 ** (sum(larger) - sum(size) + 1.5)

    def draws(self, integral: Integral) -> Draws:
        """Enough points for quantiles. With so many data that few sufficed, the approximation is as good."""
        if integral.draws.log_weights.size >= 2**13:
            return integral.draws
        size = Size(5, 5) if self.survey.profiles else Size(0, 10)
        if self._work(size) < _SOME_WORK:
            return self.sample(size)[1]
        ratios = integral.draws.log_weights - integral.draws.log_laplace[:, None]
        return self.sample(size, weigh=False)[1] if ratios.std() < 0.05 else self.sample(Size(5, 3))[1]

    def sample(self, size: Size, weigh: bool = True) -> tuple[Floats, Draws]:
        """The log of each replicate's estimate, and some of the points."""
        fits, pairs, dimensions = 2**size.fits, 2**size.pairs, self._dimensions
        self.work += self._work(size)
        scores, positions, head = self._variances(fits)
        net = points.net(dimensions, fits * pairs).T.reshape(fits, pairs, dimensions)
        shifts = points.shifts((REPLICATES, 1, dimensions), self._rng)
        # Unshuffled, the two nets would run in step, and leave some joint regions out.
        runs = self._rng.permuted(np.tile(np.arange(fits), (REPLICATES, 1)), axis=1).ravel()
        totals, kept = [], []
        numbers = (dimensions + 1) * (2 * pairs + dimensions) + self.survey.expansion.subjects.size // 8
        for some in slices(len(positions), _BLOCK // numbers):
            shift, sums = shifts[np.arange(len(runs))[some] // fits], []
            # A model without variances has one fit, whose points alone could fill the memory.
            for stretch in slices(pairs, max(_BLOCK // (2 * dimensions + 2), _KEPT)):
                uniform = points.shifted(net[runs[some], stretch], shift)
                laplace, standard, drawn, logs = self._coefficients(positions[some], uniform, weigh)
                logs = np.maximum(logs + head[some, None], -1e300)
                sums.append(log_sum(logs, axis=1))
                if not stretch.start:
                    first = (part[:, : 2 * max(_KEPT // fits, 1)].copy() for part in (standard, drawn, logs))
                    kept.append([laplace + head[some], *first])
            totals.append(log_sum(np.array(sums), axis=0))
        estimates = log_sum(np.concatenate(totals).reshape(REPLICATES, fits), axis=1)
        draws = Draws(scores, positions, *map(np.concatenate, zip(*kept, strict=True)))
        return estimates - math.log(2 * fits * pairs), draws

    def _variances(self, fits: int) -> tuple[Floats, Floats, Floats]:
        """Their scores, their positions, and the log of their prior over the density that drew them."""
        count = len(self.survey.profiles)
        uniform = points.shifted_nets(count, fits, (REPLICATES,), self._rng)
        offsets, log_density = self._outer.draw(uniform.reshape(count, REPLICATES * fits).T)
        scores, positions = self._outer.centre + offsets, np.empty_like(offsets)
        for axis, profile in enumerate(self.survey.profiles.values()):
            positions[:, axis], log_slope = profile.place(scores[:, axis])
            log_density -= log_slope
        positions = self.survey.traded(positions)
        log_density[(np.abs(positions) > LIMIT).any(axis=1)] = 1e300
        positions = np.clip(positions, -LIMIT, LIMIT)
        return scores, positions, self._model.log_hyperprior(positions) - log_density

    def _coefficients(self, positions: Floats, uniform: Floats, weigh: bool) -> tuple[Floats, ...]:
        """Each fit's marginal likelihood by Laplace, then its points: standardised, plain, and weighed."""
        model, normal = self._model, self.survey.fit(positions, self._near)
        offsets, log_density = self._inner.draw(uniform)
        standard = self._inner.centre + np.repeat(offsets, 2, axis=1)
        standard[:, 1::2] -= 2 * offsets
        skewed, log_jacobian = self._skew(standard) if self._skew else (standard, 0)
        root = _root(normal.precision)
        drawn, logs = normal.mode[:, None] + skewed @ root, log_jacobian - np.repeat(log_density, 2, axis=1)
        if weigh:
            logs += self._likelihood.log_likelihood(
                drawn, model.values(positions), normal.expansion, self._rng
            )
            logs += model.prior(positions).log_density(drawn)
        else:
            logs += normal.log_peak[:, None] - np.vecdot(skewed, skewed) / 2
        log_volume = np.log(np.linalg.diagonal(root)).sum(axis=1)
        return normal.log_peak + log_volume, standard, drawn, logs + log_volume[:, None]

    def _improve(self, draws: Draws, variance: float) -> bool:
        """Shape the next round. True if it has changed so much that it should be tried at the same size."""
        if not self._skew and (skew := self._skewness()):
            self._skew = skew
        else:
            self._inner = self._inner.refitted(draws.standard, draws.weights.reshape(REPLICATES, -1))
        weights = draws.weights.sum(axis=1)
        if weights @ weights * len(weights) > 1.1:  # otherwise it is better that each keeps its own axis
            self._outer = self._outer.refitted(draws.scores, weights.reshape(REPLICATES, -1))

        if not isinstance(mixed := self._likelihood, Mixed) or mixed.nodes >= _MOST_NODES:
            return False
        # The subjects need more nodes if their noise is much of the `variance` that a point contributes.
        positions = draws.positions[np.searchsorted(weights.cumsum(), (np.arange(6) + 0.5) / 6)]
        normal = self.survey.fit(positions)
        repeated, variances = np.repeat(normal.mode[:, None], 4, axis=1), self._model.values(positions)
        noise = (
            mixed.log_likelihood(repeated, variances, normal.expansion, self._rng).var(axis=1, ddof=1).mean()
        )
        mixed.nodes *= 2 if noise > min(variance * 0.6, 0.3) else 1
        return bool(noise > 0.3)

    def _grown(self, size: Size, outer: float, inner: float, allowed: float) -> Size:
        """`outer` and `inner` are the errors due to the variances and to the coefficients, over the aim."""

        def doublings(excess: float, rate: float, most: int) -> int:
            return min(math.ceil(math.log2(max(excess, 1)) / rate), most - (self.work > _SOME_WORK))

        # Pairs are the cheaper way to more points, until they cost a few times as much as their fit.
        more, spare = max(doublings(inner, 0.6, 4), 1), max(3 - size.pairs, 0)
        more_fits = max(doublings(outer, 0.9, 3), (more - spare + (size.pairs > size.fits)) // 2)
        more_fits *= bool(size.fits)
        grown = Size(size.fits + more_fits, size.pairs + max(more - more_fits, 0))
        while sum(grown) > sum(size) + 1 and self._work(grown) > allowed:
            spent = grown.pairs > size.pairs
            grown = Size(grown.fits - (not spent), grown.pairs - spent)
        return grown

    def _skewness(self) -> Skew | None:
        """From the change of the information along each standardised axis, at the posterior's centre."""
        most = min(max(40, 4 * self._likelihood.cost ** (1 / 3)), _MOST_SKEWED)
        if self.survey.separated or not 0 < self._dimensions <= most:
            return None
        position, step = self.survey.position(0), 0.3
        normal = self.survey.fit(position)
        root = _root(normal.precision)[0]
        variances = np.repeat(self._model.values(position), 2 * len(root), axis=0)
        around = self._likelihood.expand(normal.mode + step * np.vstack([root, -root]), variances)
        ahead, behind = np.split(root @ around.information @ root.T, 2)
        return Skew(np.nan_to_num((behind - ahead) / (2 * step)))

    def _work(self, size: Size) -> float:
        point = self._likelihood.cost + 15 * self._dimensions + 20
        return float(REPLICATES * 2**size.fits * (2 ** (size.pairs + 1) + _FIT) * point)


def sampling_error(logs: Floats) -> float:
    """Of the log of the replicates' mean: the half-width of its 98% confidence interval."""
    if logs.max() <= _NOTHING:
        return math.inf
    spread = np.exp(logs - log_sum(logs)).std(ddof=1) * math.sqrt(len(logs))
    return float(special.stdtrit(len(logs) - 1, 0.99) * spread)


def _root(precision: Floats) -> Floats:
    """Triangular R, such that standard normal rows times R have this precision."""
    return np.asarray(np.linalg.inv(np.linalg.cholesky(precision)), float)
