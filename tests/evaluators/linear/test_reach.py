import numpy as np
import pytest

import bayesdsl
from tests.evaluators.linear.designs import crossing, simulated


@pytest.mark.parametrize(
    "spec", ["y ~ a + (1|id) + (1|item); slopes = FALSE", "H0: y ~ a vs H1: y ~ a + (1|id) + (1|item)"]
)
def test_a_design_too_large_for_estimates_is_reported_without_them(spec, monkeypatch):
    data = simulated(crossing(a=2, id=6, item=5), id=3, item=3)
    data["a"] = np.array(["p", "q"])[data["a"]]
    whole = bayesdsl.run(spec, data=data).analyses[0]
    monkeypatch.setattr("bayesdsl.limits.LINEAR_EFFECTS", 4)
    report = bayesdsl.run(spec, data=data)
    (analysis,) = report.analyses

    assert "coefficients" in whole.tables
    assert not {"coefficients", "means"} & set(analysis.tables)
    assert np.array_equal(analysis.outcome.log_marginal, whole.outcome.log_marginal)
    assert "no_estimates" in report.to_json()
    assert "too large for posterior estimates" in report.to_html()
