"""Where a model's variances lie: the Laplace approximation to their posterior, tabulated along each axis."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised.collapse import collapsed
from bayesdsl.evaluators.generalised.likelihood import Expansion, Laplace
from bayesdsl.evaluators.generalised.model import Model, inverse_gamma
from bayesdsl.evaluators.generalised.separation import blurred, is_separated

CLOSE = 0.1  # how `near` each fit is taken when that matters
LIMIT = 28.0  # on a position: beyond it, a prior has less than a millionth of its mass
_NODES = np.array([-3.9, -2.9, -2, -1.2, -0.4, 0.4, 1.2, 2, 2.9, 3.9])  # as normal scores
_FIRST = np.array([-2.9, -2.2, -1.6, -1, -0.3, 0.5, 1.5, 2.8, 4.5, 7])  # their positions, to begin with
_FAR = 5.0  # below the nodes, where a variance may no longer matter and the density level off
_SCORES = np.linspace(-6, 6, 61)
_PARTS = np.array([0, 0.2, 0.5, 1, 2])  # of a vanishing variance, that another may take over
_ROUNDS = 12
_SKEWED = 0.5  # a change in the normal approximation's shortfall that would shift the profiles
_ROUGH = 100  # so that sites stay as they are: along a trade, the linear predictors do too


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
    """Two variances of which the data tell a weighted sum better than either, as with classes in schools.

    The `heir`'s axis then stands for that sum, and the other's for their ratio. Volumes stay as they are.
    """

    gone: int
    heir: int
    centre: Floats  # of all positions, which the trade leaves in place
    share: float  # of the sum there that is not the heir's

    def made(self, positions: Floats) -> Floats:
        positions, apart = positions.copy(), positions[:, self.gone] - self.centre[self.gone]
        positions[:, self.heir] -= np.log1p(self.share * np.expm1(apart))
        positions[:, self.gone] += positions[:, self.heir] - self.centre[self.heir]
        return positions


@dataclass(frozen=True, eq=False)
class Survey:
    model: Model
    profiles: Mapping[str, Profile]  # of each variance in turn, by its name, before any trades
    expansion: Expansion  # near the posterior's centre
    separated: bool = False
    skewed: bool = False  # so much that the normal approximations need correcting
    trades: tuple[Trade, ...] = ()
    earlier: Mapping[str, Profile] = field(default_factory=dict)  # of like models

    def fit(self, positions: Floats, near: float = 0.3, peak: bool = True) -> Laplace:
        near = min(near, CLOSE) if self.separated and self.expansion.sites.size else near
        likelihood, variances = self.model.likelihood, self.model.values(positions)
        prior = self.model.prior(positions)
        normal = likelihood.fit(variances, prior, self.expansion, near, peak)
        return blurred(likelihood, variances, prior, normal) if self.separated else normal

    def position(self, score: float) -> Floats:
        """Of one fit, with every variance at this score."""
        return np.array([[each.position(np.array(score)) for each in self.profiles.values()]])

    @property
    def centre(self) -> dict[str, float]:
        """The median of each variance, by its name."""
        return dict(zip(self.profiles, self.model.values(self.position(0))[0], strict=True))

    def traded(self, positions: Floats) -> Floats:
        for trade in self.trades:
            positions = trade.made(positions)
        return positions

    def log_density(self, positions: Floats, roughness: float = 1) -> Floats:
        likelihood, within = self.model.likelihood, np.clip(positions, -LIMIT, LIMIT)
        normal = self.fit(within, CLOSE if self.skewed else roughness * likelihood.far)
        logs = normal.log_marginal + likelihood.family.log_volume(
            normal.mode[:, : len(likelihood.family.start)]
        )
        if self.skewed:
            logs += likelihood.shortfall(normal, self.model.prior(within))
        return logs + self.model.log_hyperprior(positions)


def survey(model: Model, like: Survey | None = None, start: Expansion | None = None) -> Survey:
    """It begins with what is known of a `like` model, and at any `start` of the same likelihood."""
    known = {**like.earlier, **like.profiles} if like else {}
    guesses = {
        each.name: known[each.name].position(_NODES) if each.name in known else _FIRST
        for each in model.variances
    }

    def nodes_of(model: Model) -> Floats:
        return np.reshape([guesses[each.name] for each in model.variances], (-1, len(_NODES)))

    centre = _centre(nodes_of(model))
    fewer, start = collapsed(model, centre, start or model.start(centre))
    found = _searched(Survey(fewer, {}, start), nodes_of(fewer))
    if fewer.cauchy and found.profiles.keys() - known.keys():  # a guess may have made the effects seem sharp
        guesses |= {name: each.position(_NODES) for name, each in found.profiles.items()}
        fewer, start = collapsed(model, _centre(nodes_of(model)), found.expansion)
        same = fewer.variances == found.model.variances
        found = replace(found, model=fewer) if same else _searched(Survey(fewer, {}, start), nodes_of(fewer))
    if not found.profiles:
        return replace(found, earlier=known)
    both, trades = np.vstack([found.position(0), found.position(1.5)]), _trades(found)
    normal = found.fit(both, CLOSE)
    separated = is_separated(fewer.likelihood, fewer.values(both), normal)
    skewed = not separated and float(np.ptp(fewer.likelihood.shortfall(normal, fewer.prior(both)))) > _SKEWED
    found = replace(found, separated=separated, skewed=skewed, trades=trades, earlier=known)
    if separated or skewed or trades:
        return _searched(found, np.array([each.position(_NODES) for each in found.profiles.values()]))
    return found


def _searched(found: Survey, nodes: Floats) -> Survey:
    """Moves along all axes at once, until each profile's nodes are spread over its mass."""
    names = [each.name for each in found.model.variances]
    for done in range(_ROUNDS):
        centre = _centre(nodes)
        found = replace(found, expansion=found.fit(found.traded(centre), 0.05).expansion)
        if not names:
            break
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
    """A variance that seems needed may vanish if another takes its share."""
    model, centre = found.model, found.position(0)
    vanishing = [axis for axis, each in enumerate(model.variances) if each.log_prior is not inverse_gamma]
    if not vanishing[1:]:
        return ()
    variances, peak = model.values(centre)[0], found.log_density(centre)[0]

    def without(gone: int, heirs: list[int], parts: Floats | float) -> Floats:
        positions = centre.repeat(len(heirs), axis=0)
        positions[:, gone] -= _FAR
        positions[range(len(heirs)), heirs] += np.log1p(parts * variances[gone] / variances[heirs])
        return found.log_density(positions, _ROUGH)

    gains = []
    for gone in vanishing:
        others = [axis for axis in vanishing if axis != gone]
        heir = others[int(without(gone, others, 0.5).argmax()) if others[1:] else 0]
        logs = without(gone, [heir] * len(_PARTS), _PARTS)
        if logs.max() > max(logs[0] + 1.5, peak - 10):
            part = _PARTS[logs.argmax()] * variances[gone]
            gains.append(
                (logs.max() - logs[0], Trade(gone, heir, centre[0], part / (part + variances[heir])))
            )
    gains.sort(key=lambda each: each[0])  # of two that mirror each other, the stronger is kept
    return tuple({frozenset(trade[:2]): trade for _, trade in gains}.values())


def _centre(nodes: Floats) -> Floats:
    return np.asarray(np.clip(nodes[None, :, 4:6].mean(axis=2), -LIMIT, LIMIT))
