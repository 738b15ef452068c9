"""Where a model's variances lie: the Laplace approximation to their posterior, tabulated along each axis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import scipy

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised.collapse import collapsed
from bayesdsl.evaluators.generalised.likelihood import Expansion, Laplace
from bayesdsl.evaluators.generalised.mixed import Mixed
from bayesdsl.evaluators.generalised.model import Model
from bayesdsl.evaluators.generalised.separation import blurred, is_separated

CLOSE = 0.1  # how `near` each fit is taken when that matters
LIMIT = 28.0  # on a position: beyond it, a prior has less than a millionth of its mass
_SPACING = 0.085  # of a grid at its centre, in widths; a coarser one makes the weights uneven
_STAR = np.array([-6, -3.5, -2, -1, 0, 1, 2, 3.5, 6])  # where an axis is fitted, in widths from the centre
_FIRST, _WIDEST = (0.0, 1.3), 1.2  # a centre and width to begin with, and the most for those widths
_ROUNDS, _STRIDE = 12, 2.5
_NODES = 31  # of the subjects' rules, since the logs of rough ones fall too fast away from the centre
_LEVEL = 1.5  # how far below those it levels off, since the variance no longer matters
_COMPRESSED = 20.0  # a log density that falls further is compressed, lest the spline ring

Places = Mapping[str, tuple[float, float]]  # the centre and width of each variance's position, by its name


@dataclass(frozen=True, eq=False)
class Survey:
    model: Model
    places: Places  # in this model, or else in like ones before it
    normal: Laplace  # at the centre
    grids: Floats  # of positions, shaped (variances, nodes)
    profiles: Floats  # their log densities, with the other variances at the centre
    separated: bool = False

    @property
    def centre(self) -> Floats:
        return placed(self.model, self.places)[0]

    @property
    def width(self) -> Floats:
        return placed(self.model, self.places)[1]

    def fit(self, positions: Floats, near: float) -> Laplace:
        near = min(near, CLOSE) if self.separated and isinstance(self.model.likelihood, Mixed) else near
        likelihood, variances = self.model.likelihood, self.model.values(positions)
        prior = self.model.prior(positions)
        normal = likelihood.fit(variances, prior, self.normal.expansion, near)
        return blurred(likelihood, variances, prior, normal) if self.separated else normal


def survey(model: Model, like: Survey | None = None, start: Expansion | None = None) -> Survey:
    """It begins where a `like` model has its variances, and at any `start` of the same likelihood."""
    known = like.places if like else {}
    centre = placed(model, known)[0]
    found = _searched(*collapsed(model, centre, start or model.start(centre)), known)
    if found.model.cauchy and found.places.keys() - known.keys():  # a guess may have made effects seem sharp
        fewer, start = collapsed(model, placed(model, found.places)[0], found.normal.expansion)
        if fewer.variances == found.model.variances:
            found = replace(found, model=fewer, normal=_centred(fewer, found.places, start))
        else:
            found = _searched(fewer, start, found.places)
    if found.model.variances:
        # Without subjects the accuracy is so fine that even the far tail of a g matters.
        far = (np.arange(len(found.grids)) >= model.likelihood.variances) & (
            not isinstance(model.likelihood, Mixed)
        )
        wide = np.minimum(found.centre + np.where(far, 5, 1.5) * found.width, LIMIT)
        if is_separated(model.likelihood, found.model.values(wide), found.fit(wide, CLOSE)):
            found = replace(found, separated=True)
            found = replace(found, normal=found.fit(found.centre, CLOSE))
    return found


def placed(model: Model, places: Places) -> tuple[Floats, Floats]:
    """The centres and the widths, each as the positions of one fit."""
    both = np.reshape([places.get(each.name, _FIRST) for each in model.variances], (1, -1, 2))
    return both[..., 0], both[..., 1]


def _centred(model: Model, places: Places, start: Expansion) -> Laplace:
    centre = placed(model, places)[0]
    return model.likelihood.fit(model.values(centre), model.prior(centre), start, 0.05)


def _searched(model: Model, start: Expansion, places: Places) -> Survey:
    """Moves along all axes at once, until the centre is at the median of each profile."""
    (centre, width), names = placed(model, places), [each.name for each in model.variances]
    grids, pace, step = np.zeros((len(names), 0)), np.ones_like(width), np.zeros_like(width)
    found = Survey(model, places, _centred(model, places, start), grids, grids)
    for _ in range(_ROUNDS if names else 0):
        low, high = (np.arcsinh((end - centre.T) / width.T) for end in (-2 * LIMIT, LIMIT))
        steps = np.linspace(0, 1, round((high - low).max() / _SPACING))
        grids = centre.T + width.T * np.sinh(low + (high - low) * steps)
        profiles = _profiles(found, grids)
        low, median, high = _quantiles(grids, profiles)
        before, width, off = width, (high - low) / 2, median - centre
        done = ((np.abs(off) < width) & (np.abs(np.log(before / width)) < 0.6)).all()
        # Two variances that explain the same thing would take turns for ever, if both moved all the way.
        pace = np.where(step * off < 0, pace / 2, np.minimum(1.5 * pace, 1))
        step = off if done else pace * np.clip(off, -_STRIDE, _STRIDE)
        centre, width = np.clip(centre + step, -LIMIT, LIMIT), np.maximum(width, np.abs(off - step) / 3)
        places = {**places, **dict(zip(names, zip(*centre, *width, strict=True), strict=True))}
        found = Survey(model, places, _centred(model, places, found.normal.expansion), grids, profiles)
        if done:
            break
    return found


def _profiles(found: Survey, grids: Floats) -> Floats:
    """Beyond the points fitted, a likelihood that falls goes straight on."""
    model, likelihood, count = found.model, found.model.likelihood, len(grids)
    centre, unit = found.centre, np.minimum(found.width.T, _WIDEST)
    steps = (unit * _STAR)[..., None] * np.eye(count)[:, None]
    positions = np.clip(centre + steps.reshape(-1, count), -LIMIT, LIMIT)
    normal = found.fit(positions, 3 * likelihood.far)
    rules = likelihood.rules(found.normal.expansion, 4, _NODES, np.random.default_rng(0))
    one, mode = rules and rules.take(np.zeros(len(positions), np.intp)), normal.mode[:, None]
    logs = likelihood.log_likelihood(mode, normal.expansion, one) + model.prior(positions).log_density(mode)
    logs = logs[:, 0] + likelihood.family.log_volume(normal.mode[:, : len(likelihood.family.start)])
    logs = (logs - np.linalg.slogdet(normal.precision)[1] / 2).reshape(count, -1)
    logs = np.fmax(logs - np.nanmax(logs, axis=1, keepdims=True), -1e4)
    spline = scipy.interpolate.CubicSpline(_STAR, np.arcsinh(logs / _COMPRESSED), axis=1)
    places = (grids - centre.T) / unit
    compressed = spline(np.clip(places, _STAR[0], _STAR[-1]))[range(count), range(count)]
    falls = np.maximum((logs[:, [1, -2]] - logs[:, [0, -1]]) / (_STAR[1] - _STAR[0]), 0)
    left, right = np.clip(_STAR[0] - places, 0, _LEVEL / unit), np.maximum(places - _STAR[-1], 0)
    priors = [each.log_prior(grid) for each, grid in zip(model.variances, grids, strict=True)]
    profiles = _COMPRESSED * np.sinh(compressed) - falls[:, :1] * left - falls[:, 1:] * right + priors
    return np.asarray(profiles - profiles.max(axis=1, keepdims=True))


def _quantiles(grids: Floats, profiles: Floats) -> Floats:
    """The 16, 50 and 84% points, each as the positions of one fit."""
    density = np.exp(np.maximum(profiles, -100))
    masses = ((density[:, 1:] + density[:, :-1]) * np.diff(grids)).cumsum(axis=1)
    found = [
        np.interp(mass[-1] * np.array([0.16, 0.5, 0.84]), mass, grid[1:])
        for mass, grid in zip(masses, grids, strict=True)
    ]
    return np.transpose(found)[:, None]
