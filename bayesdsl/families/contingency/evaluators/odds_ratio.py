"""The posterior of the odds ratio of a 2 x 2 table."""

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.estimation import estimate
from bayesdsl.numerics.logs import log_sum
from bayesdsl.numerics.quadrature import Mark, integrate
from bayesdsl.numerics.special import log_beta_ratio
from bayesdsl.results.records import Estimate

_WIDTHS = np.linspace(-30, 30, 241)[:, None, None]  # a log-beta's tail may be only exponential
_ENDLESS = np.full(1, np.inf)


def odds_ratio(shapes: Floats, level: float) -> Estimate | None:
    """Posterior quantiles of p11 p22 / (p12 p21), for Dirichlet cells whose `shapes` are at least 1.

    Its log is the difference of the rows' logits, which are independent logits of beta variables.
    Their densities are convolved by the trapezoid rule, on the narrower one's nodes.
    """
    modes, widths = np.log(shapes[:, 0] / shapes[:, 1]), np.sqrt((1 / shapes).sum(axis=1))
    narrow, wide = np.argsort(widths)
    offsets = widths[narrow] * _WIDTHS
    weights = log_beta_ratio(shapes[narrow, 0], shapes[narrow, 1], modes[narrow], offsets)

    def log_density(_: Ints, shift: Floats) -> Floats:
        steps = offsets + (narrow - wide) * shift
        return log_sum(weights + log_beta_ratio(shapes[wide, 0], shapes[wide, 1], modes[wide], steps), axis=0)

    whole = integrate(log_density, -_ENDLESS, _ENDLESS, [Mark(np.zeros(1), np.full(1, np.hypot(*widths)))])
    return estimate(whole, level, lambda shift: np.exp(modes[0] - modes[1] + shift))
