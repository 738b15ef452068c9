import numpy as np
import pytest
from scipy import stats

from bayesdsl.numerics.student_mixture import quantile


@pytest.mark.parametrize("df", [1, 4, 1e6])
@pytest.mark.parametrize("probability", [0.025, 0.5, 0.975])
def test_the_mixture_has_that_probability_below_its_quantile(df, probability):
    rng = np.random.default_rng(0)
    weights, location = rng.dirichlet(np.ones(30)), 5 * rng.normal(size=(6, 30))
    scale = np.exp(2 * rng.normal(size=(6, 30)))
    found = quantile(weights, location, scale, df, probability)
    assert stats.t.cdf(found[:, None], df, location, scale) @ weights == pytest.approx(probability, abs=1e-6)
