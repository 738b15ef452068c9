"""Quasi-random importance sampling of one model's posterior, around its normal approximations.

Each draw of the variances is a "fit": it gets its own normal approximation, from which mirrored pairs of
coefficients are drawn. A round of points is made of independent replicates, which measure its error and are
the same in every run.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised import points
from bayesdsl.evaluators.generalised.draws import Draws
from bayesdsl.evaluators.generalised.likelihood import root_of
from bayesdsl.evaluators.generalised.mixed import Mixed
from bayesdsl.evaluators.generalised.points import REPLICATES, log_mean
from bayesdsl.evaluators.generalised.profiles import CLOSE, LIMIT, Survey
from bayesdsl.evaluators.generalised.proposals import Shape, Skew
from bayesdsl.evaluators.generalised.rules import LADDER, NODES, Rules
from bayesdsl.evaluators.generalised.variances import Variances
from bayesdsl.numerics.batches import slices

_WIDENING = 3.0  # of the coefficients
_FEW, _MOST_SKEWED = 40, 128  # coefficients, whose cube is the cost of skewing a point
_KEPT = 2**10  # pairs of points in each replicate
_BLOCK = 2**18  # numbers drawn at once
_FIRST, _HEAVIEST = 120, 8  # the pairs of fits in a round that the variances learn from
_UNEVEN = 0.06  # a variance of weights within the fits, which calls for closer fits and new shapes
_POOR = 2.0  # a variance of the fits' weights, at which the profiles are far off
_NOISY = 0.1  # a variance from the subjects' rules, which calls for more nodes


class Size(NamedTuple):
    """The size of a replicate. Fits and pairs are powers of 2."""

    fits: int
    pairs: int  # for each fit
    nodes: int  # for each subject


class Sampler:
    def __init__(self, survey: Survey, like: "Sampler | None" = None) -> None:
        """It takes over what a `like` model has learnt, so that the two get much the same points."""
        self.survey, self.work, self._like = survey, 0.0, like
        self._model, self._likelihood = survey.model, survey.model.likelihood
        self._dimensions, self._root = self._likelihood.x.shape[1], root_of(survey.normal.precision)[0]
        self.near: float = like.near if like else self._likelihood.far
        self.nodes: int = like.nodes if like else NODES
        self._variances: Variances = Variances(survey, like._variances if like else None)
        # A Cauchy prior gives the posterior heavier tails, the more so the wider that is.
        mode, squares = survey.normal.mode[0], (self._root**2).sum(axis=0)
        widths = [squares[own].max() / (each.scale**2 + mode**2 @ own) for each, own in self._model.cauchy]
        tails = min(max(widths, default=0) ** 0.5 / 5, 0.15) * min(1, 8 / max(self._dimensions, 1))
        self._shape = Shape.standard(self._dimensions, tails)
        self._skew: Skew | None = None
        if (like and like._skew) or (self._dimensions <= _FEW and isinstance(self._likelihood, Mixed)):
            self.skew()

    def costs(self) -> tuple[float, float]:
        """The work of a pair of points and of a fit, in rows' likelihoods, which take a few nanoseconds."""
        (point, fit), overhead = self._likelihood.costs(self.nodes), 15 * self._dimensions + 20
        return 2 * (point + overhead), fit + 10 * overhead + 800 * len(self._model.variances)

    def cost(self, size: Size) -> float:
        pair, fit = self.costs()
        return REPLICATES * size.fits * (size.pairs * pair + fit)

    def sample(
        self, size: Size, turn: int, widening: float, tick: Callable[[], None], weigh: bool = True
    ) -> Draws:
        """A round with the variances widened so much. Its randomness depends only on the size and `turn`."""
        (fits, pairs, nodes), centre = size, self.survey.normal.expansion
        streams = points.stream(*size, turn).spawn(2)
        rules = self._likelihood.rules(centre, REPLICATES * max(fits // 2, 2), nodes, streams[0])
        # Neighbouring fits share a rule. One for several effects is rough, but errs oppositely if they
        # are mirrored.
        count, shared = len(self._model.variances), len((self._like or self)._model.variances)
        net = points.Net(
            count, shared, self._dimensions, size[:2], bool(rules and len(rules.nodes) > 1), streams[1]
        )
        scores, outer = points.widened(net.variances(), widening)
        positions, log_density = self._variances.draw(special.ndtr(scores))
        head = (self._model.log_hyperprior(positions) - log_density) * weigh

        (replicate, fit), parts = np.divmod(np.arange(len(positions)), fits), []
        numbers = (self._dimensions + 1) * (2 * pairs + self._dimensions) + centre.sites.size // 8
        for some in slices(len(positions), _BLOCK // numbers):
            own = rules and rules.take(fit[some] // 2 * REPLICATES + replicate[some])
            scores, inner = points.widened(net.coefficients(replicate[some], fit[some]), _WIDENING * weigh)
            standard, drawn, logs = self._coefficients(positions[some], scores, own, weigh)
            ideals = (inner + outer[some, None]).repeat(2, axis=1)
            logs = np.fmax(logs + head[some, None], -1e300) + ideals
            kept = (part[:, : 2 * max(_KEPT // fits, 2)].copy() for part in (standard, drawn, logs, ideals))
            parts.append((log_mean(np.stack([logs, ideals], axis=1).reshape(-1, 2, 2, pairs)), *kept))
            self.work += self.cost(size) * len(logs) / len(positions)
            tick()
        return Draws(positions, log_density, *map(np.concatenate, zip(*parts, strict=True)))

    def skew(self) -> bool:
        """Skew later points by the third derivatives at the posterior's centre, if that is new and can be."""
        most = min(max(_FEW, 4 * self._likelihood.costs(NODES)[0] ** (1 / 3)), _MOST_SKEWED)
        if self._skew or self.survey.separated or not 0 < self._dimensions <= most:
            return False
        normal, variances = self.survey.normal, self._model.values(self.survey.centre)
        third = np.nan_to_num(self._likelihood.third(normal, variances, self._root))
        # A fit at the mode is short of the mean by half the trace, but sites and stand-ins allow for that.
        short = np.einsum("ijj->i", third) / 2 * (not isinstance(self._likelihood, Mixed))
        self._skew = Skew(third + self._model.cauchy_third(normal.mode[0], self._root), short)
        return True

    def improve(self, draws: Draws, error: float, shared: bool) -> None:
        """Draw later rounds in the light of this one and its `error`.

        If the points are `shared` with other models, they change only for much gain or few coefficients.
        """
        noise, paired = self._noise(draws)
        free = not shared or self._dimensions < 10
        if draws.positions.size and draws.between > (5e-4 if free or not self._like else 0.2):
            self._learn(draws, noise, paired)
        if uneven := draws.within > _UNEVEN:
            self.near = min(self.near, max(self.near / 4, CLOSE))
        if uneven or free:
            # Skewing is costly with many coefficients, so mirrored points must then differ the more.
            odd = np.median(np.abs(draws.log_weights[:, ::2] - draws.log_weights[:, 1::2]))
            if not ((uneven or odd > (self._dimensions / 100) ** 2) and self.skew()):
                self._shape = self._shape.refitted(draws.standard, draws.excess.reshape(REPLICATES, -1))
        # The subjects need more nodes if their noise is large, or a quarter of the round's variance.
        steps = (noise > _NOISY or paired > 0.012 * error**2 * len(draws.positions)) + (noise > 4 * _NOISY)
        self.nodes = LADDER[min(LADDER.index(self.nodes) + steps, len(LADDER) - 1)]

    def _learn(self, draws: Draws, noise: float, paired: float) -> None:
        excess = draws.excess.reshape(len(draws.positions) // 2, -1).sum(axis=1)
        pairs = np.union1d(np.arange(len(excess))[:_FIRST], excess.argsort()[-_HEAVIEST:])
        fits = (2 * pairs[:, None] + [0, 1]).ravel()
        # So few points say little of a fit's own noise, so it is pooled with that of the others.
        logs = (draws.log_weights - draws.log_ideals)[fits]
        logs = np.maximum(logs - logs.max(axis=1, keepdims=True), -4).reshape(len(logs), -1, 2)
        own = log_mean(logs).var(axis=1, ddof=1) / logs.shape[1] + logs.var(axis=(1, 2)) ** 2
        own = (own + own.mean()) / 2 + 2 * paired
        self._variances.learn(
            draws.positions[fits], draws.log_posterior[fits], own, noise, draws.between > _POOR
        )

    def _noise(self, draws: Draws) -> tuple[float, float]:
        """The variance that the subjects' rules give to the log weight of a fit, and to that of a pair."""
        centre = self.survey.normal.expansion
        if not (rules := self._likelihood.rules(centre, 32, self.nodes, np.random.default_rng(0))):
            return 0, 0
        # It is measured where the weights' variance comes from, which may be a few fits with wide variances.
        squares = np.square(draws.weights.reshape(len(draws.positions) // 2, -1).sum(axis=1)).cumsum()
        chosen = 2 * np.searchsorted(squares, squares[-1] * np.array([0.1, 0.4, 0.6, 0.9]))
        positions = np.maximum(draws.positions[np.append(chosen, chosen + 1)], -LIMIT)
        normal, copies = self.survey.fit(positions, self.near), np.arange(8).repeat(8)
        near, own = normal.expansion.take(copies), rules.take(np.arange(64))
        logs = self._likelihood.log_likelihood(normal.mode[copies, None], near, own).reshape(2, 4, 8)
        logs -= logs.mean(axis=2, keepdims=True)
        paired = np.exp(np.minimum(logs, 5)).mean(axis=0)
        noise = np.fmin([each.var(axis=-1, ddof=1).mean() for each in (logs, paired)], 100)
        return float(noise[0]), float(noise[1])

    def _coefficients(
        self, positions: Floats, scores: Floats, rules: Rules | None, weigh: bool
    ) -> tuple[Floats, Floats, Floats]:
        """Each fit's points: standardised, plain, and the logs of their weights given the variances."""
        family, positions = self._likelihood.family, np.maximum(positions, -LIMIT)  # as good as zero
        normal = self.survey.fit(positions, self.near) if positions.size else self.survey.normal
        offsets, log_density = self._shape.draw(scores)
        standard = np.stack([offsets, -offsets], axis=3).reshape(*offsets.shape[:2], 2 * offsets.shape[2])
        standard += self._shape.centre[:, None, None]
        root, own = root_of(normal.precision), slice(len(family.start))
        scale = (np.linalg.diagonal(root) / self._root.diagonal()).T
        skewed, log_jacobian = self._skew(standard, scale) if self._skew else (standard, 0)
        drawn = (root.mT @ skewed.swapaxes(0, 1) + normal.mode[..., None]).mT
        drawn[..., own] = family.curved(drawn[..., own], normal.mode[:, None, own])
        logs = np.zeros(drawn.shape[:2])
        if weigh:
            volume = np.log(np.linalg.diagonal(root)).sum(axis=1) + family.log_volume(normal.mode[:, own])
            logs += volume[:, None] + log_jacobian - np.repeat(log_density, 2, axis=1)
            logs += self._model.log_prior(positions, drawn)
            near = normal.expansion if positions.size else normal.expansion.take(np.zeros(len(logs), np.intp))
            logs += self._likelihood.log_likelihood(drawn, near, rules)
        return standard.transpose(1, 2, 0), drawn, logs
