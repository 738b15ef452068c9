"""The integral over many g's, by importance sampling on randomly shifted lattice rules.

Points come from orthogonal designs that match the model at its modes, so the weights vary only as far as
the terms overlap. Where the random effects are costly, most points go to an `Emulator`, and a few correct it.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear.approximation import Orthogonal, Priors, find_modes, probes
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.emulator import Emulator
from bayesdsl.evaluators.linear.likelihood import MixedModel, Selection
from bayesdsl.evaluators.linear.proposal import Proposal
from bayesdsl.evaluators.linear.rules import cutoff_for
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.lattice_rules import lattice_points
from bayesdsl.numerics.logs import log_sum

SIZES = (5, 17, 61, 257, 1009, 4001, 16001, 65537)  # of the rule in each round
REPLICATES = 8
RULE_ERROR = 2e-4  # of the trapezoid rules on whose nodes the points lie
_STANDARD_ERRORS = 3.5  # in a sampling error: Student's t on 7 df exceeds this once in a hundred
_MODES, _DESIGNS = 12, 24  # at most, for one model: modes, and designs in all
_SLIGHT = 14.0  # how far below the highest a mode can matter, in log density
_LEAST = 0.02  # of a design's share of the draws, against the largest
_HEAVY = 4.0  # a point with this many times the mean weight gets a design of its own
_COSTLY = 4  # times the cost of an emulated point: from there on it pays to emulate
_VALUES = 2**19  # in the largest arrays


class Sampler:
    """For models with the same random terms, each under every row of `scales`. A case is such a pair."""

    def __init__(
        self,
        mixed: MixedModel,
        models: Bools,
        scales: Scales,
        advance: Callable[[float], None] = lambda _: None,
    ) -> None:
        self._mixed, self._models, self._scales = mixed, models, scales
        self._table, self._random = mixed.scales(scales), len(mixed.random)
        self._half_cauchy = (np.arange(len(mixed.owners)) < self._random) & scales.half_cauchy
        self.row, self.model = np.indices((len(self._table), len(models))).reshape(2, -1)
        size = len(mixed.transform)
        cost = 500 + 60 * len(mixed.owners) + size**2 * (3 + size / 30)
        # Roughly the nanoseconds for a point: as most are taken, and exactly.
        self.costs = [cost + bool(self._random) * (cost + mixed.layout.cost(len(mixed.subjects.packed)))] * 2
        self.emulated = self.costs[1] > _COSTLY * cost and mixed.df > 2 * size
        self._at, self.costs[0] = mixed.at, cost if self.emulated else self.costs[1]

        # The likelihood does not depend on the priors, so its approximations serve all rows.
        middle = np.exp(np.median(np.log(self._table), axis=0))
        largest, start = mixed.select(models[[models.sum(axis=1).argmax()]]), np.maximum(middle**2, 1)
        for _ in range(4 if self.emulated else 1):
            if self.emulated:
                self._at = Emulator(mixed, start[: self._random]).at
            before, start = (
                start,
                self._search(largest, np.zeros(1, np.intp), start[None], middle)[0].anchor[0],
            )
            if np.abs(np.log(start / before)).max() < 0.3:
                break
        self.designs, self._shares = list[Orthogonal](), list[Floats]()
        for batch in slices(len(models), _VALUES // mixed.transform.size):
            designs, densities = self._modes(mixed.select(models[batch]), start, middle)
            self.designs += designs
            self._shares += [np.exp(np.subtract(each, max(each))) for each in densities]
            advance(len(designs))
        self.designs *= len(self._table)
        self._shares *= len(self._table)

    def _probe(self, selection: Selection, models: Ints, g: Floats) -> tuple[Floats, Floats]:
        """An `approximation.Probe`. A g that a model lacks has no effect at all, not even one of rounding."""
        selection = selection.take(models)
        held = np.hstack([np.ones((len(g), 1), bool), selection.held, selection.held])
        found = np.empty((2, *held.shape))
        found[..., held.any(axis=0)] = self._at(selection, probes(g)[:, held.any(axis=0)])
        log_det, unexplained = np.where(held, found, found[..., :1])
        return log_det, unexplained

    def _search(
        self, selection: Selection, models: Ints, g: Floats, scales: Floats, pinned: Bools | None = None
    ) -> tuple[Orthogonal, Floats]:
        priors = Priors(np.broadcast_to(scales, g.shape), self._half_cauchy)
        pinned = np.zeros(g.shape, bool) if pinned is None else pinned
        return find_modes(
            lambda *at: self._probe(selection, *at),
            models,
            g,
            priors,
            self._mixed.df,
            self._mixed.widths,
            pinned | ~selection.held[models],
        )

    def _modes(
        self, selection: Selection, start: Floats, scales: Floats
    ) -> tuple[list[Orthogonal], list[list[float]]]:
        """Approximations at each model's modes, and their log densities, from the mode of the largest model at `start`.

        Where terms overlap, either can take up an effect: a random slope can stand in for its fixed effect,
        or for another slope. So each g that is large is held low in turn, to see where the others go.
        """
        models, count = np.arange(len(selection.held)), self._random
        designs, density = self._search(selection, models, np.tile(start, (len(models), 1)), scales)
        low = np.append(start[:count], scales[count:] ** 2 / 2)
        found, top = [designs.take(slice(model, model + 1)) for model in models], density.copy()
        densities, pinned = density[:, None].tolist(), np.zeros(designs.anchor.shape, bool)
        while True:
            large = selection.held[models] & (
                designs.anchor > low * np.where(np.arange(len(low)) < count, 1.5, 8)
            )
            source, place = np.nonzero(large & ~pinned)
            single = np.eye(len(low), dtype=bool)[place]
            kept = (
                self._replaceable(selection.take(models[source]), designs.take(source), single, low)
                if len(source)
                else source
            )
            if not kept.any():
                return found, densities
            source, pinned = source[kept], single[kept] | pinned[source[kept]]
            models, anchors = models[source], designs.anchor[source]
            arms = np.where(pinned, low, np.maximum(anchors, anchors[single[kept], None]))
            designs, density = self._search(selection, models, arms, scales, pinned)
            np.maximum.at(top, models, density)
            new = np.zeros(len(models), bool)
            for each in np.argsort(-density, kind="stable"):
                known = found[models[each]]
                apart = np.abs(np.log(known.anchor / designs.anchor[each])).max(axis=1).min() > 0.3
                if apart and density[each] > top[models[each]] - _SLIGHT and len(known.anchor) < _MODES:
                    found[models[each]], new[each] = _joined(known, designs.take(slice(each, each + 1))), True
                    densities[models[each]].append(density[each])
            models, designs, pinned = models[new], designs.take(new), pinned[new]

    def _replaceable(self, selection: Selection, designs: Orthogonal, single: Bools, low: Floats) -> Bools:
        """Whether, with a `single` g held low, the other terms can make up for much of what the fit loses."""
        before, after = (designs.at(g)[1] for g in (designs.anchor, np.where(single, low, designs.anchor)))
        free = np.maximum(designs.anchor, 10 * designs.anchor[single, None])
        unexplained = self._at(selection, np.stack([free, np.where(single, low, free)], axis=1))[1]
        lost = after - before
        return np.asarray(
            (self._mixed.df * lost > 4 * before) & (unexplained[:, 1] - unexplained[:, 0] < lost / 2), bool
        )

    def priors(self, cases: Ints) -> Priors:
        return Priors(self._table[self.row[cases]], self._half_cauchy)

    def _points(
        self, cases: Ints, size: int, others: Orthogonal | None = None
    ) -> Iterator[tuple[Selection, Floats, Floats]]:
        """Runs of points in the replicates of one rule, with `Proposal.log_densities` at them."""
        mixed, selection = self._mixed, self._mixed.select(self._models[self.model[cases]])
        counts = np.array([len(self._shares[case]) for case in cases])
        # A case with fewer designs than the others is filled up with ones that get no draws.
        index = (counts.cumsum() - counts)[:, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)
        designs, shares = (
            _joined(*(self.designs[case] for case in cases)).take(index),
            np.concatenate([self._shares[case] for case in cases])[index],
        )
        shares = np.maximum(shares, _LEAST * shares.max(axis=1, keepdims=True)) * (
            np.arange(counts.max()) < counts[:, None]
        )
        if others:
            designs = _joined(designs.take(0), others).take((None,))
            shares = np.append(shares, np.full(len(others.anchor), 2 * shares.sum() / len(others.anchor)))[
                None
            ]
        rules = mixed.rules(self._scales[self.row[cases]], selection, cutoff_for(RULE_ERROR, 4))
        proposal = Proposal(
            designs,
            shares / shares.sum(axis=1, keepdims=True),
            self.priors(cases),
            selection.held,
            rules,
            mixed.df,
        )
        uniform = _uniform(size, len(rules) + 1)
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
                logs.append(self._log_likelihood(self._at(selection, g)) - total)
                squares.append(log_sum(2 * logs[-1] + densities - total, axis=2))
                heaviest.append(g[np.arange(len(batch)), logs[-1].argmax(axis=1)])
            tops = np.array([each.max(axis=1) for each in logs])
            log_bf, replicates = _means(np.hstack(logs))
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
                    for at in (self._mixed.at, self._at)
                ]
                for selection, g, densities in self._points(batch, size)
            ]
            values, replicates = _means(np.concatenate(runs, axis=2))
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
            designs = Orthogonal.matching(
                g[places], *self._probe(selection, places, g[places]), self._mixed.widths
            )
            for place, case in enumerate(cases[places]):
                self.designs[case] = _joined(self.designs[case], designs.take(slice(place, place + 1)))
                self._shares[case] = np.append(self._shares[case], self._shares[case].sum() / 6)


def _means(logs: Floats) -> tuple[Floats, Floats]:
    """The log of the mean weight, and each replicate's mean over it."""
    total = log_sum(logs, axis=-1) - math.log(logs.shape[-1])
    return total, np.exp(logs - total[..., None]).reshape(*total.shape, REPLICATES, -1).mean(axis=-1)


def sampling_error(deviations: Floats) -> Floats:
    """From the replicates' deviations from their mean, along the last axis."""
    variance = np.square(deviations).sum(axis=-1) / (REPLICATES * (REPLICATES - 1))
    return np.asarray(_STANDARD_ERRORS * np.sqrt(variance), float)


@lru_cache(maxsize=4)
def _uniform(size: int, dimensions: int) -> Floats:
    return np.vstack([lattice_points(size, dimensions, replicate) for replicate in range(REPLICATES)])


def _joined(*designs: Orthogonal) -> Orthogonal:
    return Orthogonal(*map(np.concatenate, zip(*designs, strict=True)))
