"""The integral over many g's, by importance sampling on randomly shifted lattice rules.

Points come from orthogonal designs that match the model at its modes, so the weights vary only as far as
the terms overlap. Where the random effects are costly, most points go to an `Emulator`, and a few correct it.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.approximation import Designs, Orthogonal, joined, tempered
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.likelihood import log_likelihood
from bayesdsl.evaluators.linear.modes import Landscape
from bayesdsl.evaluators.linear.proposal import Proposal
from bayesdsl.evaluators.linear.reduction import EPSILON
from bayesdsl.evaluators.linear.rounds import REPLICATES, SIZES, Stage, mean_weight, uniform_points
from bayesdsl.evaluators.linear.rules import cutoff_for
from bayesdsl.evaluators.linear.selection import Selection
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

RULE_ERROR = 2e-4  # of the trapezoid rules on whose nodes the points lie
_LEAST = 0.02  # of a design's share of the draws, against the largest
_HEAVY = 4.0  # a point with this many times the mean weight gets a design of its own
_POWER = 0.35  # of the likelihood, in a design that guards against more such points
_TIED, _UNFITTED = 2.5, 0.25  # a correction's error is at least these times those with and without its fit
_VALUES = 2**19  # in the largest arrays


class Sampler:
    """A `rounds.Estimator` for models with the same random terms. Each case has designs, and their shares."""

    def __init__(
        self, landscape: Landscape, models: Bools, scales: Scales, found: Callable[[int], None]
    ) -> None:
        """`found` is told each time that the modes of some more models are."""
        self._landscape, self._mixed, self._models, self._scales = landscape, landscape.mixed, models, scales
        self._row, self._model = np.indices((len(scales.fixed), len(models))).reshape(2, -1)
        modes = []
        for batch in slices(len(models), _VALUES // self._mixed.gram.size):
            modes += landscape.modes(self._mixed.select(models[batch]))
            found(len(models[batch]))
        self._designs = [designs for designs, _ in modes] * len(scales.fixed)
        self._shares = [np.exp(densities - densities.max()) for _, densities in modes] * len(scales.fixed)
        self._guarded = np.zeros(len(self._row), bool)

    @property
    def stages(self) -> Sequence[tuple[Stage, float]]:
        correction = self.correct, self._landscape.exact_cost / len(self._scales.fixed)
        return [(self.sample, self._landscape.cost), correction][: 1 + self._landscape.emulated]

    def _counts(self, cases: Ints) -> Ints:
        return np.array([len(self._shares[case]) for case in cases.tolist()])

    def _batches(self, cases: Ints, size: int) -> list[Ints]:
        """Divide the cases into batches of models that are alike in size."""
        count = math.ceil(self._counts(cases).sum() * max(1 / 128, size / 2**14))
        order = np.lexsort((self._models[self._model[cases]].sum(axis=1), self._counts(cases)))
        return np.array_split(cases[order], min(len(cases), count))

    def mixture(self, case: int) -> Designs:
        return Designs(self._designs[case], self._shares[case])

    def points(
        self, cases: Ints, size: int, mixture: Designs | None = None
    ) -> Iterator[tuple[Selection, Floats, Floats]]:
        """Runs of points in the replicates of one rule, with `Proposal.log_densities` at them.

        A single case may draw from another `mixture` than its own.
        """
        mixtures = [mixture or self.mixture(case) for case in cases.tolist()]
        mixed, scales = self._mixed, self._scales[self._row[cases]]
        counts = np.array([[len(each.shares)] for each in mixtures])
        # A case with fewer designs than the others is filled up with ones that get no draws.
        index = counts.cumsum(axis=0) - counts + np.minimum(np.arange(counts.max()), counts - 1)
        designs = joined(*(each.designs for each in mixtures)).take(index)
        shares = np.concatenate([each.shares for each in mixtures])[index]
        shares = np.maximum(shares, _LEAST * shares.max(axis=1)[:, None]) * (np.arange(counts.max()) < counts)
        selection = mixed.select(self._models[self._model[cases]])
        rules = mixed.rules(scales, selection, cutoff_for(RULE_ERROR, 4))
        priors = self._landscape.priors._replace(scales=mixed.scales(scales))
        proposal = Proposal(
            designs, shares / shares.sum(axis=1)[:, None], priors, selection.held, rules, mixed.df
        )
        uniform = uniform_points(size, len(rules) + 1)
        for run in slices(len(uniform), _VALUES // (len(cases) * (len(rules) + shares.shape[1]))):
            g = proposal.draw(uniform[run])
            yield selection, g, proposal.log_densities(g)

    def sample(self, cases: Ints, size: int) -> Iterator[tuple[Ints, Floats, Floats]]:
        """A `rounds.Stage`, which also improves the proposals."""
        for batch in self._batches(cases, size):
            logs, squares, heaviest, each = [], [], [], np.arange(len(batch))
            for selection, g, densities in self.points(batch, size):
                total = log_sum(densities, axis=0)
                logs.append(
                    log_likelihood(*self._landscape.cheapest.at(selection, g), self._mixed.df) - total
                )
                squares.append(log_sum(2 * logs[-1] + densities - total, axis=2))
                heaviest.append(g[each, logs[-1].argmax(axis=1)])
            (log_bf, deviations), tops = (
                mean_weight(np.hstack(logs)),
                np.array([run.max(axis=1) for run in logs]),
            )
            # The variance is least when the weights have the same mean square under every design.
            for case, own in zip(batch.tolist(), log_sum(np.array(squares), axis=0).T, strict=True):
                if len(shares := self._shares[case]) > 1:
                    shares = np.maximum(shares, _LEAST * shares.max())
                    self._shares[case] = np.sqrt(shares * np.exp(own - own.max())[: len(shares)])
            if (uneven := each[tops.max(axis=0) > log_bf + math.log(_HEAVY)]).size:
                g = np.array(heaviest)[tops.argmax(axis=0), each]
                self._add(batch[uneven], self._landscape.approximate(selection.take(uneven), g[uneven]))
            yield batch, log_bf, deviations

    def _add(self, cases: Ints, designs: Orthogonal) -> None:
        for place, case in enumerate(cases.tolist()):
            added = [designs.take(slice(place, place + 1))]
            added += [] if self._guarded[case] else [tempered(self._designs[case].take(slice(1)), _POWER)]
            self._designs[case], self._guarded[case] = joined(self._designs[case], *added), True
            self._shares[case] = np.append(self._shares[case], [self._shares[case].sum() / 6] * len(added))

    def correct(self, cases: Ints, size: int) -> Iterator[tuple[Ints, Floats, Floats]]:
        """A `rounds.Stage` for what the emulator leaves out, which is about the same under all the scales."""
        known, count, rows = self._landscape.corrections, len(self._models), len(self._scales.fixed)
        for model in np.unique(self._model[cases]).tolist():
            if (key := (self._models[model].tobytes(), size)) not in known:
                known[key] = self._correction(np.array([rows // 2 * count + model]), size)
            yield model + count * np.arange(rows), *known[key]

    def _emulated(self, case: Ints, size: int) -> tuple[Selection, Floats, Floats, Floats]:
        """The model, its points, the emulated log likelihood at each, and their weights by replicate."""
        selections, points, densities = zip(*self.points(case, size), strict=True)
        g = np.concatenate(points, axis=1)
        logs = log_likelihood(*self._landscape.cheapest.at(selections[0], g), self._mixed.df)[0]
        weights = special.softmax(logs - log_sum(np.concatenate(densities, axis=2), axis=0)[0])
        return selections[0], g[0], logs, weights.reshape(REPLICATES, size) * REPLICATES

    def _correction(self, case: Ints, size: int) -> tuple[Floats, Floats]:
        """The log of the mean ratio of the true likelihood to the emulated one, and its deviations.

        That log is nearly quadratic in the random terms' shrinkage. So each replicate estimates only what a
        fit to the other replicates leaves of it, and the fit is averaged over many emulated points.
        """
        mixed, landscape, count = self._mixed, self._landscape, self._mixed.leading
        selection, g, emulated, weights = self._emulated(case, size)
        affordable = size * min(2 * landscape.exact_cost / landscape.cost, 64)
        more = max(each for each in SIZES[:-1] if each <= affordable)
        _, many, _, chances = self._emulated(case, more)
        logs = (log_likelihood(*mixed.at(selection, g[None]), mixed.df)[0] - emulated).reshape(weights.shape)
        logs -= (offset := logs.mean())

        kept = 1 / (1 + np.vstack([g, many])[:, :count] * mixed.replicates[:count])
        z = np.column_stack([np.ones(len(kept)), (kept - kept.mean(axis=0)) / (kept.std(axis=0) + 1e-300)])
        own, others = (each.reshape(REPLICATES, -1, count + 1) for each in np.split(z, [len(g)]))
        first, second = np.triu_indices(count + 1)
        features, forms = own[..., first] * own[..., second], np.zeros((REPLICATES, count + 1, count + 1))
        gram, cross = features.mT @ features, features.mT @ logs[..., None]
        ridge = len(first) / len(g) * np.eye(len(first))
        forms[:, first, second] = np.linalg.solve(gram.sum(0) - gram + ridge, cross.sum(0) - cross)[..., 0]
        fitted, average = (np.exp((each @ forms * each).sum(axis=2).clip(-3, 3)) for each in (own, others))
        left, known = (
            (weights * (np.exp(logs) - fitted)).mean(axis=1),
            (chances * average).sum(1) / chances.sum(1),
        )
        total = max((left + known).mean(), EPSILON)
        # The fits tie the replicates together, and a few points miss the skew of what the fits leave.
        plain = (weights * np.exp(logs)).sum(axis=1) / weights.sum(axis=1)
        spread = np.array([_TIED * left + known, _UNFITTED * plain])
        spread -= spread.mean(axis=1, keepdims=True)
        return offset + np.log([total]), spread[[np.square(spread).sum(axis=1).argmax()]] / total
