import numpy as np
import pytest
from scipy import linalg, stats

import bayesdsl
from bayesdsl.evaluators.linear.design import Design
from bayesdsl.evaluators.uneven_spread import uneven_spread


def regression(spread, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.lognormal(0, 0.5, 400), rng.normal(size=400)
    return {"x": x, "z": z, "y": 5 + z + rng.normal(size=400) * x**spread}


def warnings(spec, data):
    return [note.key for note in bayesdsl.run(spec, data=data).analyses[0].notes if note.warning]


def test_the_inflation_is_the_hc2_variance_over_the_pooled_one():
    data = regression(1)
    x = np.column_stack([np.ones(400), data["x"], data["z"]])
    bread = np.linalg.inv(x.T @ x)
    squares = (data["y"] - x @ bread @ x.T @ data["y"]) ** 2 / (1 - np.diag(x @ bread @ x.T))
    sandwich = bread @ (x.T * squares) @ x @ bread
    (found,) = uneven_spread(Design(data.pop("y"), data, ()), ["x", "z"])
    assert found == ("x", None, pytest.approx(sandwich[1, 1] / bread[1, 1] / squares.mean()))


def test_a_spread_that_grows_with_a_tested_predictor_gets_a_warning():
    assert warnings("y ~ x + z", regression(1)) == ["uneven_rows"]
    assert not warnings("y ~ z; keep = ~ x", regression(1))
    alarms = sum(bool(warnings("y ~ x + z", regression(0, seed))) for seed in range(100))
    assert alarms <= stats.binom.ppf(0.99, 100, 0.01)


@pytest.mark.parametrize(("sd", "expected"), [(3, ["uneven_subjects"]), (1, [])])
def test_so_does_a_small_and_varied_group_that_shares_its_items_with_the_others(sd, expected):
    rng, (who, item) = np.random.default_rng(0), np.indices((50, 6)).reshape(2, -1)
    y = (rng.normal(size=50) * np.repeat([sd, 1], [10, 40]))[who] + rng.normal(size=300)
    data = {"y": y, "group": np.where(who < 10, "patient", "control"), "id": who, "item": item}
    assert warnings("y ~ group + (1 | id) + (1 | item)", data) == expected


def growth(sd, seed=0):
    """Thirty subjects at six times, with trends that have this SD."""
    rng, (who, time) = np.random.default_rng(seed), np.indices((30, 6)).reshape(2, -1)
    y = rng.normal(size=30)[who] + rng.normal(0, sd, 30)[who] * time + rng.normal(0, 0.5, 180)
    return {"y": y, "time": time, "id": who}


def test_a_factor_without_sphericity_gets_a_warning_with_its_epsilon():
    spec, data = "y ~ factor(time) + (1 | id)", growth(0.5)
    contrasts = linalg.helmert(6)
    s = contrasts @ np.cov(data["y"].reshape(30, 6).T) @ contrasts.T
    greenhouse_geisser = np.trace(s) ** 2 / 5 / np.trace(s @ s)
    huynh_feldt = (30 * 5 * greenhouse_geisser - 2) / 5 / (29 - 5 * greenhouse_geisser)
    assert f"epsilon {huynh_feldt:.2f}" in " ".join(bayesdsl.run(spec, data=data).to_text().split())
    assert not warnings(spec, growth(0))
