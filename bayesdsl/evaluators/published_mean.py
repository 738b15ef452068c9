"""The formula behind Tables 5-7 of the Bayes-factor paper, kept so that they can be reproduced."""

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.results.evidence import Evidence


def published_evidence(xbar: Floats, n: Floats) -> Evidence:
    """Takes exp(-n xbar / 2) / sqrt(2 pi n) as P(H0 | x), as the tables do.

    The formula is inferred from the 15 printed values. It is not a posterior probability under any prior.
    """
    log_null = -n * xbar / 2 - np.log(2 * np.pi * n) / 2
    return Evidence(np.column_stack([log_null, np.log1p(-np.exp(log_null))]), np.zeros(len(n)), "published")
