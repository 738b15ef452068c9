import numpy as np
import pytest

from bayesdsl.evaluators.zellner_siow import log_bf, log_bf_of_models, log_bf_of_t


def brute_force(unexplained, n, predictors, scale):
    """The defining integral on a very fine grid of ln g."""
    log_g, step = np.linspace(-30, 130, 64_001, retstep=True)
    g, rate = np.exp(log_g), n * scale**2 / 2
    logs = (n - predictors - 1) / 2 * np.log1p(g) - (n - 1) / 2 * np.log1p(g * unexplained)
    logs += np.log(rate / np.pi / g) / 2 - rate / g
    return logs.max() + np.log(np.exp(logs - logs.max()).sum() * step)


def test_ordinary_and_hard_inputs():
    random = np.random.default_rng(3)

    def spread(low, high):
        return np.exp(random.uniform(np.log(low), np.log(high), 400))

    n = np.round(spread(3, 1e4))
    unexplained = np.where(random.random(400) < 0.5, spread(1e-12, 1), 1 - spread(1e-6, 1))
    rows = unexplained, n, np.ceil(spread(1e-3, 1) * (n - 2)), spread(0.01, 10)
    value, error = log_bf(*rows)
    assert value == pytest.approx([brute_force(*row) for row in zip(*rows, strict=True)], rel=1e-9, abs=1e-9)
    assert (error < 1e-8).all()


def test_t_tests_with_any_effect_and_prior():
    random = np.random.default_rng(4)
    n, d, scale = np.exp(random.uniform(np.log([2, 1e-3, 0.03]), np.log([1e4, 1e4, 10]), (300, 3))).T
    n = np.round(n)
    t, df, spread = d * np.sqrt(n), n - 1, n * scale**2
    expected = [
        brute_force(rest, *row)
        for rest, *row in zip(df / (df + t**2), n + 1, n * 0 + 1, np.sqrt(spread / (n + 1)), strict=True)
    ]
    with np.errstate(all="ignore"):
        value, error = log_bf_of_t(t, df, spread, 0)
        up, down = (log_bf_of_t(np.minimum(t, 4), df, spread, side)[0] for side in (1, -1))
        both = log_bf_of_t(np.minimum(t, 4), df, spread, 0)[0]
    assert value == pytest.approx(expected, rel=1e-10, abs=5e-10)
    assert (error < 1e-8).all()
    assert np.logaddexp(up, down) - np.log(2) == pytest.approx(both, abs=1e-9)


def test_arguments_broadcast():
    value, error = log_bf(np.linspace(0.1, 1, 9000)[:, None], 40, [1, 5], 0.35)
    assert value.shape == error.shape == (9000, 2)
    assert value[[0, -1], 1] == pytest.approx([brute_force(rest, 40, 5, 0.35) for rest in (0.1, 1)], abs=1e-9)


@pytest.mark.parametrize(("n", "scale"), [(200, 0.05), (12, 0.35), (5000, 2.0)])
def test_many_models_of_one_sample(n, scale):
    random = np.random.default_rng(n)
    unexplained, sizes = random.uniform(0.01, 1, 40_000) ** 2, random.integers(1, 6, 40_000)
    value, error = log_bf_of_models(unexplained, n, sizes, scale)
    expected = [brute_force(unexplained[model], n, sizes[model], scale) for model in range(20)]
    assert value[:20] == pytest.approx(expected, rel=1e-9, abs=1e-9)
    assert np.abs(value[:20] - expected).max() < error < 1e-5


def test_the_error_is_honest_under_a_narrow_prior():
    value, error = log_bf(0.42, 3, 1, 0.01)
    assert abs(value - brute_force(0.42, 3, 1, 0.01)) < error + 1e-12


def test_no_predictors_is_no_evidence():
    assert log_bf(1, 25, 0, 0.35)[0] == pytest.approx(0, abs=1e-10)


def test_a_perfect_fit_has_no_finite_answer():
    assert log_bf(0, 25, 2, 0.35)[1] == np.inf
