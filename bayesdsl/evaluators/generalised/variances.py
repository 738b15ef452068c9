"""What a model's variances are drawn from: their profiles, times a correction that is learnt.

They are drawn one by one, each from a table of its density given those before it. So the map from the unit
cube is smooth, and its density is known.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.generalised.correction import Correction, Seen
from bayesdsl.evaluators.generalised.points import shifted_net
from bayesdsl.evaluators.generalised.profiles import Survey
from bayesdsl.numerics.batches import slices

# The log of the mass that is given a prior's tails: usually, where a subject's variances may all be vast
# together, and for separated data.
_TAILS = (-11.0, -5.5, -3.0)
_SMALL = -1.5  # a position, from the centre, below which the likelihood is about straight in the variance
_NARROW, _FLATTER = 0.7, 0.35  # a width of a profile, and the power that it is raised to on a ridge
_REACH = 6.0  # the bound on a coordinate
_REMEMBERED = 384  # points
_KNOTS = 12  # at which the correction is computed along an axis
_LATER = 32  # points over which the later variances are integrated out


class _Table(NamedTuple):
    """What corrects one variance's profile, given the factors of the variances before it."""

    factors: Floats  # its own and later ones, times the coefficients: (points seen, knots x later points)
    weights: Floats  # of the later points
    spline: Floats  # from the knots to the grid


class Variances:
    def __init__(self, survey: Survey, like: "Variances | None" = None) -> None:
        """It starts with the correction of a `like` model, whose first variances are the same."""
        self._survey, self._grids, self._centre = survey, survey.grids, survey.centre[0]
        self._start(like._ridged if like else False)
        self._seen: Seen | None = None  # by this model
        if like and like._tables:
            theirs, count = like._correction.seen.coordinates, len(self._centre)
            more = np.random.default_rng(0).standard_normal((len(theirs), count))
            self._correct(like._correction.seen._replace(coordinates=np.hstack([theirs, more])[:, :count]))

    def _start(self, ridged: bool) -> None:
        """Narrow profiles that cut across a ridge are flattened, since the posterior runs far along it."""
        survey, self._ridged = self._survey, ridged
        power = np.where(ridged & (survey.width.T < _NARROW), _FLATTER, 1)
        self._width = survey.width[0] / power[:, 0] ** 0.5
        tails = np.log(np.minimum(survey.width.T, 1)) - np.abs(self._grids - survey.centre.T) / 2
        likelihood = survey.model.likelihood
        mass = _TAILS[2 if survey.separated else int(likelihood.variances - likelihood.family.dispersed > 1)]
        self._profiles = np.logaddexp(power * survey.profiles, mass + tails)
        self._marginals, self._tables = np.exp(self._profiles), list[_Table]()

    def draw(self, uniform: Floats) -> tuple[Floats, Floats]:
        """Positions shaped (fits, variances), and their log density."""
        positions, log_density = np.empty(uniform.shape), np.zeros(uniform.shape[1])
        self._marginals = np.zeros(self._grids.shape)
        for some in slices(uniform.shape[1], 256 if self._tables else 2**12):
            before: Floats = np.ones((1, len(self._tables[0].factors) if self._tables else 0), np.float32)
            for axis, grid in enumerate(self._grids):
                logs = self._profiles[None, axis]
                if self._tables:
                    factors, weights, spline = self._tables[axis]
                    joint = np.exp(np.clip(before @ factors, *self._correction.bounds))
                    logs = (
                        logs + np.log(joint.reshape(-1, len(weights)) @ weights).reshape(-1, _KNOTS) @ spline
                    )
                density = _normalised(grid, logs)
                positions[axis, some], own = _inverted(grid, density, uniform[axis, some])
                log_density[some] += np.log(own)
                self._marginals[axis] += density.mean(axis=0)
                if self._tables:
                    before = before * self._factor(axis, self._coordinates(axis, positions[axis, some]))
        return positions.T, log_density

    def learn(
        self, positions: Floats, log_posterior: Floats, noise: Floats, opposed: float, poor: bool
    ) -> None:
        """From these pairs of points, and the latest of those that it has seen before.

        `noise` is each one's variance, and `opposed` that of noise with opposite signs in a pair. Their
        weights may have been `poor`.
        """
        if poor and not self._seen:
            self._start(ridged=True)
        coordinates = np.column_stack([self._coordinates(*each) for each in enumerate(positions.T)])
        logs = [np.interp(*each) for each in zip(positions.T, self._grids, self._profiles, strict=True)]
        signs = np.resize([1, -1], len(noise))
        seen = Seen(coordinates, log_posterior, np.sum(logs, axis=0), noise, signs * math.sqrt(opposed))
        if self._seen:
            seen = Seen(*(np.concatenate(each)[:_REMEMBERED] for each in zip(seen, self._seen, strict=True)))
        self._seen = seen
        self._correct(seen)

    def _correct(self, seen: Seen) -> None:
        self._correction, rng = Correction(seen), np.random.default_rng(0)
        self._tabulate(rng)
        # The later points come from the marginals, which only drawing from the new tables brings up to date.
        self.draw(special.ndtr(1.3 * special.ndtri(shifted_net(len(self._centre), _LATER, rng))))
        self._tabulate(rng)

    def _tabulate(self, rng: np.random.Generator) -> None:
        basis = scipy.interpolate.make_interp_spline(np.linspace(0, 1, _KNOTS), np.eye(_KNOTS))
        later: Floats = self._correction.coefficients[None].astype(np.float32)
        self._tables, logs = [], np.zeros(1)
        for uniform in shifted_net(len(self._centre), _LATER, rng):
            axis = len(self._centre) - 1 - len(self._tables)
            grid = self._grids[axis]
            places = self._coordinates(axis, grid)
            factors = later * self._factor(axis, np.linspace(places[0], places[-1], _KNOTS))[:, None]
            spline, weights = basis((places - places[0]) / np.ptp(places)).T, special.softmax(logs)
            self._tables.insert(
                0, _Table(factors.reshape(-1, later.shape[1]).T, weights.astype(np.float32), spline)
            )
            wide = _normalised(grid, 0.75 * np.log(self._marginals[None, axis]))
            drawn, density = _inverted(grid, wide, uniform)
            later = later * self._factor(axis, self._coordinates(axis, drawn))
            logs = logs + np.interp(drawn, grid, self._profiles[axis]) - np.log(density)

    def _coordinates(self, axis: int, positions: Floats) -> Floats:
        """In which the likelihood is smooth: straight in a small variance, and in the log of a large one."""
        logs, origin, unit = (
            np.logaddexp(each, _SMALL) for each in (positions - self._centre[axis], 0, self._width[axis])
        )
        return np.asarray(_REACH * np.tanh((logs - origin) / (unit - origin) / _REACH))

    def _factor(self, axis: int, coordinates: Floats) -> Floats:
        """In single precision, which is twice as quick. Its errors only make the proposal a little worse."""
        return self._correction.factor(axis, coordinates.astype(np.float32))


def _normalised(grid: Floats, logs: Floats) -> Floats:
    density = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -100))
    return np.asarray(density / ((density[:, 1:] + density[:, :-1]) @ np.diff(grid) / 2)[:, None])


def _inverted(grid: Floats, density: Floats, uniform: Floats) -> tuple[Floats, Floats]:
    """Draws and their density, which is straight between the nodes. It has a row for each, or one for all."""
    steps, row = np.diff(grid), np.arange(len(density))
    masses = (density[:, 1:] + density[:, :-1]) * (steps / 2)
    below, uniform = masses.cumsum(axis=1), np.clip(uniform, 1e-12, 1 - 1e-12)
    cell = (below >= uniform[:, None]).argmax(axis=1)
    share = np.clip(1 - (below[row, cell] - uniform) / masses[row, cell], 0, 1)
    left, right = density[row, cell], density[row, cell + 1]
    own = np.sqrt(left**2 * (1 - share) + right**2 * share)
    return grid[cell] + steps[cell] * share * (left + right) / (left + own), own
