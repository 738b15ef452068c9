"""Where a model's variances lie: the Laplace approximation to their posterior, tabulated along each axis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised.likelihood import Expansion
from bayesdsl.evaluators.generalised.model import Laplace, Model, laplace
from bayesdsl.evaluators.generalised.separation import blurred, is_separated

LIMIT = 28.0  # on a position: beyond it, a prior has less than a millionth of its mass
_NODES = np.array([-3.9, -2.9, -2, -1.2, -0.4, 0.4, 1.2, 2, 2.9, 3.9])  # as normal scores
_FIRST = np.array([-2.9, -2.2, -1.6, -1, -0.3, 0.5, 1.5, 2.8, 4.5, 7])  # their positions, to begin with
_FAR = 5.0  # below the nodes, where a variance may no longer matter and the density level off
_SCORES = np.linspace(-6, 6, 61)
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


@dataclass(frozen=True, eq=False)
class Survey:
    model: Model
    profiles: Mapping[str, Profile]  # of each variance in turn, by its name
    expansion: Expansion  # near the posterior's centre
    separated: bool = False

    def fit(self, positions: Floats, near: float = 0.3) -> Laplace:
        likelihood, variances, prior = (
            self.model.likelihood,
            self.model.values(positions),
            self.model.prior(positions),
        )
        normal = laplace(likelihood, variances, prior, self.expansion, near)
        return blurred(likelihood, variances, prior, normal) if self.separated else normal

    def position(self, score: float) -> Floats:
        """Of one fit, with every variance at this score."""
        return np.array([[each.position(np.array(score)) for each in self.profiles.values()]])


def survey(model: Model, known: Mapping[str, Profile]) -> Survey:
    """The search starts from the `known` profiles, which a model like this one had."""
    guesses = [
        known[each.name].position(_NODES) if each.name in known else _FIRST for each in model.variances
    ]
    nodes = np.reshape(guesses, (-1, len(_NODES)))
    found = _searched(Survey(model, {}, model.start(_centre(nodes))), nodes)
    if len(nodes) and is_separated(model.likelihood, found.fit(found.position(1.5))):
        return _searched(replace(found, separated=True), nodes)
    return found


def _searched(found: Survey, nodes: Floats) -> Survey:
    """Moves along all axes at once, until each profile's nodes are spread over its mass."""
    model, count = found.model, len(nodes)
    for done in range(_ROUNDS):
        centre = _centre(nodes)
        found = replace(found, expansion=found.fit(centre, 0.05).expansion)
        if not count:
            break
        model.likelihood.remember(found.expansion)
        offsets = np.column_stack([nodes[:, 0] - _FAR, nodes]) - centre.T
        positions = centre + (offsets[:, :, None] * np.eye(count)[:, None, :]).reshape(-1, count)
        logs = found.fit(np.clip(positions, -LIMIT, LIMIT), 0.2).log_marginal + model.log_hyperprior(
            positions
        )
        profiles = [Profile(*each) for each in zip(nodes, logs.reshape(count, -1), strict=True)]
        found = replace(
            found, profiles=dict(zip((each.name for each in model.variances), profiles, strict=True))
        )
        scores = np.array([profile.score(own) for profile, own in zip(profiles, nodes, strict=True)])
        if (np.abs(scores - _NODES) < 0.7).all():
            break
        # Two variances that explain the same thing would take turns for ever, if both moved all the way.
        nodes = nodes + (np.array([each.position(_NODES) for each in profiles]) - nodes) * (
            1 if done < 3 else 0.6
        )
    return found


def _centre(nodes: Floats) -> Floats:
    return np.asarray(np.clip(nodes[None, :, 4:6].mean(axis=2), -LIMIT, LIMIT))
