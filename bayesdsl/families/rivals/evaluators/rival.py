"""What a rival distribution provides, and the integrals over a shape parameter that several share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.families.rivals.evaluators.sample import Samples
from bayesdsl.numerics.quadrature import Integral, Mark, integrate
from bayesdsl.numerics.quantiles import invert
from bayesdsl.numerics.roots import newton

_TAIL = 1e-7  # of the shape's posterior, left out at each end of the trapezoid rule
_FARTHEST = 600.0  # in the log of a ratio; a quantile beyond it is 0 or infinite


class Rival(ABC):
    """One candidate distribution, fitted to samples that lie within its support."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples

    def check(self) -> None:  # noqa: B027
        """Refuse samples whose marginal likelihood is infinite."""

    @abstractmethod
    def log_marginal(self, n_eff: Floats) -> tuple[Floats, Floats]:
        """ln of the integral of prior x likelihood^(n_eff / n), and its error of quadrature."""

    @abstractmethod
    def fit(self) -> Columns:
        """Maximum likelihood estimates, named as R names them."""

    @abstractmethod
    def quantiles(self, p: Floats) -> Columns:
        """Posterior quantiles of the parameters, for a single sample, under the reference prior."""

    @abstractmethod
    def cdf(self, x: Floats) -> Floats:
        """The fitted distribution function of a single sample."""


class WithShape(Rival):
    """A family whose mean or scale integrates out in closed form, leaving its log shape."""

    @abstractmethod
    def profile(self, rows: Ints, shape: Floats) -> Floats:
        """The profile log likelihood of the shape, per observation and up to a constant."""

    @abstractmethod
    def log_remainder(self, rows: Ints, shape: Floats, n_eff: Floats) -> Floats:
        """The rest of the log integrand beside n_eff x `profile`: the prior and the closed-form integral."""

    @abstractmethod
    def guess(self) -> tuple[Floats, Floats | float]:
        """A starting value for the log shape, and a bound on its distance from the maximum."""

    @cached_property
    def shape(self) -> Floats:
        """The maximum likelihood estimate of the shape."""
        rows, step = np.arange(len(self.samples.n)), 1e-4

        def descent(log_shape: Floats) -> tuple[Floats, Floats]:
            before, at, after = self.profile(rows, np.exp(log_shape + np.array([[-step], [0], [step]])))
            return (before - after) / (2 * step), (2 * at - before - after) / step**2

        start, reach = self.guess()
        return np.exp(newton(descent, start - reach, start + reach, start, 1e-6))

    def over_shape(self, n_eff: Floats) -> tuple[Floats, Floats]:
        integral = self._integral(n_eff)
        return integral.log_value, integral.error

    def shape_quantiles(self, p: Floats) -> Floats:
        whole = self._posterior
        log_shape: Floats = invert(whole.pieces, whole.log_value, p.tolist())[0]
        return np.exp(log_shape)

    def ratio_quantiles(
        self,
        p: Floats,
        given: Callable[[Floats], Callable[[Floats], Floats]],
        width: Floats,
        nodes: int = 200,
    ) -> Floats:
        """Posterior quantiles of the mean or scale over its estimate. `width` is about the SE of its log.

        `given(shapes)` is the distribution function of that log at each of a column of shapes. Its mean over
        the shape's posterior, by the trapezoid rule, is inverted on the probit scale, where it is straight.
        """
        least, most = np.log(self.shape_quantiles(np.array([_TAIL, 1 - _TAIL])))
        log_shape = np.linspace(least, most, nodes)[:, None]
        log_weight = self._log_density(self.samples.n, np.zeros(1, np.intp), log_shape)[:, 0]
        weight, cdf = np.exp(log_weight - np.logaddexp.reduce(log_weight)), given(np.exp(log_shape))
        target, step = special.ndtri(p), 1e-3 * width

        def excess(log_ratio: Floats) -> tuple[Floats, Floats]:
            at, after = (special.ndtri(np.minimum(weight @ cdf(log_ratio + by), 1)) for by in (0, step))
            return at - target, (after - at) / step

        reach = np.full(len(p), _FARTHEST)
        log_ratio = newton(excess, -reach, reach, width * target, 1e-6 * width)
        return np.exp(np.where(np.abs(log_ratio) < _FARTHEST - 1, log_ratio, np.copysign(np.inf, log_ratio)))

    @cached_property
    def _posterior(self) -> Integral:
        return self._integral(self.samples.n)

    def _log_density(self, n_eff: Floats, rows: Ints, log_shape: Floats) -> Floats:
        shape = np.exp(log_shape)
        return n_eff[rows] * self.profile(rows, shape) + self.log_remainder(rows, shape, n_eff[rows])

    def _integral(self, n_eff: Floats) -> Integral:
        mark = Mark(np.log(self.shape), 1.5 / np.sqrt(n_eff))
        # Every tail falls at least as shape^(1/2) does, so nothing lies beyond these ends.
        ends = np.minimum(mark.centre, 0) - 70, np.maximum(mark.centre, 0) + 70
        return integrate(partial(self._log_density, n_eff), *ends, [mark])
