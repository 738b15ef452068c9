"""A contrast of a model's effects, as the likelihood of one parameter.

At each of a few values, the model is integrated with its effects conditioned on the contrast. A spline joins
the results, and values are added wherever it is in doubt.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from bayesdsl.arrays import Array, Columns, Floats
from bayesdsl.evaluators.parameter.classical import z_columns
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.progress import Advance, share
from bayesdsl.numerics.quadrature import Mark

_STEPS = (0, 1.2, -1.2, 3, -3, 6, -6)  # from the posterior median, in its SDs on that side
_MOST_VALUES = 40
_FALL = 2.0  # of a log likelihood on both sides of a peak, far beyond the error of its values
_COMPRESSED = 200.0  # a log likelihood that falls further is compressed, lest the spline ring


class Curve:
    """The log likelihood of one contrast, which is about 0 at its highest."""

    def __init__(
        self,
        function: Callable[[float, float, Advance], tuple[float, float]],
        quantiles: Floats,
        aim: float,
        advance: Advance,
    ) -> None:
        """`function` gives the log likelihood and its error. The `quantiles` are 16, 50 and 84%."""
        (low, middle, high), found = quantiles.tolist(), dict[float, tuple[float, float]]()

        def at(value: float, aim: float) -> tuple[float, float]:
            return function(value, aim, share(advance, min(len(found), len(_STEPS)), len(_STEPS) + 1))

        for step in _STEPS:
            value = middle + step * (high - middle if step > 0 else middle - low)
            if abs(value) > 0.3 * min(high - middle, middle - low):  # else 0 will stand for it
                found[value] = at(value, aim * min(np.exp(step**2 / 3), 30))
        found[0.0] = at(0.0, aim)

        while True:
            values = np.array(sorted(found))
            logs, errors = np.array([found[value] for value in values]).T
            logs = np.maximum(logs - logs.max(), -1e12)
            cubic, quintic = (
                scipy.interpolate.make_interp_spline(values, np.arcsinh(logs / _COMPRESSED), k)
                for k in (3, 5)
            )
            between = (values[1:] + values[:-1]) / 2
            # What matters is the error of the likelihood's integral, so each stretch counts by its share.
            mass = np.exp(np.maximum(logs[1:], logs[:-1])) * np.minimum(np.diff(values) / (high - low), 1)
            doubt = _COMPRESSED * np.abs(cubic(between) - quintic(between)) * mass
            if doubt.max() < aim or len(values) >= _MOST_VALUES:
                break
            value = float(between[doubt.argmax()])
            found[value] = at(value, aim / max(mass[doubt.argmax()], 0.03))
        self._spline, self._ends, self._width = cubic, values[[0, -1]], (high - low) / 2
        self.error = float(np.hypot(found[0.0][1], (errors * np.exp(logs)).max()) + doubt.max() / 4)

    def __call__(self, position: Floats) -> Floats:
        """Beyond its ends it falls as a normal curve would, or stays level if it has levelled off."""
        within = np.clip(position, *self._ends)
        compressed, past = self._spline(within), np.abs(position - within)
        slope = _COMPRESSED * np.cosh(compressed) * self._spline(within, 1) * np.sign(position - within)
        steepening = np.minimum(past / np.abs(within - self._ends.mean() + 1e-300) / 2, 1e6)
        return np.asarray(
            _COMPRESSED * np.sinh(compressed) + np.clip(slope, -1e12, 0) * past * (1 + steepening)
        )


@dataclass(frozen=True)
class Contrasts(Likelihood):
    median: Floats  # of the posterior
    se: Floats
    curves: Array  # a `Curve` for each row

    @property
    def estimate(self) -> Floats:
        """Where the likelihood is highest. NaN if it never falls again, as with separated data."""
        best, top, ends = self._highest()
        return np.where(top - ends > _FALL, best, np.nan)

    def peak(self) -> Mark:
        return Mark(self.median, self.se)

    def log_likelihood(self, position: Floats) -> Floats:
        return np.column_stack([curve(own) for curve, own in zip(self.curves, position.T, strict=True)])

    def error(self) -> Floats:
        return np.array([curve.error for curve in self.curves])

    def classical(self, null: Floats, side: int) -> Columns:
        """The signed root of the likelihood ratio, which unlike Wald's z holds up under separation."""
        best, top, _ = self._highest()
        fall = top - self.log_likelihood(null + np.zeros((1, len(self))))[0]
        return z_columns(np.sign(best - null) * np.sqrt(2 * np.maximum(fall, 0)), side)

    def _highest(self) -> tuple[Floats, Floats, Floats]:
        """Where the log likelihood is highest, its value there, and the higher of its values far away."""
        grid = self.median + self.se * np.sinh(np.linspace(-4, 4, 4001))[:, None]
        logs = self.log_likelihood(grid)
        best = np.take_along_axis(grid, logs.argmax(axis=0)[None], axis=0)[0]
        return best, logs.max(axis=0), logs[[0, -1]].max(axis=0)
