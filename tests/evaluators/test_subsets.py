import mpmath
import numpy as np
import pytest

from bayesdsl.errors import SpecError
from bayesdsl.evaluators import model_space, subsets


def exact_unexplained(predictors, response):
    """By the normal equations, in 80 digits."""
    with mpmath.workdps(80):
        x = mpmath.matrix(np.column_stack([np.ones(len(response)), *predictors]).tolist())
        y = mpmath.matrix(response.tolist())
        residual, centred = y - x * mpmath.lu_solve(x.T * x, x.T * y), y - mpmath.fsum(y) / len(y)
        return float((mpmath.norm(residual) / mpmath.norm(centred)) ** 2)


def swept(predictors, response, margins):
    kept = len(predictors) - len(margins)
    contains = model_space.holds(np.array(margins), len(margins))
    models = model_space.submodels(contains, 2**22)
    table = np.pad(model_space.holds(models, len(margins)), ((0, 0), (kept, 0)), constant_values=True)
    factor, error, _ = subsets.triangle(predictors, response, "abcdefghijklmnopqrstuvwxyz"[: len(predictors)])
    return models, subsets.unexplained(factor, table, np.pad(contains, (kept, 0))), error


@pytest.mark.parametrize(
    ("closeness", "noise", "offset"), [(1, 1, 0), (1e-7, 1, 0), (1, 1e-8, 0), (1e-4, 1e-5, 0), (1, 1, 1e9)]
)
def test_hard_designs_keep_their_digits_and_the_error_is_honest(closeness, noise, offset):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(4, 30))
    x[2] = x[0] - x[1] + closeness * x[2]
    y = x[0] + x[2] + noise * rng.normal(size=30) + offset
    x += offset
    models, found, error = swept(list(x), y, [0] * 4)
    expected = [exact_unexplained(x[held], y) for held in model_space.holds(models, 4)]
    assert 29 / 2 * np.abs(np.log(found / expected)).max() <= error < 1e-5


def test_kept_predictors_and_interactions():
    rng = np.random.default_rng(2)
    kept, a, b, y = rng.normal(size=(4, 25))
    _, found, _ = swept([kept, a, b, a * b], y, [0, 0, 0b11])
    expected = [exact_unexplained([kept, *rest], y) for rest in ([], [a], [b], [a, b], [a, b, a * b])]
    np.testing.assert_allclose(found, expected, rtol=1e-13)


@pytest.mark.parametrize("last_margin", [0, 0b101])
def test_many_models_and_rows_are_worked_in_blocks(last_margin):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(15, 9000))
    y = x[:5].sum(axis=0) + rng.normal(size=9000)
    models, found, _ = swept(list(x), y, [0] * 14 + [last_margin])
    for model in rng.choice(len(models), 12):
        design = np.column_stack([np.ones(9000), *x[model_space.holds(models[[model]], 15)[0]]])
        assert found[model] == pytest.approx(np.linalg.lstsq(design, y)[1][0] / (9000 * y.var()), rel=1e-11)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(unit):
    a, b, y = np.random.default_rng(4).normal(size=(3, 12))
    np.testing.assert_allclose(swept([a * unit, b], y / unit, [0, 0])[1], swept([a, b], y, [0, 0])[1])


def test_degenerate_designs_are_refused_by_name():
    a, b, c, y = np.random.default_rng(5).normal(size=(4, 12)) + 100
    for predictors, response, cause in [
        ([a, b, c, 0.1 * a - 3 * c], y, "`d` is collinear with `a` and `c`"),
        ([a, a, a], y, "`b` is collinear with `a`"),
        ([a, np.full(12, 0.1)], y, "`b` has the same value in every row"),
        ([a, np.zeros(12)], y, "`b` has the same value in every row"),
        ([a, b], np.full(12, 0.7), "the response has the same value"),
        ([a, b, c], b / 3 + 1, "the model with `b` fits the response perfectly"),
        ([a[:3], b[:3]], y[:3], "the model with `a` and `b` is saturated"),
    ]:
        with pytest.raises(SpecError, match=cause):
            swept(predictors, response, [0] * len(predictors))
