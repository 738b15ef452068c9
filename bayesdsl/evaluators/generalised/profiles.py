"""Where a model's variances lie: the Laplace approximation to their posterior, tabulated along each axis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised.likelihood import Expansion
from bayesdsl.evaluators.generalised.model import Laplace, Model, inverse_gamma, laplace
from bayesdsl.evaluators.generalised.separation import blurred, is_separated

LIMIT = 28.0  # on a position: beyond it, a prior has less than a millionth of its mass
_NODES = np.array([-3.9, -2.9, -2, -1.2, -0.4, 0.4, 1.2, 2, 2.9, 3.9])  # as normal scores
_FIRST = np.array([-2.9, -2.2, -1.6, -1, -0.3, 0.5, 1.5, 2.8, 4.5, 7])  # their positions, to begin with
_FAR = 5.0  # below the nodes, where a variance may no longer matter and the density level off
_SCORES = np.linspace(-6, 6, 61)
_SHARES = (0.4, 1.0)  # of a vanishing variance, that another may take over
_ROUNDS = 12


class Profile:
    """A distribution of one position, as a map from a standard normal score."""

    def __init__(self, nodes: Floats, logs: Floats) -> None:
        """From the log density at the far point and at the nodes."""
        logs = np.fmax(logs - np.nanmax(logs), -1e4)
        inner = np.interp(np.linspace(0, len(nodes) - 1, 361), np.arange(len(nodes)), nodes)
        # Far from its peak a log density may plunge, which would make a plain spline ring.
        within = 20 * np.sinh(scipy.interpolate.CubicSpline(nodes, np.arcsinh(logs[1:] / 20))(inner))
        # Each tail goes straight on, but falls at least as a prior does where the likelihood is level.
        beyond = np.geomspace(np.diff(inner).min(), 2 * LIMIT, 120)
        slopes = np.diff(logs[1:]) / np.diff(nodes)
        levelled = np.interp(beyond, [0, _FAR], logs[1::-1]) - np.maximum(beyond - _FAR, 0) / 2
        left = np.maximum(levelled, logs[1] - max(slopes[0], 0.5) * beyond)
        right = logs[-1] + min(slopes[-1], -0.5) * beyond
        grid = np.concatenate([nodes[0] - beyond[::-1], inner, nodes[-1] + beyond])
        density = np.exp(np.minimum(np.concatenate([left[::-1], within, right]), 3))
        mass = ((density[1:] + density[:-1]) * np.diff(grid) + 1e-14).cumsum()
        self._scores, self._grid = special.ndtri(mass[:-1] / mass[-1]), grid[1:-1]

    def position(self, scores: Floats) -> Floats:
        return np.asarray(np.interp(scores, self._scores, self._grid))

    def score(self, positions: Floats) -> Floats:
        return np.asarray(np.interp(positions, self._grid, self._scores))

    def place(self, scores: Floats) -> tuple[Floats, Floats]:
        """The positions under the smoothed map, which is straight far out, and the log of its slope."""
        within = np.clip(scores, _SCORES[0], _SCORES[-1])
        slope = np.where(within == scores, self._smooth(within, 1), 1)
        return self._smooth(within) + scores - within, np.log(slope)

    @cached_property
    def _smooth(self) -> "scipy.interpolate.PchipInterpolator":
        return scipy.interpolate.PchipInterpolator(_SCORES, self.position(_SCORES) + 1e-9 * _SCORES)


class Trade(NamedTuple):
    """As one variance falls below `start`, the position of its `heir` rises, at most by `rise`."""

    gone: int
    heir: int
    start: float
    rise: float


@dataclass(frozen=True, eq=False)
class Survey:
    model: Model
    profiles: Mapping[str, Profile]  # of each variance in turn, by its name, before any trades
    expansion: Expansion  # near the posterior's centre
    separated: bool = False
    trades: tuple[Trade, ...] = ()

    def fit(self, positions: Floats, near: float = 0.3) -> Laplace:
        likelihood, variances = self.model.likelihood, self.model.values(positions)
        prior = self.model.prior(positions)
        normal = laplace(likelihood, variances, prior, self.expansion, near)
        return blurred(likelihood, variances, prior, normal) if self.separated else normal

    def position(self, score: float) -> Floats:
        """Of one fit, with every variance at this score."""
        return np.array([[each.position(np.array(score)) for each in self.profiles.values()]])

    def traded(self, positions: Floats) -> Floats:
        """Each trade is a shear, so volumes stay as they are."""
        positions = positions.copy()
        for gone, heir, start, rise in self.trades:
            positions[:, heir] += rise * np.expm1(np.minimum(positions[:, gone] - start, 0)) ** 2
        return positions

    def log_density(self, positions: Floats) -> Floats:
        normal = self.fit(np.clip(positions, -LIMIT, LIMIT), 0.2)
        return normal.log_marginal + self.model.log_hyperprior(positions)


def survey(model: Model, known: Mapping[str, Profile], start: Expansion | None = None) -> Survey:
    """It begins at the `known` profiles of a like model, and at any `start` of the same likelihood."""
    guesses = [
        known[each.name].position(_NODES) if each.name in known else _FIRST for each in model.variances
    ]
    nodes = np.reshape(guesses, (-1, len(_NODES)))
    found = _searched(Survey(model, {}, start or model.start(_centre(nodes))), nodes)
    if not len(nodes):
        return found
    wide = found.position(1.5)
    separated, trades = is_separated(model.likelihood, model.values(wide), found.fit(wide)), _trades(found)
    if separated or trades:
        nodes = np.array([each.position(_NODES) for each in found.profiles.values()])
        return _searched(replace(found, separated=separated, trades=trades), nodes)
    return found


def _searched(found: Survey, nodes: Floats) -> Survey:
    """Moves along all axes at once, until each profile's nodes are spread over its mass."""
    names = [each.name for each in found.model.variances]
    for done in range(_ROUNDS):
        centre = _centre(nodes)
        found = replace(found, expansion=found.fit(found.traded(centre), 0.05).expansion)
        if not names:
            break
        found.model.likelihood.remember(found.expansion)
        offsets = np.column_stack([nodes[:, 0] - _FAR, nodes]) - centre.T
        positions = centre + (offsets[:, :, None] * np.eye(len(names))[:, None, :]).reshape(-1, len(names))
        logs = found.log_density(found.traded(positions)).reshape(len(names), -1)
        profiles = [Profile(*each) for each in zip(nodes, logs, strict=True)]
        found = replace(found, profiles=dict(zip(names, profiles, strict=True)))
        scores = np.array([profile.score(own) for profile, own in zip(profiles, nodes, strict=True)])
        if (np.abs(scores - _NODES) < 0.7).all():
            break
        # Two variances that explain the same thing would take turns for ever, if both moved all the way.
        wanted = np.array([each.position(_NODES) for each in profiles])
        nodes = nodes + (wanted - nodes) * (1 if done < 3 else 0.6)
    return found


def _trades(found: Survey) -> tuple[Trade, ...]:
    """A variance that seems needed may vanish if another takes its share, as classes' does for schools'."""
    model, centre = found.model, found.position(0)
    vanishing = [axis for axis, each in enumerate(model.variances) if each.log_prior is not inverse_gamma]
    variances, trades = model.values(centre)[0], []
    peak = found.log_density(centre)[0] if vanishing[1:] else 0
    for gone in vanishing if vanishing[1:] else ():
        heirs = np.repeat([axis for axis in vanishing if axis != gone], len(_SHARES))
        rises = np.log1p(np.resize(_SHARES, len(heirs)) * variances[gone] / variances[heirs])
        positions = centre.repeat(1 + len(heirs), axis=0)
        positions[:, gone] -= _FAR
        positions[1 + np.arange(len(heirs)), heirs] += rises
        alone, *inherited = found.log_density(positions)
        if inherited[best := int(np.argmax(inherited))] > max(alone + 0.3, peak - 15):
            trades.append(Trade(gone, heirs[best], centre[0, gone], rises[best]))
    return tuple(trades)


def _centre(nodes: Floats) -> Floats:
    return np.asarray(np.clip(nodes[None, :, 4:6].mean(axis=2), -LIMIT, LIMIT))
