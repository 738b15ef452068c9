"""Fixed rules for integrating out an intercept, whose log likelihood is a sum of terms ln(1 + e^x)."""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from bayesdsl.arrays import Floats
from bayesdsl.numerics.trapezoid import stretched


def _hermite(count: int) -> tuple[Floats, Floats]:
    nodes, weights = hermegauss(count)
    return nodes, weights * np.exp(nodes**2 / 2)


# Nodes and weights for an integrand of unit width, each with the greatest true width for which it is good
# to 1e-9. The width decides because no derivative of the log integrand much exceeds the second.
RULES = ((0.03, _hermite(8)), (0.15, _hermite(16)), (0.3, _hermite(26)), (0.55, stretched(0.47, 19, 5)))
