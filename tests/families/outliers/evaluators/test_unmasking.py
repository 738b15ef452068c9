"""What screening promises of samples: few false alarms, clusters found, and no regard for order or units."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesdsl

SAMPLE, REGRESSION = "outliers(.)", "outliers(x0 ~ .)"


def screen(spec, values):
    """`values` are shaped (samples, rows, columns)."""
    samples, rows, columns = values.shape
    data = {f"x{column}": values[..., column].ravel() for column in range(columns)}
    data["sample"] = np.arange(samples).repeat(rows)
    return bayesdsl.run(f"{spec}; by = sample", data=data).analyses[0]


def outliers(spec, values):
    return (screen(spec, values).decision == "outlier").reshape(values.shape[:2])


@pytest.mark.parametrize(
    ("spec", "rows", "columns"),
    [(SAMPLE, 20, 1), (SAMPLE, 20, 4), (SAMPLE, 50, 10), (SAMPLE, 200, 2), (REGRESSION, 20, 4)],
)
def test_clean_samples_seldom_have_an_outlier(spec, rows, columns):
    values = np.random.default_rng(1).normal(size=(800, rows, columns))
    assert outliers(spec, values).any(axis=1).mean() <= 0.07


@pytest.mark.parametrize(("samples", "rows", "columns"), [(200, 50, 1), (200, 50, 5), (3, 10_000, 5)])
@pytest.mark.parametrize("share", [0.06, 0.2])
@pytest.mark.parametrize("spread", [1, 0.01, 0])
def test_a_cluster_ten_standard_deviations_away_is_found(samples, rows, columns, share, spread):
    rng = np.random.default_rng(2)
    values, shifted = rng.normal(size=(samples, rows, columns)), round(share * rows)
    direction = rng.normal(size=(samples, 1, columns))
    values[:, :shifted] *= spread
    values[:, :shifted] += 10 * direction / np.linalg.norm(direction, axis=2, keepdims=True)
    found = outliers(SAMPLE, values @ rng.normal(size=(samples, columns, columns)))
    assert found[:, :shifted].all(axis=1).mean() >= 0.95
    assert found[:, shifted:].mean() < 0.002


def test_the_near_edge_of_a_large_cluster_does_not_mask_the_rest():
    values = np.random.default_rng(8).normal(size=(10, 1_000, 5))
    values[:, :200, 0] += 6
    found = outliers(SAMPLE, values)
    assert found[:, :200].mean() > 0.8  # with the true mean and covariance, 0.87 of them exceed k
    assert found[:, 200:].mean() < 0.001


@pytest.mark.parametrize("seed", range(4))
def test_the_signs_and_order_of_tied_skewed_columns_change_nothing(seed):
    values = np.random.default_rng(seed).lognormal(1, 0.7, size=(1, 4_500, 4)).round()
    expected = screen(SAMPLE, values).log_bf["outlier"]
    found = screen(SAMPLE, values[..., ::-1] * [1, -1, -2.7, 1]).log_bf["outlier"]
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("apart", [1, 1e-5])
def test_a_long_sample_is_fitted_to_all_its_kept_rows_in_any_order(apart):
    rng = np.random.default_rng(9)
    values = rng.normal(size=(70_000, 3))
    values[:3_500, 0] += 7
    values[:, 2] = values[:, 1] + apart * values[:, 2]  # at 1e-5, sums of squares would lose ten digits
    order = rng.permutation(len(values))
    found, shuffled = (screen(SAMPLE, each[None]).statistics for each in (values, values[order]))
    assert (shuffled["set_aside"] == found["set_aside"][order]).all()
    kept = ~found["set_aside"].astype(bool)
    assert kept[:3_500].mean() < 0.01 < 0.99 < kept[3_500:].mean()
    centred = values - values[kept].mean(axis=0)
    _, spreads, axes = np.linalg.svd(centred[kept], full_matrices=False)
    expected = np.linalg.norm(centred @ axes.T / spreads, axis=1) * np.sqrt(kept.sum() - 1)
    np.testing.assert_allclose(found["mahalanobis"], expected, rtol=1e-8)


@pytest.mark.parametrize("leverage", [0, 10])
def test_a_cluster_cannot_drag_a_regression_to_itself(leverage):
    values = np.random.default_rng(3).normal(size=(100, 100, 3))
    values[:, :20, :2] += [20, leverage]
    values[..., 0] += 3 * values[..., 1]
    assert outliers(REGRESSION, values)[:, :20].all(axis=1).mean() >= 0.95
    assert outliers(f"{REGRESSION}; method = published", values)[:, :20].mean() < 0.05


@settings(max_examples=25)
@given(
    seed=st.integers(0, 1_000),
    spec=st.sampled_from([SAMPLE, f"{SAMPLE}; transform = FALSE", REGRESSION]),
    rows=st.sampled_from([15, 60, 4_500]),
    decimals=st.sampled_from([0, 12]),
)
def test_row_order_and_units_change_nothing(seed, spec, rows, decimals):
    rng = np.random.default_rng(seed)
    values = rng.standard_t(2, size=(1, rows, 3)).round(decimals)
    order = rng.permutation(rows)
    shift = rng.normal(size=3) * 100 * (spec != SAMPLE)  # a power depends on where zero is
    converted = (values[:, order] + shift) * 10 ** rng.uniform(-100, 100, 3)
    expected = screen(spec, values).log_bf["outlier"][order]
    np.testing.assert_allclose(screen(spec, converted).log_bf["outlier"], expected, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("spec", [SAMPLE, REGRESSION])
@pytest.mark.parametrize("chances", [[0.15, 0.7, 0.15], [0.1, 0.1, 0.1, 0.15, 0.55], [0.7, 0.3]])
def test_ordinary_ratings_are_not_outliers(spec, chances):
    values = np.random.default_rng(4).choice(len(chances), size=(100, 60, 3), p=chances).astype(float)
    analysis = screen(spec, values)
    assert not analysis.statistics["set_aside"].any()
    assert (analysis.decision == "outlier").mean() < 0.001


def test_codes_for_missing_values_are_found_among_ratings():
    values = np.random.default_rng(5).choice([2.0, 3, 4], size=(50, 60, 3), p=[0.15, 0.7, 0.15])
    values[:, :9, 1] = 99
    found = outliers(SAMPLE, values)
    assert found[:, :9].all()
    assert found[:, 9:].mean() < 0.001


@pytest.mark.parametrize("spec", [SAMPLE, REGRESSION])
def test_slips_in_an_exact_total_are_found(spec):
    values = np.random.default_rng(6).normal(size=(1, 50, 3))
    values[..., 0] = values[..., 1] + values[..., 2]
    values[0, :5, 0] += [3, 4, 5, 6, 20]
    assert np.flatnonzero(outliers(spec, values)).tolist() == [0, 1, 2, 3, 4]


def test_a_stricter_prior_gives_fewer_false_alarms():
    values = np.random.default_rng(7).normal(size=(2_000, 20, 2))
    assert outliers(f"{SAMPLE}; p_none = 0.999", values).any(axis=1).mean() < 0.005
