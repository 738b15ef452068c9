"""The integral over many g's, by importance sampling on randomly shifted lattice rules.

Points come from orthogonal designs that match the model at its modes, so the weights vary only as far as
the terms overlap. Where the random effects are costly, most points go to an `Emulator`, and a few correct it.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.approximation import Orthogonal, joined, tempered
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.likelihood import Selection
from bayesdsl.evaluators.linear.modes import Landscape
from bayesdsl.evaluators.linear.proposal import Proposal
from bayesdsl.evaluators.linear.rules import cutoff_for
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.lattice_rules import lattice_points
from bayesdsl.numerics.logs import log_sum

SIZES = (5, 17, 61, 257, 1009, 4001, 16001, 65537)  # of the rule in each round
REPLICATES = 12
RULE_ERROR = 2e-4  # of the trapezoid rules on whose nodes the points lie
_STANDARD_ERRORS = 4.0  # in a sampling error: Student's t on 11 df exceeds this twice in a thousand
_DESIGNS = 24  # at most, for one model
_LEAST = 0.02  # of a design's share of the draws, against the largest
_HEAVY = 4.0  # a point with this many times the mean weight gets a design of its own
_POWER = 0.35  # of the likelihood, in a design that guards against heavy weights
_VALUES = 2**19  # in the largest arrays


class Sampler:
    """For models with the same random terms, each under every row of `scales`. A case is such a pair."""

    def __init__(
        self,
        landscape: Landscape,
        models: Bools,
        scales: Scales,
        advance: Callable[[float], None] = lambda _: None,
    ) -> None:
        self.landscape, self._mixed, self._models, self._scales = landscape, landscape.mixed, models, scales
        self.row, self.model = np.indices((len(scales.fixed), len(models))).reshape(2, -1)
        self.designs, self._shares, self._widened = list[Orthogonal](), list[Floats](), set[int]()
        for batch in slices(len(models), _VALUES // self._mixed.transform.size):
            for designs, densities in landscape.modes(self._mixed.select(models[batch])):
                self.designs.append(designs)
                self._shares.append(np.exp(densities - densities.max()))
            advance(len(models[batch]))
        # The estimates that add up to ln BF, each with roughly its nanoseconds for a point.
        self.stages = [(self.sample, landscape.cost), (self.correct, landscape.exact_cost)][
            : 1 + landscape.emulated
        ]
        self.designs *= len(scales.fixed)
        self._shares *= len(scales.fixed)

    def _points(
        self, cases: Ints, size: int, others: Orthogonal | None = None
    ) -> Iterator[tuple[Selection, Floats, Floats]]:
        """Runs of points in the replicates of one rule, with `Proposal.log_densities` at them."""
        mixed, selection = self._mixed, self._mixed.select(self._models[self.model[cases]])
        counts = np.array([len(self._shares[case]) for case in cases])
        # A case with fewer designs than the others is filled up with ones that get no draws.
        index = (counts.cumsum() - counts)[:, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)
        designs, shares = (
            joined(*(self.designs[case] for case in cases)).take(index),
            np.concatenate([self._shares[case] for case in cases])[index],
        )
        shares = np.maximum(shares, _LEAST * shares.max(axis=1, keepdims=True)) * (
            np.arange(counts.max()) < counts[:, None]
        )
        if others:
            designs = joined(designs.take(0), others).take((None,))
            shares = np.append(shares, np.full(len(others.anchor), 2 * shares.sum() / len(others.anchor)))[
                None
            ]
        rules = mixed.rules(self._scales[self.row[cases]], selection, cutoff_for(RULE_ERROR, 4))
        proposal = Proposal(
            designs,
            shares / shares.sum(axis=1, keepdims=True),
            self.landscape.priors._replace(scales=mixed.scales(self._scales)[self.row[cases]]),
            selection.held,
            rules,
            mixed.df,
        )
        uniform = uniform_points(size, len(rules) + 1)
        for run in slices(len(uniform), _VALUES // (len(cases) * (len(rules) + shares.shape[1]))):
            g = proposal.draw(uniform[run])
            yield selection, g, proposal.log_densities(g)

    def _log_likelihood(self, values: tuple[Floats, Floats]) -> Floats:
        return -(values[0] + self._mixed.df * np.log(values[1])) / 2

    def weighted(self, size: int, others: Orthogonal | None) -> tuple[Floats, Floats]:
        """The first case's points, one replicate after another, and the log of prior over proposal at each."""
        runs = [
            (g[0], -log_sum(densities, axis=0)[0])
            for _, g, densities in self._points(np.zeros(1, np.intp), size, others)
        ]
        g, logs = map(np.concatenate, zip(*runs, strict=True))
        return g, logs

    def _batches(self, cases: Ints, size: int) -> list[Ints]:
        """Of cases that are alike in size."""
        counts = np.array([len(self._shares[case]) for case in cases])
        cases = cases[np.lexsort((self._models[self.model[cases]].sum(axis=1), counts))]
        return np.array_split(cases, min(len(cases), math.ceil(counts.sum() * max(1 / 128, size / 2**14))))

    def sample(self, cases: Ints, size: int) -> Iterator[tuple[Ints, Floats, Floats]]:
        """For batches of these cases: ln BF, and each replicate's deviation from it. Improves the proposals."""
        for batch in self._batches(cases, size):
            logs, squares, heaviest = [], [], []
            for selection, g, densities in self._points(batch, size):
                total = log_sum(densities, axis=0)
                logs.append(self._log_likelihood(self.landscape.at(selection, g)) - total)
                squares.append(log_sum(2 * logs[-1] + densities - total, axis=2))
                heaviest.append(g[np.arange(len(batch)), logs[-1].argmax(axis=1)])
            tops = np.array([each.max(axis=1) for each in logs])
            log_bf, replicates = means(np.hstack(logs))
            heavy = np.array(heaviest)[tops.argmax(axis=0), np.arange(len(batch))]
            self._adapt(
                batch,
                selection,
                log_sum(np.array(squares), axis=0).T,
                heavy,
                tops.max(axis=0) > log_bf + math.log(_HEAVY),
            )
            yield batch, log_bf, replicates - 1

    def correct(self, cases: Ints, size: int) -> Iterator[tuple[Ints, Floats, Floats]]:
        """The same for what the emulator leaves of ln BF."""
        for batch in self._batches(cases, size):
            runs = [
                [
                    self._log_likelihood(at(selection, g)) - log_sum(densities, axis=0)
                    for at in (self._mixed.at, self.landscape.at)
                ]
                for selection, g, densities in self._points(batch, size)
            ]
            values, replicates = means(np.concatenate(runs, axis=2))
            yield batch, values[0] - values[1], replicates[0] - replicates[1]

    def _adapt(self, cases: Ints, selection: Selection, squares: Floats, g: Floats, uneven: Bools) -> None:
        """Move draws to the designs with the largest `squares` of weights, and add designs at these points."""
        for case, own in zip(cases.tolist(), squares, strict=True):
            if len(shares := self._shares[case]) > 1:
                shares = np.maximum(shares, _LEAST * shares.max()) * np.exp(own - own.max())[: len(shares)]
                self._shares[case] = np.sqrt(shares)
        if (
            places := np.flatnonzero(
                uneven & (np.array([len(self._shares[case]) for case in cases]) < _DESIGNS)
            )
        ).size:
            designs = self.landscape.approximate(selection.take(places), g[places])
            for place, case in enumerate(cases[places]):
                added = [designs.take(slice(place, place + 1))]
                if case not in self._widened:
                    self._widened.add(case)
                    added.append(tempered(self.designs[case].take(slice(1)), _POWER))
                self.designs[case] = joined(self.designs[case], *added)
                self._shares[case] = np.append(
                    self._shares[case], [self._shares[case].sum() / 6] * len(added)
                )


def means(logs: Floats) -> tuple[Floats, Floats]:
    """The log of the mean weight, and each replicate's mean over it."""
    total = log_sum(logs, axis=-1) - math.log(logs.shape[-1])
    return total, np.exp(logs - total[..., None]).reshape(*total.shape, REPLICATES, -1).mean(axis=-1)


def sampling_error(deviations: Floats) -> Floats:
    """From the replicates' deviations from their mean, along the last axis."""
    variance = np.square(deviations).sum(axis=-1) / (REPLICATES * (REPLICATES - 1))
    return np.asarray(_STANDARD_ERRORS * np.sqrt(variance), float)


@lru_cache(maxsize=4)
def uniform_points(size: int, dimensions: int) -> Floats:
    return np.vstack([lattice_points(size, dimensions, replicate) for replicate in range(REPLICATES)])
