"""Which of several proportions is the highest, under independent uniform priors."""

import numpy as np
from scipy import special

from bayesdsl.arrays import Columns, Floats, Ints
from bayesdsl.numerics.axes import LOGIT
from bayesdsl.numerics.quadrature import Mark, integrate
from bayesdsl.numerics.special import log_beta_kernel
from bayesdsl.numerics.stirling import log_beta_peak


def best_arm(successes: Floats, n: Floats) -> Columns:
    """Each arm's probability of being the best, and the proportion expected to be lost by choosing it.

    With F the posterior distribution functions, and G the product of those of the other arms,
    these are the integrals of G dF and of F (1 - G) dp.
    """
    a, b = successes + 1, n - successes + 1
    centre, width = np.log(a / b), np.sqrt(1 / a + 1 / b)

    def log_below(arms: Ints, logit: Floats) -> tuple[Floats, Floats]:
        """ln F and ln G."""
        logs = np.log(special.betainc(a, b, special.expit(logit)[..., None]))
        own = np.arange(len(a)) == arms[:, None]
        return logs.sum(axis=-1, where=own), logs.sum(axis=-1, where=~own)

    def log_winning(arms: Ints, logit: Floats) -> Floats:
        log_density = log_beta_kernel(a[arms], b[arms], logit) + log_beta_peak(a[arms], b[arms])
        return log_density + log_below(arms, logit)[1]

    def log_losing(arms: Ints, logit: Floats) -> Floats:
        own, others = log_below(arms, logit)
        return np.asarray(own + np.log(-np.expm1(others)) + LOGIT.log_slope(logit))

    leader, ends = centre.argmax(), np.full(1, 40.0)
    marks = [Mark(centre, width), Mark(centre[[leader]], width[[leader]])]
    winning, losing = (
        np.exp(integrate(log_f, -ends, ends, marks).log_value) for log_f in (log_winning, log_losing)
    )
    return {"probability_best": winning, "expected_loss": losing}
