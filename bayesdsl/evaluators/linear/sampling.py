"""The sum over the nodes of many g's, by quasi-Monte Carlo importance sampling with fixed shifts."""

import math
from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.groups import totals
from bayesdsl.evaluators.linear.lattice import AXIS_ERROR, Axis, Integral, Likelihood, Nodes, Peak
from bayesdsl.evaluators.linear.mixture import BLOCK, Mixture
from bayesdsl.evaluators.linear.surrogate import Target
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.lattice_rules import SIZES
from bayesdsl.numerics.logs import log_sum

_REPLICATES = 12
_MOST = 500_000  # points in all the copies of a rule
_STANDARD_ERRORS = 4.0  # in the reported error: Student's t with 11 df exceeds this twice in a thousand
_UNSEEN = 1e-4  # what the slight parts that the mixture leaves out may add up to
_CLOSE = 1.3  # times the tolerance: doubling the copies then does it, at half the cost of a larger rule
_LONG = 12_000  # points in a rule; from here on, improving the mixture first saves time


def integrate(likelihood: Likelihood, axes: Sequence[Axis], peak: Peak, tolerance: float) -> Integral:
    """Take larger rules, or more copies of one, until the error is within `tolerance` or out of reach."""
    mixture, improved = Mixture(Target(likelihood, axes), peak), False
    level = SIZES.index(541 if mixture.overlaps else 61)
    estimates = _estimates(mixture, SIZES[level], range(_REPLICATES))
    while True:
        total = float(log_sum(estimates)) - math.log(len(estimates))
        error = _STANDARD_ERRORS * float(np.exp(estimates - total).std(ddof=1)) / math.sqrt(len(estimates))
        if mixture.overlaps:  # the proposals may be far off in a corner that no point has visited
            error += max(_UNSEEN, 2 / (SIZES[level] * len(estimates)))
        # Not even an error that fell as fast as 1 / points would get there.
        hopeless = SIZES[level] * len(estimates) * error / tolerance > (_MOST if improved else math.inf)
        if error <= tolerance or hopeless:
            return Integral(total, error + (len(axes) + 1) * AXIS_ERROR)
        if error < _CLOSE * tolerance and len(estimates) == _REPLICATES:
            more = range(len(estimates), len(estimates) + _REPLICATES)
            estimates = np.append(estimates, _estimates(mixture, SIZES[level], more))
            continue
        if not improved and SIZES[level] * error / tolerance > _LONG:
            mixture.improve()
            improved = True
        level = min(level + min(3, math.ceil(math.log2(error / tolerance))), len(SIZES) - 1)
        estimates = _estimates(mixture, SIZES[level], range(_REPLICATES))


def _estimates(mixture: Mixture, size: int, replicates: range) -> Floats:
    batches = (replicates[some] for some in slices(len(replicates), BLOCK // size))
    return np.concatenate(
        [log_sum(mixture.sample(size, each)[1].reshape(len(each), -1), 1) for each in batches]
    )


def nodes(likelihood: Likelihood, axes: Sequence[Axis], peak: Peak, size: int) -> Nodes:
    """A weighted sample of the posterior, from about `size` points."""
    target = Target(likelihood, axes)
    points, log_weights = Mixture(target, peak).sample(size, range(1))
    distinct, merged = np.unique(points[:, :-1], axis=0, return_inverse=True)
    weights = totals(merged.ravel(), np.exp(log_weights - log_sum(log_weights)))
    return Nodes(target.g(distinct), weights)
