import numpy as np
import pytest

import bayesdsl

HYPOTHESES = "H0: beta = 0 vs H1: beta != 0"


def test_a_sweep_agrees_with_fifty_digit_integration():
    spec = f"{HYPOTHESES}; R2 = 0.1; predictors = 3; n = c(30, 300); rscale_numeric = c(medium, ultrawide)"
    expected = [-1.4412124454491015, -2.6531065879544458, 9.509256370138429, 8.282472542277482]
    np.testing.assert_allclose(bayesdsl.run(spec).analyses[0].log_bf["H1"], expected, rtol=1e-9)


def test_cases_and_the_classical_test():
    cases = {"R2": [0.518, 0.564], "n": [34, 475], "predictors": [6, 1]}
    analysis = bayesdsl.run("slopes: beta != 0 vs none: otherwise", cases=cases).analyses[0]
    np.testing.assert_allclose(analysis.log_bf["none"], [-3.1568181469134315, -192.0493701980676], rtol=1e-9)
    assert analysis.statistics["p_value"][0] == pytest.approx(0.00180244353928)  # R's pf()


def test_raw_data_and_their_r_squared_agree():
    x, y = np.random.default_rng(0).normal(size=(2, 40))
    summary = bayesdsl.run(f"{HYPOTHESES}; n = 40; predictors = 1; R2 = {np.corrcoef(x, y)[0, 1] ** 2}")
    raw = bayesdsl.run("y ~ x", data={"x": x, "y": y})
    assert summary.analyses[0].log_bf["H1"] == pytest.approx(raw.analyses[0].log_bf["x"], abs=1e-10)


def test_a_published_f_is_the_same_test():
    analysis = bayesdsl.run(f"{HYPOTHESES}; F = 0.518 / 6 / (0.482 / 27); df1 = 6; df2 = 27").analyses[0]
    assert analysis.log_bf["H1"][0] == pytest.approx(3.1568181469134315)
    assert analysis.statistics["R2"][0] == pytest.approx(0.518)
    assert analysis.statistics["p_value"][0] == pytest.approx(0.00180244353928)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (f"{HYPOTHESES}; F = 2; R2 = 0.1; df1 = 1; df2 = 9", "not both"),
        (f"{HYPOTHESES}; F = 2; df1 = 1", "needs `df2`"),
        (f"{HYPOTHESES}; R2 = 1; n = 10; predictors = 2", "less than 1"),
        (f"{HYPOTHESES}; R2 = 0.5; n = c(10, 3); predictors = 2", "n = 3: `n` must be at least"),
        ("H0: beta = 0 vs H1: beta > 0; R2 = 0.5; n = 10; predictors = 2", "all the slopes together"),
        ("H0: beta = 0 vs H1: beta = 0; R2 = 0.5; n = 10; predictors = 2", "the same as"),
    ],
)
def test_faults(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        bayesdsl.run(spec)
