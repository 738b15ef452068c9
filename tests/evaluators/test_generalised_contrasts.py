import numpy as np
import pytest

import bayesdsl


@pytest.mark.parametrize(("first", "expected"), [(3, np.log(3 / 12)), (0, np.nan)])
def test_the_estimate_of_a_contrast_is_the_peak_of_its_likelihood(first, expected):
    """Under a flat intercept the counts are binomial given their sum, so that peak is their log ratio."""
    report = bayesdsl.run(
        "y ~ g; family = poisson; contrast = mu[a] - mu[b]", data={"y": [first, 12], "g": ["a", "b"]}
    )
    assert report.analyses[0].statistics["estimate"][0] == pytest.approx(expected, abs=0.02, nan_ok=True)
