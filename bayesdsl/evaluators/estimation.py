"""A posterior median and credible interval, from the integral of a posterior density."""

from collections.abc import Callable

from bayesdsl.arrays import Floats
from bayesdsl.numerics.quadrature import Integral
from bayesdsl.numerics.quantiles import invert
from bayesdsl.results.records import Estimate, quantile_levels

TOLERANCE = 1e-4  # in the posterior's mass; past it there is no estimate


def estimate(whole: Integral, level: float, transform: Callable[[Floats], Floats]) -> Estimate | None:
    """The median and credible interval of an increasing `transform` of the variable of integration."""
    if not whole.error[0] < TOLERANCE:
        return None
    return Estimate(*transform(invert(whole.pieces, whole.log_value, quantile_levels(level)).T))
