"""The posterior of an orthogonal model that is fitted to the true one: given tau, its g's are independent."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.lattice import Axis, Likelihood, Nodes, Peak, Precision, precision_window
from bayesdsl.numerics import chebyshev, gauss
from bayesdsl.numerics.lattice_rules import lattice_points
from bayesdsl.numerics.logs import log_sum
from bayesdsl.numerics.stirling import LOG_ROOT_TWO_PI

_TINY = 1e-12
_CUT = 45.0  # below its peak, where a table ends: the true posterior has heavier tails
_NEGLIGIBLE = 22.0  # below the peak of the precision, where its window may end
_FITS = 11  # precisions at which the anchors are found; series give them in between
_REACH = 1.7  # standard deviations from an anchor, where the likelihood is matched


class Fit(NamedTuple):
    """At each of some precisions: the likelihood at an anchor, and how it changes with each g alone.

    Multiplying a g by 1 + x adds rank ln(1 + weight x) to ln det(V) and takes pull x / (1 + bend x) from Q,
    exactly so if the term's eigenvalues are equal. Arrays after `unexplained` are shaped (precisions, g's).
    """

    log_det: Floats
    unexplained: Floats
    anchor: Floats
    rank: Floats
    weight: Floats
    pull: Floats
    bend: Floats

    @classmethod
    def through(cls, likelihood: Likelihood, anchor: Floats, reach: Floats) -> "Fit":
        """Match the likelihood at the anchors and `reach` to either side of them in each ln g."""
        count = anchor.shape[1]
        moves = np.vstack([np.zeros(count), np.eye(count), -np.eye(count)])
        points = (anchor[:, None] * np.exp(moves * reach[:, None])).reshape(-1, count)
        log_det, unexplained = (each.reshape(len(anchor), -1) for each in likelihood.at(points))
        above, below = np.expm1(reach), -np.expm1(-reach)

        up, down = np.split(
            np.maximum((log_det[:, 1:] - log_det[:, :1]) * moves[1:].sum(axis=1), _TINY), 2, axis=1
        )
        least = np.minimum(np.expm1(up / likelihood.widths) / above, 1 - _TINY)  # at the full rank
        weight = least
        for _ in range(4):  # Newton's method, with the root at 0 divided out
            value = down * np.log1p(weight * above) + up * np.log1p(-weight * below)
            slope = down * above / (1 + weight * above) - up * below / (1 - weight * below) - value / weight
            weight = np.clip(weight - value / np.minimum(slope, -(_TINY**3)), least, 1 - _TINY)
        rank = up / np.log1p(weight * above)

        falls = (1 - unexplained[:, 1:] / unexplained[:, :1]) * moves[1:].sum(axis=1)
        up, down = np.split(np.maximum(falls, _TINY**2), 2, axis=1)
        pull = up * down * (above + below) / (above * below * (up + down))
        bend = (above * down - below * up) / (above * below * (up + down))
        # A slight bend is lost in the rounding of Q. It is the weight, if the eigenvalues are equal.
        bend = np.minimum(np.maximum(np.where(weight < 0.01, weight, bend), pull), 1 - _TINY)
        return cls(log_det[:, 0], unexplained[:, 0], anchor, rank, weight, pull * unexplained[:, :1], bend)


class Conditionals:
    """Each g's posterior under a `Fit`, in tables shaped (precisions, g's, `count` even steps in ln g)."""

    def __init__(
        self,
        likelihood: Likelihood,
        axes: Sequence[Axis],
        tau: Floats,
        anchor: Floats,
        spread: Floats,
        count: int,
    ) -> None:
        fit = Fit.through(likelihood, anchor, _REACH * spread)
        self._likelihood, self.fit, self.tau = likelihood, fit, tau
        squares, shapes = np.array([(axis.scale**2, axis.shape) for axis in axes]).T
        prior, steps = np.log(squares / fit.anchor), np.linspace(0, 1, count)
        low = prior - np.log(2 * shapes + 6 * np.sqrt(shapes) + 2 * _CUT)
        effects = (1 + 2 * tau[:, None] * fit.pull / fit.bend) / fit.weight
        length = np.log(np.exp(prior) + effects) + 2 * _CUT / (1 + fit.rank) + 1 - low
        while True:  # close in on the mass
            self.moves = low[..., None] + length[..., None] * steps  # in ln g, from the anchor
            self.ratio, position = np.exp(self.moves), prior[..., None] - self.moves
            logs = self.log_likelihood(self.ratio) + (position - np.exp(position)) / 2
            kept = logs >= logs.max(axis=2, keepdims=True) - _CUT
            first = np.maximum(kept.argmax(axis=2) - 1, 0)
            last = np.minimum(count - kept[..., ::-1].argmax(axis=2), count - 1)
            if (last - first).min() > 0.65 * count:
                break
            low, length = low + length * steps[first], length * steps[last - first]
        total = log_sum(logs, axis=2)
        self.chances = np.exp(np.maximum(logs - total[..., None], -300))
        # The integrand over the g's, at each ln tau.
        shape, masses = likelihood.df / 2, total + np.log(length / (count - 1)) - LOG_ROOT_TWO_PI
        self.log_mass: Floats = masses.sum(axis=1) - fit.log_det / 2 - tau * fit.unexplained
        self.log_mass += shape * np.log(tau) - math.lgamma(shape)

    def log_likelihood(self, ratio: Floats) -> Floats:
        """The change when each g is its anchor times this."""
        rank, weight, pull, bend = (each[..., None] for each in self.fit[3:])
        gain = self.tau[:, None, None] * pull * (ratio - 1) / (1 - bend + bend * ratio)
        logs: Floats = gain - rank / 2 * np.log(1 - weight + weight * ratio)
        return logs

    def log_gain(self, rows: Ints, g: Floats) -> Floats:
        """The true log likelihood at these g's, less that at the anchors of these precisions."""
        log_det, unexplained = self._likelihood.at(g)
        gain: Floats = self.tau[rows] * (self.fit.unexplained[rows] - unexplained)
        return gain + (self.fit.log_det[rows] - log_det) / 2

    def centres(self) -> tuple[Floats, Floats]:
        """The move to the g's whose shrinkage is the average, and the spread of the moves."""
        weight, mean = self.fit.weight[..., None], np.vecdot(self.chances, self.moves)
        shrunk = self.chances / (1 - weight + weight * self.ratio)
        variance = np.vecdot(self.chances, np.square(self.moves - mean[..., None]))
        return np.log(np.vecdot(shrunk, self.ratio) / shrunk.sum(axis=2)), np.sqrt(np.minimum(variance, 4))


class Surrogate:
    """Precisions are given by x in [-1, 1], which spans their window in ln tau. All is smooth in x."""

    def __init__(self, likelihood: Likelihood, axes: Sequence[Axis], peak: Peak) -> None:
        self.likelihood, self.axes = likelihood, axes
        precision, x = Precision.of(likelihood.df), chebyshev.points(_FITS)
        window = precision_window(precision, peak)
        self._ends = math.log(precision.shape) + precision.step * np.array([window.start, window.stop - 3])
        anchor = np.tile(np.log(peak.g), (_FITS, 1))
        spread = np.tile([min(2 * axis.step, 1) for axis in axes], (_FITS, 1))
        self.x = np.linspace(-1, 1, 200)
        for _ in range(12):
            tau = self.tau(x)
            for attempt in range(12):
                given = Conditionals(likelihood, axes, tau, np.exp(anchor), spread, 48)
                moves, spread = given.centres()
                # Overlapping terms all answer the same shortfall, and overshoot together.
                anchor = anchor + np.clip(moves, -3, 3) * (1 if attempt < 2 else 0.6)
                if np.abs(moves / spread).max() < 0.3:
                    break
            mass = given.log_mass
            self._series = chebyshev.transform(_FITS) @ np.column_stack(
                [mass - mass.max(), anchor, np.log(spread)]
            )
            logs = self._at(self.x)[:, 0]
            kept = self.x[logs > logs.max() - _NEGLIGIBLE - 4]
            cut = logs[[0, -1]] > logs.max() - _NEGLIGIBLE
            if not cut.any() and kept[-1] - kept[0] > 1.2:
                break
            ends = np.where(cut, [-1.6, 1.8], kept[[0, -1]] + [-0.01, 0.01])
            moved = ends.mean() + np.ptp(ends) / 2 * x
            anchor = np.column_stack([np.interp(moved, x, each) for each in anchor.T])
            self._ends = np.log(self.tau(ends))
        else:
            raise np.linalg.LinAlgError
        self._log_density = logs

    def rules(self, orders: Sequence[int]) -> tuple[Floats, Floats, Floats]:
        """Gauss rules for an integral over ln tau: the nodes in their own variable, as x, and log weights.

        That variable is tau^(-1/3), which stays bounded in the long tail of a saturated model.
        """
        total, radius = log_sum(self._log_density), np.ptp(self._ends) / 2
        chances = np.exp(np.maximum(self._log_density - total, -300))
        nodes, logs = gauss.rules(np.expm1(-radius / 3 * self.x), chances, orders)
        x = np.log1p(nodes) / (-radius / 3)
        return nodes, x, logs + total + math.log(radius * (self.x[1] - self.x[0])) - self._at(x)[:, 0]

    def tau(self, x: Floats) -> Floats:
        tau: Floats = np.exp(self._ends.mean() + np.ptp(self._ends) / 2 * x)
        return tau

    def _at(self, x: Floats) -> Floats:
        """The log density of ln tau but for a constant, then each ln anchor, then each ln spread."""
        values: Floats = chebyshev.basis(x, _FITS).T @ self._series
        return values

    def given(self, x: Floats) -> Conditionals:
        anchor, spread = np.split(np.exp(self._at(x)[:, 1:]), 2, axis=1)
        return Conditionals(self.likelihood, self.axes, self.tau(x), anchor, spread, 160)

    def underrates(self, peak: Peak) -> bool:
        """Whether this mode is beyond the window, or has clearly more mass than the surrogate gives it."""
        x = (math.log(self.likelihood.df / 2 / peak.unexplained) - self._ends.mean()) / (
            np.ptp(self._ends) / 2
        )
        if abs(x) > 1:
            return True
        given = self.given(np.array([x]))
        fitted = given.log_likelihood((peak.g / given.fit.anchor)[..., None]).sum()
        return bool(given.log_gain(np.zeros(1, np.intp), peak.g[None])[0] > fitted + 1)

    def sample(self, size: int) -> Nodes:
        """A weighted sample of the true posterior, by a lattice rule of this size."""
        _, x, log_weights = self.rules([8])
        given, uniform = self.given(x), lattice_points(size, len(self.axes) + 1, 0)
        log_weights += given.log_mass
        rows = np.searchsorted(np.exp(log_weights - log_sum(log_weights)).cumsum()[:-1], uniform[:, 0])
        # One search serves every table, once each is lifted above the one before.
        tables = np.arange(given.fit.anchor.size).reshape(given.fit.anchor.shape)
        ladder = given.chances.cumsum(axis=2) + 2 * tables[..., None]
        places = np.searchsorted(ladder.ravel(), uniform[:, 1:] + 2 * tables[rows])
        g = given.fit.anchor[rows] * given.ratio.take(places)
        logs = given.log_gain(rows, g) - given.log_likelihood(given.ratio).take(places).sum(axis=1)
        return Nodes(g, np.exp(logs - log_sum(logs)))
