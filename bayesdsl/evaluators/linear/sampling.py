"""The integral over many g's, by importance sampling on randomly shifted lattice rules.

Points come from orthogonal designs that match the model at its modes, so the weights vary only as far as
the terms overlap. Where the random effects are costly, most points go to an `Emulator`, and a few correct it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.approximation import Designs, Orthogonal, joined, tempered
from bayesdsl.evaluators.linear.correction import corrections
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.modes import Landscape
from bayesdsl.evaluators.linear.points import apart
from bayesdsl.evaluators.linear.proposal import Proposal
from bayesdsl.evaluators.linear.rounds import Stage, mean_weight
from bayesdsl.evaluators.linear.rules import cutoff_for
from bayesdsl.evaluators.linear.selection import Selection
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

RULE_ERROR = 2e-4  # of the trapezoid rules on whose nodes the points lie
_LEAST = 0.02  # of a design's share of the draws, against the largest
_HEAVY = 4.0  # a point with this many times the mean weight gets a design of its own
_POWER = 0.35  # of the likelihood, in a design that guards against more such points
_SHARING = 5e3  # nanoseconds for a model to use another's point
_GROUP = 24  # the most models that share their points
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

    def _proposal(self, cases: Ints, mixture: Designs | None = None) -> tuple[Selection, Proposal]:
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
        shares /= shares.sum(axis=1)[:, None]
        return selection, Proposal(designs, shares, priors, selection.held, rules, mixed.df)

    def proposal(self, case: int, mixture: Designs) -> Proposal:
        return self._proposal(np.array([case]), mixture)[1]

    def sample(self, cases: Ints, size: int) -> Iterator[tuple[Ints, Floats, Floats]]:
        """A `rounds.Stage`, which also improves the proposals."""
        for batch in self._batches(cases, size):
            logs, squares, heaviest, each = [], [], [], np.arange(len(batch))
            selection, proposal = self._proposal(batch)
            for g, densities, likelihood in apart(self._landscape, selection, proposal, size):
                total = log_sum(densities, axis=0)
                logs.append(likelihood - total)
                squares.append(log_sum(2 * logs[-1] + densities - total, axis=2))
                heaviest.append(g[each, logs[-1].argmax(axis=1)])
            log_bf, deviations = mean_weight(np.hstack(logs))
            tops = np.array([run.max(axis=1) for run in logs])
            # The variance is least when the weights have the same mean square under every design.
            for case, own in zip(batch.tolist(), log_sum(np.array(squares), axis=0).T, strict=True):
                if len(shares := self._shares[case]) > 1:
                    shares = np.maximum(shares, _LEAST * shares.max())
                    self._shares[case] = np.sqrt(shares * np.exp(own - own.max())[: len(shares)])
            if (uneven := each[tops.max(axis=0) > log_bf + math.log(_HEAVY)]).size:
                g = np.array(heaviest)[tops.argmax(axis=0), each]
                self._add(batch[uneven], self._landscape.approximate(selection.take(uneven), g[uneven]))
            yield batch, log_bf, deviations

    def _add(self, cases: Ints, designs: Orthogonal, share: float = 1 / 6) -> None:
        """A further design for each case, with this share of the draws against all the others."""
        for place, case in enumerate(cases.tolist()):
            added = [designs.take(slice(place, place + 1))]
            added += [] if self._guarded[case] else [tempered(self._designs[case].take(slice(1)), _POWER)]
            self._designs[case], self._guarded[case] = joined(self._designs[case], *added), True
            self._shares[case] = np.append(
                self._shares[case], [self._shares[case].sum() * share] * len(added)
            )

    def correct(self, cases: Ints, size: int) -> Iterator[tuple[Ints, Floats, Floats]]:
        """A `rounds.Stage` for what the emulator leaves out, which is about the same under all the scales."""
        known, count, rows = self._landscape.corrections, len(self._models), len(self._scales.fixed)
        keys = [(model.tobytes(), size) for model in self._models]
        most = np.clip(self._landscape.exact_cost / _SHARING, 1, _GROUP)
        for group in np.array_split(np.arange(count), math.ceil(count / most)):
            wanted = np.intersect1d(group, self._model[cases]).tolist()
            if any(keys[model] not in known for model in wanted):
                wanted, middle = group.tolist(), rows // 2 * count + group
                selection, proposal = self._proposal(middle)
                found = corrections(self._landscape, selection, proposal, size)
                for model, log_ratio, deviations in zip(
                    wanted, found.log_ratio, found.deviations, strict=True
                ):
                    known[keys[model]] = log_ratio, deviations
                if (uneven := np.flatnonzero(found.excess > _HEAVY)).size:
                    matched = partial(self._landscape.approximate, selection.take(uneven), exact=True)
                    self._add(middle[uneven], matched(found.worst[uneven]))
                    self._add(middle[uneven], matched(found.centre[uneven]), share=1)
            for model in wanted:
                yield model + count * np.arange(rows), *known[keys[model]]
