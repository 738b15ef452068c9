import math

import numpy as np
import pytest
from scipy import special, stats

from bayesdsl.evaluators.linear.lattice import DROP, Axis, Precision, reach, step, widened

SHAPES = [0.5, 1, 2.5, 40, 1e4, 5e6]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_step_meets_its_bound(shape):
    aliased = special.loggamma(shape + 2j * math.pi / step(shape)).real - special.gammaln(shape)
    assert aliased == pytest.approx(-DROP, abs=0.2)


@pytest.mark.parametrize("shape", SHAPES)
def test_nothing_lies_beyond_the_reach(shape):
    below, above = reach(shape)
    assert stats.gamma.logcdf(shape * math.exp(-below), shape) < -DROP
    assert stats.gamma.logsf(shape * math.exp(above), shape) < -DROP


@pytest.mark.parametrize("unexplained", [1, 0.3, 1e-9])
def test_the_precision_integrates_to_a_power(unexplained):
    precision, nodes = Precision.of(11), np.arange(-100, 200)
    total = special.logsumexp(precision.log_weight(nodes) - precision.tau(nodes) * unexplained)
    assert total == pytest.approx(-5.5 * math.log(unexplained), abs=1e-8)


def test_a_window_that_misses_the_mass_grows_to_hold_it():
    axis = Axis.of(0.5, 1)

    def prior(nodes):
        weights = np.exp(axis.log_weight(np.array(nodes[0])))
        return weights.sum(), [weights / weights.sum()]

    assert widened([axis], [range(30, 34)], prior) == pytest.approx(1, abs=1e-8)
