import numpy as np
import pytest
from scipy import stats

from bayesdsl.errors import SpecError
from bayesdsl.evaluators.concordance import tau_b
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


def test_tau_b_names_the_group_with_a_constant_variable():
    with pytest.raises(SpecError, match="both vary") as caught:
        tau_b(np.array([1.0, 2, 3, 3]), np.arange(4.0), np.array([0, 0, 1, 1]), 2)
    assert caught.value.row == 1
