"""Short ways to write the core's inputs."""

import numpy as np

from bayesdsl.evaluators.parameter.core import evaluate
from bayesdsl.evaluators.parameter.hypotheses import Point, Prior, Region
from bayesdsl.evaluators.parameter.t_test import TTest

INF = np.inf


def floats(values):
    return np.atleast_1d(np.asarray(values, dtype=float))


def point(value):
    return Point(floats(value))


def region(name, arguments, *intervals, link=None):
    ends = tuple((floats(low), floats(high)) for low, high in intervals or [(-INF, INF)])
    return Region(ends, Prior(name, tuple(map(floats, arguments)), link))


def one_sample(t, n):
    return TTest(floats(t), floats(n), floats(n) - 1)


def log_bf(likelihood, null, alternative):
    """The log Bayes factors, which must claim to be accurate."""
    evidence = evaluate(likelihood, [null, alternative])
    value = evidence.log_marginal[:, 1] - evidence.log_marginal[:, 0]
    assert (evidence.error < 1e-8 * np.maximum(1, np.abs(value))).all()
    return value
