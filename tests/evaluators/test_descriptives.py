import statistics

import numpy as np
import pytest

from bayesdsl.evaluators.descriptives import by_group, overall

VALUES = np.array([1.5, -2.0, 7.25, 3.0, 4.0])


@pytest.mark.parametrize("unit", [1e-300, 1, 1e300])
def test_means_and_sds_in_any_unit(unit):
    assert np.divide(overall(unit * VALUES), unit) == pytest.approx(
        [statistics.mean(VALUES), statistics.stdev(VALUES)]
    )
    sizes, mean, sd = by_group(unit * VALUES, np.array([0, 0, 0, 0, 2]), 3)
    assert sizes.tolist() == [4, 0, 1]
    assert mean / unit == pytest.approx([statistics.mean(VALUES[:4]), np.nan, 4], nan_ok=True)
    assert sd / unit == pytest.approx([statistics.stdev(VALUES[:4]), np.nan, np.nan], nan_ok=True)
