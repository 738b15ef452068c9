"""Specs on which fuzz.py once met a NumPy warning or a traceback. More are in cases/errors.txt."""

import json

import pytest

import bayesdsl

EXTREME = [
    "H0: p = 0.998 vs H1: p < 0.998; successes = 0; n = 2; prior: p ~ beta(250, 1e308)",
    "H0: theta = 0 vs H1: theta ~ normal(0, 1e308) & theta > 0; estimate = 4.2; se = 1.9; df = 58",
    "H0: delta = 0 vs H1: delta > 0; meta(t = c(-1.15, -1e49), n1 = c(68, 3), n2 = c(211, 243))",
    "H0: p = 0.5 vs H1: p > 0; x = c(1, 0, 1, 1); prior: p ~ uniform(0, 1e308)",
    "H0: var1 = var2 vs H1: var1 != var2; sd1 = c(1e200, 1e-200); n1 = c(5, 5); sd2 = 2; n2 = 3",
    "H0: lambda1 / lambda2 = 1e308 vs H1: ratio > 0; x = c(1, 0, 5); y = c(0, 1)",
    "H0: mu1 = mu2 vs H1: mu1 > mu2; x = c(2, 5, 1e308, 9, 5); y = c(1, 3, 1, 5, 0); paired = TRUE",
]


@pytest.mark.parametrize("spec", EXTREME)
def test_extreme_values_give_a_whole_report(spec):
    report = bayesdsl.run(spec)
    assert "H1" in json.dumps(report.to_dict(), allow_nan=False)
    assert "H1" in report.to_text()
