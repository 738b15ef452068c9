import numpy as np
import pytest
from scipy import stats

from bayesdsl.evaluators.concordance import running_tau_b, tau_b
from bayesdsl.evaluators.parameter.kendall import Kendall


@pytest.mark.parametrize("groups", [1, 2, 9])
@pytest.mark.parametrize("levels", [2, 5, 20, 10**9])
def test_tau_b_and_its_p_value_agree_with_scipy_in_every_group(groups, levels):
    rng = np.random.default_rng(groups + levels)
    x, noise = rng.integers(0, levels, (2, 400)).astype(float)
    y, group = x + 3 * noise, rng.integers(0, groups, 400)
    tau, se = tau_b(x, y, group, groups)
    p_value = Kendall(tau, np.bincount(group), se).classical(np.zeros(1), 0)["p_value"]
    expected = [stats.kendalltau(x[group == g], y[group == g], method="asymptotic") for g in range(groups)]
    assert np.column_stack([tau, p_value]) == pytest.approx(np.array(expected), rel=1e-11, abs=0)


def test_equal_values_in_different_groups_are_not_ties():
    x = np.concatenate([np.arange(40.0), np.arange(39.0, 79)])
    assert tau_b(x, -x, np.repeat([0, 1], 40), 2)[0].tolist() == [-1, -1]


def test_a_group_with_a_constant_variable_has_no_tau():
    tau, _ = tau_b(np.array([1.0, 2, 3, 3]), np.arange(4.0), np.array([0, 0, 1, 1]), 2)
    assert tau == pytest.approx([1, np.nan], nan_ok=True)


@pytest.mark.parametrize("levels", [3, 50, 10**9])
def test_weights_are_repeated_rows_and_running_values_are_those_of_the_rows_so_far(levels):
    rng = np.random.default_rng(levels)
    x, noise = rng.integers(0, levels, (2, 300)).astype(float)
    y, group, weights = x + noise, rng.integers(0, 3, 300), rng.integers(1, 5, 300)
    repeated = tau_b(*(np.repeat(values, weights) for values in (x, y, group)), 3)
    assert np.array(tau_b(x, y, group, 3, 1.0 * weights)) == pytest.approx(np.array(repeated))
    running = np.array(running_tau_b(x, y, 1.0 * weights))
    for n in (20, 300):
        so_far = stats.kendalltau(
            *(np.repeat(values[:n], weights[:n]) for values in (x, y)), method="asymptotic"
        )
        z = stats.norm.isf(so_far.pvalue / 2)
        assert running[0, n - 1] == pytest.approx(so_far.statistic)
        assert np.isinf(z) or running[1, n - 1] == pytest.approx(so_far.statistic / z)
