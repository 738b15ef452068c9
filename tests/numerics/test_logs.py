import numpy as np
import pytest
from scipy.special import logsumexp

from bayesdsl.numerics.logs import log_sum


@pytest.mark.parametrize("axis", [None, 0, 2, (0, 1)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_log_sum_agrees_with_scipy(axis, keepdims):
    logs = np.random.default_rng(0).normal(size=(3, 4, 5)) * [1, 10, 1e3, 1e6, 1e300]
    logs[0, 0, 0] = -np.inf
    expected = logsumexp(logs, axis, keepdims=keepdims)
    np.testing.assert_allclose(log_sum(logs, axis, keepdims), expected, rtol=1e-14, strict=True)
