"""Importance sampling of the g's for several contrasts at once.

The points must cover the model's own posterior and, for each contrast, that of the model in which it is at
its null value, where random slopes take up its effect. So they come from a mixture of orthogonal designs
for all of these, which is improved after each round.
"""

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.approximation import Designs, Orthogonal, joined, tempered
from bayesdsl.evaluators.linear.conditional import Model
from bayesdsl.evaluators.linear.contrast_sums import Null, Sum, t_values
from bayesdsl.evaluators.linear.likelihood import log_likelihood
from bayesdsl.evaluators.linear.modes import mode_shares
from bayesdsl.evaluators.linear.rounds import REPLICATES, SIZES, WORST, sampling_error
from bayesdsl.evaluators.progress import Advance
from bayesdsl.numerics.logs import log_sum

_FOLLOWED = 8  # so many contrasts, the hardest, get designs of their own in a round
_FAR = 3.0  # from this t on, there is one for halfway between the null value and the estimate too
_HEAVY = 3.0  # a point gets a design if it has this many times the weight that its designs' shares explain
_STARTS, _DESIGNS = 5, 40  # at most: for the modes of one null model, and in all
_COSTLY = 3e5  # nanoseconds for a point, above which the first rule is smaller
_CLOSE = 0.03  # an emulator with less error than this starts with the smallest correction
_ENOUGH = 0.05  # the error to settle for, where `WORST` would take too long
# Nanoseconds for one rule: to get to `WORST` for one or two contrasts, or for more, and to get to `_ENOUGH`.
_FOR_FEW, _FOR_MANY, _AT_MOST = 1e9, 1e8, 5e9


def sampled_sums(model: Model, weights: Floats, origin: Floats, advance: Advance) -> tuple[list[Sum], Floats]:
    """Sums over sampled points, and their error. A huge Bayes factor gets fewer decimals.

    Where the likelihood has an emulator, the first sum is of that, over many points. The others are of the
    likelihood and of the emulator, over the same few, and their ratio corrects the first.
    """
    landscape, proposal = model.landscape, _Proposal(model, weights, origin)
    # For each stage: the place of its rule in SIZES, and the nanoseconds for a point.
    levels = np.array(
        [2, int(landscape.misfit > _CLOSE)]
        if landscape.emulated
        else [2 if landscape.exact_cost < _COSTLY else 1]
    )
    costs = np.array([landscape.cost, landscape.exact_cost])[: len(levels)] + 30 * weights.size
    sums, due = list[Sum](), {0, 1}
    while True:
        if 0 in due:
            sums[:1] = proposal.sums(SIZES[levels[0]], cheaply=[True])
        if 1 in due and landscape.emulated:
            sums[1:] = proposal.sums(SIZES[levels[1]], cheaply=[False, True])
        first, *rest = (each.deviations() for each in sums)
        errors = sampling_error(np.array([first, *([rest[0] - rest[1]] if rest else [])]))
        error, slack = np.linalg.norm(errors, axis=0), np.maximum(sums[0].log_bf - 2, 0) / 400
        worst = (error - slack).argmax()
        stage, time = int(errors[:, worst].argmax()), _FOR_FEW if len(weights) <= 2 else _FOR_MANY
        if error[worst] - slack[worst] < 0.8 * WORST or levels[stage] + 1 == len(SIZES):
            return sums, error
        levels[stage], due = levels[stage] + 1, {stage}
        if REPLICATES * SIZES[levels[stage]] * costs[stage] > (
            _AT_MOST if (error - slack > _ENOUGH).any() else time
        ):
            return sums, error
        advance(levels.max() / len(SIZES))
        proposal.improve(error / (slack + _ENOUGH))


class _Proposal:
    def __init__(self, model: Model, weights: Floats, origin: Floats) -> None:
        self._model, self._weights, self._origin = model, weights, origin
        self._mean, t = t_values(model, model.landscape.start[None], weights, origin, cheaply=True)
        some = np.argsort(-t, kind="stable")[:_FOLLOWED]
        far, own, start = some[t[some] > _FAR], model.mixture, model.landscape.start
        rivals, starts = self._starts(far)
        contrasts = np.concatenate([some[:1], some, rivals, far[:2]])
        values = np.concatenate(
            [self._mean[some[:1]], origin[some], origin[rivals], (origin + self._mean)[far[:2]] / 2]
        )
        starts = np.vstack([np.tile(start, (1 + len(some), 1)), starts, np.tile(start, (len(far[:2]), 1))])
        designs, densities = self._modes(contrasts, values, starts)
        # The distinct modes of one contrast at one value divide a share between them.
        rival = (contrasts[:, None] == contrasts) & (values[:, None] == values)
        shares = np.append(own.shares / own.shares.sum(), mode_shares(designs, densities, rival))
        self._mixture, self._guarded = Designs(joined(own.designs, designs), shares).leading(_DESIGNS), False

    def _starts(self, contrasts: Ints) -> tuple[Ints, Floats]:
        """For each contrast at its null value, the variances that best take up its effect, made large."""
        model = self._model

        def at_null(g: Floats) -> Floats:
            null = Null.at(model, g, self._weights, self._origin, True)
            return log_likelihood(null.log_det, null.unexplained, model.mixed.df)

        starts = model.landscape.raised(at_null, min(model.mixed.leading, _STARTS))[:, contrasts]
        return np.tile(contrasts, len(starts)), starts.reshape(-1, starts.shape[2])

    def _modes(self, contrasts: Ints, values: Floats, starts: Floats) -> tuple[Orthogonal, Floats]:
        return self._model.landscape.modes_of(
            lambda each, g: self._probe(contrasts[each], values[each], g), starts
        )

    def _probe(self, contrasts: Ints, values: Floats, g: Floats) -> tuple[Floats, Floats]:
        """ln det V and Q about each of these points, with its own contrast at its own value."""
        points = self._model.mixed.probes(g)
        null = Null.at(self._model, points.reshape(-1, g.shape[1]), self._weights[contrasts], values, True)
        log_det, unexplained = (np.einsum("cpc->cp", each.reshape(len(g), -1, len(g))) for each in null[:2])
        return self._model.mixed.monotone(points, log_det, unexplained)

    def sums(self, size: int, cheaply: list[bool]) -> list[Sum]:
        g, densities = self._model.draw(size, self._mixture)
        points = g, -log_sum(densities, axis=0)
        sums = [Sum.over(self._model, points, self._weights, self._origin, each) for each in cheaply]
        if len(cheaply) == 1:
            self._last = g, np.exp(densities + points[1]), sums[0], self._mixture
        return sums

    def improve(self, urgency: Floats) -> None:
        """From the last round of many points. `urgency` is each contrast's error over what it may have."""
        (g, owned, found, mixture), model = self._last, self._model
        weights = np.hstack([special.softmax(found.at_zero, axis=0), found.shares])
        squares, urgency = np.square(weights), np.tile(urgency, 2)
        # The variance is least when the weights have the same mean square under every design.
        shares = np.sqrt(mixture.shares / mixture.shares.sum() * (owned @ (squares @ urgency**2)))
        shares /= shares.sum()
        # A point is heavy if it far outweighs those that carry the rest of its sum.
        some = np.argsort(-urgency * squares.sum(axis=0), kind="stable")[:_FOLLOWED]
        some = some[
            weights[:, some].max(axis=0) > _HEAVY * np.minimum(squares[:, some].sum(axis=0), 10 / len(g))
        ]
        designs = [mixture.designs]
        if len(some):
            anchors, values = g[weights[:, some].argmax(axis=0)], np.append(self._origin, self._mean)[some]
            contrasts = some % len(self._origin)
            designs.append(model.landscape.matched(anchors, self._probe(contrasts, values, anchors)))
            # One that holds much of its sum may be the edge of a mode that was missed.
            edge = weights[:, some].max(axis=0) > 0.05
            designs += [self._modes(contrasts[edge], values[edge], anchors[edge])[0]] if edge.any() else []
            shares = np.append(shares, np.full(len(some) + edge.sum(), 0.3 / max(len(some), 3)))
        if not self._guarded:
            designs.append(
                tempered(mixture.designs.take(shares[: len(mixture.shares)].argmax(keepdims=True)), 0.3)
            )
            shares, self._guarded = np.append(shares, 0.1), True
        self._mixture = Designs(joined(*designs), shares).leading(_DESIGNS)
