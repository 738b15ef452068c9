"""Finding the modes of the posterior of the g's, with an orthogonal approximation at each."""

from collections.abc import Callable, Iterator
from copy import copy

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.evaluators.linear import approximation
from bayesdsl.evaluators.linear.approximation import Orthogonal, Priors, joined, localised
from bayesdsl.evaluators.linear.emulator import Emulator
from bayesdsl.evaluators.linear.faults import Divergence
from bayesdsl.evaluators.linear.groups import blocks
from bayesdsl.evaluators.linear.likelihood import ROUNDED, MixedModel, log_likelihood
from bayesdsl.evaluators.linear.rules import LARGEST_LOG_G
from bayesdsl.evaluators.linear.selection import Selection

# ln det V and Q of some models, each at the `probes` about its own point.
Probe = Callable[[Ints, Floats], tuple[Floats, Floats]]

_MODES = 12  # at most, for one model
_SAME = 0.3  # modes that are closer in every ln g count as one
_GROWTH = 3.0 ** np.arange(1, 8)  # by which a variance may have to grow to take up an effect
_SLIGHT = 14.0  # how far below the highest a mode can matter, in log density
_COSTLY = 10_000  # nanoseconds to integrate out the random effects, from which on it can pay to emulate that
_MISFIT = 200  # times an emulator's error is how much cheaper it must be, to be worth correcting
_NEAR = 0.8  # how far an emulator is trusted, in the log of a stratum's variance


def find_modes(
    probe: Probe, g: Floats, priors: Priors, mixed: MixedModel, pinned: Bools
) -> tuple[Orthogonal, Floats]:
    """From a start for each of several models: an approximation near a mode, and the log density there."""
    best = Orthogonal(*np.zeros((2, len(g))), *np.zeros((5, *g.shape)))
    density, damping, g = np.full(len(g), -np.inf), np.ones(len(g)), g.copy()
    target, gain, active = g.copy(), np.zeros(len(g)), np.arange(len(g))
    for _ in range(60):
        found = Orthogonal.matching(g[active], *probe(active, g[active]), mixed.column_counts)
        mode = approximation.approximate_mode(found, priors, mixed.df, pinned[active])
        both = np.array([g[active], mode])
        here, there = log_likelihood(*found.at(both), mixed.df) + priors.log_density(both)
        better = here > density[active]
        moved = active[better]
        for field, values in zip(best, found, strict=True):
            field[moved] = values[better]
        density[moved], target[moved], gain[moved] = here[better], mode[better], (there - here)[better]
        damping[active[~better]] /= 2  # terms that overlap all move to take the same variance, and overshoot
        active = active[gain[active] * damping[active] > 0.3]
        if not len(active):
            break
        g[active] = best.anchor[active] * (target[active] / best.anchor[active]) ** damping[active, None]
        if np.log(g.max()) > LARGEST_LOG_G:
            raise Divergence
    if mixed.saturated.all() and best.at(best.anchor)[1].min() < ROUNDED:
        raise Divergence
    return best, density


def mode_shares(designs: Orthogonal, densities: Floats, rivals: Bools | bool = True) -> Floats:
    """Each mode's share among its `rivals`, which are the modes of the same density. A repeat gets none."""
    near = np.abs(np.log(designs.anchor[:, None] / designs.anchor)).max(axis=2) < _SAME
    counted = rivals & np.tile(~np.tril(near & rivals, -1).any(axis=1), (len(near), 1))
    return np.asarray(special.softmax(np.where(counted, densities, -np.inf), axis=1).diagonal(), float)


class Landscape:
    """The likelihood of models with the same random terms, and its `cheapest` form near `start`.

    `start` is the mode of the largest of the `models`, under priors with these `scales`.
    """

    def __init__(self, mixed: MixedModel, models: Bools, scales: Floats, half_cauchy: Bools) -> None:
        self.mixed, self.priors, size = mixed, Priors(scales, half_cauchy), len(mixed.gram)
        self.cheapest: MixedModel | Emulator = mixed
        # Roughly the nanoseconds for a point: from the cheapest form, and from the true likelihood.
        cost = 300 + 40 * len(scales) + size**2 * (2 + size / 40)
        costly = bool(mixed.random) and mixed.cost > max(_COSTLY, 3 * cost)
        self.emulated = costly and mixed.df > 2 * size and not mixed.ratios
        self.exact_cost = cost + (mixed.cost + cost) * bool(mixed.leading)
        self._settle(models, np.maximum(scales**2, 1))
        self.misfit = self._misfit(models) if self.emulated else 0.0
        if self.emulated and self.misfit * _MISFIT * cost > mixed.cost:
            self.emulated, self.cheapest = False, mixed
            self._settle(models, self.start)
        self.cost = cost if self.emulated else self.exact_cost
        self._low = np.append(self.start[: mixed.leading], scales[mixed.leading :] ** 2 / 2)
        self._regions = {(0.0,) * mixed.leading: self}

    def _settle(self, models: Bools, start: Floats) -> None:
        largest = self._largest(models)
        for _ in range(4 if self.emulated else 1):
            if self.emulated:
                self.cheapest = Emulator(self.mixed, start[: self.mixed.leading])
            before, start = start, self._search(largest, start)[0].anchor[0]
            if np.abs(self._distance(start, before)).max(initial=0) < _NEAR / 2:
                break
        self.start = start
        self.corrections: dict[tuple[bytes, int], tuple[Floats, Floats]] = {}  # that samplers have found

    def _misfit(self, models: Bools) -> float:
        """The SD of the emulator's error in the log likelihood, about as far out as the posterior reaches."""
        mixed, count = self.mixed, self.mixed.leading
        replicates, g = np.array(mixed.replicates[:count]), np.tile(self.start, (1, 16, 1))
        steps = np.random.default_rng(0).normal(0, np.sqrt(2 / mixed.column_counts[:count]), (16, count))
        g[..., :count] = np.maximum((1 + replicates * g[..., :count]) * np.exp(steps) - 1, 0.01) / replicates
        largest = self._largest(models)
        true, emulated = (log_likelihood(*each.at(largest, g), mixed.df) for each in (mixed, self.cheapest))
        return float(np.std(true - emulated))

    def _largest(self, models: Bools) -> Selection:
        return self.mixed.select(models[[models.sum(axis=1).argmax()]])

    def _distance(self, g: Floats, other: Floats) -> Floats:
        count = self.mixed.leading
        replicates = np.array(self.mixed.replicates[:count])
        return np.asarray(np.log1p(replicates * g[..., :count]) - np.log1p(replicates * other[:count]), float)

    def regions(self, models: Bools) -> Iterator[tuple["Landscape", Ints]]:
        """The models in groups that can share an emulator. A slope takes up an effect that is left out."""
        if not self.emulated:
            yield self, np.arange(len(models))
            return
        runs = (models[some] for some in blocks(len(models), self.mixed.gram.size // 4))
        modes = np.vstack([self._search(self.mixed.select(run), self.start)[0].anchor for run in runs])
        steps = np.round(self._distance(modes, self.start) / (2 * _NEAR))
        for step in map(tuple, np.unique(steps, axis=0)):
            members = np.flatnonzero((steps == step).all(axis=1))
            if step not in self._regions:
                self._regions[step] = copy(self)
                self._regions[step]._settle(models[members], np.median(modes[members], axis=0))
            yield self._regions[step], members

    def raised(self, log_likelihoods: Callable[[Floats], Floats], most: int) -> Floats:
        """Starts at which one variance has grown to take up an effect, shaped (starts, cases, g's).

        `log_likelihoods` are those of some cases, shaped (points, cases). Each gets its own best starts.
        """
        count = self.mixed.leading
        powers = np.vstack([np.eye(count), -np.ones(count)])  # the last raises the errors' variance
        g = self.start * _GROWTH[:, None, None] ** np.pad(powers, ((0, 0), (0, len(self.start) - count)))
        logs = log_likelihoods(g.reshape(-1, g.shape[2])).reshape(*g.shape[:2], -1)
        logs = logs + self.priors.log_density(g)[..., None]
        best = np.argsort(-logs.max(axis=0), axis=0, kind="stable")[:most]
        return np.asarray(g[np.take_along_axis(logs.argmax(axis=0), best, axis=0), best], float)

    def approximate(self, selection: Selection, g: Floats, exact: bool = False) -> Orthogonal:
        """Each model about its own point, with its mass there."""
        return self.matched(g, self._probe(selection, g, exact))

    def matched(self, g: Floats, probed: tuple[Floats, Floats]) -> Orthogonal:
        """Designs with their mass at these points, from ln det V and Q at the probes about each."""
        return localised(
            Orthogonal.matching(g, *probed, self.mixed.column_counts), self.priors, self.mixed.df
        )

    def modes_of(self, probe: Probe, starts: Floats) -> tuple[Orthogonal, Floats]:
        """As `find_modes`, for a variant of this likelihood in which every g is free."""
        return find_modes(probe, starts, self.priors, self.mixed, np.zeros(starts.shape, bool))

    def _probe(self, selection: Selection, g: Floats, exact: bool = False) -> tuple[Floats, Floats]:
        """A g that a model lacks has no effect at all, not even one of rounding."""
        held = np.hstack([np.ones((len(g), 1), bool), selection.held, selection.held])
        found, points = np.empty((2, *held.shape)), self.mixed.probes(g)
        found[..., held.any(axis=0)] = (self.mixed if exact else self.cheapest).at(
            selection, points[:, held.any(axis=0)]
        )
        log_det, unexplained = np.where(held, found, found[..., :1])
        return self.mixed.monotone(points, log_det, unexplained)

    def _search(
        self, models: Selection, g: Floats, pinned: Bools | bool = False
    ) -> tuple[Orthogonal, Floats]:
        g, pinned = np.broadcast_to(g, models.held.shape), pinned | ~models.held
        return find_modes(
            lambda some, at: self._probe(models.take(some), at), g, self.priors, self.mixed, pinned
        )

    def modes(self, selection: Selection) -> list[tuple[Orthogonal, Floats]]:
        """For each model: approximations at its modes, and their log densities.

        Where terms overlap, either can take up an effect: a random slope can stand in for its fixed effect,
        or for another slope. So each g that is large is held low in turn, to see where the others go.
        """
        models, low = np.arange(len(selection.held)), self._low
        large = low * np.where(np.arange(len(low)) < self.mixed.leading, 1.5, 8)
        designs, density = self._search(selection, self.start)
        found = [(designs.take(slice(each, each + 1)), density[each : each + 1]) for each in models]
        pinned = np.zeros(designs.anchor.shape, bool)
        while (candidates := selection.held[models] & (designs.anchor > large) & ~pinned).any():
            source, place = np.nonzero(candidates)
            single = np.eye(len(low), dtype=bool)[place]
            kept = self._replaceable(selection.take(models[source]), designs.take(source), single)
            if not kept.any():
                break
            source, single = source[kept], single[kept]
            models, anchors, pinned = models[source], designs.anchor[source], single | pinned[source]
            starts = np.where(pinned, low, np.maximum(anchors, anchors[single, None]))
            designs, density = self._search(selection.take(models), starts, pinned)
            new, local = np.zeros(len(models), bool), localised(designs, self.priors, self.mixed.df)
            for each in np.argsort(-density, kind="stable"):
                known, densities = found[models[each]]
                apart = np.abs(np.log(known.anchor / designs.anchor[each])).max(axis=1).min() > _SAME
                if apart and density[each] > densities.max() - _SLIGHT and len(densities) < _MODES:
                    found[models[each]] = (
                        joined(known, local.take([each])),
                        np.append(densities, density[each]),
                    )
                    new[each] = True
            models, designs, pinned = models[new], designs.take(new), pinned[new]
        return found

    def _replaceable(self, selection: Selection, designs: Orthogonal, single: Bools) -> Bools:
        """Whether, with a `single` g held low, the other terms can make up for much of what the fit loses."""
        before, after = designs.at(np.array([designs.anchor, np.where(single, self._low, designs.anchor)]))[1]
        free, lost = np.maximum(designs.anchor, 10 * designs.anchor[single, None]), after - before
        g = np.stack([np.where(single, each, free) for each in (designs.anchor, self._low)], axis=1)
        unexplained = self.mixed.monotone(g, *self.cheapest.at(selection, g))[1]
        regained = lost - np.diff(unexplained)[:, 0]
        return np.asarray((self.mixed.df * regained > 3 * before) & (regained > lost / 4), bool)
