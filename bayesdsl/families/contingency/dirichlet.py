"""The symmetric Dirichlet prior on the shares of a table's cells, or of one variable's categories."""

import numpy as np
from scipy import special

from bayesdsl.arrays import Floats
from bayesdsl.families.contingency import CONCENTRATION
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.notation import applied
from bayesdsl.results.records import Estimate, PriorUsed, quantile_levels
from bayesdsl.results.robustness import PriorWidth

_MULTIPLES = np.array([0.25, 0.5, 1, 2, 4, 8, 16, 32])  # of the concentration, to check robustness


def prior(rows: Rows, hypothesis: str) -> PriorUsed:
    concentration = rows.constant(CONCENTRATION.name) or CONCENTRATION.name
    return PriorUsed(("p", "~", *applied("dirichlet", concentration)), hypothesis, default=concentration == 1)


def width(rows: Rows) -> PriorWidth:
    name, domain = CONCENTRATION.name, CONCENTRATION.domain
    return PriorWidth(name, rows[name][0], _MULTIPLES, least=domain.low, most=domain.high)


def shares(shapes: Floats, level: float) -> Estimate:
    """Posterior quantiles of each cell's proportion within its row, given Dirichlet(`shapes`) cells."""
    others = shapes.sum(axis=1, keepdims=True) - shapes
    return Estimate(*(special.betaincinv(shapes, others, p).ravel() for p in quantile_levels(level)))
