import numpy as np
import pytest
from scipy import special, stats

from bayesdsl.numerics import gauss
from bayesdsl.numerics.logs import log_sum
from bayesdsl.numerics.mixtures import Mixture
from bayesdsl.numerics.sparse_grids import ORDERS, stages

_RULES = [special.roots_hermitenorm(order) for order in ORDERS]
X = np.concatenate([nodes for nodes, _ in _RULES])
LOG_WEIGHTS = np.concatenate([np.log(weights / weights.sum()) for _, weights in _RULES])


def test_the_gauss_rules_of_a_normal_table_are_hermites():
    x = np.linspace(-14, 14, 200)
    nodes, log_weights = gauss.rules(np.array([x, 2 * x]), special.softmax(-x * x / 2), ORDERS[:7])
    assert nodes == pytest.approx(np.outer([1, 2], X[: nodes.shape[1]]), abs=1e-10)
    assert log_weights[1] == pytest.approx(LOG_WEIGHTS[: nodes.shape[1]], abs=1e-9)


@pytest.mark.parametrize("count", [2, 6, 25])
def test_a_chain_of_linked_normal_variables(count):
    """E exp(x' A x / 2) is det(I - A)^(-1/2). The links close a ring, and the first variable touches all."""
    links = 0.04 * np.roll(np.eye(count), 1, axis=1)
    links[0] += 0.02

    def log_terms(nodes):
        return LOG_WEIGHTS[nodes[:, 1:]].sum(axis=1) + ((X[nodes] @ links) * X[nodes]).sum(axis=1)

    expected = -np.linalg.slogdet(np.eye(count) - links - links.T)[1] / 2
    for stage in stages(log_terms, count, X, LOG_WEIGHTS[-ORDERS[-1] :]):
        assert abs(stage.log_value - expected) < stage.error + stage.lasting
        if stage.error < 1e-6:
            break
    assert stage.points < 200_000


def test_a_mixture_finds_and_integrates_two_skewed_modes():
    mixture = Mixture(np.array([[0.0, 0, 0], [9, 9, 0]]), np.ones((2, 3)))
    for size in (257, 257, 541, 4001):
        points, log_density = mixture.draw(size, 8)
        modes = [stats.gumbel_r.logpdf(points, centre).sum(axis=1) for centre in ([1, 0, 0], [10, 8, 1])]
        log_weights = np.logaddexp(modes[0], modes[1] + np.log(0.01)) - log_density
        mixture.fit(points, log_weights, grow=True)
    assert log_sum(log_weights) - np.log(8) == pytest.approx(np.log(1.01), abs=5e-4)
