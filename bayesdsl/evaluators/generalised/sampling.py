"""Quasi-random importance sampling of one model's posterior, around its normal approximations.

The variances are drawn from their profiles, in mirrored pairs. Each such draw is a "fit": it gets its own
normal approximation, from which mirrored pairs of coefficients are drawn. A round of points is made of
independent replicates, which measure its error and are the same in every run.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised import points
from bayesdsl.evaluators.generalised.likelihood import root_of
from bayesdsl.evaluators.generalised.mixed import NODES, Mixed
from bayesdsl.evaluators.generalised.points import REPLICATES
from bayesdsl.evaluators.generalised.profiles import CLOSE, LIMIT, Survey
from bayesdsl.evaluators.generalised.proposals import Shape, Skew, regressed
from bayesdsl.evaluators.generalised.rules import Rules
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

_SEED = 0
_MOST_SKEWED = 128  # coefficients, whose cube is the cost of skewing a point
_KEPT = 2**11  # pairs of points in each replicate
_BLOCK = 2**18  # numbers drawn at once


class Size(NamedTuple):
    """The size of a replicate."""

    fits: int  # as a power of 2
    pairs: int  # for each fit, as a power of 2
    nodes: int = NODES  # for each subject

    def doubled(self, fits: int, pairs: int) -> "Size":
        return Size(self.fits + fits, self.pairs + pairs, self.nodes)


class Draws(NamedTuple):
    """Weighted points of the posterior: the first three are by fit, the others by fit and point."""

    scores: Floats  # of the variances
    log_density: Floats  # that drew the scores
    positions: Floats
    standard: Floats
    coefficients: Floats
    log_weights: Floats

    @property
    def weights(self) -> Floats:
        return np.exp(self.log_weights - log_sum(self.log_weights))

    @property
    def unevenness(self) -> float:
        """The variance of the fits' weights, when their mean is 1."""
        weights = self.weights.sum(axis=1)
        return float(weights @ weights * len(weights) - 1)


class Round(NamedTuple):
    """The logs of the replicates' estimates. Subjects count relative to what they give at the centre."""

    estimates: Floats
    halves: Floats  # from half the points of each fit


class Sampler:
    def __init__(self, survey: Survey, like: "Sampler | None" = None) -> None:
        """It takes over the shapes of a `like` model, so that the two get much the same points."""
        self.survey, self.work = survey, 0.0
        self._model, self._likelihood = survey.model, survey.model.likelihood
        self._dimensions = self._likelihood.x.shape[1]
        self._centre = survey.fit(survey.position(0))
        self._root = root_of(self._centre.precision)[0]
        self.near: float = like.near if like else self._likelihood.far
        self.nodes: int = like.nodes if like else NODES
        self._outer: Shape = (like._outer if like else Shape.standard(0)).resized(len(survey.profiles))
        # A Cauchy prior gives the posterior heavier tails, the more so the wider that is.
        mode, squares = self._centre.mode[0], (self._root**2).sum(axis=0)
        widths = [squares[own].max() / (each.scale**2 + mode**2 @ own) for each, own in self._model.cauchy]
        tails = min(max(widths, default=0) ** 0.5 / 2, 0.12 if survey.profiles else 0.2)
        self._inner = Shape.standard(self._dimensions, tails * min(1, 8 / max(self._dimensions, 1)))
        self._skew: Skew | None = None
        if like and like._skew:
            self.skew()

    def cost(self, size: Size) -> float:
        """The work of a round, in evaluations of one row's likelihood, which take a few nanoseconds."""
        (point, fit), overhead = self._likelihood.costs(size.nodes), 15 * self._dimensions + 20
        return float(
            REPLICATES * 2**size.fits * (2 ** (size.pairs + 1) * (point + overhead) + fit + 6 * overhead)
        )

    def sample(
        self, size: Size, turn: int, tick: Callable[[], None] = lambda: None, weigh: bool = True
    ) -> tuple[Round, Draws]:
        """A round, and some of its points. Their randomness depends only on the size and the `turn`."""
        fits, pairs, dimensions = 2**size.fits, 2**size.pairs, self._dimensions
        streams = np.random.default_rng([_SEED, *size, turn]).spawn(4)
        scores, log_density, positions, head = self._variances(fits, streams[0])
        net = points.net(dimensions, fits * pairs).reshape(dimensions, fits, pairs)
        shifts = points.shifts((dimensions, REPLICATES, 1), streams[1])
        # Unshuffled, the two nets would run in step, and leave some joint regions out.
        runs = streams[2].permuted(np.tile(np.arange(fits), (REPLICATES, 1)), axis=1).ravel()
        replicate, place = np.divmod(np.arange(len(runs)), fits)
        count = REPLICATES * max(fits // 2, 4)
        rules = self._likelihood.rules(self.survey.expansion, count, size.nodes, streams[3])
        totals, kept = [], []
        numbers = (dimensions + 1) * (2 * pairs + dimensions) + self.survey.expansion.sites.size // 8
        for some in slices(len(positions), _BLOCK // numbers):
            shift, sums, own = shifts[:, replicate[some]], [], None
            if rules:  # mirrored fits share a rule, whose errors then cancel
                own = rules.take((place[some] // 2 * REPLICATES + replicate[some]) % rules.nodes.shape[2])
            # A model without variances has one fit, whose points alone could fill the memory.
            for stretch in slices(pairs, max(_BLOCK >> (2 * dimensions).bit_length(), _KEPT)):
                uniform = points.shifted(net[:, runs[some], stretch], shift)
                standard, drawn, logs = self._coefficients(positions[some], uniform, own, weigh)
                logs = np.fmax(logs + head[some, None], -1e300)
                sums.append(log_sum(logs.reshape(len(logs), 2, -1), axis=2))
                if not stretch.start:
                    kept.append(
                        [part[:, : 2 * max(_KEPT // fits, 2)].copy() for part in (standard, drawn, logs)]
                    )
                self.work += self.cost(size) * logs.size / (2 * pairs * len(runs))
                tick()
            totals.append(log_sum(np.array(sums), axis=0))
        draws = Draws(scores, log_density, positions, *map(np.concatenate, zip(*kept, strict=True)))
        halves = log_sum(np.concatenate(totals).reshape(REPLICATES, fits, 2), axis=1) - math.log(fits * pairs)
        return Round(log_sum(halves, axis=1) - math.log(2), halves[:, 0]), draws

    def skew(self) -> bool:
        """Skew later points by the third derivatives at the posterior's centre, if that is new and can be."""
        most = min(max(40, 4 * self._likelihood.costs(NODES)[0] ** (1 / 3)), _MOST_SKEWED)
        if self._skew or self.survey.separated or not 0 < self._dimensions <= most:
            return False
        variances = self._model.values(self.survey.position(0))
        third = np.nan_to_num(self._likelihood.third(self._centre, variances, self._root))
        # A fit at the mode is short of the mean by half the trace, but sites and stand-ins allow for that.
        short = np.einsum("ijj->i", third) / 2 * (not isinstance(self._likelihood, Mixed))
        self._skew = Skew(third + self._model.cauchy_third(self._centre.mode[0], self._root), short)
        return True

    def reshape(self, draws: Draws, turned: bool) -> float:
        """Shape later points by these, and guess the factor that this takes off the error."""
        gain, weights, logs = 1.0, draws.weights, draws.log_weights
        pairs = weights.reshape(len(weights), -1, 2).sum(axis=2)
        if uneven := pairs.var(axis=1, ddof=1).mean() * pairs.size**2 > 0.06:
            self.near = min(max(self.near / 4, CLOSE / 4), CLOSE)
        # Skewing is costly with many coefficients, so mirrored points must then differ the more.
        lopsided = uneven or np.median(np.abs(logs[:, ::2] - logs[:, 1::2])) > (self._dimensions / 100) ** 2
        if lopsided and self.skew():
            gain *= 1.5
        else:
            self._inner = self._inner.refitted(
                draws.standard, weights.reshape(REPLICATES, -1), turned or uneven
            )
        smooth = draws.unevenness > 0.02 and not self.survey.separated
        if smooth and (shape := regressed(draws.scores, draws.log_density, log_sum(logs, axis=1))):
            self._outer, gain = shape, 1.5 * gain
        elif draws.unevenness > 0.1:  # otherwise it is better that each variance keeps its own axis
            self._outer = self._outer.refitted(
                draws.scores, weights.sum(axis=1).reshape(REPLICATES, -1), turned
            )
        return gain

    def noise(self, draws: Draws) -> tuple[float, float]:
        """The variance that the subjects' rules give to the log weight of a fit, and to a mirrored pair's."""
        if not (
            rules := self._likelihood.rules(self.survey.expansion, 32, self.nodes, np.random.default_rng(0))
        ):
            return 0, 0
        chosen = np.searchsorted(draws.weights.sum(axis=1).cumsum(), [0.1, 0.4, 0.6, 0.9]) // 2 * 2
        normal = self.survey.fit(draws.positions[np.append(chosen, chosen + 1)], self.near, peak=False)
        copies, own = np.arange(8).repeat(8), rules.take(np.arange(64) % 32)
        logs = self._likelihood.log_likelihood(normal.mode[copies, None], normal.expansion.take(copies), own)
        logs = logs.reshape(2, 4, 8)
        logs -= logs.mean(axis=2, keepdims=True)
        paired = np.exp(np.minimum(logs, 5)).mean(axis=0)
        return logs.var(axis=2, ddof=1).mean(), paired.var(axis=1, ddof=1).mean()

    def _variances(self, fits: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats, Floats]:
        """Their scores with the log density that drew them, their positions, and the log of their weight."""
        count = len(self.survey.profiles)
        uniform = points.shifted_nets(count, max(fits // 2, 1), (REPLICATES,), rng)
        uniform = np.stack([uniform, 1 - uniform], axis=-1)[..., :fits]
        offsets, log_density = self._outer.draw(uniform.reshape(count, REPLICATES * fits))
        scores, positions, logs = self._outer.centre + offsets.T, np.empty(offsets.T.shape), -log_density
        for axis, profile in enumerate(self.survey.profiles.values()):
            positions[:, axis], log_slope = profile.place(scores[:, axis])
            logs += log_slope
        positions = self.survey.traded(positions)
        logs[(positions > LIMIT).any(axis=1)] = -1e300  # below the limit, a variance is as good as zero
        logs += self._model.log_hyperprior(positions)
        return scores, log_density, np.clip(positions, -LIMIT, LIMIT), logs

    def _coefficients(
        self, positions: Floats, uniform: Floats, rules: Rules | None, weigh: bool
    ) -> tuple[Floats, Floats, Floats]:
        """Each fit's points: standardised, plain, and weighed."""
        model, family = self._model, self._likelihood.family
        normal = self.survey.fit(positions, self.near, not weigh) if positions.size else self._centre
        offsets, log_density = self._inner.draw(uniform)
        standard = np.stack([offsets, -offsets], axis=3).reshape(*offsets.shape[:2], 2 * offsets.shape[2])
        standard += self._inner.centre[:, None, None]
        root, own = root_of(normal.precision), slice(len(family.start))
        scale = (np.linalg.diagonal(root) / self._root.diagonal()).T
        skewed, log_jacobian = self._skew(standard, scale) if self._skew else (standard, 0)
        drawn = (root.mT @ skewed.swapaxes(0, 1) + normal.mode[..., None]).mT
        drawn[..., own] = family.curved(drawn[..., own], normal.mode[:, None, own])
        log_volume = np.log(np.linalg.diagonal(root)).sum(axis=1) + family.log_volume(normal.mode[:, own])
        logs = (
            log_volume[:, None]
            + log_jacobian
            - np.repeat(log_density, 2, axis=1)
            + model.log_cauchy_ratio(drawn)
        )
        if weigh:
            near = (
                normal.expansion if positions.size else normal.expansion.take(np.zeros(len(drawn), np.intp))
            )
            logs += self._likelihood.log_likelihood(drawn, near, rules) + model.prior(positions).log_density(
                drawn
            )
        else:
            logs += normal.log_peak[:, None] - (skewed**2).sum(axis=0) / 2
        return standard.transpose(1, 2, 0), drawn, logs
